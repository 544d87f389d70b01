// From the user's rows into the workspace.
#include "program/share.h"

// An example as the rows of a node's value.
static Source positions_of(const Node *node, const Source *from, size_t row) {
    return (Source){{view_row(from->view, row), node->channels * dtype_size(from->dtype)},
                    node->channels,
                    from->dtype};
}

// The rows that it fills need not be padded.
static void gather_rows(const Kernels *k, View to, const Source *from, size_t first, size_t count) {
    if (to.stride == from->columns * k->size)
        k->convert(to.data, view_row(from->view, first), from->dtype, count * from->columns);
    else
        k->gather(to, from, nullptr, first, count);
}

void share_gather_by_example(const Share *share, const Node *node, View to, const Source *from,
                             RowScaler *scale) {
    const Kernels *k = node->kernels;
    size_t examples = share->slice.examples;
    size_t bytes = node->channels * k->size, padding = padded_bytes(k, node->channels) - bytes;
    for (size_t example = 0; example < examples; example++) {
        size_t row = example_at(share, example);
        if (scale) {
            scale(share->program->scaling, view_row(to, example), k->dtype, from, row);
            memset(view_row(to, example) + bytes, 0, padding);
            continue;
        }
        Source rows = positions_of(node, from, row);
        gather_rows(k, view_from_row(to, example * node->positions), &rows, 0, node->positions);
    }
}

// Along one axis, `count` places from `to` on take those from `from` on.
typedef struct {
    size_t to, from, count;
} Overlap;

static Overlap shift_at_random(Random *random, size_t length, size_t most) {
    most = smaller(most, length - 1);
    size_t draw = random_below(random, 2 * most + 1);
    return draw > most ? (Overlap){draw - most, 0, length - (draw - most)}
                       : (Overlap){0, most - draw, length - (most - draw)};
}

static void gather_line(const Kernels *k, View to, const Source *line, Overlap across, bool flips) {
    if (!flips) gather_rows(k, view_from_row(to, across.to), line, across.from, across.count);
    for (size_t i = 0; flips && i < across.count; i++)
        gather_rows(k, view_from_row(to, across.to + i), line, across.from + across.count - 1 - i,
                    1);
}

void share_gather_augmented(const Share *share) {
    const Node *input = share->program->input;
    const Augmentation *augmentation = share->pass->augmentation;
    size_t width = input->shape.sizes[input->shape.rank - 2], height = input->positions / width;
    for (size_t example = 0; example < share->slice.examples; example++) {
        Random random =
            random_stream(share->pass->random_key, FOR_AUGMENTING, share->slice.place + example);
        Overlap down = shift_at_random(&random, height, augmentation->shift);
        Overlap across = shift_at_random(&random, width, augmentation->shift);
        bool flips = augmentation->flips && random_below(&random, 2);
        View to = view_from_row(value_of(input, &share->slice), example * input->positions);
        Source image =
            positions_of(input, &share->pass->examples->inputs, example_at(share, example));
        clear_rows(to, input->positions);
        for (size_t line = 0; line < down.count; line++) {
            Source from = {view_from_row(image.view, (down.from + line) * width), image.columns,
                           image.dtype};
            gather_line(input->kernels, view_from_row(to, (down.to + line) * width), &from, across,
                        flips);
        }
    }
}

// Augmentation may have moved the padding away from the end.
void share_find_padding(const Share *share) {
    const Program *program = share->program;
    const Node *input = program->input;
    Source x = {value_of(input, &share->slice), input->channels, input->kernels->dtype};
    bool *present = program->workspace.present + share->slice.first * program->steps;
    for (size_t example = 0; example < share->slice.examples; example++) {
        bool is_at_end = true;
        for (size_t step = program->steps; step-- > 0;) {
            size_t row = example * program->steps + step;
            if (program->tokens) {
                present[row] = source_get(&x, example, step) != 0;
                continue;
            }
            is_at_end = (is_at_end || share->pass->augmentation) && isnan(source_get(&x, row, 0));
            if (is_at_end) memset(view_row(x.view, row), 0, x.columns * input->kernels->size);
            present[row] = !is_at_end;
        }
    }
}
