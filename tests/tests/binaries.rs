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
    let is_note = |bytes: Vec<u8>| bytes.starts_with(b"integer:4 const-pointer") || bytes.starts_with(b"the types fit");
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

/// One function whose choice depends on the size, and one with no workload. It prints the forms that its launches had.
const KEPT_MAIN: &str = r#"use tune_runtime::{Buffer, Queue, Result, tunable};

#[tunable(opencl = "kernels/scale.cl", params(GROUP = [16, 64]), default(GROUP = 64), require(GROUP == 16 || n % 64 == 0),
    workload(n = 4096))]
fn scale(queue: &Queue, n: u32, #[len(n)] x: &Buffer<f32>, #[len(n)] #[out] y: &mut Buffer<f32>) -> Result<()> {
    unsafe { launch!(scale(n, x, y), global = n, local = GROUP) }
}

#[tunable(opencl = source("kernel void add(global float *y) { y[get_global_id(0)] += 1; }"))]
fn add(queue: &Queue, n: u32, #[len(n)] y: &mut Buffer<f32>) -> Result<()> {
    unsafe { launch!(add(y), global = n) }
}

fn main() -> Result<()> {
    let queue = Queue::open()?;
    let (x, mut y) = (queue.upload(&[1.5f32; 128])?, queue.upload(&[0.0f32; 128])?);
    scale(&queue, 100, &x, &mut y)?;
    add(&queue, 100, &mut y)?;
    println!("gives {}", queue.download(&y)?[99]);
    println!("{}\n{}\n{}", scale_tuning::explain(&queue, 100)?, scale_tuning::explain(&queue, 128)?, add_tuning::explain(&queue, 1)?);
    Ok(())
}
"#;

/// A package that keeps binaries, and the file of `scale`.
fn keeping(name: &str) -> (Project, PathBuf) {
    let project = scale(name);
    project.write("src/main.rs", KEPT_MAIN).tune("--binaries").ok().says("2 binaries of scale").says("1 binary of add");
    let file = project.cache_files("scale").remove(0);
    (project, file)
}

#[track_caller]
fn run_without_device(project: &Project, mode: &str) -> (Outcome, Outcome) {
    (project.cargo("build").env("TUNE_MODE", mode).env("OCL_ICD_VENDORS", project.no_platforms()).ok(), run(project))
}

#[test]
fn a_build_with_no_device_embeds_the_kept_binaries_of_todays_source() {
    let (project, file) = keeping("binary-committed");
    project.tune("check").ok().lacks("warning");
    let (build, program) = run_without_device(&project, "locked");
    build.lacks("warning");
    program.says("gives 4").says(BINARY).lacks(SOURCE);

    let (whole, added) = (fs::read(&file).unwrap(), project.cache_files("add").remove(0));
    project.write(&added, "version https://git-lfs.github.com/spec/v1\n").edit("kernels/factor.h", "2.0f", "4.0f");
    let (build, program) = run_without_device(&project, "offline");
    build.says("the binaries of `scale` for opencl-").says("is a Git LFS pointer");
    program.says("gives 7").lacks(BINARY);
    project.tune("check").fails().says("stale: 2 binaries of `scale`").says("git lfs pull");

    project.edit("kernels/factor.h", "4.0f", "2.0f").write("tuning/add/mine.binaries", &whole);
    project.tune("").fails().says("git lfs pull").lacks("Compiling");
    assert_eq!(fs::read(&file).unwrap(), whole);
    project.tune("prune --binaries").ok();
    assert!(!file.exists() && project.cache_files("add") == [project.root().join("tuning/add/mine.binaries")]);
    project.tune("check").ok();
}

/// A whole file of binaries in which the first `text` begins with a zero instead.
fn with_field_changed(file: &[u8], text: &str) -> Vec<u8> {
    let mut changed = file[..file.len() - tune_source::digest(&[]).len()].to_vec();
    changed[file.windows(text.len()).position(|bytes| bytes == text.as_bytes()).unwrap()] = b'0';
    changed.extend(tune_source::digest(&changed).into_bytes());
    changed
}

#[test]
#[ignore = "tunes and builds many times"]
fn kept_binaries_follow_edits_damage_merges_and_pruning() {
    let (project, file) = keeping("binary-followed");
    let whole = fs::read(&file).unwrap();
    project.tune("--binaries").ok().lacks("Compiling").lacks("Wrote");
    fs::remove_dir_all(project.home()).unwrap();
    project.cargo("build").ok().lacks("warning");
    run(&project).says("gives 4").lacks(SOURCE);
    let is_binary = |file: fs::DirEntry| fs::read(file.path()).unwrap().starts_with(b"pocl");
    assert!(!fs::read_dir(project.home().join("binaries")).unwrap().flatten().any(is_binary), "`auto` made its own");
    project.command(project.program()).env("POCL_DEVICES", "basic").ok().says("gives 4").lacks(BINARY);
    run_without_device(&project, "defaults").1.lacks(BINARY);

    project.command("cp").args(["-R", "tuning", "../theirs"]).ok();
    project.tune("prune --binaries").ok();
    project.tune("").ok().lacks("binaries");
    project.tune("merge ../theirs").ok().says("Merged").lacks("warning");
    assert_eq!(fs::read(&file).unwrap(), whole);
    project.tune("merge ../theirs").ok().says("Unchanged");

    project.write(&file, &whole[..whole.len() / 2]);
    let (build, program) = run_without_device(&project, "locked");
    build.says("fails its checksum");
    program.says("gives 4").says(SOURCE).says(BINARY);
    project.tune("").ok().says("so it is made again");
    project.tune("check").ok();

    // As though they came from another version of the driver, and then from another operating system.
    let current = fs::read(&file).unwrap();
    let cached = project.read(file.with_extension("toml"));
    let driver = cached.split("driver = \"").nth(1).unwrap().split('"').next().unwrap();
    project.write(&file, with_field_changed(&current, std::env::consts::OS));
    run_without_device(&project, "locked").1.says(SOURCE).lacks("the embedded code is for");
    project.write(&file, with_field_changed(&current, driver));
    run_without_device(&project, "locked").1.says("gives 4").says("with driver 0");
    project.tune("check").ok().says("several drivers");
    project.tune("").ok().says("in the place of those of driver 0");

    project.edit("kernels/factor.h", "2.0f", "4.0f").edit("src/main.rs", "fn add(", "fn more(");
    project.edit("src/main.rs", "add(&queue", "more(&queue").edit("src/main.rs", "add_tuning", "more_tuning");
    project.tune("check").fails().says("belongs to no function").says("missing: 1 binary of `more`");
    project.tune("prune --dry-run").ok().says("Would drop 2 binaries");
    project.tune("prune").ok().says("Dropped 2 binaries");
    project.tune("merge ../theirs").fails().says("stale: 2 binaries of `scale`").says("is for `add`");
    project.tune("").ok().says("2 binaries of scale").says("1 binary of more");
    project.tune("check").ok();
    project.features(&["opencl"], &[]);
    run_without_device(&project, "locked").1.says("gives 7").lacks(SOURCE);
}

#[test]
#[ignore = "compiles many times"]
fn a_package_with_no_workload_keeps_binaries_and_notes_what_does_not_compile() {
    let project = scale("binary-untuned");
    project.edit("src/main.rs", "    workload(n = 4096),\n", "").edit("src/main.rs", "[16, 64]", "[16]");
    project.tune("--binaries").ok().says("1 binary in");
    run_without_device(&project, "offline").1.says(BINARY);
    project.edit("kernels/scale.cl", "x[i]", "z[i]");
    project.tune("").ok().says("`scale` [GROUP=16] has no binary").says("kernels/scale.cl:4");
    project.tune("").ok().lacks("Compiling");
    project.tune("--binaries").ok().says("has no binary").lacks("Wrote");
}
