// matmul(a, b): the matrix product over the last two axes, where neither side is a weight.
#include "ops/operations.h"
#include "tensor/panels.h"

static const char *infer(Node *node) {
    const Shape *a = &node->inputs[0]->shape, *b = &node->inputs[1]->shape;
    if (a->rank < 2 || a->rank != b->rank ||
        memcmp(a->sizes, b->sizes, (a->rank - 2) * sizeof *a->sizes) != 0)
        return "both need two axes for a matrix, and the same ones before those";
    if (a->sizes[a->rank - 1] != b->sizes[b->rank - 2])
        return "the first needs as many columns as the second has rows";
    node->shape = *a;
    node->shape.sizes[a->rank - 1] = b->sizes[b->rank - 1];
    return nullptr;
}

static void plan(Node *node, Node *) {
    node->work *= node->inputs[0]->channels;
}

// a is rows × depth, and b is depth × channels.
static void forward(const Node *node, const Slice *slice) {
    const Node *a = node->inputs[0], *b = node->inputs[1];
    size_t rows = node->shape.sizes[node->shape.rank - 2], depth = a->channels;
    for (size_t m = 0; m < slice->examples * node->positions / rows; m++)
        multiply_wide(node->kernels,
                      (Product){rows, node->channels, depth,
                                .a = view_from_row(value_of(a, slice), m * rows),
                                .a_step = node->kernels->size,
                                .b = view_from_row(value_of(b, slice), m * depth),
                                .c = view_from_row(value_of(node, slice), m * rows)});
}

// delta × bᵀ, and aᵀ × delta.
static void backward(const Node *node, const Slice *slice) {
    const Kernels *k = node->kernels;
    const Node *a = node->inputs[0], *b = node->inputs[1];
    size_t rows = node->shape.sizes[node->shape.rank - 2], inner = a->channels;
    for (size_t m = 0; m < slice->examples * node->positions / rows; m++) {
        View delta = view_from_row(delta_of(node, slice), m * rows);
        View left = view_from_row(value_of(a, slice), m * rows);
        if (wants_delta(a, slice))
            k->multiply_transposed(&(Product){rows, inner, node->channels, .a = delta,
                                              .b = view_from_row(value_of(b, slice), m * inner),
                                              .c = view_from_row(delta_of(a, slice), m * rows)});
        if (wants_delta(b, slice))
            multiply_wide(k, (Product){inner, node->channels, rows, .a = {left.data, k->size},
                                       .a_step = left.stride, .b = delta,
                                       .c = view_from_row(delta_of(b, slice), m * inner)});
    }
}

const Operation matmul_operation = {
    "matmul",       .fewest_inputs = 2, .most_inputs = 2,   .traits = SPARES_VALUE,
    .infer = infer, .plan = plan,       .forward = forward, .backward = backward,
};
