#include "core/team.h"

#include <math.h>
#include <omp.h>
#include <pthread.h>

#include "core/float_mode.h"

// OpenMP's threads do not survive fork, and a child that waits for them hangs.
static bool forked;

static void note_fork(void) {
    forked = true;
}

__attribute__((constructor)) static void watch_for_fork(void) {
    pthread_atfork(NULL, NULL, note_fork);
}

// OpenMP's threads spin while they wait, so on a busy machine a team can be far slower than one
// thread. Results do not depend on the count, so a team that has lost time against working alone
// rests, and for longer each time that it fails again at once.
static void review(Team *team, double own_work, size_t parts, double start, double end) {
    const double tolerated_loss = 2e-3, shortest_rest = 4e-3, longest_rest = 1;
    const double most_credit = 20e-3, probation = 50e-3;
    team->lost = fmax(team->lost + (end - start) - own_work * (double)parts, -most_credit);
    if (team->lost < tolerated_loss) return;
    bool failed_again = end - team->rest_until < probation;
    team->rest = failed_again ? fmin(team->rest * 4, longest_rest) : shortest_rest;
    team->rest_until = end + team->rest;
    team->lost = 0;
}

void team_share(Team *team, size_t parts, Task *task, const void *job) {
    double start = omp_get_wtime(), own_work[MOST_THREADS] = {0};
    if (forked || start < team->rest_until) {
        task(job, 0, 1);
        return;
    }
    size_t granted = 1;
#pragma omp parallel num_threads((int)parts)
    {
        size_t part = (size_t)omp_get_thread_num(), count = (size_t)omp_get_num_threads();
        FloatMode mode = float_mode_flush();
        double began = omp_get_wtime();
        task(job, part, count);
        own_work[part] = omp_get_wtime() - began;
        float_mode_restore(mode);
        if (part == 0) granted = count;
    }
    // A thread that lost its core in mid-task looks busy, so the quickest one is the measure.
    double quickest = own_work[0];
    for (size_t part = 1; part < granted; part++) quickest = fmin(quickest, own_work[part]);
    review(team, quickest, granted, start, omp_get_wtime());
}
