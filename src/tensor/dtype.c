#include "tensor/dtype.h"

#include <math.h>
#include <string.h>

#include "base/arith.h"

static uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static float from_f16(uint16_t half) {
    const uint32_t magnitude = half & 0x7fffU;
    const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 0x70000000U : 0x38000000U);
    const uint32_t subnormal = bits_of((float)(int32_t)magnitude * 0x1p-24F);
    return float_of((uint32_t)(half & 0x8000U) << 16 | (magnitude < 0x400 ? subnormal : normal));
}

static uint16_t to_f16(double wide) {
    const uint32_t bits = bits_of((float)wide), magnitude = bits & 0x7fffffffU;
    const uint32_t normal = (magnitude - 0x38000000U + 0xfffU + (magnitude >> 13 & 1)) >> 13;
    /* Adding 0.5 leaves units of 2^-24 in the low bits, rounded by the processor. */
    const uint32_t subnormal = bits_of(float_of(magnitude) + 0.5F) - bits_of(0.5F);
    const uint32_t finite = magnitude < 0x38800000U ? subnormal : SPS_MIN(normal, 0x7c00U);
    return (uint16_t)((bits >> 16 & 0x8000U) | (magnitude > 0x7f800000U ? 0x7e00U : finite));
}

static float from_bf16(uint16_t half) {
    return float_of((uint32_t)half << 16);
}

static uint16_t to_bf16(double wide) {
    const uint32_t bits = bits_of((float)wide);
    return (uint16_t)(isnan(wide) ? 0x7fc0U : (bits + 0x7fffU + (bits >> 16 & 1)) >> 16);
}

/* Each type is loaded into doubles and stored from them. The first loop of each pair has a constant stride, which
 * lets the compiler vectorise it. */
#define CONVERTERS(name, type, widen, narrow)                                                                  \
    static inline void load_##name##_at(double *to, const char *from, ptrdiff_t stride, int count) {           \
        for (int i = 0; i < count; i++) {                                                                      \
            type value;                                                                                        \
            memcpy(&value, from + i * stride, sizeof value);                                                   \
            to[i] = (double)(widen);                                                                           \
        }                                                                                                      \
    }                                                                                                          \
    static inline void store_##name##_at(char *restrict to, ptrdiff_t stride, const double *from, int count) { \
        for (int i = 0; i < count; i++) {                                                                      \
            const double value = from[i];                                                                      \
            const type narrowed = (type)(narrow);                                                              \
            memcpy(to + i * stride, &narrowed, sizeof narrowed);                                               \
        }                                                                                                      \
    }                                                                                                          \
    static void load_##name(double *to, const char *from, ptrdiff_t stride, int count) {                       \
        stride == sizeof(type) ? load_##name##_at(to, from, sizeof(type), count)                               \
                               : load_##name##_at(to, from, stride, count);                                    \
    }                                                                                                          \
    static void store_##name(char *to, ptrdiff_t stride, const double *from, int count) {                      \
        stride == sizeof(type) ? store_##name##_at(to, sizeof(type), from, count)                              \
                               : store_##name##_at(to, stride, from, count);                                   \
    }

#define INTEGER_CONVERTERS(name, type, min, max) \
    CONVERTERS(name, type, value,                \
               isnan(value)             ? 0      \
               : value <= (double)(min) ? (min)  \
               : value >= (double)(max) ? (max)  \
                                        : (type)value)

CONVERTERS(f32, float, value, value)
CONVERTERS(f16, uint16_t, from_f16(value), to_f16(value))
CONVERTERS(bf16, uint16_t, from_bf16(value), to_bf16(value))
CONVERTERS(f64, double, value, value)
INTEGER_CONVERTERS(i8, int8_t, INT8_MIN, INT8_MAX)
INTEGER_CONVERTERS(u8, uint8_t, 0, UINT8_MAX)
INTEGER_CONVERTERS(i16, int16_t, INT16_MIN, INT16_MAX)
INTEGER_CONVERTERS(u16, uint16_t, 0, UINT16_MAX)
INTEGER_CONVERTERS(i32, int32_t, INT32_MIN, INT32_MAX)
INTEGER_CONVERTERS(u32, uint32_t, 0, UINT32_MAX)
INTEGER_CONVERTERS(i64, int64_t, INT64_MIN, INT64_MAX)
INTEGER_CONVERTERS(u64, uint64_t, 0, UINT64_MAX)

static const struct {
    const char *name;
    size_t size;
    void (*load)(double *to, const char *from, ptrdiff_t stride, int count);
    void (*store)(char *to, ptrdiff_t stride, const double *from, int count);
} TYPES[SPS_DTYPE_COUNT] = {
    [SPS_F32] = {"F32", 4, load_f32, store_f32},     [SPS_F16] = {"F16", 2, load_f16, store_f16},
    [SPS_BF16] = {"BF16", 2, load_bf16, store_bf16}, [SPS_F64] = {"F64", 8, load_f64, store_f64},
    [SPS_I8] = {"I8", 1, load_i8, store_i8},         [SPS_U8] = {"U8", 1, load_u8, store_u8},
    [SPS_I16] = {"I16", 2, load_i16, store_i16},     [SPS_U16] = {"U16", 2, load_u16, store_u16},
    [SPS_I32] = {"I32", 4, load_i32, store_i32},     [SPS_U32] = {"U32", 4, load_u32, store_u32},
    [SPS_I64] = {"I64", 8, load_i64, store_i64},     [SPS_U64] = {"U64", 8, load_u64, store_u64},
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
    if (to_type == from_type) {
        move_row(to, to_stride, from, from_stride, count, TYPES[to_type].size);
    } else if (to_type >= SPS_I64 && from_type >= SPS_I64) {
        change_sign_row(to, to_stride, from, from_stride, count, to_type == SPS_I64 ? INT64_MAX : 0);
    } else {
        double wide[CHUNK];
        for (int64_t done = 0; done < count; done += CHUNK) {
            const int length = (int)SPS_MIN(count - done, CHUNK);
            TYPES[from_type].load(wide, (const char *)from + done * from_stride, from_stride, length);
            TYPES[to_type].store((char *)to + done * to_stride, to_stride, wide, length);
        }
    }
}
