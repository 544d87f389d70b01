// Where a layer puts its gradient, a piece at a time. The sink decides which pieces are this
// thread's, and whether they are kept or spent on an update while they are in the cache.
#ifndef NNLUA_OPS_SINK_H
#define NNLUA_OPS_SINK_H

#include "train/optimizer.h"

enum { PIECE_ROWS = 128, PIECE_BYTES = PIECE_ROWS * PANEL_VECTORS * WIDEST_VECTOR }; // at most

typedef struct {
    size_t start, end; // this thread's part of the parameter block
    char *block;       // the whole gradient, or room for one piece if there is an optimizer
    bool adds;         // to what the block holds
    const Kernels *kernels;
    const Optimizer *optimizer;
    bool overflowed;
} Sink;

// Where to write the piece at an offset in the parameter block, or NULL to leave it out.
static inline char *sink_open(const Sink *sink, size_t offset, size_t bytes) {
    size_t middle = offset + bytes / 2;
    if (middle < sink->start || middle >= sink->end) return NULL;
    return sink->optimizer ? sink->block : sink->block + offset;
}

static inline void sink_close(Sink *sink, size_t offset, size_t bytes) {
    const Optimizer *optimizer = sink->optimizer;
    if (optimizer &&
        !sink->kernels->update[optimizer->id](&optimizer->update, sink->block, offset, bytes))
        sink->overflowed = true;
}

#endif
