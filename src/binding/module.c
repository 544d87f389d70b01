#include "binding/module.h"

#include <stdlib.h>
#include <string.h>

#include "binding/model/handle.h"
#include "binding/model/program.h"
#include "threads/cores.h"

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : nullptr;
}

static Isa choose_isa(lua_State *L) {
    Isa available[MOST_ISAS];
    size_t count = isa_list(available);
    const char *wanted = setting("NNLUA_ISA"), *names = "";
    for (size_t i = 0; i < count; i++) {
        const char *name = available[i].kernels[0]->isa;
        if (!wanted || strcmp(wanted, name) == 0) return available[i];
        names = lua_pushfstring(L, "%s%s%s", names, i ? ", " : "", name);
    }
    fail(L, "NNLUA_ISA is \"%s\", but this processor runs only: %s", wanted, names);
}

static size_t choose_threads(lua_State *L) {
    const char *wanted = setting("NNLUA_THREADS");
    if (!wanted) return cores_usable();
    if (!lua_stringtonumber(L, wanted)) lua_pushstring(L, wanted);
    return check_count(L, -1, "NNLUA_THREADS", 1, MOST_THREADS);
}

enum { ENGINE = 1, MODULE = 2 };

// Adds each list's functions to the table on top of the stack.
static void add_functions(lua_State *L, const luaL_Reg *const *lists) {
    for (; *lists; lists++) {
        lua_pushvalue(L, ENGINE);
        luaL_setfuncs(L, *lists, 1);
    }
}

#define LISTS(...) ((const luaL_Reg *const[]){__VA_ARGS__, nullptr})

// The module holds each type's metatable under its name, for the Lua library to complete.
static void add_type(lua_State *L, const Type *type, const luaL_Reg *const *operators,
                     const luaL_Reg *const *methods) {
    lua_newtable(L);
    add_functions(L, operators);
    lua_pushstring(L, type->name);
    lua_setfield(L, -2, "__name");
    lua_pushstring(L, type->name);
    lua_setfield(L, -2, "__metatable");
    lua_newtable(L);
    add_functions(L, methods);
    lua_setfield(L, -2, "__index");
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, type);
    lua_pushfstring(L, "%s_metatable", type->name);
    lua_insert(L, -2);
    lua_rawset(L, MODULE);
}

static int close_engine(lua_State *L) {
    pool_close(&((Engine *)lua_touserdata(L, 1))->pool);
    return 0;
}

// Leaves the engine alone on the stack.
static void push_engine(lua_State *L) {
    Engine *engine = memset(lua_newuserdatauv(L, sizeof *engine, 0), 0, sizeof *engine);
    engine->isa = choose_isa(L);
    engine->team =
        (Team){.pool = &engine->pool, .balance = &engine->balance, .threads = choose_threads(L)};
    engine->random = random_stream(0, FOR_RESEEDING, 0);
    lua_settop(L, ENGINE);
    lua_newtable(L);
    lua_pushcfunction(L, close_engine);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, ENGINE);
    lua_pushvalue(L, ENGINE);
    luaL_ref(L, LUA_REGISTRYINDEX); // networks point into it, even after the module is unloaded
}

int luaopen_nnlua_core(lua_State *L) {
    luaL_checkversion(L);
    lua_settop(L, 0);
    push_engine(L);
    register_operations(L);
    lua_newtable(L);
    add_functions(L, LISTS(error_functions, system_functions, tensor_functions, catalog_functions,
                           selection_functions, file_functions, csv_functions, cell_functions,
                           scaling_functions, network_functions, parameter_functions,
                           batch_functions, scoring_functions, training_functions, random_functions,
                           program_functions, onnx_writing_functions, wiring_functions,
                           indexing_functions, arithmetic_functions, tracing_functions,
                           plotting_functions, process_functions, journal_functions,
                           unicode_functions, table_functions, json_functions, json_text_functions,
                           image_functions, text_functions, stream_functions, port_functions,
                           onnx_reading_functions, replay_functions));
    add_type(L, &tensor_type, LISTS(arithmetic_operators),
             LISTS(tensor_methods, arithmetic_methods, indexing_methods, reduction_methods));
    add_type(L, &network_type, LISTS(nullptr),
             LISTS(network_methods, forward_methods, online_methods, gradient_methods,
                   parameter_methods));
    return 1;
}
