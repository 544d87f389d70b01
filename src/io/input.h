// A file to read from, plain or compressed with gzip, and the first thing that went wrong with it.
#ifndef NNLUA_IO_INPUT_H
#define NNLUA_IO_INPUT_H

#include <stddef.h>
#include <stdint.h>
#include <zlib.h>

typedef struct {
    gzFile file;
    uint64_t file_bytes, most_bytes; // its size, and what a file of that size can hold
    char problem[512];
    size_t held; // bytes of standard input that the C library had read ahead
    char ahead[(1 << 16) + 1];
} Input;

// How a binary file spells its numbers.
typedef struct {
    char kind; // 'u' unsigned, 'i' signed, 'f' floating point
    uint8_t size;
    bool big_endian;
} Encoding;

double decode_number(const unsigned char *bytes, Encoding);

// Each of these returns false, or a short count, after it has described the problem.
bool input_open(Input *, const char *path); // "-" is standard input
[[gnu::format(printf, 2, 3)]] bool input_fail(Input *, const char *format, ...);
size_t input_read_some(Input *, void *to, size_t bytes);
bool input_read(Input *, void *to, size_t bytes);
// Checks a header's promise against the size of the file, before anything is allocated for it.
bool input_can_hold(Input *, double bytes);
bool input_read_numbers(Input *, Encoding, double *to, size_t count);
// Also makes zlib verify its checksum.
bool input_expect_end(Input *);

void input_close(Input *);

#endif
