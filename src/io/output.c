#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The path of something else in the same folder.
static void beside(char *to, const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    size_t length = slash ? (size_t)(slash + 1 - path) : 0;
    memcpy(to, path, length);
    memcpy(to + length, name, strlen(name) + 1);
}

static void open_temporary(Output *output) {
    char name[48];
    for (unsigned attempt = 0; attempt < 10000; attempt++) {
        (void)snprintf(name, sizeof name, ".nnlua-%ld-%u.tmp", (long)getpid(), attempt);
        beside(output->temporary, output->path, name);
        output->descriptor = open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (output->descriptor >= 0 || errno != EEXIST) return;
    }
}

bool output_open(Output *output, const char *path) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    output->temporary[0] = '\0';
    if (exists && !S_ISREG(old.st_mode)) {
        output->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    } else {
        // A link keeps pointing at the file, and a file that may not be written is not replaced.
        if (exists ? !realpath(path, output->path) || access(path, W_OK) != 0 : errno != ENOENT)
            return false;
        if (!exists) (void)snprintf(output->path, sizeof output->path, "%s", path);
        open_temporary(output);
        if (exists && output->descriptor >= 0) fchmod(output->descriptor, old.st_mode & 0777);
    }
    output->is_open = output->descriptor >= 0;
    return output->is_open;
}

bool write_all(int descriptor, const void *bytes, size_t count) {
    for (size_t done = 0; done < count;) {
        ssize_t written = write(descriptor, (const char *)bytes + done, count - done);
        if (written < 0 && errno != EINTR) return false;
        if (written > 0) done += (size_t)written;
    }
    return true;
}

bool sync_folder_of(const char *path) {
    char folder_path[PATH_MAX + 2];
    beside(folder_path, path, ".");
    int folder = open(folder_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return true; // a folder may allow writing but not reading
    bool synced = fsync(folder) == 0 || errno == EINVAL;
    close(folder);
    return synced;
}

bool output_commit(Output *output) {
    if (!output->temporary[0]) return true;
    if (fsync(output->descriptor) != 0 || rename(output->temporary, output->path) != 0)
        return false;
    output->temporary[0] = '\0';
    return sync_folder_of(output->path);
}

void output_close(Output *output) {
    if (!output->is_open) return;
    close(output->descriptor);
    if (output->temporary[0]) unlink(output->temporary);
    output->is_open = false;
}
