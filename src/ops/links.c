// What the planner puts between a value and its users, so that operations can stay simple.
#include "ops/operations.h"
#include "ops/shared.h"

// `repeat` gives each example a shared value. One row needs no copies, only a stride of zero.
static void forward_repeat(const Node *node, const Slice *slice) {
    const Node *source = node->inputs[0];
    View to = value_of(node, slice),
         from = {source->value.data, source->positions > 1 ? source->value.stride : 0};
    for (size_t example = 0; example < slice->examples; example++)
        copy_rows(node->kernels, view_from_row(to, example * node->positions), from,
                  (Dims){node->positions, node->channels});
}

static void gradient_repeat(const Node *node, size_t examples, Sink *sink) {
    const Node *source = node->inputs[0];
    size_t period = source->positions;
    for (size_t row = 0; row < period; row++)
        shared_sum_rows(source, row,
                        (View){view_row(node->delta, row), period * node->delta.stride},
                        examples * node->positions / period, sink);
}

const Operation repeat_operation = {"repeat", .weight_inputs = 1, .forward = forward_repeat,
                                    .gradient = gradient_repeat};

// `fork` is the same value with a delta of its own, which it adds to its input's.
static void backward_fork(const Node *node, const Slice *slice) {
    View total = delta_of(node->inputs[0], slice);
    node->kernels->pair[OPERATOR_add](
        &(Elements){dims_of(node, slice), total, delta_of(node, slice), .y = total});
}

const Operation fork_operation = {"fork", .traits = SPARES_INPUTS, .backward = backward_fork};

// `pack` is a copy of a shared value, in the layout that its user needs.
static void forward_pack(const Node *node, const Slice *) {
    const Node *source = node->inputs[0];
    memset(node->value.data, 0, node->bytes);
    for (size_t row = 0; row < node->positions; row++)
        shared_write(node, node->value.data, row * node->channels, node->channels,
                     view_row(source->value, row), node->kernels->dtype);
}

static void backward_pack(const Node *node, const Slice *) {
    const Node *source = node->inputs[0];
    clear_rows(source->delta, node->positions);
    for (size_t row = 0; row < node->positions; row++)
        shared_read(node, node->delta.data, row * node->channels, node->channels,
                    view_row(source->delta, row), node->kernels->dtype);
}

const Operation pack_operation = {"pack", .forward = forward_pack, .backward = backward_pack};
