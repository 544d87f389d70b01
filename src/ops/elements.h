// A node's numbers as the element-wise kernels take them.
#ifndef NNLUA_OPS_ELEMENTS_H
#define NNLUA_OPS_ELEMENTS_H

#include "ops/node.h"

static inline Elements forward_elements(const Node *node, const Slice *slice) {
    const Node *a = node->inputs[0], *b = node->inputs[node->input_count - 1];
    return (Elements){dims_of(node, slice), value_of(a, slice), value_of(b, slice),
                      .y = value_of(node, slice)};
}

static inline Elements backward_elements(const Node *node, const Slice *slice) {
    const Node *a = node->inputs[0], *b = node->inputs[node->input_count - 1];
    Elements elements = forward_elements(node, slice);
    elements.y_delta = delta_of(node, slice);
    if (wants_delta(a, slice)) elements.a_delta = delta_of(a, slice);
    if (wants_delta(b, slice)) elements.b_delta = delta_of(b, slice);
    return elements;
}

#endif
