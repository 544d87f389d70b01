// A list of nodes in the order of running, with their parameters in one block. A program owns no
// memory: whoever builds it supplies each block.
#ifndef NNLUA_PROGRAM_PROGRAM_H
#define NNLUA_PROGRAM_PROGRAM_H

#include "ops/operations.h"
#include "program/scaling.h"
#include "threads/pace.h"

// How far what follows from the parameters alone is up to date.
typedef enum { UNPREPARED, PREPARED_FORWARD, PREPARED_BOTH_WAYS } Preparation;

// Scratch memory for one block of examples. The nodes' own views lie in it too.
typedef struct {
    size_t capacity; // examples
    bool keeps_all;  // otherwise a node overwrites what nothing needs any more
    bool has_constants;
    Preparation prepared;
    bool *present;    // for each step of each example
    Dense *chain;     // the layers, if the model is a chain: see chain.c
    bool goes_across; // whether many rows of that are quicker across the lanes
    bool learns_by_chain;
    View targets;
    View scratch;   // a row for each thread: its local values, and then what operations need
    double *losses; // for each row of the outputs
    double terms;   // that the loss of the batch is the mean of
    char *given_inputs, *given_targets,
        *given_weights; // room for what the caller has yet to unpack
} Workspace;

typedef struct {
    Node **nodes;
    size_t count;
} Stretch;

typedef struct {
    const Kernels *kernels;
    Node *nodes; // as recorded, and then the planner's own
    size_t recorded, node_count;
    Node *input, *output;
    Node *penalty;       // one number for each example, or nullptr
    Node *target, *loss; // of a recorded loss, or nullptr

    // What runs once for a batch, what gives the outputs, and what only the loss needs.
    Stretch shared, model, objective;
    Stretch parameters;
    bool is_fused; // false only to test the planner

    size_t inputs, outputs, targets; // numbers for each example
    size_t count, bytes;             // parameters as the user sees them, and as stored with padding
    size_t gradient_bytes;           // with the deltas of the other shared values
    size_t derived_bytes;            // of those values, constants too
    size_t work, numbers;            // for each example: vector operations, and numbers stored
    size_t grain;                    // threads divide the examples at multiples of this
    size_t forward_tile;             // examples, where a tile need not be a grain
    size_t local_bytes;              // of a thread's scratch
    size_t chain_length;             // or 0
    size_t steps;                    // of the inputs, if they are a sequence; otherwise 0
    size_t tokens;                   // how many kinds the inputs are; 0 for numbers
    bool has_gaps;                   // between its parameters
    bool calls_back, is_random, has_unlearned, has_detach, needs_clearing;
    bool has_tiles, has_partials, has_meetings; // see walk.h
    bool has_tables, has_state, shows_blocks;
    bool keeps_steps;      // whether the outputs' rows are those same steps
    bool has_joint_sums;   // deltas to which several nodes add, in turns, block by block
    bool has_derived;      // shared values that follow from parameters
    bool takes_unpadded;   // whether the user's rows can be read where they lie
    bool keeps_unpadded;   // whether the input's value has no padding either
    bool updates_by_piece; // whether each parameter's gradient comes from one sum

    const Scaling *scaling; // or nullptr
    char *block, *gradient; // where the parameters and the shared values' deltas lie
    uint64_t changes;       // to their numbers so far
    Workspace workspace;
    Team *team;
    Pace pace;
    Caller *caller;
} Program;

// Lays out the lists of a program with `recorded` nodes, which have `edges` inputs in all.
void program_carve(Program *, size_t edges, Arena *);
// Plans a program whose recorded nodes have been inferred, and whose roots are set. Those, and
// the watched nodes, must not be shared.
void program_plan(Program *);
// Lays out a copy that has no workspace yet, and with memory, fills it.
void program_copy(Program *to, const Program *from, Arena *);

// Finds which deltas depend on what. It must follow any change to a parameter's `is_frozen`.
void program_find_dependence(Program *);

// The one row that a shared value is copies of, or else the value itself.
Node *row_behind(Node *);
// Makes an added bias part of the product, convolution or layer norm before it.
void program_merge(Node *);

// Says which nodes share memory or work, unless all values are to be kept.
void program_choose_memory(const Program *, Node *, bool keeps_all);
void program_fuse(Node *, const Node *previous);
// After those, find the convolutions that go by bands, and then the local values and deltas.
void program_find_bands(Node *);
void program_find_locals(Program *);

// Counts the layers of a model that is a chain, or else gives 0. With room, it lists them too.
size_t program_list_chain(const Program *, Dense *layers);
// Lists them in the workspace.
void program_attach_chain(Program *);

// It must follow any change to the numbers in the parameters.
static inline void program_note_change(Program *program) {
    program->workspace.prepared = UNPREPARED;
    program->changes++;
}

// How many examples are worth taking through the nodes together.
size_t program_block_size(const Program *);
// Lays out a workspace whose `capacity` and `keeps_all` are set, and with memory, adopts it.
void program_carve_workspace(Program *, Workspace, Arena *);
// Starts a stream afresh.
void program_clear_state(const Program *);
// Points the nodes at a block of parameters, or the shared nodes' deltas at a gradient.
void program_attach(Program *, char *block);
void program_attach_gradient(Program *, char *gradient);

// Draws the parameters that are not frozen.
void program_initialise(const Program *, Random *);
// Copy parameters `first` to `first + count`, in the user's order, between plain numbers and a
// block that is laid out like them.
void program_read(const Program *, const char *block, size_t first, size_t count, char *numbers,
                  Dtype);
void program_write(const Program *, char *block, size_t first, size_t count, const char *numbers,
                   Dtype);
// Whether two programs store the same parameters in the same way.
bool program_is_twin(const Program *, const Program *);

// How many numbers a row from the user has.
static inline size_t program_columns(const Program *program) {
    return program->scaling ? program->scaling->columns : program->inputs;
}

// The type in which to read the user's rows.
static inline Dtype program_row_dtype(const Program *program) {
    return program->scaling ? DTYPE_FLOAT64 : program->kernels->dtype;
}

static inline ActivationId program_output_activation(const Program *program) {
    return node_activation(program->output).id;
}

#endif
