#include "io/cells.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static locale_t c_locale;

[[gnu::constructor]] static void find_c_locale() {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

Field field_unguard(Field field) {
    if (*field.text != '\'') return field;
    char first = field.text[strspn(field.text, "' \t\r\n")];
    bool is_enclosed = first == field.text[1] && field.text[field.length - 1] == '\''; // as in '-1'
    if (!first || !strchr("=+@-", first) || is_enclosed) return field;
    return field_trim((Field){field.text + 1, field.length - 1});
}

// digits × 10^exponent, if one operation gives it correctly rounded.
static bool scale_exactly(uint64_t digits, int exponent, double *value) {
    enum { LAST = 22 }; // the highest power of ten that a double holds exactly
    static const double powers[LAST + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                            1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                            1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (abs(exponent) > LAST) return false;
    double power = powers[abs(exponent)];
    if (digits <= (uint64_t)1 << DBL_MANT_DIG) {
        *value = exponent < 0 ? (double)(int64_t)digits / power : (double)(int64_t)digits * power;
        return true;
    }
    // Rounding twice is safe unless the first result lies right between two doubles.
    long double wide = exponent < 0 ? (long double)digits / power : (long double)digits * power;
    *value = (double)wide;
    long double beyond = wide + (wide - *value);
    return LDBL_MANT_DIG >= 64 && (beyond == wide || beyond != (double)beyond);
}

static const char *add_digits(const char *at, uint64_t *digits) {
    for (; is_digit(*at); at++) *digits = *digits * 10 + (uint64_t)(*at - '0');
    return at;
}

// A fraction is often long.
static const char *add_many_digits(const char *at, const char *end, uint64_t *digits) {
    for (uint32_t eight = 0; end - at >= 8 && join_digits(eight_digits_at(at), &eight); at += 8)
        *digits = *digits * 100000000 + eight;
    return add_digits(at, digits);
}

enum { LONGEST_NUMBER = 400 };

[[gnu::noinline]] static double read_slowly(Field field, char decimal) {
    char copy[LONGEST_NUMBER], *mark = strchr(memcpy(copy, field.text, field.length + 1), decimal);
    if (mark) *mark = '.';
    return fabs(strtod_l(copy, nullptr, c_locale));
}

static bool plain_number(Field field, char decimal, double *value) {
    if (field.length >= LONGEST_NUMBER) return false;
    enum { MOST_DIGITS = 19 }; // that 64 bits hold
    const char *first = field.text + ((*field.text == '-') | (*field.text == '+'));
    uint64_t digits = 0;
    int exponent = 0;
    const char *mark = add_digits(first, &digits), *at = mark;
    if (*mark == decimal) {
        at = add_many_digits(mark + 1, field.text + field.length, &digits);
        exponent = (int)(mark + 1 - at);
    }
    ptrdiff_t count = mark - first - exponent;
    if (count == 0) return false;
    for (const char *zero = first; count > MOST_DIGITS && (*zero == '0' || *zero == decimal);
         zero++)
        count -= *zero == '0';
    if ((*at | ' ') == 'e' && is_digit(at[1 + (at[1] == '-' || at[1] == '+')])) {
        long written = strtol(at + 1, (char **)&at, 10);
        exponent += written > 9999 ? 9999 : written < -9999 ? -9999 : (int)written;
    }
    if (at != field.text + field.length) return false;

    double size = 0;
    if (count > MOST_DIGITS || !scale_exactly(digits, exponent, &size)) {
        size = read_slowly(field, decimal);
        if (isinf(size)) return false;
    }
    *value = with_sign(size, *field.text == '-');
    return true;
}

// Steps over the first of the choices that the text starts with.
static bool skip_any(const char **at, const char *const *choices) {
    for (; *choices; choices++)
        if (strncmp(*at, *choices, strlen(*choices)) == 0) {
            *at += strlen(*choices);
            return true;
        }
    return false;
}

#define SKIP(at, ...) skip_any(at, (const char *const[]){__VA_ARGS__, nullptr})
#define SPACES " ", "\u00a0", "\u202f"
#define CURRENCIES "$", "€", "£", "¥"
#define MINUSES "-", "−"

// As a spreadsheet shows it: -$1,234.50 or 1 234,5 € or 12 %, or a loss as (7.50).
[[gnu::noinline]] static bool dressed_number(Field field, char decimal, double *value) {
    char plain[LONGEST_NUMBER + 8], *to = plain;
    const char *at = field.text;
    if (field.length >= LONGEST_NUMBER) return false;
    bool in_brackets = SKIP(&at, "(");
    if (in_brackets || SKIP(&at, MINUSES)) *to++ = '-';
    if (SKIP(&at, CURRENCIES)) SKIP(&at, SPACES);
    if (to == plain && SKIP(&at, MINUSES)) *to++ = '-';

    const char *first = at;
    while (is_digit(*at)) *to++ = *at++;
    bool may_group = at > first && at - first <= 3 && *first != '0';
    for (const char *next = at; may_group && SKIP(&next, decimal == '.' ? "," : ".", "'", SPACES);
         at = next) {
        if (strspn(next, "0123456789") != 3) break;
        for (int i = 0; i < 3; i++) *to++ = *next++;
    }
    while (*at && (*at == decimal || strchr("0123456789eE+-", *at))) *to++ = *at++;
    SKIP(&at, SPACES);
    if (SKIP(&at, "%"))
        to = stpcpy(to, "e-2");
    else
        SKIP(&at, CURRENCIES);
    *to = '\0';
    if (in_brackets && !SKIP(&at, ")")) return false;
    return at == field.text + field.length &&
           plain_number((Field){plain, (size_t)(to - plain)}, decimal, value);
}

bool cell_number_without_mark(Field field, double *value) {
    return plain_number(field, '\xff', value); // no text has that byte
}

bool cell_number(Field field, char decimal, double *value) {
    return plain_number(field, decimal, value) || dressed_number(field, decimal, value);
}

size_t cell_write_number(char to[NUMBER_TEXT_SIZE], double value, bool is_float32) {
    if (!is_float32 && value != 0 && fabs(value) < 0x1p53 && value == (double)(int64_t)value)
        return (size_t)snprintf(to, NUMBER_TEXT_SIZE, "%lld", (long long)value);
    locale_t before = uselocale(c_locale);
    int length = 0;
    for (int digits = is_float32 ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        double back = 0;
        length = snprintf(to, NUMBER_TEXT_SIZE, "%.*g", digits, value);
        if (plain_number((Field){to, (size_t)length}, '.', &back) &&
            (is_float32 ? (float)back : back) == value)
            break;
    }
    uselocale(before);
    return (size_t)length;
}
