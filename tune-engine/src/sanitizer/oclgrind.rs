//! Oclgrind, a simulator of an OpenCL device: its options and its log.

use super::report::{Finding, Hazard, LogReport, Place};
use crate::pool::WorkerCommand;
use std::path::Path;

/// What a cache would call its device.
pub const NAME: &str = "oclgrind-simulator";
/// Its device's id, with the compute units that [`wrap`] asks for.
pub const ID: &str = "opencl-oclgrind-simulator-1cu";

/// A launch was checked against the limits of the device that it is meant for, so Oclgrind's must be out of the way.
const LIMITS: [(&str, u32); 4] = [
    ("--max-wgsize", 1 << 16),
    ("--local-mem-size", 1 << 28),
    ("--constant-mem-size", 1 << 28),
    ("--global-mem-size", 1 << 30),
];

/// `worker` under the `oclgrind` command. If it `is_quick`, only a launch's first and last group run.
pub fn wrap(program: &Path, worker: &WorkerCommand, log: &Path, is_quick: bool) -> WorkerCommand {
    let mut command = WorkerCommand::new(program).arg("--data-races").arg("--log").arg(log);
    // Several workers share the cores.
    for (option, value) in LIMITS.into_iter().chain([("--compute-units", 1), ("--num-threads", 1)]) {
        command = command.arg(option).arg(value.to_string());
    }
    // Oclgrind takes a switch as on if its variable is `1`. With CUDA's devices hidden, its own is the first.
    let command = command.env("OCLGRIND_QUICK", if is_quick { "1" } else { "0" }).env("OCLGRIND_INTERACTIVE", "0");
    command.env("CUDA_VISIBLE_DEVICES", "").running(worker)
}

/// Reads a log. A message has a heading, and then details that each begin with a tab.
pub fn parse(log: &str) -> LogReport {
    let mut report = LogReport::default();
    let mut lines = log.lines().peekable();
    while let Some(heading) = lines.next() {
        let details: Vec<&str> = std::iter::from_fn(|| lines.next_if(|line| line.starts_with('\t'))).collect();
        if heading.starts_with("OCLGRIND FATAL ERROR") {
            // It has met an instruction or a function that it does not simulate. The next line says which.
            let cause = details.first().or(lines.peek()).map_or("", |cause| cause.trim());
            report.trouble.get_or_insert(format!("Oclgrind cannot run it: {cause}"));
            break;
        }
        // Other lines are blank, or say that further messages are suppressed.
        if !details.is_empty() {
            // An address means nothing to the reader.
            let message = heading.split(" address 0x").next().unwrap_or(heading).replace(" at ", " in ");
            let places = details.into_iter().filter_map(place).collect();
            report.add(Finding { hazard: hazard(heading), message, places });
        }
    }
    report
}

fn hazard(heading: &str) -> Hazard {
    let kinds = [
        ("Invalid read", Hazard::Read),
        ("Invalid memory load", Hazard::Read),
        ("Invalid write", Hazard::Write),
        ("Invalid memory store", Hazard::Write),
        ("data race", Hazard::Race),
        ("divergence", Hazard::Barrier),
    ];
    kinds.into_iter().find(|(words, _)| heading.contains(words)).map_or(Hazard::Other, |(_, hazard)| hazard)
}

/// Reads `At line 12 (column 7) of kernels/k.cl:`.
fn place(detail: &str) -> Option<Place> {
    let (line, rest) = detail.trim().strip_prefix("At line ")?.split_once(' ')?;
    let file = rest.split_once("of ")?.1.strip_suffix(':')?;
    Some(Place { file: file.into(), line: line.parse().ok()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_that_many_work_items_have_is_found_once() {
        let read = |address| {
            format!(
                "\nInvalid read of size 4 at global memory address 0x{address}\n\tKernel: k\n\
                 \tAt line 15 (column 45) of my kernels/k.cl:\n\t  (source not available)\n\t\n"
            )
        };
        let race = |first, second| {
            format!(
                "\nRead-write data race at local memory address 0x4\n\tKernel: k\n\t\n\
                 \tAt line {first} (column 7) of k.cl:\n\t\n\tAt line {second} (column 1) of k.cl:\n\t\n"
            )
        };
        let end = "\nOclgrind: 1000 errors generated - suppressing further errors\n\n";
        let report = parse(&[read(10), race(2, 3), read(14), race(3, 2), end.into()].concat());
        let found: Vec<String> = report.findings.iter().map(|it| format!("{}, {it}", it.hazard)).collect();
        let expected = [
            "bad read, my kernels/k.cl:15: Invalid read of size 4 in global memory",
            "race, k.cl:2 and k.cl:3: Read-write data race in local memory",
        ];
        assert_eq!((found, report.trouble), (expected.map(String::from).into(), None));
    }

    #[test]
    fn what_it_cannot_simulate_is_neither_a_finding_nor_clean() {
        let report = parse("\nOCLGRIND FATAL ERROR (a.cpp:1)\nUnsupported instruction: freeze\n\tKernel: k\n\t\n");
        assert_eq!(report.trouble.as_deref(), Some("Oclgrind cannot run it: Unsupported instruction: freeze"));
        assert!(report.findings.is_empty() && parse("").is_clean());
    }
}
