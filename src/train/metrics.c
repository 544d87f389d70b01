#include "train/metrics.h"

#include "tensor/numbers.h"

size_t metrics_class(const Source *source, size_t row, double threshold) {
    if (source->columns > 1 && isnan(threshold)) return source_argmax(source, row);
    return source_get(source, row, source->columns > 1) >= (isnan(threshold) ? 0.5 : threshold);
}

static Source outputs_of(const Program *program) {
    return (Source){program->output->value, program->output->channels, program->kernels->dtype};
}

// The class of one row of an example's outputs, from 1; 0 if it has no target.
static size_t actual_class(const Pass *pass, size_t example, size_t step) {
    const Source *targets = &pass->examples->targets;
    const Node *output = pass->program->output;
    if (!pass_counts_step(pass, example, step)) return 0;
    if (targets->columns != pass->program->outputs) {
        double class = source_get(targets, example, step);
        return class >= 1 && class <= (double)output->channels ? (size_t)class : 0;
    }
    Source row = {{view_row(targets->view, example), output->channels * dtype_size(targets->dtype)},
                  output->channels,
                  targets->dtype};
    return metrics_class(&row, step, NAN) + 1;
}

size_t metrics_confusions(size_t classes, size_t rows) {
    return smaller(classes * classes, 2 * rows);
}

static void count_pair(Confusion *table, size_t size, size_t key, Confusion pair) {
    Confusion *cell = &table[key < size ? key : key * 2654435761U % size];
    while (cell->count > 0 && (cell->actual != pair.actual || cell->predicted != pair.predicted))
        cell = cell + 1 < table + size ? cell + 1 : table;
    *cell = (Confusion){pair.actual, pair.predicted, cell->count + 1};
}

double metrics_classify(const Pass *pass, Confusion *table, size_t classes, double threshold) {
    size_t steps = pass->program->output->positions,
           size = metrics_confusions(classes, pass->rows * steps);
    Source outputs = outputs_of(pass->program);
    double total = 0;
    for (size_t done = 0; done < pass->rows && !pass->program->caller->failed;) {
        size_t examples = pass_block(pass, done, &total);
        for (size_t row = 0; row < examples * steps; done++)
            for (size_t step = 0; step < steps; step++, row++) {
                size_t actual = actual_class(pass, pass->first + done, step);
                size_t predicted = metrics_class(&outputs, row, threshold);
                if (actual)
                    count_pair(table, size, (actual - 1) * classes + predicted,
                               (Confusion){(double)actual, (double)predicted + 1, 0});
            }
    }
    return pass_mean(pass, total);
}

// Welford's update is safe on a large offset.
static void add_error(Errors *errors, double output, double target, double share) {
    double miss = output - target, distance = target - errors->mean;
    errors->squared_error += miss * miss;
    errors->absolute_error += fabs(miss);
    errors->mean += distance * share;
    errors->spread += distance * (target - errors->mean);
    errors->count++;
}

double metrics_regress(const Pass *pass, Errors *by_output) {
    Source outputs = outputs_of(pass->program);
    size_t steps = pass->program->output->positions;
    double total = 0;
    for (size_t done = 0; done < pass->rows && !pass->program->caller->failed;) {
        size_t rows = pass_block(pass, done, &total);
        for (size_t row = 0; row < rows * steps; row++) {
            size_t example = pass->first + done + row / steps,
                   first = row % steps * outputs.columns;
            if (!pass_counts_step(pass, example, row % steps)) continue;
            double share = 1 / (by_output[first].count + 1);
            for (size_t channel = 0, column = first; channel < outputs.columns; channel++, column++)
                add_error(&by_output[column],
                          scaling_unscale(pass->program->scaling, column,
                                          source_get(&outputs, row, channel)),
                          source_get(&pass->examples->targets, example, column), share);
        }
        done += rows;
    }
    return pass_mean(pass, total);
}
