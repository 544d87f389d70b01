// product(x, weights [, bias]): the dense layer's sums, along the last axis.
//
// Weights are panels of inputs × outputs. With few outputs those would be mostly padding, so they
// are then stored as outputs × inputs, and the products swap roles.
#include "ops/operations.h"
#include "ops/shared.h"

enum { X, WEIGHTS, BIAS };

static const char *infer(Node *node) {
    const Node *x = node->inputs[X], *weights = node->inputs[WEIGHTS], *bias = node->inputs[BIAS];
    if (x->is_shared) return "its first input must differ between examples";
    if (weights->shape.rank != 2 || weights->positions != x->channels)
        return "the weights need a row for each number along the last axis";
    if (bias && !shapes_equal(&bias->shape, &(Shape){1, {weights->channels}}))
        return "the bias needs a number for each column of the weights";
    node->shape = x->shape;
    node->shape.sizes[x->shape.rank - 1] = weights->channels;
    return nullptr;
}

static void plan(Node *node, Node *weights) {
    const Kernels *k = node->kernels;
    size_t inputs = weights->positions, outputs = weights->channels;
    size_t plain_work = inputs * divide_up(outputs, k->lanes);
    size_t lane_sums = 3 * (outputs + 3) * panel_count(k, inputs);
    size_t dot_work = outputs * divide_up(inputs, k->lanes) + lane_sums;
    bool by_output = outputs < k->lanes && dot_work < plain_work;
    weights->layout = by_output ? LAYOUT_PANELS_BY_OUTPUT : LAYOUT_PANELS;
    node->work = node->positions * (by_output ? dot_work : plain_work);
}

static bool is_by_output(const Node *node) {
    return node->inputs[WEIGHTS]->layout == LAYOUT_PANELS_BY_OUTPUT;
}

// A few rows cannot be shared among threads, but a wide layer's columns can.
static inline void run(const Node *node, const Slice *slice, Task *task,
                       const PanelProduct *product, size_t columns) {
    enum { ROWS_WORTH_OF_LOADING = 4 };
    size_t work = node->work * (slice->examples + ROWS_WORTH_OF_LOADING);
    team_run(slice->team, team_parts(slice->team, work, panel_count(node->kernels, columns)), task,
             product);
}

static void forward(const Node *node, const Slice *slice) {
    const Node *bias = node->inputs[BIAS];
    PanelProduct product = {panels_of(node->inputs[WEIGHTS]),
                            value_of(node->inputs[X], slice),
                            value_of(node, slice),
                            slice->examples * node->positions,
                            bias ? bias->value.data : nullptr,
                            slice->has_cold_weights};
    if (!is_by_output(node) && node->channels <= panel_width(node->kernels))
        panel_multiply(&product, 0);
    else
        run(node, slice, is_by_output(node) ? panels_dot : panels_multiply, &product,
            node->channels);
}

static void backward(const Node *node, const Slice *slice) {
    const Node *x = node->inputs[X];
    if (!wants_delta(x, slice)) return;
    PanelProduct product = {panels_of(node->inputs[WEIGHTS]),
                            delta_of(node, slice),
                            delta_of(x, slice),
                            slice->examples * node->positions,
                            nullptr,
                            slice->has_cold_weights};
    // The two ways round differently, so the choice rests on the batch and not on a thread's share.
    size_t lanes = node->kernels->lanes,
           row_lanes = slice->batch_examples * node->positions * lanes;
    bool few_rows = row_lanes <= round_up(panel_columns(&product.matrix, 0), lanes);
    Task *back = few_rows ? panels_dot : panels_multiply_back;
    run(node, slice, is_by_output(node) ? panels_multiply : back, &product, x->channels);
}

static void gradient(const Node *node, size_t examples, Sink *sink) {
    const Node *weights = node->inputs[WEIGHTS], *bias = node->inputs[BIAS];
    View x = node->inputs[X]->value;
    size_t rows = examples * node->positions;
    bool swap = is_by_output(node);
    if (weights->depends)
        shared_send_product(weights, (Range){0, panels_of(weights).rows}, swap ? node->delta : x,
                            swap ? x : node->delta, rows, sink);
    if (bias && bias->depends) shared_sum_rows(bias, 0, node->delta, rows, sink);
}

const Operation product_operation = {
    "product",
    .fewest_inputs = 2,
    .most_inputs = 3,
    .traits = SPARES_VALUE | TAKES_UNPADDED | TAKES_BIAS,
    .weight_inputs = 1 << WEIGHTS | 1 << BIAS,
    .infer = infer,
    .plan = plan,
    .forward = forward,
    .backward = backward,
    .gradient = gradient,
};
