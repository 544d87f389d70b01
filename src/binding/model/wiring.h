// Graphs and initialisers from the Lua library.
#ifndef NNLUA_BINDING_MODEL_WIRING_H
#define NNLUA_BINDING_MODEL_WIRING_H

#include "binding/binding.h"
#include "ops/wiring.h"

// Of a table's field `init`.
Init read_init(lua_State *L, int table);
const Graph *test_graph(lua_State *L, int index);

#endif
