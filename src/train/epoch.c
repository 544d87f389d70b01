#include "train/epoch.h"

EpochResult epoch_run(Network *network, Training *training) {
    size_t rows = training->examples.rows;
    if (training->order) {
        Random random = random_stream(network->seed, FOR_SHUFFLING, network->epochs);
        random_order(&random, training->order, rows);
    }
    Pass pass = {.network = network,
                 .examples = &training->examples,
                 .order = training->order,
                 .goal = GOAL_DELTAS,
                 .loss = network->loss,
                 .training = true};
    guard_expect(&network->guard, rows, training->scale);
    guard_begin(&pass);
    double total = 0, opening_loss = INFINITY;
    for (size_t batch = 1; pass.first < rows; pass.first += pass.rows, batch++) {
        pass.rows = smaller(rows - pass.first, training->batch);
        double loss = 0;
        if (!guard_step(&pass, training->clip, &loss)) {
            pass.first = 0, pass.rows = rows;
            if (!network->caller->failed) guard_recover(&pass);
            return (EpochResult){false, loss, batch};
        }
        // New settings may spoil a call's first epoch, though the weights that it found were good.
        if (!training->has_started) opening_loss = loss;
        training->has_started = true;
        total += loss * (double)pass.rows;
    }
    guard_end(&network->guard, total / (double)rows, opening_loss);
    network->epochs++;
    return (EpochResult){true, total / (double)rows, 0};
}
