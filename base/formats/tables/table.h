// Tables of numbers as people save them: separated by commas, semicolons, tabs, bars or spaces,
// with titles, headers, comments, empty rows, decimal commas or index columns.
#pragma once

#include "base/arrays/array.h"
#include "base/files/file.h"

// One column gives a flat array, and several a matrix.
bool table_parse(Arena *arena, const char *path, Bytes bytes, Array *array, Error *error);
