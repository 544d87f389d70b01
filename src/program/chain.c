// A model that is only narrow dense layers has kernels of its own, since for a few rows going from
// node to node would cost more than its arithmetic.
#include "ops/shared.h"
#include "program/share.h"

enum { FEWEST_VECTORS_ACROSS = 6 };

static bool is_parameter_or_absent(const Node *node) {
    return !node || node->operation == &parameter_operation;
}

static bool is_narrow_product(const Node *node) {
    return node->operation == &product_operation && node->positions == 1 &&
           larger(node->channels, node->inputs[0]->channels) <= panel_width(node->kernels) &&
           is_parameter_or_absent(node->inputs[1]) && is_parameter_or_absent(node->inputs[2]);
}

static Dense dense_of(const Node *product) {
    const Node *weights = product->inputs[1], *bias = product->inputs[2];
    Panels panels = panels_of(weights);
    return (Dense){panels_at(&panels, 0, 0),
                   bias ? bias->value.data : nullptr,
                   weights->positions,
                   weights->channels,
                   ACTIVATION_linear,
                   weights->layout == LAYOUT_PANELS_BY_OUTPUT,
                   product->value,
                   product->value,
                   product->delta};
}

size_t program_list_chain(const Program *program, Dense *layers) {
    const Node *last = program->input;
    size_t count = 0;
    bool may_activate = false;
    if (!program->is_fused || program->tokens || program->steps || last->numbers ||
        last->positions > 1)
        return 0;
    for (size_t i = 0; i < program->model.count; i++) {
        const Node *node = program->model.nodes[i];
        if (node == program->input) continue;
        if (node->input_count == 0 || node->inputs[0] != last) return 0;
        ActivationId id = node_activation(node).id;
        bool is_activation = id != ACTIVATION_linear && id != ACTIVATION_CUSTOM;
        if (is_narrow_product(node)) {
            if (layers) layers[count] = dense_of(node);
            count++, may_activate = true;
        } else if (may_activate && is_activation &&
                   (id != ACTIVATION_softmax || node == program->output)) {
            if (layers) layers[count - 1].activation = id, layers[count - 1].value = node->value;
            may_activate = false;
        } else if (node->operation != &dropout_operation &&
                   node->operation != &activation_operations[ACTIVATION_linear]) {
            return 0;
        }
        last = node;
    }
    return last == program->output ? count : 0;
}

static bool gains_across(const Program *program, const Dense *layers, size_t count) {
    enum { WORK_OF_AN_ACTIVATION = 8, WORK_OF_A_LAYER = 3 };
    size_t work = 0;
    for (const Dense *layer = layers; layer < layers + count; layer++) {
        if (larger(layer->inputs, layer->outputs) > MOST_UNITS_ACROSS) return false;
        work +=
            layer->outputs *
            (layer->inputs + (layer->activation != ACTIVATION_linear ? WORK_OF_AN_ACTIVATION : 0));
    }
    size_t turns = program->inputs + program->outputs;
    return work / program->kernels->lanes + turns < program->work + WORK_OF_A_LAYER * count;
}

// The way back knows no dropout, and no objective but a loss of the outputs.
static bool is_plain(const Program *program) {
    for (size_t i = 0; i < program->model.count; i++) {
        const Node *node = program->model.nodes[i];
        if (node->memo_columns > 0 || node->operation == &dropout_operation ||
            node->operation == &activation_operations[ACTIVATION_linear])
            return false;
    }
    return program->objective.count == 0;
}

void program_attach_chain(Program *program) {
    Workspace *workspace = &program->workspace;
    if (!program->chain_length || !workspace->chain) return;
    program_list_chain(program, workspace->chain);
    workspace->goes_across = gains_across(program, workspace->chain, program->chain_length);
    workspace->learns_by_chain = is_plain(program);
}

static Chain chain_of(const Share *share) {
    const Program *program = share->program;
    const Slice *slice = &share->slice;
    return (Chain){program->workspace.chain,
                   program->chain_length,
                   slice->first,
                   slice->examples,
                   value_of(program->input, slice),
                   value_of(program->output, slice)};
}

bool chain_find_outputs(const Share *share) {
    const Program *program = share->program;
    const Kernels *k = program->kernels;
    size_t rows = share->slice.examples;
    bool goes_across = program->workspace.goes_across && rows >= FEWEST_VECTORS_ACROSS * k->lanes;
    if (!goes_across && rows > 1 && rows * program->work > BRIEF_WORK) return false;
    Chain chain = chain_of(share);
    View results = share->pass->results;
    if (results.data) results = view_from_row(results, share->slice.place);
    bool is_direct = results.data && goes_across;
    if (is_direct) chain.y = results;
    (goes_across ? k->chain_across_lanes : k->chain_forward)(&chain);
    if (results.data && !is_direct) node_unpad(program->output, results.data, chain.y, chain.rows);
    return true;
}

bool chain_can_learn(const Pass *pass) {
    enum { LITTLE_WORK = 1000 };
    const Program *program = pass->program;
    return program->workspace.learns_by_chain &&
           pass->rows <= smaller(FEW_ROWS, program->workspace.capacity) &&
           program->work < LITTLE_WORK && pass->goal == GOAL_DELTAS && program->updates_by_piece &&
           !program->has_unlearned;
}

void chain_find_gradient(const Share *share, char *gradient) {
    const Program *program = share->program;
    Chain chain = chain_of(share);
    program->kernels->chain_forward(&chain);
    const Node *done = objective_compare(share);
    chain.y = (done ? done->inputs[0] : program->output)->delta;
    program->kernels->chain_back(&chain, done != nullptr,
                                 (ptrdiff_t)((uintptr_t)gradient - (uintptr_t)program->block));
}
