// From results to the files of a folder: each figure's CSV, script and pictures, and the report.
// Only the results are read, and they may have come from a file.
#pragma once

#include "base/context.h"
#include "base/values/value.h"

// Saves results.json and gives its text, and reads it back.
bool results_write(Arena *arena, const char *directory, const Value *results, const char **json,
                   Error *error);
bool results_read(Arena *arena, const char *directory, const Value **results, Error *error);

typedef struct {
    const char *directory;
    bool latex;         // For every figure, not only those that ask.
    Value *messages;    // A list that gains what the user should be told.
    size_t undrawn;     // Set to the number of figures that gnuplot did not draw.
    const char *redraw; // What to run once gnuplot is installed, if not `diffbound plot`.
} Rendering;

// A figure that cannot be drawn is a message, not a failure.
bool results_render(const Context *context, Arena *arena, const Value *results,
                    Rendering *rendering, Error *error);

// Those of every experiment, in one list.
const Value *results_figures(Arena *arena, const Value *results);

// A list of figures alone, with no report. `pictures` gains their SVG text.
bool figures_draw(const Context *context, Arena *arena, const Value *figures, Rendering *rendering,
                  Value *pictures, Error *error);

// `pictures` maps the names of figures to their SVG text.
const char *report_html(Arena *arena, const Value *results, const Value *pictures);
