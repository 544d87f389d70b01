// Where each node's value and delta lie.
#include "program/program.h"

size_t program_block_size(const Program *program) {
    enum { FEWEST = 256, MOST = 4096, FIXED_SHARES = 4, MOST_BYTES = 128 << 20 };
    size_t affordable = MOST_BYTES / (2 * program->numbers * program->kernels->size + 1) + 1;
    // A small program needs more examples to make a share that is worth a thread.
    size_t share = smaller(larger(FEWEST, (size_t)2 * WORK_PER_THREAD / program->work), MOST);
    // The size of the blocks shows in the bits of some sums, so it must not follow the threads.
    size_t shares =
        program->has_joint_sums || program->shows_blocks ? FIXED_SHARES : program->team->threads;
    return round_up(smaller(share * shares, affordable), program->grain);
}

// All values lie together, then all deltas, then the rest. A large page is paid for whole, and a
// pass may use none of the deltas and few of the values.
typedef enum { VALUES, DELTAS, THE_REST } Region;

static void carve_value(Node *node, size_t capacity, Arena *arena) {
    const Kernels *k = node->kernels;
    if (node->same_value || node->operation == &parameter_operation) return;
    node->value =
        node->is_shared
            ? (View){arena_take(arena, node->bytes), padded_bytes(k, node->channels)}
            : arena_take_rows(arena, k, (Dims){capacity * node->positions, node->channels});
}

static void carve_delta(Node *node, size_t capacity, Arena *arena) {
    Dims dims = {capacity * node->positions, node->channels};
    node->delta =
        node->same_delta ? node->same_delta->delta : arena_take_rows(arena, node->kernels, dims);
}

// Gives the bytes of scratch that it needs.
static size_t carve_rest(Node *node, size_t capacity, Arena *arena) {
    const Kernels *k = node->kernels;
    size_t memo_bytes = node->memo_columns * k->size;
    size_t memo_rows =
        node->operation == &wiring_operation ? round_up(capacity, k->lanes) : capacity;
    node->memo = (View){arena_take(arena, memo_rows * memo_bytes), memo_bytes};
    if (node->partial_bytes) {
        node->partials =
            (View){arena_take(arena, divide_up(capacity, node->grain) * node->partial_bytes),
                   node->partial_bytes};
        capacity = smaller(capacity, node->grain);
    }
    return node->operation->carve ? node->operation->carve(node, capacity, arena) : 0;
}

// While it measures, the nodes must go on working with the old workspace. Gives the bytes of
// scratch.
static size_t carve_region(Program *program, const Workspace *workspace, Region region,
                           Arena *arena) {
    Node **end = program->objective.nodes + program->objective.count;
    size_t scratch = 0;
    for (Node **place = program->shared.nodes; place < end; place++) {
        Node trial, *node = arena->base ? *place : memcpy(&trial, *place, sizeof trial);
        program_choose_memory(program, node, workspace->keeps_all);
        if (region == VALUES) carve_value(node, workspace->capacity, arena);
        if (region == DELTAS && !node->is_shared) carve_delta(node, workspace->capacity, arena);
        if (region == THE_REST && !node->is_shared)
            scratch = larger(scratch, carve_rest(node, workspace->capacity, arena));
        if (region != THE_REST || !arena->base) continue;
        program->has_state |= node->state.data != nullptr;
        program_fuse(node, node->may_fuse ? place[-1] : nullptr);
    }
    return scratch;
}

void program_carve_workspace(Program *program, Workspace workspace, Arena *arena) {
    const Node *output = program->output;
    size_t capacity = workspace.capacity, rows = capacity * output->positions;
    workspace.losses = arena_take(arena, rows * sizeof(double));
    workspace.targets = arena_take_rows(arena, program->kernels, (Dims){rows, output->channels});
    workspace.given_inputs = arena_take(arena, capacity * program->inputs * sizeof(double));
    workspace.given_targets =
        arena_take(arena, capacity * larger(program->outputs, program->targets) * sizeof(double));
    workspace.present = arena_take(arena, capacity * program->steps);
    workspace.chain = arena_take(arena, program->chain_length * sizeof(Dense));
    workspace.given_weights = arena_take(arena, capacity * sizeof(double));
    carve_region(program, &workspace, VALUES, arena);
    carve_region(program, &workspace, DELTAS, arena);
    size_t scratch = carve_region(program, &workspace, THE_REST, arena);
    if (arena->base && program->keeps_unpadded)
        program->input->value.stride = program->input->channels * program->kernels->size;
    workspace.scratch.stride = program->local_bytes + round_up(scratch, WIDEST_VECTOR);
    workspace.scratch.data =
        arena_take(arena, smaller(divide_up(capacity, program->grain), MOST_THREADS) *
                              workspace.scratch.stride);
    if (!arena->base) return;
    program->workspace = workspace;
    program_attach(program, program->block);
    if (program->has_state) program_clear_state(program);
}

void program_clear_state(const Program *program) {
    for (Node **place = program->model.nodes;
         place < program->objective.nodes + program->objective.count; place++)
        if ((*place)->state.data) clear_rows((*place)->state, 1);
}

void program_attach(Program *program, char *block) {
    program->block = block;
    program_note_change(program);
    Node **end = program->objective.nodes + program->objective.count;
    for (Node **place = program->shared.nodes; place < end; place++) {
        Node *node = *place;
        if (node->operation == &parameter_operation)
            node->value = (View){block + node->offset, node_row_bytes(node)};
        if (!node->same_value) continue;
        node->value = node->same_value->value;
        if (node->operation == &repeat_operation) node->value.stride = 0;
    }
    program_attach_chain(program);
}

void program_attach_gradient(Program *program, char *gradient) {
    program->gradient = gradient;
    for (size_t i = 0; i < program->shared.count; i++) {
        Node *node = program->shared.nodes[i];
        node->delta = (View){gradient + node->offset, node_row_bytes(node)};
    }
}
