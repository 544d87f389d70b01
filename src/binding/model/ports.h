// The *ports* of an imported model: the named parts of its row of inputs, and of its outputs.
#ifndef NNLUA_BINDING_MODEL_PORTS_H
#define NNLUA_BINDING_MODEL_PORTS_H

#include "binding/model/handle.h"

// A data set is a table with names too, but it has a metatable.
bool is_by_name(lua_State *L, int index);

// net:forward, for a table of lists by name.
int forward_by_name(lua_State *L, Handle *);

#endif
