// OpenCL C's types and operators, for CUDA. This is the first part of the prelude.
//
// Kernels are compiled inside `__opencl`, whose names hide CUDA's: its float3 is too small, its abs is signed.
// This text is parsed for every candidate, so nearly all of it is templates, which cost little until used.
// Macros that outlive it mention only reserved names, since a tuning parameter may be called anything.

// A comma expression that discards a value is most likely a vector literal that a macro hid from the rewrite.
#pragma nv_diag_error 174
// An attribute that NVRTC does not know, or does not apply where it stands, may have changed a type in OpenCL.
#pragma nv_diag_error 1097, 1835, 1866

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
template <class T, class B8, class B16, class B32, class B64>
using by_size = pick<sizeof(T) == 1, B8, pick<sizeof(T) == 2, B16, pick<sizeof(T) == 4, B32, B64>>>;
// The types that a kernel can name, unless the host has changed them: `char` is unsigned on Arm.
template <class T> using signed_of =
    by_size<T, pick<is_signed<char>, char, signed char>, short, int, pick<sizeof(long) == 8, long, i64>>;
template <class T> using unsigned_of =
    by_size<T, unsigned char, unsigned short, unsigned, pick<sizeof(long) == 8, unsigned long, u64>>;
// What to compute in so that an integer's overflow wraps.
template <class T> using wrapping = pick<is_real<T>, T, pick<sizeof(T) == 8, u64, unsigned>>;
template <class T> constexpr T highest = T(~0ull >> (64 - bits<T> + is_signed<T>));
template <class T> constexpr T lowest = T(~highest<T>);

// Only operators are declared beside the vector, so argument-dependent look-up shows a kernel nothing else.
namespace vector {
// Only a typedef with `aligned` has a smaller `Align`.
template <class T, int N, int Align = sizeof(T) * (N == 3 ? 4 : N)> struct vec;
template <class T, int N> struct part;
template <class... A> struct literal;
}
using vector::literal;
using vector::part;
using vector::vec;

template <class A> struct shape { typedef A element; typedef A value; static constexpr int n = 1; };
// A comparison is an `int` in C.
template <> struct shape<bool> : shape<int> {};
template <class T, int N, int Align> struct shape<vec<T, N, Align>> {
  typedef T element;
  typedef vec<T, N> value;
  static constexpr int n = N;
};
template <class T, int N> struct shape<part<T, N>> : shape<vec<T, N>> {};
template <class A> using element = typename shape<A>::element;
template <class A> constexpr int width = shape<A>::n;
template <class T, int N> using sized = pick<N == 1, T, vec<T, N>>;
// A number or an enumerator. Trying an operator on A instead would recurse through the vectors' own.
template <class A> using scalar = when<!__is_class(A)>;
// OpenCL makes a vector of -1 from a true `bool` and of 1 from a true comparison, and C++ has one type for both.
// The translation sets this for `bool` in a program that names it.
template <class A> constexpr bool __is_bool_or_comparison = false;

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
template <class V, class A> constexpr V widen(A a) { return V(typename shape<A>::value(a)); }
template <class F, class... A> constexpr common<A...> each(F f, A... a) {
  typedef common<A...> V;
  return lanes<element<V>, width<V>>(f, widen<V>(a)...);
}
template <class F, class... A> common<A...> each_real(F f, A... a) {
  static_assert(is_real<element<common<A...>>>, "this function takes float or double");
  return each(f, a...);
}
// True is 1 for scalars, and all ones in a lane of a vector.
template <class F, class... A> auto test(F f, A... a) {
  typedef common<A...> V;
  if constexpr (width<V> == 1) return int(bool(f(widen<V>(a)...)));
  else return lanes<signed_of<element<V>>, width<V>>([f](auto... v) { return f(v...) ? -1 : 0; }, widen<V>(a)...);
}

// A swizzle is a 1 followed by one hexadecimal digit per lane, the first lane lowest; or one of these.
enum : u64 { lo = 2, hi, even, odd };
constexpr int swizzle_width(u64 code, int n) { return code <= odd ? (n + 1) / 2 : code < 256 ? 1 : 1 + swizzle_width(code >> 4, n); }
constexpr int swizzle_lane(u64 code, int n, int i) {
  return code == lo ? i : code == hi ? (n + 1) / 2 + i : code <= odd ? 2 * i + (code == odd) : code >> 4 * i & 15;
}

// OpenCL takes a shift's count modulo the width, where CUDA gives zero. `a << b` is rewritten as `a << __cl_shift << b`,
// which an `#if` reads as `a << 0 << b`, and `a <<= b` as `a <<= __cl::__count() = b`.
enum shift { __cl_shift };
template <class A> struct shifted { A value; };
template <class B> struct shift_count { B count; };
struct __count { template <class B> constexpr shift_count<B> operator=(B b) const { return {b}; } };
#define __CL_SHIFT(op) \
  template <class A> constexpr shifted<A> operator op(A a, shift) { return {a}; } \
  template <class A, class B> constexpr auto operator op(shifted<A> a, B b) { \
    if constexpr (width<A> > 1) return a.value op b; else return a.value op (b & (bits<decltype(+a.value)> - 1)); \
  } \
  template <class A, class B> constexpr auto operator op##=(A &&a, shift_count<B> b) { \
    return static_cast<A &&>(a) = a op shift() op b.count; \
  }
__CL_SHIFT(<<) __CL_SHIFT(>>)

namespace vector {
template <class T, int N, int Align> struct storage;
#define __CL_STORAGE(n, room, ...) \
  template <class T, int Align> struct alignas(Align) storage<T, n, Align> { \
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

template <class T, int N, int Align> struct vec : storage<T, N, Align> {
  vec() = default;
  template <class A, scalar<A> = 0> constexpr vec(A a) : storage<T, N, Align>(0) {
    static_assert(!__is_bool_or_comparison<A>, "to make a vector of a bool or a comparison, write `b ? 1 : 0` or `b ? -1 : 0`");
#pragma unroll
    for (int i = 0; i < N; i++) this->__e[i] = T(a);
  }
  template <int Other> constexpr vec(const vec<T, N, Other> &v) : storage<T, N, Align>(0) {
#pragma unroll
    for (int i = 0; i < N; i++) this->__e[i] = v.__e[i];
  }
  template <class... A> constexpr vec(literal<A...> list) : storage<T, N, Align>(0) {
    static_assert((width<A> + ...) == N, "a vector literal needs one value, or one for each component");
    list.store(this->__e);
  }
  template <class A, class B, class... R> constexpr vec(A a, B b, R... r) : vec(literal<A, B, R...>(a, b, r...)) {}

  // A swizzle of a variable can be assigned to; that of a temporary or a constant cannot.
  template <u64 Code> decltype(auto) __swizzle() & {
    constexpr int M = swizzle_width(Code, N);
    if constexpr (M == 1) return (this->__e[swizzle_lane(Code, N, 0)]);
    else return part<T, M>{__read<Code>(), this->__e, Code, N};
  }
  template <u64 Code> const auto __swizzle() const & { return __read<Code>(); }
  template <u64 Code> auto __read() const {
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
#define __CL_ARITHMETIC(op, left) \
  __CL_VECTORS constexpr auto operator op(A a, B b) { return each([](auto p, auto q) { return left op q; }, a, b); } \
  template <class T, int N, int Align, class B> auto &operator op##=(vec<T, N, Align> &a, B b) { return a = a op b; } \
  template <class T, int N, class B> vec<T, N> operator op##=(part<T, N> &&a, B b) { return a = a op b; }
__CL_ARITHMETIC(+, p) __CL_ARITHMETIC(-, p) __CL_ARITHMETIC(/, p) __CL_ARITHMETIC(%, p)
__CL_ARITHMETIC(&, p) __CL_ARITHMETIC(|, p) __CL_ARITHMETIC(^, p)
// Two `ushort`s would be multiplied as `int`s, whose overflow is undefined.
__CL_ARITHMETIC(*, wrapping<decltype(p)>(p))
#define __CL_LANE_SHIFT(op) \
  template <class T, int N, int Align, class B, when<!same<B, shift>> = 0> \
  constexpr vec<T, N> operator op(vec<T, N, Align> a, B b) { \
    return lanes<T, N>([](T p, element<B> q) { return p op (q & (bits<T> - 1)); }, a, b); \
  } \
  template <class T, int N, int Align, class B, scalar<element<B>> = 0> \
  auto &operator op##=(vec<T, N, Align> &a, B b) { return a = a op b; }
__CL_LANE_SHIFT(<<) __CL_LANE_SHIFT(>>)
#define __CL_COMPARE(op) __CL_VECTORS auto operator op(A a, B b) { return test([](auto p, auto q) { return p op q; }, a, b); }
__CL_COMPARE(==) __CL_COMPARE(!=) __CL_COMPARE(<) __CL_COMPARE(>) __CL_COMPARE(<=) __CL_COMPARE(>=)
__CL_COMPARE(&&) __CL_COMPARE(||)
#define __CL_UNARY(op, how) \
  template <class T, int N, int Align> auto operator op(vec<T, N, Align> a) { return how([](T p) { return op p; }, a); }
__CL_UNARY(+, each) __CL_UNARY(-, each) __CL_UNARY(~, each) __CL_UNARY(!, test)
#define __CL_STEP(op, by) \
  template <class T, int N, int Align> auto &operator op(vec<T, N, Align> &a) { return a += by; } \
  template <class T, int N, int Align> auto operator op(vec<T, N, Align> &a, int) { auto old = a; a += by; return old; }
__CL_STEP(++, 1) __CL_STEP(--, -1)
}
}

using __cl::__cl_shift;

template <class... A> constexpr __cl::literal<A...> __cl_literal(A... a) { return {a...}; }
// The operand of a cast, which is a literal's list if it has commas once its macros are expanded.
#define __CL_OPERAND(...) __CL_17TH(__VA_ARGS__, __cl_literal, __cl_literal, __cl_literal, __cl_literal, __cl_literal, \
  __cl_literal, __cl_literal, __cl_literal, __cl_literal, __cl_literal, __cl_literal, __cl_literal, __cl_literal, \
  __cl_literal, __cl_literal, , )(__VA_ARGS__)
#define __CL_17TH(_1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15, _16, _17, ...) _17
// A macro's argument that follows a cast. It is such an operand if it starts with `(`, which makes `__CL_LIST` expand.
// Either way one `__CL_LIST` is left before it, and is pasted into the name of an empty macro.
#define __CL_ARGUMENT(...) __CL_DROP(__CL_LIST __VA_ARGS__)
#define __CL_LIST(...) __CL_LIST __CL_OPERAND(__VA_ARGS__)
#define __CL_DROP(...) __CL_PASTE(__VA_ARGS__)
#define __CL_PASTE(...) __CL_NO##__VA_ARGS__
#define __CL_NO__CL_LIST

namespace __opencl {
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef __cl::signed_of<size_t> ptrdiff_t;
typedef ptrdiff_t intptr_t;
typedef __cl::unsigned_of<size_t> uintptr_t;
typedef uint cl_mem_fence_flags;
#define __CL_TYPES(T) typedef __cl::vec<T, 2> T##2; typedef __cl::vec<T, 3> T##3; typedef __cl::vec<T, 4> T##4; \
  typedef __cl::vec<T, 8> T##8; typedef __cl::vec<T, 16> T##16;
__CL_TYPES(char) __CL_TYPES(uchar) __CL_TYPES(short) __CL_TYPES(ushort) __CL_TYPES(int) __CL_TYPES(uint)
__CL_TYPES(long) __CL_TYPES(ulong) __CL_TYPES(float) __CL_TYPES(double)
}
