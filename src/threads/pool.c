#include "threads/pool.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "threads/float_mode.h"

// A part is OFFERED to a worker, and belongs to whichever thread takes the offer first. So nobody
// waits for a worker that is asleep or has no core.
enum { IDLE, OFFERED, WORKING, DISMISSED };

enum { STACK_BYTES = 1 << 20, SPINS_BEFORE_YIELDING = 4096 };
static const double SECONDS_BEFORE_SLEEPING = 2e-3;

// Threads do not survive fork, so a child starts its own.
static unsigned generation;

static void note_fork() {
    generation++;
}

[[gnu::constructor]] static void watch_for_fork() {
    pthread_atfork(nullptr, nullptr, note_fork);
}

double clock_seconds() {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// Spins for a while, since the next job usually follows within microseconds. Then it lets other
// threads have the core. Returns whether the state has changed.
static bool wait_briefly(Worker *worker, unsigned state) {
    for (int spin = 0; spin < SPINS_BEFORE_YIELDING; spin++) {
        if (worker->state != state) return true;
#if defined(__x86_64__)
        _mm_pause();
#endif
    }
    sched_yield();
    return false;
}

static void wait_for_offer(Worker *worker) {
    double bedtime = clock_seconds() + SECONDS_BEFORE_SLEEPING;
    while (!wait_briefly(worker, IDLE)) {
        if (clock_seconds() < bedtime) continue;
        worker->sleeps = true;
        syscall(SYS_futex, &worker->state, FUTEX_WAIT_PRIVATE, IDLE, nullptr);
        worker->sleeps = false;
        return;
    }
}

static void tell(Worker *worker, unsigned state) {
    worker->state = state;
    if (worker->sleeps) syscall(SYS_futex, &worker->state, FUTEX_WAKE_PRIVATE, 1);
}

static bool take_offer(Worker *worker, unsigned next_state) {
    return worker->state == OFFERED &&
           atomic_compare_exchange_strong(&worker->state, &(unsigned){OFFERED}, next_state);
}

static void *serve(void *argument) {
    Worker *worker = argument;
    float_mode_flush();
    for (; worker->state != DISMISSED; wait_for_offer(worker)) {
        if (!take_offer(worker, WORKING)) continue;
        worker->task(worker->job, worker->part, worker->parts);
        worker->state = IDLE;
    }
    return nullptr;
}

// Signals stay with the host's own threads.
static bool start_worker(Worker *worker) {
    sigset_t all, before;
    pthread_attr_t attributes;
    *worker = (Worker){};
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&worker->thread, &attributes, serve, worker) == 0;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    pthread_attr_destroy(&attributes);
    return started;
}

static void forget_parents_threads(Pool *pool) {
    if (pool->generation != generation) pool->started = 0;
    pool->generation = generation;
}

void pool_run(Pool *pool, size_t parts, Task *task, const void *job) {
    forget_parents_threads(pool);
    while (pool->started + 1 < parts) {
        if (!pool->is_closed && start_worker(&pool->workers[pool->started]))
            pool->started++;
        else
            parts = pool->started + 1;
    }
    for (size_t part = 1; part < parts; part++) {
        Worker *worker = &pool->workers[part - 1];
        worker->task = task, worker->job = job, worker->part = part, worker->parts = parts;
        tell(worker, OFFERED);
    }
    FloatMode mode = float_mode_flush();
    task(job, 0, parts);
    for (size_t part = 1; part < parts; part++)
        if (take_offer(&pool->workers[part - 1], IDLE)) task(job, part, parts);
    for (size_t part = 1; part < parts; part++)
        while (!wait_briefly(&pool->workers[part - 1], WORKING)) continue;
    float_mode_restore(mode);
}

void pool_close(Pool *pool) {
    forget_parents_threads(pool);
    for (; pool->started > 0; pool->started--) {
        Worker *worker = &pool->workers[pool->started - 1];
        tell(worker, DISMISSED);
        pthread_join(worker->thread, nullptr);
    }
    pool->is_closed = true;
}
