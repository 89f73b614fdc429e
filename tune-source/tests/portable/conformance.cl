// Checks the portable subset against the values that OpenCL defines. It is valid OpenCL C 1.2.
// Run `conformance` as 2 groups of 4, with 16 bytes for `dynamic`, zeroed `failed` and `counters`, and `one` = 1.
// A check that fails sets failed[its line].
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define CHECK(condition) if (!(condition)) failed[__LINE__] = 1
#define SAME(a, b) CHECK(all((a) == (b)))
#define NEAR(a, b) CHECK(fabs((a) - (b)) < 1e-3f)
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define LOCAL __local
#define FOUR 1, 2, 3, 4
#define TO_INT4 (int4)
#define CAST(type) (type)
#define MAKE(type, values) (type)(values)
#define APPLY(a, op) a op (int2)(1, 2)
#define LOG_SIZE 2
#define SIZE (1 << LOG_SIZE)
#define SHIFT(a, n) ((a) << (n))
#define LIST(type, values) (type)values
#define CALL(type, macro, a) (type)macro(a, a)
#define SIZE_OF(value) sizeof(value)
#define ALIGN(bytes) __attribute__((aligned(bytes)))
#if SIZE != 4 || SHIFT(1, LOG_SIZE) != 4 || FLT_MANT_DIG != 24 || DBL_MAX_EXP != 1024
#error "a shift in a condition"
#endif

typedef float2 complex;
typedef struct { int xx; float4 v; } record;
__constant float weights[3] = {0.25f, 0.5f, 0.25f};
constant int4 corners = (int4)(1, 2, 3, 4);
constant float limits[2] = {INFINITY, -FLT_MAX};

typedef float4 loose __attribute__((aligned(4)));
typedef __attribute__((aligned(2 * sizeof(int)))) JOIN(int, 8) loose_int8;
typedef struct { char c; loose v; } holder;
typedef struct { char c; } ALIGN(2 << LOG_SIZE) after_brace;
struct ALIGN(8) before_name { char c; };
typedef struct { char c; int i ALIGN(16), j; } raised;

complex times(complex a, complex b) { return (complex)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
float norm(__constant float *w) { return w[0] + w[1] + w[2]; }
int next(int *count) { return ++*count; }
int first(LOCAL const int *p, local int rows[][2]) { return p[0] + rows[1][1]; }

void literals(global int *failed, int one) {
  int4 v = (int4)(one, 2, 3, 4);
  CHECK(v.x == 1 && v.y == 2 && v.z == 3 && v.w == 4 && v.s2 == 3 && v.S3 == 4);
  CHECK(!all(v == 4) && any(v == 4) && !any(v == 5));
  SAME((int4)(FOUR), v);
  SAME(TO_INT4(1, 2, 3, 4), v);
  SAME(CAST(int4)(1, 2, 3, 4), v);
  SAME(MAKE(int4, FOUR), v);
  int count = 0;
  SAME(LIST(int2, (next(&count), 2)) + LIST(int2, one), (int2)(2, 3));
  SAME((int2)(one > 0) + v.xy * (one > 0), (int2)(2, 3));
  float2 splats[2] = {1, 2};
  SAME(splats[1], (float2)(2, 2));
  SAME((JOIN(int, 4))(1, (int2)(2, 3), 4), v);
  SAME(corners, v);
  SAME(APPLY(v.xy, +), (int2)(2, 4));
  int4 braced = {1, 2, 3, 4}, splat = one;
  SAME(braced, v);
  SAME((int4)one + (int4)(1), splat * 2);
  SAME(times((complex)(0, 1), (complex)(0, 1)), (float2)(-1, 0));
  CHECK((int)(2.5f * one) == 2 && (one++, one) == 2);
  CHECK(sizeof(float3) == 16 && sizeof(double16) == 128 && sizeof(record) == 32 && sizeof(long) == 8);
}

void components(global int *failed, int one) {
  int8 v = (int8)(0, one, 2, 3, 4, 5, 6, 7);
  int16 w = (int16)(v, v + 8);
  CHECK(w.sa == 10 && w.sF == 15 && w.hi.hi.lo.y == 13);
  SAME(v.even + v.odd, (int4)(1, 5, 9, 13));
  SAME(v.s7310, (int4)(7, 3, 1, 0));
  int4 u = v.lo;
  u.xy = u.yx;
  u.hi += 10;
  u.wx *= (int2)(2, 3);
  SAME(u, (int4)(3, 0, 12, 26));
  SAME(max(u.xyz, 2), (int3)(3, 2, 12));
  int2 pair = one ? u.xy : u.zw;
  pair.hi = 9;
  record r = {5, (float4)(1, 2, 3, 4)};
  CHECK(pair.y == 9 && r.xx == 5 && r.v.zw.x == 3);
  CHECK(sizeof(u.xy) == 8 && sizeof v.lo == 16 && SIZE_OF(w.even) == 32);
  float data[9] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
  SAME(vload3(1, data), (float3)(3, 4, 5));
  vstore3(JOIN(vload, 4)(1, data + 1).xyz, 0, data);
  SAME(vload4(0, data), (float4)(5, 6, 7, 3));
}

void operators(global int *failed, int one) {
  int2 v = (int2)(7, -8) * one;
  SAME(v / 2 + v % 4, (int2)(6, -4));
  SAME(10 - -v, (int2)(17, 2));
  SAME((~v & 15) ^ (v | 1), (int2)(15, -2));
  CHECK((v > 0).x == -1 && (v > 0).y == 0 && (!v).x == 0 && (v && v).y == -1);
  CHECK(sizeof((double2)(1) < 2.0) == 16);
  SAME((uchar2)(200, 1) + (uchar)100, (uchar2)(44, 101));
  SAME((uchar2)(1, 2) << (uchar2)(9, 1), (uchar2)(2, 4));
  v <<= one;
  v >>= 1;
  v++;
  SAME(v >> 32 + one, (int2)(4, -4));
  uint bits = 6;
  CHECK(bits << 32 * one == 6 && bits >> 33 * one == 3 && 1L << 40 * one == 0x10000000000);
  bits <<= 32 + one;
  CHECK(bits == 12 && SHIFT(bits, 33 * one) == 24 && (uchar)200 << 8 * one == 51200);
  CHECK(clz(one > 0) == 31 && as_uint(one > 0) == 1 && mul24((short)(300 * one), (short)300) == 90000);
  SAME(ldexp((float2)(1, 3), one) + fmax((float2)(0, 5), 2.0f), (float2)(4, 11));
}

// Valid C that the rewriting could trip over.
void oddities(global int *failed, int one) {
  enum { FIRST = 1, THIRD = FIRST << 1 | 1 } third = THIRD;
  volatile short quiet = 3;
  int sizes[1 << LOG_SIZE] = {0};
  switch (third << one) { case THIRD << 1: sizes[3] = 1; }
  CHECK(sizes[3] == 1 && (quiet << 2 | 1) == 13 && (one < 2) << 33 * one == 2 && 1 << third == 8);
  quiet <<= 33 * one;
  int4 v = (int4)(1, 2, 3, 4);
  v.x <<= 33 * one;
  v.zw <<= one;
  v.xy >>= (int2)(1, 33);
  SAME(one ? v : 0, (int4)(1, 1, 6, 8));
  SAME(one > 1 ? v.xy : -v.zw * quiet, (int2)(-36, -48));
  CHECK(CALL(int, JOIN, 1) == 11 && (char)(200 * one) == -56 && convert_int(((char2)(-one)).y) == -1);
  SAME(select((uchar2)(1), (uchar2)(2), (uchar2)(1, 200) > (uchar)100), (uchar2)(1, 2));
}

// `memory` has 32 ints, and is aligned for any vector.
void layouts(global int *failed, int one, local int *memory) {
  CHECK(sizeof(holder) == 20 && sizeof(after_brace) == 8 && sizeof(struct before_name) == 8 && sizeof(raised) == 32);
  for (int i = 0; i < 32; i++) memory[i] = i;
  local loose_int8 *ints = (local loose_int8 *)(memory + 2 * one);
  SAME(ints[1].lo + ints->hi, (int4)(16, 18, 20, 22));
  *ints += 1;
  ints->s01 = -(*ints).s23;
  ints[1] = max(*ints, 0) << one;
  CHECK(memory[1] == 1 && memory[2] == -5 && memory[3] == -6 && memory[4] == 5 && memory[12] == 10 && memory[18] == 18);
  local holder *held = (local holder *)(memory + 4 * one);
  held->v = (float4)(1, 2, 3, 4);
  held->v *= 2.0f;
  float4 copy = held->v;
  CHECK(dot(copy, held->v) == 120 && as_float(memory[8]) == 8 && isinf(limits[one - 1]) && limits[one] < 0);
}

void conversions(global int *failed, int one) {
  float4 f = (float4)(2.5f, -2.5f, 3.5f, 300.0f) * (float)one;
  SAME(convert_int4(f), (int4)(2, -2, 3, 300));
  SAME(convert_int4_rte(f), (int4)(2, -2, 4, 300));
  SAME(convert_int4_rtn(f), (int4)(2, -3, 3, 300));
  SAME(convert_uchar4_sat_rtp(f), (uchar4)(3, 0, 4, 255));
  SAME(convert_short2_sat((int2)(-70000, 70000)), (short2)(SHRT_MIN, SHRT_MAX));
  CHECK(convert_int_sat(NAN) == 0 && convert_int_sat(3e9f) == INT_MAX && convert_int_sat(UINT_MAX) == INT_MAX);
  CHECK(convert_uint_sat(-one) == 0 && convert_double(one) == 1.0);
  CHECK(as_uint(1.0f) == 0x3f800000 && as_uchar4(0x04030201).z == 3 && as_float2(as_int2(f.xy)).y == -2.5f);
}

void functions(global int *failed, int one) {
  float x = one;
  NEAR(sqrt(4 * x) + rsqrt(4 * x) + exp(x) + log2(8 * x), 5.5f + M_E_F);
  NEAR(sin(M_PI_2_F * x) + native_cos(0 * x) + pow(2 * x, 3.0f) + pown(-2 * x, 3) + ldexp(x, 2), 6);
  NEAR(native_divide(x, 4.0f) + mad(x, 2.0f, 3.0f) + fma(x, 2.0f, 3.0f) + degrees(M_PI_F), 190.25f);
  CHECK(sizeof(sqrt(x)) == 4 && sqrt(2.0 * one) == M_SQRT2);
  float whole;
  CHECK(fract(-1.25f * x, &whole) == 0.75f && whole == -2 && modf(-1.25f * x, &whole) == -0.25f && whole == -1);
  NEAR(sincos(0 * x, &whole) + whole, 1);
  float4 v = (float4)(-1.5f, 0, 0.5f, 2.5f) * x;
  SAME(round(v), (float4)(-2, 0, 1, 3));
  SAME(clamp(v, 0.0f, 1.0f) + sign(v) + step(0.5f, v), (float4)(-1, 0, 2.5f, 3));
  SAME(mix(v, (float4)(0.5f), 0.5f) + smoothstep(0.0f, 1.0f, v), (float4)(-0.5f, 0.25f, 1, 2.5f));
  NEAR(dot(v, v) + length((float2)(3, 4)) + normalize((float2)(0, 2)).y + distance(v.xy, v.xy), 14.75f);
  SAME(cross((float3)(1, 0, 0), (float3)(0, 1, 0)), (float3)(0, 0, 1));
  SAME(select(v, -v, (int4)(-1, 0, 1, INT_MIN)), (float4)(1.5f, 0, 0.5f, -2.5f));
  CHECK(select(3, 4, one) == 4 && bitselect(0xf0, 0x0f, 0x3c) == 0xcc && bitselect(x, -x, -0.0f) == -1 && !any(one));
  CHECK(isnan(NAN) == 1 && isnan((float2)(NAN, x)).x == -1 && isinf(-INFINITY) == 1 && signbit(-x) == 1 && isfinite(x));
  CHECK(abs(-one) - 2 > 0 && abs_diff(-one, INT_MAX) == 0x80000000);
#ifndef __IMAGE_SUPPORT__  // PoCL, which has images, takes this result to be below 2^31.
  CHECK(abs(INT_MIN * one) == 0x80000000);
#endif
  CHECK(add_sat(INT_MAX, one) == INT_MAX && sub_sat(1u, 2u) == 0 && sub_sat(INT_MIN, one) == INT_MIN && add_sat(-3, one) == -2);
  CHECK(hadd(INT_MAX, INT_MAX) == INT_MAX && rhadd(one, 2) == 2 && mad24(one, 3, 4) == 7 && mul24(-one, 3) == -3);
  CHECK(mul_hi(0x80000000u, 6u) == 3 && mul_hi(-one, 1) == -1 && mul_hi(1UL << 63, 4UL) == 2);
  CHECK(clz((uchar)one) == 7 && clz(0) == 32 && clz((long)one) == 63 && popcount((short)-one) == 16);
  CHECK(rotate(0x80000001u, 1u) == 3 && rotate((uchar)0x81, (uchar)9) == 3 && rotate(5, 0) == 5 && min(-one, 2) == -1);
}

__attribute__((reqd_work_group_size(4, 1, 1), work_group_size_hint(1 << LOG_SIZE, 1, 1)))
__kernel void conformance(__global int *restrict failed, volatile global int *counters, const int one,
                          __local int *dynamic) {
  literals(failed, one);
  components(failed, one);
  operators(failed, one);
  oddities(failed, one);
  conversions(failed, one);
  functions(failed, one);
  NEAR(norm(weights), 1);

  const int id = get_local_id(0);
  CHECK(get_global_id(0) == get_group_id(0) * 4 + id && get_global_size(0) == 8 && get_num_groups(0) == 2);
  CHECK(get_local_size(0) == 4 && get_local_size(1) == 1 && get_global_id(2) == 0 && get_global_offset(0) == 0);

  __local int tile[SIZE], rows[2][2];
  LOCAL int4 wide[SIZE];
  volatile local int count, least, mask;
  __local long total;
  __local int memory[32] ALIGN(128);
  if (id == 0) layouts(failed, one, memory);
  __local int *mine;
  __local int (*row)[2] = rows;
  __private int other = 3 - id;
  mine = (__local int *)(tile + id);
  *mine = id + 10;
  row[id / 2][id % 2] = id;
  wide[id] = (int4)(id, 0, 0, 1);
  dynamic[id] = id + 20;
  if (id == 0) count = 0, least = 0, mask = 0, total = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  CHECK(mine == tile + id && tile[other] == other + 10 && dynamic[other] == other + 20 && wide[other].x == other);
  CHECK(first(tile, rows) == 13);
  CHECK(atomic_inc(&count) < 4);
  atomic_min(&least, -id);
  atomic_or(&mask, 1 << id);
  atom_sub(&total, 1L << 32);
  atomic_add(counters, 3);
  atomic_dec(counters);
  prefetch(failed, 1);
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  read_mem_fence(CLK_LOCAL_MEM_FENCE);
  write_mem_fence(CLK_LOCAL_MEM_FENCE);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  CHECK(count == 4 && least == -3 && mask == 15 && total == -(4L << 32));
#if defined(__CUDACC__) || __OPENCL_C_VERSION__ >= 200
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
#else
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  if (id == 0) {
    CHECK(atomic_cmpxchg(&count, 5, 9) == 4 && atomic_cmpxchg(&count, 4, 7) == 4 && atomic_xchg(&count, 6) == 7);
    CHECK(atomic_and(&count, 3) == 6 && atomic_xor(&count, 7) == 2 && atomic_max(&count, 8) == 5 && count == 8);
  }
}
