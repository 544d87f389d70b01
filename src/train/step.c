#include "train/step.h"

#include <stdatomic.h>

enum {
    ROWS_WORTH_OF_UPDATING = 16,
    WORK_THAT_SURELY_GAINS = 1500000, // from threads, in a step
};

// Threads share these jobs by parameters, so each sum has one owner and one order.
typedef struct {
    const Network *network;
    size_t rows;
    char *gradient; // NULL: each piece is used for the update while it is in the cache
    bool add;
    atomic_bool *finite;
} Job;

static void compute_share(const void *argument, size_t part, size_t parts) {
    const Job *job = argument;
    const Network *network = job->network;
    Sink sink = {.start = part_start(network->bytes, part, parts),
                 .end = part_start(network->bytes, part + 1, parts),
                 .block = job->gradient ? job->gradient : network->gradient + part * PIECE_BYTES,
                 .adds = job->add,
                 .kernels = network->kernels,
                 .optimizer = job->gradient ? NULL : &network->optimizer};
    for (size_t i = 0; i < network->layer_count; i++) {
        const Layer *layer = &network->layers[i];
        if (layer->count)
            layer->kind->gradient(layer, &network->workspace.stages[i], job->rows, &sink);
    }
    if (sink.overflowed) *job->finite = false;
}

static void update_share(const void *argument, size_t part, size_t parts) {
    const Job *job = argument;
    const Network *network = job->network;
    const Optimizer *optimizer = &network->optimizer;
    size_t lines = divide_up(network->bytes, WIDEST_VECTOR);
    size_t start = part_start(lines, part, parts) * WIDEST_VECTOR;
    size_t end = smaller(part_start(lines, part + 1, parts) * WIDEST_VECTOR, network->bytes);
    if (!network->kernels->update[optimizer->id](&optimizer->update, job->gradient + start, start,
                                                 end - start))
        *job->finite = false;
}

static void share_out(Task *task, const Job *job, bool updates) {
    const Network *network = job->network;
    size_t work = network->work * (job->rows + (updates ? ROWS_WORTH_OF_UPDATING : 0));
    size_t most_parts = divide_up(network->bytes, PIECE_BYTES);
    team_run(network->team, team_parts(network->team, work, most_parts), task, job);
}

static bool run_update(Network *network, Task *task, Job job, double gradient_scale) {
    Update *update = &network->optimizer.update;
    optimizer_advance(&network->optimizer);
    update->gradient_scale = gradient_scale;
    update->parameters = network->parameters;
    for (size_t i = 0; i < network->moment_count; i++)
        update->moments[i] = network->moments + i * network->bytes;
    atomic_bool finite = true;
    job.finite = &finite;
    share_out(task, &job, true);
    return finite;
}

double step_gradient(const Pass *pass, char *gradient, bool add) {
    double total = 0;
    for (size_t done = 0; done < pass->rows;) {
        size_t rows = pass_block(pass, done, &total);
        if (pass->network->caller->failed) break;
        share_out(compute_share, &(Job){pass->network, rows, gradient, add || done > 0, NULL},
                  false);
        done += rows;
    }
    return pass_mean(pass, total);
}

bool step_update(Network *network, double clip) {
    const Kernels *k = network->kernels;
    double scale = 1;
    if (clip > 0) {
        double norm = sqrt(k->sum_of_squares(network->gradient, network->bytes / k->size));
        scale = fmin(clip / (norm + 1e-6), 1); // PyTorch's formula
    }
    return run_update(network, update_share,
                      (Job){.network = network, .gradient = network->gradient}, scale);
}

static bool train(const Pass *pass, double clip, double limit, double *loss) {
    Network *network = pass->network;
    // A small gradient stays in the cache whole, and one update of it is cheaper than many.
    bool fused =
        clip == 0 && pass->rows <= network->workspace.capacity && network->bytes > PIECE_BYTES / 2;
    *loss = fused ? pass_all(pass) : step_gradient(pass, network->gradient, false);
    if (network->caller->failed || !(fabs(*loss) < limit)) return false;
    if (!fused) return step_update(network, clip);
    return run_update(network, compute_share, (Job){.network = network, .rows = pass->rows}, 1);
}

bool step_train(const Pass *pass, double clip, double limit, double *loss) {
    Network *network = pass->network;
    Team *team = network->team;
    size_t work = network->work * (pass->rows + ROWS_WORTH_OF_UPDATING);
    if (team_parts(team, work, 2) == 1 || work >= WORK_THAT_SURELY_GAINS)
        return train(pass, clip, limit, loss);
    if (!pace_begin(&network->pace)) network->team = NULL;
    bool stepped = train(pass, clip, limit, loss);
    pace_end(&network->pace, pass->rows);
    network->team = team;
    return stepped;
}
