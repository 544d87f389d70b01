#include "program/share.h"

void share_gather(const Share *share, const Node *node, View to, const Source *from,
                  RowScaler *scale) {
    const Kernels *k = node->kernels;
    size_t examples = share->slice.examples;
    if (!scale && node->positions == 1) {
        k->gather(to, from, share->pass->order, share->first, examples);
        return;
    }
    size_t bytes = node->channels * k->size, padding = padded_bytes(k, node->channels) - bytes;
    for (size_t example = 0; example < examples; example++) {
        size_t row = example_at(share, example);
        if (scale) {
            scale(share->program->scaling, view_row(to, example), k->dtype, from, row);
            memset(view_row(to, example) + bytes, 0, padding);
            continue;
        }
        Source rows = {{view_row(from->view, row), node->channels * dtype_size(from->dtype)},
                       node->channels,
                       from->dtype};
        k->gather(view_from_row(to, example * node->positions), &rows, NULL, 0, node->positions);
    }
}

// One block of a batch. Threads share it by examples, so each one's numbers have one owner.
typedef struct {
    const Pass *pass;
    size_t done, examples;
    bool reads_in_place;
    Team *team;
} Block;

static inline void go_forward(Stretch stretch, const Slice *slice) {
    for (Node **place = stretch.nodes; place < stretch.nodes + stretch.count; place++) {
        const Node *node = *place;
        if (node->runs) node->operation->forward(node, slice);
    }
}

static void go_back(Stretch stretch, const Slice *slice, const Node *done) {
    for (size_t i = stretch.count; i-- > 0;) {
        const Node *node = stretch.nodes[i];
        if (wants_delta(node, slice) && node->operation->backward && node != done)
            node->operation->backward(node, slice);
    }
}

static void clear_deltas(const Share *share) {
    Stretch model = share->program->model;
    for (size_t i = 0; share->program->needs_clearing && i < model.count; i++)
        if (model.nodes[i]->needs_clearing)
            clear_rows(delta_of(model.nodes[i], &share->slice),
                       dims_of(model.nodes[i], &share->slice).rows);
}

static void go_on_to_the_loss(const Share *share) {
    const Program *program = share->program;
    const Slice *slice = &share->slice;
    Goal goal = share->pass->goal;
    if (goal != GOAL_LOSS) clear_deltas(share);
    if (goal == GOAL_DELTAS_FROM_TARGETS) {
        objective_gather_targets(share, program->output, delta_of(program->output, slice));
        go_back(program->model, slice, NULL);
        return;
    }
    if (program->target && program->target->uses)
        objective_gather_targets(share, program->target, value_of(program->target, slice));
    go_forward(program->objective, slice);
    const Node *done = objective_compare(share);
    if (goal == GOAL_LOSS) return;
    go_back(program->objective, slice, NULL);
    go_back(program->model, slice, done);
}

static Slice slice_of(const Pass *pass, size_t first, size_t examples) {
    return (Slice){.first = first,
                   .examples = examples,
                   .batch_examples = pass->rows,
                   .wanted = BY_PARAMETERS | (pass->by_inputs ? BY_INPUTS : 0),
                   .training = pass->training,
                   .only_outputs = pass->goal <= GOAL_LOSS && !pass->is_traced,
                   .holds_detached = pass->holds_detached,
                   .random_key = pass->random_key,
                   .caller = pass->program->caller};
}

static void run_share(const void *job, size_t part, size_t parts) {
    const Block *block = job;
    const Pass *pass = block->pass;
    const Program *program = pass->program;
    size_t first = 0, end = block->examples;
    if (parts > 1) {
        size_t grains = divide_up(end, program->grain);
        first = part_start(grains, part, parts) * program->grain;
        end = smaller(part_start(grains, part + 1, parts) * program->grain, end);
    }
    Share share = {pass, program, pass->first + block->done + first,
                   slice_of(pass, first, end - first)};
    share.slice.place = block->done + first;
    share.slice.team = block->team;

    const Source *inputs = &pass->examples->inputs;
    const Scaling *scaling = program->scaling;
    bool encodes = scaling && !(inputs->dtype == DTYPE_PIXEL && scaling->leaves_pixels);
    if (!block->reads_in_place)
        share_gather(&share, program->input, value_of(program->input, &share.slice), inputs,
                     encodes ? scaling_encode : NULL);
    go_forward(program->model, &share.slice);
    const Node *output = program->output;
    if (pass->results.data)
        node_unpad(output, view_row(pass->results, share.slice.place),
                   value_of(output, &share.slice), share.slice.examples);
    if (pass->goal != GOAL_OUTPUTS) go_on_to_the_loss(&share);
}

// Constants are worked out once for each workspace.
static void find_shared_values(const Pass *pass) {
    Program *program = pass->program;
    if (!program->has_derived && program->workspace.has_constants) return;
    Slice slice = slice_of(pass, 0, 1);
    for (size_t i = 0; i < program->shared.count; i++) {
        const Node *node = program->shared.nodes[i];
        if (node->runs && !(node->is_constant && program->workspace.has_constants))
            node->operation->forward(node, &slice);
    }
    program->workspace.has_constants = !program->caller->failed;
}

static void run_block(Block *block, size_t work) {
    const Pass *pass = block->pass;
    Program *program = pass->program;
    Team *team = program->team;
    bool is_paced = !pass->training && pace_matters(team, work); // a step has a pace of its own
    if (is_paced && !pace_begin(&program->pace, work)) team = NULL;
    // The caller's functions must run on the caller's thread.
    bool calls_back = program->calls_back || pass->loss.id == LOSS_CUSTOM;
    size_t parts = team_parts(team, work, MOST_THREADS);
    if (parts > 1)
        parts = calls_back ? 1 : smaller(parts, larger(block->examples / program->grain, 1));
    if (parts == 1) block->team = team;
    team_run(team, parts, run_share, block);
    if (is_paced) pace_end(&program->pace, work);
}

size_t pass_block(const Pass *pass, size_t done, double *loss) {
    enum { WORK_OF_A_CALL = 2000 };
    Program *program = pass->program;
    bool has_loss = pass->goal == GOAL_LOSS || pass->goal == GOAL_DELTAS;
    if (done == 0) find_shared_values(pass);
    if (done == 0 && has_loss) program->workspace.terms = objective_terms(pass);

    const Source *inputs = &pass->examples->inputs;
    Block block = {pass, done, smaller(pass->rows - done, program->workspace.capacity),
                   program->takes_unpadded && pass->goal <= GOAL_LOSS && !pass->is_traced &&
                       !pass->order && !program->scaling &&
                       inputs->dtype == program->kernels->dtype,
                   NULL};
    View own_rows = program->input->value;
    if (block.reads_in_place)
        program->input->value = (View){view_row(inputs->view, pass->first + done),
                                       program->input->channels * program->kernels->size};
    size_t work = block.examples * program->work;
    run_block(&block, work);
    program->input->value = own_rows;

    for (size_t row = 0; has_loss && row < block.examples * program->output->positions; row++)
        *loss += program->workspace.losses[row];
    caller_note_work(program->caller, work + WORK_OF_A_CALL);
    return block.examples;
}

double pass_all(const Pass *pass) {
    double total = 0;
    for (size_t done = 0; done < pass->rows && !pass->program->caller->failed;)
        done += pass_block(pass, done, &total);
    return pass_mean(pass, total);
}

void pass_sum_deltas(const Program *program, Goal goal, size_t examples, Sink *sink) {
    size_t count = program->model.count + (goal == GOAL_DELTAS ? program->objective.count : 0);
    for (Node **place = program->model.nodes; place < program->model.nodes + count; place++) {
        const Node *node = *place;
        if (node->operation->gradient && node->depends & BY_PARAMETERS)
            node->operation->gradient(node, examples, sink);
    }
}

// A sum that is its value's only one writes; all others add.
void pass_begin_gradient(const Pass *pass, char *gradient, bool adds) {
    Program *program = pass->program;
    if (program->gradient != gradient) program_attach_gradient(program, gradient);
    if (program->updates_by_piece && pass->goal == GOAL_DELTAS && !program->has_frozen) return;
    for (size_t i = 0; i < program->shared.count; i++) {
        const Node *node = program->shared.nodes[i];
        bool is_written = node->depends && node->has_one_user &&
                          (pass->goal == GOAL_DELTAS || !node->is_objective);
        bool stays =
            node->operation == &parameter_operation ? adds || is_written : node->is_constant;
        if (!stays) memset(node->delta.data, 0, node->bytes);
    }
}

void pass_end_gradient(const Pass *pass) {
    if (!pass->program->has_derived) return;
    Slice slice = slice_of(pass, 0, 1);
    go_back(pass->program->shared, &slice, NULL);
}
