// Calls Lua code on the user's behalf: Ctrl-C raises an error in it, and errors get a traceback.
#ifndef NNLUA_HOST_CALL_H
#define NNLUA_HOST_CALL_H

#include <lua.h>

// As lua_pcall. With `may_kill`, a second Ctrl-C ends a process that is stuck where no hook fires.
int call_interruptibly(lua_State *L, int arguments, int results, int handler, bool may_kill);
// Lets Ctrl-C reach a coroutine too, until it is noted as nullptr. The caller keeps it alive.
void call_note_coroutine(lua_State *coroutine);
int call_with_traceback(lua_State *L, int arguments, int results);

// Unless the status is LUA_OK, prints and pops the message. Returns whether it was.
bool report(lua_State *L, int status);

#endif
