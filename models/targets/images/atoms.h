// The law that picks one of a set of images. Its denoiser is the set's ideal denoiser.
#pragma once

#include "base/formats/images/images.h"
#include "kernels/atoms.h"
#include "models/targets/laws/law.h"

// Borrows the images, and is NULL without memory. A small set becomes a plain mixture.
const Law *images_law(Arena *arena, const ImageSet *images);

// NULL for a law of another type.
const Atoms *law_as_atoms(const Law *law);

// The images' numbers in random order. NULL without memory.
size_t *images_shuffle(Arena *arena, const ImageSet *images, Random random);

// What the kernels need to know of any set, as for a search. False without memory.
bool atoms_describe(Arena *arena, const ImageSet *images, Atoms *atoms);
