// Finds the values and deltas that are made and spent while one tile goes through one *stage*, a
// run of tiled nodes without a meeting. They take turns in a few slots of the thread's scratch, and
// so stay in the cache.
#include "ops/bands.h"
#include "program/program.h"

enum { MOST_SLOTS = 32, SKEW = 5 * WIDEST_VECTOR }; // so that slots fall on other sets of the cache
static constexpr size_t OUTLIVES = SIZE_MAX;        // the stage of what is needed in more than one

// One search: for values or for deltas, in one kind of pass.
typedef struct {
    Program *program;
    Locality locality;
    bool of_deltas;
    Node **nodes; // all that differ between examples
    size_t count;
} Search;

static Node *owner_of(const Search *search, const Node *node) {
    for (const Node *other; (other = search->of_deltas ? node->same_delta : node->same_value);)
        node = other;
    return (Node *)node;
}

static Node *node_at(const Search *search, size_t time) {
    return search->nodes[search->of_deltas ? search->count - 1 - time : time];
}

static void touch(const Search *search, const Node *node, size_t stage, size_t time) {
    Life *life = &owner_of(search, node)->life;
    life->stage = life->stage == 0 || life->stage == stage ? stage : OUTLIVES;
    life->last = time;
}

static bool needs_own_later(const Search *search, const Node *node) {
    if (node->operation == &detach_operation) return true; // a gradient check holds it still
    if (search->of_deltas)
        return node->needs_clearing || (node->operation->gradient && !node->partial_bytes);
    return search->locality == LOCAL_BOTH_WAYS && node->returns &&
           !(node->operation->traits & (SPARES_VALUE | SPARES_INPUTS));
}

static bool needs_inputs_later(const Search *search, const Node *node) {
    return !search->of_deltas && search->locality == LOCAL_BOTH_WAYS && node->returns &&
           !(node->operation->traits & SPARES_INPUTS);
}

// The windows are all in use at once, and the first image until the last convolution is done.
static void touch_bands(const Search *search, const Node *node, size_t stage, size_t time) {
    for (; node->bands_before > 0; node = giver_of(node))
        touch(search, node->inputs[0], OUTLIVES, time);
    touch(search, node->inputs[0], stage, time);
}

static void find_lives(const Search *search) {
    const Program *program = search->program;
    for (size_t time = 0; time < search->count; time++) node_at(search, time)->life = (Life){};
    for (size_t time = 0, stages = 1; time < search->count; time++) {
        const Node *node = node_at(search, time);
        bool is_tiled = node->is_tiled && !node->is_objective;
        stages += !is_tiled || (search->locality == LOCAL_BOTH_WAYS && node->operation->join);
        size_t stage = is_tiled ? stages : OUTLIVES;
        touch(search, node, needs_own_later(search, node) ? OUTLIVES : stage, time);
        for (size_t i = 0; i < node->input_count; i++)
            touch(search, node->inputs[i], needs_inputs_later(search, node) ? OUTLIVES : stage,
                  time);
        if (search->locality == LOCAL_FORWARD && node->bands_before > 0)
            touch_bands(search, node, stage, time);
    }
    const Node *ends[] = {program->input, program->output, program->penalty,
                          program_output_activation(program) == ACTIVATION_linear
                              ? nullptr
                              : program->output->inputs[0]};
    for (size_t i = 0; i < sizeof ends / sizeof(Node *); i++)
        if (ends[i]) touch(search, ends[i], OUTLIVES, 0);
}

typedef struct {
    size_t bytes, busy_until;
} Slot;

// Slots count from 1.
static void take_slot(const Search *search, const Node *user, Slot *slots, size_t time) {
    Node *node = owner_of(search, user);
    if (node->is_shared || node->life.stage == OUTLIVES || node->life.slot) return;
    size_t slot = 1,
           tile = search->locality == LOCAL_FORWARD ? search->program->forward_tile : node->grain;
    while (slot <= MOST_SLOTS && slots[slot].busy_until > time) slot++;
    if (slot > MOST_SLOTS) {
        node->life.stage = OUTLIVES;
        return;
    }
    node->life.slot = slot;
    slots[slot].busy_until = node->life.last + 1;
    slots[slot].bytes = larger(slots[slot].bytes,
                               tile * node->positions * row_stride(node->kernels, node->channels));
}

static void place_locals(const Search *search) {
    Slot slots[MOST_SLOTS + 1] = {};
    find_lives(search);
    for (size_t time = 0; time < search->count; time++) {
        const Node *node = node_at(search, time);
        take_slot(search, node->folded && search->locality == LOCAL_FORWARD ? node->folded : node,
                  slots, time);
        for (size_t i = 0; search->of_deltas && i < node->input_count; i++)
            take_slot(search, node->inputs[i], slots, time);
    }
    size_t offsets[MOST_SLOTS + 1] = {}, end = SKEW;
    for (size_t slot = 1; slot <= MOST_SLOTS && slots[slot].bytes; slot++) {
        offsets[slot] = end;
        end += round_up(slots[slot].bytes, WIDEST_VECTOR) + SKEW;
    }
    search->program->local_bytes = larger(search->program->local_bytes, end);
    for (size_t time = 0; time < search->count; time++) {
        Node *node = node_at(search, time);
        (search->of_deltas ? node->local_delta : node->local_value)[search->locality] =
            offsets[owner_of(search, node)->life.slot];
    }
}

void program_find_locals(Program *program) {
    Search search = {program, LOCAL_FORWARD, false, program->model.nodes,
                     program->model.count + program->objective.count};
    place_locals(&search);
    if (!program->has_partials) return;
    search.locality = LOCAL_BOTH_WAYS;
    place_locals(&search);
    search.of_deltas = true;
    place_locals(&search);
}
