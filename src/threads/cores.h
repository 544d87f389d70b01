// Counts the cores that the process may use.
#ifndef NNLUA_THREADS_CORES_H
#define NNLUA_THREADS_CORES_H

#include <stddef.h>

// Those of its affinity mask, within the quota that a container sets through control groups.
size_t cores_usable();
// Lowers a count to the quota of the groups that a file lists, which are mounted under `root`.
size_t cores_within_quota(size_t cores, const char *groups_path, const char *root);

#endif
