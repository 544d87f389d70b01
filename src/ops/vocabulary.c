#include "ops/vocabulary.h"

#include "ops/operations.h"

static const Node *table_of(const Node *embedding) {
    return embedding->inputs[1];
}

bool vocabulary_pays(const Node *embedding, size_t examples) {
    return examples * embedding->positions >= 3 * table_of(embedding)->positions;
}

Vocabulary vocabulary_carve(const Node *embedding, size_t columns, Arena *arena) {
    const Kernels *k = embedding->kernels;
    Vocabulary v = {embedding, .entries = table_of(embedding)->positions + 2};
    v.vectors = arena_take_rows(arena, k, (Dims){v.entries, embedding->channels});
    v.sums = arena_take_rows(arena, k, (Dims){v.entries, columns});
    v.deltas = arena_take_rows(arena, k, (Dims){v.entries, embedding->channels});
    return v;
}

void vocabulary_multiply(const Vocabulary *v, const Panels *weights, View bias) {
    for (size_t entry = 0; entry < v->entries; entry++)
        embedding_copy(v->embedding, entry, view_row(v->vectors, entry));
    panels_multiply_rows(weights, (Range){0, v->embedding->channels}, v->vectors, v->entries,
                         v->sums, bias);
}

void vocabulary_look_up(const Vocabulary *v, const Slice *slice, size_t step, View to,
                        size_t bytes) {
    for (size_t example = 0; example < slice->examples; example++) {
        size_t entry =
            embedding_entry(v->embedding, slice, example * v->embedding->positions + step);
        memcpy(view_row(to, example), view_row(v->sums, entry), bytes);
    }
}

typedef struct {
    const Vocabulary *vocabulary;
    const Slice *slice;
    View steps;
    const Panels *transposed;
} Return;

static View every_nth(View rows, size_t first, size_t n) {
    return (View){view_row(rows, first), n * rows.stride};
}

// Threads take the entries in turn, since common tokens often have neighbouring numbers.
static void return_part(const void *argument, size_t part, size_t parts) {
    const Return *job = argument;
    const Vocabulary *v = job->vocabulary;
    const Node *embedding = v->embedding;
    size_t rows = dims_of(embedding, job->slice).rows, columns = job->transposed->rows;
    for (size_t entry = part; entry < v->entries; entry += parts)
        clear_rows(view_from_row(v->sums, entry), 1);
    for (size_t row = 0; row < rows; row++) {
        size_t entry = embedding_entry(embedding, job->slice, row);
        if (entry % parts == part)
            embedding->kernels->add_columns(view_from_row(v->sums, entry),
                                            view_from_row(job->steps, row), (Dims){1, columns});
    }
    if (!wants_delta(embedding, job->slice)) return;
    panels_multiply_rows(job->transposed, (Range){0, columns}, every_nth(v->sums, part, parts),
                         divide_up(v->entries - part, parts), every_nth(v->deltas, part, parts),
                         (View){});
    for (size_t row = 0; row < rows; row++) {
        size_t entry = embedding_entry(embedding, job->slice, row);
        if (entry % parts != part) continue;
        memcpy(view_row(embedding->delta, row), view_row(v->deltas, entry), v->deltas.stride);
        clear_rows(view_from_row(v->deltas, entry), 1);
    }
}

void vocabulary_go_back(const Vocabulary *v, const Slice *slice, View steps,
                        const Panels *transposed) {
    size_t work = dims_of(v->embedding, slice).rows * transposed->rows;
    team_run(slice->team, team_parts(slice->team, work, v->entries), return_part,
             &(Return){v, slice, steps, transposed});
}
