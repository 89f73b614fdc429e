//! Each warning, beside the nearest function that gets none.

use crate::package::Package;

/// A package whose `x.npy` holds six numbers.
fn package(options: &str, output: &str) -> (Package, tempfile::TempDir) {
    let root = tempfile::tempdir().unwrap();
    let function = format!(
        "#[tunable(opencl = \"k.cl\", {options})]
        unsafe fn f(queue: &Queue, n: u32, #[len(n)] x: &Buffer<[f32; 2]>, #[len(n)] #[out] {output}) -> Result<()> {{
            launch!(k(n, x, y), global = n)
        }}"
    );
    std::fs::create_dir(root.path().join("src")).unwrap();
    std::fs::write(root.path().join("src/lib.rs"), function).unwrap();
    std::fs::write(root.path().join("k.cl"), "").unwrap();
    std::fs::copy(crate::npy_header::saved("'<c8'", "False", "(3,)", &[0; 24]), root.path().join("x.npy")).unwrap();
    (Package::load(root.path(), &|_| None), root)
}

const FLOATS: &str = "y: &mut Buffer<f32>";
const INTEGERS: &str = "y: &mut Buffer<i16>";

#[test]
fn what_has_no_effect_is_named() {
    for (options, output, expected) in [
        ("workload(n = 3, x = \"x.npy\"), tolerance(abs = 1)", FLOATS, None),
        ("workload(n = 2, x = \"x.npy\")", FLOATS, Some("`x.npy` holds 6 numbers, and only the first 4 are used")),
        ("workload(n = 5, expected(y = \"x.npy\"))", FLOATS, Some("only the first 5 are used, by the `#[len]` of `y`")),
        ("workload(n = 3), workload(n = 3, x = \"x.npy\")", FLOATS, None),
        ("workload(n = 1..=9), workload(n = 3..=5)", FLOATS, Some("the winner of workload(n = 3..=5)")),
        ("workload(n = 3)", INTEGERS, None),
        ("workload(n = 3), tolerance(abs = 1)", INTEGERS, Some("put `#[compare(abs = ..)]` on")),
        ("workload(n = 3), tolerance(abs = 1)", "#[compare(abs = 2)] y: &mut Buffer<f32>", Some("has its own")),
        ("workload(n = 3), tolerance(abs = 1)", "#[compare(rel = 2)] y: &mut Buffer<f32>", None),
        ("tolerance(abs = 1)", FLOATS, Some("has no `workload(..)`")),
        ("options(cuda = \"-G\")", FLOATS, Some("the flags for `cuda` have no effect")),
    ] {
        let (package, _root) = package(options, output);
        let warnings = super::of(&package.functions[0]);
        assert_eq!(warnings.len(), usize::from(expected.is_some()), "{options}: {warnings:?}");
        assert!(warnings.iter().zip(expected).all(|(found, part)| found.message.contains(part)), "{warnings:?}");
    }
}

#[cfg(feature = "tuner")]
#[test]
fn configurations_in_which_a_rule_has_no_value_are_counted_and_named() {
    for (rules, expected) in [
        (
            "require(G % W == 0)",
            Some(["2 configurations are left out, since `require(G % W == 0)`", "(G=16 W=0), (G=64 W=0)\n"]),
        ),
        ("require(G % W == 0, G > 16)", Some(["1 configuration is", ": (G=64 W=0)\n"])),
        ("require(G / (n - 7 + W) > 0)", Some(["2 configurations", "(G=16 W=0)"])),
        ("define(A = G / W, B = 1 / A), require(A > 0)", Some(["2 configurations", "the `define` of `A`"])),
        ("params(U = 1..=4 if G % W == 0)", Some(["6 configurations", "), and others"])),
        ("require(G % W == 0, W != 0)", None),
        ("define(A = G / W), require(W != 0)", None),
        ("require(W == 0 || G % W == 0)", None),
    ] {
        let options = format!("params(G = [16, 64], W = [0, 1, 3]), workload(n = 8), workload(n = 7), {rules}");
        let (package, _root) = package(&options, FLOATS);
        let warnings =
            super::valueless::warnings(&package.functions[0].instances()[0].instance, &[0, 1], Default::default());
        assert_eq!(warnings.len(), usize::from(expected.is_some()), "{rules}: {warnings:?}");
        assert!(expected.into_iter().flatten().all(|part| warnings[0].contains(part)), "{warnings:?}");
    }
}
