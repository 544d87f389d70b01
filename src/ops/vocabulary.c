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
    size_t columns;
} Return;

// Threads divide the columns, so each sum has one order. The steps have long left the cache.
static void sum_steps(const void *argument, size_t part, size_t parts) {
    enum { ROWS_AHEAD = 4 };
    const Return *job = argument;
    const Vocabulary *v = job->vocabulary;
    const Kernels *k = v->embedding->kernels;
    size_t rows = dims_of(v->embedding, job->slice).rows;
    Range columns = panels_of_part(k, job->columns, part, parts);
    size_t count = columns.end - columns.first;
    View sums = from_column(k, v->sums, columns.first),
         steps = from_column(k, job->steps, columns.first);
    for (size_t entry = 0; entry < v->entries; entry++)
        memset(view_row(sums, entry), 0, padded_bytes(k, count));
    for (size_t row = 0; row < rows; row++) {
        for (size_t at = 0; at < count * k->size; at += CACHE_LINE)
            __builtin_prefetch(view_row(steps, row + ROWS_AHEAD) + at, 0, 2);
        k->add_columns(view_from_row(sums, embedding_entry(v->embedding, job->slice, row)),
                       view_from_row(steps, row), (Dims){1, count});
    }
}

void vocabulary_go_back(const Vocabulary *v, const Slice *slice, View steps,
                        const Panels *transposed) {
    const Node *embedding = v->embedding;
    size_t work = dims_of(embedding, slice).rows * transposed->rows;
    size_t panels = panel_count(embedding->kernels, transposed->rows);
    team_run(slice->team, team_parts(slice->team, work, panels), sum_steps,
             &(Return){v, slice, steps, transposed->rows});
    if (wants_delta(embedding, slice))
        panels_multiply_rows(transposed, (Range){0, transposed->rows}, v->sums, v->entries,
                             v->deltas, (View){});
}
