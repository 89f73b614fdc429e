//! Verifies a configuration in calls other than the workloads, which are called *probes*: those that the problem draws,
//! those above the workloads' sizes, and those of the known faults and limits that are due.

use super::comparing::verify_program;
use super::dispute::all_differ;
use super::drawn::for_each_drawn;
use super::one_call::{Finding, Poisons, check_drawn, check_larger};
use super::reference::{SolvedWorkload, right_output};
use super::shrink::shrink;
use crate::poison::Poison;
use crate::problem::{Case, Depth};
use crate::tuner::interface::{Cause, Event, StepError, Verdict};
use crate::tuner::policy;
use crate::tuner::running::{CaseState, Context, Runner, SolvedCase, is_as_large, locked};
use std::collections::HashMap;
use std::time::Duration;
use tune_core::tuning::{Config, Fault, Value};

/// What came of one configuration's probes.
pub struct Probed {
    /// The calls in which it is right, other than the drawn ones.
    pub passed: Vec<Case>,
    /// In how many drawn calls it is right.
    pub drawn: usize,
    pub verdict: Verdict,
    /// Where it got as far as.
    pub stage: Stage,
}

/// The sort of call that gave a verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stage {
    Workloads,
    Drawn,
    /// A drawn call that has no right answer, and in which this configuration did harm. That may be the default.
    WithoutAnswer(Config),
    Larger,
}

impl Probed {
    /// For a configuration that did not get as far as the probes.
    pub fn before_probes(verdict: Verdict) -> Self {
        Self { passed: Vec::new(), drawn: 0, verdict, stage: Stage::Workloads }
    }

    /// The call in which it failed, if it did.
    pub fn failing_call(&self) -> Option<&Case> {
        if let Verdict::Wrong(seen) = &self.verdict { seen.call.as_ref() } else { None }
    }
}

/// A size that has been run, from which the cost of a larger one is foreseen.
#[derive(Clone, Copy)]
struct RunCost {
    bytes: u64,
    time: Duration,
}

impl RunCost {
    /// That of a case on which a run takes `on_device`. Its host functions count too.
    fn of(state: &CaseState, on_device: Duration) -> Self {
        Self { bytes: state.bytes(), time: state.run_time(on_device) + *locked(&state.host_time) }
    }
}

/// Verifies a configuration at the probes. `times` has its nanoseconds on each workload on which it has run.
pub fn run_probes(runner: &mut Runner, workloads: &[SolvedWorkload], config: &Config, times: &[Option<f64>]) -> Probed {
    let probed = Probed { stage: Stage::Drawn, ..Probed::before_probes(Verdict::Right) };
    let mut prober = Prober { runner, workloads, config, probed, largest_drawn: None, costs: HashMap::new() };
    let verdict = prober.all(times).err().unwrap_or(Verdict::Right);
    Probed { verdict, ..prober.probed }
}

/// What stands of a last resort's failure. Where no two configurations agree, to differ from the default is no fault, and
/// some call may have nothing else to launch. It is then verified for harm alone.
pub fn reconsider_last_resort(
    runner: &mut Runner,
    workloads: &[SolvedWorkload],
    config: &Config,
    probed: Probed,
) -> Probed {
    let differs =
        probed.verdict.fault().is_some_and(|seen| seen.rejection.fault == Fault::Wrong && !seen.rejection.is_known);
    if !differs || !probed.failing_call().is_some_and(|call| all_differ(runner, workloads, call)) {
        return probed;
    }
    let context = runner.context;
    context.emit(Event::Note(format!(
        "no two configurations agree, so the last resort {} is not compared",
        context.text(config)
    )));
    runner.ignores_mismatches = true;
    let probed = run_probes(runner, workloads, config, &vec![None; workloads.len()]);
    runner.ignores_mismatches = false;
    probed
}

struct Prober<'s, 'a> {
    runner: &'s mut Runner<'a>,
    workloads: &'s [SolvedWorkload<'s>],
    config: &'s Config,
    probed: Probed,
    largest_drawn: Option<RunCost>,
    /// That of each larger probe that it has passed.
    costs: HashMap<Case, RunCost>,
}

impl Prober<'_, '_> {
    /// The drawn calls come first, so that a failure above the workloads is one of size alone.
    fn all(&mut self, times: &[Option<f64>]) -> Result<(), Verdict> {
        let (workloads, bases) = (self.workloads, bases(self.workloads, times));
        bases.iter().try_for_each(|base| self.run_slow_reference_again(&workloads[*base]))?;
        self.drawn(&Vec::from_iter(bases.iter().map(|base| &workloads[*base])))?;
        self.probed.stage = Stage::Larger;
        for &base in &bases {
            let workload = &workloads[base];
            let measured =
                times[base].map(|nanos| Duration::from_nanos(nanos as u64).max(workload.right.reference_time));
            // A last resort may be valid for no workload.
            let unmeasured = self.largest_drawn.filter(|_| times.iter().all(Option::is_none));
            let known = measured.map(|time| RunCost::of(&workload.state, time)).or(unmeasured);
            known.into_iter().try_for_each(|known| self.larger(workload, known))?;
        }
        self.due_limits()?;
        self.due_calls()
    }

    /// A reference that was too slow to be run twice on a workload must repeat itself in a small call like that.
    fn run_slow_reference_again(&mut self, workload: &SolvedWorkload) -> Result<(), Verdict> {
        let context = self.runner.context;
        let probes = || context.task.problem.probes(&workload.given.case, self.config, &[], Depth::Essential);
        let is_slow = workload.right.program.is_some() && workload.right.reference_time >= policy::SLOW_REFERENCE;
        let Some(state) = is_slow.then(probes).and_then(|probes| Some(context.state(probes.first()?))) else {
            return Ok(());
        };
        let Ok(right) = right_output(self.runner, &state) else { return Ok(()) };
        let Some(reference) = &right.program else { return Ok(()) };
        match verify_program(self.runner, SolvedCase { state: &state, right: &right }, reference, Poison::Usual) {
            Err(StepError::Fatal(error)) => Err(Verdict::Unchecked(error)),
            _ => Ok(()),
        }
    }

    fn drawn(&mut self, bases: &[&SolvedWorkload]) -> Result<(), Verdict> {
        let Self { runner, config, probed, largest_drawn, .. } = self;
        let (context, config) = (runner.context, *config);
        let mut visit = |runner: &mut Runner, like: &SolvedWorkload, call: &Case, poisons| {
            let may_be_damaged = runner.has_seen_stray_write();
            let mut finding = check_drawn(runner, like, config, call, poisons)?;
            if may_be_damaged && matches!(finding, Finding::Wrong(_)) {
                runner.renew();
                finding = check_drawn(runner, like, config, call, poisons)?;
            }
            let seen = match finding {
                Finding::NoEvidence => return Ok(()),
                Finding::Right(time) => {
                    let cost = RunCost::of(&context.state(call), time);
                    *largest_drawn = largest_drawn.filter(|known| known.bytes >= cost.bytes).or(Some(cost));
                    probed.drawn += 1;
                    return Ok(());
                }
                Finding::Harm(culprit, seen) => {
                    probed.stage = Stage::WithoutAnswer(culprit);
                    return Err(Verdict::Wrong(seen));
                }
                Finding::Wrong(seen) if locked(&context.notes).telling.contains(call) => {
                    return Err(Verdict::Wrong(seen));
                }
                Finding::Wrong(seen) => shrink(runner, like, config, seen),
            };
            let telling = &mut locked(&context.notes).telling;
            telling.extend(
                seen.call.clone().filter(|call| telling.len() < policy::TELLING_CALLS && !telling.contains(call)),
            );
            Err(Verdict::Wrong(seen))
        };
        runner.tolerating_stray_writes(|runner| {
            let mut has_calls = false;
            for_each_drawn(runner, bases, config, |runner, like, call, poisons| {
                has_calls |= !call.scale.changes_magnitude();
                visit(runner, like, call, poisons)
            })?;
            // With no other call to try each poison in, the workloads' own have to do.
            let mut at_risk =
                bases.iter().filter(|like| !has_calls && context.has_unwritten_memory(&like.state, config));
            at_risk.try_for_each(|like| visit(runner, like, &like.given.case, Poisons::Each))
        })
    }

    /// Climbs each of a workload's series of larger sizes as far as is affordable, in as few steps as it can.
    fn larger(&mut self, workload: &SolvedWorkload, first_known: RunCost) -> Result<(), Verdict> {
        let context = self.runner.context;
        for series in larger_probes(context, workload, self.config) {
            let series = self.below_limits(series);
            let (mut known, mut ahead) = (first_known, &series[..]);
            while let Some(step) =
                ahead.iter().rposition(|probe| self.costs.contains_key(probe) || is_affordable(context, probe, known))
            {
                let probe = &ahead[step];
                ahead = &ahead[step + 1..];
                if !self.costs.contains_key(probe) {
                    let Some(time) = self.try_larger(workload, probe)? else { break };
                    self.costs.insert(probe.clone(), RunCost::of(&context.state(probe), time));
                }
                known = self.costs[probe];
            }
        }
        Ok(())
    }

    /// A series that reaches a limit ends just below that instead.
    fn below_limits(&self, mut series: Vec<Case>) -> Vec<Case> {
        let context = self.runner.context;
        let reached =
            series.iter().enumerate().find_map(|(at, probe)| Some((at, context.faults.limit_reached_by(probe)?)));
        let Some((at, limit)) = reached else { return series };
        let first_past = series.swap_remove(at);
        series.truncate(at);
        let largest =
            limit.least_sizes().into_iter().flatten().max_by_key(|(_, least)| *least).filter(|(_, least)| *least > 1);
        let just_below = largest.map(|(arg, least)| first_past.with(arg, Value::Int(least - 1)));
        series.extend(just_below.filter(|probe| context.allows(probe, self.config)));
        series
    }

    /// Gives the time of a run if it is right, and `None` if nothing can be said.
    fn try_larger(&mut self, workload: &SolvedWorkload, probe: &Case) -> Result<Option<Duration>, Verdict> {
        let time = match check_larger(self.runner, workload, self.config, probe) {
            // The machine may lack the memory for a size that no call ever reaches.
            Err(Verdict::Unchecked(crate::tuner::Error::Failed(_))) => None,
            checked => checked?,
        };
        self.runner.release(&self.runner.context.state(probe));
        self.probed.passed.extend(time.map(|_| probe.clone()));
        Ok(time)
    }

    /// Tries each due limit that is a corner in its own call, or if that is not allowed, in the smallest probe that reaches it.
    fn due_limits(&mut self) -> Result<(), Verdict> {
        let context = self.runner.context;
        let (faults, due) =
            (&context.faults, context.task.known_limits.iter().enumerate().filter(|(_, known)| known.is_due));
        for (position, call) in due
            .filter(|(_, known)| known.limit.is_corner(&context.task.problem.size_arguments()))
            .map(|(at, known)| (at, &known.limit.call))
        {
            let reaches = |probe: &Case| is_as_large(&faults.sizes(probe), &faults.sizes(call));
            let larger = self.workloads.iter().flat_map(|workload| larger_probes(context, workload, self.config));
            let nearest = || larger.flatten().filter(reaches).min_by_key(|probe| context.state(probe).bytes());
            let own = context.task.problem.allows(call, self.config).then(|| call.clone());
            if let Some(probe) = own.or_else(nearest)
                && !faults.refuses(&probe, self.config)
                && !self.probed.passed.contains(&probe)
                && self.try_larger(&self.workloads[0], &probe)?.is_none()
            {
                faults.keep_limit(position);
            }
        }
        Ok(())
    }

    /// A configuration whose fault is due must be seen to be right in each of that fault's calls that a launch allows.
    fn due_calls(&mut self) -> Result<(), Verdict> {
        let context = self.runner.context;
        for call in context.faults.due(self.config).iter().flat_map(|known| &known.calls) {
            let is_allowed = context.fits_device(context.subject(), self.config, call).is_ok();
            if is_allowed && !self.probed.passed.contains(call) && !context.faults.refuses(call, self.config) {
                let arguments = context.task.problem.describe(call);
                let no_right_output = || Verdict::Unchecked(Cause::NoRightOutput { arguments }.into());
                check_larger(self.runner, &self.workloads[0], self.config, call)?.ok_or_else(no_right_output)?;
                self.probed.passed.push(call.clone());
            }
        }
        Ok(())
    }
}

/// The series keep to every limit but the corners, which they run into.
fn larger_probes(context: &Context, workload: &SolvedWorkload, config: &Config) -> Vec<Vec<Case>> {
    let limits =
        context.faults.limits().into_iter().filter(|limit| !limit.is_corner(&context.task.problem.size_arguments()));
    context.task.problem.larger_probes(&workload.given.case, config, &Vec::from_iter(limits.map(|limit| limit.tests)))
}

/// The workloads that probes start from. Of a range's samples, that is the largest on which the configuration ran.
pub fn bases(workloads: &[SolvedWorkload], times: &[Option<f64>]) -> Vec<usize> {
    let is_base = |index: &usize| {
        let Some(sample) = &workloads[*index].given.sample else { return true };
        let of_range = (0..workloads.len()).filter(|other| workloads[*other].given.sample_of(sample.range).is_some());
        of_range.max_by_key(|other| times.get(*other).is_some_and(Option::is_some)) == Some(*index)
    };
    (0..workloads.len()).filter(is_base).collect()
}

/// Whether a configuration is seen to be right at the edge of a region, which is next to the sample `near`. An edge that
/// would take long is left out under a time limit, and where it is larger than any sample that could be run.
pub fn probe_edge(
    runner: &mut Runner,
    workloads: &[SolvedWorkload],
    near: usize,
    config: &Config,
    edge: &Case,
) -> Result<bool, Verdict> {
    let (context, near) = (runner.context, &workloads[near]);
    let is_beyond = workloads.iter().all(|workload| workload.state.bytes() < context.state(edge).bytes());
    let may_be_left_out = is_beyond || context.task.search.seconds.is_some() || context.budget.is_interrupted();
    let is_costly = || !is_affordable(context, edge, RunCost::of(&near.state, near.right.reference_time));
    if context.faults.refuses(edge, config) || may_be_left_out && is_costly() {
        return Ok(false);
    }
    Ok(check_larger(runner, near, config, edge)?.is_some())
}

/// Time is taken to grow with the square of the data, as a comparison of all pairs does.
fn is_affordable(context: &Context, probe: &Case, known: RunCost) -> bool {
    let state = context.state(probe);
    let growth = (state.bytes() as f64 / known.bytes.max(1) as f64).max(1.0);
    let running = known.time.as_secs_f64() * growth * growth;
    let most = if context.budget.is_hurried() { policy::LARGER_PROBE_IN_A_HURRY } else { policy::LARGER_PROBE };
    // A run that is slow only because it is large must not be taken for a hang.
    let most = most.min(context.timeout(&state) / 5);
    running + context.seconds_for_data(state.bytes()) <= most.as_secs_f64()
        && context.machine.memory.holds(context.held_bytes(&state))
}
