/* The arithmetic of expressions, which is Rust's checked arithmetic. A `bool` is 0 or 1. */

/* <limits.h> is left out, since its many macros could be the names of parameters. */
#define TUNE_MOST 0x7FFFFFFFFFFFFFFFLL
#define TUNE_LEAST (-TUNE_MOST - 1)

/* An argument. A float is `real`, and any other is `whole`. */
typedef struct tune_argument {
    long long whole;
    double real;
} tune_argument;

/* What an expression is evaluated with. */
typedef struct tune_call {
    const tune_argument *arguments;
    const long long *constants;
    long long properties[5]; /* of the device; -1 for one that is not known */
    int has_overflowed, needs_property;
} tune_call;

enum tune_operator {
    tune_add, tune_sub, tune_mul, tune_div, tune_rem, tune_shl, tune_shr, tune_and, tune_or, tune_xor, tune_min,
    tune_max, tune_pow, tune_div_ceil, tune_next_multiple_of, tune_is_multiple_of, tune_eq, tune_ne, tune_lt, tune_le,
    tune_gt, tune_ge, tune_neg, tune_abs, tune_ilog2, tune_is_power_of_two, tune_next_power_of_two, tune_is_aligned
};

static inline long long tune_overflow(tune_call *call) {
    call->has_overflowed = 1;
    return 0;
}

static inline long long tune_property(tune_call *call, int index) {
    if (call->properties[index] < 0) call->needs_property = 1;
    return call->properties[index];
}

static inline unsigned long long tune_magnitude(long long a) {
    return a < 0 ? 0 - (unsigned long long)a : (unsigned long long)a;
}

/* The position of the highest bit that is set. */
static inline int tune_top_bit(unsigned long long a) {
    int bit = 0;
    while (a >>= 1) bit++;
    return bit;
}

static inline long long tune_multiply(tune_call *call, long long a, long long b) {
    const unsigned long long most = (unsigned long long)TUNE_MOST + ((a < 0) != (b < 0));
    return b != 0 && tune_magnitude(a) > most / tune_magnitude(b) ? tune_overflow(call) : a * b;
}

/* An operation on integers. One that has one operand ignores `b`. */
static inline long long tune_integer(tune_call *call, enum tune_operator op, long long a, long long b) {
    long long result = 1;
    switch (op) {
    case tune_add: return (b > 0 ? a > TUNE_MOST - b : a < TUNE_LEAST - b) ? tune_overflow(call) : a + b;
    case tune_sub: return (b > 0 ? a < TUNE_LEAST + b : a > TUNE_MOST + b) ? tune_overflow(call) : a - b;
    case tune_mul: return tune_multiply(call, a, b);
    case tune_div:
    case tune_rem: return b == 0 || (a == TUNE_LEAST && b == -1) ? tune_overflow(call) : op == tune_div ? a / b : a % b;
    case tune_shl:
        if (b < 0 || b > 63) return tune_overflow(call);
        for (; b > 0; b--) a = tune_multiply(call, a, 2);
        return a;
    case tune_shr: return b < 0 || b > 63 ? tune_overflow(call) : a < 0 ? ~(~a >> b) : a >> b;
    case tune_and: return a & b;
    case tune_or: return a | b;
    case tune_xor: return a ^ b;
    case tune_min: return a < b ? a : b;
    case tune_max: return a < b ? b : a;
    case tune_pow:
        if (b < 0 || b > 0xFFFFFFFFLL) return tune_overflow(call);
        /* Only 0, 1 and -1 have a 64th power, and theirs repeat. */
        for (b = b > 65 ? 64 + b % 2 : b; b > 0; b--) result = tune_multiply(call, result, a);
        return result;
    case tune_div_ceil:
    case tune_next_multiple_of:
        if (b <= 0) return tune_overflow(call);
        result = a / b + (a % b > 0);
        return op == tune_div_ceil ? result : tune_multiply(call, result, b);
    case tune_is_multiple_of: return b == 0 ? a == 0 : b == -1 || a % b == 0;
    case tune_is_aligned: return b <= 0 || MOST_ALIGNMENT % b != 0 ? tune_overflow(call) : a % b == 0;
    case tune_eq: return a == b;
    case tune_ne: return a != b;
    case tune_lt: return a < b;
    case tune_le: return a <= b;
    case tune_gt: return a > b;
    case tune_ge: return a >= b;
    case tune_neg:
    case tune_abs: return a == TUNE_LEAST ? tune_overflow(call) : op == tune_neg || a < 0 ? -a : a;
    case tune_ilog2: return a <= 0 ? tune_overflow(call) : tune_top_bit(tune_magnitude(a));
    case tune_is_power_of_two: return a > 0 && (a & (a - 1)) == 0;
    case tune_next_power_of_two:
        if (a < 0 || a > 1LL << 62) return tune_overflow(call);
        return a <= 1 ? 1 : 2LL << tune_top_bit(tune_magnitude(a - 1));
    }
    return result;
}

/* An integer that may be a `u64` above TUNE_MOST, whose `bits` are then negative. */
typedef struct tune_wide {
    long long bits;
    int is_large;
} tune_wide;

static inline tune_wide tune_of_signed(long long a) {
    const tune_wide wide = {a, 0};
    return wide;
}

static inline tune_wide tune_of_unsigned(unsigned long long a) {
    const tune_wide wide = {(long long)a, a > (unsigned long long)TUNE_MOST};
    return wide;
}

static inline long long tune_as_signed(tune_call *call, tune_wide a) {
    return a.is_large ? tune_overflow(call) : a.bits;
}

static inline unsigned long long tune_as_unsigned(tune_call *call, tune_wide a) {
    return (unsigned long long)(a.bits < 0 && !a.is_large ? tune_overflow(call) : a.bits);
}

static inline double tune_as_double(tune_wide a) {
    return a.is_large ? (double)(unsigned long long)a.bits : (double)a.bits;
}

static inline double tune_as_single(tune_wide a) {
    return (double)(a.is_large ? (float)(unsigned long long)a.bits : (float)a.bits);
}

/* An operation on two of those. It is that of `i64` unless one is large, and then that of `u64`. */
static inline tune_wide tune_wide_integer(tune_call *call, enum tune_operator op, tune_wide left, tune_wide right) {
    unsigned long long a, b;
    if (!left.is_large && !right.is_large) return tune_of_signed(tune_integer(call, op, left.bits, right.bits));
    if (op >= tune_eq && op <= tune_ge) {
        /* Two large numbers are ordered as their bits are. */
        if (left.is_large == right.is_large) return tune_of_signed(tune_integer(call, op, left.bits, right.bits));
        return tune_of_signed(tune_integer(call, op, left.is_large, right.is_large));
    }
    if (op == tune_and) return tune_of_unsigned((unsigned long long)(left.bits & right.bits));
    a = tune_as_unsigned(call, left);
    b = tune_as_unsigned(call, right);
    if (op == tune_add && a + b >= a) return tune_of_unsigned(a + b);
    if (op == tune_sub && a >= b) return tune_of_unsigned(a - b);
    if ((op == tune_div || op == tune_rem) && b > 0) return tune_of_unsigned(op == tune_div ? a / b : a % b);
    if (op == tune_shr && b < 64) return tune_of_unsigned(a >> b);
    if (op == tune_or || op == tune_xor) return tune_of_unsigned(op == tune_or ? a | b : a ^ b);
    if (op == tune_min || op == tune_max) return tune_of_unsigned((a < b) == (op == tune_min) ? a : b);
    if (op == tune_is_multiple_of) return tune_of_signed(b == 0 ? a == 0 : a % b == 0);
    return tune_of_signed(tune_overflow(call));
}

/* A `u64` argument as a limit's test reads it: its bits, which count as an overflow if it is large. */
static inline long long tune_flag_large(tune_call *call, long long bits) {
    if (bits < 0) call->has_overflowed = 1;
    return bits;
}

static inline long long tune_bits(double a) {
    long long bits;
    memcpy(&bits, &a, sizeof bits);
    return bits;
}

static inline double tune_from_bits(long long bits) {
    double a;
    memcpy(&a, &bits, sizeof a);
    return a;
}

static inline double tune_size(double a) {
    return tune_from_bits(tune_bits(a) & TUNE_MOST);
}

/* `size` with the sign of `a`. */
static inline double tune_signed(double size, double a) {
    return tune_bits(a) < 0 ? -size : size;
}

/* `fmod` without the maths library. Every subtraction is exact. */
static inline double tune_remainder(double a, double b) {
    double left = tune_size(a), step = b = tune_size(b);
    if (!(left <= 1.7976931348623157e308 && b > 0)) return tune_from_bits(0x7FF8000000000000LL);
    while (step <= left / 2) step *= 2;
    for (; left >= b; step /= 2) left -= left >= step ? step : 0;
    return tune_signed(left, a);
}

/* An operation on floats. A comparison gives 0 or 1. */
static inline double tune_real(enum tune_operator op, double a, double b) {
    /* It keeps the compiler from fusing two operations, which would round once where Rust rounds twice. */
    volatile double result;
    switch (op) {
    case tune_add: result = a + b; break;
    case tune_sub: result = a - b; break;
    case tune_mul: result = a * b; break;
    case tune_div: result = a / b; break;
    case tune_rem: result = tune_remainder(a, b); break;
    case tune_min: result = b < a || !(a <= a) ? b : a; break;
    case tune_max: result = b > a || !(a <= a) ? b : a; break;
    case tune_eq: result = a <= b && a >= b; break;
    case tune_ne: result = !(a <= b && a >= b); break;
    case tune_lt: result = a < b; break;
    case tune_le: result = a <= b; break;
    case tune_gt: result = a > b; break;
    case tune_ge: result = a >= b; break;
    case tune_neg: result = -a; break;
    default: result = tune_size(a);
    }
    return result;
}

/* A cast to the integer type that has these bounds. */
static inline long long tune_fit(tune_call *call, long long a, long long least, long long most) {
    return a < least || a > most ? tune_overflow(call) : a;
}

static inline long long tune_truncate(tune_call *call, double a) {
    return a >= -9223372036854775808.0 && a < 9223372036854775808.0 ? (long long)a : tune_overflow(call);
}

/* A cast to the float type that has this many binary digits, this least positive value and this greatest one. */
static inline double tune_narrow(double a, int digits, double step, double most) {
    const double infinity = tune_from_bits(0x7FF0000000000000LL);
    double size = tune_size(a), rest;
    long long steps;
    if (!(size <= 2 * most)) return a * infinity;
    while (size >= step * (1 << digits)) step *= 2;
    steps = (long long)(size / step);
    rest = size / step - (double)steps;
    size = step * (double)(steps + (rest > 0.5 || (rest >= 0.5 && steps % 2)));
    return tune_signed(size > most ? infinity : size, a);
}
