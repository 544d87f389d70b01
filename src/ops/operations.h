// Every operation, and the check of a node that takes one.
#ifndef NNLUA_OPS_OPERATIONS_H
#define NNLUA_OPS_OPERATIONS_H

#include "ops/node.h"

extern const Operation input_operation, target_operation, parameter_operation, constant_operation,
    product_operation, matmul_operation, wiring_operation, log_softmax_operation, dropout_operation,
    noise_operation, one_hot_operation, detach_operation, reshape_operation, transpose_operation,
    slice_operation, broadcast_operation, concat_operation, gather_operation, batch_norm_operation,
    standardise_operation, embedding_operation, attention_operation;
extern const Operation activation_operations[ACTIVATION_CUSTOM + 1],
    function_operations[FUNCTION_COUNT], operator_operations[OPERATOR_COUNT];
enum { REDUCTIONS = 3, CONVOLUTIONS = 3, STEP_OPERATIONS = 6 };
extern const Operation reduction_operations[REDUCTIONS], convolution_operations[CONVOLUTIONS],
    pooling_operations[POOLS], recurrence_operations[CELL_KINDS], step_operations[STEP_OPERATIONS];

// For `infer`: nullptr if that is a presence for the steps of x.
const char *check_presence(const Node *x, const Node *present);
// For a normalisation, whose first setting is its eps.
const char *infer_with_eps(Node *);

// What a batch norm does to its input.
Finish batch_norm_finish(const Node *);

// The *entry* that a row of an embedding has: 0 for padding, a token's own number, or the next
// number for a token that the table lacks.
size_t embedding_entry(const Node *, const Slice *, size_t row);
void embedding_copy(const Node *, size_t entry, char *to);
// Lets its only user stand in for a block that has more rows than there are entries. It then gives
// no value, and takes its deltas from a row for each entry. A view without data ends that.
void embedding_stand_in(const Node *, View deltas);

// Only the planner adds these.
extern const Operation repeat_operation, fork_operation, pack_operation, layer_norm_operation;
// For a sum or a mean along the last axis, one that squares its input first. Otherwise nullptr.
const Operation *reduction_of_squares(const Node *);

// Those that a recording may name, one by one; nullptr after the last.
const Operation *operation_at(size_t index);

// Works out the shape and the size of a node whose operation, inputs and settings are set. Gives
// what is wrong with it, or nullptr.
const char *node_infer(Node *);

// The activation that a node applies; linear if it is something else.
static inline Activation node_activation(const Node *node) {
    const Operation *operation = node->operation;
    bool is_one = operation->variant <= ACTIVATION_CUSTOM &&
                  operation == &activation_operations[operation->variant];
    if (!is_one) return (Activation){ACTIVATION_linear, 0};
    bool is_custom = operation->variant == ACTIVATION_CUSTOM;
    return (Activation){operation->variant, is_custom ? pair_function((int)node->settings[0]) : 0};
}

#endif
