// Samples as users bring them: an array, a table, or a source of images.
#pragma once

#include "base/arrays/image_shape.h"
#include "base/values/value.h"
#include "kernels/pairs.h"

// One sample from each row, or from each index of the first axis. `source` is a path, which may
// carry a loan. `image` gets the shape if the source is in a format of images, and else zeros.
bool samples_read(Arena *arena, const Value *source, Points *samples, ImageShape *image,
                  Error *error);
// Brings samples that came from an array into line with images of this shape, if it is not zeros:
// 8-bit pixels go to [-1, 1], and channels that come first go innermost.
bool samples_match_images(Arena *arena, const Value *source, ImageShape image, Points *samples,
                          Error *error);
// Bad input, with a remedy, unless the samples read from `path` have the dimension of `other`.
bool samples_check_dimension(const char *path, Points samples, const char *other, size_t dim,
                             Error *error);
