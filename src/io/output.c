#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char *name_in(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

// The path of something else in the same folder.
static bool beside(char to[PATH_MAX], const char *path, const char *name) {
    int length = *name == '/' ? 0 : (int)(name_in(path) - path);
    errno = ENAMETOOLONG;
    return snprintf(to, PATH_MAX, "%.*s%s", length, path, name) < PATH_MAX;
}

// The number of the descriptor that a path such as /dev/fd/1 stands for, or -1.
static int descriptor_at(const char *path) {
    char folder[PATH_MAX];
    struct stat there, own;
    bool is_own = beside(folder, path, ".") && stat(folder, &there) == 0 &&
                  stat("/proc/self/fd", &own) == 0 && there.st_dev == own.st_dev &&
                  there.st_ino == own.st_ino;
    return is_own ? (int)strtol(name_in(path), nullptr, 10) : -1;
}

// Unlike realpath, this reaches a target that does not exist yet, and stops at a descriptor.
static bool follow_links(char path[PATH_MAX], int *descriptor) {
    enum { MOST_LINKS = 40 };
    for (int links = 0; links < MOST_LINKS; links++) {
        char target[PATH_MAX] = "", next[PATH_MAX];
        if (readlink(path, target, sizeof target - 1) < 0) return true;
        *descriptor = descriptor_at(path);
        if (*descriptor >= 0) return true;
        if (!beside(next, path, target)) return false;
        memcpy(path, next, strlen(next) + 1);
    }
    errno = ELOOP;
    return false;
}

static bool is_named(int descriptor, const char *path) {
    struct stat held, named;
    return fstat(descriptor, &held) == 0 && lstat(path, &named) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

// A writer holds a lock on its temporary file, so one without a lock was left by a kill.
static void remove_if_abandoned(const char *path) {
    int file = open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return;
    if (flock(file, LOCK_EX | LOCK_NB) == 0 && is_named(file, path)) unlink(path);
    close(file);
}

// Each of these two gives the temporary file a name, and fails with EEXIST if that is taken.
static bool create_as(Output *output, const char *path) {
    output->descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (output->descriptor < 0) return false;
    flock(output->descriptor, LOCK_EX);
    if (is_named(output->descriptor, path)) return true;
    close(output->descriptor); // another writer took it for abandoned, just before the lock
    errno = EEXIST;
    return false;
}

static bool link_as(Output *output, const char *path) {
    char source[32];
    (void)snprintf(source, sizeof source, "/proc/self/fd/%d", output->descriptor);
    flock(output->descriptor, LOCK_EX);
    return linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

// Every save of a file tries the same few names, so what kills leave behind cannot pile up.
static bool name_temporary(Output *output, bool (*give_name)(Output *, const char *)) {
    enum { MOST_WRITERS = 10000 };
    for (int writer = 0; writer < MOST_WRITERS; writer++) {
        char name[NAME_MAX], *path = output->temporary;
        (void)snprintf(name, sizeof name, ".%.200s.%d.tmp", name_in(output->path), writer);
        if (!beside(path, output->path, name)) break;
        remove_if_abandoned(path);
        if (give_name(output, path)) return true;
        if (errno != EEXIST) break;
    }
    output->temporary[0] = '\0';
    return false;
}

// A file with no name leaves nothing behind, but network file systems have none.
static bool open_temporary(Output *output) {
    char folder[PATH_MAX];
    if (!beside(folder, output->path, ".")) return false;
    output->descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (output->descriptor >= 0 && access("/proc/self/fd", F_OK) == 0) return true;
    if (output->descriptor >= 0) close(output->descriptor);
    return name_temporary(output, create_as);
}

static bool inherit_access(const Output *output, const struct stat *old) {
    static const char list[] = "system.posix_acl_access";
    char entries[4096];
    ssize_t size = getxattr(output->path, list, entries, sizeof entries);
    fchmod(output->descriptor, old->st_mode & 0777);
    if (size > 0) fsetxattr(output->descriptor, list, entries, (size_t)size, 0);
    struct stat fresh;
    bool has_owner = fstat(output->descriptor, &fresh) == 0 && fresh.st_uid == old->st_uid &&
                     fresh.st_gid == old->st_gid;
    return has_owner || fchown(output->descriptor, old->st_uid, old->st_gid) == 0;
}

bool output_open(Output *output, const char *path) {
    int descriptor = -1;
    if (strcmp(path, "-") == 0) path = "/dev/stdout";
    output->temporary[0] = '\0';
    if (!beside(output->path, "", path) || !follow_links(output->path, &descriptor)) return false;
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!exists && (errno != ENOENT || !*path)) return false;

    if (descriptor >= 0 || (exists && !S_ISREG(old.st_mode))) {
        (void)fflush(nullptr); // what the script has printed comes first
        output->way = OUTPUT_STREAM;
        output->descriptor = descriptor >= 0 ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0)
                                             : open(path, O_WRONLY | O_CLOEXEC);
        if (output->descriptor < 0) return false;
    } else {
        // A file that may not be written is not replaced either.
        if ((exists && access(path, W_OK) != 0) || !open_temporary(output)) return false;
        output->way = !exists || inherit_access(output, &old) ? OUTPUT_REPLACE : OUTPUT_COPY;
    }
    output->is_open = true;
    return true;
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
    char folder_path[PATH_MAX];
    if (!beside(folder_path, path, ".")) return false;
    int folder = open(folder_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return true; // a folder may allow writing but not reading
    bool synced = fsync(folder) == 0 || errno == EINVAL;
    close(folder);
    return synced;
}

// The room is taken first, so that a full disk still leaves the old bytes.
static bool copy_over(const Output *output) {
    int old = open(output->path, O_WRONLY | O_CLOEXEC);
    if (old < 0) return false;
    off_t size = lseek(output->descriptor, 0, SEEK_CUR), done = 0;
    bool copied = fallocate(old, FALLOC_FL_KEEP_SIZE, 0, size) == 0 || errno != ENOSPC;
    while (copied && done < size)
        copied = sendfile(old, output->descriptor, &done, (size_t)(size - done)) > 0;
    copied = copied && ftruncate(old, size) == 0 && fsync(old) == 0;
    close(old);
    return copied;
}

bool output_commit(Output *output) {
    if (output->way == OUTPUT_STREAM) return true;
    if (output->way == OUTPUT_COPY) return copy_over(output);
    if (fsync(output->descriptor) != 0) return false;
    if (!output->temporary[0] && !name_temporary(output, link_as)) return false;
    if (rename(output->temporary, output->path) != 0) return false;
    output->temporary[0] = '\0';
    return sync_folder_of(output->path);
}

void output_close(Output *output) {
    if (!output->is_open) return;
    if (output->temporary[0]) unlink(output->temporary);
    close(output->descriptor);
    output->is_open = false;
}
