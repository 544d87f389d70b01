// Shares items out among pretended cores, job after job, and prints the last shares:
// balance ITEMS JOBS SPEED...
// A core of speed 0 stands for a thread that the system refused, and so never reports a time.
#include <stdio.h>
#include <stdlib.h>

#include "threads/balance.h"

int main(int argc, char **argv) {
    if (argc < 4 || argc > 3 + MOST_THREADS) return EXIT_FAILURE;
    size_t items = strtoul(argv[1], nullptr, 10), parts = (size_t)argc - 3;
    Balance balance = {};
    for (long jobs = strtol(argv[2], nullptr, 10); jobs > 0; jobs--) {
        for (size_t part = 0; part < parts; part++) {
            double speed = strtod(argv[3 + part], nullptr);
            if (speed > 0) balance.seconds[part] = 1 / speed;
        }
        balance_learn(&balance, parts);
    }
    for (size_t part = 0; part < parts; part++) {
        size_t first = balance_start(&balance, items, part, parts);
        if (printf("%zu-%zu ", first, balance_start(&balance, items, part + 1, parts)) < 0)
            return EXIT_FAILURE;
    }
}
