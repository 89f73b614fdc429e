//! Calls of a compiled host function, with no device.

use super::HostProgram;
use crate::package::Package;
use std::sync::Arc;
use std::time::Duration;
use tune_core::tuning::Value;
use tune_engine::host::{Host, HostFault, HostFunction, HostRole};
use tune_engine::journal::Home;
use tune_engine::problem::{Bytes, Case};

const LIBRARY: &str = "
    #[tunable(opencl = \"k.cl\", workload(how = 0), check = host(\"src/host.rs\", is_right))]
    unsafe fn f(
        queue: &Queue, how: u32, #[len(1)] #[out] read: Option<&mut Buffer<u8>>, #[len(2)] #[out] sorted: &mut Buffer<u8>,
    ) -> Result<()> { launch!(k(read, sorted), global = 1) }";

const HOST: &str = "use std::sync::atomic::{AtomicBool, Ordering};
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    fn is_right(how: u32, read: Option<&[u8]>, sorted: &mut [u8]) -> bool {
        assert!(!HAS_RUN.swap(true, Ordering::Relaxed));
        eprintln!(\"called with {how}\");
        match how {
            1 => panic!(\"as asked\"),
            2 => std::process::abort(),
            3 => std::process::exit(0),
            4 => loop { std::thread::park() },
            _ => sorted.sort(),
        }
        read == Some(&sorted[..1])
    }";

fn package(library: &str, host: &str) -> (Package, tempfile::TempDir) {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join("src")).unwrap();
    for (path, text) in [("src/lib.rs", library), ("src/host.rs", host), ("k.cl", "")] {
        std::fs::write(root.path().join(path), text).unwrap();
    }
    (Package::load(root.path(), &|_| None), root)
}

#[test]
fn each_call_of_a_check_starts_afresh_whatever_the_last_one_did() {
    let (package, root) = package(LIBRARY, HOST);
    let check = HostProgram::of(&package.functions[0].instances()[0].instance, HostRole::Check).unwrap();
    let home = Home::locate(Some(root.path().join("home").as_os_str()));
    let run = |how: i64, least: u8| {
        let case = Case::probe(vec![Value::Int(how), Value::Bool(true), Value::Int(0)]);
        let limit = if how == 4 { Duration::from_millis(50) } else { Duration::from_secs(90) };
        let buffers = [&[least][..], &[9, 7]].map(|bytes| Arc::new(Bytes::copied(bytes)));
        let run = check.run(&case, &buffers, Host { home: &home, limit, should_stop: &|| false });
        run.map(|run| (run.is_accepted, run.buffers[1].bytes().to_vec())).map_err(|error| (error.fault, error.detail))
    };
    for (how, fault, part) in [
        (1, HostFault::Failed, "panics at src/host.rs:7: as asked"),
        (2, HostFault::Failed, "\ncalled with 2"),
        (3, HostFault::Failed, "does not return"),
        (4, HostFault::Timeout, "has not ended"),
    ] {
        assert_eq!([run(0, 7), run(0, 9), run(0, 7)], [true, false, true].map(|is_right| Ok((is_right, vec![9, 7]))));
        let (found, detail) = run(how, 7).unwrap_err();
        assert!(found == fault && detail.contains(part) && !detail.contains("called with 0"), "{detail}");
    }
}

#[test]
fn new_syntax_is_in_the_fingerprints_that_it_bears_on() {
    let hashes = |library: &str, host: &str| {
        let (package, _root) = package(library, host);
        let one = &package.functions[0].instances()[0];
        [&one.fingerprints[0], &one.instance.measurement_keys()[0], &one.criteria, &one.kernel].map(String::clone)
    };
    let before = hashes(LIBRARY, HOST);
    for (old, new, changes) in [
        ("&sorted[..1]", "&sorted[1..]", [true, true, true, false]),
        ("check =", "reference =", [true, true, true, false]),
        ("#[len(2)]", "#[len(2)] #[uncached]", [true, true, false, false]),
        ("k(read,", "k(read.cast::<u32>(),", [false; 4]),
        ("how = 0", "how = [0, 5]", [false; 4]),
    ] {
        let after = hashes(&LIBRARY.replace(old, new), &HOST.replace(old, new));
        assert_eq!([0, 1, 2, 3].map(|at| after[at] != before[at]), changes, "{new}");
    }
}
