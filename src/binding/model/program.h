// Reads the Lua library's programs. It checks them in full, since they may come from a file.
#ifndef NNLUA_BINDING_MODEL_PROGRAM_H
#define NNLUA_BINDING_MODEL_PROGRAM_H

#include "binding/binding.h"
#include "program/program.h"

void register_operations(lua_State *L);
// Reads and plans the program at an index, and pushes the storage that it lives in. The table must
// outlive it, since it anchors constants and graphs.
void push_program(lua_State *L, int index, Program *);

#endif
