#include "ops/operations.h"

static const struct {
    const Operation *first;
    size_t count;
} TABLE[] = {
    {&input_operation, 1},
    {&target_operation, 1},
    {&parameter_operation, 1},
    {&constant_operation, 1},
    {&product_operation, 1},
    {&matmul_operation, 1},
    {&wiring_operation, 1},
    {convolution_operations, CONVOLUTIONS},
    {pooling_operations, POOLS},
    {&batch_norm_operation, 1},
    {&standardise_operation, 1},
    {&embedding_operation, 1},
    {recurrence_operations, CELL_KINDS},
    {&attention_operation, 1},
    {step_operations, STEP_OPERATIONS},
    {activation_operations, ACTIVATION_CUSTOM + 1},
    {&log_softmax_operation, 1},
    {function_operations, FUNCTION_COUNT},
    {operator_operations, OPERATOR_COUNT},
    {&detach_operation, 1},
    {reduction_operations, REDUCTIONS},
    {&reshape_operation, 1},
    {&transpose_operation, 1},
    {&slice_operation, 1},
    {&broadcast_operation, 1},
    {&concat_operation, 1},
    {&gather_operation, 1},
    {&one_hot_operation, 1},
    {&dropout_operation, 1},
    {&noise_operation, 1},
};

const Operation *operation_at(size_t index) {
    for (size_t row = 0; row < sizeof TABLE / sizeof *TABLE; index -= TABLE[row++].count)
        if (index < TABLE[row].count) return &TABLE[row].first[index];
    return nullptr;
}

static bool is_too_large(const Shape *shape) {
    double count = 1;
    for (size_t axis = 0; axis < shape->rank; axis++) count *= (double)shape->sizes[axis];
    return count > (double)MOST_IN_A_VALUE;
}

const char *node_infer(Node *node) {
    static const char too_large[] = "it would pass the limit of 2^30 numbers";
    const Operation *operation = node->operation;
    if (node->input_count < operation->fewest_inputs || node->input_count > operation->most_inputs)
        return "it takes another number of inputs";
    if (operation->traits & TAKES_SHAPE && node->shape.rank == 0) return "it needs a shape";
    if (is_too_large(&node->shape)) return too_large;
    node->is_shared = !(operation->traits & PER_EXAMPLE);
    for (size_t i = 0; i < node->input_count; i++) {
        if (operation->weight_inputs >> i & 1 && !node->inputs[i]->is_shared)
            return "its weights must be the same for all examples";
        node->is_shared &= node->inputs[i]->is_shared;
    }
    const char *problem = operation->infer ? operation->infer(node) : nullptr;
    if (problem) return problem;
    if (is_too_large(&node->shape)) return too_large;
    node->channels = node->shape.sizes[node->shape.rank - 1];
    node->positions = shape_count(&node->shape) / node->channels;
    return nullptr;
}
