// OpenCL C's types and built-in functions, for CUDA. portable.rs rewrites what C++ cannot express.
//
// Kernels are compiled inside `__opencl`, whose names hide CUDA's: its float3 is too small, its abs is signed.
// This text is parsed for every candidate, so nearly all of it is templates, which cost little until used.
// Macros that outlive it mention only reserved names, since a tuning parameter may be called anything.

// A comma expression that discards a value is most likely a vector literal that a macro hid from the rewrite.
#pragma nv_diag_error 174

namespace __cl {
// Not `long`, which has 32 bits on Windows.
typedef long long i64;
typedef unsigned long long u64;

template <bool If, class A, class B> struct choose { typedef A type; };
template <class A, class B> struct choose<false, A, B> { typedef B type; };
template <bool If, class A, class B> using pick = typename choose<If, A, B>::type;
template <bool If> struct enable {};
template <> struct enable<true> { typedef int type; };
template <bool If> using when = typename enable<If>::type;
template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <class T> constexpr bool is_real = same<T, float> || same<T, double>;
template <class T> constexpr bool is_signed = T(-1) < T(1);
template <class T> constexpr int bits = 8 * sizeof(T);
template <class T> using signed_of = pick<sizeof(T) == 1, char, pick<sizeof(T) == 2, short, pick<sizeof(T) == 4, int, long>>>;
template <class T> using unsigned_of =
    pick<sizeof(T) == 1, unsigned char, pick<sizeof(T) == 2, unsigned short, pick<sizeof(T) == 4, unsigned, unsigned long>>>;
template <class T> constexpr T highest = T(~0ull >> (64 - bits<T> + is_signed<T>));
template <class T> constexpr T lowest = T(~highest<T>);

// Only operators are declared beside the vector, so argument-dependent look-up shows a kernel nothing else.
namespace vector {
template <class T, int N> struct vec;
template <class T, int N> struct part;
template <class... A> struct literal;
}
using vector::literal;
using vector::part;
using vector::vec;

template <class A> struct shape { typedef A element; typedef A value; static constexpr int n = 1; };
template <class T, int N> struct shape<vec<T, N>> { typedef T element; typedef vec<T, N> value; static constexpr int n = N; };
template <class T, int N> struct shape<part<T, N>> : shape<vec<T, N>> {};
template <class A> using element = typename shape<A>::element;
template <class A> constexpr int width = shape<A>::n;
template <class T, int N> using sized = pick<N == 1, T, vec<T, N>>;
// A number or an enumerator. Trying an operator on A instead would recurse through the vectors' own.
template <class A> using scalar = when<!__is_class(A)>;

// The type that a call's arguments are brought to: that of its vector, else C's usual one.
template <class... A> struct common_of;
template <class A> struct common_of<A> { typedef typename shape<A>::value type; };
template <class A, class B, class... R> struct common_of<A, B, R...> {
  typedef pick<(width<A> > 1) || same<A, B>, A, pick<(width<B> > 1), B, decltype(element<A>() + element<B>())>> first;
  typedef typename common_of<first, R...>::type type;
};
template <class... A> using common = typename common_of<A...>::type;

template <class A> constexpr element<A> lane(const A &a, int i) {
  if constexpr (width<A> == 1) return a; else return a.__e[i];
}
// Applies `f` to each lane of the arguments.
template <class T, int N, class F, class... A> constexpr sized<T, N> lanes(F f, const A &...a) {
  if constexpr (N == 1) return T(f(a...));
  else {
    vec<T, N> r(0);
#pragma unroll
    for (int i = 0; i < N; i++) r.__e[i] = T(f(lane(a, i)...));
    return r;
  }
}
template <class F, class... A> constexpr common<A...> each(F f, A... a) {
  typedef common<A...> V;
  return lanes<element<V>, width<V>>(f, V(a)...);
}
template <class F, class... A> common<A...> each_real(F f, A... a) {
  static_assert(is_real<element<common<A...>>>, "this function takes float or double");
  return each(f, a...);
}
// True is 1 for scalars, and all ones in a lane of a vector.
template <class F, class... A> auto test(F f, A... a) {
  typedef common<A...> V;
  if constexpr (width<V> == 1) return int(bool(f(V(a)...)));
  else return lanes<signed_of<element<V>>, width<V>>([f](auto... v) { return f(v...) ? -1 : 0; }, V(a)...);
}

// A swizzle is a 1 followed by one hexadecimal digit per lane, the first lane lowest; or one of these.
enum : u64 { lo = 2, hi, even, odd };
constexpr int swizzle_width(u64 code, int n) { return code <= odd ? (n + 1) / 2 : code < 256 ? 1 : 1 + swizzle_width(code >> 4, n); }
constexpr int swizzle_lane(u64 code, int n, int i) {
  return code == lo ? i : code == hi ? (n + 1) / 2 + i : code <= odd ? 2 * i + (code == odd) : code >> 4 * i & 15;
}

// OpenCL takes a shift's count modulo the width, where CUDA gives zero.
template <class A> struct shifted { A value; };
template <class B> struct shift_count { B count; };
struct shift { template <class B> constexpr shift_count<B> operator=(B b) const { return {b}; } };
#define __CL_SHIFT(op) \
  template <class A> constexpr shifted<A> operator op(A a, shift) { return {a}; } \
  template <class A, class B> constexpr auto operator op(shifted<A> a, B b) { \
    if constexpr (width<A> > 1) return a.value op b; else return a.value op (b & (bits<decltype(+a.value)> - 1)); \
  } \
  template <class A, class B, when<!same<A, shift>> = 0> constexpr auto operator op##=(A &&a, shift_count<B> b) { \
    return static_cast<A &&>(a) = a op shift() op b.count; \
  }
__CL_SHIFT(<<) __CL_SHIFT(>>)

namespace vector {
template <class T, int N> struct storage;
#define __CL_STORAGE(n, room, ...) \
  template <class T> struct alignas(room * sizeof(T)) storage<T, n> { \
    union { T __e[room]; __VA_ARGS__ }; \
    storage() = default; \
    constexpr storage(int) : __e{} {} \
  };
__CL_STORAGE(2, 2, struct { T x, y; }; struct { T s0, s1; };)
__CL_STORAGE(3, 4, struct { T x, y, z; }; struct { T s0, s1, s2; };)
__CL_STORAGE(4, 4, struct { T x, y, z, w; }; struct { T s0, s1, s2, s3; };)
__CL_STORAGE(8, 8, struct { T x, y, z, w; }; struct { T s0, s1, s2, s3, s4, s5, s6, s7; };)
__CL_STORAGE(16, 16, struct { T x, y, z, w; }; struct { T s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, sa, sb, sc, sd, se, sf; };
             struct { T __first[10], sA, sB, sC, sD, sE, sF; };)

template <> struct literal<> { template <class T> constexpr void store(T *) const {} };
template <class A, class... R> struct literal<A, R...> {
  typename shape<A>::value first;
  literal<R...> rest;
  constexpr literal(A a, R... r) : first(a), rest{r...} {}
  template <class T> constexpr void store(T *to) const {
#pragma unroll
    for (int i = 0; i < width<A>; i++) to[i] = T(lane(first, i));
    rest.store(to + width<A>);
  }
};

template <class T, int N> struct vec : storage<T, N> {
  vec() = default;
  template <class A, scalar<A> = 0> constexpr vec(A a) : storage<T, N>(0) {
#pragma unroll
    for (int i = 0; i < N; i++) this->__e[i] = T(a);
  }
  template <class... A> constexpr vec(literal<A...> list) : storage<T, N>(0) {
    static_assert((width<A> + ...) == N, "a vector literal needs one value, or one for each component");
    list.store(this->__e);
  }
  template <class A, class B, class... R> constexpr vec(A a, B b, R... r) : vec(literal<A, B, R...>(a, b, r...)) {}

  // A swizzle of a variable can be assigned to; that of a temporary or a constant cannot.
  template <u64 Code> decltype(auto) __swizzle() & {
    constexpr int M = swizzle_width(Code, N);
    if constexpr (M == 1) return (this->__e[swizzle_lane(Code, N, 0)]);
    else return part<T, M>{static_cast<const vec &>(*this).template __swizzle<Code>(), this->__e, Code, N};
  }
  template <u64 Code> const auto __swizzle() const & {
    constexpr int M = swizzle_width(Code, N);
    if constexpr (M == 1) return this->__e[swizzle_lane(Code, N, 0)];
    else {
      vec<T, M> r(0);
#pragma unroll
      for (int i = 0; i < M; i++) r.__e[i] = this->__e[swizzle_lane(Code, N, i)];
      return r;
    }
  }
  // Without the `&`, assigning to a swizzle of a swizzle would change a temporary.
  vec(const vec &) = default;
  vec &operator=(const vec &) & = default;
};

// Some lanes of a vector: their values, and where an assignment puts them.
template <class T, int N> struct part : vec<T, N> {
  T *__whole;
  u64 __code;
  int __n;
  vec<T, N> operator=(vec<T, N> v) const {
#pragma unroll
    for (int i = 0; i < N; i++) __whole[swizzle_lane(__code, __n, i)] = v.__e[i];
    return v;
  }
  vec<T, N> operator=(const part &v) const { return *this = vec<T, N>(v); }
};

#define __CL_VECTORS template <class A, class B, when<(width<A> + width<B> > 2)> = 0>
#define __CL_ARITHMETIC(op, right) \
  __CL_VECTORS constexpr auto operator op(A a, B b) { return each([](auto p, auto q) { return p op (right); }, a, b); } \
  template <class T, int N, class B> vec<T, N> &operator op##=(vec<T, N> &a, B b) { return a = a op b; } \
  template <class T, int N, class B> vec<T, N> operator op##=(part<T, N> &&a, B b) { return a = a op b; }
__CL_ARITHMETIC(+, q) __CL_ARITHMETIC(-, q) __CL_ARITHMETIC(*, q) __CL_ARITHMETIC(/, q) __CL_ARITHMETIC(%, q)
__CL_ARITHMETIC(&, q) __CL_ARITHMETIC(|, q) __CL_ARITHMETIC(^, q)
#define __CL_LANE_SHIFT(op) \
  template <class T, int N, class B, when<!same<B, shift>> = 0> constexpr vec<T, N> operator op(vec<T, N> a, B b) { \
    return lanes<T, N>([](T p, element<B> q) { return p op (q & (bits<T> - 1)); }, a, b); \
  } \
  template <class T, int N, class B, scalar<element<B>> = 0> vec<T, N> &operator op##=(vec<T, N> &a, B b) { return a = a op b; }
__CL_LANE_SHIFT(<<) __CL_LANE_SHIFT(>>)
#define __CL_COMPARE(op) __CL_VECTORS auto operator op(A a, B b) { return test([](auto p, auto q) { return p op q; }, a, b); }
__CL_COMPARE(==) __CL_COMPARE(!=) __CL_COMPARE(<) __CL_COMPARE(>) __CL_COMPARE(<=) __CL_COMPARE(>=)
__CL_COMPARE(&&) __CL_COMPARE(||)
#define __CL_UNARY(op, how) template <class T, int N> auto operator op(vec<T, N> a) { return how([](T p) { return op p; }, a); }
__CL_UNARY(+, each) __CL_UNARY(-, each) __CL_UNARY(~, each) __CL_UNARY(!, test)
#define __CL_STEP(op, by) \
  template <class T, int N> vec<T, N> &operator op(vec<T, N> &a) { return a += by; } \
  template <class T, int N> vec<T, N> operator op(vec<T, N> &a, int) { vec<T, N> old = a; a += by; return old; }
__CL_STEP(++, 1) __CL_STEP(--, -1)
}

// Conversions. `Mode` is the last letter of the rounding suffix, or 0 for the default.
template <class T, bool Saturate, char Mode, class S> T convert_lane(S s) {
  if constexpr (is_real<T>) {
    static_assert(!Saturate && (!Mode || Mode == 'e'), "a conversion to float or double can only round to nearest");
  } else if constexpr (is_real<S>) {
    s = Mode == 'e' ? ::rint(s) : Mode == 'p' ? ::ceil(s) : Mode == 'n' ? ::floor(s) : s;
    if (Saturate) return s != s ? T(0) : s <= S(lowest<T>) ? lowest<T> : s >= S(highest<T>) ? highest<T> : T(s);
  } else if constexpr (Saturate) {
    if (s <= S(0)) return is_signed<S> && i64(s) < i64(lowest<T>) ? lowest<T> : T(s);
    if (u64(s) > u64(highest<T>)) return highest<T>;
  }
  return T(s);
}
template <class V, bool Saturate, char Mode, class A> V convert(A a) {
  static_assert(width<V> == width<A>, "a conversion keeps the number of components");
  return lanes<element<V>, width<V>>([](element<A> s) { return convert_lane<element<V>, Saturate, Mode>(s); }, a);
}
template <class V, class A> V reinterpret(A a) {
  typename shape<A>::value from = a;
  static_assert(sizeof(V) == sizeof(from), "as_type keeps the size");
  V to;
  ::memcpy(&to, &from, sizeof to);
  return to;
}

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

// CUDA's atomics take `long long` for 64 bits, and some only its unsigned form.
template <class T> using ordered = pick<sizeof(T) == 8, pick<is_signed<T>, long long, unsigned long long>, T>;
template <class T> using wrapping = pick<is_real<T>, T, pick<sizeof(T) == 8, unsigned long long, T>>;

// What a kernel's `__local` parameter is set to: a place in the launch's shared memory. No OpenCL type is aligned more
// strictly than its start.
struct dynamic_shared {
  unsigned offset;
  template <class T> operator T *() const {
    extern __shared__ __attribute__((aligned(128))) unsigned char __cl_shared[];
    return (T *)(__cl_shared + offset);
  }
};

// CUDA's `launch_bounds` keeps only the product of a required group's sides, so the kernel's body writes the sides
// into the PTX, where tune-nvrtc reads them. The attribute may be in any macro or `#if`, so the compiler pairs the two:
// kernels are numbered as they are declared, and the attribute defines `group_of` for the present number.
template <int N> struct __number : __number<N - 1> { static constexpr int __value = N; };
template <> struct __number<0> { static constexpr int __value = 0; };
struct group { int x, y, z; };
#pragma nv_diag_suppress 1301
template <int Number> struct attribute { friend constexpr auto group_of(attribute); };
template <int Number, int X, int Y, int Z> struct __required_group {
  friend constexpr auto group_of(attribute<Number>) { return group{X, Y, Z}; }
  static constexpr int __items = X * Y * Z;
};
template <int Number, class = group> constexpr bool __has_group = false;
template <int Number> constexpr bool __has_group<Number, decltype(group_of(attribute<Number>()))> = true;
template <int Number> void __write_required_group() {
  if constexpr (__has_group<Number>) {
    constexpr group sides = group_of(attribute<Number>());
    constexpr int x = sides.x, y = sides.y, z = sides.z;
    asm volatile("// required group: %0 %1 %2" ::"n"(x), "n"(y), "n"(z));
  }
}
}

template <class... A> constexpr __cl::literal<A...> __cl_literal(A... a) { return {a...}; }
// The operand of a cast, which is a literal's list if it has commas once its macros are expanded.
#define __CL_OPERAND(...) __CL_17TH(__VA_ARGS__, __cl_literal, __cl_literal, __cl_literal, __cl_literal, __cl_literal, \
  __cl_literal, __cl_literal, __cl_literal, __cl_literal, __cl_literal, __cl_literal, __cl_literal, __cl_literal, \
  __cl_literal, __cl_literal, , )(__VA_ARGS__)
#define __CL_17TH(_1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15, _16, _17, ...) _17

// The 600 conversions would take longer to declare than most kernels take to compile, so the rewrite asks for them
// by element type.
#define __CL_WIDTHS(_M, _T) _M(_T) _M(_T##2) _M(_T##3) _M(_T##4) _M(_T##8) _M(_T##16)
#define __CL_CONVERT(_name, _V, _saturate, _mode) \
  template <class _A> _V _name(_A __a) { return __cl::convert<_V, _saturate, _mode>(__a); }
#define __CL_ROUNDINGS(_name, _V, _saturate) __CL_CONVERT(_name, _V, _saturate, 0) \
  __CL_CONVERT(_name##_rte, _V, _saturate, 'e') __CL_CONVERT(_name##_rtz, _V, _saturate, 'z') \
  __CL_CONVERT(_name##_rtp, _V, _saturate, 'p') __CL_CONVERT(_name##_rtn, _V, _saturate, 'n')
#define __CL_CONVERSIONS(_V) __CL_ROUNDINGS(convert_##_V, _V, false) __CL_ROUNDINGS(convert_##_V##_sat, _V, true)
#define __CL_AS(_V) template <class _A> _V as_##_V(_A __a) { return __cl::reinterpret<_V>(__a); }

namespace __opencl {
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef long ptrdiff_t;
typedef long intptr_t;
typedef ulong uintptr_t;
typedef uint cl_mem_fence_flags;
#define __CL_TYPES(T) typedef __cl::vec<T, 2> T##2; typedef __cl::vec<T, 3> T##3; typedef __cl::vec<T, 4> T##4; \
  typedef __cl::vec<T, 8> T##8; typedef __cl::vec<T, 16> T##16;
__CL_TYPES(char) __CL_TYPES(uchar) __CL_TYPES(short) __CL_TYPES(ushort) __CL_TYPES(int) __CL_TYPES(uint)
__CL_TYPES(long) __CL_TYPES(ulong) __CL_TYPES(float) __CL_TYPES(double)

#define __CL_ID(name, of, beyond) inline size_t name(uint d) { return d == 0 ? of.x : d == 1 ? of.y : d == 2 ? of.z : beyond; }
__CL_ID(get_local_id, threadIdx, 0) __CL_ID(get_group_id, blockIdx, 0)
__CL_ID(get_local_size, blockDim, 1) __CL_ID(get_num_groups, gridDim, 1)
inline size_t get_global_id(uint d) { return get_group_id(d) * get_local_size(d) + get_local_id(d); }
inline size_t get_global_size(uint d) { return get_num_groups(d) * get_local_size(d); }
inline size_t get_global_offset(uint) { return 0; }

#define CLK_LOCAL_MEM_FENCE 1u
#define CLK_GLOBAL_MEM_FENCE 2u
inline void barrier(uint) { __syncthreads(); }
inline void work_group_barrier(uint) { __syncthreads(); }
inline void mem_fence(uint flags) { if (flags & CLK_GLOBAL_MEM_FENCE) __threadfence(); else __threadfence_block(); }
inline void read_mem_fence(uint flags) { mem_fence(flags); }
inline void write_mem_fence(uint flags) { mem_fence(flags); }
template <class T> void prefetch(const T *, size_t) {}

// Lane by lane, because the address need only be aligned for one element.
#define __CL_MEMORY(n) \
  template <class T> __cl::vec<T, n> vload##n(size_t offset, const T *from) { \
    __cl::vec<T, n> v(0); \
    _Pragma("unroll") for (int i = 0; i < n; i++) v.__e[i] = from[offset * n + i]; \
    return v; \
  } \
  template <class T> void vstore##n(__cl::vec<__cl::element<T>, n> v, size_t offset, T *to) { \
    _Pragma("unroll") for (int i = 0; i < n; i++) to[offset * n + i] = v.__e[i]; \
  }
__CL_MEMORY(2) __CL_MEMORY(3) __CL_MEMORY(4) __CL_MEMORY(8) __CL_MEMORY(16)

// In each formula `a`, `b` and `c` are one lane of the arguments, all of type T.
#define __CL_1(how, name, ...) template <class A> auto name(A p) { \
  typedef __cl::element<A> T; return __cl::how([](T a) { return __VA_ARGS__; }, p); }
#define __CL_2(how, name, ...) template <class A, class B> auto name(A p, B q) { \
  typedef __cl::element<__cl::common<A, B>> T; return __cl::how([](T a, T b) { return __VA_ARGS__; }, p, q); }
#define __CL_3(how, name, ...) template <class A, class B, class C> auto name(A p, B q, C r) { \
  typedef __cl::element<__cl::common<A, B, C>> T; return __cl::how([](T a, T b, T c) { return __VA_ARGS__; }, p, q, r); }
#define __CL_C1(name) __CL_1(each_real, name, sizeof(T) == 4 ? T(::name##f(a)) : T(::name(double(a))))
#define __CL_C2(name) __CL_2(each_real, name, sizeof(T) == 4 ? T(::name##f(a, b)) : T(::name(double(a), double(b))))
__CL_C1(acos) __CL_C1(acosh) __CL_C1(asin) __CL_C1(asinh) __CL_C1(atan) __CL_C1(atanh) __CL_C1(cbrt) __CL_C1(ceil)
__CL_C1(cos) __CL_C1(cosh) __CL_C1(cospi) __CL_C1(erf) __CL_C1(erfc) __CL_C1(exp) __CL_C1(exp2) __CL_C1(exp10)
__CL_C1(expm1) __CL_C1(fabs) __CL_C1(floor) __CL_C1(lgamma) __CL_C1(log) __CL_C1(log2) __CL_C1(log10) __CL_C1(log1p)
__CL_C1(logb) __CL_C1(rint) __CL_C1(round) __CL_C1(rsqrt) __CL_C1(sin) __CL_C1(sinh) __CL_C1(sinpi) __CL_C1(sqrt)
__CL_C1(tan) __CL_C1(tanh) __CL_C1(tgamma) __CL_C1(trunc)
__CL_C2(atan2) __CL_C2(copysign) __CL_C2(fdim) __CL_C2(fmax) __CL_C2(fmin) __CL_C2(fmod) __CL_C2(hypot)
__CL_C2(nextafter) __CL_C2(pow) __CL_C2(remainder)
__CL_2(each_real, powr, a < 0 ? T(__int_as_float(0x7fffffff)) : pow(a, b))
__CL_3(each_real, fma, sizeof(T) == 4 ? T(::fmaf(a, b, c)) : T(::fma(double(a), double(b), double(c))))
__CL_3(each_real, mad, a * b + c)
template <class A, class B> auto pown(A p, B q) {
  return __cl::lanes<__cl::element<A>, __cl::width<A>>([](auto a, int n) { return pow(a, n); }, p, q);
}
template <class A, class B> auto ldexp(A p, B q) {
  return __cl::lanes<__cl::element<A>, __cl::width<A>>([](auto a, int n) { return ::ldexp(a, n); }, p, q);
}
template <class A, class V> V sincos(A p, V *cosine) { *cosine = cos(p); return sin(p); }
template <class A, class V> V modf(A p, V *whole) {
  *whole = trunc(p);
  return __cl::each_real([](auto a) { return copysign(::isinf(a) ? 0 : a - trunc(a), a); }, p);
}
template <class A, class V> V fract(A p, V *whole) {
  typedef __cl::element<A> T;
  *whole = floor(p);
  return __cl::each_real([](T a) { return a != a ? a : ::isinf(a) ? copysign(0, a) : fmin(a - floor(a), nextafter(T(1), 0)); }, p);
}

#define __CL_FAST(name, formula) __CL_1(each_real, native_##name, formula) __CL_1(each_real, half_##name, name(a))
__CL_FAST(cos, ::__cosf(a)) __CL_FAST(sin, ::__sinf(a)) __CL_FAST(tan, ::__tanf(a)) __CL_FAST(exp, ::__expf(a))
__CL_FAST(exp2, exp2(a)) __CL_FAST(exp10, ::__exp10f(a)) __CL_FAST(log, ::__logf(a)) __CL_FAST(log2, ::__log2f(a))
__CL_FAST(log10, ::__log10f(a)) __CL_FAST(sqrt, sqrt(a)) __CL_FAST(rsqrt, rsqrt(a))
__CL_1(each_real, native_recip, ::__fdividef(1, a)) __CL_1(each_real, half_recip, 1 / a)
__CL_2(each_real, native_divide, ::__fdividef(a, b)) __CL_2(each_real, half_divide, a / b)
__CL_2(each_real, native_powr, ::__powf(a, b)) __CL_2(each_real, half_powr, powr(a, b))

template <class A, class B> auto min(A p, B q) {
  return __cl::each([](auto a, auto b) { if constexpr (__cl::is_real<decltype(a)>) return fmin(a, b); else return b < a ? b : a; }, p, q);
}
template <class A, class B> auto max(A p, B q) {
  return __cl::each([](auto a, auto b) { if constexpr (__cl::is_real<decltype(a)>) return fmax(a, b); else return a < b ? b : a; }, p, q);
}
__CL_3(each, clamp, min(max(a, b), c))
__CL_3(each_real, mix, a + (b - a) * c)
__CL_2(each_real, step, b < a ? 0 : 1)
__CL_1(each_real, sign, a > 0 ? T(1) : a < 0 ? T(-1) : a == 0 ? a : T(0))
__CL_1(each_real, degrees, a * T(57.295779513082320877)) __CL_1(each_real, radians, a * T(0.017453292519943295769))
template <class A, class B, class C> auto smoothstep(A from, B to, C p) {
  auto t = clamp((p - from) / (to - from), 0, 1);
  return t * t * (3 - 2 * t);
}

template <class A, class B> auto dot(A p, B q) { return __cl::sum(p * q); }
template <class A> auto length(A p) { return sqrt(dot(p, p)); }
template <class A, class B> auto distance(A p, B q) { return length(p - q); }
template <class A> auto normalize(A p) { auto l = length(p); return p / (l == 0 ? 1 : l); }
template <class A> auto fast_length(A p) { return length(p); }
template <class A, class B> auto fast_distance(A p, B q) { return distance(p, q); }
template <class A> auto fast_normalize(A p) { return normalize(p); }
template <class T, int N> __cl::vec<T, N> cross(__cl::vec<T, N> p, __cl::vec<T, N> q) {
  __cl::vec<T, N> r(0);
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
#define __CL_UNSIGNED(a) __cl::u64(__cl::unsigned_of<T>(a))
__CL_2(each, add_sat, b > 0 ? (a > __cl::highest<T> - b ? __cl::highest<T> : a + b) : a < __cl::lowest<T> - b ? __cl::lowest<T> : a + b)
__CL_2(each, sub_sat, b > 0 ? (a < __cl::lowest<T> + b ? __cl::lowest<T> : a - b) : a > __cl::highest<T> + b ? __cl::highest<T> : a - b)
__CL_2(each, hadd, (a >> 1) + (b >> 1) + (a & b & 1)) __CL_2(each, rhadd, (a >> 1) + (b >> 1) + ((a | b) & 1))
__CL_2(each, mul_hi, __cl::high_product(a, b)) __CL_3(each, mad_hi, __cl::high_product(a, b) + c)
__CL_2(each, mul24, a * b) __CL_3(each, mad24, a * b + c)
__CL_1(each, popcount, sizeof(T) == 8 ? ::__popcll(a) : ::__popc(__CL_UNSIGNED(a)))
__CL_1(each, clz, sizeof(T) == 8 ? ::__clzll(a) : ::__clz(__CL_UNSIGNED(a)) - (32 - __cl::bits<T>))
__CL_2(each, rotate, __cl::unsigned_of<T>(a) << (b & (__cl::bits<T> - 1)) | __cl::unsigned_of<T>(a) >> (-b & (__cl::bits<T> - 1)))

__CL_1(test, isnan, a != a) __CL_1(test, isinf, ::isinf(a)) __CL_1(test, isfinite, ::isfinite(a))
__CL_1(test, signbit, ::signbit(a))
__CL_2(test, isequal, a == b) __CL_2(test, isnotequal, a != b) __CL_2(test, isgreater, a > b)
__CL_2(test, isgreaterequal, a >= b) __CL_2(test, isless, a < b) __CL_2(test, islessequal, a <= b)
__CL_2(test, isordered, a == a && b == b) __CL_2(test, isunordered, a != a || b != b)
// These look at the top bit, even of a scalar. The sign would not do, since `char` has none on Arm.
template <class A> int any(A p) { return __cl::sum(__cl::each([](auto a) { return a >> (8 * sizeof(a) - 1) & 1; }, p)) != 0; }
template <class A> int all(A p) { return !any(~p); }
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

// CUDA's atomicInc and atomicDec wrap at a bound, so they are not OpenCL's.
#define __CL_ATOMIC(name, cuda, as, value) \
  template <class T> T name(volatile T *p, __cl::element<T> v) { return T(::cuda((__cl::as<T> *)p, __cl::as<T>(value))); }
#define __CL_ATOMICS(name, cuda, as, value) __CL_ATOMIC(atomic##name, cuda, as, value) __CL_ATOMIC(atom##name, cuda, as, value)
__CL_ATOMICS(_add, atomicAdd, wrapping, v) __CL_ATOMICS(_sub, atomicAdd, wrapping, 0 - v)
__CL_ATOMICS(_xchg, atomicExch, wrapping, v) __CL_ATOMICS(_min, atomicMin, ordered, v)
__CL_ATOMICS(_max, atomicMax, ordered, v) __CL_ATOMICS(_and, atomicAnd, wrapping, v)
__CL_ATOMICS(_or, atomicOr, wrapping, v) __CL_ATOMICS(_xor, atomicXor, wrapping, v)
#define __CL_MORE_ATOMICS(family) \
  template <class T> T family##_inc(volatile T *p) { return atomic_add(p, 1); } \
  template <class T> T family##_dec(volatile T *p) { return atomic_sub(p, 1); } \
  template <class T> T family##_cmpxchg(volatile T *p, __cl::element<T> expected, __cl::element<T> v) { \
    typedef __cl::wrapping<T> W; \
    return T(::atomicCAS((W *)p, W(expected), W(v))); \
  }
__CL_MORE_ATOMICS(atomic) __CL_MORE_ATOMICS(atom)
}

#ifdef __CUDACC__
// CUDA's own definition spells the attribute `shared`, which a parameter may be called.
#undef __shared__
#define __shared__ __attribute__((__shared__))
#endif
// NVRTC has no `__COUNTER__`. Each kernel adds an overload, and the one with the highest number fits best.
namespace __opencl { __cl::__number<0> __cl_kernel(__cl::__number<0>); }
#define __CL_KERNEL decltype(__cl_kernel(__cl::__number<128>()))::__value
#define __CL_NEXT_KERNEL \
  static_assert(__CL_KERNEL < 128, "a file that has reqd_work_group_size can have at most 128 kernels"); \
  __cl::__number<__CL_KERNEL + 1> __cl_kernel(__cl::__number<__CL_KERNEL + 1>);
#define reqd_work_group_size(_x, _y, _z) launch_bounds((__cl::__required_group<__CL_KERNEL, (_x), (_y), (_z)>::__items))
#define __CL_KERNEL_BODY __cl::__write_required_group<__CL_KERNEL>();
#define __CL_KERNEL_PROTOTYPE \
  static_assert(!__cl::__has_group<__CL_KERNEL>, "put reqd_work_group_size on the kernel's definition only");
#define work_group_size_hint(...)
#define vec_type_hint(...)

// A kernel that tests these must take the same branch on both back ends.
#define __OPENCL_VERSION__ 120
#define __OPENCL_C_VERSION__ 120
#define CL_VERSION_1_0 100
#define CL_VERSION_1_1 110
#define CL_VERSION_1_2 120
#define __ENDIAN_LITTLE__ 1
#define cl_khr_fp64 1
#define cl_khr_byte_addressable_store 1
#define cl_khr_global_int32_base_atomics 1
#define cl_khr_global_int32_extended_atomics 1
#define cl_khr_local_int32_base_atomics 1
#define cl_khr_local_int32_extended_atomics 1
#define cl_khr_int64_base_atomics 1
#define cl_khr_int64_extended_atomics 1

#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define CHAR_MAX SCHAR_MAX
#define CHAR_MIN SCHAR_MIN
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffu
#define LONG_MAX 0x7fffffffffffffff
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 0xffffffffffffffffu
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#define MAXFLOAT FLT_MAX
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#define M_E 2.718281828459045
#define M_E_F 2.718281828459045f
#define M_LOG2E 1.4426950408889634
#define M_LOG2E_F 1.4426950408889634f
#define M_LOG10E 0.4342944819032518
#define M_LOG10E_F 0.4342944819032518f
#define M_LN2 0.6931471805599453
#define M_LN2_F 0.6931471805599453f
#define M_LN10 2.302585092994046
#define M_LN10_F 2.302585092994046f
#define M_PI 3.141592653589793
#define M_PI_F 3.141592653589793f
#define M_PI_2 1.5707963267948966
#define M_PI_2_F 1.5707963267948966f
#define M_PI_4 0.7853981633974483
#define M_PI_4_F 0.7853981633974483f
#define M_1_PI 0.3183098861837907
#define M_1_PI_F 0.3183098861837907f
#define M_2_PI 0.6366197723675814
#define M_2_PI_F 0.6366197723675814f
#define M_2_SQRTPI 1.1283791670955126
#define M_2_SQRTPI_F 1.1283791670955126f
#define M_SQRT2 1.4142135623730951
#define M_SQRT2_F 1.4142135623730951f
#define M_SQRT1_2 0.7071067811865476
#define M_SQRT1_2_F 0.7071067811865476f
