#include "train/step.h"

#include <stdatomic.h>

enum { ROWS_WORTH_OF_UPDATING = 16 };

// Threads share these jobs by parameters, so each sum has one owner and one order.
typedef struct {
    const Program *program;
    Goal goal;
    size_t examples;
    char *gradient;
    bool add;
    const Optimizer *optimizer; // with one, each piece is used for the update while in the cache
    atomic_bool *finite;
    atomic_size_t *taken; // of the ranges that no thread starts with
} Job;

static void compute_range(const Job *job, size_t part, size_t range, size_t ranges) {
    const Program *program = job->program;
    Sink sink = {.start = part_start(program->gradient_bytes, range, ranges),
                 .end = part_start(program->gradient_bytes, range + 1, ranges),
                 .block = job->gradient,
                 .adds = job->add};
    if (job->optimizer) {
        sink.block += part * PIECE_BYTES;
        sink.update = &job->optimizer->update;
        sink.ignores_zeros = job->optimizer->id == OPTIMIZER_sgd && sink.update->momentum == 0 &&
                             sink.update->weight_decay == 0;
        sink.rule = program->kernels->update[job->optimizer->id];
    }
    pass_sum_deltas(program, job->goal, job->examples, &sink);
    if (sink.overflowed) *job->finite = false;
}

// Much work is cut finely, since equal ranges are not equal work, and cores are not equally busy.
static void compute_share(const void *argument, size_t part, size_t parts) {
    enum { WORK_OF_A_RANGE = 200000, MOST_RANGES_EACH = 16 };
    const Job *job = argument;
    size_t each = job->program->work * job->examples / WORK_OF_A_RANGE;
    if (parts == 1 || each < 2 * parts) {
        compute_range(job, part, part, parts);
        return;
    }
    size_t ranges = smaller(each, MOST_RANGES_EACH * parts);
    for (size_t range = part; range < ranges; range = parts + (*job->taken)++)
        compute_range(job, part, range, ranges);
}

static void update_range(const Job *job, size_t start, size_t end) {
    const Optimizer *optimizer = job->optimizer;
    if (start < end && !job->program->kernels->update[optimizer->id](
                           &optimizer->update, job->gradient + start, start, end - start))
        *job->finite = false;
}

static void update_share(const void *argument, size_t part, size_t parts) {
    const Job *job = argument;
    const Program *program = job->program;
    size_t lines = divide_up(program->bytes, WIDEST_VECTOR);
    size_t start = part_start(lines, part, parts) * WIDEST_VECTOR;
    size_t end = smaller(part_start(lines, part + 1, parts) * WIDEST_VECTOR, program->bytes);
    for (size_t i = 0; program->has_unlearned && i < program->parameters.count; i++) {
        const Node *parameter = program->parameters.nodes[i];
        if (is_learned(parameter)) continue;
        update_range(job, start, smaller(parameter->offset, end));
        start = larger(start, parameter->offset + parameter->bytes);
    }
    update_range(job, start, end);
}

static void share_out(Task *task, Job *job) {
    atomic_size_t taken = 0;
    job->taken = &taken;
    const Program *program = job->program;
    size_t work = program->work * (job->examples + (job->optimizer ? ROWS_WORTH_OF_UPDATING : 0));
    team_run(program->team, team_parts(program->team, work, gradient_pieces(program)), task, job);
}

static bool run_update(Network *network, Task *task, size_t examples, double gradient_scale) {
    Update *update = &network->optimizer.update;
    optimizer_advance(&network->optimizer);
    program_note_change(&network->program);
    update->gradient_scale = gradient_scale;
    update->parameters = network->program.block;
    for (size_t i = 0; i < network->moment_count; i++)
        update->moments[i] = network->moments + i * network->program.bytes;
    atomic_bool finite = true;
    share_out(task, &(Job){&network->program, GOAL_DELTAS, examples, network->gradient, false,
                           &network->optimizer, &finite, nullptr});
    return finite;
}

double step_gradient(const Pass *pass, char *gradient, bool add) {
    if (!add && chain_can_learn(pass)) return pass_by_chain(pass, gradient);
    double total = 0;
    pass_begin_gradient(pass, gradient, add);
    for (size_t done = 0; done < pass->rows;) {
        size_t examples = pass_block(pass, done, &total);
        if (pass->program->caller->failed) return total;
        share_out(compute_share, &(Job){pass->program, pass->goal, examples, gradient,
                                        add || done > 0, nullptr, nullptr, nullptr});
        done += examples;
    }
    pass_end_gradient(pass);
    return pass_mean(pass, total);
}

bool step_update(Network *network, double clip) {
    const Kernels *k = network->program.kernels;
    double scale = 1;
    if (clip > 0) {
        double norm = sqrt(k->squared_norm(network->gradient, network->program.bytes / k->size));
        scale = fmin(clip / (norm + 1e-6), 1); // PyTorch's formula
    }
    return run_update(network, update_share, 0, scale);
}

static bool train(Network *network, const Pass *pass, double clip, double limit, double *loss) {
    const Program *program = pass->program;
    // A small gradient stays in the cache whole, and one update of it is cheaper than many.
    bool by_piece = program->updates_by_piece && clip == 0 &&
                    pass->rows <= program->workspace.capacity && program->bytes > PIECE_BYTES / 2;
    *loss = by_piece ? pass_all(pass) : step_gradient(pass, network->gradient, false);
    if (program->caller->failed || !(fabs(*loss) < limit)) return false;
    return by_piece ? run_update(network, compute_share, pass->rows, 1)
                    : step_update(network, clip);
}

bool step_train(Network *network, const Pass *given, double clip, double limit, double *loss) {
    Program *program = &network->program;
    Pass pass = *given;
    pass.training = true;
    if (program->is_random || pass.augmentation)
        pass.random_key =
            (uint32_t)random_stream(network->seed, FOR_DROPOUT, network->optimizer.steps).state;
    Team *team = program->team;
    size_t work = program->work * (pass.rows + ROWS_WORTH_OF_UPDATING);
    if (!pace_matters(team, work)) return train(network, &pass, clip, limit, loss);
    if (!pace_begin(&network->pace, work)) program->team = nullptr;
    bool stepped = train(network, &pass, clip, limit, loss);
    pace_end(&network->pace, work);
    program->team = team;
    return stepped;
}
