#include "train/metrics.h"

#include "tensor/numbers.h"

size_t metrics_class(const Source *source, size_t row) {
    return source->columns > 1 ? source_argmax(source, row) : source_get(source, row, 0) >= 0.5;
}

// The block that the workspace holds.
typedef struct {
    Source outputs, targets;
} Block;

static Block block_of(const Network *network) {
    const Workspace *workspace = &network->workspace;
    Dtype dtype = network->kernels->dtype;
    return (Block){{workspace->stages[network->layer_count - 1].outputs, network->outputs, dtype},
                   {workspace->targets, network->outputs, dtype}};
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

double metrics_classify(const Pass *pass, Confusion *table, size_t classes) {
    size_t size = metrics_confusions(classes, pass->rows);
    Block block = block_of(pass->network);
    double total = 0;
    for (size_t done = 0; done < pass->rows && !pass->network->caller->failed;) {
        size_t rows = pass_block(pass, done, &total);
        for (size_t row = 0; row < rows; row++, done++) {
            size_t actual = metrics_class(&block.targets, row);
            size_t predicted = metrics_class(&block.outputs, row);
            count_pair(table, size, actual * classes + predicted,
                       (Confusion){(double)actual + 1, (double)predicted + 1, 0});
        }
    }
    return pass_mean(pass, total);
}

double metrics_regress(const Pass *pass, Errors *by_output) {
    Block block = block_of(pass->network);
    double total = 0;
    for (size_t done = 0; done < pass->rows && !pass->network->caller->failed;) {
        size_t rows = pass_block(pass, done, &total);
        for (size_t row = 0; row < rows; row++, done++) {
            double share = 1 / (double)(done + 1);
            for (size_t column = 0; column < block.outputs.columns; column++) {
                Errors *errors = &by_output[column];
                double target = source_get(&pass->examples->targets, pass->first + done, column);
                double miss = scaling_unscale(pass->network->scaling, column,
                                              source_get(&block.outputs, row, column)) -
                              target;
                errors->squared_error += miss * miss;
                errors->absolute_error += fabs(miss);
                double distance = target - errors->mean; // Welford's update, safe on a large offset
                errors->mean += distance * share;
                errors->spread += distance * (target - errors->mean);
            }
        }
    }
    return pass_mean(pass, total);
}
