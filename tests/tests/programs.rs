//! Tuning for a program: `cargo tune record`, and what becomes of its calls in the program and in its dependencies.

use serde_json::Value;
use std::fs;
use std::path::PathBuf;
use tune_tests::samples::WAIT;
use tune_tests::{Project, Run, Simulator, fixtures, repository};

/// `FOR_SMALL` wins below 1000 and loses from there on.
const KERNEL: &str = "__kernel void scale(uint n, __global const float *x, __global float *y) {
    WAIT(FOR_SMALL == (n < 1000) ? 1 : 8)
    size_t i = get_global_id(0);
    if (i < n) y[i] = 2.0f * x[i];
}
";

const FUNCTION: &str = r#"use tune_runtime::{Buffer, Queue, Result, tunable};

#[tunable(portable = "scale.cl", params(FOR_SMALL = bool), workload(n = 4096), visibility = pub)]
pub fn scale(queue: &Queue, n: u32, #[len(n)] x: &Buffer<f32>, #[len(n)] #[out] y: &mut Buffer<f32>) -> Result<()> {
    // SAFETY: the kernel takes these types, and stays below n.
    unsafe { launch!(scale(n, x, y), global = n, local = 64) }
}
"#;

/// It calls `scale` of `LIBRARY` at the sizes in its arguments, and prints what calls of two sizes get.
const MAIN: &str = r#"use LIBRARY::{scale, scale_tuning::explain};

fn main() -> tune_runtime::Result<()> {
    let queue = tune_runtime::Queue::open()?;
    let (x, mut y) = (queue.upload(&[1.5f32; 2000])?, queue.zeros::<f32>(2000)?);
    for n in std::env::args().skip(1) {
        let n = n.parse().unwrap_or_else(|_| std::process::exit(2));
        scale(&queue, n, &x, &mut y)?;
        queue.time(|| scale(&queue, n, &x, &mut y))?;
        assert_eq!(queue.download(&y)?[n as usize - 1], 3.0);
    }
    println!("{} {}", explain(&queue, 100)?.params.for_small, explain(&queue, 5000)?.params.for_small);
    Ok(())
}
"#;

/// Where a program gets its library.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Path,
    Git,
    Registry,
}

/// A program with no launch function of its own, and a library that it depends on, tuned for its own workload.
struct Pair {
    program: Project,
    library: Project,
    source: Source,
}

impl Pair {
    fn new(name: &str, source: Source) -> Self {
        let (program, library_name) = (Project::new(name), format!("{name}_library"));
        let library = Project::new(&library_name);
        library.write("src/lib.rs", FUNCTION).write("scale.cl", format!("{WAIT}{KERNEL}")).tune("").ok();
        library.write("build.rs", "fn main() { tune_build::Config::new().mode(tune_build::Mode::Offline).run(); }");
        program.write("src/main.rs", MAIN.replace("LIBRARY", &library_name));
        program.write("build.rs", "fn main() { tune_build::Config::new().mode(tune_build::Mode::Locked).run(); }");
        let this = Self { program, library, source };
        let place = match source {
            Source::Path => format!("path = {:?}", this.library.root()),
            Source::Git => {
                format!("git = {:?}", format!("file://{}", this.library.root().display()).replace(' ', "%20"))
            }
            Source::Registry => "version = \"0.1\", registry = \"local\"".into(),
        };
        let mut manifest = format!("{}{library_name} = {{ {place} }}\n", this.program.read("Cargo.toml"));
        if source != Source::Path {
            // Such a package can name no path outside itself.
            manifest += if source == Source::Git { "[patch.crates-io]\n" } else { "[patch.local]\n" };
            for (package, folder) in [("tune-build", "build-support"), ("tune-runtime", "tune-runtime")] {
                let path = format!("path = {:?}", repository().join(folder));
                let registry = if source == Source::Git { "" } else { ", registry = \"local\"" };
                this.library.edit("Cargo.toml", &path, &format!("version = \"0.1\"{registry}"));
                manifest += &format!("{package} = {{ {path} }}\n");
            }
        }
        this.program.write("Cargo.toml", manifest);
        if source == Source::Registry {
            let index = "sparse+https://registry.invalid/";
            let sources = format!(
                "[registries.local]\nindex = {index:?}\n[source.local]\nregistry = {index:?}\nreplace-with = 'files'\n\
                 [source.files]\ndirectory = 'files'\n"
            );
            this.program.write("../.cargo/config.toml", sources);
        }
        this.publish(0);
        this
    }

    /// Gives the program the library as it is now, as the version with this last number.
    fn publish(&self, patch: u32) {
        let Self { program, library, source } = self;
        library.edit("Cargo.toml", &format!("0.1.{}", patch.saturating_sub(1)), &format!("0.1.{patch}"));
        if *source == Source::Git {
            let commit =
                "git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm next";
            library.command("sh").args(["-c", commit]).ok();
        } else if *source == Source::Registry {
            let files = program.root().with_file_name("files");
            let _ = fs::remove_dir_all(&files);
            program.write(files.join(format!("{patch}/.cargo-checksum.json")), r#"{"files":{}}"#);
            library.command("cp").args(["-R", "."]).arg(files.join(patch.to_string())).ok();
        }
        let name = library.program().file_name().unwrap().display().to_string();
        let words = if patch == 0 { "update --workspace".into() } else { format!("update {name}") };
        program.cargo(&words).env("CARGO_NET_OFFLINE", (*source != Source::Git).to_string()).ok();
    }

    fn results(&self) -> PathBuf {
        self.program.root().join("tuning/for-dependencies").join(self.library.program().file_name().unwrap())
    }

    /// Runs, records, tunes and ships; then the library changes.
    fn go_the_whole_way(&self) {
        let Self { program, library, .. } = self;
        let own_cache = || fs::read(&library.cache_files("scale")[0]).unwrap();
        let before = own_cache();
        program.cargo("run -- 100").ok().says("false false");
        program.tune("record -- 100 100").ok().says("_library::scale  4").says("n = 100").says("Added TUNE_PROGRAM");
        program.cargo("build").fails().says("the mode is `locked`").says("`scale` is missing for 1 recorded call");
        program.tune("").ok().says("_library::scale").lacks("n=4096");
        assert!(self.results().join("scale").is_dir() && own_cache() == before);
        program.cargo("run -- 100").ok().says("true false").lacks("warning");

        library.write("src/lib.rs", format!("//! A comment.\n{FUNCTION}"));
        self.publish(1);
        program.cargo("run -- 100").ok().says("true false");
        library.edit("scale.cl", "2.0f * x[i]", "x[i] + x[i]");
        self.publish(2);
        program.cargo("build").fails().says("`scale` is stale for 1 recorded call").says("run `cargo tune`");
        program.tune("check").fails().says("stale: `scale` for n=100 in tuning/for-dependencies/");
        program.tune("").ok();
        program.tune("check").ok();
        program.cargo("run -- 100").ok().says("true ");
    }
}

#[test]
fn a_program_tunes_a_dependency_from_a_registry_and_every_command_covers_the_results() {
    let pair = Pair::new("from_registry", Source::Registry);
    pair.go_the_whole_way();
    let program = &pair.program;
    let [winner] = &program.winners()[..] else { panic!("{:?}", program.winners()) };
    assert_eq!((&winner["package"], &winner["params"]["FOR_SMALL"]), (&"from_registry_library".into(), &true.into()));
    program.tune("verify --quick").ok().says("FOR_SMALL=true");

    let copy = program.root().with_file_name("copy");
    program.command("cp").arg("-R").arg(program.root()).arg(&copy).ok();
    fs::remove_dir_all(pair.results()).unwrap();
    program.tune("check").fails().says("missing: `scale` for n=100");
    program.tune("merge").arg(&copy).ok().says("Merged tuning/for-dependencies/from_registry_library/scale/");

    fs::rename(program.root().join(".cargo"), program.root().join("moved")).unwrap();
    program.tune("check").fails().says("unreached");
    program.cargo("build").fails().says("did not reach this build");
    fs::rename(program.root().join("moved"), program.root().join(".cargo")).unwrap();

    program.edit("tuning/calls.toml", "n = 100", "count = 100");
    program.cargo("build").env("TUNE_MODE", "offline").ok().says("no longer fits: unknown name `count`");
    program.tune("check").fails().says("no longer fits").says("belongs to no function");
    program.tune("prune").ok().says("Dropped 1 call from tuning/calls.toml").says("Dropped 1 entry");
    program.tune("check").ok();
}

#[test]
#[ignore = "tunes and builds many times"]
fn a_program_tunes_a_dependency_from_a_path_or_from_git() {
    Pair::new("from_path", Source::Path).go_the_whole_way();
    Pair::new("from_git", Source::Git).go_the_whole_way();
}

#[test]
#[ignore = "tunes and builds many times"]
fn a_dependency_speaks_for_a_program_without_a_build_script_and_takes_its_binaries() {
    let pair = Pair::new("without_script", Source::Registry);
    let (program, manifest) = (&pair.program, pair.program.read("Cargo.toml"));
    fs::remove_file(program.root().join("build.rs")).unwrap();
    // The later line is the patch, which the library needs.
    let dependency = manifest.lines().find(|line| line.starts_with("tune-build")).unwrap();
    program.write("Cargo.toml", manifest.replacen(dependency, "", 1));
    program.tune("record -- 100").ok().says("with no build script");
    program.cargo("build").env("TUNE_MODE", "locked").fails().says("`scale` is missing for 1 recorded call");
    program.tune("--binaries").ok();
    program.tune("check").ok();
    let run = program.cargo("run -- 100").env("TUNE_MODE", "locked").env("TUNE_LOG", "1").ok();
    run.says("true false").lacks("from source");
}

#[test]
fn a_programs_own_growing_sizes_become_a_range_and_a_bad_run_leaves_them() {
    let project = Project::new("own_calls");
    project.features(&["opencl", "cuda-dynamic"], &["opencl"]).write("scale.cl", format!("{WAIT}{KERNEL}"));
    project.write("src/kernels.rs", FUNCTION.replace("workload(n = 4096), ", ""));
    project.write("src/main.rs", MAIN.replace("use LIBRARY", "mod kernels;\nuse kernels"));
    let record = |words: &str| {
        let mut command = project.tune(&format!("record {words}"));
        command.env("TUNE_MODE", "offline");
        command
    };
    let sizes = Vec::from_iter((1..=20).map(|step| (100 * step - 1).to_string())).join(" ");
    record(&format!("--bin own_calls --trace out/trace.json -- {sizes}")).ok().says("n = 99..=1999").lacks("Added");
    let trace: Value = serde_json::from_str(&project.read("out/trace.json")).unwrap();
    let launches = Vec::from_iter(trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X"));
    assert!(launches.len() == 40 && launches.iter().all(|it| it["name"] == "scale" && it["dur"].as_f64() > Some(0.0)));

    // Outside `record`, the program that it built writes nothing. Any other build has no recorder at all.
    let has_recorder = || fs::read(project.program()).unwrap().windows(13).any(|text| text == b"cannot record");
    assert!(has_recorder());
    project.command(project.program()).arg("5").ok().lacks("tune:");

    let calls = project.read("tuning/calls.toml");
    record("-- 100 wrong").fails().says("failed").says("any earlier recording stays");
    record("").fails().says("launched no `#[tunable]` function");
    assert_eq!(project.read("tuning/calls.toml"), calls);

    project.tune("").ok().says("2 configurations in 2 regions");
    project.cargo("run -- 100").env("TUNE_MODE", "locked").ok().says("true false");
    assert!(!has_recorder());

    let simulator = Simulator::default();
    record("--add -- 64").envs(simulator.variables()).env("TUNE_DEVICE", "cuda").ok().says("2 workloads");
    assert!(project.read("tuning/calls.toml").contains("n = 64"));
}

/// Each folder `fixtures/calls-*` is a program as a release left it. None of its files may ever be edited.
#[test]
fn recorded_calls_of_every_format_open_and_their_results_stay_fresh() {
    for fixture in fixtures::named("calls-") {
        let project = Project::new("released_calls");
        fs::remove_file(project.root().join("build.rs")).unwrap();
        project.command("cp").arg("-R").arg(fixture.join(".")).arg(".").ok();
        project.tune("check").ok().says("the cache of 2 functions").lacks("warning");
    }
}
