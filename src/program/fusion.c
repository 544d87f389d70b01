// Which nodes become one, which use another's memory, and which leave their work to a neighbour.
#include "ops/bands.h"
#include "program/program.h"

Node *row_behind(Node *node) {
    for (Node *source = node;; source = source->inputs[0]) {
        if (source->channels != node->channels) return node;
        bool copies =
            source->operation == &broadcast_operation || source->operation == &reshape_operation;
        if (source->positions == 1 && !(copies && source->inputs[0]->channels == node->channels))
            return source;
        if (!copies) return node;
    }
}

// If the node applies an operator to a result that nothing else needs and to a shared row, gives
// those two.
static bool split(const Node *node, Operator operator, Node **result, Node **row) {
    if (node->operation != &operator_operations[operator]) return false;
    size_t side = node->inputs[0]->is_shared;
    *result = node->inputs[side], *row = row_behind(node->inputs[1 - side]);
    return (*result)->uses == 1 && !(*result)->is_watched && (*row)->is_shared &&
           (*row)->positions == 1;
}

static void rewrite(Node *node, const Operation *operation, Node *x, Node *weights, Node *bias) {
    node->operation = operation;
    node->input_count = 3;
    node->inputs[0] = x, node->inputs[1] = weights, node->inputs[2] = bias;
}

// As in most losses and penalties.
static void merge_squares(Node *sum) {
    const Operation *merged = reduction_of_squares(sum);
    const Node *square = sum->inputs[0];
    if (merged && square->operation == &function_operations[FUNCTION_square] && square->uses == 1 &&
        !square->is_watched)
        sum->operation = merged, sum->inputs[0] = square->inputs[0];
}

void program_merge(Node *sum) {
    merge_squares(sum);
    Node *term = nullptr, *bias = nullptr, *standard = nullptr, *scale = nullptr;
    if (!split(sum, OPERATOR_add, &term, &bias)) return;
    if (term->operation->traits & TAKES_BIAS && term->input_count == 2) {
        rewrite(sum, term->operation, term->inputs[0], term->inputs[1], bias);
        memcpy(sum->settings, term->settings, sizeof sum->settings);
    } else if (split(term, OPERATOR_multiply, &standard, &scale) &&
               standard->operation == &standardise_operation) {
        rewrite(sum, &layer_norm_operation, standard->inputs[0], scale, bias);
        sum->settings[0] = standard->settings[0];
    }
}

// An activation may overwrite sums that nothing else reads. A loss reads the last ones.
static bool overwrites_sums(const Node *node) {
    const Node *sums = node->inputs[0];
    ActivationId id = node_activation(node).id;
    return id != ACTIVATION_linear && id != ACTIVATION_CUSTOM && !node->is_output &&
           sums->operation->traits & SPARES_VALUE && sums->uses == 1;
}

void program_choose_memory(const Program *program, Node *node, bool keeps_all) {
    const Operation *operation = node->operation;
    Node *input = node->inputs[0];
    node->may_fuse = !keeps_all && program->is_fused && !node->is_shared && input &&
                     input->channels == node->channels;
    bool is_view = node->may_fuse && (operation == &reshape_operation ||
                                      (operation == &repeat_operation && input->positions == 1));
    bool shares_value = is_view || (node->may_fuse && overwrites_sums(node));
    node->same_value = shares_value || operation == &fork_operation ? input : nullptr;
    node->same_delta =
        node->may_fuse && operation->traits & REUSES_DELTA && node->is_reached ? input : nullptr;
    node->runs = operation->forward && !is_view;
    node->returns = operation->backward;
    node->rectifies = node->is_folded = false;
    node->folded = nullptr;
}

static bool is_fused_relu(const Node *node) {
    return node_activation(node).id == ACTIVATION_relu && node->same_value;
}

// The one number that a value is copies of, or else NaN.
static double number_behind(const Node *node) {
    while (node->operation == &repeat_operation || node->operation == &broadcast_operation ||
           node->operation == &reshape_operation || node->operation == &fork_operation)
        node = node->inputs[0];
    return node->operation == &constant_operation && !node->numbers ? node->settings[0] : NAN;
}

// As in ReLU6: a minimum with a number, straight after a ReLU that a convolution applies.
static bool is_ceiling(const Node *node, const Node *sums) {
    const Node *relu = node->inputs[0];
    if (node->operation != &operator_operations[OPERATOR_minimum] || node->is_objective ||
        !is_fused_relu(relu) || !sums->rectifies || !(sums->operation->traits & FINISHES))
        return false;
    for (const Node *between = sums + 1; between < node; between++)
        if (between != relu && !between->is_shared) return false;
    return number_behind(node->inputs[1]) > 0;
}

void program_fuse(Node *node, const Node *previous) {
    Node *input = node->inputs[0];
    if (!node->may_fuse || input->uses > 1) return;
    if (is_fused_relu(node) && input->operation->traits & RECTIFIES) {
        input->rectifies = true, node->runs = false;
    } else if (node->operation == &pooling_operations[POOL_MAX] && is_fused_relu(input) &&
               input->same_delta) {
        node->rectifies = true, input->returns = false;
    } else if (node->operation == &batch_norm_operation && input == previous &&
               input->operation->traits & FINISHES && !node->is_objective) {
        input->folded = node, node->is_folded = true;
    } else if (input->same_value && is_ceiling(node, input->same_value)) {
        node->settings[0] = number_behind(node->inputs[1]);
        input->same_value->folded = node, node->is_folded = true;
    }
}

void program_find_bands(Node *node) {
    enum { LARGE = 256 * 1024 }; // numbers, so that a tile is one example
    Node *giver = node->inputs[0];
    if (!convolution_suits_bands(node) || node->is_objective) return;
    while (giver->uses == 1 && (giver->is_folded || (is_fused_relu(giver) && !giver->runs)))
        giver = giver->inputs[0];
    if (giver->uses > 1 || !convolution_suits_bands(giver) ||
        giver->bands_before == MOST_IN_BANDS ||
        giver->positions * round_up(giver->channels, giver->kernels->lanes) < LARGE)
        return;
    giver->gives_bands = true;
    node->bands_before = giver->bands_before + 1;
}
