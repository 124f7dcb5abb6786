#include "base/formats/table.h"

#include "base/values/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_COUNTED = 4 }; // Rows. Fewer may well count up by chance.

typedef struct {
    size_t cells;  // With the empty ones at its end.
    size_t fields; // Up to the last one that is not empty.
    size_t numbers, decimals, near_numbers;
    size_t first_filled, first_bad; // Columns, from 1; 0 for none.
    char bad_text[40];
    bool counts_from_zero;  // Its numbers are spelt 0, 1, 2, ..., as pandas names columns.
    bool starts_with_index; // Its first field is a name that only an index column has.
    size_t decimal_commas, decimal_points;
    bool has_split_number; // "-0" or "05", as in -0,05 cut at its comma.
} Row;

typedef struct {
    Arena scratch;
    char separator;
    char *field;
    size_t field_room;
    double *data;
    size_t size, capacity;
    Row row, header, first;
    size_t column, rows, decimals;
    size_t decimal_commas, decimal_points;
    bool has_split_number;
    size_t line, first_line, suspect_line;
    Row suspect; // A row above the data that is half numbers: a title, or a typing error.
} Table;

// #N/A, #DIV/0!, #NAME? and their translations stand for a number. They do not open a comment.
static bool is_spreadsheet_error(const char *text) {
    const size_t length = strcspn(text, " \t,;|\"\r\n");
    bool capitals = length > 2 && text[0] == '#';
    for (size_t i = 1; i < length; i++)
        capitals &= !islower((unsigned char)text[i]) && text[i] != '#';
    return capitals && (strchr("!?", text[length - 1]) || (text[1] == 'N' && length <= 4));
}

static bool is_skipped(const char *line, size_t length) {
    const size_t blanks = strspn(line, " \t,;|\"");
    return blanks >= length || (line[blanks] == '#' && !is_spreadsheet_error(line + blanks));
}

static bool is_one_of(const char *text, const char *const *names) {
    while (*names && !names_match(text, *names))
        names++;
    return *names != NULL;
}

// Also in brackets, after a typeset dash, or in full-width digits.
static bool starts_as_number(const char *text) {
    text += strspn(text, " \t\"'([<>~$+-.,\xC2\xA0\xE2\x80\x88\x92\x93");
    return isdigit((unsigned char)*text) ||
           (strncmp(text, "\xEF\xBC", 2) == 0 && (unsigned char)text[2] <= 0x99);
}

// The last line of numbers is data whatever stands above it, so it shows the separator.
static char find_separator(const char *text, size_t size) {
    const char *last = text;
    size_t last_length = 0;
    for (const char *line = text; line < text + size;) {
        const size_t length = strcspn(line, "\r\n");
        if (!is_skipped(line, length) && (starts_as_number(line) || !starts_as_number(last))) {
            last = line + strspn(line, " \t");
            last_length = length - (size_t)(last - line);
        }
        line += length + 1;
    }
    for (const char *separator = ";|\t,"; *separator; separator++) {
        const char *found = memchr(last, *separator, last_length);
        if (found && !(*separator == '\t' && found[-1] == ','))
            return *separator;
    }
    return ' ';
}

// With no other separator in sight, a comma could as well be a row's own separator.
static bool parse_number(char *text, char separator, double *number) {
    static const char MINUS[] = "\u2212";
    const bool negated =
        strncmp(text, MINUS, strlen(MINUS)) == 0 && isdigit((unsigned char)text[strlen(MINUS)]);
    text += negated ? strlen(MINUS) : 0;
    char *comma = strchr(text, ','), *end = NULL;
    if (comma && separator != ' ' && !strchr(text, '.'))
        *comma = '.';
    *number = negated ? -strtod(text, &end) : strtod(text, &end);
    return end != text && *end == '\0';
}

static void add_field(Table *table, char *text, size_t length) {
    static const char *const INDEXES[] = {"Unnamed: 0", "index", "idx", "id", "level_0", NULL};
    static const char *const MISSING[] = {"NA", "N/A", "null", "None", "missing", "-", "?", NULL};
    Row *row = &table->row;
    if (length == 0 && table->separator == ' ')
        return;
    row->cells = ++table->column;
    if (length == 0)
        return;
    const bool follows_gap = row->fields && row->fields + 1 < table->column;
    if (follows_gap && !row->first_bad)
        row->first_bad = row->fields + 1;
    row->fields = table->column;
    if (!row->first_filled) {
        row->first_filled = table->column;
        row->starts_with_index = is_one_of(text, INDEXES);
    }
    double number = 0;
    const bool has_comma = strchr(text, ',') != NULL;
    const bool is_number = parse_number(text, table->separator, &number);
    if ((!is_number || !isfinite(number)) && !row->first_bad) {
        row->first_bad = table->column;
        snprintf(row->bad_text, sizeof row->bad_text, "%s", text);
    }
    if (!is_number) {
        const bool is_missing = is_one_of(text, MISSING) || is_spreadsheet_error(text);
        row->near_numbers += is_missing || (!strchr(text, ' ') && starts_as_number(text));
        return;
    }
    const bool is_decimal = strpbrk(text, ".eE") != NULL;
    row->counts_from_zero &= !is_decimal && number == (double)row->numbers;
    row->decimals += is_decimal;
    row->decimal_commas += has_comma;
    row->decimal_points += !has_comma && strchr(text, '.');
    row->has_split_number |= row->numbers ? text[0] == '0' && text[1] : strcmp(text, "-0") == 0;
    row->numbers++;
    double *data =
        arena_grow(&table->scratch, table->data, &table->capacity, table->size + 1, sizeof number);
    if (data) {
        table->data = data;
        data[table->size++] = number;
    }
}

static bool is_padding(char c, char separator) {
    return (c == ' ' || c == '\t') && c != separator;
}

// Copies out one field as RFC 4180 quotes it, less the blanks around it. Returns where it ends.
static const char *read_field(const char *at, const char *end, char separator, char *field,
                              size_t *length) {
    while (at < end && is_padding(*at, separator))
        at++;
    bool quoted = at < end && *at == '"';
    size_t used = 0;
    *length = 0;
    for (at += quoted; at < end && (quoted || *at != separator); at++) {
        if (quoted && *at == '"') {
            const char *next = at + 1;
            while (next < end && is_padding(*next, separator))
                next++;
            if (next == end || *next == separator)
                return next;
            at += at[1] == '"'; // A lone quote stays, and so the field is no number.
        }
        field[used++] = *at;
        if (quoted || !is_padding(*at, separator))
            *length = used;
    }
    return at;
}

static void add_fields(Table *table, const char *line, size_t size) {
    table->field = arena_grow(&table->scratch, table->field, &table->field_room, size + 1, 1);
    for (const char *at = line; table->field && at <= line + size; at++) {
        size_t length = 0;
        at = read_field(at, line + size, table->separator, table->field, &length);
        table->field[length] = '\0';
        add_field(table, table->field, length);
    }
}

static bool refuse_row(Table *table, const Row *row, size_t line, Error *error) {
    table->line = line;
    if (!row->bad_text[0])
        return BAD_INPUT(error, "column %zu is empty; fill it or remove the row", row->first_bad);
    return BAD_INPUT(error, "column %zu holds '%s', not a finite number; remove or replace it",
                     row->first_bad, row->bad_text);
}

static bool take_data_row(Table *table, Error *error) {
    const Row *row = &table->row;
    if (table->suspect_line && table->suspect.fields == row->fields)
        return refuse_row(table, &table->suspect, table->suspect_line, error);
    if (row->first_bad)
        return refuse_row(table, row, table->line, error);
    if (table->rows++ == 0) {
        table->first = *row;
        table->first_line = table->line;
    }
    table->decimals += row->decimals;
    table->has_split_number |= row->has_split_number;
    table->decimal_commas += row->decimal_commas;
    table->decimal_points += row->decimal_points;
    if (table->decimal_commas && table->decimal_points)
        return BAD_INPUT(error, "the file has both decimal commas and points, so either could mark "
                                "thousands; keep one kind, as the decimal mark");
    if (row->fields != table->first.fields || row->numbers != table->first.numbers)
        return BAD_INPUT(error, "this row has %zu numbers and line %zu has %zu; make them equal",
                         row->numbers, table->first_line, table->first.numbers);
    return true;
}

static bool take_row(Table *table, size_t size_before, Error *error) {
    const Row *row = &table->row;
    const bool all_numbers = row->numbers == row->fields - row->first_filled + 1;
    const bool pandas_header = row->first_filled == 2 && row->counts_from_zero;
    if (table->rows > 0 || (all_numbers && !pandas_header))
        return take_data_row(table, error);
    table->size = size_before;
    table->header = *row;
    table->suspect = *row;
    const bool half_numbers = !pandas_header && row->numbers + row->near_numbers > 0;
    table->suspect_line = half_numbers && !row->starts_with_index ? table->line : 0;
    return true;
}

static bool read_rows(Table *table, const char *text, size_t size, Error *error) {
    for (const char *line = text; line < text + size;) {
        const size_t length = strcspn(line, "\r\n"), size_before = table->size;
        table->line++;
        table->row = (Row){.counts_from_zero = true};
        table->column = 0;
        const bool announces_separator = table->line == 1 && strncmp(line, "sep=", 4) == 0;
        // That is how pandas writes a NaN in a table of one column.
        if (length == 2 && strncmp(line, "\"\"", 2) == 0 && table->separator == ' ') {
            table->suspect = (Row){.fields = 1, .first_bad = 1};
            table->suspect_line = table->line;
            if (table->rows)
                return refuse_row(table, &table->suspect, table->line, error);
        }
        if (!announces_separator && !is_skipped(line, length)) {
            add_fields(table, line, length);
            if (table->scratch.failed)
                return NO_MEMORY(error);
            if (table->row.fields && !take_row(table, size_before, error))
                return false;
        }
        line += length + 1 + (line[length] == '\r' && line[length + 1] == '\n');
    }
    return true;
}

// Whole numbers that count up from 0 or 1, beside columns of decimals.
static bool has_row_numbers(const Table *table) {
    const size_t columns = table->first.numbers;
    bool counts = columns > 1 && table->rows >= FEWEST_COUNTED &&
                  table->decimals <= table->rows * (columns - 1) &&
                  2 * table->decimals > table->rows * (columns - 1);
    for (size_t i = 0; counts && i < table->rows; i++)
        counts = table->data[i * columns] == (double)(i + (table->data[0] == 1));
    return counts;
}

// Two readings that give different numbers are never guessed between.
static bool check_unambiguous(Table *table, Error *error) {
    const size_t columns = table->first.numbers;
    table->line = table->first_line;
    if (table->rows > 1 && !table->header.fields && table->first.counts_from_zero &&
        table->decimals == (table->rows - 1) * columns)
        return BAD_INPUT(error, "this row could be data or pandas' column numbers; "
                                "delete it, or write 0.0 for its 0");
    if (table->header.fields > table->first.fields && table->header.fields == table->first.cells)
        return BAD_INPUT(error, "column %zu has a name but no numbers; fill it or remove it",
                         table->header.fields);
    const bool all_named = table->header.fields == table->first.fields;
    if (!all_named && has_row_numbers(table))
        return BAD_INPUT(error, "column 1 could be data or row numbers; add a header that names "
                                "every column, with `index` for row numbers");
    if (table->separator == ',' && columns == 2 && !table->decimals && !all_named &&
        (table->header.fields == 1 || table->has_split_number))
        return BAD_INPUT(error, "this could be two columns, or one with a decimal comma; "
                                "name both columns, or use decimal points");
    return true;
}

static bool finish(Arena *arena, const Table *table, Array *array, Error *error) {
    const Row *header = &table->header;
    const size_t stored = table->first.numbers;
    const bool unnamed = header->first_filled == table->first.first_filled + 1;
    const size_t index_columns = stored > 1 && header->fields == table->first.fields &&
                                 (unnamed || header->starts_with_index);
    const size_t columns = stored - index_columns;
    *array = (Array){columns > 1 ? 2 : 1,
                     {table->rows, columns},
                     table->rows * columns,
                     ARENA_NEW(arena, double, table->rows *columns)};
    if (!array->data)
        return NO_MEMORY(error);
    for (size_t i = 0; i < table->rows; i++)
        memcpy(array->data + i * columns, table->data + i * stored + index_columns,
               columns * sizeof(double));
    return true;
}

bool table_parse(Arena *arena, const char *path, Bytes bytes, Array *array, Error *error) {
    if (memchr(bytes.data, '\0', bytes.size))
        return BAD_INPUT(error, "%s: not UTF-8 text; save it as CSV (UTF-8) or .npy", path);
    const size_t mark = strncmp(bytes.data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    const char *text = bytes.data + mark;
    Table table = {.separator = find_separator(text, bytes.size - mark)};
    bool ok = read_rows(&table, text, bytes.size - mark, error);
    if (ok && table.rows == 0)
        ok = table.suspect_line
                 ? refuse_row(&table, &table.suspect, table.suspect_line, error)
                 : BAD_INPUT(error, "the file is empty of numbers; give one row each");
    ok = ok && check_unambiguous(&table, error) && finish(arena, &table, array, error);
    arena_free(&table.scratch);
    return ok || IN_CONTEXT(error, "%s:%zu", path, table.line ? table.line : 1);
}
