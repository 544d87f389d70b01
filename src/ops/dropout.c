// The dropout layer. Outside training it passes its inputs on.
#include "ops/layer.h"

static void plan(Layer *layer) {
    layer->outputs = layer->inputs;
    layer->work = 8 * divide_up(layer->inputs, layer->kernels->lanes);
}

static void pass_on(const Layer *layer, const Slice *slice, View to, View from) {
    Dims shape = {slice->rows, layer->inputs};
    if (!slice->training) {
        layer->kernels->activate[ACTIVATION_linear](to, from, shape);
        return;
    }
    Random random = {((uint64_t)slice->dropout_key << 32) + layer->number};
    Dropout dropout = {layer->rate, (uint32_t)random_bits(&random), (uint32_t)slice->place};
    layer->kernels->drop(to, from, shape, &dropout);
}

static void forward(const Layer *layer, const Stage *stage, const Slice *slice) {
    pass_on(layer, slice, stage->sums, stage->inputs);
}

static void backward(const Layer *layer, const Stage *stage, const Slice *slice) {
    if (stage->input_deltas.data) pass_on(layer, slice, stage->input_deltas, stage->deltas);
}

const LayerKind dropout_layer = {
    .name = "dropout",
    .plan = plan,
    .forward = forward,
    .backward = backward,
};
