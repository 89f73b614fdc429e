//! Recorded calls as workloads, and what a launch then chooses.

use super::calls::{self, Call, Dependency};
use crate::cache::entry::Entry;
use crate::cache::record::{Device, Results};
use crate::choice::Table;
use crate::package::{Fingerprinted, Package};
use crate::test_instance::device;
use std::path::Path;
use tune_core::tuning::Value;

fn package(options: &str) -> Package {
    let root = tempfile::tempdir().unwrap();
    let function = format!(
        "#[tunable(opencl = \"k.cl\", types(T = [f32, f64]), params(A = [1, 2, 4, 8]), {options})]
        unsafe fn f<T>(queue: &Queue, n: u32, flag: bool, #[len(n)] x: &Buffer<T>) -> Result<()> {{
            launch!(k(n, x), global = n)
        }}"
    );
    std::fs::create_dir(root.path().join("src")).unwrap();
    std::fs::write(root.path().join("src/lib.rs"), function).unwrap();
    std::fs::write(root.path().join("k.cl"), "kernel void k(uint n, global T *x) {}").unwrap();
    Package::load(root.path(), &|_| None)
}

fn call(workload: &str) -> Call {
    Call {
        package: None,
        function: "f".into(),
        types: "f32".into(),
        workload: workload.into(),
        count: 1,
        percent: 25.0,
    }
}

fn with_calls(options: &str, workloads: &[&str]) -> Package {
    let mut package = package(options);
    package.add_calls(workloads.iter().copied().map(call).collect());
    package
}

#[test]
fn calls_add_to_their_own_types_and_change_nothing_that_the_attribute_has() {
    let options = "require(n % A == 0), workload(n = 64, flag = false)";
    let calls = ["n = 7, flag = false", "n = 64, flag = false", "n = 1..=9, flag = true, uncached(x)"];
    let (plain, recorded) = (package(options), with_calls(options, &calls));
    let ([single, double], [before, _]) = (recorded.functions[0].instances(), plain.functions[0].instances()) else {
        panic!()
    };
    assert_eq!((single.fingerprints.len(), single.share, double.fingerprints.len(), double.share), (3, 0.75, 1, 0.0));
    assert_eq!((&single.fingerprints[0], &single.criteria), (&before.fingerprints[0], &before.criteria));
    assert_eq!(single.instance.default_config(), before.instance.default_config(), "it does not suit n = 7");
    assert_eq!(double.instance.function().axis_args(), [0], "the generated code is one for all types");

    let for_program =
        package(options).for_program(Path::new("app"), "lib", calls[..1].iter().copied().map(call).collect());
    let [only] = for_program.functions[0].instances() else { panic!() };
    assert_eq!((&only.fingerprints[..], &only.criteria), (&single.fingerprints[1..2], &single.criteria));
    assert_eq!(for_program.functions[0].cache, Path::new("app/tuning/for-dependencies/lib"));
    let cached = with_calls(options, &["n = 1..=9, flag = true"]);
    assert_ne!(cached.functions[0].instances()[0].fingerprints[1], single.fingerprints[2]);
}

#[test]
fn a_call_that_no_longer_fits_is_set_apart_with_the_reason() {
    let mut package = package("require(n > 4)");
    let cases = [
        (call("m = 8, flag = true"), "unknown name `m`"),
        (call("n = 8"), "no value for `flag`"),
        (call("n = 2, flag = true"), "no configuration is left"),
        (call("n = 8, flag = true, x = \"/x.npy\""), ""),
        (call("n = 8, flag = true, uncached(n)"), "no buffer"),
        (call("n = 8), other(flag = true"), ""),
        (Call { types: "f16".into(), ..call("n = 8, flag = true") }, "these types"),
        (Call { function: "g".into(), ..call("n = 8, flag = true") }, "no such function"),
    ];
    package.add_calls(cases.iter().map(|(call, _)| call.clone()).chain([call("n = 8,\nflag = true")]).collect());
    assert_eq!(
        (package.unfit.len(), &package.functions[0].recorded[..]),
        (cases.len(), &["n = 8, flag = true".into()][..])
    );
    package.unfit.iter().zip(cases).for_each(|(unfit, (_, why))| assert!(unfit.why.contains(why), "{unfit}"));
}

#[test]
fn a_device_that_is_tuned_only_for_a_program_still_borrows_for_other_calls() {
    let options = "workload(n = [1000, 100000], flag = false)";
    let package = with_calls(options, &["n = 10, flag = false", "n = 1000, flag = false, uncached(x)"]);
    let one = &package.functions[0].instances()[0];
    let results = |device: &Device, winners: &[(usize, &str)]| {
        let entry = |&(at, winner): &(usize, &str)| Entry {
            fingerprint: one.fingerprints[at].clone(),
            ..Entry::plain(&[(winner, 9)], &[])
        };
        Results { entries: winners.iter().map(entry).collect(), ..Results::new("f", device.clone()) }
    };
    let (ours, theirs) = (device("ours", "1"), device("theirs", "1"));
    let chosen = |cache: &[Results], device: &Device| [10, 1000, 90000].map(|n| first_choice(one, cache, device, n));
    let (library, program) = ([(0, "A=1"), (1, "A=2")], [(2, "A=4"), (3, "A=8")]);
    let apart = [results(&ours, &program), results(&theirs, &library)];
    assert_eq!(chosen(&apart, &ours), ["A=4", "A=8", "A=2"]);
    assert_eq!(chosen(&apart, &theirs), ["A=1", "A=1", "A=2"], "its own measurements come first");
    assert_eq!(chosen(&[results(&ours, &[library, program].concat())], &ours), ["A=4", "A=8", "A=2"]);
}

fn first_choice(one: &Fingerprinted, cache: &[Results], device: &Device, n: i64) -> String {
    let table = Table::new(one, cache);
    let first = table.choices_for(device, &[Value::Int(n), Value::Bool(false), Value::Int(0)])[0].config;
    one.instance.function().config_text(&table.configs[first])
}

#[test]
fn a_file_of_calls_reads_back_however_it_was_saved_or_names_what_is_wrong() {
    let root = tempfile::tempdir().unwrap();
    let (root, file) = (root.path(), calls::path(root.path()));
    assert_eq!(calls::read(root).unwrap(), []);
    let package = Some(Dependency { name: "a-lib".into(), version: "1.0.0-rc.1+x".into() });
    let written = [Call { package, types: String::new(), ..call("s = S { a: \"'\\\n\" }") }, call("")];
    calls::write(root, &written).unwrap();
    assert_eq!(calls::read(root).unwrap(), written);
    calls::write(root, &written[1..]).unwrap();
    let text = std::fs::read_to_string(&file).unwrap();
    std::fs::write(&file, format!("\u{feff}{}", text.replace('\n', "\r\n").replace("25.0", "25"))).unwrap();
    assert_eq!(calls::read(root).unwrap(), written[1..]);
    for (text, why) in [
        (text.replace("format = 1", "format = 2"), "update tune-build"),
        (text.replace("25.0", "nan"), "0 to 100"),
        (text.replace("count", "package = '../..'\ncount"), "a package's name"),
        (text.replace("count", "counts"), "unknown field `counts`"),
        (format!("<<<<<<< HEAD\n{text}"), "<<<<<<< HEAD"),
        (text.clone() + &"[[call]]\nfunction = 'f'\nworkload = ''\n".repeat(1000), "limit of 1000 calls"),
        (String::new(), "missing field `format`"),
    ] {
        std::fs::write(&file, text).unwrap();
        let error = calls::read(root).unwrap_err().to_string();
        assert!(error.contains(why) && error.contains("calls.toml"), "{error}");
    }
}
