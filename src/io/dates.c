// Dates and times in the spellings that spreadsheets and databases write.
#include <string.h>
#include <time.h>

#include "io/cells.h"

typedef struct {
    int value, digits; // a month's name has no digits
} Part;

static bool read_digits(const char **at, int fewest, int most, Part *part) {
    *part = (Part){0, 0};
    for (; is_digit(**at) && part->digits < most; (*at)++, part->digits++)
        part->value = part->value * 10 + **at - '0';
    return part->digits >= fewest;
}

static bool read_month_name(const char **at, Part *part) {
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    for (int month = 0; month < 12; month++) {
        size_t length = 0;
        while (names[month][length] && ((*at)[length] | ' ') == names[month][length]) length++;
        if (length < 3) continue;
        *at += length;
        *part = (Part){month + 1, 0};
        return true;
    }
    return false;
}

static bool skip(const char **at, const char *choices) {
    bool matches = **at && strchr(choices, **at);
    *at += matches;
    return matches;
}

static bool read_zone(const char **at, double *seconds) {
    Part hours, minutes = {0, 0};
    int sign = **at == '-' ? -1 : 1;
    if (skip(at, "Z") || !skip(at, "+-")) return true;
    if (!read_digits(at, 2, 2, &hours)) return false;
    skip(at, ":");
    read_digits(at, 0, 2, &minutes);
    *seconds -= sign * (hours.value * 3600 + minutes.value * 60);
    return true;
}

static bool read_time(const char **at, double *seconds) {
    Part hour, minute, second = {0, 0}, digit;
    if (!read_digits(at, 1, 2, &hour) || !skip(at, ":") || !read_digits(at, 2, 2, &minute))
        return false;
    if (skip(at, ":") && !read_digits(at, 2, 2, &second)) return false;
    double fraction = 0, unit = 1;
    if (skip(at, ".,"))
        while (read_digits(at, 1, 1, &digit)) fraction += digit.value * (unit /= 10);
    skip(at, " ");
    bool afternoon = (**at | ' ') == 'p';
    if (skip(at, "AaPp")) {
        if (!skip(at, "Mm") || hour.value > 12) return false;
        hour.value = hour.value % 12 + 12 * afternoon;
    }
    *seconds = hour.value * 3600 + minute.value * 60 + second.value + fraction;
    bool is_in_day = hour.value < 24 || *seconds == 86400;
    return is_in_day && minute.value < 60 && second.value <= 60 && read_zone(at, seconds);
}

// Which part is which. A year of two digits never tells that by itself.
static bool assign(const Part parts[3], char separator, DateOrder order, struct tm *date) {
    Part year = parts[2], month = parts[1], day = parts[0];
    bool is_named = !parts[0].digits || !parts[1].digits;
    if (separator == ' ' && !is_named) return false;
    if (parts[0].digits == 4) {
        year = parts[0], day = parts[2];
    } else if (order == DATE_UNAMBIGUOUS && (year.digits != 4 || (!is_named && separator != '.'))) {
        return false;
    } else if (is_named ? !parts[0].digits : order == DATE_MONTH_FIRST) {
        month = parts[0], day = parts[1];
    }
    if (year.digits == 2) year = (Part){year.value + (year.value < 69 ? 2000 : 1900), 4};
    *date =
        (struct tm){.tm_year = year.value - 1900, .tm_mon = month.value - 1, .tm_mday = day.value};
    return year.digits == 4 && day.digits && day.digits <= 2 && month.digits <= 2;
}

// 2001-02, 02/2001 and Feb 2001 stand for the month's first day.
static bool complete_month(Part parts[3], char separator) {
    Part year = parts[parts[0].digits != 4], month = parts[parts[0].digits == 4];
    parts[0] = year, parts[1] = month, parts[2] = (Part){1, 1};
    bool is_year = year.digits == 4 && year.value >= 1500 && year.value <= 2200;
    return is_year && (!month.digits || (month.digits == 2 && strchr("-/", separator)));
}

bool cell_time(Field field, double *days) {
    const char *at = field.text;
    double seconds = 0;
    bool is_time = read_time(&at, &seconds) && at == field.text + field.length;
    *days = seconds / 86400;
    return is_time;
}

bool cell_date(Field field, DateOrder order, double *days) {
    const char *at = field.text;
    Part parts[3];
    char separator = 0;
    for (int i = 0; i < 3; i++) {
        if (i == 1) separator = *at;
        if (i == 2 && !*at && complete_month(parts, separator)) break;
        if (i > 0 && !skip(&at, "-/., ")) return false;
        if (i > 0) skip(&at, " ");
        if (!read_digits(&at, 1, 4, &parts[i]) && !read_month_name(&at, &parts[i])) return false;
    }
    double seconds = 0;
    struct tm date;
    if (skip(&at, "T ") && !read_time(&at, &seconds)) return false;
    if (at != field.text + field.length || !assign(parts, separator, order, &date)) return false;
    int month = date.tm_mon;
    *days = ((double)timegm(&date) + seconds) / 86400;
    return date.tm_mon == month; // it has moved if there is no such day
}
