#include "binding/model/program.h"

#include "binding/data/rows.h"
#include "binding/model/wiring.h"

// Its address is the registry key of a table of the operations by name.
static const char operations_by_name;

static const Operation *read_operation(lua_State *L, int table) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, &operations_by_name);
    luaL_checktype(L, -1, LUA_TTABLE);
    lua_getfield(L, table, "op");
    lua_pushvalue(L, -1);
    if (lua_rawget(L, -3) == LUA_TNIL) fail(L, "there is no operation %s", describe(L, -2));
    const Operation *operation = lua_touserdata(L, -1);
    lua_pop(L, 3);
    return operation;
}

static Shape read_shape(lua_State *L, int table) {
    Shape shape = {};
    if (lua_getfield(L, table, "shape") == LUA_TTABLE) shape.rank = lua_rawlen(L, -1);
    if (shape.rank > MOST_AXES)
        fail(L, "a value has at most %d axes, not %zu", MOST_AXES, shape.rank);
    for (size_t axis = 0; axis < shape.rank; axis++, lua_pop(L, 1)) {
        lua_rawgeti(L, -1, (lua_Integer)axis + 1);
        shape.sizes[axis] = check_count(L, -1, "the size of an axis", 1, MOST_IN_A_VALUE);
    }
    lua_pop(L, 1);
    return shape;
}

// All but the inputs, of which it gives the count: they are the table's list.
static void read_node(lua_State *L, int table, Node *node) {
    const Operation *operation = read_operation(L, table);
    *node = (Node){.operation = operation, .input_count = lua_rawlen(L, table)};
    if (node->input_count > MOST_INPUTS) fail(L, "an operation has at most %d inputs", MOST_INPUTS);
    if (operation->traits & TAKES_SHAPE) node->shape = read_shape(L, table);
    for (size_t i = 0; i < MOST_SETTINGS && operation->settings[i]; i++, lua_pop(L, 1))
        node->settings[i] = lua_getfield(L, table, operation->settings[i]) == LUA_TNUMBER
                                ? lua_tonumber(L, -1)
                                : NAN;
    if (!(operation->traits & TAKES_NUMBERS) && operation != &wiring_operation) return;
    lua_getfield(L, table, "numbers");
    lua_getfield(L, table, "wiring");
    node->numbers = test_tensor(L, -2);
    node->graph = test_graph(L, -1);
    lua_pop(L, 2);
    node->init = read_init(L, table);
}

static size_t read_input(lua_State *L, int table, size_t input, size_t earlier) {
    lua_rawgeti(L, table, (lua_Integer)input + 1);
    size_t number = check_count(L, -1, "the input of an operation", 1, earlier);
    lua_pop(L, 1);
    return number;
}

static void push_operation(lua_State *L, int list, size_t number) {
    if (lua_rawgeti(L, list, (lua_Integer)number) != LUA_TTABLE)
        fail(L, "operation %zu is missing", number);
}

static Node *read_root(lua_State *L, const Program *program, const char *name) {
    if (lua_isnil(L, -1)) return lua_pop(L, 1), nullptr;
    Node *node = &program->nodes[check_count(L, -1, name, 1, program->recorded) - 1];
    if (node->is_shared) fail(L, "%s must differ between examples", name);
    lua_pop(L, 1);
    return node;
}

static void read_roots(lua_State *L, int index, Program *program) {
    lua_getfield(L, index, "output");
    program->output = read_root(L, program, "the output");
    lua_getfield(L, index, "penalty");
    program->penalty = read_root(L, program, "the penalty");
    lua_getfield(L, index, "loss");
    program->loss = read_root(L, program, "the loss");
    if (!program->input || !program->output) fail(L, "a program needs an input and an output");
    if (program->target && !program->loss) fail(L, "only a loss can use the targets");
    lua_getfield(L, index, "watched");
    for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, -1); i++) {
        lua_rawgeti(L, -1, i);
        Node *node = read_root(L, program, "a layer's result");
        if (node) node->is_watched = true;
    }
    lua_pop(L, 1);
}

static void read_nodes(lua_State *L, int list, Program *program, size_t edges) {
    for (size_t i = 0; i < program->recorded; i++, lua_pop(L, 1)) {
        Node *node = &program->nodes[i];
        push_operation(L, list, i + 1);
        read_node(L, lua_gettop(L), node);
        if (node->input_count > edges) fail(L, "the program was edited during the call");
        edges -= node->input_count;
        node->kernels = program->kernels;
        for (size_t input = 0; input < node->input_count; input++)
            node->inputs[input] = &program->nodes[read_input(L, lua_gettop(L), input, i) - 1];
        const char *problem = node_infer(node);
        if (problem) fail(L, "operation %zu, %s: %s", i + 1, node->operation->name, problem);
        Node **source = node->operation == &input_operation    ? &program->input
                        : node->operation == &target_operation ? &program->target
                                                               : nullptr;
        if (source && *source) fail(L, "a program has only one %s", node->operation->name);
        if (source) *source = node;
    }
}

void push_program(lua_State *L, int index, Program *program) {
    luaL_checkstack(L, LUA_MINSTACK, nullptr);
    lua_getfield(L, index, "operations");
    int list = lua_gettop(L);
    luaL_checktype(L, list, LUA_TTABLE);
    program->recorded = lua_rawlen(L, list);
    if (program->recorded > MOST_OPERATIONS)
        fail(L, "a network has at most %zu operations, not %zu", MOST_OPERATIONS,
             program->recorded);
    size_t edges = 0;
    for (size_t i = 1; i <= program->recorded; i++, lua_pop(L, 1)) {
        push_operation(L, list, i);
        edges += smaller(lua_rawlen(L, -1), MOST_INPUTS);
    }
    Arena arena = {};
    program_carve(program, edges, &arena);
    arena = (Arena){push_storage(L, 0, arena.used, 1), 0};
    program_carve(program, edges, &arena);
    lua_pushvalue(L, index);
    lua_setiuservalue(L, -2, 1);
    read_nodes(L, list, program, edges);
    read_roots(L, index, program);
    program->is_fused = !flag_field(L, index, "is_unfused");
    program->keeps_steps = flag_field(L, index, "keeps_steps");
    program_plan(program);
    if (program->count > MOST_PARAMETERS)
        fail(L, "the network would have %zu parameters: the limit is %zu", program->count,
             MOST_PARAMETERS);
    size_t derived = program->derived_bytes / program->kernels->size;
    if (program->numbers + derived > MOST_NUMBERS_IN_A_PASS)
        fail(L, "one example would pass through %zu numbers: the limit is %zu",
             program->numbers + derived, MOST_NUMBERS_IN_A_PASS);
    lua_remove(L, list);
}

// infer(operations, operation) gives the last its `shape` and `is_shared`; or else says what would
// fit.
static int core_infer(lua_State *L) {
    enum { LIST = 1, OPERATION };
    luaL_checktype(L, LIST, LUA_TTABLE);
    luaL_checktype(L, OPERATION, LUA_TTABLE);
    Node node, inputs[MOST_INPUTS];
    read_node(L, OPERATION, &node);
    for (size_t i = 0; i < node.input_count; i++, lua_pop(L, 1)) {
        push_operation(L, LIST, read_input(L, OPERATION, i, lua_rawlen(L, LIST)));
        Shape shape = read_shape(L, lua_gettop(L));
        luaL_argcheck(L, shape.rank > 0, LIST, "shapes");
        size_t channels = shape.sizes[shape.rank - 1];
        inputs[i] = (Node){.shape = shape,
                           .channels = channels,
                           .positions = shape_count(&shape) / channels,
                           .is_shared = flag_field(L, -1, "is_shared")};
        node.inputs[i] = &inputs[i];
    }
    const char *problem = node_infer(&node);
    if (problem) return lua_pushstring(L, problem), 1;
    lua_createtable(L, (int)node.shape.rank, 0);
    for (size_t axis = 0; axis < node.shape.rank; axis++) {
        lua_pushinteger(L, (lua_Integer)node.shape.sizes[axis]);
        lua_rawseti(L, -2, (lua_Integer)axis + 1);
    }
    lua_setfield(L, OPERATION, "shape");
    lua_pushboolean(L, node.is_shared);
    lua_setfield(L, OPERATION, "is_shared");
    return 0;
}

// operations() -> by name, a list of the settings of each, and whether it `takes_shape` and
// `takes_numbers`
static int core_operations(lua_State *L) {
    lua_newtable(L);
    for (size_t i = 0; operation_at(i); i++) {
        const Operation *operation = operation_at(i);
        lua_newtable(L);
        for (int s = 0; s < MOST_SETTINGS && operation->settings[s]; s++) {
            lua_pushstring(L, operation->settings[s]);
            lua_rawseti(L, -2, s + 1);
        }
        lua_pushboolean(L, (operation->traits & TAKES_SHAPE) != 0);
        lua_setfield(L, -2, "takes_shape");
        lua_pushboolean(L, (operation->traits & TAKES_NUMBERS) != 0);
        lua_setfield(L, -2, "takes_numbers");
        lua_setfield(L, -2, operation->name);
    }
    return 1;
}

void register_operations(lua_State *L) {
    lua_createtable(L, 0, 64);
    const Operation *operation = nullptr;
    for (size_t i = 0; (operation = operation_at(i)); i++) {
        lua_pushlightuserdata(L, (void *)operation);
        lua_setfield(L, -2, operation->name);
    }
    lua_rawsetp(L, LUA_REGISTRYINDEX, &operations_by_name);
}

const luaL_Reg program_functions[] = {
    {"infer", core_infer},
    {"operations", core_operations},
    {nullptr, nullptr},
};
