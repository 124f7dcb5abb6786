// Matrices that carry their type. They own no memory.
#pragma once

#include <stddef.h>

typedef enum { REAL_F32, REAL_F64 } RealType;

typedef struct {
    RealType type;
    size_t rows, columns;
    size_t stride; // From one row to the next, in reals.
    void *data;
} Tensor;

static inline size_t real_bytes(RealType type) {
    return type == REAL_F32 ? sizeof(float) : sizeof(double);
}

static inline void *tensor_row(Tensor tensor, size_t row) {
    return (char *)tensor.data + row * tensor.stride * real_bytes(tensor.type);
}

static inline double tensor_get(Tensor tensor, size_t row, size_t column) {
    const void *reals = tensor_row(tensor, row);
    return tensor.type == REAL_F32 ? ((const float *)reals)[column]
                                   : ((const double *)reals)[column];
}

static inline void tensor_set(Tensor tensor, size_t row, size_t column, double number) {
    if (tensor.type == REAL_F32)
        ((float *)tensor_row(tensor, row))[column] = (float)number;
    else
        ((double *)tensor_row(tensor, row))[column] = number;
}
