//! The tuples, arrays and structs of a body.

use tune_core::call::{Operand, Step};
use tune_core::tuning::Value;
use tune_spec::eval::Env;
use tune_spec::function::Function;
use tune_spec::items::{Answers, Definition, Question};
use tune_spec::parse::parse_in_package;

const PAIR: &str = "#[derive(Element)] struct Pair { count: u16, tags: [u8; 2], gain: f32 }";

fn parse(body: &str) -> Result<Function, String> {
    let item = format!(
        "unsafe fn f(queue: &Queue, n: u32, size: usize, #[len(n)] x: &Buffer<f32>) -> Result<()> {{ {body} }}"
    );
    let pair = || Definition { place: "lib.rs".into(), text: PAIR.into() };
    let answer = |question: &Question| Vec::from_iter((question.path == "Pair").then(pair));
    let options = "opencl = \"k.cl\"".parse().unwrap();
    let parsed = parse_in_package(options, item.parse().unwrap(), &mut Answers::default(), answer);
    parsed.map(|parsed| parsed.function).map_err(|error| error.to_string())
}

/// The bytes of `operand` after these statements, where `n` is 5 and `size` is 7.
fn bytes(statements: &str, operand: &str) -> Vec<u8> {
    let function = parse(&format!("{statements} launch!(k({operand}), global = 1)")).unwrap();
    let steps = function.steps(Env { args: &[5, 7, 0].map(Value::Int), ..Env::default() }, &[20]).unwrap();
    let Some(Step::Launch(launch)) = steps.last() else { panic!("{steps:?}") };
    match &launch.operands[0] {
        Operand::Composite(bytes) => bytes.clone(),
        Operand::Scalar(bits) => bits.as_bytes().into(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn each_way_to_write_a_value_gives_its_bytes() {
    let pair = [&5u16.to_ne_bytes()[..], &[7, 1], &2f32.to_ne_bytes()].concat();
    for (statements, operand, expected) in [
        ("", "Pair { gain: 2, tags: [size, 1], count: n }", &pair[..]),
        ("let count = n; let p = Pair { count, .. };", "Pair { tags: [7, 1], gain: 2.0, ..p }", &pair),
        ("let Pair { tags: [_, b], .. } = Pair { tags: [1, n], .. };", "b", &[5]),
        ("let (a, .., (b, _), c) = (1, 2, 3, (n, 0), 9u8);", "[a, b as u8, c]", &[1, 5, 9]),
        ("let t: ([u8; 2], bool) = ([n, 2], true);", "if t.1 { [t.0; 2] } else { [[0u8; 2]; 2] }", &[5, 2, 5, 2]),
        ("let (a, n) = (scratch!(f32, n), 3u8);", "n", &[3]),
        ("", "size", &7u64.to_ne_bytes()),
        ("", "[size, 7]", &7u64.to_ne_bytes().repeat(2)),
    ] {
        assert_eq!(bytes(statements, operand), expected, "{statements} {operand}");
    }
}

#[test]
fn each_mistake_is_named() {
    let doubling = "let a = (1, 1);".to_owned() + &"let a = (a, a);".repeat(40);
    for (body, expected) in [
        ("let (a, b) = (1, 2, 3);", "this pattern has 2 parts, and the value 3"),
        ("let (a, b, .., c) = (1, 2);", "this pattern has 3 parts, and the value 2"),
        ("let (a, a) = (1, 2);", "`a` is given twice"),
        ("let (a, b) = n;", "expected a tuple, found an integer"),
        ("let (a, b) = (x, x);", "`x` is a buffer"),
        ("let a = if n > 1 { (1, 2) } else { [1, 2] };", "expected a tuple of 2, found an array of 2"),
        ("let a = [1, 2]; let b = a[2];", "the array has no element 2"),
        ("let a = [1, 2]; let b = a[n];", "an index must be a constant"),
        ("let a = [1, 2]; let b = a + 1;", "`a` is not a single number"),
        ("let a = [0; 1 << 40];", "a value holds 1 to 256 numbers"),
        (&doubling, "a value holds 1 to 256 numbers"),
        ("let p = Pair { count: n };", "has no value for `tags`"),
        ("let p = Pair { gain: n, .. };", "expected `f32`, found an integer"),
        ("let p = Pair { tags: [1], .. };", "expected an array of 2, found an array of 1"),
        ("let p = Pair { ..Default::default() };", "end with `..` alone"),
        ("let a = Pair { .. }.size;", "a `Pair` has no field `size`"),
        ("let p = Other { n };", "defines no struct or alias `Other`"),
        ("launch!(k((n, n)), global = 1)", "a tuple has no fixed layout"),
        ("launch!(k([n / 2, 1]), global = 1)", "cast an element"),
        ("launch!(k([n, size]), global = 1)", "different types"),
        ("let grid = [1; 4]; launch!(k(n), global = grid)", "one to three dimensions"),
    ] {
        let error = parse(body).expect_err(body);
        assert!(error.contains(expected) && error.contains("help: "), "{body}: {error}");
    }
}
