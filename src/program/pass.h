// The one pass of examples through a program: forward, and if asked on to the loss and back again.
#ifndef NNLUA_PROGRAM_PASS_H
#define NNLUA_PROGRAM_PASS_H

#include "program/program.h"

enum { BRIEF_WORK = 2000 }; // vector operations in a pass whose fixed costs matter

// Targets are as many as the program takes, or else a class number, from 1, for each row of the
// outputs. Where an example has several such rows, 0 is no target.
typedef struct {
    Source inputs, targets;
    const double *weights; // of the examples in the loss; nullptr when they are all 1
    size_t rows;
} Examples;

static inline bool examples_fit(const Examples *examples, const Program *program) {
    size_t targets = examples->targets.columns;
    bool are_classes =
        targets == program->output->positions && program->targets == program->outputs;
    return examples->inputs.columns == program_columns(program) &&
           (targets == program->targets || are_classes);
}

typedef enum {
    GOAL_OUTPUTS,
    GOAL_LOSS,
    GOAL_DELTAS,
    GOAL_DELTAS_FROM_TARGETS, // the targets are the gradient by the outputs
} Goal;

// Each training image is moved by up to `shift` places each way, and perhaps mirrored.
typedef struct {
    size_t shift;
    bool flips;
} Augmentation;

typedef struct {
    Program *program;
    const Examples *examples;
    const uint32_t *order; // of the examples; nullptr keeps their own
    size_t first, rows;    // the batch, in that order
    Goal goal;
    Loss loss;      // unless the program has a recorded one
    bool by_inputs; // whether the deltas go on to the inputs
    bool training, is_traced, holds_detached, is_remnant;
    const Augmentation *augmentation; // or nullptr; only in training
    uint32_t random_key;
    View results; // if it has data, receives the batch's outputs without padding
} Pass;

// Whether a row of an example's outputs has a target, and is no padding.
static inline bool pass_counts_step(const Pass *pass, size_t example, size_t step) {
    const Program *program = pass->program;
    const Source *targets = &pass->examples->targets;
    if (targets->columns != program->targets && source_get(targets, example, step) == 0)
        return false;
    if (!program->keeps_steps) return true;
    double first =
        source_get(&pass->examples->inputs, example, step * (program->inputs / program->steps));
    return program->tokens ? first != 0 : !isnan(first);
}

// Takes the next block of a batch, after `done` examples, through the workspace and leaves it
// there. Adds their losses to `loss`, and returns how many they were.
size_t pass_block(const Pass *, size_t done, double *loss);

// Runs the whole batch, and gives its mean loss.
double pass_all(const Pass *);

// A few rows of a plain chain have a shorter way to their mean loss and its whole gradient.
bool chain_can_learn(const Pass *);
double pass_by_chain(const Pass *, char *gradient);

static inline double pass_terms(const Pass *pass) {
    double terms = pass->program->workspace.terms;
    return terms > 0 ? terms : 1;
}

// Turns the sum of a batch's losses into their mean.
static inline double pass_mean(const Pass *pass, double total) {
    return total / pass_terms(pass);
}

// Sums the shared values' deltas over the block that the workspace holds.
void pass_sum_deltas(const Program *, Goal, size_t examples, Sink *);
// These enclose those sums, for a whole gradient that starts at zero unless it `adds`.
void pass_begin_gradient(const Pass *, char *gradient, bool adds);
void pass_end_gradient(const Pass *);

#endif
