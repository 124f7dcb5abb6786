// Bytes as text, two hexadecimal digits to each. Running out of memory is left in the arena.
#pragma once

#include "base/files/file.h"

const char *hex_encode(Arena *arena, Bytes bytes);
// Stops at the first character that is no digit.
Bytes hex_decode(Arena *arena, const char *text);
