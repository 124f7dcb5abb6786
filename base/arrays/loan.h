// What a caller of the library lends in place of a file. The value that carries it is a path whose
// text is only a label.
#pragma once

#include "base/arrays/array.h"

struct Loan {
    Array array;          // Never written to. Its size is 0 if a function is lent.
    const void *function; // Of a type that the key's reader knows.
};
