// Dropout and noise. Outside training, the first passes its input on and the second is zero.
#include "ops/operations.h"

enum { STREAM, RATE }; // each node draws from a stream of its own

static const char *infer_noise(Node *node) {
    return setting_up_to(node, STREAM, UINT32_MAX) ? nullptr : "it needs a stream's number";
}

static const char *infer_dropout(Node *node) {
    infer_same_shape(node);
    double rate = node->settings[RATE];
    return rate >= 0 && rate < 1 ? infer_noise(node) : "the rate must be at least 0 and below 1";
}

static void plan(Node *node, Node *) {
    node->work *= 8;
}

static Draw draw_of(const Node *node, const Slice *slice) {
    Random random = {((uint64_t)slice->random_key << 32) + (uint64_t)node->settings[STREAM] - 1};
    return (Draw){node->settings[RATE], (uint32_t)random_bits(&random),
                  (uint32_t)(slice->place * node->positions)};
}

static void pass_on(const Node *node, const Slice *slice, View to, View from) {
    Draw draw = draw_of(node, slice);
    if (slice->training)
        node->kernels->drop(to, from, dims_of(node, slice), &draw);
    else
        copy_rows(node->kernels, to, from, dims_of(node, slice));
}

static void forward_dropout(const Node *node, const Slice *slice) {
    pass_on(node, slice, value_of(node, slice), value_of(node->inputs[0], slice));
}

static void backward_dropout(const Node *node, const Slice *slice) {
    pass_on(node, slice, delta_of(node->inputs[0], slice), delta_of(node, slice));
}

const Operation dropout_operation = {
    "dropout",
    .fewest_inputs = 1,
    .most_inputs = 1,
    .traits = PER_EXAMPLE | IS_RANDOM | REUSES_DELTA,
    .settings = {"stream", "rate"},
    .infer = infer_dropout,
    .plan = plan,
    .forward = forward_dropout,
    .backward = backward_dropout,
};

static void forward_noise(const Node *node, const Slice *slice) {
    Draw draw = draw_of(node, slice);
    if (slice->training)
        node->kernels->draw_normal(value_of(node, slice), dims_of(node, slice), &draw);
    else
        clear_rows(value_of(node, slice), dims_of(node, slice).rows);
}

const Operation noise_operation = {
    "noise",
    .traits = TAKES_SHAPE | PER_EXAMPLE | IS_RANDOM,
    .settings = {"stream"},
    .infer = infer_noise,
    .plan = plan,
    .forward = forward_noise,
};
