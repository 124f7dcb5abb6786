// A network's architecture, apart from what its numbers mean. All of its parameters lie in one
// array of `size` reals, laid out alike in either precision.
#pragma once

#include "base/arrays/image_shape.h"
#include "base/values/keys.h"
#include "models/learning/tape/tape.h"

// What a body takes and gives.
typedef struct {
    size_t dim; // Of a point.
    ImageShape image;
    size_t points;  // How many it takes: 1 or 2.
    size_t extras;  // Further inputs, such as a level's features.
    size_t outputs; // 0 for a point.
} Ports;

typedef struct {
    Variable *points[2], *extras;
} BodyInput;

// A matrix of weights, and a bias for each row.
typedef struct {
    const char *name; // In a checkpoint, before ".weight" and ".bias".
    size_t rows, columns;
    double std; // Of the first weights. The biases start at 0.
    size_t start;
} Layer;

typedef struct {
    void *values;
    void *gradients; // Optional, and laid out like the values.
} Weights;

typedef struct Body Body;

typedef struct {
    Kind kind;
    const char *defaults; // YAML, for the keys of a training; optional.
    size_t tile, shard;   // The points that suit one tape, and the fewest that are worth a thread.
    size_t most_dimensions;
    bool single_precision; // Once trained it is still evaluated in f32, a tile at a time.
    // Lists the layers, with `body_add_layer`. `keys` holds the kind's, resolved. A body that gives
    // a point starts by giving 0.
    bool (*lay_out)(Arena *arena, const Value *keys, Body *body, Error *error);
    Variable *(*apply)(Tape *tape, const Body *body, Weights weights, BodyInput input);
} BodyKind;

struct Body {
    const BodyKind *kind;
    Ports ports;
    Activation activation;
    const void *settings; // The kind's own.
    Layer *layers;
    size_t layer_count, layer_capacity;
    size_t size, parameter_count; // With the padding, and without.
    size_t work;                  // Multiplications for one point.
};

extern const Family BODIES;
extern const BodyKind MLP_BODY, UNET_BODY, ENCODER_BODY;
// The choices of an `activation` key, in the order of their enum.
extern const char *const ACTIVATION_NAMES[];

bool body_make(Arena *arena, const BodyKind *kind, const Value *keys, Ports ports, Body *body,
               Error *error);
// `uses` is how often one point meets each weight.
void body_add_layer(Arena *arena, Body *body, Layer layer, size_t uses);

Dense body_layer(const Body *body, size_t index, RealType type, Weights weights);
// From zeros.
void body_initialise(const Body *body, RealType type, uint64_t seed, uint32_t stream, void *values);

static inline Variable *body_apply(Tape *tape, const Body *body, Weights weights, BodyInput input) {
    return body->kind->apply(tape, body, weights, input);
}

// The last hidden layer of an encoder, or of a U-Net that gives a few numbers.
Variable *encoder_features(Tape *tape, const Body *body, Weights weights, BodyInput input);
