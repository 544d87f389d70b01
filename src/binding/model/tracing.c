// A pass that keeps every number on the way.
#include "binding/model/batch.h"
#include "ops/wiring.h"

enum { WANTED = 4, RESULTS };

// A graph also shows its nodes, in the order of NodePart.
static const char *const PARTS[] = {"node_sums", "node_values", "node_deltas", "value", "delta"};
enum { VALUE = 3, DELTA };

static bool has_part(const Node *node, int part, bool has_targets) {
    bool is_delta = part == DELTA || part == NODE_DELTAS;
    return (has_targets || !is_delta) && (part >= VALUE || node->operation == &wiring_operation);
}

static const Node *wanted_node(lua_State *L, const Program *program, lua_Integer place) {
    lua_rawgeti(L, WANTED, place);
    const Node *node =
        &program->nodes[check_count(L, -1, "an operation", 1, program->recorded) - 1];
    lua_pop(L, 1);
    luaL_argcheck(L, node->is_watched || node == program->input, WANTED, "watched nodes");
    return node;
}

static void copy_part(const Node *node, int part, const Tensor *to, size_t done, size_t examples) {
    if ((part == DELTA || part == NODE_DELTAS) && !node->depends) return;
    if (part >= VALUE)
        node_unpad(node, view_row(tensor_view(to), done), part == VALUE ? node->value : node->delta,
                   examples);
    for (size_t row = 0; part < VALUE && row < examples; row++)
        for (size_t unit = 0; unit < to->columns; unit++)
            tensor_set(to, done + row, unit, graph_read(node, part, row, unit));
}

static void add_results(lua_State *L, const Handle *handle, lua_Integer place, size_t rows,
                        bool has_targets) {
    const Node node = *wanted_node(L, &handle->network.program, place);
    size_t units = node.operation == &wiring_operation ? ((const Graph *)node.graph)->nodes : 0;
    lua_newtable(L);
    for (int part = 0; part <= DELTA; part++) {
        if (!has_part(&node, part, has_targets)) continue;
        push_zeros(L, rows, part < VALUE ? units : shape_count(&node.shape), node.kernels->dtype);
        lua_setfield(L, -2, PARTS[part]);
    }
    lua_rawseti(L, RESULTS, place);
}

// trace(net, x, y, operations) -> a table of PARTS for each of those; with y, also the loss
static int core_trace(lua_State *L) {
    lua_settop(L, WANTED);
    Handle *handle = check_handle(L);
    const Program *program = &handle->network.program;
    bool has_targets = !lua_isnil(L, 3);
    const Tensor *x = check_tensor(L, 2);
    luaL_checktype(L, WANTED, LUA_TTABLE);
    measure_inputs(L, handle, 2);
    lua_settop(L, WANTED);
    Examples examples = has_targets ? check_examples(L, handle)
                                    : (Examples){.inputs = tensor_source(x), .rows = x->rows};
    size_t edition = handle->edition;
    lua_Integer count = (lua_Integer)lua_rawlen(L, WANTED);
    lua_newtable(L);
    for (lua_Integer place = 1; place <= count; place++)
        add_results(L, handle, place, x->rows, has_targets);
    handle_prepare(L, handle, x->rows, NEEDS_ALL_VALUES);
    check_edition(L, handle, edition);

    Pass pass = network_pass(&handle->network, &examples, has_targets ? GOAL_DELTAS : GOAL_OUTPUTS);
    pass.is_traced = pass.by_inputs = true;
    double total = 0;
    for (size_t done = 0, rows = 0; done < pass.rows; done += rows) {
        handle_enter(L, handle);
        rows = pass_block(&pass, done, &total);
        handle_leave(L, handle);
        for (lua_Integer place = 1; place <= count; place++, lua_pop(L, 1)) {
            const Node *node = wanted_node(L, program, place);
            lua_rawgeti(L, RESULTS, place);
            for (int part = 0; part <= DELTA; part++, lua_pop(L, 1))
                if (lua_getfield(L, -1, PARTS[part]) != LUA_TNIL)
                    copy_part(node, part, check_tensor(L, -1), done, rows);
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

const luaL_Reg tracing_functions[] = {
    {"trace", core_trace}, {"slope", core_slope}, {nullptr, nullptr}};
