// The lines and fields of a table's text, and what a field spells.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *text;
    size_t length;
    size_t number; // From 1.
} Line;

// For `for (Line line = line_first(text); *line.text; line = line_next(line))`.
Line line_first(const char *text);
Line line_next(Line line);

// The line without a comment. It is empty if it has only separators, or is a Markdown fence.
Line line_content(Line line);

// One of ";|\t,", or a space for runs of blanks.
char find_separator(const char *text);

// Copies out the field at `*at` as RFC 4180 quotes it, less the blanks around it, and moves past
// it. `field` has room for the line and a NUL. False after the last one.
bool next_field(Line line, char separator, const char **at, char *field);

// It may have a decimal comma, or a typeset minus.
bool parse_number(char *field, char separator, double *number);

// Makes 1234.5 of 1,234.5, and 1234,5 of 1.234,5 or 1 234,5. False if the field is not of that
// form: without a decimal mark, a mark for thousands could be one.
bool drop_thousands_marks(char *field);

// Also in brackets, after a typeset sign, or in full-width digits.
bool starts_as_number(const char *text);
// NA, null, #DIV/0! and the like.
bool marks_missing_number(const char *field);
// Letter case apart. The names end with NULL.
bool is_one_of(const char *text, const char *const *names);
