#include "binding/input.h"

#include <string.h>

static int close_input(lua_State *L) {
    input_close(luaL_checkudata(L, 1, "input file"));
    return 0;
}

Input *push_input(lua_State *L) {
    if (lua_type(L, 1) != LUA_TSTRING || strlen(lua_tostring(L, 1)) != lua_rawlen(L, 1))
        fail(L, "expected the path of a file, not %s", describe(L, 1));
    Input *input = lua_newuserdatauv(L, sizeof *input, 0);
    *input = (Input){0};
    if (luaL_newmetatable(L, "input file")) {
        const luaL_Reg closers[] = {{"__gc", close_input}, {"__close", close_input}, {NULL, NULL}};
        luaL_setfuncs(L, closers, 0);
    }
    lua_setmetatable(L, -2);
    lua_toclose(L, -1);
    check_input(L, input, input_open(input, lua_tostring(L, 1)));
    return input;
}

void check_input(lua_State *L, const Input *input, bool succeeded) {
    if (!succeeded) fail(L, "cannot read %s: %s", lua_tostring(L, 1), input->problem);
}
