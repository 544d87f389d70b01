// A graph as the core takes it, and initialisers.
#include "binding/model/wiring.h"

static const Type graph_type = {"wiring"};

typedef struct {
    const Type *type;
    Graph graph;
} GraphObject;

Init read_init(lua_State *L, int table) {
    static const char *const kinds[] = {"none",  "he",      "glorot", "lecun",
                                        "zeros", "uniform", "normal", nullptr};
    if (lua_getfield(L, table, "init") != LUA_TTABLE) {
        lua_pop(L, 1);
        return (Init){INIT_NONE, 0, 0};
    }
    for (int i = 1; i <= 3; i++) lua_rawgeti(L, -i, i);
    Init init = {luaL_checkoption(L, -3, nullptr, kinds), lua_tonumber(L, -2), lua_tonumber(L, -1)};
    lua_pop(L, 4);
    return init;
}

// Its `code` is a built-in id, or minus the number of a user's pair of functions.
static Activation read_activation(lua_State *L, int table) {
    int code = (int)number_field(L, table, "code");
    if (code >= 0)
        return (Activation){(ActivationId)smaller((size_t)code, ACTIVATION_CUSTOM - 1), 0};
    return (Activation){ACTIVATION_CUSTOM, pair_function(-code)};
}

const Graph *test_graph(lua_State *L, int index) {
    const GraphObject *object = test_object(L, index, &graph_type);
    return object ? &object->graph : nullptr;
}

static void read_nodes(lua_State *L, int list, const Graph *graph, uint32_t *nodes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, list, (lua_Integer)i + 1);
        nodes[i] = (uint32_t)check_count(L, -1, "a node", 1, graph->nodes) - 1;
        lua_pop(L, 1);
    }
}

// wiring(inputs, biases, nodes, runs, from, to, outputs, gives_sums), with nodes counted from
// 1 in the order of computing. A run is {first, last, code, init}.
static int core_wiring(lua_State *L) {
    enum { INPUTS = 1, BIASES, NODES, RUNS, FROM, TO, OUTPUTS, GIVES_SUMS };
    for (int list = RUNS; list <= OUTPUTS; list++) luaL_checktype(L, list, LUA_TTABLE);
    Graph graph = {.nodes = check_count(L, NODES, "the number of nodes", 2, MOST_UNITS),
                   .outputs = lua_rawlen(L, OUTPUTS),
                   .connections = lua_rawlen(L, FROM),
                   .run_count = lua_rawlen(L, RUNS),
                   .gives_sums = lua_toboolean(L, GIVES_SUMS)};
    graph.inputs = check_count(L, INPUTS, "the number of inputs", 1, graph.nodes);
    graph.biases =
        check_count(L, BIASES, "the number of bias units", 0, graph.nodes - graph.inputs);
    uint32_t *ends = (uint32_t *)push_storage(L, 0, 2 * graph.connections * sizeof *ends, 0);
    read_nodes(L, FROM, &graph, ends, graph.connections);
    read_nodes(L, TO, &graph, ends + graph.connections, graph.connections);

    Arena arena = {};
    graph_carve(&graph, &arena);
    arena.base = memset(push_storage(L, sizeof(GraphObject), arena.used, 0), 0, arena.used);
    arena.used = 0;
    graph_carve(&graph, &arena);
    graph_wire(&graph, ends, ends + graph.connections);
    read_nodes(L, OUTPUTS, &graph, graph.output_nodes, graph.outputs);
    for (size_t i = 0; i < graph.run_count; i++) {
        lua_rawgeti(L, RUNS, (lua_Integer)i + 1);
        int run = lua_gettop(L);
        Range nodes = {(size_t)number_field(L, run, "first") - 1,
                       (size_t)number_field(L, run, "last")};
        graph.runs[i] = (NodeRun){nodes, read_activation(L, run), read_init(L, run)};
        lua_pop(L, 1);
    }
    *(GraphObject *)lua_touserdata(L, -1) = (GraphObject){&graph_type, graph};
    return 1;
}

const luaL_Reg wiring_functions[] = {{"wiring", core_wiring}, {nullptr, nullptr}};
