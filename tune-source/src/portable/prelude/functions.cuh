// OpenCL C's built-in functions, apart from the conversions.
//
// Each name is spelled out, as a function's own or as a macro's first argument. The tests read them from here.

namespace __cl {
template <class T> T high_product(T a, T b) {
  if constexpr (sizeof(T) < 8) return T(pick<is_signed<T>, i64, u64>(a) * b >> bits<T>);
  else if constexpr (is_signed<T>) return ::__mul64hi(a, b);
  else return ::__umul64hi(a, b);
}
template <class A> element<A> sum(A a) {
  element<A> total = lane(a, 0);
#pragma unroll
  for (int i = 1; i < width<A>; i++) total += lane(a, i);
  return total;
}
// For a function that has no form for `char` or `short`, which C then promotes.
template <class F, class... A> auto each_promoted(F f, A... a) { return each(f, +a...); }

// A power of two to multiply a vector by, so that its squares neither overflow nor vanish. `squares` is their plain sum.
template <class T> T scale_for(T squares) {
  if constexpr (sizeof(T) == 4) return squares > FLT_MAX ? 0x1p-66f : squares < 0x1p-100f ? 0x1p100f : 1;
  else return squares > DBL_MAX ? 0x1p-514 : squares < 0x1p-900 ? 0x1p700 : 1;
}

// CUDA's minimum and maximum take `long long` for 64 bits.
template <class T> using ordered = pick<sizeof(T) == 8, pick<is_signed<T>, i64, u64>, T>;

// NVRTC never gets `--use_fast_math`, which puts in intrinsics that are wrong where OpenCL still defines a result.
// Only the functions that test this have a fast form.
#ifdef __CL_FAST_MATH
template <class T> constexpr bool is_fast = same<T, float>;
#else
template <class T> constexpr bool is_fast = false;
#endif
}

namespace __opencl {
#define __CL_ID(name, of, beyond) inline size_t name(uint d) { return d == 0 ? of.x : d == 1 ? of.y : d == 2 ? of.z : beyond; }
__CL_ID(get_local_id, threadIdx, 0) __CL_ID(get_group_id, blockIdx, 0)
__CL_ID(get_local_size, blockDim, 1) __CL_ID(get_num_groups, gridDim, 1)
inline size_t get_global_id(uint d) { return get_group_id(d) * get_local_size(d) + get_local_id(d); }
inline size_t get_global_size(uint d) { return get_num_groups(d) * get_local_size(d); }
inline size_t get_global_offset(uint) { return 0; }

inline void barrier(uint) { __syncthreads(); }
inline void work_group_barrier(uint) { __syncthreads(); }
inline void mem_fence(uint flags) { if (flags & CLK_GLOBAL_MEM_FENCE) __threadfence(); else __threadfence_block(); }
inline void read_mem_fence(uint flags) { mem_fence(flags); }
inline void write_mem_fence(uint flags) { mem_fence(flags); }
template <class T> void prefetch(const T *, size_t) {}

// Lane by lane, because the address need only be aligned for one element.
#define __CL_LOAD(name, n) template <class T> __cl::vec<T, n> name(size_t offset, const T *from) { \
  __cl::vec<T, n> v(0); \
  _Pragma("unroll") for (int i = 0; i < n; i++) v.__e[i] = from[offset * n + i]; \
  return v; }
#define __CL_STORE(name, n) template <class T> void name(__cl::vec<__cl::element<T>, n> v, size_t offset, T *to) { \
  _Pragma("unroll") for (int i = 0; i < n; i++) to[offset * n + i] = v.__e[i]; }
__CL_LOAD(vload2, 2) __CL_LOAD(vload3, 3) __CL_LOAD(vload4, 4) __CL_LOAD(vload8, 8) __CL_LOAD(vload16, 16)
__CL_STORE(vstore2, 2) __CL_STORE(vstore3, 3) __CL_STORE(vstore4, 4) __CL_STORE(vstore8, 8) __CL_STORE(vstore16, 16)

// In each formula `a`, `b` and `c` are one lane of the arguments, all of type T.
#define __CL_1(name, how, ...) template <class A> auto name(A p) { \
  return __cl::how([](auto a) { typedef decltype(a) T; return T(__VA_ARGS__); }, p); }
#define __CL_2(name, how, ...) template <class A, class B> auto name(A p, B q) { \
  return __cl::how([](auto a, auto b) { typedef decltype(a) T; return T(__VA_ARGS__); }, p, q); }
#define __CL_3(name, how, ...) template <class A, class B, class C> auto name(A p, B q, C r) { \
  return __cl::how([](auto a, auto b, auto c) { typedef decltype(a) T; return T(__VA_ARGS__); }, p, q, r); }

// CUDA's own functions are within OpenCL's bounds, and have C's results at the edges.
#define __CL_PRECISE(name) (sizeof(T) == 4 ? T(::name##f(a)) : T(::name(double(a))))
#define __CL_C1(name) __CL_1(name, each_real, __CL_PRECISE(name))
#define __CL_C2(name) __CL_2(name, each_real, sizeof(T) == 4 ? T(::name##f(a, b)) : T(::name(double(a), double(b))))
#define __CL_FAST(name) __CL_1(name, each_real, __cl::is_fast<T> ? T(::__##name##f(a)) : __CL_PRECISE(name))
__CL_C1(acos) __CL_C1(acosh) __CL_C1(asin) __CL_C1(asinh) __CL_C1(atan) __CL_C1(atanh) __CL_C1(cbrt) __CL_C1(ceil)
__CL_C1(cosh) __CL_C1(cospi) __CL_C1(erf) __CL_C1(erfc) __CL_C1(exp2) __CL_C1(expm1) __CL_C1(fabs) __CL_C1(floor)
__CL_C1(lgamma) __CL_C1(log1p) __CL_C1(logb) __CL_C1(rint) __CL_C1(round) __CL_C1(rsqrt) __CL_C1(sinh) __CL_C1(sinpi)
__CL_C1(sqrt) __CL_C1(tanh) __CL_C1(tgamma) __CL_C1(trunc)
__CL_C2(atan2) __CL_C2(copysign) __CL_C2(fdim) __CL_C2(fmax) __CL_C2(fmin) __CL_C2(fmod)
__CL_C2(nextafter) __CL_C2(pow) __CL_C2(remainder)
__CL_FAST(cos) __CL_FAST(sin) __CL_FAST(tan) __CL_FAST(exp) __CL_FAST(exp10) __CL_FAST(log) __CL_FAST(log2) __CL_FAST(log10)
// CUDA's can round the largest double up to infinity, even beside a side that is too small to count.
__CL_2(hypot, each_real, sizeof(T) == 4 ? T(::hypotf(a, b))
  : fabs(a) * 0x1p-27 > fabs(b) ? fabs(a) : fabs(b) * 0x1p-27 > fabs(a) ? fabs(b) : T(::hypot(double(a), double(b))))
__CL_3(fma, each_real, sizeof(T) == 4 ? T(::fmaf(a, b, c)) : T(::fma(double(a), double(b), double(c))))
__CL_3(mad, each_real, a * b + c)

// Unlike `pow`, this has no value wherever exp2(b * log2(a)) has none.
#define __CL_POWR (!(a >= 0) || b != b || (b == 0 && (a == 0 || ::isinf(a))) || (a == 1 && ::isinf(b)) ? T(NAN) : pow(fabs(a), b))
__CL_2(powr, each_real, __cl::is_fast<T> ? T(::__powf(a, b)) : __CL_POWR)
template <class A, class B> auto pown(A p, B q) {
  return __cl::lanes<__cl::element<A>, __cl::width<A>>([](auto a, int n) {
    // A float holds only 24 bits of the exponent, and its last bit gives the sign.
    if (sizeof(a) == 4 && (n > 1 << 24 || n < -(1 << 24))) return pow(a, n - n % 256) * pow(a, n % 256);
    return pow(a, n);
  }, p, q);
}
template <class A, class B> auto ldexp(A p, B q) {
  return __cl::lanes<__cl::element<A>, __cl::width<A>>([](auto a, int n) { return ::ldexp(a, n); }, p, q);
}
template <class A> auto ilogb(A p) { return __cl::lanes<int, __cl::width<A>>([](auto a) { return ::ilogb(a); }, p); }
template <class A, class V> auto frexp(A p, V *exponent) {
  *exponent = __cl::lanes<int, __cl::width<A>>([](auto a) { int n; ::frexp(a, &n); return n; }, p);
  return __cl::each_real([](auto a) { int n; return ::frexp(a, &n); }, p);
}
template <class A, class V> V sincos(A p, V *cosine) { *cosine = cos(p); return sin(p); }
template <class A, class V> V modf(A p, V *whole) {
  *whole = trunc(p);
  return __cl::each_real([](auto a) { return copysign(::isinf(a) ? 0 : a - trunc(a), a); }, p);
}
template <class A, class V> V fract(A p, V *whole) {
  typedef __cl::element<A> T;
  *whole = floor(p);
  constexpr T below_one = sizeof(T) == 4 ? 1 - 0x1p-24 : 1 - 0x1p-53;
  return __cl::each_real([](T a) { return a != a || a == 0 ? a : ::isinf(a) ? copysign(0, a) : fmin(a - floor(a), +below_one); }, p);
}

#define __CL_NATIVE(name, intrinsic) __CL_1(name, each_real, ::intrinsic(a))
__CL_NATIVE(native_cos, __cosf) __CL_NATIVE(native_sin, __sinf) __CL_NATIVE(native_tan, __tanf)
__CL_NATIVE(native_exp, __expf) __CL_NATIVE(native_exp2, exp2f) __CL_NATIVE(native_exp10, __exp10f)
__CL_NATIVE(native_log, __logf) __CL_NATIVE(native_log2, __log2f) __CL_NATIVE(native_log10, __log10f)
__CL_NATIVE(native_sqrt, sqrtf) __CL_NATIVE(native_rsqrt, rsqrtf)
__CL_1(native_recip, each_real, ::__fdividef(1, a))
__CL_2(native_divide, each_real, ::__fdividef(a, b)) __CL_2(native_powr, each_real, ::__powf(a, b))

// Their bound is relative, even with fast maths, and the intrinsics miss it near a result of zero.
#define __CL_HALF(name, precise) __CL_1(name, each_real, __CL_PRECISE(precise))
__CL_HALF(half_cos, cos) __CL_HALF(half_sin, sin) __CL_HALF(half_tan, tan)
__CL_HALF(half_exp, exp) __CL_HALF(half_exp2, exp2) __CL_HALF(half_exp10, exp10)
__CL_HALF(half_log, log) __CL_HALF(half_log2, log2) __CL_HALF(half_log10, log10)
__CL_HALF(half_sqrt, sqrt) __CL_HALF(half_rsqrt, rsqrt)
__CL_1(half_recip, each_real, 1 / a) __CL_2(half_divide, each_real, a / b) __CL_2(half_powr, each_real, __CL_POWR)

template <class A, class B> auto min(A p, B q) {
  return __cl::each([](auto a, auto b) { if constexpr (__cl::is_real<decltype(a)>) return fmin(a, b); else return b < a ? b : a; }, p, q);
}
template <class A, class B> auto max(A p, B q) {
  return __cl::each([](auto a, auto b) { if constexpr (__cl::is_real<decltype(a)>) return fmax(a, b); else return a < b ? b : a; }, p, q);
}
__CL_3(clamp, each, min(max(a, b), c))
__CL_3(mix, each_real, a + (b - a) * c)
__CL_2(step, each_real, b < a ? 0 : 1)
__CL_1(sign, each_real, a > 0 ? T(1) : a < 0 ? T(-1) : a == 0 ? a : T(0))
__CL_1(degrees, each_real, a * T(57.295779513082320877)) __CL_1(radians, each_real, a * T(0.017453292519943295769))
template <class A, class B, class C> auto smoothstep(A from, B to, C p) {
  auto t = clamp((p - from) / (to - from), 0, 1);
  return t * t * (3 - 2 * t);
}

template <class A, class B> auto dot(A p, B q) { return __cl::sum(p * q); }
template <class A> auto fast_length(A p) { return sqrt(dot(p, p)); }
template <class A, class B> auto fast_distance(A p, B q) { return fast_length(p - q); }
template <class A> auto fast_normalize(A p) { auto squares = dot(p, p); return p * (squares == 0 ? 1 : rsqrt(squares)); }
template <class A> auto length(A p) {
  auto scale = __cl::scale_for(dot(p, p));
  return scale == 1 ? fast_length(p) : fast_length(p * scale) / scale;
}
template <class A, class B> auto distance(A p, B q) {
  auto scale = __cl::scale_for(dot(p - q, p - q));
  if (scale <= 1) return length(p - q);
  // Scaled first, since a subnormal difference may be flushed to zero.
  return fast_length(__cl::each([scale](auto a, auto b) { return a == b ? 0 : a * scale - b * scale; }, p, q)) / scale;
}
template <class A> __cl::common<A> normalize(A p) {
  typedef __cl::element<A> T;
  T scale = __cl::scale_for(dot(p, p));
  if (scale == 1) return p / fast_length(p);
  T scaled = fast_length(p * scale);
  if (scaled == 0) return p;
  if (::isinf(scaled)) {
    auto signs = __cl::each([](T a) { return copysign(::isinf(a) ? 1 : 0, a); }, p);
    return signs / fast_length(signs);
  }
  // In this order no small lane underflows on the way.
  return scale < 1 ? p / scaled * scale : p * scale / scaled;
}
template <class A, class B> auto cross(A p, B q) {
  __cl::common<A, B> r(0);
  r.x = p.y * q.z - p.z * q.y;
  r.y = p.z * q.x - p.x * q.z;
  r.z = p.x * q.y - p.y * q.x;
  return r;
}

template <class A, class B> auto abs_diff(A p, B q) {
  typedef __cl::common<A, B> V;
  typedef __cl::unsigned_of<__cl::element<V>> U;
  static_assert(!__cl::is_real<__cl::element<V>>, "abs takes integers: use fabs");
  return __cl::lanes<U, __cl::width<V>>([](auto a, auto b) { return a < b ? U(b) - U(a) : U(a) - U(b); }, V(p), V(q));
}
template <class A> auto abs(A p) { return abs_diff(p, __cl::element<A>(0)); }
#define __CL_UNSIGNED(a) __cl::wrapping<T>(__cl::unsigned_of<T>(a))
__CL_2(add_sat, each, b > 0 ? (a > __cl::highest<T> - b ? __cl::highest<T> : a + b) : a < __cl::lowest<T> - b ? __cl::lowest<T> : a + b)
__CL_2(sub_sat, each, b > 0 ? (a < __cl::lowest<T> + b ? __cl::lowest<T> : a - b) : a > __cl::highest<T> + b ? __cl::highest<T> : a - b)
__CL_2(hadd, each, (a >> 1) + (b >> 1) + (a & b & 1)) __CL_2(rhadd, each, (a >> 1) + (b >> 1) + ((a | b) & 1))
__CL_2(mul_hi, each, __cl::high_product(a, b)) __CL_3(mad_hi, each, __CL_UNSIGNED(__cl::high_product(a, b)) + c)
__CL_2(mul24, each_promoted, __CL_UNSIGNED(a) * b) __CL_3(mad24, each_promoted, __CL_UNSIGNED(a) * b + c)
__CL_1(popcount, each, sizeof(T) == 8 ? ::__popcll(a) : ::__popc(__CL_UNSIGNED(a)))
__CL_1(clz, each, sizeof(T) == 8 ? ::__clzll(a) : ::__clz(__CL_UNSIGNED(a)) - (32 - __cl::bits<T>))
__CL_2(rotate, each, __CL_UNSIGNED(a) << (b & (__cl::bits<T> - 1)) | __CL_UNSIGNED(a) >> ((0 - __CL_UNSIGNED(b)) & (__cl::bits<T> - 1)))

__CL_1(isnan, test, a != a) __CL_1(isinf, test, ::isinf(a)) __CL_1(isfinite, test, ::isfinite(a))
__CL_1(signbit, test, ::signbit(a))
__CL_2(isequal, test, a == b) __CL_2(isnotequal, test, a != b) __CL_2(isgreater, test, a > b)
__CL_2(isgreaterequal, test, a >= b) __CL_2(isless, test, a < b) __CL_2(islessequal, test, a <= b)
__CL_2(isordered, test, a == a && b == b) __CL_2(isunordered, test, a != a || b != b)
// These look at the top bit, even of a scalar. The sign would not do, since `char` has none on Arm.
template <class A> int any(A p) { return __cl::sum(__cl::each([](auto a) { return a >> (8 * sizeof(a) - 1) & 1; }, p)) != 0; }
template <class A> int all(A p) { return !any(__cl::each([](auto a) { return ~a; }, p)); }
template <class A, class B, class C> auto select(A p, B q, C mask) {
  typedef __cl::common<A, B> V;
  typedef __cl::element<V> T;
  static_assert(__cl::width<V> == __cl::width<C>, "select needs a mask with as many components as its values");
  if constexpr (__cl::width<V> == 1) return mask ? V(q) : V(p);
  else return __cl::lanes<T, __cl::width<V>>([](T a, T b, auto c) { return c >> (__cl::bits<T> - 1) ? b : a; }, V(p), V(q), mask);
}
template <class A, class B, class C> auto bitselect(A p, B q, C mask) {
  typedef __cl::common<A, B, C> V;
  auto raw = [](V v) { return __cl::reinterpret<__cl::sized<__cl::unsigned_of<__cl::element<V>>, __cl::width<V>>>(v); };
  return __cl::reinterpret<V>(decltype(raw(p))((raw(p) & ~raw(mask)) | (raw(q) & raw(mask))));
}

#define __CL_ATOMIC(name, cuda, as, ...) template <class T> T name(volatile T *p, __cl::element<T> operand) { \
  __cl::as<T> v = operand; return T(::cuda((__cl::as<T> *)p, __VA_ARGS__)); }
__CL_ATOMIC(atomic_add, atomicAdd, wrapping, v) __CL_ATOMIC(atom_add, atomicAdd, wrapping, v)
__CL_ATOMIC(atomic_sub, atomicAdd, wrapping, 0 - v) __CL_ATOMIC(atom_sub, atomicAdd, wrapping, 0 - v)
__CL_ATOMIC(atomic_xchg, atomicExch, wrapping, v) __CL_ATOMIC(atom_xchg, atomicExch, wrapping, v)
__CL_ATOMIC(atomic_min, atomicMin, ordered, v) __CL_ATOMIC(atom_min, atomicMin, ordered, v)
__CL_ATOMIC(atomic_max, atomicMax, ordered, v) __CL_ATOMIC(atom_max, atomicMax, ordered, v)
__CL_ATOMIC(atomic_and, atomicAnd, wrapping, v) __CL_ATOMIC(atom_and, atomicAnd, wrapping, v)
__CL_ATOMIC(atomic_or, atomicOr, wrapping, v) __CL_ATOMIC(atom_or, atomicOr, wrapping, v)
__CL_ATOMIC(atomic_xor, atomicXor, wrapping, v) __CL_ATOMIC(atom_xor, atomicXor, wrapping, v)
// CUDA's atomicInc and atomicDec wrap at a bound, so they are not OpenCL's.
#define __CL_COUNT(name, by) template <class T> T name(volatile T *p) { return by(p, 1); }
__CL_COUNT(atomic_inc, atomic_add) __CL_COUNT(atom_inc, atomic_add)
__CL_COUNT(atomic_dec, atomic_sub) __CL_COUNT(atom_dec, atomic_sub)
#define __CL_EXCHANGE(name) template <class T> T name(volatile T *p, __cl::element<T> expected, __cl::element<T> v) { \
  typedef __cl::wrapping<T> W; return T(::atomicCAS((W *)p, W(expected), W(v))); }
__CL_EXCHANGE(atomic_cmpxchg) __CL_EXCHANGE(atom_cmpxchg)

// CUDA has functions of these names that mean something else: its `remquo` gives 3 bits of the quotient, not 7.
template <class... A> void remquo(A...) = delete;
template <class... A> void nan(A...) = delete;
using ::printf;
template <class... A, __cl::when<(__is_class(A) || ...)> = 0> void printf(const char *, A...) = delete;
}
