// NumPy's .npy format: floats, integers and booleans of either byte order and either layout.
#pragma once

#include "base/arrays/array.h"
#include "base/files/file.h"

// By its first bytes, or by its name so that a damaged one gets the right message.
bool npy_is_meant(const char *path, Bytes bytes);
bool npy_parse(Arena *arena, const char *path, Bytes bytes, Array *array, Error *error);

// A header lies within this many bytes.
enum { NPY_HEAD = 10016 };

typedef struct {
    char type; // f, i, u or b
    size_t width;
    bool big_endian, fortran_order;
} NpyLayout;

// An array that stays as it is stored.
typedef struct {
    Array array; // Without its data.
    NpyLayout layout;
    const char *body;
} NpyView;

// `bytes` is a file of `size` bytes, or only its head.
bool npy_view(Bytes bytes, size_t size, NpyView *view, Error *error);
// The view of a regular file's head; false if it is anything else.
bool npy_peek(const char *path, NpyView *view);
// By its index in C order.
double npy_entry(const NpyView *view, size_t index);

// For floats of this machine, which follow it in C order.
void npy_write_header(FILE *out, size_t rows, size_t columns, bool single_precision);
