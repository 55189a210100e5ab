#include "base/number.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* strtod alone would take most of a text reader's time, so the common cases are done exactly without it. */
enum { EXACT_POWERS = 22, EXACT_DIGITS = 19, LONGEST = 400 };

static const double POWERS[EXACT_POWERS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                                1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static inline bool is_digit(char c) {
    return (unsigned)(c - '0') < 10;
}

static inline const char *scan_digits(const char *at, uint64_t *number) {
    uint64_t sum = *number;
    for (; is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    *number = sum;
    return at;
}

static const char *scan_word(const char *at, double *value) {
    const bool is_nan = strncasecmp(at, "nan", 3) == 0;
    if (!is_nan && strncasecmp(at, "inf", 3) != 0)
        return NULL;
    *value = is_nan ? NAN : INFINITY;
    return at + (strncasecmp(at, "infinity", 8) == 0 ? 8 : 3);
}

static inline const char *scan_exponent(const char *at, ptrdiff_t *exponent) {
    if ((*at | 0x20) != 'e')
        return at;
    const char *digits = at + 1 + (at[1] == '-' || at[1] == '+');
    uint64_t size = 0;
    const char *end = scan_digits(digits, &size);
    if (end == digits)
        return at;
    *exponent += (at[1] == '-' ? -1 : 1) * (end - digits > 6 ? 1000000 : (ptrdiff_t)size);
    return end;
}

/* One operation on exact operands is correctly rounded. */
static inline bool scale_exactly(uint64_t digits, ptrdiff_t exponent, double *value) {
    if (exponent < -EXACT_POWERS || exponent > EXACT_POWERS)
        return false;
    if (digits <= UINT64_C(1) << DBL_MANT_DIG) {
        *value =
            exponent < 0 ? (double)(int64_t)digits / POWERS[-exponent] : (double)(int64_t)digits * POWERS[exponent];
        return true;
    }
    /* Rounding twice errs only if the first result lands just between two doubles. */
    const long double wide =
        exponent < 0 ? (long double)digits / POWERS[-exponent] : (long double)digits * POWERS[exponent];
    *value = (double)wide;
    const long double mirrored = 2 * wide - *value;
    return LDBL_MANT_DIG >= 64 && (wide == *value || (double)mirrored != mirrored);
}

static bool scan_slowly(const char *text, const char *end, char mark, double *value) {
    char copy[LONGEST + 1];
    locale_t plain = end - text <= LONGEST ? newlocale(LC_ALL_MASK, "C", NULL) : NULL;
    if (!plain)
        return false;
    for (ptrdiff_t i = 0; i < end - text; i++)
        copy[i] = (char)(text[i] == mark ? '.' : text[i]);
    copy[end - text] = '\0';
    *value = strtod_l(copy, NULL, plain);
    freelocale(plain);
    return true;
}

const char *sps_scan_number(const char *text, char mark, double *value) {
    const char *start = text + (*text == '-' || *text == '+');
    uint64_t digits = 0;
    const char *at = scan_digits(start, &digits);
    ptrdiff_t count = at - start, exponent = 0;
    if (*at == '.' || *at == mark) {
        const char *fraction = at + 1;
        at = scan_digits(fraction, &digits);
        exponent = fraction - at;
        count -= exponent;
    }
    double size = 0;
    if (count == 0) {
        at = scan_word(start, &size);
    } else {
        at = scan_exponent(at, &exponent);
        if ((count > EXACT_DIGITS || !scale_exactly(digits, exponent, &size)) && !scan_slowly(start, at, mark, &size))
            return NULL;
    }
    *value = copysign(size, (double)(*text != '-') - 0.5); /* no branch: signs are unpredictable */
    return at;
}

bool sps_parse_number(const char *text, size_t length, double *value) {
    return sps_scan_number(text, '.', value) == text + length;
}

const char *sps_scan_integer(const char *text, bool is_signed, uint64_t *bits) {
    const bool negative = *text == '-';
    const char *start = text + (negative || *text == '+'), *at = start;
    uint64_t size = 0;
    for (; is_digit(*at); at++)
        if (__builtin_mul_overflow(size, 10, &size) || __builtin_add_overflow(size, *at - '0', &size))
            return NULL;
    *bits = negative ? 0 - size : size;
    const uint64_t largest = is_signed ? (uint64_t)INT64_MAX + negative : negative ? 0 : UINT64_MAX;
    return at > start && size <= largest ? at : NULL;
}

static int format_decimal(char *text, bool negative, uint64_t digits, int decimals) {
    char reversed[SPS_NUMBER_SIZE];
    int count = 0, length = 0;
    for (; digits > 0 || count <= decimals; digits /= 10)
        reversed[count++] = (char)('0' + digits % 10);
    if (negative)
        text[length++] = '-';
    while (count > 0) {
        if (count == decimals)
            text[length++] = '.';
        text[length++] = reversed[--count];
    }
    text[length] = '\0';
    return length;
}

int sps_format_number(char text[SPS_NUMBER_SIZE], double value, bool is_float) {
    const double size = fabs(value);
    for (int decimals = 0; decimals <= 16 && size * POWERS[decimals] < 1e15; decimals++) {
        const int64_t digits = llrint(size * POWERS[decimals]);
        const double read = (double)digits / POWERS[decimals];
        if (is_float ? (float)read == (float)size : read == size)
            return format_decimal(text, signbit(value), (uint64_t)digits, decimals);
    }
    const int length = snprintf(text, SPS_NUMBER_SIZE, "%.*g", is_float ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG,
                                isnan(value) ? size : value);
    char *comma = strchr(text, ',');
    if (comma)
        *comma = '.';
    return length;
}
