// Threads that wait for parts of a job. OpenMP would not do for a library: it ends the process when
// it cannot start a thread, and its variables pin the host's own thread to one core.
#ifndef NNLUA_THREADS_POOL_H
#define NNLUA_THREADS_POOL_H

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

enum { MOST_THREADS = 256 };

// Does part `part` of `parts`. The result must not depend on `parts`.
typedef void Task(const void *job, size_t part, size_t parts);

typedef struct {
    atomic_uint state;
    atomic_bool sleeps;
    Task *task;
    const void *job;
    size_t part, parts;
    pthread_t thread;
    char apart[80]; // keeps the next worker out of this one's cache line
} Worker;

// All zeros is a pool with no threads yet. It must not move once it has some.
typedef struct {
    size_t started;
    unsigned generation; // of the process in which they were started
    bool is_closed;
    Worker workers[MOST_THREADS - 1];
} Pool;

// Runs a job in up to `parts` parts, one of them on the calling thread, and in fewer if the system
// refuses threads.
void pool_run(Pool *, size_t parts, Task *, const void *job);
// Ends the threads. Later jobs run on the calling thread.
void pool_close(Pool *);

// Wall time, from some fixed moment.
double clock_seconds();

#endif
