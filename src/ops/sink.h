// Where an operation puts the deltas of its weights, a piece at a time. The sink decides which
// pieces are this thread's, and whether they are kept or spent on an update while in the cache.
#ifndef NNLUA_OPS_SINK_H
#define NNLUA_OPS_SINK_H

#include "kernels/kernels.h"

enum { PIECE_ROWS = 128, PIECE_BYTES = PIECE_ROWS * PANEL_VECTORS * WIDEST_VECTOR }; // at most

typedef struct {
    size_t start, end; // this thread's part of the gradient
    char *block;       // the whole gradient, or room for one piece if there is an update
    bool adds;         // to what the block holds
    const Update *update;
    bool (*rule)(const Update *, const char *gradient, size_t offset, size_t bytes);
    bool ignores_zeros; // its update does nothing where the gradient is zero
    bool overflowed;
} Sink;

// Where to write the piece at an offset in the gradient, or nullptr to leave it out.
static inline char *sink_open(const Sink *sink, size_t offset, size_t bytes) {
    size_t middle = offset + bytes / 2;
    if (middle < sink->start || middle >= sink->end) return nullptr;
    // NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): a sink without a block is empty
    return sink->update ? sink->block : sink->block + offset;
}

static inline void sink_close(Sink *sink, size_t offset, size_t bytes) {
    if (sink->update && !sink->rule(sink->update, sink->block, offset, bytes))
        sink->overflowed = true;
}

#endif
