#include "io/array.h"

bool array_set_sizes(Input *input, ArrayHeader *header, const double *sizes, size_t dimensions) {
    double count = dimensions > 0;
    for (size_t i = 0; i < dimensions; i++) count = sizes[i] >= 1 ? count * sizes[i] : 0;
    if (count == 0) return input_fail(input, "it holds no rows of numbers");
    if (!input_can_hold(input, count * header->encoding.size)) return false;
    header->dimensions = dimensions;
    for (size_t i = 0; i < dimensions; i++) header->sizes[i] = (size_t)sizes[i];
    header->rows = header->sizes[0];
    header->columns = (size_t)(count / sizes[0]);
    return true;
}

// Where the number at a place in the file belongs.
static size_t destination(const ArrayHeader *header, size_t place) {
    if (!header->first_varies_fastest) return place;
    size_t target = 0;
    for (size_t i = 0; i < header->dimensions; place /= header->sizes[i++])
        target = target * header->sizes[i] + place % header->sizes[i];
    return target;
}

bool array_read(Input *input, const ArrayHeader *header, void *to, size_t number_size) {
    enum { AT_ONCE = 4096 };
    Encoding encoding = header->encoding;
    size_t count = header->rows * header->columns;
    bool is_native =
        encoding.kind == 'f' && encoding.big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    if (number_size == encoding.size && !header->first_varies_fastest &&
        (is_native || number_size == 1))
        return input_read(input, to, count * number_size) && input_expect_end(input);

    double numbers[AT_ONCE];
    for (size_t done = 0; done < count; done += AT_ONCE) {
        size_t length = count - done < AT_ONCE ? count - done : AT_ONCE;
        if (!input_read_numbers(input, encoding, numbers, length)) return false;
        for (size_t i = 0; i < length; i++)
            if (number_size == sizeof(float))
                ((float *)to)[destination(header, done + i)] = (float)numbers[i];
            else
                ((double *)to)[destination(header, done + i)] = numbers[i];
    }
    return input_expect_end(input);
}
