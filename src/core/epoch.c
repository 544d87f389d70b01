#include "core/epoch.h"

#include <string.h>

// A loss can run away for a long time before it overflows, above all in float64.
static const double RUNAWAY_FACTOR = 1e10;

static void save(const Network *network, char *snapshot) {
    memcpy(snapshot, network->parameters, network->bytes);
    if (network->moment_count)
        memcpy(snapshot + network->bytes, network->moments, network->moment_count * network->bytes);
}

static void restore(Network *network, const char *snapshot) {
    memcpy(network->parameters, snapshot, network->bytes);
    if (network->moment_count)
        memcpy(network->moments, snapshot + network->bytes, network->moment_count * network->bytes);
}

EpochResult epoch_run(Network *network, Training *training) {
    size_t rows = training->examples.rows;
    if (training->order) {
        Random random = random_stream(network->seed, FOR_SHUFFLING, network->epochs);
        random_order(&random, training->order, rows);
    }
    save(network, training->snapshot);
    Optimizer optimizer = network->optimizer;

    Pass pass = {.network = network,
                 .examples = &training->examples,
                 .order = training->order,
                 .goal = GOAL_DELTAS,
                 .loss = network->loss,
                 .training = true};
    double total = 0;
    for (size_t batch = 1; pass.first < rows; pass.first += pass.rows, batch++) {
        pass.rows = smaller(rows - pass.first, training->batch);
        double loss = 0;
        double limit = training->has_started ? training->usual_loss * RUNAWAY_FACTOR : INFINITY;
        if (!step_train(&pass, training->clip, limit, &loss)) {
            if (!network->caller->failed) {
                restore(network, training->snapshot);
                network->optimizer = optimizer;
            }
            return (EpochResult){false, loss, batch};
        }
        if (!training->has_started) training->usual_loss = fmax(training->usual_loss, fabs(loss));
        training->has_started = true;
        total += loss * (double)pass.rows;
    }
    network->epochs++;
    return (EpochResult){true, total / (double)rows, 0};
}
