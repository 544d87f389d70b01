// Resources that Lua releases however the call ends, open files among them.
#ifndef NNLUA_BINDING_SYSTEM_FILES_H
#define NNLUA_BINDING_SYSTEM_FILES_H

#include "binding/binding.h"
#include "io/input.h"

typedef struct {
    Type type;
    size_t size, zeroed;             // of the resource, and of its start that `release` reads
    void (*release)(void *resource); // it may be called more than once
} ResourceKind;

// Pushes a userdata that is released when it is closed or collected, and returns its resource. It
// has one user value.
void *push_resource(lua_State *L, const ResourceKind *);
void *check_resource(lua_State *L, int index, const ResourceKind *);

const char *check_path(lua_State *L, int index);
// Opens the path that is the first argument, until the function returns.
Input *push_input(lua_State *L);
// Raises a Ctrl-C that waits, or else the input's problem, if it has one.
void check_input(lua_State *L, const Input *, const char *path);

#endif
