#include "tensor/tensor.h"

#include <math.h>
#include <string.h>

#include "tensor/panels.h"

enum { BLOCK_BYTES = 1 << 14 };

static size_t block_rows(const Kernels *k, const Tensor *tensor) {
    return smaller(BLOCK_BYTES / padded_bytes(k, tensor->columns) + 1, tensor->rows);
}

static bool is_column(const Tensor *tensor, const Tensor *result) {
    return tensor->rows > 1 && tensor->columns < result->columns;
}

static void combine_by_rows(const Kernels *k, Operator operation, const Tensor *result,
                            const Tensor *a, const Tensor *b) {
    for (size_t row = 0; row < result->rows; row++)
        k->combine(operation, view_row(tensor_view(result), row),
                   view_row(tensor_view(a), a->rows > 1 ? row : 0), a->columns > 1,
                   view_row(tensor_view(b), b->rows > 1 ? row : 0), b->columns > 1,
                   result->columns);
}

void tensor_combine(const Kernels *k, Operator operation, const Tensor *result, const Tensor *a,
                    const Tensor *b) {
    size_t count = tensor_count(result), a_count = tensor_count(a), b_count = tensor_count(b);
    if (is_column(a, result) || is_column(b, result)) {
        combine_by_rows(k, operation, result, a, b);
        return;
    }
    const Tensor *row = a_count != count && a_count > 1   ? a
                        : b_count != count && b_count > 1 ? b
                                                          : nullptr;
    if (!row) {
        k->combine(operation, result->data, a->data, a_count > 1, b->data, b_count > 1, count);
        return;
    }
    // A short row is repeated, so that the kernel works on long runs.
    alignas(WIDEST_VECTOR) char repeated[BLOCK_BYTES + SLACK];
    size_t row_bytes = row->columns * k->size,
           copies = smaller(BLOCK_BYTES / row_bytes, result->rows);
    if (copies > k->lanes) copies -= copies % k->lanes; // so that each run starts on a whole vector
    for (size_t i = 0; i < copies; i++) memcpy(repeated + i * row_bytes, row->data, row_bytes);
    const char *same = copies ? repeated : row->data;
    size_t run = larger(copies, 1) * row->columns;
    for (size_t done = 0; done < count; done += run) {
        size_t at = done * k->size;
        k->combine(operation, result->data + at, row == a ? same : a->data + at, 1,
                   row == b ? same : b->data + at, 1, smaller(run, count - done));
    }
}

void tensor_transpose(const Kernels *k, const Tensor *result, const Tensor *tensor) {
    enum { SIDE = 32 };
    alignas(WIDEST_VECTOR) char storage[SIDE * SIDE * sizeof(double)];
    View square = {storage, SIDE * k->size}, from = tensor_view(tensor), to = tensor_view(result);
    for (size_t row = 0; row < tensor->rows; row += SIDE)
        for (size_t column = 0; column < tensor->columns; column += SIDE) {
            Dims dims = {smaller(tensor->rows - row, SIDE),
                         smaller(tensor->columns - column, SIDE)};
            k->transpose(square, (View){view_row(from, row) + column * k->size, from.stride}, dims);
            k->unpad((View){view_row(to, column) + row * k->size, to.stride}, square,
                     (Dims){dims.columns, dims.rows});
        }
}

typedef struct {
    const Tensor *result, *a;
    Panels b;
    View sums; // MATMUL_ROWS for each thread
} Matmul;

enum { MATMUL_ROWS = 96 };

static void multiply_share(const void *argument, size_t part, size_t parts) {
    const Matmul *job = argument;
    View sums = view_from_row(job->sums, part * MATMUL_ROWS);
    size_t end = part_start(job->a->rows, part + 1, parts);
    for (size_t row = part_start(job->a->rows, part, parts); row < end; row += MATMUL_ROWS) {
        Dims dims = {smaller(end - row, MATMUL_ROWS), job->result->columns};
        View a = view_from_row(tensor_view(job->a), row);
        panels_multiply(&(PanelProduct){job->b, a, sums, dims.rows, .bias = nullptr}, 0, 1);
        job->b.kernels->unpad(view_from_row(tensor_view(job->result), row), sums, dims);
    }
}

void tensor_matmul(const Kernels *k, Team *team, const Tensor *result, const Tensor *a,
                   const Tensor *b, Arena *arena) {
    size_t work = tensor_count(a) * divide_up(b->columns, k->lanes);
    size_t parts = team_parts(team, work, divide_up(a->rows, MATMUL_ROWS));
    Matmul job = {result, a, {k, nullptr, b->rows, b->columns}, {0}};
    job.b.data = arena_take(arena, b->rows * padded_bytes(k, b->columns));
    job.sums = arena_take_rows(arena, k, (Dims){smaller(a->rows, MATMUL_ROWS) * parts, b->columns});
    if (!arena->base) return;
    for (size_t first = 0; first < b->columns; first += panel_width(k)) {
        Source strip = tensor_source(b);
        strip.view.data += first * k->size;
        strip.columns = panel_columns(&job.b, first);
        k->gather(panels_at(&job.b, 0, first), &strip, nullptr, 0, b->rows);
    }
    team_run(team, parts, multiply_share, &job);
}

void tensor_activate(const Kernels *k, ActivationId id, const Tensor *result, const Tensor *sums,
                     Arena *arena) {
    if (id != ACTIVATION_softmax) { // one long row, whose padding falls into the slack
        if (arena->base)
            k->activate[id](tensor_view(result), tensor_view(sums), (Dims){1, tensor_count(sums)});
        return;
    }
    size_t block = block_rows(k, sums);
    View scratch = arena_take_rows(arena, k, (Dims){block, sums->columns});
    Source source = tensor_source(sums);
    for (size_t row = 0; arena->base && row < sums->rows; row += block) {
        Dims dims = {smaller(sums->rows - row, block), sums->columns};
        k->gather(scratch, &source, nullptr, row, dims.rows);
        k->activate[id](scratch, scratch, dims);
        k->unpad(view_from_row(tensor_view(result), row), scratch, dims);
    }
}

// Every loss is a sum over single numbers, so the rows' ends do not matter.
double tensor_loss(const Kernels *k, LossId id, const Tensor *predicted, const Tensor *targets) {
    enum { RUN = 256 };
    double unused_slopes[RUN];
    View deltas = {(char *)unused_slopes, 0};
    size_t count = tensor_count(predicted);
    double total = 0;
    for (size_t done = 0; done < count; done += RUN) {
        double loss = 0;
        View p = {predicted->data + done * k->size, 0}, y = {targets->data + done * k->size, 0};
        k->compare[id](&(Comparison){{1, smaller(count - done, RUN)}, p, p, y, deltas, 0, &loss});
        total += loss;
    }
    return total;
}

size_t tensor_argmax(const Kernels *k, const Tensor *tensor) {
    size_t count = tensor_count(tensor), best = k->argmax(tensor->data, count);
    return best < count ? best
                        : source_argmax(&(Source){{tensor->data, 0}, count, tensor->dtype}, 0);
}

typedef struct {
    const Kernels *kernels;
    const Tensor *tensor;
    Extent *extents; // of each run
    size_t runs;
} Survey;

static void survey_share(const void *argument, size_t part, size_t parts) {
    const Survey *job = argument;
    size_t count = tensor_count(job->tensor);
    for (size_t run = part; run < job->runs; run += parts) {
        size_t first = part_start(count, run, job->runs);
        job->extents[run] = job->kernels->extent(job->tensor->data + first * job->kernels->size,
                                                 part_start(count, run + 1, job->runs) - first);
    }
}

Extent tensor_extent(const Kernels *k, Team *team, const Tensor *tensor) {
    enum { MOST_RUNS = 8 }; // which is enough to keep the memory busy
    Extent extents[MOST_RUNS] = {};
    size_t runs = team_parts(team, tensor_count(tensor) / k->lanes, MOST_RUNS);
    team_run(team, runs, survey_share, &(Survey){k, tensor, extents, runs});
    Extent all = extents[0];
    for (const Extent *more = extents + 1; more < extents + runs; more++)
        all = (Extent){fmin(all.lowest, more->lowest), fmax(all.highest, more->highest),
                       all.has_nan || more->has_nan};
    return all;
}
