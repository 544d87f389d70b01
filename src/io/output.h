// Writes a file whole or not at all: a full disk or a kill leaves the old one as it was.
#ifndef NNLUA_IO_OUTPUT_H
#define NNLUA_IO_OUTPUT_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    bool is_open;
    int descriptor;
    char path[PATH_MAX], temporary[PATH_MAX + 64]; // no temporary name: a device or a pipe
} Output;

// Each of these returns false with errno set.
bool output_open(Output *, const char *path);
bool write_all(int descriptor, const void *bytes, size_t count);
// Makes the name of an existing file durable.
bool sync_folder_of(const char *path);
// Returns when the new file is on the disk under its name.
bool output_commit(Output *);

// Drops whatever has not been committed.
void output_close(Output *);

#endif
