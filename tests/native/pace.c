// Runs large jobs on a pretended clock, and prints how many of them went without threads:
// pace JOBS SECONDS_WITH_THREADS SLOW_JOBS PAUSE
// A job takes 1 second on one thread. With threads, the first few take 3. A pause follows each job.
#include <stdio.h>
#include <stdlib.h>

#include "threads/pace.h"

static double now;

double clock_seconds() {
    return now;
}

int main(int argc, char **argv) {
    enum { WORK = 10000000 };
    if (argc != 5) return EXIT_FAILURE;
    long jobs = strtol(argv[1], nullptr, 10), slow_jobs = strtol(argv[3], nullptr, 10), alone = 0;
    double with_threads = strtod(argv[2], nullptr), pause = strtod(argv[4], nullptr);
    Pace pace = {};
    for (long job = 0; job < jobs; job++) {
        bool uses_threads = pace_begin(&pace, WORK);
        now += !uses_threads ? 1 : job < slow_jobs ? 3 : with_threads;
        pace_end(&pace, WORK);
        alone += !uses_threads;
        now += pause;
    }
    return printf("%ld", alone) < 0;
}
