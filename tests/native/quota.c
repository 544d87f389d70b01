// Prints how many of 64 cores some control groups allow: quota GROUPS_FILE ROOT
#include <stdio.h>

#include "threads/cores.h"

int main(int argc, char **argv) {
    return argc != 3 || printf("%zu", cores_within_quota(64, argv[1], argv[2])) < 0;
}
