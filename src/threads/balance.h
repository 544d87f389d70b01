// Cores differ in speed, by their design or because others use them too. Where a long job cannot be
// cut finely, each thread gets a share by how quick it has lately been.
#ifndef NNLUA_THREADS_BALANCE_H
#define NNLUA_THREADS_BALANCE_H

#include "threads/pool.h"

// All zeros takes the threads for equals.
typedef struct {
    double lead[MOST_THREADS];    // of each one's speed over the mean, as a fraction of it
    double seconds[MOST_THREADS]; // that each has taken for an item of the present job, or 0
} Balance;

// Where part `part` starts when `count` items are shared out. Each part gets one at least.
size_t balance_start(const Balance *, size_t count, size_t part, size_t parts);
// Takes in the seconds after a job, and clears them.
void balance_learn(Balance *, size_t parts);

#endif
