#include "core/step.h"

#include <stdalign.h>
#include <stdatomic.h>

// Threads share these jobs by parameters, so each sum has one owner and one order.
typedef struct {
    const Network *network;
    size_t rows;
    char *gradient; // NULL: each piece is used for the update while it is in the cache
    bool add;
    atomic_bool *finite;
} Job;

static void update_span(const Job *job, const char *gradient, size_t offset, size_t bytes) {
    const Network *network = job->network;
    const Optimizer *optimizer = &network->optimizer;
    if (!network->kernels->update[optimizer->id](&optimizer->update, gradient, offset, bytes))
        *job->finite = false;
}

static void work_on_pieces(const void *argument, size_t part, size_t parts) {
    const Job *job = argument;
    const Network *network = job->network;
    size_t start = part_start(network->bytes, part, parts);
    size_t end = part_start(network->bytes, part + 1, parts);
    alignas(WIDEST_VECTOR) char scratch[PIECE_BYTES];
    for (size_t i = 0; i < network->layer_count; i++) {
        const Layer *layer = &network->layers[i];
        for (size_t piece = 0; piece < layer->pieces; piece++) {
            Span span = layer->kind->piece(layer, piece);
            size_t offset = layer->offset + span.offset, middle = offset + span.bytes / 2;
            if (middle < start || middle >= end) continue;
            char *to = job->gradient ? job->gradient + offset : scratch;
            layer->kind->gradient(layer, &network->workspace.stages[i], job->rows, piece, to,
                                  job->add);
            if (!job->gradient) update_span(job, scratch, offset, span.bytes);
        }
    }
}

static void update_share(const void *argument, size_t part, size_t parts) {
    const Job *job = argument;
    size_t lines = divide_up(job->network->bytes, WIDEST_VECTOR);
    size_t start = part_start(lines, part, parts) * WIDEST_VECTOR;
    size_t end = smaller(part_start(lines, part + 1, parts) * WIDEST_VECTOR, job->network->bytes);
    update_span(job, job->gradient + start, start, end - start);
}

static void share_out(Task *task, const Job *job, bool updates) {
    enum { ROWS_WORTH_OF_UPDATING = 16 };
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
        share_out(work_on_pieces, &(Job){pass->network, rows, gradient, add || done > 0, NULL},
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

bool step_train(const Pass *pass, double clip, double limit, double *loss) {
    Network *network = pass->network;
    // A small gradient stays in the cache whole, and one update of it is cheaper than many.
    bool fused =
        clip == 0 && pass->rows <= network->workspace.capacity && network->bytes > PIECE_BYTES;
    *loss = fused ? pass_all(pass) : step_gradient(pass, network->gradient, false);
    if (network->caller->failed || !(fabs(*loss) < limit)) return false;
    if (!fused) return step_update(network, clip);
    return run_update(network, work_on_pieces, (Job){.network = network, .rows = pass->rows}, 1);
}
