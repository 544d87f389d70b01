// A pass that keeps every number on the way.
#include "binding/model/examples.h"
#include "ops/graph.h"

enum { PARTS = 3 }; // sums, outputs and deltas, in the order of NodePart

// A graph shows its nodes before its outputs.
static size_t inner_columns(const Layer *layer) {
    return layer->kind == &graph_layer ? ((const Graph *)layer->shape)->nodes : 0;
}

static void copy_stage(const Layer *layer, const Stage *stage, NodePart part, const Tensor *to,
                       size_t done, size_t rows) {
    View views[PARTS] = {stage->sums, stage->outputs, stage->deltas};
    View target = view_from_row(tensor_view(to), done);
    size_t inner = inner_columns(layer);
    for (size_t row = 0; row < rows; row++)
        for (size_t node = 0; node < inner; node++)
            tensor_set(to, done + row, node, graph_read(layer, stage, part, row, node));
    target.data += inner * layer->kernels->size;
    layer->kernels->unpad(target, views[part], (Dims){rows, layer->outputs});
}

// trace(net, x [, y]) -> for each layer its sums, outputs and perhaps deltas, in one list that also
// has the `inputs` as the first layer got them; the loss
static int core_trace(lua_State *L) {
    enum { RESULTS = 4 };
    lua_settop(L, 3);
    Handle *handle = check_handle(L);
    Network *network = &handle->network;
    bool has_targets = !lua_isnil(L, 3);
    const Tensor *x = check_tensor(L, 2);
    measure_inputs(L, network, 2);
    lua_settop(L, 3);
    Examples examples =
        has_targets ? check_examples(L, network) : (Examples){.inputs = tensor_source(x)};
    size_t parts = has_targets ? PARTS : PARTS - 1, edition = handle->edition;
    lua_newtable(L);
    for (size_t i = 0; i < network->layer_count * parts; i++) {
        const Layer *layer = &network->layers[i / parts];
        push_tensor(L, x->rows, inner_columns(layer) + layer->outputs, network->kernels->dtype);
        lua_rawseti(L, RESULTS, (lua_Integer)i + 1);
    }
    const Tensor *inputs = push_tensor(L, x->rows, network->inputs, network->kernels->dtype);
    lua_setfield(L, RESULTS, "inputs");
    handle_prepare(L, handle, x->rows, NEEDS_SUMS);
    check_edition(L, handle, edition);

    Pass pass = {.network = network,
                 .examples = &examples,
                 .rows = x->rows,
                 .loss = network->loss,
                 .goal = has_targets ? GOAL_DELTAS : GOAL_OUTPUTS,
                 .is_traced = true};
    double total = 0;
    for (size_t done = 0, rows = 0; done < pass.rows; done += rows) {
        handle_enter(L, handle);
        rows = pass_block(&pass, done, &total);
        handle_leave(L, handle);
        network->kernels->unpad(view_from_row(tensor_view(inputs), done),
                                network->workspace.stages->inputs, (Dims){rows, network->inputs});
        for (size_t i = 0; i < network->layer_count * parts; i++) {
            lua_rawgeti(L, RESULTS, (lua_Integer)i + 1);
            copy_stage(&network->layers[i / parts], &network->workspace.stages[i / parts],
                       i % parts, check_tensor(L, -1), done, rows);
            lua_pop(L, 1);
        }
    }
    if (has_targets) lua_pushnumber(L, pass_mean(&pass, total));
    return has_targets ? 2 : 1;
}

// slope(activation id, z) -> its derivative there
static int core_slope(lua_State *L) {
    ActivationId id = (ActivationId)check_count(L, 1, "an activation", 0, ACTIVATION_CUSTOM - 1);
    const Kernels *k = engine_of(L)->isa.kernels[DTYPE_FLOAT64];
    enum { ROOM = WIDEST_VECTOR / sizeof(double) };
    double z[ROOM] = {check_number(L, 2, "the sum")}, y[ROOM], slope[ROOM] = {1};
    View sums = {(char *)z, 0}, outputs = {(char *)y, 0};
    k->activate[id](outputs, sums, (Dims){1, 1});
    k->differentiate[id]((View){(char *)slope, 0}, sums, outputs, &(Dims){1, 1});
    lua_pushnumber(L, slope[0]);
    return 1;
}

const luaL_Reg tracing_functions[] = {{"trace", core_trace}, {"slope", core_slope}, {NULL, NULL}};
