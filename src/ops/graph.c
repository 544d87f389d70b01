// Rows go through a graph in groups of one vector's lanes. For each group, the memo holds every
// NodePart of every node, and then room for the outputs. A node's *gradient* is the gradient by its
// value.
#include "ops/graph.h"

#include <string.h>

#include "tensor/numbers.h"

void graph_carve(Graph *graph, Arena *arena) {
    size_t padded = round_up(graph->connections, WIDEST_VECTOR) * sizeof(uint32_t);
    graph->runs = arena_take(arena, graph->run_count * sizeof(NodeRun));
    graph->output_nodes = arena_take(arena, graph->outputs * sizeof(uint32_t));
    graph->starts = arena_take(arena, (graph->nodes + 2) * sizeof(uint32_t));
    graph->fan_outs = arena_take(arena, graph->nodes * sizeof(uint32_t));
    graph->sources = arena_take(arena, padded);
    graph->targets = arena_take(arena, padded);
    graph->places = arena_take(arena, padded);
}

// A stable counting sort of connections by one of their ends. Leaves where each node's start.
static void sort_by(const uint32_t *ends, const Graph *graph, const uint32_t *order,
                    uint32_t *sorted) {
    uint32_t *next = graph->starts + 1;
    memset(graph->starts, 0, (graph->nodes + 2) * sizeof *next);
    for (size_t c = 0; c < graph->connections; c++) next[ends[c] + 1]++;
    for (size_t node = 1; node <= graph->nodes; node++) next[node] += next[node - 1];
    for (size_t i = 0; i < graph->connections; i++) {
        uint32_t c = order ? order[i] : (uint32_t)i;
        sorted[next[ends[c]]++] = c;
    }
}

// A node adds its sources in the order of computing. So the user's order never changes a result,
// and the newest value is the last one waited for. The padding joins input 0 to itself, whose
// delta stays zero.
void graph_wire(Graph *graph, const uint32_t *from, const uint32_t *to) {
    sort_by(from, graph, NULL, graph->sources);
    sort_by(to, graph, graph->sources, graph->targets);
    for (size_t place = 0; place < graph->connections; place++) {
        uint32_t c = graph->targets[place];
        graph->places[c] = (uint32_t)place;
        graph->sources[place] = from[c];
        graph->targets[place] = to[c];
        graph->fan_outs[from[c]]++;
    }
}

static void plan(Layer *layer) {
    enum { WORK_OF_A_NODE = 12 };
    const Graph *graph = layer->shape;
    layer->count = graph->connections;
    layer->bytes = padded_bytes(layer->kernels, graph->connections);
    layer->work =
        divide_up(2 * graph->connections + WORK_OF_A_NODE * graph->nodes, layer->kernels->lanes);
    layer->memo_columns = NODE_PARTS * graph->nodes + graph->outputs;
    layer->takes_unpadded = true;
    for (size_t run = 0; run < graph->run_count; run++)
        layer->calls_back |= graph->runs[run].activation.id == ACTIVATION_CUSTOM;
}

static Wiring wiring_of(const Layer *layer) {
    const Graph *graph = layer->shape;
    return (Wiring){graph->starts, graph->sources, graph->targets, layer->parameters};
}

// One vector for each node, of the group that starts at a row. NODE_PARTS gives the outputs' room.
static View part_of(const Layer *layer, const Stage *stage, size_t row, NodePart part) {
    const Graph *graph = layer->shape;
    size_t vector = layer->kernels->lanes * layer->kernels->size;
    return (View){view_row(stage->memo, row) + part * graph->nodes * vector, vector};
}

// A lone row has its nodes side by side instead, so that a run is activated at once.
static void forward_single(const Layer *layer, const Stage *stage, const Slice *slice) {
    const Graph *graph = layer->shape;
    const Kernels *k = layer->kernels;
    Wiring wiring = wiring_of(layer);
    char *sums = part_of(layer, stage, 0, NODE_SUMS).data,
         *values = part_of(layer, stage, 0, NODE_VALUES).data;

    memcpy(values, stage->inputs.data, graph->inputs * k->size);
    for (size_t bias = 0; bias < graph->biases; bias++)
        number_set(values, k->dtype, graph->inputs + bias, 1);
    for (const NodeRun *run = graph->runs; run < graph->runs + graph->run_count; run++) {
        size_t at = run->nodes.first * k->size;
        k->sum_single_nodes(&wiring, sums, values, run->nodes);
        activate(k, slice->caller, run->activation, (View){values + at, 0}, (View){sums + at, 0},
                 (Dims){1, run->nodes.end - run->nodes.first});
    }
    const char *results = graph->gives_sums ? sums : values;
    for (size_t i = 0; i < round_up(graph->outputs, k->lanes); i++)
        number_set(stage->sums.data, k->dtype, i,
                   i < graph->outputs ? number_get(results, k->dtype, graph->output_nodes[i]) : 0);
}

static void forward_group(const Layer *layer, const Stage *stage, Caller *caller, size_t row,
                          size_t rows) {
    const Graph *graph = layer->shape;
    const Kernels *k = layer->kernels;
    Wiring wiring = wiring_of(layer);
    View sums = part_of(layer, stage, row, NODE_SUMS),
         values = part_of(layer, stage, row, NODE_VALUES);
    k->transpose(values, view_from_row(stage->inputs, row), (Dims){rows, graph->inputs});
    for (size_t i = 0; i < graph->biases * k->lanes; i++)
        number_set(view_row(values, graph->inputs), k->dtype, i, 1);
    for (const NodeRun *run = graph->runs; run < graph->runs + graph->run_count; run++) {
        size_t first = run->nodes.first;
        k->sum_nodes(&wiring, sums.data, values.data, run->nodes);
        activate(k, caller, run->activation, view_from_row(values, first),
                 view_from_row(sums, first), (Dims){run->nodes.end - first, rows});
    }
    View results = part_of(layer, stage, row, NODE_PARTS);
    Source source = {graph->gives_sums ? sums : values, k->lanes, k->dtype};
    k->gather(results, &source, graph->output_nodes, 0, graph->outputs);
    k->transpose(view_from_row(stage->sums, row), results, (Dims){graph->outputs, rows});
}

static void forward(const Layer *layer, const Stage *stage, const Slice *slice) {
    size_t lanes = layer->kernels->lanes;
    if (slice->rows == 1 && slice->only_outputs) {
        forward_single(layer, stage, slice);
        return;
    }
    for (size_t row = 0; row < slice->rows; row += lanes)
        forward_group(layer, stage, slice->caller, row, smaller(slice->rows - row, lanes));
}

static void backward_group(const Layer *layer, const Stage *stage, Caller *caller, size_t row,
                           size_t rows) {
    const Graph *graph = layer->shape;
    const Kernels *k = layer->kernels;
    Wiring wiring = wiring_of(layer);
    View sums = part_of(layer, stage, row, NODE_SUMS),
         values = part_of(layer, stage, row, NODE_VALUES);
    View deltas = part_of(layer, stage, row, NODE_DELTAS),
         gradients = part_of(layer, stage, row, NODE_GRADIENTS);
    View given = part_of(layer, stage, row, NODE_PARTS);
    memset(deltas.data, 0, (size_t)(given.data - deltas.data));
    k->transpose(given, view_from_row(stage->deltas, row), (Dims){rows, graph->outputs});
    for (size_t i = 0; i < graph->outputs; i++)
        memcpy(view_row(graph->gives_sums ? deltas : gradients, graph->output_nodes[i]),
               view_row(given, i), given.stride);

    for (size_t i = graph->run_count; i-- > 0;) {
        const NodeRun *run = &graph->runs[i];
        size_t first = run->nodes.first;
        differentiate(k, caller, run->activation, view_from_row(gradients, first),
                      view_from_row(sums, first), view_from_row(values, first),
                      (Dims){run->nodes.end - first, rows});
        k->pass_deltas_back(&wiring, deltas.data, gradients.data, run->nodes);
    }
}

// A graph is always the first layer, so nothing wants the gradient by its inputs.
static void backward(const Layer *layer, const Stage *stage, const Slice *slice) {
    size_t lanes = layer->kernels->lanes;
    for (size_t row = 0; row < slice->rows; row += lanes)
        backward_group(layer, stage, slice->caller, row, smaller(slice->rows - row, lanes));
}

static void gradient(const Layer *layer, const Stage *stage, size_t rows, Sink *sink) {
    const Kernels *k = layer->kernels;
    Wiring wiring = wiring_of(layer);
    for (size_t at = 0; at < layer->bytes; at += PIECE_BYTES) {
        size_t bytes = smaller(layer->bytes - at, PIECE_BYTES);
        char *to = sink_open(sink, layer->offset + at, bytes);
        if (!to) continue;
        if (!sink->adds) memset(to, 0, bytes);
        for (size_t row = 0; row < rows; row += k->lanes)
            k->add_wire_gradients(&wiring, to, part_of(layer, stage, row, NODE_VALUES).data,
                                  part_of(layer, stage, row, NODE_DELTAS).data,
                                  (Range){at / k->size, (at + bytes) / k->size});
        sink_close(sink, layer->offset + at, bytes);
    }
}

static Run locate(const Layer *layer, size_t parameter) {
    const Graph *graph = layer->shape;
    return (Run){graph->places[parameter] * layer->kernels->size, 0, 1};
}

// Connections from bias units start at zero.
static void initialise(const Layer *layer, Random *random) {
    const Graph *graph = layer->shape;
    for (const NodeRun *run = graph->runs; run < graph->runs + graph->run_count; run++)
        for (size_t c = graph->starts[run->nodes.first]; c < graph->starts[run->nodes.end]; c++) {
            size_t source = graph->sources[c], target = graph->targets[c];
            if (source >= graph->inputs && source < graph->inputs + graph->biases) continue;
            Init init = init_for_fan(run->init, graph->starts[target + 1] - graph->starts[target],
                                     graph->fan_outs[source]);
            number_set(layer->parameters, layer->kernels->dtype, c, init_draw(init, random));
        }
}

double graph_read(const Layer *layer, const Stage *stage, NodePart part, size_t row, size_t node) {
    size_t lane = row % layer->kernels->lanes;
    return number_get(view_row(part_of(layer, stage, row - lane, part), node),
                      layer->kernels->dtype, lane);
}

const LayerKind graph_layer = {
    .name = "graph",
    .plan = plan,
    .forward = forward,
    .backward = backward,
    .gradient = gradient,
    .locate = locate,
    .initialise = initialise,
};
