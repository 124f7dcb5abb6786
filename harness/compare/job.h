// One run of `compare`: its options, its inputs, and the record of what it found.
#pragma once

#include "theory/features/encoder.h"
#include "theory/samples/comparison.h"
#include "theory/samples/sample_file.h"

extern const Key COMPARE_KEYS[];

typedef struct {
    const Value *options; // Resolved from COMPARE_KEYS.
    const Value *given;
    const char *samples_name, *reference_name;
    const char *law;       // "q_0" or "q_delta"; NULL when the reference is a file of samples.
    const Value *resolved; // With a law: the case's sections that define it.
    Points samples;
    ImageShape image; // Zeros unless a side is known to be images.
    Reference reference;
    ComparisonRequest request;

    // For the feature metrics. The first three are those of a case.
    const Target *target;
    const Value *target_keys, *encoder_keys;
    Encoder *encoder;     // NULL if the rows are features already.
    const ImageSet *real; // Optional.
    Points pixels[2];     // The samples and, without `real`, the reference.
    const char *encoder_name;
} CompareJob;

// Finds every error of the input. `reference` names a case file or a file of samples, and either
// name may be that of a case or an array in `given`. An override that names an option sets it, and
// the others change the case.
bool compare_prepare(Arena *arena, const char *samples, const char *reference, const Value *given,
                     const Value *options, const Value *overrides, CompareJob *job, Error *error);

bool compare_read_encoder(Arena *arena, const Value *samples, const Value *reference,
                          CompareJob *job, Error *error);
// Sets `encoder_name` too, if there are feature metrics.
bool compare_measure(const Context *context, Arena *arena, CompareJob *job,
                     SampleComparison *comparison, Error *error);

// What `compare --json` prints.
bool compare_record(const Context *context, Arena *arena, const CompareJob *job,
                    const SampleComparison *comparison, Value **record, Error *error);

// Adds the record of a figure of the two sets to a list.
bool compare_figure(Arena *arena, const CompareJob *job, const SampleComparison *comparison,
                    Value *figures, Error *error);
