#include "binding/model/ports.h"

#include "binding/model/batch.h"

enum { GIVEN = 2, OUT, INPUT_PORTS, OUTPUT_PORTS };

// Each side is a list of names, which also has each name's count of numbers.
static void push_ports(lua_State *L) {
    lua_settop(L, OUT);
    lua_getiuservalue(L, 1, KEEP_PORTS);
    lua_rawgeti(L, INPUT_PORTS, 2);
    lua_rawgeti(L, INPUT_PORTS, 1);
    lua_replace(L, INPUT_PORTS);
    luaL_checktype(L, INPUT_PORTS, LUA_TTABLE);
    luaL_checktype(L, OUTPUT_PORTS, LUA_TTABLE);
}

// Pushes a port's name and its entry in a table, and gives its count, which must fit the room.
static size_t push_port(lua_State *L, int ports, size_t number, int table, size_t room) {
    lua_rawgeti(L, ports, (lua_Integer)number);
    lua_pushvalue(L, -1);
    lua_rawget(L, ports);
    size_t count = check_count(L, -1, "the size of a port", 1, room);
    lua_copy(L, -2, -1);
    lua_rawget(L, table);
    return count;
}

[[noreturn]] static void fail_for_name(lua_State *L, const char *problem, const char *name) {
    luaL_Buffer names;
    luaL_buffinit(L, &names);
    for (size_t number = 1; number <= lua_rawlen(L, INPUT_PORTS); number++) {
        if (number > 1) luaL_addstring(&names, ", ");
        lua_rawgeti(L, INPUT_PORTS, (lua_Integer)number);
        luaL_addvalue(&names);
    }
    luaL_pushresult(&names);
    fail(L, "the input %s is %s: the model takes %s", name, problem, lua_tostring(L, -1));
}

static void read_by_name(lua_State *L, const Tensor *row) {
    for (lua_pushnil(L); lua_next(L, GIVEN); lua_pop(L, 1)) {
        lua_copy(L, -2, -1);
        if (lua_rawget(L, INPUT_PORTS) != LUA_TNUMBER) fail_for_name(L, "unknown", describe(L, -2));
    }
    for (size_t number = 1, done = 0; done < row->columns; number++, lua_pop(L, 2)) {
        size_t count = push_port(L, INPUT_PORTS, number, GIVEN, row->columns - done);
        if (lua_isnil(L, -1)) fail_for_name(L, "missing", describe(L, -2));
        Rows given = rows_measure(L, lua_gettop(L), luaL_checkstring(L, -2));
        if (given.rows * given.columns != count)
            fail(L, "the input %s takes a flat list of %zu number(s), not %zu", describe(L, -2),
                 count, given.rows * given.columns);
        rows_read(L, &given, 0, given.rows, row->data + done * dtype_size(row->dtype), row->dtype);
        done += count;
    }
}

static void make_lists(lua_State *L, const Program *program) {
    if (lua_isnil(L, OUT)) {
        lua_createtable(L, 0, (int)lua_rawlen(L, OUTPUT_PORTS));
        lua_replace(L, OUT);
    }
    if (!lua_istable(L, OUT) || lua_rawequal(L, OUT, GIVEN))
        fail(L, "for inputs by name, out must be another table, not %s", describe(L, OUT));
    for (size_t number = 1; number <= lua_rawlen(L, OUTPUT_PORTS);
         number++, lua_settop(L, OUTPUT_PORTS)) {
        size_t count = push_port(L, OUTPUT_PORTS, number, OUT, program->outputs);
        if (lua_istable(L, -1)) continue;
        lua_pop(L, 1);
        lua_createtable(L, (int)count, 0);
        lua_rawset(L, OUT);
    }
}

// Without names for the outputs, they are one list.
static void write_by_name(lua_State *L, Source outputs) {
    size_t left = outputs.columns, ports = lua_rawlen(L, OUTPUT_PORTS);
    if (ports == 0) table_fill(L, OUT, FORM_FLAT, 0, 1, &outputs), table_trim(L, OUT, left);
    for (size_t number = 1; number <= ports; number++, lua_pop(L, 2)) {
        outputs.columns = push_port(L, OUTPUT_PORTS, number, OUT, left);
        luaL_checktype(L, -1, LUA_TTABLE);
        table_fill(L, lua_gettop(L), FORM_FLAT, 0, 1, &outputs);
        table_trim(L, lua_gettop(L), outputs.columns);
        outputs.view.data += outputs.columns * dtype_size(outputs.dtype), left -= outputs.columns;
    }
}

bool is_by_name(lua_State *L, int index) {
    if (!lua_istable(L, index) || lua_rawlen(L, index) > 0) return false;
    return lua_getmetatable(L, index) ? (lua_pop(L, 1), false) : true;
}

int forward_by_name(lua_State *L, Handle *handle) {
    Program *program = &handle->network.program;
    push_ports(L);
    make_lists(L, program);
    handle_prepare(L, handle, 1, NEEDS_NOTHING); // a finalizer may have changed the network
    Tensor row = {1, program->inputs, program->kernels->dtype, program->workspace.given_inputs};
    read_by_name(L, &row);
    check_discrete(L, program, &row, 0);
    Pass pass = {program, &(Examples){.inputs = tensor_source(&row)}, .rows = 1,
                 .results = {program->workspace.given_targets, 0}};
    handle_enter(L, handle);
    pass_block(&pass, 0, nullptr);
    handle_leave(L, handle);
    write_by_name(L, (Source){pass.results, program->outputs, row.dtype});
    lua_settop(L, OUT);
    return 1;
}

// row_by_name(net, lists) -> a tensor
static int core_row_by_name(lua_State *L) {
    const Program *program = &check_handle(L)->network.program;
    luaL_checktype(L, GIVEN, LUA_TTABLE);
    push_ports(L);
    read_by_name(L, push_tensor(L, 1, program->inputs, program->kernels->dtype));
    return 1;
}

// set_ports(net, {inputs, outputs})
static int core_set_ports(lua_State *L) {
    Handle *handle = check_handle(L);
    luaL_checktype(L, 2, LUA_TTABLE);
    luaL_argcheck(L, !handle->network.program.scaling, 1, "it scales its inputs");
    lua_settop(L, 2);
    lua_setiuservalue(L, 1, KEEP_PORTS);
    handle->has_ports = true;
    return 0;
}

const luaL_Reg port_functions[] = {
    {"row_by_name", core_row_by_name}, {"set_ports", core_set_ports}, {nullptr, nullptr}};
