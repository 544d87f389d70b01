#include "io/array.h"

static bool read_encoding(unsigned char code, Encoding *encoding) {
    static const Encoding by_code[] = {[0x08] = {'u', 1, true}, [0x09] = {'i', 1, true},
                                       [0x0b] = {'i', 2, true}, [0x0c] = {'i', 4, true},
                                       [0x0d] = {'f', 4, true}, [0x0e] = {'f', 8, true}};
    if (code >= sizeof by_code / sizeof *by_code) return false;
    *encoding = by_code[code];
    return encoding->size != 0;
}

bool idx_read_header(Input *input, ArrayHeader *header) {
    unsigned char magic[4];
    if (input_read_some(input, magic, sizeof magic) < sizeof magic || magic[0] || magic[1] ||
        !read_encoding(magic[2], &header->encoding) || magic[3] > MOST_DIMENSIONS)
        return input_fail(input, "it is not an IDX file");

    double sizes[MOST_DIMENSIONS];
    return input_read_numbers(input, (Encoding){'u', 4, true}, sizes, magic[3]) &&
           array_set_sizes(input, header, sizes, magic[3]);
}
