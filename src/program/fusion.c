// Which nodes use another's memory, and which leave their work to a neighbour. The bits stay the
// same.
#include "program/program.h"

// An activation may overwrite sums that nothing else reads. A loss reads the last ones.
static bool overwrites_sums(const Program *program, const Node *node) {
    const Node *sums = node->inputs[0];
    ActivationId id = node_activation(node).id;
    return id != ACTIVATION_linear && !activation_facts[id].slope_needs_sums &&
           node != program->output && sums->operation->traits & SPARES_VALUE && sums->uses == 1;
}

Node program_choose_memory(const Program *program, const Node *node, bool keeps_all) {
    const Operation *operation = node->operation;
    Node *input = node->inputs[0], chosen = *node;
    chosen.may_fuse = !keeps_all && program->is_fused && !node->is_shared && input &&
                      input->channels == node->channels;
    bool is_view = chosen.may_fuse && (operation == &reshape_operation ||
                                       (operation == &repeat_operation && input->positions == 1));
    bool shares_value = is_view || (chosen.may_fuse && overwrites_sums(program, node));
    chosen.same_value = shares_value || operation == &fork_operation ? input : NULL;
    chosen.same_delta =
        chosen.may_fuse && operation->traits & REUSES_DELTA && node->is_reached ? input : NULL;
    chosen.runs = operation->forward && !is_view;
    chosen.returns = operation->backward;
    chosen.rectifies = chosen.is_folded = false;
    chosen.folded = NULL;
    return chosen;
}

static bool is_fused_relu(const Node *node) {
    return node_activation(node).id == ACTIVATION_relu && node->same_value;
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
    }
}
