#include "models/learning/bodies/body.h"

#include "kernels/random/random.h"

const Family BODIES = {
    .name = "bodies",
    .help = "the architecture of a network (train.body); on images the default is unet",
    .kinds = (const Kind *const[]){&MLP_BODY.kind, &UNET_BODY.kind, &ENCODER_BODY.kind, NULL},
    .fallback = "mlp"};

const char *const ACTIVATION_NAMES[] = {"silu", "relu", NULL};

bool body_make(Arena *arena, const BodyKind *kind, const Value *keys, Ports ports, Body *body,
               Error *error) {
    if (ports.dim > kind->most_dimensions)
        return BAD_INPUT(error,
                         "target: %zu dimensions are over the limit of %zu for the body %s; lower "
                         "copies or pad.dim",
                         ports.dim, kind->most_dimensions, kind->kind.name);
    *body = (Body){kind, ports};
    return kind->lay_out(arena, keys, body, error) && (!arena->failed || NO_MEMORY(error));
}

void body_add_layer(Arena *arena, Body *body, Layer layer, size_t uses) {
    Layer *layers = arena_grow(arena, body->layers, &body->layer_capacity, body->layer_count + 1,
                               sizeof *layers);
    if (!layers)
        return;
    layer.start = body->size;
    layers[body->layer_count++] = layer;
    body->layers = layers;
    body->size += layer.rows * padded_columns(layer.columns) + padded_columns(layer.rows);
    body->parameter_count += layer.rows * (layer.columns + 1);
    body->work += uses * layer.rows * layer.columns;
}

static void *real_at(void *reals, RealType type, size_t index) {
    return reals ? (char *)reals + index * real_bytes(type) : NULL;
}

Dense body_layer(const Body *body, size_t index, RealType type, Weights weights) {
    const Layer *layer = &body->layers[index];
    const size_t stride = padded_columns(layer->columns),
                 bias = layer->start + layer->rows * stride;
    return (Dense){
        {type, layer->rows, layer->columns, stride, real_at(weights.values, type, layer->start)},
        {type, 1, layer->rows, layer->rows, real_at(weights.values, type, bias)},
        real_at(weights.gradients, type, layer->start),
        real_at(weights.gradients, type, bias)};
}

void body_initialise(const Body *body, RealType type, uint64_t seed, uint32_t stream,
                     void *values) {
    for (size_t i = 0; i < body->layer_count; i++) {
        const Tensor weight = body_layer(body, i, type, (Weights){values}).weight;
        const double std = body->layers[i].std;
        Random random = random_start(seed, stream, i);
        for (size_t n = 0; std > 0 && n < weight.rows * weight.columns; n++)
            tensor_set(weight, n / weight.columns, n % weight.columns,
                       std * random_normal(&random));
    }
}
