// Scratch memory for one block of rows on its way through all layers.
#ifndef NNLUA_PROGRAM_WORKSPACE_H
#define NNLUA_PROGRAM_WORKSPACE_H

#include "ops/layer.h"
#include "tensor/arena.h"

typedef struct {
    size_t capacity; // rows
    bool keeps_sums; // otherwise an activation overwrites the sums that its slope does not need
    Stage *stages;   // one for each layer
    View targets;
    double *losses;
    char *given_inputs, *given_targets; // room for rows that the caller has yet to unpack
} Workspace;

// Lays out a workspace whose `capacity` and `keeps_sums` are set.
void workspace_carve(Workspace *, const Layer *layers, size_t layer_count, Arena *);

#endif
