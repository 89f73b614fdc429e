//! `cargo tune replay` on small recordings, written as Kernel Tuner writes them.

#![allow(clippy::disallowed_methods, reason = "tests write their own inputs")]

use std::collections::HashSet;
use std::fs::{self, File};
use std::process::Command;

use flate2::read::GzDecoder;
use serde_json::{Value, json};
use tempfile::TempDir;

/// 200 configurations. The fastest has `x` = 13, `y` = 4 and the layout `rows`; those with `x` = 20 fail.
fn recording(scale: f64) -> Value {
    let row = |n: i32| {
        let (x, y, layout) = (1 + n % 20, 1 + n / 20 % 5, n / 100);
        let time = scale * f64::from(10 + (x - 13).pow(2) + (y - 4).pow(2) + layout);
        json!({
            "configuration": {"x": x, "y": y, "layout": (["rows", "columns"][layout as usize]), "size": scale},
            "times": {"compilation": 900.5, "runtimes": [0.001]},
            "invalidity": if x == 20 { "runtime" } else { "correct" },
            "correctness": 1,
            "measurements": [{"name": "time", "value": if x == 20 { json!("Failed") } else { json!(time) }, "unit": ""}],
        })
    };
    json!({"metadata": {"timeunit": "miliseconds"}, "results": (0..200).map(row).collect::<Value>()})
}

struct Folder(TempDir);

impl Folder {
    fn new(recording: &Value) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("in.json", recording);
        folder
    }

    fn write(&self, name: &str, file: &Value) {
        fs::write(self.0.path().join(name), format!("{file:#}")).unwrap();
    }

    fn read(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.0.path().join(name)).unwrap()).unwrap()
    }

    /// What was printed, or the error.
    fn replay(&self, arguments: &str) -> Result<String, String> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-tune"));
        let output = command.current_dir(&self.0).args(["tune", "replay"]).args(arguments.split(' ')).output().unwrap();
        match output.status.code() {
            Some(0) => Ok(String::from_utf8(output.stdout).unwrap()),
            Some(1 | 2) => Err(String::from_utf8(output.stderr).unwrap()),
            _ => panic!("{output:?}"),
        }
    }

    fn tried(&self, options: &str) -> Vec<Value> {
        self.replay(&format!("in.json --output out.json {options}")).unwrap();
        self.read("out.json")["results"].as_array().unwrap().clone()
    }
}

#[test]
fn the_output_lists_what_was_tried_in_the_schemas_terms() {
    let (input, folder) = (recording(1.0), Folder::new(&recording(1.0)));
    let tried = folder.tried("--evals 30 --seed 4");
    assert_eq!(tried.iter().map(|row| row["configuration"].to_string()).collect::<HashSet<_>>().len(), 30);
    for row in &tried {
        let mut rows = input["results"].as_array().unwrap().iter();
        let source = rows.find(|source| source["configuration"] == row["configuration"]).unwrap();
        assert!(["measurements", "invalidity", "correctness"].iter().all(|key| row[key] == source[key]), "{row}");
        assert_eq!(row["times"], json!({"compilation_time": 900.5, "runtimes": [0.001]}));
    }
    assert_eq!(folder.read("out.json")["schema_version"], "1.0.0");
    assert_eq!(folder.tried("--evals 12 --seed 4"), tried[..12]);
    assert_ne!(folder.tried("--evals 12 --seed 5"), tried[..12]);
}

#[test]
fn noise_changes_the_search_but_not_the_times_reported_and_repeats_with_its_seed() {
    let folder = Folder::new(&recording(1.0));
    let [exact, none, noisy, again] =
        ["", " --noise 0%", " --noise 50%", " --noise 0.5"].map(|noise| folder.tried(&format!("--evals 20{noise}")));
    assert!(exact == none && noisy == again && exact != noisy);
    assert_eq!(exact[..8], noisy[..8], "the starts are drawn before any time counts");
    assert!(folder.replay("in.json --noise 10").unwrap_err().contains("such as `10%`"));
}

#[test]
fn budgets_are_counts_or_fractions_and_stop_at_the_space() {
    let folder = Folder::new(&recording(1.0));
    assert_eq!(folder.tried("--strategy pso(swarm=3) --fraction 0.125").len(), 25);
    assert_eq!(folder.tried("--fraction 0.0001").len(), 1);
    let report = folder.replay("in.json --strategy annealing --evals 999").unwrap();
    assert!(report.contains("tried 200 of 200 configurations; 10 failed") && report.contains("time: 10;"), "{report}");
    assert!(folder.replay("in.json --strategy linear --evals 40").unwrap().contains("validation error"));
    for options in ["--evals 0", "--fraction 1.5", "--fraction NaN", "--evals 3 --fraction 0.5", "--strategy best"] {
        assert!(folder.replay(&format!("in.json {options}")).unwrap_err().contains("--"), "{options}");
    }
}

#[test]
fn a_gzipped_output_warms_another_devices_search() {
    let folder = Folder::new(&recording(1.0));
    folder.write("other.json", &recording(50.0));
    folder.replay("other.json --strategy full --output other.json.gz").unwrap();
    let packed = GzDecoder::new(File::open(folder.0.path().join("other.json.gz")).unwrap());
    assert_eq!(serde_json::from_reader::<_, Value>(packed).unwrap()["results"].as_array().unwrap().len(), 200);
    assert_eq!(folder.tried("--evals 1 --warm other.json.gz")[0]["measurements"][0]["value"], 10.0);
}

#[test]
fn an_input_is_never_overwritten() {
    let folder = Folder::new(&recording(1.0));
    assert!(folder.replay("in.json --evals 1 --output ./in.json").unwrap_err().contains("would overwrite"));
    assert_eq!(folder.read("in.json"), recording(1.0));
}

#[test]
fn a_malformed_file_gets_the_place_and_the_cause() {
    for (pointer, value, expected) in [
        ("/results/3/invalidity", json!("fine"), "results[3].invalidity: unknown variant `fine`"),
        ("/results/5/measurements/0/value", json!("1,5"), "results[5] is marked `correct`, but its time"),
        ("/results/7/configuration", json!({"x": 1, "layout": "rows"}), "results[7].configuration lacks `y`"),
        ("/results", json!([]), "lists no configuration"),
        ("", json!(3), "expected an object with `results` at line 1"),
    ] {
        let mut file = recording(1.0);
        *file.pointer_mut(pointer).unwrap() = value;
        let error = Folder::new(&file).replay("in.json").unwrap_err();
        assert!(error.contains("in.json") && error.contains(expected), "{error}");
    }
}

/// Past a limit on the size of files, a write fails as on a full disk if the signal is ignored, and otherwise kills.
#[cfg(unix)]
#[test]
fn a_full_disk_or_a_kill_in_the_middle_of_a_write_leaves_the_old_file_and_no_other() {
    let folder = Folder::new(&recording(1.0));
    folder.write("out.json", &json!("old"));
    let count = || fs::read_dir(&folder.0).unwrap().count();
    for (trap, code) in [("trap '' XFSZ", Some(1)), (":", None)] {
        let script = format!("{trap}; ulimit -c 0; ulimit -f 1; exec \"$0\" replay in.json --output out.json");
        let mut shell = Command::new("sh");
        let output = shell.current_dir(&folder.0).args(["-c", &script, env!("CARGO_BIN_EXE_cargo-tune")]).output();
        assert_eq!((output.unwrap().status.code(), folder.read("out.json")), (code, json!("old")));
        // Only an unnamed file goes with its process, and only some file systems have those.
        assert!(count() == 2 || code.is_none());
    }
    folder.replay("in.json --output out.json").unwrap();
    assert_eq!((folder.read("out.json")["results"].as_array().unwrap().len(), count()), (200, 2));
}
