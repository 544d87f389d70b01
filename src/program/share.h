// One thread's examples of a block, and the two ends of their way through a program.
#ifndef NNLUA_PROGRAM_SHARE_H
#define NNLUA_PROGRAM_SHARE_H

#include "program/pass.h"

typedef struct {
    const Pass *pass;
    const Program *program;
    size_t first; // in the order of the examples
    Slice slice;
} Share;

static inline size_t example_at(const Share *share, size_t example) {
    return share->pass->order ? share->pass->order[share->first + example] : share->first + example;
}

// Fills the rows of a node's shape from the user's, perhaps through the scaling.
typedef void RowScaler(const Scaling *, char *to, Dtype, const Source *, size_t row);
void share_gather_by_example(const Share *, const Node *, View to, const Source *, RowScaler *);
static inline void share_gather(const Share *share, const Node *node, View to, const Source *from,
                                RowScaler *scale) {
    if (scale || node->positions > 1 || share->program->keeps_unpadded)
        share_gather_by_example(share, node, to, from, scale);
    else
        node->kernels->gather(to, from, share->pass->order, share->first, share->slice.examples);
}

// Fills the input with the examples, each changed by the pass's augmentation.
void share_gather_augmented(const Share *);

// After either, notes which steps are padding, and makes those zero.
void share_find_padding(const Share *);

// Fills the rows of the outputs' or the target's shape from the targets.
void objective_gather_targets(const Share *, const Node *, View to);
// How many terms the batch's loss is the mean of.
double objective_terms(const Pass *);
// After the forward pass, fills the losses, and the deltas from which to go back. Gives a node
// whose step back it has taken already, or nullptr.
const Node *objective_compare(const Share *);

// With the inputs in place, these go by a chain's own kernels. The first gives whether it could.
bool chain_find_outputs(const Share *);
void chain_find_gradient(const Share *, char *gradient);

#endif
