#include "threads/pace.h"

enum {
    TRIAL_JOBS = 5, // the first two only move the data and wake the threads
    TIMED_JOBS = 3,
    JOBS_BETWEEN_TRIALS = 400,
    JOBS_TO_CONFIRM = 20, // that threads do not help, since a moment's noise can make it seem so
    WORK_THAT_GAINS = 1500000, // from threads, unless the machine is busy
};

bool pace_begin(Pace *pace, size_t work) {
    pace->began = clock_seconds();
    if (pace->usual == 0) {
        pace->uses_threads = work >= WORK_THAT_GAINS;
    } else if (pace->trial_jobs == 0 && pace->until_trial < 0) {
        pace->uses_threads = !pace->uses_threads;
        pace->trial_jobs = TRIAL_JOBS;
        pace->trial = 0;
    }
    return pace->uses_threads;
}

void pace_end(Pace *pace, size_t work) {
    double seconds = clock_seconds() - pace->began, per_work = seconds / (double)work;
    if (pace->trial_jobs == 0) {
        if (pace->usual == 0) pace->until_trial = (pace->uses_threads ? 100 : 8) * seconds;
        pace->until_trial -= seconds;
        pace->usual += (per_work - pace->usual) / (pace->usual > 0 ? 8 : 1);
        return;
    }
    if (--pace->trial_jobs < TIMED_JOBS) pace->trial += per_work / TIMED_JOBS;
    if (pace->trial_jobs > 0) return;
    bool is_quicker = pace->trial < pace->usual;
    if (is_quicker)
        pace->usual = pace->trial;
    else
        pace->uses_threads = !pace->uses_threads;
    bool gave_up_threads = is_quicker && !pace->uses_threads;
    pace->until_trial =
        (gave_up_threads ? JOBS_TO_CONFIRM : JOBS_BETWEEN_TRIALS) * pace->usual * (double)work;
}
