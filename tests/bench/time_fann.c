// Times FANN, called from C: time_fann FOLDER train|forward ACTIVATION ROWS WIDTH...
// Prints the best seconds for all rows, and then the first row's outputs before any training.
#include <floatfann.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "threads/pool.h"

enum { MOST_LAYERS = 32, IDX_HEADER = 12, TURNS = 12 };
static constexpr double TURN = 0.05; // seconds, as in timing.lua

// The files are big-endian IDX matrices.
static float *read_floats(const char *folder, const char *name, size_t count) {
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "rb");
    float *numbers = calloc(count + 1, sizeof *numbers);
    if (!file || !numbers || fseek(file, IDX_HEADER, SEEK_SET) != 0) abort();
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = 0;
        if (fread(&bits, sizeof bits, 1, file) != 1) abort();
        bits = __builtin_bswap32(bits);
        memcpy(&numbers[i], &bits, sizeof bits);
    }
    (void)fclose(file);
    return numbers;
}

// FANN keeps each unit's weights together, with its bias last.
static void set_weights(struct fann *net, const unsigned *widths, int layers, const float *given) {
    float *to = net->weights;
    for (int layer = 1; layer < layers; layer++) {
        unsigned inputs = widths[layer - 1] + 1, outputs = widths[layer];
        for (unsigned output = 0; output < outputs; output++)
            for (unsigned input = 0; input < inputs; input++)
                *to++ =
                    given[input * outputs + output]; // NOLINT(clang-analyzer-security.ArrayBound)
        given += inputs * outputs;
    }
}

static bool wait_for_turn() {
    char answer[16];
    (void)puts("turn"), (void)fflush(stdout);
    return fgets(answer, sizeof answer, stdin) && strcmp(answer, "enough\n") != 0;
}

int main(int argc, char **argv) {
    unsigned widths[MOST_LAYERS];
    int layers = argc - 5;
    if (layers < 2 || layers > MOST_LAYERS) return EXIT_FAILURE;
    for (int i = 0; i < layers; i++) widths[i] = (unsigned)strtoul(argv[5 + i], nullptr, 10);
    size_t rows = strtoul(argv[4], nullptr, 10), inputs = widths[0], outputs = widths[layers - 1];
    int trains = strcmp(argv[2], "train") == 0, is_tanh = strcmp(argv[3], "tanh") == 0;

    struct fann *net = fann_create_standard_array((unsigned)layers, widths);
    fann_set_activation_function_hidden(net, is_tanh ? FANN_SIGMOID_SYMMETRIC : FANN_SIGMOID);
    fann_set_activation_steepness_hidden(net, is_tanh ? 1 : 0.5F);
    fann_set_activation_function_output(net, FANN_LINEAR);
    fann_set_activation_steepness_output(net, 1);
    fann_set_training_algorithm(net, FANN_TRAIN_INCREMENTAL);
    fann_set_train_error_function(net, FANN_ERRORFUNC_LINEAR);
    fann_set_learning_rate(net, 0.001F);
    float *weights = read_floats(argv[1], "parameters", net->total_connections);
    float *x = read_floats(argv[1], "x", rows * inputs);
    float *y = read_floats(argv[1], "y", trains ? rows * outputs : 0);

    size_t repeats = 1 + 20000000 / (rows * (net->total_connections + 100));
    double best = 1e9;
    for (int turn = 0; turn < TURNS && wait_for_turn(); turn++)
        for (double end = clock_seconds() + TURN; clock_seconds() < end;) {
            set_weights(net, widths, layers, weights);
            double start = clock_seconds();
            for (size_t repeat = 0; repeat < repeats; repeat++)
                for (size_t row = 0; row < rows; row++)
                    if (trains)
                        fann_train(net, x + row * inputs, y + row * outputs);
                    else
                        fann_run(net, x + row * inputs);
            best = fmin(best, (clock_seconds() - start) / (double)repeats);
        }
    set_weights(net, widths, layers, weights);
    printf("%.9g", best);
    for (size_t i = 0; i < outputs; i++) printf(" %.9g", fann_run(net, x)[i]);
    free(weights), free(x), free(y);
    fann_destroy(net);
}
