// The program's use of the C library's heap. The module leaves that to its host.
#ifndef NNLUA_HOST_MEMORY_H
#define NNLUA_HOST_MEMORY_H

#include <stddef.h>

void memory_prepare();
// A lua_Alloc for one thread, whose blocks are malloc's.
void *memory_allocate(void *unused, void *block, size_t old_size, size_t size);

#endif
