//! When an entry is fresh, and what becomes of a file that is not as it was written.

use serde_json::json;
use tune_tests::{Project, Run, fixtures, samples};

fn is_fresh(project: &Project) -> Vec<bool> {
    project.winners().iter().map(|winner| winner["fresh"] == true).collect()
}

#[test]
fn only_what_affects_a_result_makes_it_stale() {
    let project = samples::scale("staleness");
    project.tune("check").fails().says("missing: `scale` for n=4096");
    project.tune("").ok().says("speed-up");
    let winner = &project.winners()[0];
    assert_eq!([&winner["function"], &winner["backend"]], ["scale", "opencl"]);
    assert_eq!((&winner["type"], &winner["workload"]), (&json!(null), &json!({"n": 4096})));
    assert!(winner["time_ns"].as_u64().unwrap() > 0 && winner["params"]["GROUP"].is_u64());
    project.tune("--device").arg(winner["device"].as_str().unwrap()).ok();

    let (main, kernel, header) = ("src/main.rs", "kernels/scale.cl", "kernels/factor.h");
    for (path, old, new, stays_fresh) in [
        (main, "params(GROUP = [16, 64]),", "params(\n  GROUP=[ 16,64, ] // Why not.\n),", true),
        (main, "// SAFETY", "/* Indeed. */ // SAFETY", true),
        (main, "#[tunable(", "/// Doubles.\n#[tunable(search(evals = 5),", true),
        (main, "4096", "1 << 12", true),
        (main, "workload(n = 4096),", "workload(n = 9), workload(n = 4096),", true),
        (main, "\n", "\r\n", true),
        (main, "use ", "\u{feff}use ", true),
        (kernel, "\n", "\r\n", true),
        (kernel, "#include", "\u{feff}#include", true),
        (kernel, "    ", "\t", true),
        (header, "\n", "", true),
        (kernel, "FACTOR * x[i]", "FACTOR /* Why? */ * // It's so.\n x[i]", true),
        (kernel, "#include \"factor.h\"", "/* One\n*/ #include \"factor.h\" /* and\ntwo. */", true),
        (header, "2.0f", "2.0f // Twice.", true),
        (kernel, "if (i < n)", "/* if (i < n) */", false),
        (kernel, "FACTOR * x[i]", "x[i] * FACTOR", false),
        (header, "2.0f", "3.0f", false),
        (main, "[16, 64]", "[16, 32, 64]", false),
        (main, "4096", "4097", false),
        (main, "global = n", "global = n + 1", false),
        (main, "#[out] ", "", false),
        (main, "#[len(n)] x", "#[len(n)] #[fill(1.0)] x", false),
        (main, "params(", "options = [\"-cl-mad-enable\"], params(", false),
        (main, "params(", "tolerance(rel = 0.1), params(", false),
        (main, "params(", "require(n > 0), params(", false),
    ] {
        let before = project.read(path);
        assert_eq!(is_fresh(project.edit(path, old, new)), [stays_fresh], "{new:?} in {path}");
        project.write(path, before);
    }
    project.tune("check").env("OCL_ICD_VENDORS", project.no_platforms()).ok();
}

#[test]
fn prune_drops_what_is_stale_and_nothing_else() {
    let project = samples::scale("pruned");
    project.edit("src/main.rs", "workload(", "workload(n = 64), workload(").tune("").ok();
    project.edit("src/main.rs", "workload(n = 64), ", "").tune("check").fails().says("stale: `scale` for n=64");
    project.tune("prune --dry-run").ok().says("1 entry");
    assert_eq!(is_fresh(&project), [false, true]);

    // With a kernel gone or an attribute half typed, everything would look stale.
    for (old, new) in [("scale.cl", "gone.cl"), ("params(", "parms(")] {
        project.edit("src/main.rs", old, new).tune("prune").fails().says(&new[..5]);
        project.edit("src/main.rs", new, old);
    }
    project
        .edit("src/main.rs", "fn main", "{ fn main")
        .tune("prune")
        .fails()
        .says("this is not valid Rust")
        .says("--> src/main.rs:");
    project.edit("src/main.rs", "{ fn main", "fn main").tune("prune").ok();
    assert_eq!(is_fresh(&project), [true]);
    project
        .edit("src/main.rs", "fn scale", "fn doubled")
        .tune("check")
        .fails()
        .says("tuning/scale belongs to no function");
    project.write("tuning/scale/notes.txt", "mine").tune("prune").ok();
    assert_eq!(project.cache_files("scale"), [project.root().join("tuning/scale/notes.txt")]);
}

#[test]
fn a_damaged_file_is_named_and_left_alone() {
    let project = samples::scale("damaged");
    project.tune("").ok();
    let path = &project.cache_files("scale")[0];
    let (name, good) = (path.file_name().unwrap().to_str().unwrap(), project.read(path));
    for (text, cause) in [
        (good.replace("[[entry]]", "<<<<<<< HEAD\n[[entry]]") + "=======\n>>>>>>> theirs\n", "merge-conflict marks"),
        (good[..good.find("time_ns").unwrap()].to_owned(), "is damaged"),
        (String::new(), "is damaged"),
        (good.replace("params = \"GROUP=", "params = \"GROUP=7"), "is not a configuration"),
        (good.replace("format = 3", "format = 4\nnovel = true"), "has format 4, newer than"),
    ] {
        project.write(path, &text);
        for command in ["", "--fresh", "check", "show", "prune"] {
            project.tune(command).fails().says(name).says(cause);
        }
        assert_eq!(project.read(path), text);
    }
    project.cargo("build").fails().says(name).says("has format 4");
    project.write(path, format!("\u{feff}{}", good.replace('\n', "\r\n"))).tune("check").ok();
}

#[test]
fn files_as_people_save_them_tune_and_run() {
    let project = samples::scale("as-saved");
    let kernel = samples::SCALE_KERNEL.replace("factor.h", "my factor.h").replace('\n', "\r\n");
    project.write("my kernels/scale é.cl", format!("\u{feff}// Größe → \"大\" \\n {{}} \"#\r\n{kernel}"));
    project.write("my kernels/my factor.h", b"// Latin-1: \xe9\r\n#define FACTOR \\\r\n 2.0f");
    project.edit("src/main.rs", "kernels/scale.cl", "my kernels/scale é.cl");
    project.cargo("run").ok().lacks("warning").says("tuned on this device");
}

/// Each folder `fixtures/format-*` is a package as a release left it. None of its files may ever be edited.
#[test]
fn every_released_format_opens_whole_and_fresh() {
    for fixture in fixtures::named("format-") {
        let project = Project::new(fixture.file_name().unwrap().to_str().unwrap());
        project.command("cp").arg("-R").arg(fixture.join(".")).arg(".").ok();
        project.tune("check").ok();
        let recorded: Vec<serde_json::Value> = serde_json::from_str(&project.read("winners.json")).unwrap();
        let now = project.winners();
        assert_eq!(now.len(), recorded.len());
        for (recorded, now) in recorded.iter().zip(&now) {
            recorded.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&now[key], value));
        }
        project.cargo("run").env("TUNE_MODE", "locked").ok().lacks("warning");
        // The cache has only the back end that was at hand, so the others' fingerprints are listed.
        let package = tune_project::package::Package::load(&project.root(), &|_| None);
        let problems = package.functions.iter().flat_map(|function| function.instances());
        let lines = problems.map(|one| {
            format!("{} {} {:?}\n", one.instance.label(), one.instance.backend, one.instance.format_1_fingerprints())
        });
        assert_eq!(lines.collect::<String>(), project.read("fingerprints.txt"));
    }
}
