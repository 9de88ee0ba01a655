/* The usual ISO dates and date-times as Arrow counts them, from the start of 1970. */
#include "plan.h"

static int two_digits(const uint8_t *at) {
    return (at[0] - '0') * 10 + (at[1] - '0');
}

/* The text has a date's digits, which may still name no day. */
static bool count_days(const uint8_t *text, int32_t *days) {
    static const int before_month[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    const int before_1970 = 719162;
    int year = two_digits(text) * 100 + two_digits(text + 2);
    int month = two_digits(text + 5), day = two_digits(text + 8), past = year - 1;
    bool is_leap = year % 4 == 0 && (year % 100 || year % 400 == 0);
    if (year < 1 || month < 1 || month > 12 || day < 1 ||
        day > before_month[month] - before_month[month - 1] + (is_leap && month == 2)) {
        return false;
    }
    *days = past * 365 + past / 4 - past / 100 + past / 400 + before_month[month - 1] +
            (is_leap && month > 2) + day - 1 - before_1970;
    return true;
}

bool read_date(const uint8_t *text, size_t size, int32_t *days) {
    return is_usual_date(text, size) && count_days(text, days);
}

bool read_timestamp(const uint8_t *text, size_t size, ColumnKind kind, int64_t *microseconds) {
    int32_t days;
    if (!is_usual_datetime(text, size) || !count_days(text, &days)) {
        return false;
    }
    int64_t minutes = ((int64_t)days * 24 + two_digits(text + 11)) * 60 + two_digits(text + 14);
    int fraction = 0;
    const uint8_t *zone = text + 19;
    if (*zone == '.') {
        for (int unit = 100000; is_digit(*++zone); unit /= 10) {
            fraction += (*zone - '0') * unit;
        }
    }
    if ((zone == text + size) != (kind == COLUMN_NAIVE_TIMESTAMP)) {
        return false;
    }
    if (*zone == '+' || *zone == '-') {
        int offset = two_digits(zone + 1) * 60 + two_digits(zone + 4);
        if (offset >= 24 * 60 || (kind == COLUMN_UTC_TIMESTAMP && (offset || *zone == '-'))) {
            return false;
        }
        minutes += *zone == '-' ? offset : -offset;
    }
    *microseconds = (minutes * 60 + two_digits(text + 17)) * 1000000 + fraction;
    return true;
}
