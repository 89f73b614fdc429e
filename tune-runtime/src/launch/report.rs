//! Puts a choice into words, for `explain` and for `TUNE_LOG`.

use super::candidates::{Candidates, Request};
use super::choose::{CheckedChoice, Chooser, ReasonedChoice};
use super::explain::{Explanation, Match};
use super::table::TargetId;
use super::variants::Compiled;
use super::verified::{Coverage, coverage};
use crate::{Device, Result};
use std::collections::BTreeSet;
use std::io::Write;
use std::ptr::from_ref;
use std::sync::LazyLock;
use std::time::Duration;
use tune_core::variables::Variable;

static IS_LOGGING: LazyLock<bool> = LazyLock::new(|| Variable::Log.value().is_some_and(|value| value != "0"));

#[inline]
pub fn is_logging() -> bool {
    *IS_LOGGING
}

/// The choices that `TUNE_LOG` has printed.
#[derive(Default)]
pub struct Log(BTreeSet<LoggedChoice>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LoggedChoice {
    target: TargetId,
    candidate: usize,
    /// The addresses of the row's workload and region.
    row: Option<(usize, usize)>,
    coverage: Coverage,
}

impl Log {
    /// Prints a choice, if `TUNE_LOG` asks and it has not been printed.
    #[inline]
    pub fn print_once(&mut self, chooser: &mut Chooser, request: &Request, choice: &CheckedChoice) -> Result<()> {
        let logged = || LoggedChoice {
            target: TargetId::new(chooser.candidates.function, chooser.candidates.target),
            candidate: choice.candidate,
            row: choice.row.map(|row| (from_ref(row.workload).addr(), from_ref(row.region).addr())),
            coverage: coverage(&chooser.candidates, request, choice.candidate),
        };
        if is_logging() && self.0.insert(logged()) {
            let reasoned = chooser.choose_with_reasons(request)?;
            let line = format!("tune: {}\n", describe(&chooser.candidates, request, &reasoned));
            let _ = std::io::stderr().write_all(line.as_bytes());
        }
        Ok(())
    }
}

/// What `explain` gives for a choice. `params` makes the function's `Params` of its constants.
pub fn explanation<P>(
    candidates: &Candidates,
    request: &Request,
    reasoned: &ReasonedChoice,
    params: fn(&[i64]) -> P,
) -> Explanation<P> {
    let CheckedChoice { candidate, matched, row } = reasoned.choice;
    let (candidate, time_ns) = (&candidates[candidate], row.map_or(0, |row| row.time_ns));
    Explanation {
        params: params(candidate.constants.as_deref().unwrap_or_default()),
        matched,
        workload: row.map(|row| row.workload.text),
        region: row.and_then(|row| row.region.sizes),
        time: (time_ns > 0).then(|| Duration::from_nanos(time_ns)),
        form: candidate.compiled.as_ref().map(|compiled| compiled.origin.form).unwrap_or_default(),
        refusal: None,
        text: describe(candidates, request, reasoned),
    }
}

fn describe(candidates: &Candidates, request: &Request, reasoned: &ReasonedChoice) -> String {
    let device = request.device;
    let (function, candidate) = (candidates.function, &candidates[reasoned.choice.candidate]);
    let name = function.label(candidates.target.types);
    let constants = function.show(candidate.constants.as_deref().unwrap_or_default());
    let tuning = describe_tuning(device, &reasoned.choice);
    let mut text = format!("{name} on {device}: {constants}\n  {tuning}");
    if let Some(sizes) = reasoned.choice.row.and_then(|row| row.workload.unmeasured) {
        text += &format!("\n  the range was measured only in part, and not at {sizes}");
    }
    if let Some(Compiled { variant, origin, .. }) = &candidate.compiled {
        text += &match function.show_variant(variant, candidates.target.types) {
            variant if variant.is_empty() => format!("\n  {origin}"),
            variant => format!("\n  for {variant}, {origin}"),
        };
    }
    match coverage(candidates, request, reasoned.choice.candidate) {
        Coverage::Within => {}
        Coverage::Beyond(calls) => {
            let pair = |((_, name), size): (&(usize, &str), &i64)| format!("{name} = {size}");
            let show =
                |sizes: &'static [i64]| function.sizes.iter().zip(sizes).map(pair).collect::<Vec<_>>().join(", ");
            let calls = calls.into_iter().map(show).collect::<Vec<_>>().join("; or ");
            text += &format!("\n  this call is beyond the sizes that were verified, which go up to {calls}");
        }
        Coverage::Nowhere => text += "\n  these constants were verified nowhere",
    }
    for reason in &reasoned.passed_over {
        text += &format!("\n  an earlier choice was passed over: {}", candidates.describe(reason));
    }
    text
}

/// Where the constants were tuned, if anywhere.
fn describe_tuning(device: &Device, choice: &CheckedChoice) -> String {
    let Some(row) = choice.row else {
        return match choice.matched {
            Match::Default => "not tuned: the default".into(),
            _ => "not tuned: a last resort, the least demanding configuration that is valid".into(),
        };
    };
    let region = row.region.sizes.map(|sizes| format!(", in the region {sizes}")).unwrap_or_default();
    let (workload, devices, kind) = (format!("{}{region}", row.workload.text), row.group.tuned_on, device.kind());
    match choice.matched {
        Match::Device if row.region.sizes.is_some() => format!("tuned on this device for {workload}"),
        Match::Device => {
            format!("tuned on this device for {workload}, which took {:.1?}", Duration::from_nanos(row.time_ns))
        }
        Match::Architecture => {
            format!("not tuned on this device; tuned on the same architecture ({devices}) for {workload}")
        }
        _ => format!("not tuned on this device; least bad across tuned {kind}s ({devices}) for {workload}"),
    }
}
