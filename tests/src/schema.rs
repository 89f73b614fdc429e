//! The T4 schema, as Kernel Tuner ships it.

use crate::{Run, repository};
use std::path::Path;
use std::process::Command;

const VALIDATE: &str = "
import importlib.util, json, jsonschema, pathlib, sys
folder = pathlib.Path(importlib.util.find_spec('kernel_tuner').origin).parent
schema = json.loads((folder / 'schema/T4/1.0.0/results-schema.json').read_text())
jsonschema.validate(json.loads(pathlib.Path(sys.argv[1]).read_bytes()), schema)
";

/// Reads a T4 file that must pass the schema, and gives its results.
#[track_caller]
pub fn t4_results(path: &Path) -> Vec<serde_json::Value> {
    let python = Some(repository().join("target/venv/bin/python")).filter(|python| python.exists());
    let outcome = Command::new(python.unwrap_or("python3".into())).args(["-c", VALIDATE]).arg(path).run();
    assert_eq!(outcome.code, Some(0), "(`scripts/setup tests` installs what this needs)\n{}", outcome.text());
    let file: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    file["results"].as_array().unwrap().clone()
}
