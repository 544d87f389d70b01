// The logarithm of a softmax, which stays finite where the probability rounds to zero.
#include "ops/elements.h"
#include "ops/operations.h"

static void forward(const Node *node, const Slice *slice) {
    Elements elements = forward_elements(node, slice);
    node->kernels->log_softmax(&elements);
}

static void backward(const Node *node, const Slice *slice) {
    Elements elements = backward_elements(node, slice);
    node->kernels->log_softmax_back(&elements);
}

const Operation log_softmax_operation = {
    "log_softmax",          .fewest_inputs = 1,        .most_inputs = 1,
    .traits = REUSES_DELTA, .infer = infer_same_shape, .forward = forward,
    .backward = backward,
};
