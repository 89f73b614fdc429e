/* The whole program that Rust compiles. It needs no file. */
typedef struct tune_program {
    const char *constants; /* to put before `source` */
    const char *source;
    const char *options;   /* the flags for the kernel's compiler */
} tune_program;

/* What a row was tuned for, and how to compile it. */
typedef struct tune_about {
    const char *backend;        /* "opencl" or "cuda" */
    const char *device;         /* as `cargo tune show` gives it */
    const char *device_name;    /* as the driver gives it */
    const char *type;           /* of a generic function, else "" */
    const char *workload;       /* "" for the default configuration */
    const char *defines;        /* the constants as `#define` lines, to put before the kernel's own files */
    const char *options;        /* the flags for those files */
    unsigned long long time_ns; /* 0 unless the workload is plain and was timed on this device */
    tune_program program;
} tune_about;

/* What a caller of `_find_with` adds. Whatever is 0 is left out. */
typedef struct tune_options {
    /* The properties of the device that the cache does not have, for a `require` that names them. */
    long long max_group_size, local_memory, vector_bytes;
    /* Gives 0 to pass over a row, such as one that does not compile. A configuration may be offered more than once. */
    int (*accepts)(const void *row, void *context);
    void *context;
} tune_options;

/* The rest is how `_find` works, and may change in any release. */

typedef struct tune_numbers {
    const long long *items;
    size_t count;
} tune_numbers;

/* A row, and the values that it has for the `define`s that name an argument. */
typedef struct tune_variant {
    tune_numbers defines;
    const tune_about *row;
} tune_variant;

/* A configuration that is not banned. */
typedef struct tune_choice {
    tune_numbers constants;
    /* For each call in which it ran on the device, the arguments that are named together with the device. */
    const tune_numbers *runs;
    size_t run_count;
    const tune_variant *variants;
    size_t variant_count;
} tune_choice;

typedef struct tune_region {
    const tune_choice *choices; /* best first */
    size_t choice_count;
} tune_region;

/* For each number of `borders` that a size may be above, `reaching` has a bit for each region that reaches as far. */
typedef struct tune_axis {
    size_t index;
    tune_numbers borders, reaching;
} tune_axis;

typedef struct tune_workload {
    size_t tier;      /* the device's own results, then its architecture's, then its type's, and last the default */
    tune_numbers key; /* the least and the greatest value of each key, scaled */
    const tune_axis *axes;
    size_t axis_count;
    const tune_region *regions;
    size_t region_count;
} tune_workload;

enum tune_test_kind {
    tune_beside,          /* the argument has `relation` to `operand` */
    tune_beside_real,     /* it has `relation` to the float whose bits are `operand` */
    tune_beside_argument, /* it has `relation` to the tested argument at the position `operand` */
    tune_no_multiple,     /* it is no multiple of `operand` times each constant whose bit is set in `more` */
    tune_leaving,         /* dividing it by `operand` leaves `more` */
    tune_no_power_of_two
};

typedef struct tune_test {
    enum tune_test_kind kind;
    enum tune_operator relation;
    size_t argument; /* its position among those that are tested */
    long long operand, more;
} tune_test;

/* Every configuration failed in the calls for which all these tests hold, so none of those is launched. */
typedef struct tune_limit {
    const tune_test *tests;
    size_t test_count;
} tune_limit;

/* A function's expressions for one type. They are numbered from 0, and these are where each sort ends. */
typedef struct tune_expressions {
    long long (*evaluate)(size_t number, tune_call *call);
    size_t keys, axes, tested, conditions, beside_device, defines;
} tune_expressions;

/* What one device launches, for one function and type. */
typedef struct tune_table {
    const char *backend, *device, *type;
    const tune_expressions *expressions;
    long long compute_units, is_gpu;
    const tune_limit *limits;
    size_t limit_count;
    const tune_workload *workloads; /* in the order that settles ties */
    size_t workload_count;
} tune_table;

static inline long long tune_evaluate(const tune_table *table, size_t number, tune_call *call) {
    call->has_overflowed = call->needs_property = 0;
    return table->expressions->evaluate(number, call);
}

/* A key or a size that overflows is merely very large. */
static inline long long tune_saturated(const tune_table *table, size_t number, tune_call *call) {
    const long long value = tune_evaluate(table, number, call);
    return call->has_overflowed ? TUNE_MOST : value;
}

/* Whether the expressions from `first` on have these values. */
static inline int tune_matches(const tune_table *table, size_t first, tune_numbers values, tune_call *call) {
    size_t i;
    for (i = 0; i < values.count; i++)
        if (tune_evaluate(table, first + i, call) != values.items[i] || call->has_overflowed) return 0;
    return 1;
}

static inline tune_wide tune_tested(const tune_table *table, size_t argument, tune_call *call) {
    const long long value = tune_evaluate(table, table->expressions->axes + argument, call);
    if (!call->has_overflowed) return tune_of_signed(value);
    return value < 0 ? tune_of_unsigned((unsigned long long)value) : tune_of_signed(TUNE_MOST);
}

/* The divisor of a `tune_no_multiple`. One that overflows is merely very large. */
static inline long long tune_divisor(const tune_test *test, tune_call *call) {
    long long product = test->operand;
    int param;
    for (param = 0; param < 64; param++) {
        if ((unsigned long long)test->more >> param & 1) {
            const int is_negative = (product < 0) != (call->constants[param] < 0);
            call->has_overflowed = 0;
            product = tune_multiply(call, product, call->constants[param]);
            if (call->has_overflowed) product = is_negative ? TUNE_LEAST : TUNE_MOST;
        }
    }
    return product;
}

static inline int tune_holds(const tune_table *table, const tune_test *test, tune_call *call) {
    const tune_wide own = tune_tested(table, test->argument, call);
    tune_wide other = tune_of_signed(test->operand);
    switch (test->kind) {
    case tune_beside: break;
    case tune_beside_real: return tune_real(test->relation, tune_from_bits(own.bits), tune_from_bits(other.bits)) > 0;
    case tune_beside_argument: other = tune_tested(table, (size_t)test->operand, call); break;
    case tune_no_multiple:
        other = tune_of_signed(tune_divisor(test, call));
        call->has_overflowed = 0;
        return tune_wide_integer(call, tune_rem, own, other).bits != 0 || call->has_overflowed;
    case tune_leaving: return tune_wide_integer(call, tune_rem, own, other).bits == test->more;
    case tune_no_power_of_two:
        return own.is_large ? own.bits != TUNE_LEAST : !tune_integer(call, tune_is_power_of_two, own.bits, 0);
    }
    return tune_wide_integer(call, test->relation, own, other).bits != 0;
}

static inline int tune_rules_out(const tune_table *table, const tune_limit *limit, tune_call *call) {
    size_t i;
    for (i = 0; i < limit->test_count; i++)
        if (!tune_holds(table, &limit->tests[i], call)) return 0;
    return 1;
}

/* log2(1 + |value|) with 20 binary places, to the very bit as Rust has it. */
static inline long long tune_scale(long long value) {
    static const unsigned long long terms[] = {LOG_TERMS};
    const unsigned long long size = tune_magnitude(value) + 1, one = 1ULL << 31;
    const int whole = tune_top_bit(size);
    const unsigned long long part = (size << (63 - whole) >> 32) - one;
    unsigned long long sum = 0;
    size_t i;
    for (i = 0; i < sizeof terms / sizeof *terms; i++) sum = terms[i] - (sum * part >> 31);
    return ((long long)whole << 20) + (long long)((part + ((part * (one - part) >> 31) * sum >> 31)) >> 11);
}

static inline unsigned long long tune_distance(const tune_workload *workload, const long long *key) {
    unsigned long long sum = 0;
    size_t i;
    for (i = 0; i < workload->key.count / 2; i++) {
        const long long least = workload->key.items[2 * i], most = workload->key.items[2 * i + 1];
        const long long gap = key[i] < least ? least - key[i] : key[i] > most ? key[i] - most : 0;
        sum += (unsigned long long)(gap * gap);
    }
    return sum;
}

static inline int tune_precedes(const tune_workload *a, const tune_workload *b, const long long *key) {
    const unsigned long long to_a = tune_distance(a, key), to_b = tune_distance(b, key);
    return a->tier != b->tier ? a->tier < b->tier : to_a != to_b ? to_a < to_b : a < b;
}

/* The workload to try after `last`, or the first if that is NULL. */
static inline const tune_workload *tune_next(const tune_table *table, const tune_workload *last, const long long *key) {
    const tune_workload *next = NULL, *one;
    for (one = table->workloads; one != table->workloads + table->workload_count; one++)
        if ((!last || tune_precedes(last, one, key)) && (!next || tune_precedes(one, next, key))) next = one;
    return next;
}

static inline const tune_region *tune_region_of(const tune_table *table, const tune_workload *workload, tune_call *call) {
    long long reaching = -1;
    size_t i, above;
    for (i = 0; i < workload->axis_count; i++) {
        const tune_axis *axis = &workload->axes[i];
        const long long size = tune_saturated(table, table->expressions->keys + axis->index, call);
        for (above = 0; above < axis->borders.count && size > axis->borders.items[above];) above++;
        reaching &= axis->reaching.items[above];
    }
    for (i = 0; i + 1 < workload->region_count && !((unsigned long long)reaching >> i & 1);) i++;
    return &workload->regions[i];
}

/* 1 if a call meets a configuration's conditions, 0 if not, and -1 if that depends on a property that is not known. */
static inline int tune_meets(const tune_table *table, const tune_choice *choice, tune_call *call) {
    int verdict = 1;
    size_t i;
    call->constants = choice->constants.items;
    for (i = 0; i < table->limit_count; i++)
        if (tune_rules_out(table, &table->limits[i], call)) return 0;
    for (i = table->expressions->tested; i < table->expressions->conditions; i++) {
        const long long holds = tune_evaluate(table, i, call);
        if (call->needs_property) verdict = -1;
        else if (!holds || call->has_overflowed) return 0;
    }
    for (i = 0; verdict < 0 && i < choice->run_count; i++)
        if (tune_matches(table, table->expressions->conditions, choice->runs[i], call)) verdict = 1;
    return verdict;
}

static inline const tune_about *tune_variant_of(const tune_table *table, const tune_choice *choice, tune_call *call) {
    size_t i;
    for (i = 0; i < choice->variant_count; i++)
        if (tune_matches(table, table->expressions->beside_device, choice->variants[i].defines, call))
            return choice->variants[i].row;
    return NULL;
}

static inline long long tune_given(long long property) {
    return property > 0 ? property : -1;
}

/* The row that a launch takes, or NULL if there is none or it cannot be told. `key` is room for the call's keys. */
static inline const void *tune_look_up(const tune_table *table, const tune_options *options,
                                       const tune_argument *arguments, long long *key) {
    tune_call call = {arguments, NULL, {-1, -1, table->compute_units, table->is_gpu, -1}, 0, 0};
    const tune_workload *workload = NULL;
    size_t i;
    if (options) {
        call.properties[0] = tune_given(options->max_group_size);
        call.properties[1] = tune_given(options->local_memory);
        call.properties[4] = tune_given(options->vector_bytes);
    }
    for (i = 0; i < table->expressions->keys; i++) key[i] = tune_scale(tune_saturated(table, i, &call));
    while ((workload = tune_next(table, workload, key)) != NULL) {
        const tune_region *region = tune_region_of(table, workload, &call);
        for (i = 0; i < region->choice_count; i++) {
            const int verdict = tune_meets(table, &region->choices[i], &call);
            const tune_about *row = verdict > 0 ? tune_variant_of(table, &region->choices[i], &call) : NULL;
            if (verdict == 0) continue;
            if (!row || !options || !options->accepts || options->accepts(row, options->context)) return row;
        }
    }
    return NULL;
}

static inline const tune_table *tune_table_of(const tune_table *tables, size_t count, const char *backend,
                                              const char *device, const char *type) {
    size_t i;
    for (i = 0; backend && device && type && i < count; i++)
        if (!strcmp(tables[i].backend, backend) && !strcmp(tables[i].device, device) && !strcmp(tables[i].type, type))
            return &tables[i];
    return NULL;
}
