// one_hot(tokens): a new last axis, with a 1 at each token's place. Token 0 gives all zeros.
#include "ops/operations.h"

static const char *infer(Node *node) {
    size_t kinds = setting_up_to(node, 0, 1 << 24);
    node->shape = node->inputs[0]->shape;
    if (!kinds || node->shape.rank == MOST_AXES)
        return "it needs a number of kinds, and a spare axis";
    node->shape.sizes[node->shape.rank++] = kinds;
    return nullptr;
}

static void forward(const Node *node, const Slice *slice) {
    Source tokens = {value_of(node->inputs[0], slice), node->inputs[0]->channels,
                     node->kernels->dtype};
    View to = value_of(node, slice);
    size_t rows = dims_of(node, slice).rows;
    clear_rows(to, rows);
    for (size_t row = 0; row < rows; row++) {
        double token = source_get(&tokens, row / tokens.columns, row % tokens.columns);
        if (token >= 1 && token <= (double)node->channels)
            number_set(view_row(to, row), tokens.dtype, (size_t)token - 1, 1);
    }
}

const Operation one_hot_operation = {
    "one_hot",
    .fewest_inputs = 1,
    .most_inputs = 1,
    .traits = NO_GRADIENT,
    .settings = {"kinds"},
    .infer = infer,
    .forward = forward,
};
