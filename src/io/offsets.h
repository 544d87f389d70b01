// A forked process shares each open file's offset with its parent and its siblings. These give it
// offsets of its own in the files that it can read.
#ifndef NNLUA_IO_OFFSETS_H
#define NNLUA_IO_OFFSETS_H

#include <stddef.h>
#include <sys/types.h>

typedef struct {
    int descriptor, flags;
    off_t offset;
    dev_t device;
    ino_t inode;
    bool is_log; // written to at its end, where every process must then add its part
} OpenFile;

// Fills a list as far as there is room, and gives the number of such files.
size_t offsets_note(OpenFile *list, size_t room);
// In the child.
void offsets_separate(const OpenFile *list, size_t count);
// In the parent, afterwards: moves on past what the children have added.
void offsets_rejoin(const OpenFile *list, size_t count);

#endif
