//! What the language makes of a package's `const`s, structs and aliases.

use tune_core::tuning::Value;
use tune_spec::function::Function;
use tune_spec::items::{Answers, Definition, Question};
use tune_spec::parse::parse_in_package;

const ITEMS: [&str; 11] = [
    "const SIDE: u32 = 2 * HALF;",
    "const HALF: u32 = 1 << 7;",
    "const TENTH: f32 = 0.1 + 0.2 / 3.0;",
    "const CIRCLE: u32 = CIRCLE + CIRCLE;",
    "const NAME: &str = \"a\";",
    "type Real = f32;",
    "#[derive(Element)] struct Inner(Real, [u8; 4]);",
    "#[derive(Element)] struct Outer { inner: Inner, count: u32, _pad: u32 }",
    "#[derive(Element)] struct Flagged { on: bool }",
    "#[derive(Clone)] struct Bare { x: f32 }",
    "enum Mode { A }",
];

fn parse(options: &str, arguments: &str) -> Result<Function, String> {
    let attribute: proc_macro2::TokenStream = format!("opencl = \"k.cl\", {options}").parse().unwrap();
    let item = format!("fn f(queue: &Queue, {arguments}) -> Result<()> {{}}");
    let answer = |question: &Question| {
        let defines = |text: &&str| {
            [":", " ", "("].iter().any(|next| {
                ["const", "type", "struct", "enum"]
                    .iter()
                    .any(|word| text.contains(&format!("{word} {}{next}", question.path)))
            })
        };
        ITEMS.into_iter().filter(defines).map(|text| Definition { place: "lib.rs".into(), text: text.into() }).collect()
    };
    let mut answers = Answers::default();
    let scanned = parse_in_package(attribute.clone(), item.parse().unwrap(), &mut answers, answer);
    let mut handed = Answers::from_text(&answers.to_text());
    let expanded = parse_in_package(attribute, item.parse().unwrap(), &mut handed, |_| Vec::new());
    let [scanned, expanded] =
        [scanned, expanded].map(|parsed| parsed.map(|one| one.function).map_err(|error| error.to_string()));
    assert_eq!(scanned, expanded, "the macro knows all that the scan did");
    scanned
}

#[test]
fn a_constant_has_the_value_that_the_compiler_gives_it() {
    let function =
        parse("params(G = pow2(64..=SIDE), HALF = [1]), define(D = HALF), workload(a = TENTH)", "a: Real").unwrap();
    assert_eq!(function.params[0].values, [64, 128, 256]);
    assert_eq!(function.show(&function.defines[0].value), "HALF", "a parameter hides a constant");
    assert_eq!(function.workloads[0].values, [Value::Float((0.1f32 + 0.2 / 3.0).into())]);
}

#[test]
fn a_struct_by_value_is_its_numbers_in_order() {
    let workload = "workload(p = Outer { count: SIDE, inner: Inner(1.0, [7; 4]) })";
    let function = parse(workload, "p: Outer, #[len(p.count + p.inner.1[2])] x: &Buffer<f32>").unwrap();
    let values = function.arguments(&function.workloads[0], &[]);
    assert_eq!(
        function.argument_bytes(0, &values, &[]),
        [1f32.to_ne_bytes(), [7; 4], 256u32.to_ne_bytes(), [0; 4]].concat()
    );
    assert_eq!(function.lengths(&values, &[]), Ok(vec![263]));
    assert!(parse(&function.show_workload(&function.workloads[0]), "p: Outer").is_ok());
}

#[test]
fn each_unsupported_thing_has_its_own_message() {
    for (options, arguments, message) in [
        ("params(G = [CIRCLE])", "", "through more than 16 other items"),
        ("params(G = [NAME])", "", "in `NAME`, only constants that are numbers"),
        ("params(G = [other::G])", "", "no such `const`"),
        ("", "p: Flagged", "use `u8` or `u32`"),
        ("", "p: Bare", "does not derive `Element`"),
        ("", "p: Mode", "an enum"),
        ("", "p: glam::Vec4", "defines no struct or alias `Vec4`"),
        ("", "p: Complex<f32>", "without type parameters"),
        ("", "p: (f32, f32)", "a tuple"),
        ("", "p: [f32; 300]", "pass them in a buffer"),
        ("", "#[len(1)] x: &Buffer<[[[f32; 4000]; 4000]; 4000]>", "1 to 4096 numbers"),
        ("", "p: Outer, #[len(p)] x: &Buffer<f32>", "such as `p.inner.0`"),
        ("", "p: [u32; 2], #[len(p[2])] x: &Buffer<f32>", "unknown name `p[2]`"),
        ("workload(p = [1.0])", "p: [f32; 2]", "an array of 2"),
        ("workload(p = Outer { count: 1 })", "p: Outer", "no value for `inner`"),
        ("workload(p = Outer { count: -1, .. })", "p: Outer", "not a value of `p.count: u32`"),
        ("workload()", "#[len(1)] #[fill(Outer { count: 0, .. })] x: &Buffer<Outer>", "integer field `x.inner.1`"),
        ("", "#[len(1)] #[fill(Outer { cont: 0, .. })] x: &Buffer<Outer>", "no field `cont`"),
        ("", "#[len(1)] #[fill(Outer { _pad: 1, .. })] x: &Buffer<Outer>", "is padding"),
    ] {
        let found = parse(options, arguments).unwrap_err();
        assert!(found.contains(message), "{found}");
    }
}

#[test]
fn a_list_may_hold_structs_or_stand_for_a_field() {
    let with = |values: &[&str]| {
        let workloads: String = values.iter().map(|value| format!("workload(o = {value}),")).collect();
        parse(&workloads, "o: Outer").unwrap()
    };
    let [first, second] =
        ["0.5", "2.0"].map(|real| format!("Outer {{ inner: Inner({real}, [1, 2, 3, 4]), count: 7 }}"));
    let written_out = with(&[&first, &second]);
    assert_eq!(with(&[&format!("[{first}, {second}]")]), written_out);
    assert_eq!(with(&[&first.replace("0.5", "[0.5, 2.0]")]), written_out);
}
