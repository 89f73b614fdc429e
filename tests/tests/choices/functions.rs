//! The package: functions with one signature and one parameter, `P`, whose keys and conditions are hard to get right.

/// The scalars of every function, in order, with their types.
pub(super) const SCALARS: [(&str, &str); 6] =
    [("m", "u32"), ("n", "u32"), ("seed", "u64"), ("i", "i64"), ("a", "f32"), ("flag", "bool")];

pub(super) const KERNEL: &str = "__kernel void set(__global int *y) { y[0] = 1; }\n";

/// `P` = 1 needs the first of these, and so on. Between them they have every operation.
pub(super) const CONDITIONS: [&str; 23] = [
    "(i + m * n) % 3 != 1",
    "(i - seed) / (n - 64) < 1",
    "(i * i * n) & 6 != 2",
    "(i << (m % 70)) >= -8",
    "((i >> (n % 66)) ^ m | 1) % 4 != 3",
    "(i % 5).pow(n) % 7 < 3",
    "i.div_ceil(m) % 2 == 0",
    "i.next_multiple_of(n) % 3 != 0",
    "i.is_multiple_of(m - 1) | (n > 900)",
    "(-i).abs().ilog2() % 2 == 0",
    "i.next_power_of_two() < 5000 || (i - 1).is_power_of_two()",
    "(!i).min(n).max(-7) % 2 != 0",
    "flag ^ (m < n) == !flag",
    "(i as i8) < 3",
    "((a * 10.0) as u16) % 2 == 1",
    "(a as i64) != 1",
    "a * 3.0 - 0.3 > 0.0 || a == 0.5",
    "(i as f64) % a < a / 2.0",
    "(-a).abs().min(4.0).max(0.2) != 0.2",
    "(i as f32) as i64 == i",
    "((a / 3.0) as f32) as f64 * 3.0 >= a",
    "(seed as f64) > 1e19 || n <= 64",
    "(if flag { i / m } else { i % (m - 2) }) <= 0",
];

/// The name and the options of each. A workload gives only the scalars that are not as in [`workload`].
pub(super) fn functions() -> Vec<(&'static str, String)> {
    let conditions = CONDITIONS.iter().zip(1..).map(|(condition, p)| format!("P != {p} || ({condition})"));
    let arithmetic = format!("require({}), key(n + i, seed)", Vec::from_iter(conditions).join(", "));
    let many = Vec::from_iter((0..14).map(|at| format!("m = {}, n = {}, i = {}", at + 3, 7 << (at / 2), 5 * at - 12)));
    let all: [(&str, &str, &[&str]); 8] = [
        ("arithmetic", &arithmetic, &Vec::from_iter(many.iter().map(String::as_str))),
        (
            "product",
            "key(m * n), require(n % (P % 4 + 1) == 0)",
            &["m = 64, n = 1", "m = 1, n = 4096", "m = 9, n = 60"],
        ),
        ("tied", "key(n)", &["n = 7", "n = 7, a = 0.0", "n = 7, flag = true", "n = 7, seed = 99", "n = 31", "n = 127"]),
        (
            "ranged",
            "require(P % 3 != 1 || (m + n) % 2 == 0), define(EVEN = n % 2 == 0, STEP = 64 / (n % 2 + P % 5)), hide(STEP)",
            &["n = 2..=500", "n = 65", "m = 16..=64, n = 900..=2000", "m = 300, n = 8"],
        ),
        (
            "limited",
            "require(P % 4 != 1 || P * 400 <= device.max_group_size, P % 4 != 2 || n * 4000 <= device.local_memory, \
             P % 4 != 3 || (device.is_gpu || m > device.compute_units * 2) && device.vector_bytes >= 16)",
            &["n = 8", "m = 500, n = 64", "n = 2000"],
        ),
        ("sized", "define(N = n), hide(N)", &["n = 8", "n = 100"]),
        ("generic", "types(T = [f32, i64]), key(n * size_of::<T>())", &["n = 3", "n = 15", "n = 63"]),
        (
            "wide",
            "key(n), require(P % 4 != 1 || ((seed ^ 0x9E37_79B9_7F4A_7C15) >> (n % 66) | m) % 3 != 0 && seed >= i, \
             P % 4 != 2 || ((seed + m - 1).max(n).min(u64::MAX - 9) / (n % 3) & !2).is_multiple_of(3), \
             P % 4 != 3 || ((if flag { seed } else { i }) as u64 as f32) > 1e19)",
            &["n = 7", "n = 7, seed = 0x9E37_79B9_7F4A_7C15, flag = true", "n = 31, seed = u64::MAX - 20", "n = 8"],
        ),
    ];
    let options = |(name, options, workloads): (&'static str, &str, &[&str])| {
        (name, workloads.iter().fold(options.to_owned(), |all, given| format!("{all}, {}", workload(given))))
    };
    all.into_iter().map(options).collect()
}

fn workload(given: &str) -> String {
    let usual = ["m = 4", "n = 4", "seed = 1", "i = 6", "a = 0.5", "flag = false"];
    let value = |usual: &'static str| given.split(", ").find(|it| it[..2] == usual[..2]).unwrap_or(usual);
    format!("workload({})", usual.map(value).join(", "))
}

/// It reads calls from `calls.txt`, and prints the `P` that each gets, or `-` for an error. A last resort
/// has an `r` before it.
pub(super) fn rust_program() -> String {
    let scalars = SCALARS.map(|(name, ty)| format!("{name}: {ty}")).join(", ");
    let parsed = Vec::from_iter((3..3 + SCALARS.len()).map(|at| format!("words[{at}].parse().unwrap()"))).join(", ");
    let (mut text, mut arms) = (String::from("use tune_runtime::*;\n"), String::new());
    for (name, options) in functions() {
        let is_generic = options.contains("types(");
        let (generics, element) = if is_generic { ("<T: Scalar>", "T") } else { ("", "f32") };
        // With `P` hidden, all configurations are one program, which the driver compiles once.
        let options =
            if options.contains("hide(") { options.replace("hide(", "hide(P, ") } else { options + ", hide(P)" };
        text += &format!(
            "#[tunable(opencl = \"set.cl\", params(P = 0..={}), default(P = 0), {options})]
            pub fn {name}{generics}(queue: &Queue, {scalars}, #[len(m)] #[fill(0)] _x: &Buffer<{element}>, #[len(n)] _z: &Buffer<f32>,
                #[len(1)] #[out] y: &mut Buffer<i32>) -> Result<()> {{
                unsafe {{ launch!(set(y), global = 1) }}
            }}\n",
            CONDITIONS.len()
        );
        for ty in if is_generic { &["f32", "i64"][..] } else { &["-"] } {
            let types = if is_generic { format!("::<{ty}>") } else { String::new() };
            arms += &format!(
                "({name:?}, {ty:?}) => {name}_tuning::explain{types}(&queue, {parsed}).and_then(|it| it.refusal.map_or(Ok((it.matched, it.params.p as i64)), Err)),\n"
            );
        }
    }
    text + &format!(
        "fn main() {{
            let queue = Queue::open().unwrap();
            for line in std::fs::read_to_string(\"calls.txt\").unwrap().lines() {{
                let words: Vec<&str> = line.split(' ').collect();
                match match (words[0], words[1]) {{ {arms} _ => panic!() }} {{
                    Err(_) => println!(\"-\"),
                    Ok((Match::LastResort, p)) => println!(\"r{{p}}\"),
                    Ok((_, p)) => println!(\"{{p}}\"),
                }}
            }}
        }}\n"
    )
}

/// It reads calls, each with a device's properties after it. For each it prints the `P` that `_find` gives, that which
/// `_find_with` gives, and then all that it is offered if it accepts none. The arguments are those that `header` names.
pub(super) fn c_program(header: &str) -> String {
    let mut cases = String::new();
    for (name, _) in functions() {
        let parameters = header.split_once(&format!("tune_{name}_find(")).unwrap().1.split_once(')').unwrap().0;
        let arguments =
            Vec::from_iter(parameters.split(", ").map(|it| it.rsplit([' ', '*']).next().unwrap())).join(", ");
        let check = if name == "sized" { "if (found->N != n) abort();" } else { "" };
        cases += &format!(
            "if (!strcmp(function, \"{name}\")) {{
                struct local {{ static int print(const void *row, void *) {{
                    const tune_{name}_row *found = (const tune_{name}_row *)row;
                    if (found) printf(\"%lld \", found->P); else printf(\"- \");
                    return 0;
                }} }};
                const tune_{name}_row *found = tune_{name}_find({arguments});
                if (found) {{ {check} }}
                local::print(found, NULL);
                local::print(tune_{name}_find_with(&options, {arguments}), NULL);
                options.accepts = local::print;
                tune_{name}_find_with(&options, {arguments});
            }}\n"
        );
    }
    format!(
        "#include \"tuned.h\"\n#include <stdio.h>\n#include <stdlib.h>
        int main() {{
            char function[99], type[99], device[999], truth[9];
            const char *backend = \"opencl\";
            long long m, n, i;
            unsigned long long wide_seed;
            double a;
            tune_options options = tune_options();
            while (scanf(\"%s %s %s %lld %lld %llu %lld %lf %s %lld %lld %lld\", function, type, device, &m, &n, &wide_seed,
                         &i, &a, truth, &options.max_group_size, &options.local_memory, &options.vector_bytes) == 12) {{
                const long long seed = (long long)wide_seed, flag = truth[0] == 't';
                options.accepts = NULL;
                {cases}
                puts(\"\");
            }}
        }}\n"
    )
}
