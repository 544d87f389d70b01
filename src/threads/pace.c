#include "threads/pace.h"

#include "threads/pool.h"

enum {
    TRIAL_STEPS = 5, // the first two only move the data and wake the threads
    TIMED_STEPS = 3,
    STEPS_BEFORE_FIRST_TRIAL = 8,
    STEPS_BETWEEN_TRIALS = 400,
};

bool pace_begin(Pace *pace) {
    pace->began = clock_seconds();
    if (pace->trial_steps == 0 && pace->usual > 0 && pace->began > pace->next_trial) {
        pace->uses_threads = !pace->uses_threads;
        pace->trial_steps = TRIAL_STEPS;
        pace->trial = 0;
    }
    return pace->uses_threads;
}

void pace_end(Pace *pace, size_t rows) {
    double now = clock_seconds(), seconds = now - pace->began, per_row = seconds / (double)rows;
    if (pace->trial_steps == 0) {
        if (pace->usual == 0) pace->next_trial = now + STEPS_BEFORE_FIRST_TRIAL * seconds;
        pace->usual += (per_row - pace->usual) / (pace->usual > 0 ? 4 : 1);
        return;
    }
    if (--pace->trial_steps < TIMED_STEPS) pace->trial += per_row / TIMED_STEPS;
    if (pace->trial_steps > 0) return;
    if (pace->trial < pace->usual)
        pace->usual = pace->trial;
    else
        pace->uses_threads = !pace->uses_threads;
    pace->next_trial = now + STEPS_BETWEEN_TRIALS * seconds;
}
