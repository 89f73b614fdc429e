//! `cargo tune space` on T1 files in both dialects, and on malformed ones.

#![allow(clippy::disallowed_methods, reason = "tests write their own inputs")]

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

/// The last line printed, or the error.
fn space(text: impl ToString) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("problem.json");
    fs::write(&file, text.to_string()).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_cargo-tune")).args(["tune", "space"]).arg(file).output().unwrap();
    match output.status.code() {
        Some(0) => Ok(String::from_utf8(output.stdout).unwrap().lines().last().unwrap().to_owned()),
        Some(1) => Err(String::from_utf8(output.stderr).unwrap()),
        _ => panic!("{output:?}"),
    }
}

fn problem(parameters: &[(&str, &str, &str)], conditions: &[&str]) -> Value {
    let parameters =
        parameters.iter().map(|(name, kind, values)| json!({"Name": name, "Type": kind, "Values": values}));
    let conditions = conditions.iter().map(|text| json!({"Expression": text, "Parameters": []}));
    json!({
        "ConfigurationSpace": {
            "TuningParameters": parameters.collect::<Value>(),
            "Conditions": conditions.collect::<Value>(),
        },
        "KernelSpecification": {"ProblemSize": [96, 8]},
    })
}

#[test]
fn kernel_tuners_dialect_is_counted() {
    let mut file = problem(
        &[("x", "int", "[1, 2] + list(range(16, 64+1, 16))"), ("y", "int", "[2**i for i in range(4)]")],
        &["16 <= x * y <= 2 * max(x)", "ProblemSize[0] % (x / 2) == 0"],
    );
    file["ConfigurationSpace"]["TuningParameters"][0]["Default"] = json!([7]);
    let pairs = [1, 2, 16, 32, 48, 64].into_iter().flat_map(|x| [1, 2, 4, 8].map(|y| (x, y)));
    let valid = pairs.filter(|(x, y)| (16..=128).contains(&(x * y)) && 192 % x == 0).count();
    assert_eq!(space(&file), Ok(valid.to_string()));
    assert_eq!(space(format!("\u{feff}{file:#}").replace('\n', "\r\n")), Ok(valid.to_string()));
}

#[test]
fn ktts_dialect_is_counted() {
    let parameters =
        [("WIDTH", "uint", "[0, 2, 4, 4]"), ("FAST", "bool", "[True, False]"), ("KIND", "string", "['a', 'b']")];
    let conditions = ["8 // WIDTH > 2 or FAST", "WIDTH != 0", "KIND == ('a' if FAST else 'b')"];
    assert_eq!(space(problem(&parameters, &conditions)), Ok("3".into()));
    assert_eq!(space(problem(&parameters, &["WIDTH > 4"])), Ok("0".into()));
}

#[test]
fn a_huge_space_is_counted_without_listing_it() {
    let names: Vec<String> = (0..15).map(|n| format!("p{n}")).collect();
    let parameters: Vec<_> = names.iter().map(|name| (name.as_str(), "int", "list(range(10))")).collect();
    assert_eq!(space(problem(&parameters, &["p0 < p14"])), Ok("450000000000000".into()));
}

#[test]
fn a_malformed_file_gets_the_place_and_the_cause() {
    let x = ("x", "int", "[1, 2]");
    for (text, expected) in [
        ("{\n\"ConfigurationSpace\": {,".to_owned(), "line 2 column 24"),
        ("{\"General\": NaN}".to_owned(), "JSON does not allow \"NaN}\" here"),
        ("{}".to_owned(), "missing field `ConfigurationSpace`"),
        (problem(&[("x", "long", "[1]")], &[]).to_string(), "TuningParameters[0].Type: unknown variant `long`"),
        (problem(&[x, ("y", "uint", "[-1]")], &[]).to_string(), "[1].Values of `y`: -1 is not of the type `uint`"),
        (problem(&[("x", "int", "range(10**12)")], &[]).to_string(), "too many steps"),
        (problem(&[x, x], &[]).to_string(), "TuningParameters[1] repeats the name `x`"),
        (problem(&[x], &["x > 0", "x < z"]).to_string(), "Conditions[1].Expression: column 5: unknown name `z`"),
        (problem(&[x], &["x < 'a'"]).to_string(), "Conditions[0]: x < 'a': only two numbers or two strings"),
    ] {
        let error = space(text).unwrap_err();
        assert!(error.contains("problem.json") && error.contains(expected), "{error}");
    }
}
