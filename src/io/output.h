// Writes a file whole or not at all: a full disk or a kill leaves the old one as it was.
#ifndef NNLUA_IO_OUTPUT_H
#define NNLUA_IO_OUTPUT_H

#include <limits.h>
#include <stddef.h>

typedef enum {
    OUTPUT_STREAM,  // a device, a pipe or an open descriptor, written as the bytes come
    OUTPUT_REPLACE, // a temporary file takes the path's name
    OUTPUT_COPY,    // it is copied into the old file, whose owner it could not be given
} OutputWay;

typedef struct {
    bool is_open;
    int descriptor;
    OutputWay way;
    char path[PATH_MAX];      // with its links followed
    char temporary[PATH_MAX]; // empty while the temporary file has no name
} Output;

// Each of these returns false with errno set.
bool output_open(Output *, const char *path); // "-" is standard output
bool write_all(int descriptor, const void *bytes, size_t count);
// Makes the name of an existing file durable.
bool sync_folder_of(const char *path);
// Returns when the new file is on the disk under its name.
bool output_commit(Output *);

// Drops whatever has not been committed.
void output_close(Output *);

#endif
