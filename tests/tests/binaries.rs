//! The OpenCL driver's binaries that a build embeds, and every way back to the source.

use std::fs;
use std::path::PathBuf;
use tune_tests::{Outcome, Project, Run, samples::scale};

const BINARY: &str = "loaded from an embedded binary";
const SOURCE: &str = "compiled from source";

#[track_caller]
fn run(project: &Project) -> Outcome {
    project.command(project.program()).ok()
}

/// A build in another mode empties `OUT_DIR` of binaries, an earlier run's too, so the next one turns to `TUNE_HOME`.
#[track_caller]
fn forget(project: &Project) {
    project.cargo("build").env("TUNE_MODE", "offline").ok();
}

/// The one binary in `TUNE_HOME`, beside which are its signatures and the note that its types fit.
#[track_caller]
fn kept(project: &Project) -> PathBuf {
    let files = fs::read_dir(project.home().join("binaries")).unwrap().map(|file| file.unwrap().path());
    let is_note = |bytes: Vec<u8>| bytes.starts_with(b"integer:4 pointer") || bytes.starts_with(b"the types fit");
    let binaries: Vec<_> = files.filter(|path| !is_note(fs::read(path).unwrap())).collect();
    <[_; 1]>::try_from(binaries).unwrap()[0].clone()
}

#[test]
fn a_cached_winner_is_compiled_once_and_a_damaged_copy_is_never_loaded() {
    let project = scale("binary-kept");
    project.tune("").ok();
    fs::remove_dir_all(project.home()).unwrap();
    forget(&project);
    project.cargo("build").ok().lacks("warning");
    run(&project).says("tuned on this device").says(BINARY);
    assert!(project.journal().is_empty());

    let with_empty_cache = |name| {
        let mut program = project.command(project.program());
        program.env("POCL_CACHE_DIR", project.home().join(name)).env("POCL_DEBUG", "llvm").ok()
    };
    with_empty_cache("binary").says(BINARY).lacks("llvm_codegen");

    let made = fs::metadata(kept(&project)).unwrap().modified().unwrap();
    forget(&project);
    with_empty_cache("source").says("tuned on this device").says(SOURCE).says("llvm_codegen");
    project.cargo("build").ok();
    run(&project).says(BINARY);
    assert_eq!(fs::metadata(kept(&project)).unwrap().modified().unwrap(), made);

    let whole = fs::read(kept(&project)).unwrap();
    let cut = &whole[..whole.len() / 2];
    fs::write(kept(&project), cut).unwrap();
    forget(&project);
    project.cargo("build").ok().lacks("warning");
    run(&project).says(BINARY);
    assert!(fs::read(kept(&project)).unwrap().len() > cut.len());
}

#[test]
fn another_device_or_damage_in_the_program_leads_to_the_source() {
    let project = scale("binary-misfit");
    project.edit("src/main.rs", "GROUP = [16, 64]", "GROUP = [16]");
    forget(&project);
    project.cargo("build").ok();
    run(&project).says(BINARY);

    // PoCL's other CPU driver borrows the constants, but is not given the code.
    let other = project.command(project.program()).env("POCL_DEVICES", "basic").ok();
    other.says("not tuned on this device").says(SOURCE).says("the embedded code is for pthread-");

    let (binary, mut program) = (fs::read(kept(&project)).unwrap(), fs::read(project.program()).unwrap());
    // A binary is embedded in pieces and without its zeros, but PoCL's begins with a word.
    let word = binary.split(|byte| *byte == 0).next().unwrap();
    let start = program.windows(word.len()).position(|bytes| bytes == word).unwrap();
    program[start] ^= 1;
    fs::write(project.root().join("bytes"), program).unwrap();
    // A file that this process wrote may still be open in another test's child, and could then not be run.
    project.command("install").args(["bytes", "damaged"]).ok();
    project.command(project.root().join("damaged")).ok().says(SOURCE).says("the embedded code is damaged");
}

#[test]
fn a_kernel_that_does_not_compile_is_a_warning_with_the_log() {
    let project = scale("binary-broken");
    project.edit("src/main.rs", "    workload(n = 4096),\n", "").edit("src/main.rs", "[16, 64]", "[16]");
    project.cargo("build").ok();
    run(&project).says("the default").says(BINARY);
    project.edit("kernels/scale.cl", "x[i]", "z[i]");
    project.cargo("build").ok().says("cannot compile `scale` [GROUP=16] for opencl:").says("kernels/scale.cl:4");
}
