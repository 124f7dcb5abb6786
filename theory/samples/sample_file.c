#include "theory/samples/sample_file.h"

#include "base/arrays/loan.h"
#include "base/formats/images/images.h"
#include "base/formats/npy.h"

#include <math.h>

// Squared distances, and their sums, must stay within the range of a double.
static const double LARGEST_COORDINATE = 1e100;
static const size_t MOST_SAMPLES = (size_t)1 << 29;

static bool read_images(Arena *arena, const char *path, Points *samples, ImageShape *image,
                        Error *error) {
    Arena scratch = {0};
    ImageSet set = {0};
    const bool ok = images_read(&scratch, &(ImageRequest){path}, &set, error);
    const size_t dim = image_size(set.shape);
    double *rows = ok ? ARENA_NEW(arena, double, set.count *dim) : NULL;
    for (size_t i = 0; rows && i < set.count; i++)
        image_point(&set, i, rows + i * dim);
    *samples = (Points){rows, set.count, dim};
    *image = set.shape;
    arena_free(&scratch);
    return ok && (rows || NO_MEMORY(error));
}

bool samples_match_images(Arena *arena, const Value *source, ImageShape image, Points *samples,
                          Error *error) {
    NpyView view = {source->loan ? source->loan->array : (Array){0}};
    if (samples->dim != image_size(image) || !(source->loan || npy_peek(source->text, &view)))
        return true;
    const size_t *shape = view.array.shape, dim = samples->dim, area = dim / image.channels;
    const bool bytes = view.layout.type == 'u' && view.layout.width == 1,
               planar =
                   view.array.rank == 4 && shape[1] == image.channels && shape[3] != image.channels;
    if (!bytes && !planar)
        return true;
    double *rows = ARENA_NEW(arena, double, samples->count *dim);
    if (!rows)
        return NO_MEMORY(error);
    for (size_t first = 0; first < samples->count * dim; first += dim)
        for (size_t j = 0; j < dim; j++) {
            const double entry =
                samples
                    ->data[first + (planar ? j % image.channels * area + j / image.channels : j)];
            rows[first + j] = bytes ? pixel_value(entry) : entry;
        }
    samples->data = rows;
    return true;
}

bool samples_read(Arena *arena, const Value *source, Points *samples, ImageShape *image,
                  Error *error) {
    const char *path = source->text;
    *image = (ImageShape){0};
    if (!source->loan && images_are_meant(path))
        return read_images(arena, path, samples, image, error);
    Array array;
    if (!array_read(arena, source, &array, error))
        return false;
    *samples = (Points){array.data, array_rows(&array), array_columns(&array)};
    if (samples->count > MOST_SAMPLES)
        return BAD_INPUT(error, "%s: more than %zu samples; keep fewer", path, MOST_SAMPLES);
    double largest = 0;
    for (size_t i = 0; i < array.size; i++)
        largest = fabs(array.data[i]) > largest ? fabs(array.data[i]) : largest;
    if (largest > LARGEST_COORDINATE || (largest > 0 && largest < 1 / LARGEST_COORDINATE))
        return BAD_INPUT(error, "%s: its largest entry has size %g, outside %g to %g; rescale it",
                         path, largest, 1 / LARGEST_COORDINATE, LARGEST_COORDINATE);
    return true;
}

bool samples_check_dimension(const char *path, Points samples, const char *other, size_t dim,
                             Error *error) {
    return samples.dim == dim ||
           BAD_INPUT(error,
                     "%s: its samples have dimension %zu, but %s has dimension %zu; give one "
                     "sample a row%s",
                     path, samples.dim, other, dim,
                     samples.count == dim ? " (this file looks transposed)" : "");
}
