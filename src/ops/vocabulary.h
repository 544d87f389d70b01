// A product of embedded tokens is a lookup in the product of their table. Where a block has many
// more steps than there are tokens, that is far less work, forward and back. It gives the same
// outputs; the gradient is summed in another order.
#ifndef NNLUA_OPS_VOCABULARY_H
#define NNLUA_OPS_VOCABULARY_H

#include "ops/node.h"
#include "tensor/panels.h"

// Each view has a row for each *entry*: see `embedding_entry`.
typedef struct {
    const Node *embedding;
    size_t entries;
    View vectors; // a copy of the table, which an update may change before its user is done
    View sums;    // those times the weights; going back, the deltas of all steps that have them
    View deltas;  // of the vectors
} Vocabulary;

// Whether it is worth it for so many examples.
bool vocabulary_pays(const Node *embedding, size_t examples);
Vocabulary vocabulary_carve(const Node *embedding, size_t columns, Arena *);
// The first rows of the weights belong to the embedding's channels.
void vocabulary_multiply(const Vocabulary *, const Panels *weights, View bias);
// Copies the sums of one step of each example.
void vocabulary_look_up(const Vocabulary *, const Slice *, size_t step, View to, size_t bytes);
// From the deltas of all steps' sums, finds those of the entries' sums and vectors.
void vocabulary_go_back(const Vocabulary *, const Slice *, View steps, const Panels *transposed);

#endif
