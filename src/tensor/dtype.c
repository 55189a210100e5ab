#include "tensor/dtype.h"

#include <math.h>
#include <string.h>

#include "base/arith.h"

static inline float from_f16(uint16_t half) {
    const uint32_t magnitude = half & 0x7fffU;
    const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 0x70000000U : 0x38000000U);
    const uint32_t subnormal = sps_bits_of((float)(int32_t)magnitude * 0x1p-24F);
    return sps_float_of((uint32_t)(half & 0x8000U) << 16 | (magnitude < 0x400 ? subnormal : normal));
}

static inline uint16_t to_f16(float wide) {
    const uint32_t bits = sps_bits_of(wide), magnitude = bits & 0x7fffffffU;
    const uint32_t normal = (magnitude - 0x38000000U + 0xfffU + (magnitude >> 13 & 1)) >> 13;
    /* Adding 0.5 leaves units of 2^-24 in the low bits, rounded by the processor. */
    const uint32_t subnormal = sps_bits_of(sps_float_of(magnitude) + 0.5F) - sps_bits_of(0.5F);
    const uint32_t finite = magnitude < 0x38800000U ? subnormal : SPS_MIN(normal, 0x7c00U);
    return (uint16_t)((bits >> 16 & 0x8000U) | (magnitude > 0x7f800000U ? 0x7e00U : finite));
}

static inline float from_bf16(uint16_t half) {
    return sps_float_of((uint32_t)half << 16);
}

static inline uint16_t to_bf16(float wide) {
    const uint32_t bits = sps_bits_of(wide);
    return (uint16_t)(isnan(wide) ? 0x7fc0U : (bits + 0x7fffU + (bits >> 16 & 1)) >> 16);
}

typedef void converter(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride, int64_t count);

/* `result` is an expression of `value`. Constant strides let the compiler vectorise the first loop, and the second,
 * which takes a field of x, y, z and intensity. */
#define CONVERTER(name, To, From, result)                                                                              \
    static inline void name##_one(char *to, const char *from) {                                                        \
        From value;                                                                                                    \
        memcpy(&value, from, sizeof value);                                                                            \
        const To converted = (To)(result);                                                                             \
        memcpy(to, &converted, sizeof converted);                                                                      \
    }                                                                                                                  \
    SPS_WIDE_VECTORS static void name(char *restrict to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride, \
                                      int64_t count) {                                                                 \
        if (to_stride == sizeof(To) && from_stride == sizeof(From))                                                    \
            for (size_t i = 0; i < (size_t)count; i++)                                                                 \
                name##_one(to + i * sizeof(To), from + i * sizeof(From));                                              \
        else if (sizeof(From) == 4 && to_stride == sizeof(To) && from_stride == 16)                                    \
            for (size_t i = 0; i < (size_t)count; i++)                                                                 \
                name##_one(to + i * sizeof(To), from + i * 16);                                                        \
        else                                                                                                           \
            for (int64_t i = 0; i < count; i++)                                                                        \
                name##_one(to + i * to_stride, from + i * from_stride);                                                \
    }

/* Each type converts directly to and from float and double; other pairs pass through doubles. */
#define CONVERTERS(name, type, widen, narrow)        \
    CONVERTER(name##_to_float, float, type, widen)   \
    CONVERTER(name##_to_double, double, type, widen) \
    CONVERTER(float_to_##name, type, float, narrow)  \
    CONVERTER(double_to_##name, type, double, narrow)

#define INTEGER_CONVERTERS(name, type, min, max)           \
    CONVERTERS(name, type, value,                          \
               isnan(value)                        ? 0     \
               : value <= (__typeof__(value))(min) ? (min) \
               : value >= (__typeof__(value))(max) ? (max) \
                                                   : (type)value)

CONVERTERS(f32, float, value, value)
CONVERTERS(f16, uint16_t, from_f16(value), to_f16((float)value))
CONVERTERS(bf16, uint16_t, from_bf16(value), to_bf16((float)value))
CONVERTERS(f64, double, value, value)
INTEGER_CONVERTERS(i8, int8_t, INT8_MIN, INT8_MAX)
INTEGER_CONVERTERS(u8, uint8_t, 0, UINT8_MAX)
INTEGER_CONVERTERS(i16, int16_t, INT16_MIN, INT16_MAX)
INTEGER_CONVERTERS(u16, uint16_t, 0, UINT16_MAX)
INTEGER_CONVERTERS(i32, int32_t, INT32_MIN, INT32_MAX)
INTEGER_CONVERTERS(u32, uint32_t, 0, UINT32_MAX)
INTEGER_CONVERTERS(i64, int64_t, INT64_MIN, INT64_MAX)
INTEGER_CONVERTERS(u64, uint64_t, 0, UINT64_MAX)

#define TYPE(label, name, size)                             \
    {                                                       \
        label, size, {name##_to_float, name##_to_double}, { \
            float_to_##name, double_to_##name               \
        }                                                   \
    }

static const struct {
    const char *name;
    size_t size;
    converter *widen[2], *narrow[2]; /* for float, then for double */
} TYPES[SPS_DTYPE_COUNT] = {
    [SPS_F32] = TYPE("F32", f32, 4), [SPS_F16] = TYPE("F16", f16, 2), [SPS_BF16] = TYPE("BF16", bf16, 2),
    [SPS_F64] = TYPE("F64", f64, 8), [SPS_I8] = TYPE("I8", i8, 1),    [SPS_U8] = TYPE("U8", u8, 1),
    [SPS_I16] = TYPE("I16", i16, 2), [SPS_U16] = TYPE("U16", u16, 2), [SPS_I32] = TYPE("I32", i32, 4),
    [SPS_U32] = TYPE("U32", u32, 4), [SPS_I64] = TYPE("I64", i64, 8), [SPS_U64] = TYPE("U64", u64, 8),
};

size_t sps_dtype_size(sps_dtype dtype) {
    return (unsigned)dtype < SPS_DTYPE_COUNT ? TYPES[dtype].size : 0;
}

const char *sps_dtype_name(sps_dtype dtype) {
    return sps_dtype_size(dtype) ? TYPES[dtype].name : "unknown";
}

bool sps_dtype_is_integer(sps_dtype dtype) {
    return dtype >= SPS_I8 && dtype <= SPS_U64;
}

static inline void move_each(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride, int64_t count,
                             size_t size) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, size);
}

static void move_row(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride, int64_t count,
                     size_t size) {
    if (to_stride == (ptrdiff_t)size && from_stride == (ptrdiff_t)size) {
        memcpy(to, from, (size_t)count * size);
        return;
    }
    switch (size) { /* a constant size makes each memcpy one instruction */
    case 1: move_each(to, to_stride, from, from_stride, count, 1); break;
    case 2: move_each(to, to_stride, from, from_stride, count, 2); break;
    case 4: move_each(to, to_stride, from, from_stride, count, 4); break;
    default: move_each(to, to_stride, from, from_stride, count, 8); break;
    }
}

/* Between the two 64-bit integer types, where a double would lose bits. Only a set top bit needs saturating. */
static void change_sign_row(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride, int64_t count,
                            uint64_t saturated) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t value;
        memcpy(&value, from + i * from_stride, sizeof value);
        memcpy(to + i * to_stride, value >> 63 ? &saturated : &value, sizeof value);
    }
}

void sps_cast_row(void *to, sps_dtype to_type, ptrdiff_t to_stride, const void *from, sps_dtype from_type,
                  ptrdiff_t from_stride, int64_t count) {
    enum { CHUNK = 256 };
    if (to_type == from_type && to_type != SPS_F32) {
        move_row(to, to_stride, from, from_stride, count, TYPES[to_type].size);
    } else if (to_type == SPS_F32 || to_type == SPS_F64) {
        TYPES[from_type].widen[to_type == SPS_F64](to, to_stride, from, from_stride, count);
    } else if (from_type == SPS_F32 || from_type == SPS_F64) {
        TYPES[to_type].narrow[from_type == SPS_F64](to, to_stride, from, from_stride, count);
    } else if (to_type >= SPS_I64 && from_type >= SPS_I64) {
        change_sign_row(to, to_stride, from, from_stride, count, to_type == SPS_I64 ? INT64_MAX : 0);
    } else {
        double wide[CHUNK];
        for (int64_t done = 0; done < count; done += CHUNK) {
            const int length = (int)SPS_MIN(count - done, CHUNK);
            TYPES[from_type].widen[1]((char *)wide, sizeof *wide, (const char *)from + done * from_stride, from_stride,
                                      length);
            TYPES[to_type].narrow[1]((char *)to + done * to_stride, to_stride, (char *)wide, sizeof *wide, length);
        }
    }
}
