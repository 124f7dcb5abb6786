// Running a figure's script. A picture takes the place of the old one only once it is whole.
#pragma once

#include "base/files/file.h"

typedef struct {
    const char *directory, *name;
    bool not_installed;
    char failure[400]; // Empty if it was drawn.
} Drawing;

// Several threads may each have a drawing.
void gnuplot_draw(Drawing *drawing);

void pictures_remove(Arena *arena, const Drawing *drawing);
// NULL unless it is there and whole.
const char *picture_svg(Arena *arena, const Drawing *drawing);
