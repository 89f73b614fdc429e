// Lets a kernel in C++ report numbers that its compiler knows. See `question.rs`.
template <long long... tune_numbers> __device__ void tune_report() { static_assert(sizeof...(tune_numbers) == 0, ""); }

// A type's code is 32 times its number's place in `NUMBERS`, from 1, plus its lanes. It is 0 for any other type.
template <class tune_type> struct tune_code { enum { tune_value = 0 }; };
template <class tune_type, unsigned long long tune_len> struct tune_code<tune_type[tune_len]> {
    enum { tune_value = tune_code<tune_type>::tune_value / 32 * 32 + (tune_code<tune_type>::tune_value ? 31 : 0) };
};
#define TUNE_TYPE(tune_type, tune_place, tune_lanes) \
    template <> struct tune_code<tune_type> { enum { tune_value = 32 * (tune_place) + tune_lanes }; };
#define TUNE_VECTORS(tune_name, tune_place) \
    TUNE_TYPE(tune_name##1, tune_place, 1) TUNE_TYPE(tune_name##2, tune_place, 2) \
    TUNE_TYPE(tune_name##3, tune_place, 3) TUNE_TYPE(tune_name##4, tune_place, 4)
#define TUNE_TYPES(tune_type, tune_name, tune_place) TUNE_TYPE(tune_type, tune_place, 1) TUNE_VECTORS(tune_name, tune_place)
TUNE_TYPE(char, 1, 1)
TUNE_TYPES(signed char, char, 1)
TUNE_TYPES(unsigned char, uchar, 2)
TUNE_TYPES(short, short, 3)
TUNE_TYPES(unsigned short, ushort, 4)
TUNE_TYPES(int, int, 5)
TUNE_TYPES(unsigned, uint, 6)
TUNE_TYPES(long, long, sizeof(long) == 8 ? 7 : 5)
TUNE_TYPES(unsigned long, ulong, sizeof(long) == 8 ? 8 : 6)
TUNE_TYPES(long long, longlong, 7)
TUNE_TYPES(unsigned long long, ulonglong, 8)
// A flag such as `-Ddouble=float` makes one name stand for another type.
#if !defined(float) && !defined(double)
TUNE_TYPES(float, float, 9)
TUNE_TYPES(double, double, 10)
#endif
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
TUNE_TYPE(__half, 11, 1)
TUNE_TYPE(__half2, 11, 2)
TUNE_TYPE(__nv_bfloat16, 12, 1)
TUNE_TYPE(__nv_bfloat162, 12, 2)

// The vectors of a portable kernel.
#ifdef __CL_KERNEL
template <class tune_type, int tune_lanes, int tune_align> struct tune_code<__cl::vec<tune_type, tune_lanes, tune_align>> {
    enum { tune_value = tune_code<tune_type>::tune_value ? tune_code<tune_type>::tune_value - 1 + tune_lanes : 0 };
};
#endif

template <class tune_type> __device__ tune_code<tune_type> tune_code_at(const volatile tune_type *);
__device__ tune_code<void> tune_code_at(...);
#define TUNE_CODE_AT(tune_pointer) decltype(::tune_code_at(tune_pointer))::tune_value
#define TUNE_CODE(tune_it) TUNE_CODE_AT(&(tune_it))
#define TUNE_OFFSET(tune_whole, tune_member) __INTADDR__(&((decltype(&(tune_whole)))0)->tune_member)
