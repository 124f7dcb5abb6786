// A network and the state of its training, in one safetensors file.
#pragma once

#include "base/files/file.h"
#include "models/learning/training/training.h"

enum { CHECKPOINT_FORMAT = 2 };

// The same state gives the same bytes.
bool checkpoint_encode(Arena *arena, Training *training, Bytes *bytes, Error *error);
bool checkpoint_save(const char *path, Training *training, Error *error);
// Takes up a training that has just started where a file's bytes left it. A file from any other
// training is bad input.
bool checkpoint_resume(const char *path, Bytes bytes, Training *training, Error *error);

// These two read a file once for all the cases of a command, which must not change what they get.
bool checkpoint_recipe(Arena *arena, const char *path, const Value **recipe, Error *error);
// The averaged network alone, ready to evaluate.
bool checkpoint_load(Arena *arena, const char *path, Network *network, Error *error);
