#include "core/metrics.h"

#include "core/numbers.h"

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

double metrics_classify(const Pass *pass, double *confusion, size_t classes) {
    Block block = block_of(pass->network);
    double total = 0;
    for (size_t done = 0; done < pass->rows && !pass->network->caller->failed;) {
        size_t rows = pass_block(pass, done, &total);
        for (size_t row = 0; row < rows; row++, done++) {
            size_t actual = metrics_class(&block.targets, row);
            confusion[actual * classes + metrics_class(&block.outputs, row)]++;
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
