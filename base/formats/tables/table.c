#include "base/formats/tables/table.h"

#include "base/formats/tables/title.h"

#include <iconv.h>
#include <stdint.h>
#include <string.h>

enum { FEWEST_COUNTED = 4 }; // Rows. Fewer may well count up by chance.

// How numbers are spelt, which shows what their commas mean.
typedef struct {
    size_t decimals; // With a decimal mark or an exponent.
    size_t points, commas;
    size_t thousands; // Of those with commas, the ones such as 1,234.
    bool split;       // "-0" or "05", as in -0,05 cut at its comma.
} Spelling;

typedef struct {
    Line line;
    size_t cells;  // With the empty ones at its end.
    size_t fields; // Up to the last one that is not empty.
    size_t numbers, near_numbers;
    size_t first_filled, first_bad; // Columns, from 1; 0 for none.
    char bad_text[40];
    bool counts_from_zero; // Its numbers are spelt 0, 1, 2, ..., as pandas names columns.
    Spelling spelling;
} Row;

typedef struct {
    Arena scratch;
    char separator;
    char *field; // With room for the longest line so far.
    size_t field_room;
    double *data;
    size_t size, capacity, rows;
    Row header; // The last row above the data: a header, a title or a typing error.
    Row first;  // Of the data.
    Spelling spelling;
    size_t mixed_rows; // Above the data, with both text and numbers.
    size_t gap_line;   // The first below the header that is a lone "".
    size_t line;       // The one that an error is about.
} Table;

static bool may_mark_thousands(const char *number) {
    const char *digits = number + strcspn(number, "0123456789"), *comma = strchr(number, ',');
    return *digits != '0' && comma > digits && comma - digits <= 3 && strlen(comma) == 4 &&
           !strpbrk(comma, "eE");
}

static void add_number(Table *table, Row *row, const char *text, double number) {
    Spelling *spelling = &row->spelling;
    const char *mark = text + strcspn(text, ".,eE");
    const bool has_comma = *mark == ',', is_decimal = *mark != '\0';
    row->counts_from_zero &= !is_decimal && number == (double)row->numbers;
    spelling->decimals += is_decimal;
    spelling->points += *mark == '.';
    spelling->commas += has_comma;
    spelling->thousands += has_comma && may_mark_thousands(text);
    spelling->split |= row->numbers ? text[0] == '0' && text[1] : strcmp(text, "-0") == 0;
    row->numbers++;
    double *data =
        arena_grow(&table->scratch, table->data, &table->capacity, table->size + 1, sizeof number);
    if (data) {
        table->data = data;
        data[table->size++] = number;
    }
}

static void add_field(Table *table, Row *row, char *text) {
    const size_t column = ++row->cells;
    if (!*text)
        return;
    const bool follows_gap = row->fields && row->fields + 1 < column;
    if (follows_gap && !row->first_bad)
        row->first_bad = row->fields + 1;
    row->fields = column;
    if (!row->first_filled)
        row->first_filled = column;
    double number = 0;
    const bool is_number = parse_number(text, table->separator, &number) ||
                           (table->separator != ' ' && drop_thousands_marks(text) &&
                            parse_number(text, table->separator, &number));
    if ((!is_number || !isfinite(number)) && !row->first_bad) {
        row->first_bad = column;
        snprintf(row->bad_text, sizeof row->bad_text, "%s", text);
    }
    if (is_number)
        add_number(table, row, text, number);
    else
        row->near_numbers +=
            marks_missing_number(text) || (!strchr(text, ' ') && starts_as_number(text));
}

// Its numbers are added to the table's.
static Row read_row(Table *table, Line line) {
    Row row = {line, .counts_from_zero = true};
    table->field =
        arena_grow(&table->scratch, table->field, &table->field_room, line.length + 1, 1);
    for (const char *at = line.text;
         table->field && next_field(line, table->separator, &at, table->field);)
        add_field(table, &row, table->field);
    return row;
}

static bool refuse_row(Table *table, const Row *row, Error *error) {
    table->line = row->line.number;
    if (!row->bad_text[0])
        return BAD_INPUT(error, "column %zu is empty; fill it or remove the row", row->first_bad);
    return BAD_INPUT(error, "column %zu holds '%s', not a finite number; remove or replace it%s",
                     row->first_bad, row->bad_text,
                     row == &table->header ? ", or start the line with # if it is a title" : "");
}

static bool refuse_column_numbers(Table *table, const Row *row, Error *error) {
    table->line = row->line.number;
    return BAD_INPUT(error, "this row could be data or pandas' column numbers; "
                            "delete it, or write 0.0 for its 0");
}

static bool is_pandas_header(const Row *row) {
    return row->first_filled == 2 && row->numbers && row->counts_from_zero;
}

static bool is_all_numbers(const Row *row) {
    return row->numbers == row->fields - row->first_filled + 1;
}

static bool names_index(const char *name) {
    static const char *const NAMES[] = {"index", "idx", "id", "level_0", NULL};
    return is_one_of(name, NAMES) || strcmp(name, "Unnamed: 0") == 0 ||
           strncmp(name, "Unnamed: 0.", strlen("Unnamed: 0.")) == 0;
}

static bool starts_with_index(Table *table, const Row *header) {
    const char *at = header->line.text;
    return is_pandas_header(header) ||
           (next_field(header->line, table->separator, &at, table->field) &&
            names_index(table->field));
}

static bool is_half_numbers(Table *table, const Row *header) {
    return header->numbers + header->near_numbers > 0 && !starts_with_index(table, header);
}

// Once the first row of data shows what a row looks like.
static bool check_header(Table *table, Error *error) {
    const Row *header = &table->header, *first = &table->first;
    if (!header->fields)
        return true;
    const bool as_wide = header->fields == first->fields;
    if (as_wide && is_all_numbers(header) && header->first_filled == first->first_filled)
        return refuse_column_numbers(table, header, error);
    if (as_wide && is_half_numbers(table, header))
        return refuse_row(table, header, error);
    if ((as_wide && starts_with_index(table, header)) ||
        !title_may_be_data(header->line, first->numbers))
        return true;
    table->line = header->line.number;
    return BAD_INPUT(error,
                     "'%.*s' could be a title or a damaged row of numbers; correct it, or start "
                     "the line with # if it is a title",
                     (int)(header->line.length < 60 ? header->line.length : 60), header->line.text);
}

static bool take_data_row(Table *table, const Row *row, Error *error) {
    if (table->rows++ == 0) {
        table->first = *row;
        if (!check_header(table, error))
            return false;
    }
    if (row->first_bad)
        return refuse_row(table, row, error);
    Spelling *all = &table->spelling;
    all->decimals += row->spelling.decimals;
    all->points += row->spelling.points;
    all->commas += row->spelling.commas;
    all->thousands += row->spelling.thousands;
    all->split |= row->spelling.split;
    if (all->commas && all->points)
        return BAD_INPUT(error, "the file has both decimal commas and points, so either could mark "
                                "thousands; keep one kind, as the decimal mark");
    if (row->fields != table->first.fields || row->numbers != table->first.numbers)
        return BAD_INPUT(error, "this row has %zu numbers and line %zu has %zu; make them equal%s",
                         row->numbers, table->first.line.number, table->first.numbers,
                         table->separator == ',' && !all->points && !all->commas
                             ? ", and write decimals with a point"
                             : "");
    return true;
}

// Excel's note of its separator, or the rule under a header.
static bool is_ornament(Line line) {
    return strncmp(line.text, "sep=", 4) == 0 ||
           (strspn(line.text, "-=:+| \t") >= line.length &&
            (memmem(line.text, line.length, "--", 2) || memmem(line.text, line.length, "==", 2)) &&
            line.length > 2);
}

// As in files that were joined.
static bool repeats_header(const Table *table, Line line) {
    const Line header = table->header.line;
    return line.length == header.length && memcmp(line.text, header.text, line.length) == 0;
}

// That is how pandas writes a NaN in a table of one column.
static bool is_lone_gap(Line line) {
    return line.length == 2 && strncmp(line.text, "\"\"", 2) == 0;
}

static bool refuse_no_rows(Table *table, Error *error) {
    const Row *last = &table->header;
    if (table->mixed_rows > 1 && last->numbers && last->bad_text[0] &&
        !starts_as_number(last->bad_text))
        return BAD_INPUT(error,
                         "column %zu holds text such as '%s', and no row is all numbers; each "
                         "column is a coordinate, so remove the others",
                         last->first_bad, last->bad_text);
    return last->first_bad && last->numbers + last->near_numbers > 0
               ? refuse_row(table, last, error)
               : BAD_INPUT(error, "the file is empty of numbers; give one row each");
}

static bool read_rows(Table *table, const char *text, Error *error) {
    for (Line whole = line_first(text); *whole.text; whole = line_next(whole)) {
        const Line line = line_content(whole);
        table->line = line.number;
        if (is_lone_gap(whole) && !table->gap_line)
            table->gap_line = line.number;
        if (line.length == 0 || (table->rows ? repeats_header(table, line) : is_ornament(line)))
            continue;
        const Row row = read_row(table, line);
        if (table->scratch.failed)
            return NO_MEMORY(error);
        if (row.fields == 0)
            continue;
        if (table->rows == 0 && (!is_all_numbers(&row) || is_pandas_header(&row))) {
            table->header = row;
            table->size = table->gap_line = 0;
            table->mixed_rows += row.numbers > 0;
        } else if (!take_data_row(table, &row, error)) {
            return false;
        }
    }
    return table->rows || refuse_no_rows(table, error);
}

static bool column_counts(const Table *table, size_t column) {
    const double *entry = table->data + column;
    for (size_t i = 0; i < table->rows; i++)
        if (entry[i * table->first.numbers] != (double)(i + (*entry == 1)))
            return false;
    return true;
}

// Whole numbers that count up from 0 or 1, beside columns of decimals.
static bool has_row_numbers(const Table *table) {
    const size_t columns = table->first.numbers, decimals = table->spelling.decimals;
    return columns > 1 && table->rows >= FEWEST_COUNTED &&
           decimals <= table->rows * (columns - 1) && 2 * decimals > table->rows * (columns - 1) &&
           column_counts(table, 0);
}

// Two readings that give different numbers are never guessed between.
static bool check_unambiguous(Table *table, Error *error) {
    const Row *header = &table->header, *first = &table->first;
    const Spelling *spelling = &table->spelling;
    const size_t columns = first->numbers;
    const bool all_named = header->fields == first->fields;
    if (table->gap_line && first->cells == 1)
        return refuse_row(table, &(Row){{.number = table->gap_line}, .first_bad = 1}, error);
    table->line = first->line.number;
    // Blanks part the words of a lone name too, as in "x (mm)".
    const bool has_names = all_named || (columns == 1 && header->fields &&
                                         strchr(")]", header->line.text[header->line.length - 1]));
    if (table->rows > 1 && !has_names && first->counts_from_zero &&
        spelling->decimals == (table->rows - 1) * columns)
        return refuse_column_numbers(table, first, error);
    if (header->fields > first->fields && header->fields == first->cells)
        return BAD_INPUT(error, "column %zu has a name but no numbers; fill it or remove it",
                         header->fields);
    if (!all_named && has_row_numbers(table))
        return BAD_INPUT(error, "column 1 could be data or row numbers; add a header that names "
                                "every column, with `index` for row numbers");
    if (table->separator == ',' && columns == 2 && !spelling->points && !spelling->commas &&
        !all_named && (header->fields == 1 || spelling->split || spelling->decimals))
        return BAD_INPUT(error, "this could be two columns, or one with a decimal comma; "
                                "name both columns, or use decimal points");
    // Those who part columns with semicolons do so because their commas are decimal.
    if (spelling->commas && spelling->thousands == spelling->commas &&
        (table->separator != ';' || first->cells == 1))
        return BAD_INPUT(error, "each comma in a number could mark decimals or thousands; use "
                                "decimal points, and no mark for thousands");
    return true;
}

// Marks the columns of numbers that the header shows to be an index, unless there are no others.
static size_t find_indexes(Table *table, bool *is_index) {
    const Row *header = &table->header, *first = &table->first;
    if (header->fields > first->fields || header->cells < first->fields)
        return 0;
    size_t count = 0;
    const char *at = header->line.text;
    for (size_t column = 1;
         column <= first->fields && next_field(header->line, table->separator, &at, table->field);
         column++) {
        if (column < first->first_filled || count + 1 == first->numbers)
            continue;
        const size_t i = column - first->first_filled;
        // A shuffled table keeps its index, which then counts no more, but still comes first.
        const bool leads =
            i == 0 && column + 1 == header->first_filled && header->fields == first->fields;
        is_index[i] = *table->field ? names_index(table->field) : leads || column_counts(table, i);
        count += is_index[i];
    }
    return count;
}

static bool finish(Arena *arena, Table *table, Array *array, Error *error) {
    const size_t stored = table->first.numbers, rows = table->rows;
    bool *is_index = ARENA_NEW(&table->scratch, bool, stored);
    if (!is_index)
        return NO_MEMORY(error);
    const size_t columns = stored - find_indexes(table, is_index), size = rows * columns;
    *array = (Array){columns > 1 ? 2 : 1, {rows, columns}, size, ARENA_NEW(arena, double, size)};
    if (!array->data)
        return NO_MEMORY(error);
    double *next = array->data;
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < stored; j++)
            if (!is_index[j])
                *next++ = table->data[i * stored + j];
    return true;
}

// Excel's "Unicode text" and PowerShell's output are UTF-16, which starts with its own mark.
static bool from_utf16(Arena *arena, Bytes *bytes) {
    size_t left = bytes->size, room = bytes->size / 2 * 3;
    char *in = (char *)bytes->data, *text = ARENA_NEW(arena, char, room + 1), *out = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return false;
    const bool ok = text && iconv(converter, &in, &left, &out, &room) == 0;
    iconv_close(converter);
    *bytes = (Bytes){text, (size_t)(out - text)};
    return ok;
}

static bool parse(Arena *arena, Table *table, Bytes bytes, Array *array, Error *error) {
    const bool is_utf16 =
        strncmp(bytes.data, "\xFF\xFE", 2) == 0 || strncmp(bytes.data, "\xFE\xFF", 2) == 0;
    if ((is_utf16 && !from_utf16(&table->scratch, &bytes)) || memchr(bytes.data, '\0', bytes.size))
        return table->scratch.failed
                   ? NO_MEMORY(error)
                   : BAD_INPUT(error, "not UTF-8 text; save it as CSV (UTF-8) or .npy");
    const char *text = bytes.data + (strncmp(bytes.data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    table->separator = find_separator(text);
    table->line = 1;
    return read_rows(table, text, error) && check_unambiguous(table, error) &&
           finish(arena, table, array, error);
}

bool table_parse(Arena *arena, const char *path, Bytes bytes, Array *array, Error *error) {
    Table table = {0};
    const bool ok = parse(arena, &table, bytes, array, error);
    arena_free(&table.scratch);
    return ok || (table.line ? IN_CONTEXT(error, "%s:%zu", path, table.line)
                             : IN_CONTEXT(error, "%s", path));
}
