// Matching the names that users type.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Equal but for letter case, blanks at the ends, and '-', '_' and ' ' standing for one another.
bool names_match(const char *a, const char *b);

// Whether a file's name has an ending such as ".csv", in either case.
bool name_ends_in(const char *path, const char *ending);

// Finds the known name nearest to a wrong one: start from `{.typed = name}` and offer each.
typedef struct {
    const char *typed;
    const char *nearest;
    size_t distance;
    char known[400]; // The names offered, comma-separated, as many as fit.
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *name);

typedef struct {
    char text[520];
} Advice;

// "did you mean 'x'? (known: x, y)", or just the known names when none is near.
Advice suggestion_advice(const Suggestion *suggestion);
