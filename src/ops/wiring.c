// Rows go through a graph in groups of one vector's lanes. For each group, the memo holds every
// NodePart of every node, and then room for the outputs. NODE_GRADIENTS are by the values.
#include "ops/wiring.h"

#include <string.h>

#include "ops/operations.h"
#include "ops/shared.h"

void graph_carve(Graph *graph, Arena *arena) {
    size_t padded = round_up(graph->connections, WIDEST_VECTOR) * sizeof(uint32_t);
    graph->runs = arena_take(arena, graph->run_count * sizeof(NodeRun));
    graph->output_nodes = arena_take(arena, graph->outputs * sizeof(uint32_t));
    graph->starts = arena_take(arena, (graph->nodes + 2) * sizeof(uint32_t));
    graph->fan_outs = arena_take(arena, graph->nodes * sizeof(uint32_t));
    graph->sources = arena_take(arena, padded);
    graph->targets = arena_take(arena, padded);
    graph->places = arena_take(arena, padded);
    graph->connections_at = arena_take(arena, padded);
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
    sort_by(from, graph, nullptr, graph->sources);
    sort_by(to, graph, graph->sources, graph->targets);
    for (size_t place = 0; place < graph->connections; place++) {
        uint32_t c = graph->targets[place];
        graph->places[c] = (uint32_t)place;
        graph->connections_at[place] = c;
        graph->sources[place] = from[c];
        graph->targets[place] = to[c];
        graph->fan_outs[from[c]]++;
    }
}

static const char *infer(Node *node) {
    const Graph *graph = node->graph;
    if (!graph) return "it needs a graph";
    if (!shapes_equal(&node->inputs[0]->shape, &(Shape){1, {graph->inputs}}))
        return "a graph takes one number for each of its inputs";
    if (!shapes_equal(&node->inputs[1]->shape, &(Shape){1, {graph->connections}}))
        return "a graph needs a weight for each connection";
    for (size_t run = 0; run < graph->run_count; run++)
        node->calls_back |= graph->runs[run].activation.id == ACTIVATION_CUSTOM;
    node->shape = (Shape){1, {graph->outputs}};
    return nullptr;
}

static void plan(Node *node, Node *weights) {
    enum { WORK_OF_A_NODE = 12 };
    const Graph *graph = node->graph;
    weights->layout = LAYOUT_WIRED;
    weights->places = graph->places;
    node->work =
        divide_up(2 * graph->connections + WORK_OF_A_NODE * graph->nodes, node->kernels->lanes);
    node->memo_columns = NODE_PARTS * graph->nodes + graph->outputs;
}

static Wiring wiring_of(const Node *node) {
    const Graph *graph = node->graph;
    return (Wiring){graph->starts, graph->sources, graph->targets, node->inputs[1]->value.data};
}

// One vector for each node, of the group that starts at a row. NODE_PARTS gives the outputs' room.
static View part_of(const Node *node, size_t row, NodePart part) {
    const Graph *graph = node->graph;
    size_t vector = node->kernels->lanes * node->kernels->size;
    return (View){view_row(node->memo, row) + part * graph->nodes * vector, vector};
}

// A lone row has its nodes side by side instead, so that a run is activated at once.
static void forward_single(const Node *node, const Slice *slice) {
    const Graph *graph = node->graph;
    const Kernels *k = node->kernels;
    Wiring wiring = wiring_of(node);
    char *sums = part_of(node, slice->first, NODE_SUMS).data,
         *values = part_of(node, slice->first, NODE_VALUES).data;

    memcpy(values, value_of(node->inputs[0], slice).data, graph->inputs * k->size);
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
        number_set(value_of(node, slice).data, k->dtype, i,
                   i < graph->outputs ? number_get(results, k->dtype, graph->output_nodes[i]) : 0);
}

static void forward_group(const Node *node, Caller *caller, size_t row, size_t rows) {
    const Graph *graph = node->graph;
    const Kernels *k = node->kernels;
    Wiring wiring = wiring_of(node);
    View sums = part_of(node, row, NODE_SUMS), values = part_of(node, row, NODE_VALUES);
    k->transpose(values, view_from_row(node->inputs[0]->value, row), (Dims){rows, graph->inputs});
    for (size_t i = 0; i < graph->biases * k->lanes; i++)
        number_set(view_row(values, graph->inputs), k->dtype, i, 1);
    for (const NodeRun *run = graph->runs; run < graph->runs + graph->run_count; run++) {
        size_t first = run->nodes.first;
        k->sum_nodes(&wiring, sums.data, values.data, run->nodes);
        activate(k, caller, run->activation, view_from_row(values, first),
                 view_from_row(sums, first), (Dims){run->nodes.end - first, rows});
    }
    View results = part_of(node, row, NODE_PARTS);
    Source source = {graph->gives_sums ? sums : values, k->lanes, k->dtype};
    k->gather(results, &source, graph->output_nodes, 0, graph->outputs);
    k->transpose(view_from_row(node->value, row), results, (Dims){graph->outputs, rows});
}

static void forward(const Node *node, const Slice *slice) {
    size_t lanes = node->kernels->lanes;
    if (slice->examples == 1 && slice->only_outputs) {
        forward_single(node, slice);
        return;
    }
    for (size_t row = slice->first, end = row + slice->examples; row < end; row += lanes)
        forward_group(node, slice->caller, row, smaller(end - row, lanes));
}

static void backward_group(const Node *node, const Slice *slice, size_t row, size_t rows) {
    const Graph *graph = node->graph;
    const Kernels *k = node->kernels;
    Wiring wiring = wiring_of(node);
    View sums = part_of(node, row, NODE_SUMS), values = part_of(node, row, NODE_VALUES);
    View deltas = part_of(node, row, NODE_DELTAS), gradients = part_of(node, row, NODE_GRADIENTS);
    View given = part_of(node, row, NODE_PARTS);
    memset(deltas.data, 0, (size_t)(given.data - deltas.data));
    k->transpose(given, view_from_row(node->delta, row), (Dims){rows, graph->outputs});
    for (size_t i = 0; i < graph->outputs; i++)
        memcpy(view_row(graph->gives_sums ? deltas : gradients, graph->output_nodes[i]),
               view_row(given, i), given.stride);

    for (size_t i = graph->run_count; i-- > 0;) {
        const NodeRun *run = &graph->runs[i];
        size_t first = run->nodes.first;
        differentiate(k, slice->caller, run->activation, view_from_row(gradients, first),
                      view_from_row(sums, first), view_from_row(values, first),
                      (Dims){run->nodes.end - first, rows});
        k->pass_deltas_back(&wiring, deltas.data, gradients.data, run->nodes);
    }
    if (wants_delta(node->inputs[0], slice))
        k->transpose(view_from_row(node->inputs[0]->delta, row), gradients,
                     (Dims){graph->inputs, rows});
}

static void backward(const Node *node, const Slice *slice) {
    size_t lanes = node->kernels->lanes;
    for (size_t row = slice->first, end = row + slice->examples; row < end; row += lanes)
        backward_group(node, slice, row, smaller(end - row, lanes));
}

static void gradient(const Node *node, size_t rows, Sink *sink) {
    const Kernels *k = node->kernels;
    Wiring wiring = wiring_of(node);
    const Node *weights = node->inputs[1];
    for (size_t at = 0; weights->depends && at < weights->bytes; at += PIECE_BYTES) {
        size_t bytes = smaller(weights->bytes - at, PIECE_BYTES);
        char *to = sink_open(sink, weights->offset + at, bytes);
        if (!to) continue;
        if (!sink->adds && weights->has_one_user) memset(to, 0, bytes);
        for (size_t row = 0; row < rows; row += k->lanes)
            k->add_wire_gradients(&wiring, to, part_of(node, row, NODE_VALUES).data,
                                  part_of(node, row, NODE_DELTAS).data,
                                  (Range){at / k->size, (at + bytes) / k->size});
        sink_close(sink, weights->offset + at, bytes);
    }
}

// Connections from bias units start at zero.
void graph_initialise(const Node *parameter, Random *random) {
    const Graph *graph = parameter->graph;
    for (const NodeRun *run = graph->runs; run < graph->runs + graph->run_count; run++)
        for (size_t c = graph->starts[run->nodes.first]; c < graph->starts[run->nodes.end]; c++) {
            size_t source = graph->sources[c], target = graph->targets[c];
            if (source >= graph->inputs && source < graph->inputs + graph->biases) continue;
            Init init = init_for_fan(run->init, graph->starts[target + 1] - graph->starts[target],
                                     graph->fan_outs[source]);
            Run place = shared_locate(parameter, graph->connections_at[c]);
            number_set(parameter->value.data + place.offset, parameter->kernels->dtype, 0,
                       init_draw(init, random));
        }
}

double graph_read(const Node *node, NodePart part, size_t row, size_t unit) {
    size_t lane = row % node->kernels->lanes;
    return number_get(view_row(part_of(node, row - lane, part), unit), node->kernels->dtype, lane);
}

const Operation wiring_operation = {
    "wiring",
    .fewest_inputs = 2,
    .most_inputs = 2,
    .traits = PER_EXAMPLE | SPARES_VALUE | TAKES_UNPADDED,
    .weight_inputs = 1 << 1,
    .infer = infer,
    .plan = plan,
    .forward = forward,
    .backward = backward,
    .gradient = gradient,
};
