#include "threads/balance.h"

#include <math.h>

size_t balance_start(const Balance *balance, size_t count, size_t part, size_t parts) {
    double before = 0, total = 0;
    for (size_t i = 0; i < parts; i++) {
        total += 1 + balance->lead[i];
        if (i < part) before = total;
    }
    return part + (size_t)round((double)(count - parts) * before / total);
}

// One interruption must not move the shares far.
void balance_learn(Balance *balance, size_t parts) {
    constexpr double MOST_LEAD = 0.5;
    constexpr double JOBS_REMEMBERED = 3;
    double mean_speed = 0;
    for (size_t i = 0; i < parts; i++) mean_speed += 1 / balance->seconds[i] / (double)parts;
    for (size_t i = 0; i < parts; i++) {
        double lead = fmax(fmin(1 / balance->seconds[i] / mean_speed - 1, MOST_LEAD), -MOST_LEAD);
        if (isfinite(mean_speed)) balance->lead[i] += (lead - balance->lead[i]) / JOBS_REMEMBERED;
        balance->seconds[i] = 0;
    }
}
