// What the text of one cell means, in any locale.
#ifndef NNLUA_IO_CELLS_H
#define NNLUA_IO_CELLS_H

#include <math.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    const char *text;
    size_t length;
} Field;

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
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
    bool is_padded = (field.text[0] == '0') & is_digit(field.text[1]);
    if (!is_padded && fabs(value) < 0x1p53) return false;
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
