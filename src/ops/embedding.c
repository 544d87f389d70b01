// embedding(tokens, table): a new last axis, with each token's row of the table. Token 0 gives
// zeros, and one that the table lacks gives NaN.
#include "ops/operations.h"
#include "ops/shared.h"

enum { TOKENS, TABLE };
static constexpr size_t NO_ROW = SIZE_MAX;

static const char *infer(Node *node) {
    node->shape = node->inputs[TOKENS]->shape;
    if (node->inputs[TABLE]->shape.rank != 2 || node->shape.rank == MOST_AXES)
        return "it needs a table with a row for each token, and a spare axis";
    node->shape.sizes[node->shape.rank++] = node->inputs[TABLE]->channels;
    return nullptr;
}

// The table's gradient goes to the sink in pieces of whole rows, or of part of a very long one.
static size_t rows_in_piece(const Node *node) {
    return larger(PIECE_BYTES / 8 / node_row_bytes(node), 1);
}

typedef struct {
    View by_entry; // the deltas, while a user stands in
    // Each piece has a list of the rows that fall in it: first the lists' heads, then their links.
    size_t lists[];
} Tables;

static size_t carve(Node *node, size_t examples, Arena *arena) {
    size_t pieces = divide_up(node->inputs[TABLE]->positions, rows_in_piece(node));
    node->tables =
        arena_take(arena, sizeof(Tables) + (pieces + examples * node->positions) * sizeof(size_t));
    if (node->tables) embedding_stand_in(node, (View){});
    return 0;
}

void embedding_stand_in(const Node *node, View deltas) {
    ((Tables *)node->tables)->by_entry = deltas;
}

static View by_entry(const Node *node) {
    return ((const Tables *)node->tables)->by_entry;
}

static size_t entry_at(const Node *node, View tokens, size_t row) {
    size_t columns = node->inputs[TOKENS]->channels, kinds = node->inputs[TABLE]->positions;
    double token = number_get(view_row(tokens, row / columns), node->kernels->dtype, row % columns);
    return token == 0 || (token >= 1 && token <= (double)kinds) ? (size_t)token : kinds + 1;
}

size_t embedding_entry(const Node *node, const Slice *slice, size_t row) {
    return entry_at(node, value_of(node->inputs[TOKENS], slice), row);
}

// From 0, or else NO_ROW.
static size_t table_row(const Node *node, size_t entry) {
    return entry >= 1 && entry <= node->inputs[TABLE]->positions ? entry - 1 : NO_ROW;
}

static size_t token_at(const Node *node, size_t row) {
    return table_row(node,
                     by_entry(node).data ? row : entry_at(node, node->inputs[TOKENS]->value, row));
}

void embedding_copy(const Node *node, size_t entry, char *to) {
    if (table_row(node, entry) != NO_ROW) {
        memcpy(to, view_row(node->inputs[TABLE]->value, entry - 1), node_row_bytes(node));
        return;
    }
    memset(to, 0, node_row_bytes(node));
    for (size_t i = 0; entry > 0 && i < node->channels; i++)
        number_set(to, node->kernels->dtype, i, NAN);
}

static void forward(const Node *node, const Slice *slice) {
    if (by_entry(node).data) return;
    View to = value_of(node, slice), tokens = value_of(node->inputs[TOKENS], slice);
    for (size_t row = 0; row < dims_of(node, slice).rows; row++)
        embedding_copy(node, entry_at(node, tokens, row), view_row(to, row));
}

// Some columns of some rows of the table, which lie together.
typedef struct {
    size_t first_row, column, offset, bytes;
} Piece;

static void send_piece(const Node *node, Piece piece, const size_t *links, size_t row, Sink *sink) {
    const Kernels *k = node->kernels;
    View to = {sink_open(sink, piece.offset, piece.bytes), padded_bytes(k, node->channels)};
    if (!to.data || (row == NO_ROW && sink->ignores_zeros)) return;
    if (!sink->adds && node->inputs[TABLE]->has_one_user) memset(to.data, 0, piece.bytes);
    View deltas = by_entry(node).data ? by_entry(node) : node->delta;
    for (; row != NO_ROW; row = links[row])
        k->add_columns(view_from_row(to, token_at(node, row) - piece.first_row),
                       from_column(k, view_from_row(deltas, row), piece.column),
                       (Dims){1, smaller(to.stride, piece.bytes) / k->size});
    sink_close(sink, piece.offset, piece.bytes);
}

static void gradient(const Node *node, size_t examples, Sink *sink) {
    const Node *table = node->inputs[TABLE];
    size_t together = rows_in_piece(node), stride = node_row_bytes(node);
    size_t pieces = divide_up(table->positions, together), *heads = ((Tables *)node->tables)->lists,
           *links = heads + pieces;
    size_t rows = by_entry(node).data ? 1 + table->positions : examples * node->positions;
    // A thread has the rows that start in its part, so that no list has two writers.
    size_t first = divide_up(sink->start - smaller(sink->start, table->offset), together * stride);
    size_t end = smaller(
        divide_up(sink->end - smaller(sink->end, table->offset), together * stride), pieces);
    if (!table->depends || first >= end) return;
    for (size_t piece = first; piece < end; piece++) heads[piece] = NO_ROW;
    for (size_t row = rows; row-- > 0;) {
        size_t piece = token_at(node, row) / together;
        if (piece >= first && piece < end) links[row] = heads[piece], heads[piece] = row;
    }
    Sink own = *sink;
    own.start = 0, own.end = SIZE_MAX;
    for (size_t piece = first; piece < end; piece++) {
        size_t row = piece * together, bytes = smaller(table->positions - row, together) * stride;
        for (size_t done = 0; done < bytes; done += PIECE_BYTES)
            send_piece(node,
                       (Piece){row, done / node->kernels->size, table->offset + row * stride + done,
                               smaller(bytes - done, PIECE_BYTES)},
                       links, heads[piece], &own);
    }
    sink->overflowed = own.overflowed;
}

const Operation embedding_operation = {
    "embedding",
    .fewest_inputs = 2,
    .most_inputs = 2,
    .traits = PER_EXAMPLE | SPARES_VALUE | NEVER_TILED,
    .weight_inputs = 1 << TABLE,
    .fixed_inputs = 1 << TOKENS,
    .infer = infer,
    .carve = carve,
    .forward = forward,
    .gradient = gradient,
};
