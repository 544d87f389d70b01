#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static constexpr double MOST_BYTES = 0x1p35;
enum { BEST_COMPRESSION_RATIO = 1032 }; // of the deflate format

bool input_fail(Input *input, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!input->problem[0])
        (void)vsnprintf(input->problem, sizeof input->problem, format, arguments);
    va_end(arguments);
    return false;
}

// A script may have read a first line itself. With nothing behind the stream for a moment, it gives
// up just what it has buffered.
static int take_over_stdin(Input *input) {
    (void)fflush(stdin);
    int own = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    int nothing = own < 0 ? -1 : open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing < 0) return own;
    dup2(nothing, STDIN_FILENO);
    input->held = fread(input->ahead, 1, sizeof input->ahead, stdin);
    dup2(own, STDIN_FILENO);
    clearerr(stdin);
    close(nothing);
    return own;
}

bool input_open(Input *input, const char *path) {
    struct stat status;
    *input = (Input){.most_bytes = UINT64_MAX};
    int file = strcmp(path, "-") == 0 ? take_over_stdin(input) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return input_fail(input, "%s", strerror(errno));
    input->file = gzdopen(file, "rb");
    if (!input->file || fstat(file, &status) != 0) return input_fail(input, "%s", strerror(errno));
    if (input->held == sizeof input->ahead) return input_fail(input, "its buffer is over 64 KB");
    if (S_ISDIR(status.st_mode)) return input_fail(input, "it is a folder, not a file");
    gzbuffer(input->file, 1 << 16);
    input->file_bytes = (uint64_t)status.st_size;
    if (S_ISREG(status.st_mode))
        input->most_bytes =
            input->file_bytes * (gzdirect(input->file) ? 1 : BEST_COMPRESSION_RATIO);
    return true;
}

void input_close(Input *input) {
    if (input->file) gzclose(input->file);
    input->file = nullptr;
}

size_t input_read_some(Input *input, void *to, size_t bytes) {
    size_t count = bytes < input->held ? bytes : input->held;
    memcpy(to, input->ahead, count);
    memmove(input->ahead, input->ahead + count, input->held -= count);
    count += gzfread((char *)to + count, 1, bytes - count, input->file);
    int status = Z_OK;
    gzerror(input->file, &status);
    if (status == Z_ERRNO) input_fail(input, "%s", strerror(errno));
    if (status == Z_BUF_ERROR) input_fail(input, "the file is truncated: its gzip data ends early");
    if (status != Z_OK) input_fail(input, "its gzip data is damaged");
    return count;
}

bool input_read(Input *input, void *to, size_t bytes) {
    if (input_read_some(input, to, bytes) < bytes)
        input_fail(input, "the file is truncated: it holds less than its header says");
    return !input->problem[0];
}

bool input_can_hold(Input *input, double bytes) {
    if (bytes > MOST_BYTES)
        return input_fail(input, "it would hold %.3g bytes of numbers: the limit is 32 GB", bytes);
    if (bytes <= (double)input->most_bytes) return true;
    return input_fail(input, "the file is truncated: its header promises %.0f bytes of numbers",
                      bytes);
}

bool input_expect_end(Input *input) {
    char extra = 0;
    if (input_read_some(input, &extra, 1))
        input_fail(input, "the file holds more than its header says");
    return !input->problem[0];
}

static double from_half(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31);
    double fraction = (double)(bits & 1023);
    double size = exponent == 31 ? (fraction != 0 ? NAN : INFINITY)
                  : exponent     ? ldexp(fraction + 1024, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

double decode_number(const unsigned char *bytes, Encoding encoding) {
    union {
        uint64_t bits;
        double number;
    } wide = {};
    for (size_t i = 0; i < encoding.size; i++)
        wide.bits = wide.bits << 8 | bytes[encoding.big_endian ? i : encoding.size - 1 - i];
    if (encoding.kind == 'u') return (double)wide.bits;
    if (encoding.kind == 'i') {
        size_t unused = (64U - 8U * encoding.size) % 64;
        return (double)((int64_t)(wide.bits << unused) >> unused);
    }
    union {
        uint32_t bits;
        float number;
    } narrow = {(uint32_t)wide.bits};
    return encoding.size == 8   ? wide.number
           : encoding.size == 4 ? narrow.number
                                : from_half(wide.bits);
}

bool input_read_numbers(Input *input, Encoding encoding, double *to, size_t count) {
    if (!input_read(input, to, count * encoding.size)) return false;
    // From the end, so that widening never overwrites bytes that are still to be read.
    for (size_t i = count; i-- > 0;)
        to[i] = decode_number((unsigned char *)to + i * encoding.size, encoding);
    return true;
}
