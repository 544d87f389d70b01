// Line editing and history, on libedit. It is loaded at first use, so scripts do not wait for it.
#ifndef NNLUA_HOST_EDITOR_H
#define NNLUA_HOST_EDITOR_H

#include <lauxlib.h>

// open_editor(complete, history path), edit(prompt) and remember(line)
extern const luaL_Reg editor_functions[];

void editor_close();

#endif
