//! `cargo tune export` and `cargo tune report`, on one package whose names and logs would do harm as markup or code.

use serde_json::{Value, json};
use std::collections::BTreeMap;
use tune_tests::{Project, Run, schema};

const MARKUP: &str = "</pre><img src=x onerror=document.title=1>&amp;";

const KERNELS: &str = "
__kernel void copy(uint n, __global const float *x, __global float *y) {
    size_t i = get_global_id(0);
    if (i < n) y[i] = FORM;
}
";

const MAIN: &str = r#"
#[tunable(
    opencl = "copy.cl",
    params(GROUP = [16, 64], FORM = ["x[i]", "-x[i]", "MARKUP"]),
    default(FORM = "x[i]"),
    define(TWICE = 2 * GROUP),
    require(FORM == "x[i]" || GROUP == 16),
    workload(n = 64),
    workload(n = 4096),
)]
fn copy(queue: &Queue, n: u32, #[len(n)] x: &Buffer<f32>, #[len(n)] #[out] y: &mut Buffer<f32>) -> Result<()> {
    unsafe { launch!(copy(n, x, y), global = n, local = GROUP) }
}

#[tunable(
    name = "odd-é",
    opencl = "copy.cl",
    options = ["-DQUOTED=*/??/\\é"],
    types(T = [f32]),
    params(new = [64], FORM = ["x[i]"], order = [-1]),
    require(n % new == 0),
    workload(n = 64),
)]
fn whole<T: Scalar>(queue: &Queue, n: u32, #[len(n)] x: &Buffer<T>, #[len(n)] #[out] y: &mut Buffer<T>) -> Result<()> {
    unsafe { launch!(copy(n, x, y), global = n, local = new) }
}
"#;

const LOOK_UP: &str = r#"
#include "tuned.h"
#include "tuned.h"
#include <stdio.h>
int main(int count, char **words) {
    const char *device = words[count - 1];
    const tune_copy_row *small = tune_copy_find("opencl", device, 500), *large = tune_copy_find("opencl", device, 520);
    const tune_odd_u00e9_row *whole = tune_odd_u00e9_find("opencl", device, "f32", 64);
    printf("%s %lld %lld %s\n", small->about.workload, small->GROUP, small->TWICE, small->FORM);
    printf("%s %lld %llu\n", large->about.workload, large->GROUP, large->about.time_ns);
    printf("%lld %s\n%s", whole->new_, whole->about.options, whole->about.defines);
    return tune_copy_find("opencl", "another", 64) || tune_copy_find("cuda", device, 64)
        || tune_odd_u00e9_find("opencl", device, "f64", 64) || tune_odd_u00e9_find("opencl", device, "f32", 65);
}
"#;

/// Says what the browser made of the page.
const PROBE: &str = "<script>addEventListener('load', () => {
    const all = selector => [...document.querySelectorAll(selector)];
    all('details').forEach(details => details.open = true);
    document.body.textContent = JSON.stringify({
        title: document.title,
        foreign: all('img, link, iframe, script, [src]').length - 1 + performance.getEntriesByType('resource').length,
        overflow: document.documentElement.scrollWidth > innerWidth,
        dead_links: all('a').filter(link => !document.querySelector(link.hash)).length,
        charts: all('svg').filter(svg => svg.getBoundingClientRect().height > 100).length,
        points: all('#result-0 circle').length,
        text: document.body.innerText,
    });
})</script>";

fn package() -> Project {
    let project = Project::new("export");
    project.write("src/main.rs", MAIN.replace("MARKUP", MARKUP)).write("copy.cl", KERNELS);
    project
}

#[test]
fn results_are_exported_and_reported() {
    let project = package();
    project.tune("export --format csv").fails().says("the cache has no fresh results");
    project.tune("").ok();
    let winners = project.winners();
    t4_passes_the_schema(&project, &winners[1]);
    csv_keeps_text_as_text(&project);
    the_header_finds_the_winners(&project, &winners);
    project.tune("report -o page.html").ok();
    assert!(
        project.read("page.html").contains("&lt;/pre&gt;&lt;img src=x") && !project.read("page.html").contains("<img")
    );

    project.tune("clean").ok();
    project.tune("export copy --format csv").ok().says("only the best are known").says(",ok,");
    project.tune("report").ok();
    assert!(project.read("tune-report.html").contains("journal does not have this search"));
    project.edit("src/main.rs", "workload(n = 4096)", "workload(n = 8192)");
    project.tune("export --format c").ok().says("1 stale entry is left out").says("n=64").lacks("n=4096");
}

fn t4_passes_the_schema(project: &Project, winner: &Value) {
    project.tune("export -o t4.json").fails().says("there are 3:").says("with n=4096");
    project.tune("export -o t4.json --device absent").fails().says("no results match");
    project.tune("export copy --workload n=4096 -o t4.json").ok();
    let results = schema::t4_results(&project.root().join("t4.json"));
    assert_eq!(results.iter().filter(|row| row["correctness"] == 0).count(), 2, "those that failed at n = 64");
    let row = results.iter().find(|row| row["configuration"] == winner["params"]).unwrap();
    assert_eq!(
        row["measurements"][0],
        json!({"name": "time", "value": winner["time_ns"].as_f64().unwrap() / 1e6, "unit": "ms"})
    );

    project.tune("export --format t4 -o all").ok();
    let mut files: Vec<_> = project.root().join("all").read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    files.sort();
    let mut verdicts: Vec<_> = schema::t4_results(&files[0]).iter().map(|row| row["invalidity"].to_string()).collect();
    verdicts.sort();
    assert_eq!((files.len(), verdicts.join(" ")), (3, r#""compile" "correct" "correct" "correctness""#.into()));
    project.tune("replay").arg(&files[0]).ok().says("tried 4 of 4 configurations; 2 failed");
}

fn csv_keeps_text_as_text(project: &Project) {
    project.tune("export -o all.csv").ok();
    let mut reader = csv::Reader::from_path(project.root().join("all.csv")).unwrap();
    let rows: Vec<BTreeMap<String, String>> = reader.deserialize().map(Result::unwrap).collect();
    let with = |column: &str, value: &str| rows.iter().find(|row| row[column] == value).unwrap();
    assert_eq!(with("FORM", "'-x[i]")["status"], "wrong");
    assert_eq!([&with("FORM", MARKUP)["status"], &with("FORM", MARKUP)["time_ns"]], ["compile", ""]);
    assert!(with("FORM", MARKUP)["detail"].contains("copy.cl:4"));
    assert_eq!(
        ["order", "param.order", "type", "GROUP"].map(|column| &with("function", "odd-é")[column]),
        ["1", "-1", "f32", ""]
    );
    assert_eq!(rows.iter().filter(|row| row["winner"] == "true").count(), 3);
}

fn the_header_finds_the_winners(project: &Project, winners: &[Value]) {
    project.write("main.c", LOOK_UP).tune("export -o tuned.h").ok();
    let [small, large] = [0, 1].map(|at| winners[at]["params"]["GROUP"].as_i64().unwrap());
    let expected = format!(
        "n=64 {small} {} x[i]\nn=4096 {large} {}\n64 -DQUOTED=*/??/\\é\n\
         #define T float\n#define new 64\n#define FORM x[i]\n#define order -1\n",
        2 * small,
        winners[1]["time_ns"]
    );
    let label = tune_engine::Device::find("opencl").unwrap().name().to_owned();
    let id = format!("opencl-{}", winners[0]["device"].as_str().unwrap());
    for (compiler, language, device) in [("cc", "-std=c99", label), ("c++", "-std=c++11", id)] {
        let strict = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"];
        project.command(compiler).args(strict).args([language, "main.c", "-o", "main"]).ok();
        assert_eq!(project.command(project.root().join("main")).arg(device).ok().stdout, expected);
    }
}

#[test]
#[ignore = "slow: `scripts/test-slow` runs it"]
fn a_browser_shows_the_search_on_the_page() {
    let project = package();
    project.tune("").ok();
    let winner = &project.winners()[0];
    project.tune("report -o page.html").ok();
    project.write("probed.html", project.read("page.html") + PROBE);
    let mut chromium = project.command("chromium");
    // It has no sandbox for root, and the page must need no network.
    chromium.args(["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]);
    chromium.args(["--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=600,800", "--user-data-dir=browser"]);
    let dom = chromium.arg(project.root().join("probed.html")).ok().stdout;
    let body = dom.split_once("<body>").unwrap().1.split_once("</body>").unwrap().0;
    let mut seen: Value =
        serde_json::from_str(&body.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")).unwrap();
    let text = seen["text"].take();
    assert_eq!(
        seen,
        json!({"title": "Tuning report", "foreign": 0, "overflow": false, "dead_links": 0, "charts": 6, "points": 2, "text": null})
    );
    let winner = format!("Winner: GROUP={} FORM=\"x[i]\"", winner["params"]["GROUP"]);
    for part in
        [MARKUP, &winner, "odd-é<f32>", "Which parameters matter", "1 failed to compile", "copy.cl:4", "and should be"]
    {
        assert!(text.as_str().unwrap().contains(part), "no `{part}` in {text}");
    }
}

/// It is C as well as OpenCL C. Its own `WIDTH` is not the one that is tuned.
const REPLACED: &str = r#"#define WIDTH 1
#include "pair.h"
enum { SCALE = 2 };
static int width(void) { Pair pair = {WIDTH, SCALE}; return pair.a * pair.b; }
__kernel void set(__global int *y) { y[0] = width() + OTHER; }
"#;

const REPLACING: &str = r#"
#[tunable(opencl = "set.cl", params(WIDTH = [8], OTHER = [100], UNSEEN = [1]), replace(WIDTH), hide(UNSEEN), workload(n = 1), workload(n = 64))]
fn set(queue: &Queue, n: u32, #[len(n)] #[fill(0)] y: &mut Buffer<i32>) -> Result<()> {
    unsafe { launch!(set(y), global = 1) }
}
"#;

const PRINT_SOURCE: &str = r#"#include "tuned.h"
#include "other.h"
#include <stdio.h>
int main(int count, char **words) {
    const tune_set_row *row = tune_set_find("opencl", tune_set_rows[0].about.device, 1);
    const tune_other_row *other = tune_other_find("opencl", row->about.device_name, 1);
    if (words[count - 1][0] == 'd') fputs(row->about.defines, stdout);
    else printf("%s%s", row->about.program.constants, row->about.program.source);
    return strcmp(row->about.workload, "n=1") || strcmp(other->about.workload, "n=64")
        || sizeof tune_set_rows != 2 * sizeof *row;
}
"#;

#[test]
fn a_row_makes_the_tuned_program_of_a_kernel_that_defines_a_parameter_itself() {
    let project = Project::new("export-replace");
    // It is longer than a string literal may be.
    let pair = format!(
        "#ifndef PAIR\n#define PAIR\ntypedef struct {{ int a, b; }} Pair;\n{}#endif\n",
        "// é ??/ \"\n".repeat(500)
    );
    project.write("set.cl", REPLACED).write("pair.h", pair);
    project.write("src/main.rs", REPLACING.to_owned() + &REPLACING.replace("fn set", "fn other")).tune("").ok();
    project.tune("export set -o tuned.h").ok();
    project.tune("export other --workload n=64 -o other.h").ok();
    project.write("print.c", PRINT_SOURCE);
    for (compiler, language) in [("cc", "-std=c99"), ("c++", "-std=c++11")] {
        project
            .command(compiler)
            .args([language, "-Wall", "-Wextra", "-pedantic", "-Werror", "print.c", "-o", "print"])
            .ok();
    }
    let printed = |what| project.command(project.root().join("print")).arg(what).ok().stdout;
    for program in [printed("defines") + REPLACED, printed("program")] {
        project.write("run.c", program + "\n#undef set\nint main(void) { int y; set(&y); return y; }\n");
        project.command("cc").args(["-D__kernel=", "-D__global=", "run.c", "-o", "run"]).ok();
        assert_eq!(project.command(project.root().join("run")).run().code, Some(116));
    }
}
