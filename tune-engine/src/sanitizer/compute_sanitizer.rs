//! NVIDIA's compute-sanitizer: its options and its log.

use super::report::{Finding, Hazard, LogReport, Place};
use crate::pool::WorkerCommand;
use std::path::Path;

/// Its tools, of which one runs at a time. The others assume that memcheck finds nothing, so that is first.
pub const TOOLS: [&str; 3] = ["memcheck", "racecheck", "synccheck"];

/// Begins each line of the log.
const PREFIX: &str = "=========";

/// `worker` under one of the [`TOOLS`].
pub fn wrap(program: &Path, tool: &str, worker: &WorkerCommand, log: &Path) -> WorkerCommand {
    // In this name `%` begins a placeholder.
    let log = log.to_string_lossy().replace('%', "%%");
    let mut options = vec![
        ["--tool", tool],
        ["--log-file", &log],
        ["--target-processes", "application-only"],
        ["--show-backtrace", "device"],
        // By default it gives the worker 10 s to open the GPU. The caller has a limit of its own.
        ["--launch-timeout", "0"],
    ];
    if tool == "memcheck" {
        // Without padding, a read past one buffer may land in the next. A call that fails is the worker's to report.
        options.extend([["--padding", "4096"], ["--report-api-errors", "no"]]);
    }
    options.into_iter().flatten().fold(WorkerCommand::new(program), WorkerCommand::arg).running(worker)
}

/// NVRTC's `options`, with the one that makes it record source lines.
pub fn with_lines(options: &str) -> String {
    let gives_lines = |option| matches!(option, "-lineinfo" | "--generate-line-info" | "-G" | "--device-debug");
    if options.split_whitespace().any(gives_lines) { options.into() } else { format!("{options} -lineinfo") }
}

/// Reads the log of a run that has ended. A message has a heading, and then details that are indented.
pub fn parse(log: &str) -> LogReport {
    let (mut report, mut has_summary) = (LogReport::default(), false);
    let mut lines = log.lines().filter_map(|line| line.trim_start().strip_prefix(PREFIX)).peekable();
    while let Some(heading) = lines.next().map(str::trim) {
        let details: Vec<&str> = std::iter::from_fn(|| lines.next_if(|line| line.starts_with("   "))).collect();
        if heading.contains(" SUMMARY: ") {
            has_summary = true;
        } else if let Some(hazard) = hazard(heading, &details) {
            let places = [heading].into_iter().chain(details.iter().copied()).filter_map(place).collect();
            report.add(Finding { hazard, message: message(hazard, heading, &details), places });
        } else if !(heading.is_empty() || heading == "COMPUTE-SANITIZER" || heading.starts_with("Program hit")) {
            report.trouble.get_or_insert(format!("compute-sanitizer says: {heading}"));
        }
    }
    if !has_summary {
        report.trouble.get_or_insert("compute-sanitizer ended without its summary".into());
    }
    report
}

/// The kind of a kernel's fault; `None` for any other message.
fn hazard(heading: &str, details: &[&str]) -> Option<Hazard> {
    let names_thread = details.iter().any(|detail| detail.trim_start().starts_with("by thread"));
    match heading {
        _ if heading.contains("Race reported between") => Some(Hazard::Race),
        _ if heading.starts_with("Barrier error") => Some(Hazard::Barrier),
        _ if !names_thread => None,
        _ if heading.contains(" read of size") => Some(Hazard::Read),
        _ if heading.contains(" write of size") || heading.contains(" atomic of size") => Some(Hazard::Write),
        _ => Some(Hazard::Other),
    }
}

fn message(hazard: Hazard, heading: &str, details: &[&str]) -> String {
    if hazard == Hazard::Race {
        // The heading is mostly the kernel's signature.
        let has_read = heading.contains("Read access") || details.iter().any(|detail| detail.contains("Read access"));
        return format!("{} data race in shared memory", if has_read { "Read-write" } else { "Write-write" });
    }
    let causes = ["out of bounds", "misaligned"];
    match causes.into_iter().find(|cause| details.iter().any(|detail| detail.ends_with(cause))) {
        Some(cause) => format!("{heading}, {cause}"),
        None => heading.into(),
    }
}

/// Reads `at scale(float *)+0x70 in k.cu:6`, or the `at 0x70 in k.cu:6:scale(float *)` of older versions.
fn place(line: &str) -> Option<Place> {
    let (_, rest) = line.split_once(" in ")?;
    rest.match_indices(':').find_map(|(colon, _)| {
        let number = rest[colon + 1..].split([':', ' ']).next()?;
        Some(Place { file: rest[..colon].into(), line: number.parse().ok()? })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(lines: &[&str]) -> LogReport {
        parse(&lines.iter().map(|line| format!("{PREFIX} {line}\n")).collect::<String>())
    }

    #[test]
    fn each_tools_findings_have_their_lines() {
        let report = parsed(&[
            "COMPUTE-SANITIZER",
            "Invalid __global__ read of size 4 bytes",
            "    at ns::load(const float *)+0x90 in default_program:40",
            "    by thread (1,0,0) in block (0,0,0)",
            "    Access to 0x7f00 is out of bounds",
            "    and is 1 bytes after the nearest allocation at 0x7e00 of size 256 bytes",
            "        Device Frame: ns::k(float *)+0x30 in k.cl:7",
            "",
            "Invalid __shared__ write of size 8 bytes",
            "    at 0xd80 in C:/my app/k.cu:16:void ns::k<4>(float *)",
            "    by thread (1,0,0) in block (0,0,0)",
            "    Address 0x404 is misaligned",
            "",
            "Warning: Race reported between Write access at k(int *)+0x90 in k.cu:41",
            "    and Read access at k(int *)+0x100 in k.cu:51 [508 hazards]",
            "",
            "Barrier error detected. Divergent thread(s) in warp",
            "    at k(int *, int)+0xf0 in k.cu:79",
            "    by thread (37,0,0) in block (0,0,0)",
            "",
            "ERROR SUMMARY: 4 errors",
        ]);
        let found: Vec<String> = report.findings.iter().map(|it| format!("{}, {it}", it.hazard)).collect();
        let expected = [
            "bad read, default_program:40 and k.cl:7: Invalid __global__ read of size 4 bytes, out of bounds",
            "bad write, C:/my app/k.cu:16: Invalid __shared__ write of size 8 bytes, misaligned",
            "race, k.cu:41 and k.cu:51: Read-write data race in shared memory",
            "divergent barrier, k.cu:79: Barrier error detected. Divergent thread(s) in warp",
        ];
        assert_eq!((found, report.trouble), (expected.map(String::from).into(), None));
    }

    #[test]
    fn only_a_run_that_it_followed_to_the_end_is_clean() {
        assert!(parsed(&["COMPUTE-SANITIZER", "ERROR SUMMARY: 0 errors"]).is_clean());
        assert!(
            parsed(&["COMPUTE-SANITIZER", "RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)"]).is_clean()
        );
        for lines in [
            &[][..],
            &["COMPUTE-SANITIZER"],
            &["Error: Device not supported", "", "ERROR SUMMARY: 1 error"],
            &["Internal Sanitizer Error: it didn't track the launch", "ERROR SUMMARY: 0 errors"],
        ] {
            let report = parsed(lines);
            assert!(report.findings.is_empty() && report.trouble.is_some(), "{lines:?}");
        }
    }
}
