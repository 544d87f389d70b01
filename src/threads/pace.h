// Whether threads help a training step of middling size depends on how far apart the cores are,
// since every step moves the weights between their caches. So both ways are timed now and then,
// and the quicker one is kept. The results are the same either way.
#ifndef NNLUA_THREADS_PACE_H
#define NNLUA_THREADS_PACE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    bool uses_threads;
    int trial_steps;     // left in a trial of the other way
    double usual, trial; // seconds for a row
    double began, next_trial;
} Pace;

// These enclose a step. The first says whether it should use threads.
bool pace_begin(Pace *);
void pace_end(Pace *, size_t rows);

#endif
