// Shares work among threads, when there is enough of it.
#ifndef NNLUA_THREADS_TEAM_H
#define NNLUA_THREADS_TEAM_H

#include "kernels/kernels.h"
#include "threads/balance.h"

// Vector multiply-adds that pay for waking a thread and moving data to its cache.
enum { WORK_PER_THREAD = 40000 };

typedef struct {
    Pool *pool;
    Balance *balance;
    size_t threads;
} Team;

// How many parts a job deserves. Without a team there is one.
static inline size_t team_parts(const Team *team, size_t work, size_t most_parts) {
    if (!team || work < (size_t)2 * WORK_PER_THREAD) return 1;
    return smaller(smaller(team->threads, most_parts), work / WORK_PER_THREAD);
}

static inline void team_run(Team *team, size_t parts, Task *task, const void *job) {
    if (parts > 1)
        pool_run(team->pool, parts, task, job);
    else
        task(job, 0, 1);
}

// Where part `part` starts when `count` items are shared out.
static inline size_t part_start(size_t count, size_t part, size_t parts) {
    return parts == 1 ? count * part : count * part / parts;
}

#endif
