// A list of layers, with their parameters in one block and what training remembers.
// The network owns no memory: whoever builds it supplies each block.
#ifndef NNLUA_TRAIN_NETWORK_H
#define NNLUA_TRAIN_NETWORK_H

#include "program/scaling.h"
#include "program/workspace.h"
#include "threads/pace.h"
#include "train/guard.h"
#include "train/optimizer.h"

typedef struct {
    const Kernels *kernels;
    Layer *layers;
    size_t layer_count;
    size_t inputs, outputs;
    const Scaling *scaling; // or NULL
    size_t count, bytes;    // parameters as the user sees them, and as stored with padding
    size_t work;            // vector operations for one row's forward pass
    bool has_custom, has_dropout;

    // Blocks of `bytes`, all laid out alike. The moments lie one after another.
    char *parameters, *gradient, *moments;
    size_t moment_count;

    Optimizer optimizer;
    Loss loss;
    uint64_t seed, epochs;
    Guard guard;

    Workspace workspace;
    Team *team;
    Pace pace;
    Caller *caller;
} Network;

// Works out every size from `kernels`, `inputs` and the layers' own choices.
void network_plan(Network *);
void network_attach(Network *, char *parameters);
// Draws weights from the seed, and forgets all training.
void network_initialise(Network *);
void network_forget_moments(Network *);
// How many rows are worth taking through the layers together.
size_t network_block_rows(const Network *);

// Copy parameters `first` to `first + count`, in the user's order, between one of the network's
// blocks and plain numbers.
void network_read(const Network *, const char *block, size_t first, size_t count, char *numbers,
                  Dtype);
void network_write(const Network *, char *block, size_t first, size_t count, const char *numbers,
                   Dtype);
// The run that starts at a parameter, with its offset in the whole block.
Run network_locate(const Network *, size_t parameter);

// When an update spends the gradient piece by piece, its block holds a piece for each thread.
static inline size_t network_gradient_bytes(const Network *network) {
    return network->bytes > PIECE_BYTES ? round_up(network->bytes, PIECE_BYTES) : network->bytes;
}

// How many numbers a row from the user has.
static inline size_t network_columns(const Network *network) {
    return network->scaling ? network->scaling->columns : network->inputs;
}

// The type in which to read the user's rows.
static inline Dtype network_row_dtype(const Network *network) {
    return network->scaling ? DTYPE_FLOAT64 : network->kernels->dtype;
}

static inline const Layer *network_last_layer(const Network *network) {
    return &network->layers[network->layer_count - 1];
}

#endif
