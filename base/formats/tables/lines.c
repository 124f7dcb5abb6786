#include "base/formats/tables/lines.h"

#include "base/error.h"
#include "base/values/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char DIGITS[] = "0123456789", MINUS[] = "\u2212";

Line line_first(const char *text) {
    return (Line){text, strcspn(text, "\r\n"), 1};
}

Line line_next(Line line) {
    const char *end = line.text + line.length;
    end += strcspn(end, "\r\n");
    Line next = line_first(end + (end[0] != '\0') + (end[0] == '\r' && end[1] == '\n'));
    next.number = line.number + 1;
    return next;
}

bool is_one_of(const char *text, const char *const *names) {
    while (*names && !names_match(text, *names))
        names++;
    return *names != NULL;
}

// #N/A, #DIV/0!, #NAME? and their translations stand for a number. They do not open a comment.
static bool is_spreadsheet_error(const char *text) {
    const size_t length = strcspn(text, " \t,;|\"\r\n");
    bool capitals = length > 2 && text[0] == '#';
    for (size_t i = 1; i < length; i++)
        capitals &= !islower((unsigned char)text[i]) && text[i] != '#';
    return capitals && (strchr("!?", text[length - 1]) || (text[1] == 'N' && length <= 4));
}

bool marks_missing_number(const char *field) {
    static const char *const MARKS[] = {"NA",      "N/A",     "n.a.",      "<NA>",   "null", "None",
                                        "missing", "unknown", "undefined", "TBD",    "-",    "--",
                                        "?",       "...",     "\u2013",    "\u2014", NULL};
    return is_one_of(field, MARKS) || is_spreadsheet_error(field);
}

bool starts_as_number(const char *text) {
    // The signs past ASCII are skipped byte by byte.
    text += strspn(text, " \t\"'([<>~$+-.,\u00a0–—−≈≤≥±€£");
    // O.5 or l.5
    const bool is_misprint = *text && strchr("Ool", *text) && text[1] == '.';
    text += is_misprint ? 2 : 0;
    return isdigit((unsigned char)*text) ||
           (strncmp(text, "\xEF\xBC", 2) == 0 && (unsigned char)text[2] <= 0x99);
}

// After numbers, "#" needs a blank on either side: a spreadsheet shows "####" for a wide number.
Line line_content(Line line) {
    const char *start = line.text + strspn(line.text, " \t,;|\"\x1a"),
               *end = line.text + line.length;
    const char *mark = memchr(line.text, '#', line.length);
    if (start >= end || (mark == start && !is_spreadsheet_error(mark)) ||
        strncmp(start, "% ", 2) == 0 || strncmp(start, "```", 3) == 0)
        line.length = 0;
    else if (mark && mark > start && isblank((unsigned char)mark[-1]) && mark[1] == ' ' &&
             starts_as_number(start))
        line.length = (size_t)(mark - line.text);
    return line;
}

static Line trimmed(Line line) {
    while (line.length && isblank((unsigned char)line.text[line.length - 1]))
        line.length--;
    const size_t indent = line.length ? strspn(line.text, " \t") : 0;
    return (Line){line.text + indent, line.length - indent, line.number};
}

// Whether each row is one number such as -1,25, and some cannot be two: as in 0,05, or in 1,25E-3,
// whose second part would have its exponent after several digits. A header can still name two.
static bool is_column_with_decimal_commas(const char *text) {
    bool named_two = false, shown = false, begun = false;
    for (Line whole = line_first(text); *whole.text; whole = line_next(whole)) {
        const Line line = trimmed(line_content(whole));
        if (line.length == 0)
            continue;
        const char *at = line.text + (strncmp(line.text, MINUS, 3) == 0 ? 3 : *line.text == '-');
        const size_t before = strspn(at, DIGITS);
        const char *fraction = at + before + (at[before] == ',');
        const size_t after = strspn(fraction, DIGITS);
        at = fraction + after;
        const bool has_exponent = tolower((unsigned char)*at) == 'e';
        at += has_exponent ? 1 + strspn(at + 1, "+-0123456789") : 0;
        if (before && at == line.text + line.length) {
            begun = true;
            shown |= after > 1 && (*fraction == '0' || has_exponent);
        } else if (begun) {
            return false;
        } else {
            named_two = memchr(line.text, ',', line.length) != NULL;
        }
    }
    return shown && !named_two;
}

// The last line of numbers is data whatever stands above it, so it shows the separator.
char find_separator(const char *text) {
    if (is_column_with_decimal_commas(text))
        return ';';
    Line last = {""};
    for (Line whole = line_first(text); *whole.text; whole = line_next(whole)) {
        const Line line = line_content(whole);
        if (line.length && (starts_as_number(line.text) || !starts_as_number(last.text)))
            last = line;
    }
    const bool ends_in_tab = last.length && last.text[last.length - 1] == '\t';
    last = trimmed(last);
    for (const char *separator = ";|\t,"; *separator; separator++) {
        const char *found = memchr(last.text, *separator, last.length);
        if (found && !(*separator == '\t' && found[-1] == ','))
            return *separator;
    }
    if (memchr(last.text, ' ', last.length))
        return ' ';
    if (ends_in_tab)
        return '\t';
    // In one column, quotes show that a comma outside them would be a separator.
    return strchr(text, '"') ? ',' : ' ';
}

// The length of the blank that the text starts with, which may be a no-break space; or 0.
static size_t padding_at(const char *text, char separator) {
    if (text[0] == '\xC2' && text[1] == '\xA0')
        return 2;
    return (*text == ' ' || *text == '\t') && *text != separator;
}

static const char *skip_padding(const char *at, const char *end, char separator) {
    while (at < end && padding_at(at, separator))
        at += padding_at(at, separator);
    return at;
}

bool next_field(Line line, char separator, const char **next, char *field) {
    const char *end = line.text + line.length, *at = *next;
    while (separator == ' ' && at < end && isblank((unsigned char)*at))
        at++;
    if (at > end || (at == end && separator == ' '))
        return false;
    at = skip_padding(at, end, separator);
    const bool quoted = at < end && *at == '"';
    size_t used = 0, length = 0;
    for (at += quoted; at < end && (quoted || *at != separator); at++) {
        if (quoted && *at == '"') {
            const char *after = skip_padding(at + 1, end, separator);
            if (after == end || *after == separator) {
                at = after;
                break;
            }
            at += at[1] == '"'; // A lone quote stays, and so the field is no number.
        }
        const size_t padding = padding_at(at, separator);
        if (padding == 2)
            field[used++] = *at++;
        field[used++] = *at;
        length = padding ? length : used;
    }
    field[length] = '\0';
    *next = at + 1;
    return true;
}

// The length of a mark for thousands that is followed by its three digits; or 0.
static size_t group_mark_at(const char *text, char decimal_mark) {
    static const char *const MARKS[] = {",", ".", "'", " ", "\u00a0", "\u202f", "\u2019"};
    for (size_t i = 0; i < COUNT_OF(MARKS); i++) {
        const size_t length = strlen(MARKS[i]);
        if (*text != decimal_mark && strncmp(text, MARKS[i], length) == 0 &&
            strspn(text + length, DIGITS) == 3)
            return length;
    }
    return 0;
}

bool drop_thousands_marks(char *field) {
    char *first = field + strcspn(field, DIGITS), *end = field + strlen(field);
    while (end > first && isdigit((unsigned char)end[-1]))
        end--;
    const size_t leading = strspn(first, DIGITS);
    if (leading > 3 || *first == '0' || end <= first + leading + 1 || !strchr(".,", end[-1]))
        return false;
    char *decimal_mark = end - 1, *at = first + leading, *kept = at;
    for (size_t length; (length = group_mark_at(at, *decimal_mark));)
        at += length + 3;
    if (at != decimal_mark)
        return false;
    for (at = kept; *at; at++)
        if (at >= decimal_mark || isdigit((unsigned char)*at))
            *kept++ = *at;
    *kept = '\0';
    return true;
}

// With no other separator in sight, a comma could as well be a row's own separator.
bool parse_number(char *field, char separator, double *number) {
    const bool negated =
        strncmp(field, MINUS, strlen(MINUS)) == 0 && isdigit((unsigned char)field[strlen(MINUS)]);
    field += negated ? strlen(MINUS) : 0;
    char *comma = strchr(field, ','), *end = NULL;
    const bool is_decimal = comma && separator != ' ' && !strchr(field, '.');
    if (is_decimal)
        *comma = '.';
    *number = strtod(field, &end);
    if (end > field && *end == 'D' && (end[1] == '+' || end[1] == '-')) { // Fortran's exponent.
        *end = 'E';
        *number = strtod(field, &end);
    }
    *number = negated ? -*number : *number;
    if (is_decimal)
        *comma = ',';
    return end != field && *end == '\0';
}
