#include "train/epoch.h"

EpochResult epoch_run(Network *network, Training *training) {
    size_t rows = training->examples.rows;
    if (training->order) {
        Random random = random_stream(network->seed, FOR_SHUFFLING, network->epochs);
        random_order(&random, training->order, rows);
    }
    Pass pass = network_pass(network, &training->examples, GOAL_DELTAS);
    pass.order = training->order;
    size_t start = training->last_step && network->epoch_rows < rows ? network->epoch_rows : 0;
    guard_expect(&network->guard, rows, training->scale);
    guard_begin(network);
    double total = 0, terms = 0, opening_loss = INFINITY;
    pass.first = start;
    for (size_t batch = 0; pass.first < rows; pass.first += pass.rows, batch++) {
        if (training->last_step && network->optimizer.steps >= training->last_step) break;
        if (batch < training->rate_count) network->optimizer.update.lr = training->rates[batch];
        pass.rows = smaller(rows - pass.first, training->batch);
        double loss = 0;
        if (!guard_step(network, &pass, training->clip, &loss)) {
            pass.first = 0, pass.rows = rows;
            if (!pass.program->caller->failed) guard_recover(network, &pass);
            return (EpochResult){false, loss, batch + 1};
        }
        // New settings may spoil a call's first epoch, though the weights that it found were good.
        if (!training->has_started) opening_loss = loss;
        training->has_started = true;
        total += loss * pass.program->workspace.terms;
        terms += pass.program->workspace.terms;
    }
    double mean = terms > 0 ? total / terms : 0;
    guard_end(&network->guard, mean, opening_loss);
    network->epoch_rows = pass.first % rows;
    network->epochs += pass.first == rows;
    return (EpochResult){true, mean, 0};
}
