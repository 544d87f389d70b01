// The way of one thread's examples through a stretch of nodes.
//
// Images go through a run of nodes a grain at a time, so that they stay in the cache. So
// do sequences, where only their outputs are wanted. A walk may
// end at a *meeting*, a node that needs sums over the whole batch, by summing up each grain for it.
#ifndef NNLUA_PROGRAM_WALK_H
#define NNLUA_PROGRAM_WALK_H

#include "program/program.h"

typedef struct {
    Stretch stretch;
    bool goes_back;
    const Node *done;    // whose step back has been taken already, or nullptr
    const Node *meeting; // or nullptr
} Walk;

static inline void walk_plainly(Walk walk, const Slice *slice) {
    Node **first = walk.stretch.nodes, **end = first + walk.stretch.count;
    for (Node **place = first; !walk.goes_back && place < end; place++)
        if ((*place)->runs) (*place)->operation->forward(*place, slice);
    for (Node **place = end; walk.goes_back && place > first;) {
        const Node *node = *--place;
        if (wants_delta(node, slice) && node->returns && node != walk.done)
            node->operation->backward(node, slice);
    }
}

void walk_in_tiles(const Program *, Walk, const Slice *);

static inline void walk_through(const Program *program, Walk walk, const Slice *slice) {
    if (program->has_tiles && (program->has_partials || slice->only_outputs))
        walk_in_tiles(program, walk, slice);
    else
        walk_plainly(walk, slice);
}

#endif
