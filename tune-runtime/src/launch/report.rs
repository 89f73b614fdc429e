//! Puts a choice into words, for `explain` and for `TUNE_LOG`.

use super::candidates::{Candidates, Request};
use super::choose::{Choice, Chooser, ReasonedChoice};
use super::explain::Match;
use super::table::TargetId;
use super::variants::Compiled;
use super::verified::{Coverage, coverage};
use crate::{Device, Result};
use std::collections::BTreeSet;
use std::io::Write;
use std::ptr::from_ref;
use std::sync::LazyLock;
use tune_core::variables::Variable;

static IS_LOGGING: LazyLock<bool> = LazyLock::new(|| Variable::Log.value().is_some_and(|value| value != "0"));

/// The choices that `TUNE_LOG` has printed.
#[derive(Default)]
pub struct Log(BTreeSet<LoggedChoice>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LoggedChoice {
    target: TargetId,
    candidate: usize,
    case_address: Option<usize>,
    region: Option<&'static str>,
    coverage: Coverage,
}

impl Log {
    /// Prints a choice, if `TUNE_LOG` asks and it has not been printed.
    #[inline]
    pub fn print_once(&mut self, chooser: &mut Chooser, request: &Request, choice: &Choice) -> Result<()> {
        let logged = || LoggedChoice {
            target: TargetId::new(chooser.candidates.function, chooser.candidates.target),
            candidate: choice.candidate,
            case_address: choice.row.map(|row| from_ref(row.case).addr()),
            region: choice.row.and_then(|row| row.region).map(|region| region.sizes),
            coverage: coverage(&chooser.candidates, request, choice.candidate),
        };
        if *IS_LOGGING && self.0.insert(logged()) {
            let reasoned = chooser.choose_with_reasons(request)?;
            let line = format!("tune: {}\n", describe(&chooser.candidates, request, &reasoned));
            let _ = std::io::stderr().write_all(line.as_bytes());
        }
        Ok(())
    }
}

pub fn describe(candidates: &Candidates, request: &Request, reasoned: &ReasonedChoice) -> String {
    let device = request.device;
    let (function, candidate) = (candidates.function, &candidates[reasoned.choice.candidate]);
    let name = function.label(candidates.target.types);
    let constants = function.show(candidate.constants.as_deref().unwrap_or_default());
    let tuning = describe_tuning(device, &reasoned.choice);
    let mut text = format!("{name} on {device}: {constants}\n  {tuning}");
    if let Some(sizes) = reasoned.choice.row.and_then(|row| row.case.range.as_ref()?.unmeasured) {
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
            let pair = |(name, size)| format!("{name} = {size}");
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
fn describe_tuning(device: &Device, choice: &Choice) -> String {
    let Some(row) = choice.row else {
        return match choice.matched {
            Match::Default => "not tuned: the default".into(),
            _ => "not tuned: a last resort, the least demanding configuration that is valid".into(),
        };
    };
    let region = row.region.map(|region| format!(", in the region {}", region.sizes)).unwrap_or_default();
    let (workload, devices, kind) = (format!("{}{region}", row.case.workload), row.group.tuned_on, device.kind());
    match choice.matched {
        Match::Device if row.region.is_some() => format!("tuned on this device for {workload}"),
        Match::Device => format!("tuned on this device for {workload}, which took {:.1?}", row.time()),
        Match::Architecture => {
            format!("not tuned on this device; tuned on the same architecture ({devices}) for {workload}")
        }
        _ => format!("not tuned on this device; least bad across tuned {kind}s ({devices}) for {workload}"),
    }
}
