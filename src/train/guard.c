#include "train/guard.h"

#include <string.h>

#include "train/step.h"

// A loss can run away for a long time before it overflows, above all in float64.
static const double RUNAWAY_FACTOR = 1e10;

enum { STEPS_IN_A_STRETCH = 64 }; // so that its snapshot costs about a hundredth of their time

// At most twice it, and a loss may be negative.
static bool is_near(double loss, double lowest) {
    return loss <= lowest + fabs(lowest);
}

void guard_expect(Guard *guard, size_t rows, double scale) {
    if (rows != guard->data_rows || (rows && scale != guard->data_scale)) guard_restart(guard);
    guard->data_rows = rows;
    guard->data_scale = scale;
    double plausible = scale > 1 ? scale * scale : 1;
    if (plausible > guard->plausible_loss) guard->plausible_loss = plausible;
}

void guard_begin(Network *network) {
    Snapshot *snapshot = network->guard.latest;
    char *numbers = snapshot->numbers;
    memcpy(numbers, network->program.block, network->program.bytes);
    if (network->moment_count)
        memcpy(numbers + network->program.bytes, network->moments,
               network->moment_count * network->program.bytes);
    snapshot->optimizer = network->optimizer;
    snapshot->epochs = network->epochs;
    snapshot->epoch_rows = network->epoch_rows;
}

void guard_end(Guard *guard, double mean_loss, double opening_loss) {
    // The rows of a stream may get harder, so there any fall in the loss is a fresh start.
    bool has_fallen = guard->data_rows == 0 && mean_loss < guard->previous_loss &&
                      mean_loss <= guard->plausible_loss;
    if (!guard->has_good || has_fallen || mean_loss < guard->lowest_loss)
        guard->lowest_loss = mean_loss;
    guard->previous_loss = mean_loss;
    if (!is_near(fmin(mean_loss, opening_loss), guard->lowest_loss)) return;
    Snapshot *spare = guard->good;
    guard->good = guard->latest;
    guard->latest = spare;
    guard->has_good = true;
}

static double loss_with(const Pass *pass, Snapshot *snapshot) {
    Pass scoring = *pass;
    scoring.goal = GOAL_LOSS;
    char *parameters = pass->program->block;
    program_attach(pass->program, snapshot->numbers);
    double loss = pass_all(&scoring);
    program_attach(pass->program, parameters);
    return loss;
}

bool guard_step(Network *network, const Pass *pass, double clip, double *loss) {
    Guard *guard = &network->guard;
    double limit = guard->has_seen_loss ? guard->plausible_loss * RUNAWAY_FACTOR : INFINITY;
    bool stepped = step_train(network, pass, clip, limit, loss);
    // If the good weights do as badly, these rows are to blame, and not the training.
    if (fabs(*loss) >= limit && guard->has_good && !pass->program->caller->failed &&
        is_near(fabs(*loss) / 1000, fabs(loss_with(pass, guard->good))))
        stepped = step_train(network, pass, clip, INFINITY, loss);
    if (stepped && !guard->has_seen_loss) {
        guard->plausible_loss = fmax(guard->plausible_loss, fabs(*loss));
        guard->has_seen_loss = true;
    }
    return stepped;
}

void guard_recover(Network *network, const Pass *pass) {
    Guard *guard = &network->guard;
    Snapshot *snapshot = guard->latest;
    if (guard->has_good && !is_near(loss_with(pass, snapshot), loss_with(pass, guard->good)))
        snapshot = guard->good;
    memcpy(network->program.block, snapshot->numbers, network->program.bytes);
    program_note_change(&network->program);
    if (network->moment_count)
        memcpy(network->moments, snapshot->numbers + network->program.bytes,
               network->moment_count * network->program.bytes);
    // The counts go back, but the settings may have changed since.
    Optimizer now = network->optimizer;
    now.update.lr = now.lr;
    network->optimizer = snapshot->optimizer;
    optimizer_configure(&network->optimizer, now.id, &now.update);
    network->epochs = snapshot->epochs;
    network->epoch_rows = snapshot->epoch_rows;
    guard_restart(guard);
}

bool guard_lone_step(Network *network, const Pass *pass, double clip, double scale, double *loss) {
    Guard *guard = &network->guard;
    guard_expect(guard, 0, scale);
    if (guard->steps == 0) {
        guard_begin(network);
        guard->total_loss = 0;
    }
    if (!guard_step(network, pass, clip, loss)) {
        if (!pass->program->caller->failed) guard_recover(network, pass);
        return false;
    }
    guard->total_loss += *loss;
    guard->steps = (guard->steps + 1) % STEPS_IN_A_STRETCH;
    if (guard->steps == 0) guard_end(guard, guard->total_loss / STEPS_IN_A_STRETCH, INFINITY);
    return true;
}
