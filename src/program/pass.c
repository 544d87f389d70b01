#include "program/share.h"
#include "program/walk.h"

// One block of a batch. Threads share it by examples, so each one's numbers have one owner.
typedef struct {
    const Pass *pass;
    size_t done, examples;
    bool reads_in_place;
    Team *team;
    // Where the examples meet, they go in legs, and the threads wait for each other after each one.
    size_t from, to; // the places in the model of the meetings before and after this leg
    bool goes_back;
    Balance *balance; // if the block takes long enough to be timed
} Block;

enum { BYTES_IN_THE_CACHE = 512 * 1024, WORK_OF_A_CALL = 2000, WORK_WORTH_TIMING = 1000000 };
static constexpr size_t NO_MEETING = SIZE_MAX;

static Stretch stretch_between(Stretch whole, size_t first, size_t end) {
    return (Stretch){whole.nodes + first, end - first};
}

static const Node *meeting_at(const Program *program, size_t place) {
    return place == NO_MEETING ? nullptr : program->model.nodes[place];
}

static inline void go_forward(const Share *share, const Block *block) {
    Stretch model = share->program->model;
    Stretch leg = stretch_between(model, block->from == NO_MEETING ? 0 : block->from,
                                  smaller(block->to, model.count));
    walk_through(share->program, (Walk){leg, false, nullptr, meeting_at(share->program, block->to)},
                 &share->slice);
}

[[gnu::always_inline]] static inline void go_back(const Share *share, const Block *block,
                                                  const Node *done) {
    Stretch model = share->program->model;
    const Node *meeting = meeting_at(share->program, block->from);
    Stretch leg = stretch_between(model, meeting ? block->from + 1 : 0,
                                  block->to == NO_MEETING ? model.count : block->to + 1);
    if (meeting && !wants_delta(meeting, &share->slice)) meeting = nullptr;
    walk_through(share->program, (Walk){leg, true, done, meeting}, &share->slice);
}

static void clear_deltas(const Share *share) {
    Stretch model = share->program->model;
    for (size_t i = 0; share->program->needs_clearing && i < model.count; i++)
        if (model.nodes[i]->needs_clearing)
            clear_rows(delta_of(model.nodes[i], &share->slice),
                       dims_of(model.nodes[i], &share->slice).rows);
}

static void go_on_to_the_loss(const Share *share, const Block *block) {
    const Program *program = share->program;
    const Slice *slice = &share->slice;
    Goal goal = share->pass->goal;
    if (goal != GOAL_LOSS) clear_deltas(share);
    if (goal == GOAL_DELTAS_FROM_TARGETS) {
        objective_gather_targets(share, program->output, delta_of(program->output, slice));
        go_back(share, block, nullptr);
        return;
    }
    if (program->target && program->target->uses)
        objective_gather_targets(share, program->target, value_of(program->target, slice));
    walk_through(program, (Walk){.stretch = program->objective}, slice);
    const Node *done = objective_compare(share);
    if (goal == GOAL_LOSS) return;
    walk_through(program, (Walk){program->objective, .goes_back = true}, slice);
    go_back(share, block, done);
}

[[gnu::always_inline]] static inline Slice slice_of(const Pass *pass, size_t first,
                                                    size_t examples) {
    return (Slice){.first = first,
                   .examples = examples,
                   .batch_examples = pass->rows,
                   .wanted = BY_PARAMETERS | (pass->by_inputs ? BY_INPUTS : 0),
                   .training = pass->training,
                   .only_outputs = pass->goal <= GOAL_LOSS && !pass->is_traced,
                   .is_traced = pass->is_traced,
                   .holds_detached = pass->holds_detached,
                   .is_remnant = pass->is_remnant,
                   .has_cold_weights = pass->program->bytes > BYTES_IN_THE_CACHE,
                   .steps = pass->program->steps,
                   .present = pass->program->workspace.present,
                   .random_key = pass->random_key,
                   .caller = pass->program->caller};
}

static void gather_inputs(const Share *share) {
    const Node *input = share->program->input;
    const Source *inputs = &share->pass->examples->inputs;
    const Scaling *scaling = share->program->scaling;
    bool encodes = scaling && !(inputs->dtype == DTYPE_PIXEL && scaling->leaves_pixels);
    if (share->pass->training && share->pass->augmentation)
        share_gather_augmented(share);
    else
        share_gather(share, input, value_of(input, &share->slice), inputs,
                     encodes ? scaling_encode : nullptr);
    if (share->program->steps) share_find_padding(share);
}

static void run_examples(const Block *block, size_t part, size_t first, size_t end) {
    const Pass *pass = block->pass;
    const Program *program = pass->program;
    Share share = {pass, program, pass->first + block->done + first,
                   slice_of(pass, first, end - first)};
    share.slice.place = block->done + first;
    share.slice.team = block->team;
    share.slice.locals = view_row(program->workspace.scratch, part);
    share.slice.scratch = share.slice.locals + program->local_bytes;
    if (block->goes_back) {
        go_back(&share, block, nullptr);
        return;
    }
    if (!block->reads_in_place && block->from == NO_MEETING) gather_inputs(&share);
    bool wants_outputs = pass->goal == GOAL_OUTPUTS && !pass->is_traced && !pass->training;
    if (program->chain_length && wants_outputs && chain_find_outputs(&share)) return;
    go_forward(&share, block);
    if (block->to != NO_MEETING) return;
    const Node *output = program->output;
    if (pass->results.data)
        node_unpad(output, view_row(pass->results, share.slice.place),
                   value_of(output, &share.slice), share.slice.examples);
    if (pass->goal != GOAL_OUTPUTS) go_on_to_the_loss(&share, block);
}

static size_t first_example(const Block *block, size_t part, size_t parts) {
    size_t grain = block->pass->program->grain, grains = divide_up(block->examples, grain);
    size_t first = block->balance ? balance_start(block->balance, grains, part, parts)
                                  : part_start(grains, part, parts);
    return smaller(first * grain, block->examples);
}

static void run_share(const void *job, size_t part, size_t parts) {
    const Block *block = job;
    if (parts == 1) {
        run_examples(block, 0, 0, block->examples);
        return;
    }
    size_t first = first_example(block, part, parts), end = first_example(block, part + 1, parts);
    double began = block->balance ? clock_seconds() : 0;
    run_examples(block, part, first, end);
    if (block->balance)
        block->balance->seconds[part] += (clock_seconds() - began) / (double)(end - first);
}

// Constants are worked out once for each workspace, and what follows from the parameters once for
// each change of those.
static void prepare(const Pass *pass) {
    Program *program = pass->program;
    Workspace *workspace = &program->workspace;
    if (!program->has_derived && !program->has_tables && workspace->has_constants) return;
    Preparation needed = pass->goal <= GOAL_LOSS ? PREPARED_FORWARD : PREPARED_BOTH_WAYS;
    if (workspace->prepared < needed) {
        Slice slice = slice_of(pass, 0, 1);
        for (Node **place = program->shared.nodes;
             place < program->objective.nodes + program->objective.count; place++) {
            const Node *node = *place;
            if (node->is_shared && node->runs && !(node->is_constant && workspace->has_constants))
                node->operation->forward(node, &slice);
            if (node->operation->prepare)
                node->operation->prepare(node, needed == PREPARED_BOTH_WAYS, program->team);
        }
        workspace->has_constants = !program->caller->failed;
        workspace->prepared = needed;
    }
    if (pass->training || program->calls_back) program_note_change(program);
}

// The next meeting from a place on, either way. It may be past the ends of the model.
static size_t find_meeting(const Pass *pass, size_t place, bool goes_back) {
    Slice slice = slice_of(pass, 0, 1);
    for (; place < pass->program->model.count; place = goes_back ? place - 1 : place + 1)
        if (node_meets(pass->program->model.nodes[place], &slice)) return place;
    return NO_MEETING;
}

[[gnu::noinline]] static void run_legs(Block *block, Team *team, size_t parts) {
    const Pass *pass = block->pass;
    for (;; block->from = block->to) {
        block->to = find_meeting(pass, block->from == NO_MEETING ? 0 : block->from + 1, false);
        team_run(team, parts, run_share, block);
        const Node *meeting = meeting_at(pass->program, block->to);
        if (!meeting) break;
        meeting->operation->join(meeting, block->examples, false);
    }
    for (block->goes_back = true; block->from != NO_MEETING;) {
        const Node *meeting = meeting_at(pass->program, block->from);
        if (meeting->depends & BY_PARAMETERS)
            meeting->operation->join(meeting, block->examples, true);
        block->to = block->from;
        block->from = find_meeting(pass, block->to - 1, true);
        team_run(team, parts, run_share, block);
    }
}

[[gnu::noinline]] static void show_block(const Block *block, Team *team, bool goes_back) {
    Stretch model = block->pass->program->model;
    Slice slice = slice_of(block->pass, 0, block->examples);
    slice.team = team;
    for (Node **place = model.nodes; place < model.nodes + model.count; place++)
        if ((*place)->sees_blocks && (!goes_back || wants_delta(*place, &slice)))
            (*place)->operation->see_block(*place, &slice, goes_back);
}

static void run_block(Block *block, size_t work) {
    const Pass *pass = block->pass;
    Program *program = pass->program;
    Team *team = program->team;
    bool is_paced = !pass->training && pace_matters(team, work); // a step has a pace of its own
    if (is_paced && !pace_begin(&program->pace, work)) team = nullptr;
    // The caller's functions must run on the caller's thread.
    bool calls_back = program->calls_back || pass->loss.id == LOSS_CUSTOM;
    size_t parts = team_parts(team, work, MOST_THREADS);
    if (parts > 1)
        parts = calls_back ? 1 : smaller(parts, larger(block->examples / program->grain, 1));
    if (parts == 1) block->team = team;
    if (parts > 1 && work >= WORK_WORTH_TIMING) block->balance = team->balance;
    if (program->shows_blocks) show_block(block, team, false);
    if (pass->training && program->has_meetings)
        run_legs(block, team, parts);
    else
        team_run(team, parts, run_share, block);
    if (block->balance) balance_learn(block->balance, parts);
    if (program->shows_blocks && pass->goal > GOAL_LOSS) show_block(block, team, true);
    if (is_paced) pace_end(&program->pace, work);
}

size_t pass_block(const Pass *pass, size_t done, double *loss) {
    Program *program = pass->program;
    bool has_loss = pass->goal == GOAL_LOSS || pass->goal == GOAL_DELTAS;
    if (done == 0) prepare(pass);
    if (done == 0 && has_loss) program->workspace.terms = objective_terms(pass);

    const Source *inputs = &pass->examples->inputs;
    Block block = {pass,
                   done,
                   smaller(pass->rows - done, program->workspace.capacity),
                   program->takes_unpadded && pass->goal <= GOAL_LOSS && !pass->is_traced &&
                       !pass->order && !program->scaling && !program->steps &&
                       inputs->dtype == program->kernels->dtype,
                   nullptr,
                   NO_MEETING,
                   NO_MEETING,
                   false,
                   nullptr};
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

double pass_by_chain(const Pass *pass, char *gradient) {
    Program *program = pass->program;
    Share share = {pass, program, pass->first, slice_of(pass, 0, pass->rows)};
    program->workspace.terms = objective_terms(pass);
    gather_inputs(&share);
    chain_find_gradient(&share, gradient);
    double total = 0;
    for (size_t row = 0; row < pass->rows; row++) total += program->workspace.losses[row];
    caller_note_work(program->caller, WORK_OF_A_CALL);
    return pass_mean(pass, total);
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

static void clear_gaps(const Program *program, char *gradient) {
    for (size_t i = 0, end = 0; i < program->parameters.count; i++) {
        const Node *parameter = program->parameters.nodes[i];
        memset(gradient + end, 0, parameter->offset - end);
        end = parameter->offset + parameter->bytes;
    }
}

// A sum that is its value's only one writes; all others add.
void pass_begin_gradient(const Pass *pass, char *gradient, bool adds) {
    Program *program = pass->program;
    if (program->gradient != gradient) program_attach_gradient(program, gradient);
    if (program->has_gaps) clear_gaps(program, gradient);
    if (program->updates_by_piece && pass->goal == GOAL_DELTAS && !program->has_unlearned) return;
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
    walk_plainly((Walk){pass->program->shared, .goes_back = true}, &slice);
}
