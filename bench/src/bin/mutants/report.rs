//! Prints what the judge and the verifier made of the mutants.

use crate::judge::{Finding, Verdict};
use crate::mutant::Mutant;
use std::collections::BTreeMap;
use std::fmt;

/// What the verifier makes of a mutant.
pub enum Answer {
    /// With the reason.
    Rejected(String),
    /// With any warnings.
    Passed(Vec<String>),
    /// It neither passes nor is called wrong, for this reason. That does not count as a rejection.
    Unclear(String),
}

pub struct Tried {
    pub mutant: Mutant,
    pub verdict: Verdict,
    /// `None` if it was not verified.
    pub answer: Option<Answer>,
}

impl Tried {
    fn is_wrong(&self) -> bool {
        matches!(self.verdict, Verdict::Wrong(_))
    }

    fn is_subtle(&self) -> bool {
        matches!(self.verdict, Verdict::Wrong(Finding { is_workload: false, .. }))
    }

    fn is_rejected(&self) -> bool {
        matches!(self.answer, Some(Answer::Rejected(_)))
    }

    fn escapes(&self) -> bool {
        self.is_wrong() && self.answer.is_some() && !self.is_rejected()
    }
}

impl fmt::Display for Tried {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}\n    judge: ", self.mutant)?;
        match &self.verdict {
            Verdict::DoesNotCompile => write!(f, "does not compile")?,
            Verdict::Wrong(Finding { call, what, is_workload: true, .. }) => {
                write!(f, "at the workload {call}, {what}")?
            }
            Verdict::Wrong(Finding { call, what, after, .. }) => write!(f, "after {after} calls, at {call}, {what}")?,
            Verdict::NeverWrong(calls) => write!(f, "right in {calls:?} small, medium and large calls")?,
        }
        let said = match &self.answer {
            Some(Answer::Rejected(reason)) => format!("rejected: {reason}"),
            Some(Answer::Passed(warnings)) => format!("passed\n{}", warnings.join("\n")),
            Some(Answer::Unclear(reason)) => format!("unclear: {reason}"),
            None => return Ok(()),
        };
        write!(f, "\n    verifier: {}", said.trim_end().replace('\n', "\n        "))
    }
}

type Test = fn(&Tried) -> bool;

const COLUMNS: [(&str, Test); 7] = [
    ("made", |_| true),
    ("compile", |one| !matches!(one.verdict, Verdict::DoesNotCompile)),
    ("wrong", Tried::is_wrong),
    ("wrong at a workload", |one| one.is_wrong() && !one.is_subtle()),
    ("wrong and rejected", |one| one.is_wrong() && one.is_rejected()),
    ("escape", Tried::escapes),
    ("rejected, not found wrong", |one| !one.is_wrong() && one.is_rejected()),
];

pub fn print(all: &[Tried]) {
    list("Wrong, and not rejected", all, Tried::escapes);
    list("Not passed, though the judge found no failure", all, |one| {
        !one.is_wrong() && matches!(one.answer, Some(Answer::Rejected(_) | Answer::Unclear(_)))
    });
    table("rule", all, |mutant| format!("{:?}", mutant.edit.rule));
    table("function", all, |mutant| mutant.function.clone());
    share("of the wrong mutants that were verified", all, Tried::is_wrong);
    share("of those that are right at the workloads", all, Tried::is_subtle);
    let survivors =
        all.iter().filter_map(|one| if let Verdict::NeverWrong(calls) = one.verdict { Some(calls) } else { None });
    for (tier, name) in ["small", "medium", "large"].into_iter().enumerate() {
        let mut calls = Vec::from_iter(survivors.clone().map(|calls| calls[tier]));
        calls.sort_unstable();
        if let Some(least) = calls.first() {
            println!(
                "the judge's whole test has {} {name} calls in the median, and at least {least}",
                calls[calls.len() / 2]
            );
        }
    }
}

fn list(title: &str, all: &[Tried], test: Test) {
    println!("{title}: {}\n", all.iter().filter(|one| test(one)).count());
    all.iter().filter(|one| test(one)).for_each(|one| println!("{one}\n"));
}

fn table(title: &str, all: &[Tried], row_of: fn(&Mutant) -> String) {
    let mut rows = BTreeMap::<String, Vec<&Tried>>::new();
    all.iter().for_each(|one| rows.entry(row_of(&one.mutant)).or_default().push(one));
    println!("| {title:9} | {} |\n{}|", COLUMNS.map(|(name, _)| name).join(" | "), "|---".repeat(1 + COLUMNS.len()));
    for (name, row) in rows.into_iter().chain([("all".into(), all.iter().collect())]) {
        let cell =
            |(title, test): (&str, Test)| format!("{:1$}", row.iter().filter(|one| test(one)).count(), title.len());
        println!("| {name:9} | {} |", COLUMNS.map(cell).join(" | "));
    }
    println!();
}

/// Prints how many of the verified mutants that pass `test` were rejected.
fn share(what: &str, all: &[Tried], test: Test) {
    let verified = Vec::from_iter(all.iter().filter(|one| test(one) && one.answer.is_some()));
    let (rejected, count) = (verified.iter().filter(|one| one.is_rejected()).count(), verified.len());
    if count > 0 {
        println!("rejected, {what}: {rejected} of {count}, or {:.1}%", 100.0 * rejected as f64 / count as f64);
    }
}
