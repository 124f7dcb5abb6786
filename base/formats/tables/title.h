// A title or header is passed over, so a damaged first row must not be taken for one.
#pragma once

#include "base/formats/tables/lines.h"

// Whether the line above rows of `columns` numbers reads as such a row with a remark or a unit, as
// "about -1.5" and "2 mm" do. In "x1", "Run 3", "x (t = 0.5)" and "200 samples" a number is a
// label.
bool title_may_be_data(Line line, size_t columns);
