#include "base/formats/tables/title.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

// More words than this for each number make a sentence.
enum { WORDS_OF_A_REMARK = 2 };

static const char BREAKS[] = " =:\"()[]{},;|\t\r\n";
static const char *const HEDGES[] = {"about", "approx", "approx.", "approximately", "around",
                                     "c.",    "ca",     "ca.",     "circa",         "maybe",
                                     "near",  "nearly", "roughly", "\u2248",        NULL};
static const char *const COUNTED[] = {"samples", "points", "draws",       "particles", "values",
                                      "rows",    "modes",  "eigenvalues", "variances", NULL};

typedef struct {
    char text[32]; // Cut short if need be.
    bool opens_field;
    bool is_aside; // In brackets that follow other text and a blank.
} Token;

typedef struct {
    Line line;
    const char *at;
    bool in_aside;
} Scanner;

// A decimal comma and the colon of a time part no tokens.
static size_t token_length(const char *text) {
    const size_t length = strcspn(text, BREAKS);
    const bool goes_on = (text[length] == ',' || text[length] == ':') &&
                         isdigit((unsigned char)text[length + 1]) && starts_as_number(text) &&
                         !memchr(text, '.', length);
    return goes_on ? length + 1 + strcspn(text + length + 1, BREAKS) : length;
}

static bool next_token(Scanner *scanner, Token *token) {
    const char *start = scanner->line.text, *end = start + scanner->line.length, *at = scanner->at;
    token->opens_field = at == start;
    for (; at < end && strchr(BREAKS, *at); at++) {
        const bool opens = strchr("([{", *at), follows_blank = at > start && at[-1] == ' ';
        scanner->in_aside |= opens && follows_blank && scanner->at > start;
        scanner->in_aside &= !strchr(")]}", *at);
        token->opens_field |= strchr(",;|\t", *at) != NULL;
    }
    if (at >= end)
        return false;
    const size_t length = token_length(at), kept = sizeof token->text - 1;
    snprintf(token->text, sizeof token->text, "%.*s", (int)(length < kept ? length : kept), at);
    token->is_aside = scanner->in_aside;
    scanner->at = at + length;
    return true;
}

static bool is_plain_integer(const char *text) {
    return text[strspn(text, "0123456789")] == '\0';
}

// 2D, 3rd, 10k, 2024-01-05, 5.1.2024 and 10:00 are words. 1e-3 and 1.5mm are not.
static bool is_number_token(const char *text) {
    const size_t digits = strspn(text, "0123456789");
    const char *rest = text + digits;
    const bool has_exponent = tolower((unsigned char)*rest) == 'e' && starts_as_number(rest + 1);
    return starts_as_number(text) && strchr(text, '.') == strrchr(text, '.') &&
           (!digits || !*rest || *rest == '.' || *rest == ',' || has_exponent);
}

bool title_may_be_data(Line line, size_t columns) {
    Scanner scanner = {line, line.text};
    size_t numbers = 0, words = 0;
    bool hedged = false, decimals = false, after_number = false;
    for (Token previous = {""}, token; next_token(&scanner, &token); previous = token) {
        const bool is_number = is_number_token(token.text), whole = is_plain_integer(token.text);
        const bool after_hedge = is_one_of(previous.text, HEDGES);
        if (token.is_aside)
            continue;
        if (is_number && !whole && numbers + words == 0)
            return true;
        // A whole number after a word is its label.
        if (is_number && (!whole || token.opens_field || after_number || after_hedge)) {
            numbers += 1 + (columns > 1 && strchr(token.text, ','));
            hedged |= after_hedge;
            decimals |= !whole;
            after_number = true;
            continue;
        }
        numbers -=
            after_number && is_plain_integer(previous.text) && is_one_of(token.text, COUNTED);
        words += !is_number;
        after_number = false;
    }
    const size_t most_words = numbers * (decimals ? WORDS_OF_A_REMARK : 1);
    return numbers > 0 && (words == 0 || hedged || (numbers >= columns && words <= most_words));
}
