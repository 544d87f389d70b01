// A program, and what training it remembers. Whoever builds it supplies each block of memory.
#ifndef NNLUA_TRAIN_NETWORK_H
#define NNLUA_TRAIN_NETWORK_H

#include "program/pass.h"
#include "train/guard.h"
#include "train/optimizer.h"

struct Network {
    Program program;

    // Laid out like the parameters. The moments lie one after another.
    char *gradient, *moments;
    size_t moment_count;

    Optimizer optimizer;
    Loss loss;
    uint64_t seed, epochs;
    size_t epoch_rows; // that an epoch had done when its steps ran out
    Guard guard;
    Pace pace; // of its steps
};

// Draws weights from the seed, and forgets all training.
void network_initialise(Network *);
void network_forget_moments(Network *);
// For a change to the parameters that is no step of training.
void network_note_edit(Network *);
// Moves the parameters that are not frozen a share of the way to a twin's.
void network_blend(Network *, const Program *twin, double share);

static inline Pass network_pass(Network *network, const Examples *examples, Goal goal) {
    return (Pass){.program = &network->program,
                  .examples = examples,
                  .rows = examples->rows,
                  .goal = goal,
                  .loss = network->loss};
}

// When an update spends the gradient piece by piece, its block holds a piece for each thread.
static inline size_t gradient_pieces(const Program *program) {
    size_t bytes = program->gradient_bytes;
    return bytes > PIECE_BYTES / 2 ? larger(divide_up(bytes, PIECE_BYTES), 2) : 1;
}

static inline size_t network_gradient_bytes(const Network *network) {
    size_t pieces = gradient_pieces(&network->program);
    return pieces > 1 ? pieces * PIECE_BYTES : network->program.gradient_bytes;
}

#endif
