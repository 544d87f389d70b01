#include "io/offsets.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

// Where a file is only written to, one offset for all is what keeps their lines apart.
static bool describe(OpenFile *file, int descriptor) {
    struct stat status;
    int flags = fcntl(descriptor, F_GETFL), mode = flags & O_ACCMODE;
    if (descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO || mode == O_WRONLY ||
        fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    off_t offset = lseek(descriptor, 0, SEEK_CUR);
    *file = (OpenFile){descriptor,    flags & (O_ACCMODE | O_APPEND),
                       offset,        status.st_dev,
                       status.st_ino, mode == O_RDWR && offset == status.st_size};
    return true;
}

// The script, or another thread of its host, may since have closed it and opened another file.
static bool is_still_open(const OpenFile *file) {
    OpenFile now;
    return describe(&now, file->descriptor) && now.flags == file->flags &&
           now.device == file->device && now.inode == file->inode;
}

size_t offsets_note(OpenFile *list, size_t room) {
    (void)fflush(nullptr);
    DIR *folder = opendir("/proc/self/fd");
    size_t count = 0;
    if (!folder) return 0;
    for (struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        OpenFile file;
        if (entry->d_name[0] == '.' || !describe(&file, (int)strtol(entry->d_name, nullptr, 10)))
            continue;
        if (count < room) list[count] = file;
        count++;
    }
    closedir(folder);
    return count;
}

void offsets_separate(const OpenFile *list, size_t count) {
    for (const OpenFile *file = list; file < list + count; file++) {
        if (!is_still_open(file)) continue;
        char path[32];
        (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file->descriptor);
        int own = open(path, file->flags | (file->is_log ? O_APPEND : 0));
        if (own < 0) continue;
        lseek(own, file->offset, SEEK_SET);
        dup3(own, file->descriptor, fcntl(file->descriptor, F_GETFD) ? O_CLOEXEC : 0);
        close(own);
    }
}

void offsets_rejoin(const OpenFile *list, size_t count) {
    for (const OpenFile *file = list; file < list + count; file++)
        if (file->is_log && is_still_open(file)) lseek(file->descriptor, 0, SEEK_END);
}
