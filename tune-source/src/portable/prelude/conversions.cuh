// `convert_*` and `as_*`.

namespace __cl {
// `Mode` is the last letter of the rounding suffix, or 0 for the default.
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
}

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
