#include "io/text.h"

#include <errno.h>
#include <string.h>

bool text_open(Text *text, Input *input, const char *encoding) {
    text->input = input;
    text->next = text->bytes;
    text->left = input_read_some(input, text->bytes, sizeof text->bytes);
    text->has_bad_bytes = text->has_ended = false;
    text->converter = iconv_open("UTF-8", encoding);
    text->is_open = (intptr_t)text->converter != -1;
    return text->is_open ||
           input_fail(input, "encoding \"%s\" is unknown: `iconv -l` lists the names", encoding);
}

size_t text_read(Text *text, char *to, size_t room) {
    char *end = to;
    while (!text->has_bad_bytes && !text->has_ended) {
        int status =
            iconv(text->converter, &text->next, &text->left, &end, &room) == (size_t)-1 ? errno : 0;
        if (status == E2BIG) break;
        text->has_bad_bytes = status == EILSEQ;
        if (text->has_bad_bytes) break;
        text->next = memmove(text->bytes, text->next, text->left); // part of a character
        size_t more =
            input_read_some(text->input, text->bytes + text->left, sizeof text->bytes - text->left);
        text->has_bad_bytes = more == 0 && text->left > 0;
        text->left += more;
        if (text->left > 0) continue;
        // Some encodings hold a letter back, to see whether an accent follows.
        text->has_ended = iconv(text->converter, nullptr, nullptr, &end, &room) != (size_t)-1;
        break;
    }
    // No text has zero bytes, but UTF-16 that is read as something else does.
    const char *zero = memchr(to, 0, (size_t)(end - to));
    text->has_bad_bytes |= zero != nullptr;
    return (size_t)((zero ? zero : end) - to);
}

void text_close(Text *text) {
    if (text->is_open) iconv_close(text->converter);
    text->is_open = false;
}
