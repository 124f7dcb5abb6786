// Everything that a user can name, gathered from the key tables.
#pragma once

#include "base/values/keys.h"

// A topic is {help, keys, kinds}. A kind is {name, help, keys}, and a key is
// {name, type, default or required, help}.
Value *catalogue_topic(Arena *arena, const Family *family);

// Topics by name: the studies with their sections and terms, then experiment files.
Value *catalogue_build(Arena *arena);

// The shipped experiments, as a topic.
bool catalogue_experiments(Arena *arena, Value **topic, Error *error);
