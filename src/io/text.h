// An input as UTF-8 text.
#ifndef NNLUA_IO_TEXT_H
#define NNLUA_IO_TEXT_H

#include <iconv.h>

#include "io/input.h"

typedef struct {
    Input *input;
    iconv_t converter;
    bool is_open, has_ended, has_bad_bytes;
    char *next; // of the bytes that are read but not converted
    size_t left;
    char bytes[1 << 16];
} Text;

#define TEXT_BAD_BYTES                                                                             \
    "these bytes do not fit the text's encoding, which is UTF-8 unless an option names another, "  \
    "as in encoding = \"windows-1252\" or \"UTF-16\""

// Leaves the first bytes in `bytes`, as the file has them.
bool text_open(Text *, Input *, const char *encoding);
// Fills most of `room`, unless the text ends, the input fails, or bad bytes come next.
size_t text_read(Text *, char *to, size_t room);
void text_close(Text *);

#endif
