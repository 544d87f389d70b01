// wiring(x, weights): any feed-forward list of connections.
//
// Nodes are numbered in the order of computing: inputs, bias units, then level by level.
#ifndef NNLUA_OPS_WIRING_H
#define NNLUA_OPS_WIRING_H

#include "ops/node.h"
#include "tensor/arena.h"

// Neighbouring nodes of one level with one activation.
typedef struct {
    Range nodes;
    Activation activation;
    Init init;
} NodeRun;

// It never changes, so clones share it.
typedef struct {
    size_t inputs, biases, nodes, outputs, connections, run_count;
    bool gives_sums; // of its output nodes, for an activation that follows; otherwise their values
    NodeRun *runs;
    uint32_t *output_nodes;
    uint32_t *starts, *sources, *targets; // as in Wiring
    uint32_t *places;                     // of each connection, in the user's order, in those
    uint32_t *connections_at;             // the other way round
    uint32_t *fan_outs;
} Graph;

// Lays out a graph whose counts are set.
void graph_carve(Graph *, Arena *);
// Fills in the connections, given by their two ends in the user's order. The memory was zeroed.
void graph_wire(Graph *, const uint32_t *from, const uint32_t *to);

typedef enum { NODE_SUMS, NODE_VALUES, NODE_DELTAS, NODE_GRADIENTS, NODE_PARTS } NodePart;
// What a pass that kept everything has left at a node.
double graph_read(const Node *, NodePart, size_t row, size_t unit);
// Draws the numbers of a parameter that has a graph.
void graph_initialise(const Node *parameter, Random *);

#endif
