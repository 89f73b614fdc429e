//! Says what came of the rows: a table, then each fault or obstacle once, and the command's verdict.

use super::rows::{Origin, Row, Status};
use crate::project::shown;
use crate::shell;
use anyhow::{Result, bail};
use std::fmt::Write;
use tune_engine::sanitizer::{Finding, Place};

pub(super) fn print(rows: &[Row]) -> Result<()> {
    let header = ["function", "device", "row", "output", "sanitizer", "params"];
    let cells = |row: &Row| {
        let origin = match row.origin {
            Origin::Device => "own".into(),
            Origin::Architecture => format!("any {}", row.device.architecture),
            Origin::Kind => format!("any {}", row.device.kind),
            Origin::Default => "default".into(),
            Origin::LastResort => "last resort".into(),
        };
        let (output, sanitizer) = (cell(row.output.as_ref(), "right"), cell(row.sanitizer.as_ref(), "clean"));
        vec![row.instance.label(), row.device.id(), origin, output, sanitizer, params(row)]
    };
    shell::print(shell::table(&header, rows.iter().map(cells)))?;
    explain(rows);
    Ok(())
}

fn params(row: &Row) -> String {
    row.tunable.function.config_text(&row.config)
}

fn cell(status: Option<&Status>, passed: &str) -> String {
    match status {
        None => "-".into(),
        Some(Status::Passed) => passed.into(),
        Some(Status::SelfConsistent) => "is the reference".into(),
        Some(Status::Wrong(_)) => "WRONG".into(),
        Some(Status::Faulty { findings, .. }) => findings[0].hazard.to_string().to_uppercase(),
        Some(Status::NotLaunched(_)) => "not launched".into(),
        Some(Status::Skipped(_) | Status::Unchecked(_)) => "not checked".into(),
    }
}

/// One thing to say, and the rows that it is true of.
struct Remark<'a> {
    status: &'a Status,
    text: String,
    first: &'a Row<'a>,
    others: usize,
}

/// A fault in a kernel is often in all its rows, so what repeats within a function is said once.
fn explain(rows: &[Row]) {
    let mut remarks: Vec<Remark> = Vec::new();
    for row in rows {
        let mut texts = Vec::new();
        for status in row.statuses() {
            let text = match status {
                Status::Passed | Status::SelfConsistent => continue,
                Status::Faulty { findings, .. } => findings.iter().map(|finding| show(finding, row)).collect(),
                Status::Wrong(text) | Status::NotLaunched(text) | Status::Skipped(text) | Status::Unchecked(text) => {
                    text.clone()
                }
            };
            if texts.contains(&text) {
                continue;
            }
            texts.push(text.clone());
            match remarks.iter_mut().find(|known| std::ptr::eq(known.first.tunable, row.tunable) && known.text == text)
            {
                Some(known) => known.others += 1,
                None => remarks.push(Remark { status, text, first: row, others: 0 }),
            }
        }
    }
    for Remark { status, text, first, others } in remarks {
        let config = Some(params(first)).filter(|config| !config.is_empty()).map(|config| format!(" ({config})"));
        let name = format!("`{}`{}", first.instance.label(), config.unwrap_or_default());
        let text = match others {
            0 => text,
            _ => format!("{text}\nnote: the same goes for {}", shell::counted(others, "other row", "other rows")),
        };
        match status {
            Status::Faulty { arguments, .. } => {
                let arguments = arguments.iter().filter(|it| !it.is_empty()).map(|it| format!(" with {it}"));
                shell::error(format_args!("{name} fails the sanitizer{}{text}", arguments.collect::<String>()));
            }
            Status::Wrong(_) => shell::error(format_args!("{name} is wrong: {text}")),
            Status::Unchecked(_) => shell::error(format_args!("{name} could not be checked: {text}")),
            Status::Skipped(_) => shell::warn(format_args!("{name} is not checked: {text}")),
            Status::NotLaunched(_) => shell::status("Note", format_args!("{name} is not launched: {text}")),
            Status::Passed | Status::SelfConsistent => {}
        }
    }
}

/// A finding, and each line of the kernel that it names.
fn show(finding: &Finding, row: &Row) -> String {
    let mut text = format!("\n  {}: {}", finding.hazard, finding.message);
    for Place { file, line } in &finding.places {
        let path = row.tunable.root.join(file);
        let _ = match std::fs::read(&path) {
            Ok(source) => {
                let source = String::from_utf8_lossy(&source);
                let code = source.lines().nth(*line as usize - 1).unwrap_or_default().trim();
                write!(text, "\n    --> {}:{line}: {code}", shown(&path))
            }
            Err(_) => write!(text, "\n    --> {file}:{line}"),
        };
    }
    text
}

/// Fails unless every check that applies was made and passed.
pub(super) fn conclude(rows: &[Row]) -> Result<()> {
    let count = |test: &dyn Fn(&Status) -> bool| rows.iter().filter(|row| row.statuses().any(test)).count();
    let (wrong, unchecked) = (count(&Status::is_wrong), count(&|status| matches!(status, Status::Unchecked(_))));
    let passed = rows
        .iter()
        .filter(|row| row.statuses().all(|status| matches!(status, Status::Passed | Status::SelfConsistent)))
        .count();
    let total = shell::counted(rows.len(), "row", "rows");
    let mut faults = Vec::new();
    faults.extend((wrong > 0).then(|| format!("{wrong} of {total} failed")));
    faults.extend((unchecked > 0).then(|| format!("{unchecked} of {total} could not be checked")));
    for alternatives in rows.chunk_by(Row::is_alternative_to).filter(|rows| rows.iter().all(Row::is_not_launched)) {
        let Row { instance, device, .. } = &alternatives[0];
        let (function, device) = (instance.label(), device.id());
        faults.push(format!("`{function}` has no row that {device} can launch, and a last resort is not checked"));
    }
    if !faults.is_empty() {
        bail!("{}", faults.join("; "));
    }
    if passed == 0 {
        bail!("no row was checked");
    }
    shell::status("Verified", format_args!("{passed} of {total}"));
    Ok(())
}
