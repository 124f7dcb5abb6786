// Numbers that others have published, to show beside an experiment's own. No verdict sees them.
#pragma once

#include "base/values/keys.h"
#include "harness/figures/panel.h"

extern const Key PUBLISHED_KEYS[];

// Checks an experiment's `published`, and gives it as a list of resolved tables.
bool published_read(Arena *arena, const Value *written, const Value **tables, Error *error);

// The table that a figure's key names. It must have numbers to stand along an axis.
bool published_find(const Value *tables, const Value *name, const char *path, const Value **table,
                    Error *error);

// Adds the table's rows to a panel, each in the colour of the curve that shares its name. A panel
// that is titled like a row gets that row alone.
void published_overlay(Arena *arena, const Value *table, Panel panel);

// Whose numbers they are, and from what data.
const char *published_credit(Arena *arena, const Value *table);
