// A stream is a network of one step, whose operations carry a state: see model/stream.lua.
#include "binding/model/handle.h"

// follow(stream's network, the whole one, changes): takes its weights if they have changed.
// -> its count of changes
static int core_follow(lua_State *L) {
    Program *own = &check_handle(L)->network.program;
    const Program *whole = &((const Handle *)check_object(L, 2, &network_type))->network.program;
    if ((uint64_t)lua_tointeger(L, 3) != whole->changes) {
        luaL_argcheck(L, program_is_twin(own, whole), 2, "not a twin");
        memcpy(own->block, whole->block, own->bytes);
        program_note_change(own);
    }
    lua_pushinteger(L, (lua_Integer)whole->changes);
    return 1;
}

static int core_clear_state(lua_State *L) {
    program_clear_state(&check_handle(L)->network.program);
    return 0;
}

const luaL_Reg stream_functions[] = {
    {"follow", core_follow}, {"clear_state", core_clear_state}, {nullptr, nullptr}};
