// What the text of one cell means, in any locale.
#ifndef NNLUA_IO_CELLS_H
#define NNLUA_IO_CELLS_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *text;
    size_t length;
} Field;

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

constexpr uint64_t EACH_BYTE = 0x0101010101010101;

// A byte for each character, which is below 10 only for a digit.
static inline uint64_t eight_digits_at(const char *text) {
    uint64_t bytes = 0;
    memcpy(&bytes, text, sizeof bytes);
    return bytes ^ '0' * EACH_BYTE;
}

// If all are digits, joins them in pairs, then in fours, then all.
static inline bool join_digits(uint64_t eight, uint32_t *number) {
    if ((eight | (eight + 6 * EACH_BYTE)) & 0xf0 * EACH_BYTE) return false;
    eight = (eight * 10 + (eight >> 8)) & 0x00ff00ff00ff00ff;
    eight = (eight * 100 + (eight >> 16)) & 0x0000ffff0000ffff;
    *number = (uint32_t)(eight * 10000 + (eight >> 32));
    return true;
}

// A branch would be guessed wrong half the time.
static inline double with_sign(double size, bool is_negative) {
    static const double signs[] = {1, -1};
    return size * signs[is_negative];
}

static inline bool is_padded(Field field) {
    return (field.text[0] == '0') & is_digit(field.text[1]);
}

// A whole number of up to eight characters that is no code, without a branch on its length or its
// sign. Eight bytes must be there to read.
static inline bool cell_short_integer(Field field, double *value) {
    bool is_negative = *field.text == '-';
    size_t count = field.length - is_negative;
    uint32_t size = 0;
    if (count == 0 || field.length > 8 || is_padded(field) ||
        !join_digits(eight_digits_at(field.text) >> 8 * is_negative << 8 * (8 - count), &size))
        return false;
    *value = with_sign(size, is_negative);
    return true;
}

// Removes spaces and no-break spaces from both ends.
static inline Field field_trim(Field field) {
    const char *start = field.text, *end = start + field.length;
    while (start < end &&
           (*start == ' ' || (*start == '\xc2' && end - start > 1 && start[1] == '\xa0')))
        start += *start == ' ' ? 1 : 2;
    while (start < end &&
           (end[-1] == ' ' || (end[-1] == '\xa0' && end - start > 1 && end[-2] == '\xc2')))
        end -= end[-1] == ' ' ? 1 : 2;
    return (Field){start, (size_t)(end - start)};
}

// The others need a zero byte after the field.

// Removes the apostrophe that keeps a spreadsheet from running text as a formula.
Field field_unguard(Field);
// A finite number with this decimal mark. It may have its thousands grouped, a currency sign, or a
// percent sign, which divides it by 100.
bool cell_number(Field, char decimal, double *value);
// The same, if it is plain and has no decimal mark.
bool cell_number_without_mark(Field, double *value);
// Whether a number's value loses some of its digits: leading zeros, or those past 2^53.
static inline bool cell_is_code(Field field, double value) {
    if (!is_padded(field) && fabs(value) < 0x1p53) return false;
    const char *digits = field.text + (*field.text == '-');
    return digits[strspn(digits, "0123456789")] == '\0';
}

typedef enum { DATE_UNAMBIGUOUS, DATE_DAY_FIRST, DATE_MONTH_FIRST } DateOrder;
// A date, perhaps with a time, or a month, as days since the start of 1970.
bool cell_date(Field, DateOrder, double *days);
// A time without a date, as a share of the day.
bool cell_time(Field, double *days);

enum { NUMBER_TEXT_SIZE = 32 };
// Writes few digits that read back as exactly this number, and returns the length.
size_t cell_write_number(char to[NUMBER_TEXT_SIZE], double value, bool is_float32);

#endif
