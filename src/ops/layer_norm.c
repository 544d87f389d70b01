// standardise(x) gives each row a mean of 0 and a variance of 1. Where a scale and a shift follow,
// the planner makes the three into layer_norm(x, scale, shift).
#include "ops/operations.h"
#include "ops/shared.h"

enum { X, SCALE, SHIFT };

const char *infer_with_eps(Node *node) {
    infer_same_shape(node);
    return node->settings[0] >= 1e-30 && node->settings[0] <= 1 ? nullptr
                                                                : "eps must be from 1e-30 to 1";
}

static void plan(Node *node, Node *weights) {
    node->work *= 8;
    if (weights) node->partial_bytes = 2 * node_row_bytes(node);
}

static Norm norm_of(const Node *node, const Slice *slice) {
    Norm norm = {dims_of(node, slice), value_of(node->inputs[X], slice), .eps = node->settings[0]};
    if (node->partial_bytes)
        norm.scale = node->inputs[SCALE]->value.data, norm.shift = node->inputs[SHIFT]->value.data;
    return norm;
}

static void forward(const Node *node, const Slice *slice) {
    Norm norm = norm_of(node, slice);
    norm.y = value_of(node, slice);
    node->kernels->standardise(&norm);
}

static void backward(const Node *node, const Slice *slice) {
    Norm norm = norm_of(node, slice);
    norm.x_delta = delta_of(node->inputs[X], slice), norm.y_delta = delta_of(node, slice);
    if (norm.scale)
        norm.sums[0] = partial_of(node, slice), norm.sums[1] = norm.sums[0] + node_row_bytes(node);
    node->kernels->standardise_back(&norm);
}

static void gradient(const Node *node, size_t examples, Sink *sink) {
    shared_sum_partials(node->inputs[SCALE], node, 0, examples, sink);
    shared_sum_partials(node->inputs[SHIFT], node, node_row_bytes(node), examples, sink);
}

const Operation standardise_operation = {
    "standardise",        .fewest_inputs = 1,
    .most_inputs = 1,     .traits = REUSES_DELTA | SPARES_VALUE,
    .settings = {"eps"},  .infer = infer_with_eps,
    .plan = plan,         .forward = forward,
    .backward = backward,
};

const Operation layer_norm_operation = {
    "layer_norm",
    .traits = REUSES_DELTA | SPARES_VALUE,
    .weight_inputs = 1 << SCALE | 1 << SHIFT,
    .plan = plan,
    .forward = forward,
    .backward = backward,
    .gradient = gradient,
};
