// The header of a .npy file is a Python dictionary such as
// {'descr': '<f4', 'fortran_order': False, 'shape': (150, 4), }
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "io/array.h"

static const char *value_of(const char *text, const char *key) {
    const char *found = strstr(text, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static bool read_encoding(const char *description, Encoding *encoding) {
    static const char *const known[] = {"b1", "u1", "i1", "u2", "i2", "f2",
                                        "u4", "i4", "f4", "u8", "i8", "f8"};
    if (strlen(description) < 4 || !strchr("<>|", description[0]) || !strchr("'\"", description[3]))
        return false;
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strncmp(description + 1, known[i], 2) == 0) {
            *encoding = (Encoding){known[i ? i : 1][0], (uint8_t)(known[i][1] - '0'),
                                   description[0] == '>'};
            return true;
        }
    return false;
}

bool npy_read_header(Input *input, ArrayHeader *header) {
    char text[4096] = "";
    double length = 0;
    if (input_read_some(input, text, 8) < 8 || memcmp(text, "\x93NUMPY", 6) != 0)
        return input_fail(input, strncmp(text, "PK", 2) ? "it is not a .npy file"
                                                        : "it is a .npz archive: unzip it first");
    if (text[6] < 1 || text[6] > 3)
        return input_fail(input, "it has a newer version of the .npy format");
    if (!input_read_numbers(input, (Encoding){'u', text[6] == 1 ? 2 : 4, false}, &length, 1))
        return false;
    if (length >= sizeof text)
        return input_fail(input, "its header is longer than the limit of 4095 bytes");
    if (!input_read(input, text, (size_t)length)) return false;
    text[(size_t)length] = '\0';

    if (!read_encoding(value_of(text, "descr"), &header->encoding))
        return input_fail(input, "it does not hold plain numbers: save it as x.astype(float)");
    header->first_varies_fastest = *value_of(text, "fortran_order") == 'T';
    double sizes[MOST_DIMENSIONS];
    size_t dimensions = 0;
    char *at = (char *)value_of(text, "shape");
    for (at += *at == '('; isdigit((unsigned char)*at) && dimensions < MOST_DIMENSIONS;
         at += strspn(at, "L, "))
        sizes[dimensions++] = (double)strtoull(at, &at, 10);
    if (*at != ')') return input_fail(input, "its header has no readable shape");
    return array_set_sizes(input, header, sizes, dimensions);
}
