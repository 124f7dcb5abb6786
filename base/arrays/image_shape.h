// An image's coordinates run row by row and pixel by pixel, with the channel innermost.
#pragma once

#include <stddef.h>

// All zeros for data that are not images.
typedef struct {
    size_t channels, height, width;
} ImageShape;

static inline size_t image_size(ImageShape shape) {
    return shape.channels * shape.height * shape.width;
}
