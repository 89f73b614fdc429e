// What the rewritten kernels and attributes call on.

namespace __cl {
// What a kernel's `__local` parameter is set to: a place in the launch's shared memory. No OpenCL type is aligned more
// strictly than its start.
struct __dynamic_shared {
  unsigned offset;
  template <class T> operator T *() const {
    extern __shared__ __attribute__((aligned(128))) unsigned char __cl_shared[];
    return (T *)(__cl_shared + offset);
  }
};

// CUDA's `launch_bounds` keeps only the product of a required group's sides, so the kernel's body writes the sides
// into the PTX, where tune-nvrtc reads them. The attribute may be in any macro or `#if`, so the compiler pairs the two:
// kernels are numbered as they are declared, and the attribute defines `group_of` for the present number.
template <int N> struct __number : __number<N - 1> { enum { __value = N }; };
template <> struct __number<0> { enum { __value }; };
struct group { int __x, __y, __z; };
// The friend is a template only because NVRTC 12.4 cannot define any other kind in this way.
template <int Number> struct attribute { template <class T> friend constexpr auto group_of(attribute, T); };
template <int Number, int X, int Y, int Z> struct __required_group {
  template <class T> friend constexpr auto group_of(attribute<Number>, T) { return group{X, Y, Z}; }
  enum { __items = X * Y * Z };
};
// The sides for a kernel's number, which are zero if it has no such attribute.
template <int Number, class = decltype(group_of(attribute<Number>(), 0))> constexpr group __group(int) {
  return group_of(attribute<Number>(), 0);
}
template <int Number> constexpr group __group(...) { return {}; }
template <int Number> void __write_required_group() {
  constexpr int x = __group<Number>(0).__x, y = __group<Number>(0).__y, z = __group<Number>(0).__z;
  if constexpr (x != 0) asm volatile("// required group: %0 %1 %2" ::"n"(x), "n"(y), "n"(z));
}

// A template's argument has lost its attributes, so this has the type's own alignment.
template <class T> struct __layout { enum { __alignment = alignof(T), __is_scalar = !__is_class(T) && !__is_union(T) }; };
template <class T, size_t N> struct __layout<T[N]> : __layout<T> {};

// NVRTC loads a type by its own alignment, whatever a typedef says, so a lesser one has to be another type.
template <class T, int Align> struct realign { typedef T type; };
template <class T, int N, int Old, int Align> struct realign<vec<T, N, Old>, Align> {
  typedef vec<T, N, (Align >= sizeof(T) && Align < Old ? Align : Old)> type;
};
template <class T, int Align> using __realigned = typename realign<T, Align>::type;
}

// CUDA's own definition spells the attribute `shared`, which a parameter may be called.
#undef __shared__
#define __shared__ __attribute__((__shared__))

// NVRTC has no `__COUNTER__`. Each kernel adds an overload, and the one with the highest number fits best.
namespace __opencl { __cl::__number<0> __cl_kernel(__cl::__number<0>); }
#define __CL_KERNEL decltype(__cl_kernel(__cl::__number<128>()))::__value
#define __CL_NEXT_KERNEL \
  static_assert(__CL_KERNEL < 128, "a file that has reqd_work_group_size can have at most 128 kernels"); \
  __cl::__number<__CL_KERNEL + 1> __cl_kernel(__cl::__number<__CL_KERNEL + 1>);
#define reqd_work_group_size(_x, _y, _z) launch_bounds((__cl::__required_group<__CL_KERNEL, (_x), (_y), (_z)>::__items))
#define __CL_KERNEL_BODY __cl::__write_required_group<__CL_KERNEL>();
#define __CL_KERNEL_PROTOTYPE \
  static_assert(__cl::__group<__CL_KERNEL>(0).__x == 0, "put reqd_work_group_size on the kernel's definition only");

#define __CL_CHECK_ALIGNED(_declared, _type) static_assert(__alignof__(_declared) >= __cl::__layout<_type>::__alignment, \
  "aligned cannot lower an alignment, except as `typedef float4 name __attribute__((aligned(4)));` for a vector")
#define __CL_CHECK_PACKED(_member) static_assert(__cl::__layout<decltype(_member)>::__is_scalar, \
  "a packed struct cannot hold vectors or structs: use an array with vload and vstore")
