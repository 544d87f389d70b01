// An open file that Lua closes, however the call ends.
#ifndef NNLUA_BINDING_INPUT_H
#define NNLUA_BINDING_INPUT_H

#include "binding/binding.h"
#include "io/input.h"

// Opens the path that is the first argument.
Input *push_input(lua_State *L);
// Raises the input's problem unless `succeeded`.
void check_input(lua_State *L, const Input *, bool succeeded);

#endif
