// The functions and operators of the catalog, number by number, and `detach`.
#include "ops/elements.h"
#include "ops/operations.h"

static void forward_function(const Node *node, const Slice *slice) {
    Elements elements = forward_elements(node, slice);
    node->kernels->map[node->operation->variant](&elements);
}

static void backward_function(const Node *node, const Slice *slice) {
    Elements elements = backward_elements(node, slice);
    node->kernels->map_back[node->operation->variant](&elements);
}

#define FUNCTION_ROW(name)                                                                         \
    {#name,                                                                                        \
     FUNCTION_##name,                                                                              \
     1,                                                                                            \
     1,                                                                                            \
     REUSES_DELTA,                                                                                 \
     .infer = infer_same_shape,                                                                    \
     .forward = forward_function,                                                                  \
     .backward = backward_function},

const Operation function_operations[] = {FUNCTIONS(FUNCTION_ROW)};

static const char *infer_operator(Node *node) {
    bool fit = shapes_equal(&node->inputs[0]->shape, &node->inputs[1]->shape);
    return fit ? infer_same_shape(node) : "the shapes must be equal";
}

static void forward_operator(const Node *node, const Slice *slice) {
    if (node->is_folded && slice->only_outputs) return;
    Elements elements = forward_elements(node, slice);
    node->kernels->pair[node->operation->variant](&elements);
}

static void backward_operator(const Node *node, const Slice *slice) {
    Elements elements = backward_elements(node, slice);
    int variant = node->operation->variant;
    bool passes_on = variant == OPERATOR_add || variant == OPERATOR_subtract;
    if (passes_on && elements.a_delta.data == elements.y_delta.data)
        elements.a_delta.data = nullptr;
    node->kernels->pair_back[variant](&elements);
}

#define OPERATOR_ROW(name)                                                                         \
    {#name,                                                                                        \
     OPERATOR_##name,                                                                              \
     2,                                                                                            \
     2,                                                                                            \
     REUSES_DELTA | (OPERATOR_##name == OPERATOR_add ? SPARES_VALUE | SPARES_INPUTS : 0),          \
     .infer = infer_operator,                                                                      \
     .forward = forward_operator,                                                                  \
     .backward = backward_operator},

const Operation operator_operations[] = {OPERATORS(OPERATOR_ROW)};

// A gradient check holds the value still, as the gradient does.
static void forward_detach(const Node *node, const Slice *slice) {
    if (!slice->holds_detached)
        copy_rows(node->kernels, value_of(node, slice), value_of(node->inputs[0], slice),
                  dims_of(node, slice));
}

const Operation detach_operation = {"detach",
                                    .fewest_inputs = 1,
                                    .most_inputs = 1,
                                    .traits = NO_GRADIENT,
                                    .infer = infer_same_shape,
                                    .forward = forward_detach};
