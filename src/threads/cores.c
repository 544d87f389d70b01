#include "threads/cores.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "threads/team.h"

// Reads up to two whole numbers. What is absent, or "max", reads as zero.
static void read_numbers(const char *folder, const char *name, long numbers[2]) {
    char path[PATH_MAX + 32], text[64] = "", *rest = nullptr;
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(text, sizeof text, file)) text[0] = '\0';
        (void)fclose(file);
    }
    numbers[0] = strtol(text, &rest, 10);
    numbers[1] = strtol(rest, nullptr, 10);
}

// Version 2 of control groups has both numbers in one file, and version 1 has a file for each.
static size_t within_group(size_t cores, const char *root, const char *mount, const char *group) {
    char folder[PATH_MAX];
    long quota[2], period[2];
    (void)snprintf(folder, sizeof folder, "%s/%s%s", root, mount, group);
    if (*mount) {
        read_numbers(folder, "cpu.cfs_quota_us", quota);
        read_numbers(folder, "cpu.cfs_period_us", period);
    } else {
        read_numbers(folder, "cpu.max", quota);
        period[0] = quota[1];
    }
    if (quota[0] <= 0 || period[0] <= 0) return cores;
    return smaller(cores, larger((size_t)(quota[0] / period[0]), 1));
}

static bool lists_cpu(const char *controllers) {
    for (const char *name = controllers; *name; name += strspn(name, ",")) {
        size_t length = strcspn(name, ",");
        if (length == 3 && strncmp(name, "cpu", length) == 0) return true;
        name += length;
    }
    return false;
}

size_t cores_within_quota(size_t cores, const char *groups_path, const char *root) {
    FILE *groups = fopen(groups_path, "re");
    if (!groups) return cores;
    char line[1024];
    while (fgets(line, sizeof line, groups)) { // id:controllers:/group
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (!group || (*controllers && !lists_cpu(controllers))) continue;
        // A quota on any enclosing group binds too.
        for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
            *end = '\0';
            cores = within_group(cores, root, controllers, group);
            // The mount may list its controllers in another order, and then this link finds it.
            if (*controllers) cores = within_group(cores, root, "cpu", group);
        }
    }
    (void)fclose(groups);
    return cores;
}

size_t cores_usable() {
    cpu_set_t masks[8]; // 8,192 processors, the most that Linux is built for
    int count = sched_getaffinity(0, sizeof masks, masks) ? 1 : CPU_COUNT_S(sizeof masks, masks);
    return cores_within_quota(smaller((size_t)count, MOST_THREADS), "/proc/self/cgroup",
                              "/sys/fs/cgroup");
}
