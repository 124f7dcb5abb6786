#include "base/arrays/array.h"

#include "base/arrays/commons.h"
#include "base/arrays/loan.h"
#include "base/files/file.h"
#include "base/formats/npy.h"
#include "base/formats/tables/table.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>

bool array_read_file(Arena *arena, const char *path, Array *array, Error *error) {
    Arena scratch = {0};
    Bytes bytes;
    const bool ok = file_read(&scratch, path, LARGEST_DATA_FILE, &bytes, error) &&
                    (npy_is_meant(path, bytes) ? npy_parse(arena, path, bytes, array, error)
                                               : table_parse(arena, path, bytes, array, error));
    arena_free(&scratch);
    return ok;
}

bool array_read(Arena *arena, const Value *path, Array *array, Error *error) {
    if (!path->loan)
        return array_read_file(arena, path->text, array, error);
    *array = path->loan->array;
    for (size_t i = 0; i < array->size; i++)
        if (!isfinite(array->data[i]))
            return BAD_INPUT(error, "%s: entry %zu (from 0) is %g; every one must be finite",
                             path->text, i, array->data[i]);
    return array->size || BAD_INPUT(error, "%s: expected at least one number", path->text);
}

static bool check_shape(const Value *value, const char *path, const Array *array, size_t axis,
                        Error *error) {
    if ((value->kind == VALUE_LIST) != (axis < array->rank))
        return BAD_VALUE(error, value, path,
                         "ragged: numbers and lists are mixed; nest every entry alike");
    if (axis < array->rank && value->count != array->shape[axis])
        return BAD_VALUE(error, value, path,
                         "ragged: one row has %zu entries and the first has %zu; make them equal",
                         value->count, array->shape[axis]);
    for (size_t i = 0; i < value->count; i++)
        if (!check_shape(value_at(value, i), path, array, axis + 1, error))
            return false;
    return true;
}

static double *flatten(const Value *value, double *next) {
    if (value->kind != VALUE_LIST)
        *next++ = value->number;
    for (size_t i = 0; i < value->count; i++)
        next = flatten(value_at(value, i), next);
    return next;
}

static bool from_lists(Arena *arena, const Value *value, const char *path, Array *array,
                       Error *error) {
    array->size = 1;
    for (const Value *inner = value; value_is(inner, VALUE_LIST); inner = value_at(inner, 0)) {
        if (inner->count == 0)
            return BAD_VALUE(error, inner, path, "the list is empty; give at least one number");
        if (array->rank == ARRAY_MOST_AXES)
            return BAD_VALUE(error, inner, path, "lists may nest %d deep", ARRAY_MOST_AXES);
        array->shape[array->rank++] = inner->count;
        array->size *= inner->count;
    }
    if (!check_shape(value, path, array, 0, error))
        return false;
    if (!(array->data = ARENA_NEW(arena, double, array->size)))
        return NO_MEMORY(error);
    flatten(value, array->data);
    return true;
}

static const void *make_array(Arena *arena, const void *path, Error *error) {
    Array *array = ARENA_NEW(arena, Array, 1);
    return (array ? array_read_file(arena, path, array, error) : NO_MEMORY(error)) ? array : NULL;
}

// The cases of a sweep often name one file.
static bool read_once(Arena *arena, const char *path, Array *array, Error *error) {
    const Array *shared = commons_read(arena, "array", path, make_array, error);
    if (shared)
        *array = *shared;
    return shared;
}

bool array_from_key(Arena *arena, const Value *section, const char *path, const Key *table,
                    const char *key, Array *array, Error *error) {
    *array = (Array){0};
    const Value *value = value_get(section, key);
    if (!value)
        return true;
    char full[128];
    snprintf(full, sizeof full, "%s.%s", path, key);
    if (value->kind != VALUE_PATH)
        return from_lists(arena, value, full, array, error);
    const bool shared = arena->commons && !value->loan;
    if (!(shared ? read_once(arena, value->text, array, error)
                 : array_read(arena, value, array, error)))
        return AT_VALUE(error, value, full);
    const Key *limits = keys_find(table, key);
    for (size_t i = 0; i < array->size; i++)
        if (!key_allows(limits, array->data[i]))
            return BAD_VALUE(error, value, full, "%s: entry %zu is %g; give %s", value->text, i + 1,
                             array->data[i], key_describe(arena, limits));
    if ((shared || value->loan) && !limits->read_only)
        array->data = arena_copy(arena, array->data, array->size, sizeof *array->data);
    return array->data || NO_MEMORY(error);
}
