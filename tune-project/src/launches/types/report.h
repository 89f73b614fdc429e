/* Lets a kernel in C report numbers that its compiler knows. See `question.rs`. */
#pragma clang diagnostic ignored "-Weverything"

/* A type's code is 32 times its number's place in `NUMBERS`, from 1, plus its lanes. It is 0 for any other type. */
#define TUNE_VECTOR(tune_type, tune_name, tune_lanes) \
    typedef tune_type tune_name##tune_lanes __attribute__((ext_vector_type(tune_lanes)));
#define TUNE_TYPES(tune_type, tune_name) \
    typedef tune_type tune_name##1; \
    TUNE_VECTOR(tune_type, tune_name, 2) TUNE_VECTOR(tune_type, tune_name, 3) TUNE_VECTOR(tune_type, tune_name, 4) \
    TUNE_VECTOR(tune_type, tune_name, 8) TUNE_VECTOR(tune_type, tune_name, 16)
TUNE_TYPES(char, tune_i8x)
TUNE_TYPES(uchar, tune_u8x)
TUNE_TYPES(short, tune_i16x)
TUNE_TYPES(ushort, tune_u16x)
TUNE_TYPES(int, tune_i32x)
TUNE_TYPES(uint, tune_u32x)
TUNE_TYPES(long, tune_i64x)
TUNE_TYPES(ulong, tune_u64x)
TUNE_TYPES(float, tune_f32x)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
TUNE_TYPES(double, tune_f64x)
#else
TUNE_TYPES(float, tune_f64x)
#endif
TUNE_TYPES(half, tune_f16x)

#define TUNE_IS(tune_it, tune_name, tune_place, tune_lanes) \
    __builtin_types_compatible_p(__typeof__(tune_it), tune_name##tune_lanes) ? 32 * tune_place + tune_lanes :
/* A flag such as `-Ddouble=float` makes one name stand for another type, which its size gives away. */
#define TUNE_IF(tune_it, tune_name, tune_bytes, tune_place) (sizeof(tune_name##2) != 2 * tune_bytes ? 0 : \
    TUNE_IS(tune_it, tune_name, tune_place, 1) TUNE_IS(tune_it, tune_name, tune_place, 2) \
    TUNE_IS(tune_it, tune_name, tune_place, 3) TUNE_IS(tune_it, tune_name, tune_place, 4) \
    TUNE_IS(tune_it, tune_name, tune_place, 8) TUNE_IS(tune_it, tune_name, tune_place, 16) 0)
#define TUNE_CODE(tune_it) ( \
    TUNE_IF(tune_it, tune_i8x, 1, 1) + TUNE_IF(tune_it, tune_u8x, 1, 2) + TUNE_IF(tune_it, tune_i16x, 2, 3) + \
    TUNE_IF(tune_it, tune_u16x, 2, 4) + TUNE_IF(tune_it, tune_i32x, 4, 5) + TUNE_IF(tune_it, tune_u32x, 4, 6) + \
    TUNE_IF(tune_it, tune_i64x, 8, 7) + TUNE_IF(tune_it, tune_u64x, 8, 8) + TUNE_IF(tune_it, tune_f32x, 4, 9) + \
    TUNE_IF(tune_it, tune_f64x, 8, 10) + TUNE_IF(tune_it, tune_f16x, 2, 11))
#define TUNE_CODE_AT(tune_pointer) TUNE_CODE(*(tune_pointer))
#define TUNE_OFFSET(tune_whole, tune_member) __builtin_offsetof(__typeof__(tune_whole), tune_member)
