// The interface between a kind of layer and everything else. A layer turns inputs into sums; the
// pass applies the activation.
#ifndef NNLUA_OPS_LAYER_H
#define NNLUA_OPS_LAYER_H

#include "ops/functions.h"
#include "ops/init.h"
#include "ops/sink.h"
#include "threads/team.h"

enum { ROW_GRAIN = 16 }; // threads divide rows at multiples of this

typedef struct LayerKind LayerKind;

typedef struct {
    // Chosen by the user.
    const LayerKind *kind;
    size_t inputs, outputs;
    Activation activation;
    Init init;
    bool bias;
    double rate;       // of dropout
    const void *shape; // whatever else describes a layer of its kind

    // Set by the network.
    const Kernels *kernels;
    size_t number, first, offset; // its place among layers, among parameters, and in bytes
    char *parameters;

    // Set by the kind's `plan`.
    size_t count, bytes; // parameters as the user sees them, and as stored with padding

    size_t work;         // vector multiply-adds for one row
    size_t memo_columns; // scratch numbers per row, kept from forward to gradient
    bool takes_unpadded; // whether `forward` can read a user's rows where they lie
    bool calls_back;     // whether it runs any of the caller's functions
    bool stored_by_output;
} Layer;

// One layer's numbers for some rows.
typedef struct {
    View inputs, sums, outputs;
    View deltas, input_deltas; // gradients by the sums and by the inputs; the first layer has no
                               // use for the latter
    View memo;
} Stage;

// What else a layer may know about those rows.
typedef struct {
    size_t rows;
    size_t place, batch_rows; // where they start in the batch, and its size
    bool training, only_outputs;
    uint32_t dropout_key;
    Team *team; // NULL when the threads are already at work
    Caller *caller;
} Slice;

// `count` consecutive parameters, stored `step` bytes apart from `offset` on.
typedef struct {
    size_t offset, step, count;
} Run;

// `locate` counts from the layer's own first parameter and offset. Kinds without parameters leave
// out the last three.
struct LayerKind {
    const char *name;
    void (*plan)(Layer *);
    void (*forward)(const Layer *, const Stage *, const Slice *);
    void (*backward)(const Layer *, const Stage *, const Slice *);
    void (*gradient)(const Layer *, const Stage *, size_t rows, Sink *);
    Run (*locate)(const Layer *, size_t parameter);
    void (*initialise)(const Layer *, Random *);
};

extern const LayerKind dense_layer, dropout_layer;

#endif
