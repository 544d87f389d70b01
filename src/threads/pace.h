// Whether threads help a job that repeats depends on how far apart the cores are, and on who else
// uses them. So both ways are timed now and then, and the quicker one is kept. The results are the
// same either way.
#ifndef NNLUA_THREADS_PACE_H
#define NNLUA_THREADS_PACE_H

#include "threads/team.h"

// All zeros has timed nothing yet.
typedef struct {
    bool uses_threads;
    int trial_jobs;      // left in a trial of the other way
    double usual, trial; // seconds for a unit of work
    double began;
    // In seconds of jobs. If pauses counted, a trial could meet only a cold first job, and win.
    double until_trial;
} Pace;

static inline bool pace_matters(const Team *team, size_t work) {
    return team_parts(team, work, 2) > 1;
}

// These enclose a job for which it matters. The first says whether it should use threads.
bool pace_begin(Pace *, size_t work);
void pace_end(Pace *, size_t work);

#endif
