#include "threads/team.h"

#include <math.h>

// On a busy machine a thread can lose its core in mid-task, and then a team is slower than one
// thread. Results do not depend on the count, so a team that has lost time against working alone
// rests, and for longer each time that it fails again at once.
static void review(Team *team, double seconds_alone, double start, double end) {
    const double tolerated_loss = 2e-3, shortest_rest = 4e-3, longest_rest = 1;
    const double most_credit = 20e-3, probation = 50e-3;
    team->lost = fmax(team->lost + (end - start) - seconds_alone, -most_credit);
    if (team->lost < tolerated_loss) return;
    bool failed_again = end - team->rest_until < probation;
    team->rest = failed_again ? fmin(team->rest * 4, longest_rest) : shortest_rest;
    team->rest_until = end + team->rest;
    team->lost = 0;
}

void team_share(Team *team, size_t parts, Task *task, const void *job) {
    double start = clock_seconds();
    double seconds_alone = pool_run(team->pool, start < team->rest_until ? 1 : parts, task, job);
    if (start >= team->rest_until) review(team, seconds_alone, start, clock_seconds());
}
