#include "train/epoch.h"

#include "threads/float_mode.h"

// A small batch is over before a gather could fetch ahead for itself.
static void fetch_next_batch(const Pass *pass) {
    enum { SMALL = 16 };
    const Examples *examples = pass->examples;
    size_t first = pass->first + pass->rows, end = smaller(first + pass->rows, examples->rows);
    for (size_t i = first; pass->order && pass->rows <= SMALL && i < end; i++) {
        const char *inputs = view_row(examples->inputs.view, pass->order[i]);
        __builtin_prefetch(inputs), __builtin_prefetch(inputs + WIDEST_VECTOR - 1);
        __builtin_prefetch(view_row(examples->targets.view, pass->order[i]));
    }
}

EpochResult epoch_run(Network *network, Training *training) {
    size_t rows = training->examples.rows;
    if (training->order && training->ordered_for != network->epochs + 1) {
        training->ordered_for = network->epochs + 1;
        Random random = random_stream(network->seed, FOR_SHUFFLING, network->epochs);
        random_order(&random, training->order, rows);
    }
    Pass pass = network_pass(network, &training->examples, GOAL_DELTAS);
    pass.order = training->order;
    if (training->augmentation.shift || training->augmentation.flips)
        pass.augmentation = &training->augmentation;
    size_t start = training->last_step && network->epoch_rows < rows ? network->epoch_rows : 0;
    guard_expect(&network->guard, rows, training->scale);
    guard_begin(network);
    double total = 0, terms = 0, opening_loss = INFINITY;
    pass.first = start;
    for (size_t batch = 0; pass.first < rows; pass.first += pass.rows, batch++) {
        if (training->last_step && network->optimizer.steps >= training->last_step) break;
        if (batch < training->rate_count) network->optimizer.update.lr = training->rates[batch];
        pass.rows = smaller(rows - pass.first, training->batch);
        pass.is_remnant = pass.rows == 1 && training->batch > 1;
        fetch_next_batch(&pass);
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

typedef struct {
    const Learner *learners;
    size_t count;
    const double *rates;
    size_t steps;
    atomic_size_t *next;
} Together;

static void ignore_poll(Caller *) {}

static void learn_alone(const Learner *learner, const double *rates, size_t steps) {
    Network *network = learner->network;
    Training *training = learner->training;
    Program *program = &network->program;
    Team *team = program->team;
    Caller *caller = program->caller;
    program->team = nullptr, program->caller = &(Caller){.poll = ignore_poll};
    training->last_step = network->optimizer.steps + steps;
    do {
        training->rate_count = training->last_step - network->optimizer.steps;
        training->rates = rates + steps - training->rate_count;
    } while (training->rate_count > 0 && epoch_run(network, training).finished);
    network->optimizer.update.lr = network->optimizer.lr;
    program->team = team, program->caller = caller;
}

static void learn_in_turn(const void *argument, size_t, size_t) {
    const Together *job = argument;
    FloatMode mode = float_mode_flush();
    for (size_t i = (*job->next)++; i < job->count; i = (*job->next)++)
        learn_alone(&job->learners[i], job->rates, job->steps);
    float_mode_restore(mode);
}

void epochs_together(Team *team, const Learner *learners, size_t count, const double *rates,
                     size_t steps) {
    atomic_size_t next = 0;
    team_run(team, smaller(team->threads, count), learn_in_turn,
             &(Together){learners, count, rates, steps, &next});
}
