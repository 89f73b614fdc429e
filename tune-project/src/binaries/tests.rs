use super::merge::merge;
use super::update::{UpdateError, wanted_by};
use super::{Kept, Shortfall, wanted};
use crate::cache::binary_file::{BinaryFile, Key, Packed};
use crate::cache::entry::{CHECKS, Entry};
use crate::cache::record::{Device, Results};
use crate::choice::Table;
use crate::package::{Package, Tunable};
use crate::test_instance::device;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

fn function(root: &Path, options: &str, kernel: &str) -> Tunable {
    let function = format!(
        "#[tunable(opencl = \"k.cl\", params(A = 1..=20), {options})]
        unsafe fn f(queue: &Queue, n: u32, #[len(n)] x: &mut Buffer<f32>) -> Result<()> {{ launch!(k(n, x), global = n) }}"
    );
    fs::create_dir_all(root.join("src")).unwrap();
    fs::write(root.join("src/lib.rs"), function).unwrap();
    fs::write(root.join("k.cl"), kernel).unwrap();
    Package::load(root, &|_| None).functions.remove(0)
}

/// A device's results, in which each workload has these values of `A` as finalists, and 20 as a last resort.
fn results(tunable: &Tunable, device: Device, values: &[u64]) -> Results {
    let texts = Vec::from_iter(values.iter().map(|value| format!("A={value}")));
    let mut entry = Entry::plain(&Vec::from_iter(texts.iter().map(String::as_str).zip(1..)), &[]);
    (entry.last_resorts, entry.origin.checks) = (vec!["A=20".into()], CHECKS);
    let of_workload = |fingerprint: &String| Entry { fingerprint: fingerprint.clone(), ..entry.clone() };
    Results {
        entries: tunable.instances()[0].fingerprints.iter().map(of_workload).collect(),
        ..Results::new("f", device)
    }
}

#[test]
fn a_device_wants_all_that_a_launch_can_reach_in_each_known_variant() {
    let root = tempfile::tempdir().unwrap();
    let options =
        "default(A = 1), define(ODD = n % 2), require(A != 3 || n % 2 == 0), workload(n = 8), workload(n = 9)";
    let tunable = function(root.path(), options, "");
    let (own, other) = (device("own", "1"), device("other", "1"));
    let cache = [results(&tunable, own.clone(), &[2, 3, 4, 5, 6]), results(&tunable, other, &[11, 2])];
    let table = Table::new(&tunable.instances()[0], &cache);
    let listed = |device: &Device, is_borrowed| {
        let sources = wanted(&table, device).into_values().filter(|source| source.is_borrowed == is_borrowed);
        BTreeSet::from_iter(sources.flat_map(|source| source.programs).map(|(config, odd)| (config.0[0] + 1, odd[0])))
    };
    let both = |values: &[u32]| BTreeSet::from_iter(values.iter().flat_map(|value| [(*value, 0), (*value, 1)]));
    assert_eq!(listed(&own, false), &both(&[1, 2, 4, 5, 6, 20]) | &[(3, 0)].into());
    assert_eq!(listed(&own, true), both(&[11]));
    // A device that was never tuned has only the others' rows.
    assert!(listed(&device("new", "1"), true).is_empty() && listed(&device("new", "1"), false).contains(&(11, 1)));
}

/// A file with `code` for each of `keys`.
fn file<'a>(device: Device, keys: impl IntoIterator<Item = &'a Key>, code: &str) -> BinaryFile {
    let binaries = keys.into_iter().map(|key| (key.clone(), Packed::new(code.as_bytes(), String::new()))).collect();
    BinaryFile { function: "f".into(), device, system: "s".into(), binaries }
}

#[test]
fn any_change_to_what_is_compiled_leaves_a_binary_unwanted() {
    let (root, device) = (tempfile::tempdir().unwrap(), device("own", "1"));
    let before = wanted_by(&function(root.path(), "define(B = 1)", "code"), &[], &device);
    let file = file(device.clone(), before.keys(), "binary");
    for (options, kernel, stale, missing) in [
        ("define(B = 1), workload(n = 5)", "code\r\n", 0, 0),
        ("define(B = 2)", "code", 0, 1),
        ("define(B = 1), default(A = 2)", "code", 0, 1),
        ("define(B = 1), options = [\"-DC\"]", "code", 1, 1),
        ("define(B = 1)", "\ncode", 1, 1),
    ] {
        let tunable = function(root.path(), options, kernel);
        let shortfall = Shortfall::of(&tunable, Some(&file), &wanted_by(&tunable, &[], &device));
        assert_eq!((shortfall.stale, shortfall.missing), (stale, missing), "{options}");
    }
}

#[test]
fn merges_give_one_file_in_any_order_and_spare_what_they_cannot_read() {
    let root = tempfile::tempdir().unwrap();
    let (tunable, on) = (function(root.path(), "workload(n = 8)", ""), |driver| device("own", driver));
    let keys = Vec::from_iter(wanted_by(&tunable, &[results(&tunable, on(""), &[2])], &on("")).into_keys());
    let stale = Key { program: "old".into(), ..keys[0].clone() };
    let offers = [
        file(on("9.5"), &keys, "of an earlier driver"),
        file(on("10.1"), &keys[..2], "longer"),
        file(on("10.1"), keys[1..].iter().chain([&stale]), "short"),
        file(on("11"), [&stale], "of another source"),
    ];
    let kept = || Kept::read(&root.path().join(crate::cache::FOLDER), BinaryFile::read);
    let mut expected = file(on("10.1"), &keys, "short");
    expected.binaries.extend(offers[1].binaries.clone());
    for order in [[0, 1, 2, 3], [3, 2, 1, 0], [2, 0, 3, 1]] {
        let _ = fs::remove_dir_all(root.path().join("tuning"));
        let round = || order.map(|at| merge(&kept(), &tunable, offers[at].clone()).unwrap());
        assert_eq!(round().iter().map(|merged| merged.stale).sum::<usize>(), 2);
        assert!(round().iter().all(|merged| merged.written.is_none()));
        assert_eq!(kept().files.remove(0).contents.unwrap(), expected);
    }
    let twin = Device { architecture: "b".into(), ..on("1") };
    let path = merge(&kept(), &tunable, file(twin, &keys, "twin")).unwrap().written.unwrap();
    assert!(path.ends_with(format!("{}-2.binaries", on("").id())) && kept().devices().len() == 2);
    fs::remove_file(path).unwrap();
    fs::write(&kept().files[0].path, "version https://git-lfs.github.com/spec/v1\n").unwrap();
    assert!(matches!(merge(&kept(), &tunable, offers[0].clone()), Err(UpdateError::InTheWay { .. })));
}
