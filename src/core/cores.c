// Counts the cores that the process may use. OpenMP knows the affinity mask, but not the quota
// that a container sets through control groups.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/team.h"

enum { PATH_SIZE = 1024 };

// Reads up to two whole numbers. What is absent, or "max", reads as zero.
static void read_numbers(const char *root, const char *group, const char *name, long numbers[2]) {
    char path[2 * PATH_SIZE], text[64] = "", *rest = NULL;
    (void)snprintf(path, sizeof path, "%s%s/%s", root, group, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(text, sizeof text, file)) text[0] = '\0';
        (void)fclose(file);
    }
    numbers[0] = strtol(text, &rest, 10);
    numbers[1] = strtol(rest, NULL, 10);
}

static size_t within_quota(size_t cores, const char *group, bool unified) {
    long quota[2], period[2];
    if (unified) {
        read_numbers("/sys/fs/cgroup", group, "cpu.max", quota);
        period[0] = quota[1];
    } else {
        read_numbers("/sys/fs/cgroup/cpu", group, "cpu.cfs_quota_us", quota);
        read_numbers("/sys/fs/cgroup/cpu", group, "cpu.cfs_period_us", period);
    }
    if (quota[0] <= 0 || period[0] <= 0) return cores;
    return smaller(cores, larger((size_t)(quota[0] / period[0]), 1));
}

size_t team_usable_cores(void) {
    size_t cores = smaller((size_t)omp_get_num_procs(), MOST_THREADS);
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups) return cores;
    char line[PATH_SIZE];
    while (fgets(line, sizeof line, groups)) { // id:controllers:/group
        bool unified = strstr(line, "::/");
        char *group = strchr(line, '/');
        if (!group || !(unified || strstr(line, ":cpu:") || strstr(line, ":cpu,"))) continue;
        group[strcspn(group, "\n")] = '\0';
        // A quota on any enclosing group binds too.
        for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
            *end = '\0';
            cores = within_quota(cores, group, unified);
        }
    }
    (void)fclose(groups);
    return cores;
}
