// A node is an operation in its place in a program, with the value that it gives. This is all that
// an operation knows of the rest.
//
// A value is rows of padded channels: its last axis, at each position along the others, for each
// example. A *shared* value, such as a parameter, is the same for all examples and stored once.
// Its *delta* is the gradient of the loss by it.
#ifndef NNLUA_OPS_NODE_H
#define NNLUA_OPS_NODE_H

#include <string.h>

#include "ops/functions.h"
#include "ops/init.h"
#include "ops/sink.h"
#include "tensor/numbers.h"
#include "tensor/tensor.h"

enum { MOST_AXES = 6, MOST_INPUTS = 6, MOST_SETTINGS = 7 };
constexpr size_t MOST_IN_A_VALUE = (size_t)1 << 30;

// Of one example. The last axis varies fastest.
typedef struct {
    size_t rank, sizes[MOST_AXES];
} Shape;

// Why a delta may be wanted: the value depends on learned parameters, or on the inputs.
typedef enum { BY_PARAMETERS = 1, BY_INPUTS = 2 } Dependence;

// How a shared value is stored. Only a parameter, or a packed copy, has other than rows.
typedef enum { LAYOUT_ROWS, LAYOUT_PANELS, LAYOUT_PANELS_BY_OUTPUT, LAYOUT_WIRED } Layout;

// A tile's values and deltas that nothing needs later are *local*: they lie in the thread's
// scratch. Which those are depends on the pass.
typedef enum { NONE_LOCAL, LOCAL_FORWARD, LOCAL_BOTH_WAYS, LOCALITIES } Locality;

// When a value or a delta is in use: see program/locals.c.
typedef struct {
    size_t stage, last, slot;
} Life;

typedef struct Operation Operation;
typedef struct Node Node;

struct Node {
    const Operation *operation;
    const Kernels *kernels;
    View value, delta, memo;
    size_t positions, channels;
    size_t work; // vector operations for one example
    Node *inputs[MOST_INPUTS];
    size_t input_count;
    unsigned depends; // a set of Dependence; empty if no gradient reaches the node
    bool is_shared;
    bool runs, returns; // false if it has nothing to do going forward, or going back
    bool rectifies;     // on behalf of a ReLU: the one after it, or going back the one before it
    size_t local_value[LOCALITIES], local_delta[LOCALITIES]; // offsets in the scratch, or 0

    // From the recording.
    Shape shape;
    double settings[MOST_SETTINGS];
    const Tensor *numbers; // a constant, a parameter's first values, or as its operation says
    const void *graph;
    Init init;

    size_t memo_columns; // scratch numbers for each example, kept from forward to gradient

    // A node with partials sums the deltas of its weights for each grain of examples, as it goes
    // back. It is always tiled: it gets one grain at a time.
    size_t partial_bytes, grain;
    View partials;
    void *tables; // its own, in the workspace
    View state; // one row of those, if it is in a stream: what it carries from one call to the next

    // Of a shared value.
    const uint32_t *places; // of its numbers, if it is wired
    size_t offset, bytes;   // of its delta in a gradient, and of a parameter in its block
    size_t first;           // the number of a parameter's first number
    Layout layout;
    bool is_constant, is_frozen;
    bool is_statistic;   // a parameter that no gradient moves
    bool has_one_layout; // that all its users want
    bool has_one_user;   // that sums its delta, which may then be spent piece by piece

    // For the planner.
    bool is_watched; // `trace` shows it, so it is never fused away
    bool is_reached, has_writer, has_sum, needs_clearing, is_objective, is_output, is_tiled;
    bool may_meet; // it has running statistics, and they are not frozen
    bool calls_back, sees_blocks, may_fuse, is_folded, gives_bands;
    size_t uses;
    Node *same_value, *same_delta; // whose memory it uses
    const Node *folded;  // a batch norm or a minimum that it does too, if only outputs are wanted
    size_t bands_before; // convolutions that it takes through in bands: see bands.h
    Life life;
};

// The examples that a thread has.
typedef struct {
    size_t first, examples;       // in the workspace
    size_t place, batch_examples; // where they start in the batch, and its size
    unsigned wanted;              // a set of Dependence
    bool training, only_outputs, is_traced, holds_detached;
    bool is_remnant;       // one example that an epoch's batches have left over
    bool has_cold_weights; // too many to stay in the cache
    uint32_t random_key;
    size_t steps;        // of the inputs, or 0
    const bool *present; // for each of those, of each example in the workspace
    Locality locality;
    char *locals, *scratch; // this thread's
    Team *team;             // nullptr when the threads are already at work
    Caller *caller;
} Slice;

typedef enum {
    TAKES_SHAPE = 1,      // the recording gives it
    PER_EXAMPLE = 2,      // even if its inputs are shared, or it has none
    NO_GRADIENT = 4,      // goes back through it
    IS_RANDOM = 8,        // in training
    REUSES_DELTA = 16,    // its delta may be its input's memory
    SPARES_VALUE = 32,    // going back does not need its value
    TAKES_UNPADDED = 64,  // it can read a user's rows where they lie
    RECTIFIES = 128,      // if asked
    FINISHES = 256,       // its sums, with a batch norm's factors too
    SPARES_INPUTS = 512,  // going back does not need their values
    NEVER_TILED = 1024,   // it is quicker on many examples
    TAKES_NUMBERS = 2048, // the recording may give it a tensor
    TAKES_BIAS = 4096,    // as a third input
} Trait;

struct Operation {
    const char *name;
    int variant; // for those that share their functions
    size_t fewest_inputs, most_inputs;
    unsigned traits;
    unsigned weight_inputs; // a bit for each input that must be shared, and is read as such
    const char *settings[MOST_SETTINGS];
    unsigned statistic_inputs; // those of them that it updates when the examples meet
    unsigned fixed_inputs;     // to which no gradient goes back

    // Checks the inputs' shapes and the settings, and sets the shape. Gives what would fit, or
    // nullptr.
    const char *(*infer)(Node *);
    // Optional. Sets `work`, `memo_columns`, `partial_bytes` and `sees_blocks`, and the layout that
    // input 1 needs.
    void (*plan)(Node *, Node *weights);
    // Optional. Lays out its tables for up to so many examples at once, and gives the bytes of
    // scratch that it needs.
    size_t (*carve)(Node *, size_t tile, Arena *);
    // Optional. Works out in its tables what follows from its weights alone.
    void (*prepare)(const Node *, bool goes_back, Team *);
    // If it `sees_blocks`: works on a whole block, before the threads' examples set out and after
    // they are back.
    void (*see_block)(const Node *, const Slice *, bool goes_back);
    // Fills the value, and keeps its padding zero.
    void (*forward)(const Node *, const Slice *);
    // Fills the deltas of those inputs that `wants_delta`. It never adds: see the planner's forks.
    void (*backward)(const Node *, const Slice *);
    // Sums the deltas of the weight inputs over some examples.
    void (*gradient)(const Node *, size_t examples, Sink *);
    // Before it runs on examples that meet, either way: each grain fills its partial, and then one
    // thread joins them all.
    void (*summarise)(const Node *, const Slice *, bool goes_back);
    void (*join)(const Node *, size_t examples, bool goes_back);
};

static inline size_t shape_count(const Shape *shape) {
    size_t count = 1;
    for (size_t axis = 0; axis < shape->rank; axis++) count *= shape->sizes[axis];
    return count;
}

static inline bool shapes_equal(const Shape *a, const Shape *b) {
    return a->rank == b->rank && memcmp(a->sizes, b->sizes, a->rank * sizeof *a->sizes) == 0;
}

// A setting that is a whole number from 1 to `highest`; otherwise 0.
static inline size_t setting_up_to(const Node *node, size_t setting, size_t highest) {
    double value = node->settings[setting];
    return value >= 1 && value <= (double)highest && value == floor(value) ? (size_t)value : 0;
}

static inline const char *infer_same_shape(Node *node) {
    node->shape = node->inputs[0]->shape;
    return nullptr;
}

static inline size_t node_row_bytes(const Node *node) {
    return padded_bytes(node->kernels, node->channels);
}

static inline View value_of(const Node *node, const Slice *slice) {
    if (slice->locality && node->local_value[slice->locality])
        return (View){slice->locals + node->local_value[slice->locality], node->value.stride};
    return view_from_row(node->value, slice->first * node->positions);
}

static inline View delta_of(const Node *node, const Slice *slice) {
    if (slice->locality && node->local_delta[slice->locality])
        return (View){slice->locals + node->local_delta[slice->locality], node->delta.stride};
    return view_from_row(node->delta, slice->first * node->positions);
}

static inline Dims dims_of(const Node *node, const Slice *slice) {
    return (Dims){slice->examples * node->positions, node->channels};
}

static inline bool is_present(const Node *presence, const Slice *slice, size_t row) {
    return number_get(view_row(value_of(presence, slice), row), presence->kernels->dtype, 0) != 0;
}

static inline char *partial_of(const Node *node, const Slice *slice) {
    return view_row(node->partials, slice->first / node->grain);
}

// One number has no variance, and one example left over would bend the running statistics.
static inline bool node_meets(const Node *node, const Slice *slice) {
    return node->may_meet && slice->training && !slice->is_remnant &&
           slice->batch_examples * node->positions > 1;
}

static inline bool is_learned(const Node *parameter) {
    return !parameter->is_frozen && !parameter->is_statistic;
}

static inline bool wants_delta(const Node *node, const Slice *slice) {
    return node->depends & slice->wanted;
}

static inline void copy_rows(const Kernels *k, View to, View from, Dims dims) {
    if (to.data != from.data) k->activate[ACTIVATION_linear](to, from, dims);
}

// Copies some examples' rows to plain numbers.
static inline void node_unpad(const Node *node, char *to, View from, size_t examples) {
    node->kernels->unpad((View){to, node->channels * node->kernels->size}, from,
                         (Dims){examples * node->positions, node->channels});
}

static inline void clear_rows(View rows, size_t count) {
    memset(rows.data, 0, count * rows.stride);
}

#endif
