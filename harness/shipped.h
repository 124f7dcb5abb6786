// The files under experiments/ and plots/, which are compiled into the program.
#pragma once

#include "base/values/value.h"

typedef struct {
    const char *path; // From the repository's root.
    const char *text;
} ShippedFile;

// In order of path; ends with `{0}`.
extern const ShippedFile SHIPPED_FILES[];

// The text of a file that is known to be shipped.
const char *shipped_text(const char *path);

// Appends to `names` each shipped experiment that `wanted` means: its name, its group or "all".
void shipped_experiments(Arena *arena, const char *wanted, Value *names);

// Reads the file at `operand`, or else the shipped experiment of that name.
bool shipped_or_file_read(Arena *arena, const char *operand, const Value **root, Error *error);
