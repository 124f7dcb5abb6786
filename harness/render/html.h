// The pieces that the report is made of.
#pragma once

#include "base/values/value.h"

#include <stdio.h>

typedef struct {
    Arena *arena;
    FILE *out;
    const Value *pictures;
} Page;

// Markup with a "%s" for each text, which is escaped. No other conversion is known.
void html(const Page *page, const char *markup, ...) PRINTF_LIKE(2);
// With a true minus sign; nothing for NaN.
const char *html_number(const Page *page, int digits, double number);

// Text whose subscripts and superscripts, such as q_T, are set as such.
void html_prose(const Page *page, const char *text);
// A formula as a paper would print it.
void html_formula(const Page *page, const char *formula);

void html_figure(const Page *page, const Value *figure);
// One table of an experiment's `published`.
void html_published(const Page *page, const Value *table);
// Every point of an experiment with its metrics, folded away.
void html_points(const Page *page, const Value *points);
