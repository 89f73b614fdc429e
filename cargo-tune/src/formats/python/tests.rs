//! Expressions against what CPython prints for them, and past the limits.

use super::*;

/// `x` is a parameter at 6 out of `[2, 6, 9]`, and `Size` is a list.
struct Example([Value; 2]);

fn list(items: &[i64]) -> Value {
    Value::List(items.iter().copied().map(Value::Int).collect())
}

impl Scope for Example {
    fn value(&self, name: usize) -> &Value {
        &self.0[name]
    }

    fn values(&self, name: usize) -> Value {
        if name == 0 { list(&[2, 6, 9]) } else { self.0[name].clone() }
    }
}

fn run(text: &str) -> String {
    let scope = Example([Value::Int(6), list(&[640, 480])]);
    let value = Expression::parse(text, &["x", "Size"], &[]).and_then(|parsed| Ok(parsed.eval(&scope)?));
    value.map_or_else(|error| format!("{error:#}"), |value| value.to_string())
}

#[test]
fn values_are_pythons() {
    for (text, expected) in [
        ("[1, 2,] + list(range(32, 96+1, 32))", "[1, 2, 32, 64, 96]"),
        ("[2**i for i in range(4) if i != 2]", "[1, 2, 8]"),
        ("[x * j for x in range(1, 3) for j in range(x, 0, -1)]", "[1, 4, 2]"),
        ("[-2**2, 2**-1, 2**3**2, 1 + 2 * 3 << 1, 6 & 3 | 8 ^ 1]", "[-4, 0.5, 512, 14, 11]"),
        ("[-7 // 2, 7 // -2, -7 % 3, 7 % -3, 7 / 2, 32 % (64 / 16), 7.5 // 2]", "[-4, -4, 2, -2, 3.5, 0.0, 3.0]"),
        ("[1 < x <= 6, 1 < x < 6, 3 > 2 > 2, 2 == 2.0, 'a' != 1]", "[True, False, False, True, True]"),
        ("[0 or x, 0 and 1 / 0, not x == 6, True + True]", "[6, 0, False, 2]"),
        ("1 if x < 3 else 2 if x < 7 else 3", "2"),
        ("[x in (6,), (x) not in [1, 2], (x, 1) in [(6, 1)]]", "[True, True, True]"),
        ("[Size[0] * Size[-1], min(x, 4), sum(i for i in Size), abs(-x)]", "[307200, 4, 1120, 6]"),
        ("[int(-2.5), round(2.5), math.ceil(x / 4), 1e-1, 0x10, 1_000]", "[-2, 2, 2, 0.1, 16, 1000]"),
    ] {
        assert_eq!(run(text), expected, "{text}");
    }
}

#[test]
fn the_integer_shortcut_changes_no_result() {
    let operators = ["+", "-", "*", "/", "//", "%", "**", "<<", "&", "<", "==", "!=", ">=", "in"];
    for (a, b) in operators.iter().flat_map(|a| operators.map(|b| (a, b))) {
        for middle in ["0", "-4", "x", "2.5", "2**62"] {
            // Inside a list, a comparison takes the long way.
            let text = format!("x {a} {middle} {b} 3 > 1");
            assert_eq!(run(&text), run(&format!("[{text}][0]")), "{text}");
        }
    }
}

#[test]
fn a_parameter_alone_in_max_means_its_list() {
    assert_eq!(run("max(x) - x"), "3");
    assert_eq!(Expression::parse("max(x) < Size[0]", &["x", "Size"], &[]).unwrap().uses(), [1]);
}

#[test]
fn mistakes_and_excesses_are_explained() {
    for (text, expected) in [
        ("x + y", "column 5: unknown name `y`"),
        ("[1, 2", "column 6: expected `]`, found the end"),
        ("x = 1", "column 3: unexpected character '='"),
        ("", "expected a value"),
        ("open('f')", "unknown function `open`"),
        ("x // 0", "division by zero"),
        ("9**9**9", "64 bits"),
        ("range(10**12)", "too many steps"),
        ("[0 for a in range(999) for b in range(999) for c in range(999)]", "too many steps"),
        (&format!("['{}' for a in range(99999)]", "a".repeat(90_000)), "too many steps"),
        (&"(".repeat(9000), "nested more than"),
        (&"-".repeat(9000), "nested more than"),
        (&format!("Size{}", "[0]".repeat(9000)), "nested more than"),
        (&"1+".repeat(60_000), "over the limit"),
    ] {
        assert!(run(text).contains(expected), "{text:.40}: {}", run(text));
    }
    assert_eq!(run(&format!("{}1", "1+".repeat(40_000))), "40001");
}

#[test]
fn no_short_run_of_tokens_panics() {
    let tokens = ["(", ")", "[", "]", ",", "for", "in", "if", "x", "max", "1", "-", "not", "é"];
    for n in 0..14usize.pow(4) {
        let text = [1, 14, 196, 2744].map(|place| tokens[n / place % 14]).join(" ");
        assert!(!run(&text).is_empty());
    }
}
