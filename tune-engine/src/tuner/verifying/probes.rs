//! Verifies a configuration in calls other than the workloads: the *probes* below and above their sizes, and the calls
//! of the known faults and limits that are due.
//!
//! This file alone chooses the calls, from what the problem offers. `one_call` gives each its verdict.

use super::one_call::{check_larger, check_required};
use super::reference::SolvedWorkload;
use crate::problem::Case;
use crate::tuner::interface::{Cause, Error, Event, Verdict, Warning};
use crate::tuner::policy;
use crate::tuner::running::{CaseState, Context, Runner, is_as_large, locked};
use std::sync::atomic::Ordering;
use std::time::Duration;
use tune_core::tuning::Config;

/// What came of one configuration's probes.
pub struct Probed {
    /// The calls in which it is right.
    pub passed: Vec<Case>,
    pub verdict: Verdict,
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
    let mut prober = Prober { runner, workloads, config, passed: Vec::new() };
    let verdict = prober.all(times).err().unwrap_or(Verdict::Right);
    Probed { passed: prober.passed, verdict }
}

struct Prober<'s, 'a> {
    runner: &'s mut Runner<'a>,
    workloads: &'s [SolvedWorkload<'s>],
    config: &'s Config,
    passed: Vec<Case>,
}

impl Prober<'_, '_> {
    /// The smaller calls come first, so that a failure above the workloads is one of size alone.
    fn all(&mut self, times: &[Option<f64>]) -> Result<(), Verdict> {
        let (workloads, bases) = (self.workloads, bases(self.workloads, times));
        bases.iter().try_for_each(|base| self.smaller(&workloads[*base]))?;
        for &base in &bases {
            times[base].into_iter().try_for_each(|nanos| self.larger(&workloads[base], nanos))?;
        }
        self.due_limits()?;
        self.due_calls()
    }

    fn smaller(&mut self, workload: &SolvedWorkload) -> Result<(), Verdict> {
        let context = self.runner.context;
        let mut probes = context.task.problem.probes(&workload.given.case, self.config);
        // With no other size to try each poison at, the workload's own has to do.
        if probes.is_empty() && context.has_unwritten_memory(&workload.state, self.config) {
            probes.push(workload.given.case.clone());
        }
        for probe in probes {
            if !self.passed.contains(&probe) && check_required(self.runner, workload.solved(), self.config, &probe)? {
                self.passed.push(probe);
            }
        }
        Ok(())
    }

    /// Climbs each of a workload's series of larger sizes as far as is affordable, in as few steps as it can.
    fn larger(&mut self, workload: &SolvedWorkload, nanos: f64) -> Result<(), Verdict> {
        let (context, time) =
            (self.runner.context, Duration::from_nanos(nanos as u64).max(workload.right.reference_time));
        for series in context.task.problem.larger_probes(&workload.given.case, self.config) {
            let series = self.below_limits(series);
            let (mut known, mut ahead) = (RunCost::of(&workload.state, time), &series[..]);
            while let Some(step) =
                ahead.iter().rposition(|probe| self.passed.contains(probe) || is_affordable(context, probe, known))
            {
                let probe = &ahead[step];
                ahead = &ahead[step + 1..];
                if !self.passed.contains(probe) {
                    let Some(time) = self.try_larger(workload, probe)? else { break };
                    known = RunCost::of(&context.state(probe), time);
                }
            }
        }
        Ok(())
    }

    /// A series that reaches a limit ends just below that instead.
    fn below_limits(&self, mut series: Vec<Case>) -> Vec<Case> {
        let (faults, problem) = (&self.runner.context.faults, self.runner.context.task.problem);
        let reached = series.iter().enumerate().find_map(|(at, probe)| Some((at, faults.limit_reached_by(probe)?)));
        let Some((at, limit)) = reached else { return series };
        let (first_past, limit) = (series.swap_remove(at), faults.sizes(&limit));
        series.truncate(at);
        let just_below = |axis: usize| {
            let mut sizes = faults.sizes(&first_past);
            sizes[axis] = limit[axis] - 1;
            faults.resized(&first_past, &sizes)
        };
        let largest = (0..limit.len()).max_by_key(|axis| limit[*axis]).filter(|axis| limit[*axis] > 1).map(just_below);
        series.extend(largest.filter(|it| faults.limit_reached_by(it).is_none() && problem.allows(it, self.config)));
        series
    }

    /// Gives the time of a run if it is right, and `None` if nothing can be said.
    fn try_larger(&mut self, workload: &SolvedWorkload, probe: &Case) -> Result<Option<Duration>, Verdict> {
        let context = self.runner.context;
        match check_larger(self.runner, workload.solved(), self.config, probe) {
            Ok(time) => {
                self.passed.push(probe.clone());
                Ok(Some(time))
            }
            // A kernel may have a limit that nobody wrote down, and that no call ever reaches.
            Err(Verdict::Unchecked(Error::Failed(failure))) => {
                if failure.cause.is_mistake() && !context.has_warned_of_reference.swap(true, Ordering::Relaxed) {
                    context.emit(Event::Warning(Warning::ReferenceFailsWhenLarger(failure)));
                }
                Ok(None)
            }
            Err(Verdict::Refused(_)) => Ok(None),
            Err(verdict) => Err(verdict),
        }
    }

    /// Tries each due limit in its own call, or if that is not allowed, in the smallest probe that reaches it.
    fn due_limits(&mut self) -> Result<(), Verdict> {
        let context = self.runner.context;
        let (faults, problem) = (&context.faults, context.task.problem);
        for (position, limit) in context.task.known_limits.iter().enumerate().filter(|(_, limit)| limit.is_due) {
            let reaches = |probe: &Case| is_as_large(&faults.sizes(probe), &faults.sizes(&limit.call));
            let larger = self.workloads.iter().flat_map(|it| problem.larger_probes(&it.given.case, self.config));
            let nearest = || larger.flatten().filter(reaches).min_by_key(|probe| context.state(probe).bytes());
            let own = problem.allows(&limit.call, self.config).then(|| limit.call.clone());
            if let Some(probe) = own.or_else(nearest)
                && faults.limit_reached_by(&probe).is_none()
                && !self.passed.contains(&probe)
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
            let is_allowed = context.subject().call(self.config, call).is_ok();
            if !is_allowed || self.passed.contains(call) || context.faults.limit_reached_by(call).is_some() {
                continue;
            }
            match check_larger(self.runner, self.workloads[0].solved(), self.config, call) {
                Ok(_) => self.passed.push(call.clone()),
                Err(Verdict::Refused(_)) => {}
                Err(verdict) if verdict.cause().is_some_and(|cause| !matches!(cause, Cause::Disturbed(_))) => {
                    let arguments = context.task.problem.describe(call);
                    return Err(Verdict::Unchecked(Cause::NoRightOutput { arguments }.into()));
                }
                Err(verdict) => return Err(verdict),
            }
        }
        Ok(())
    }
}

/// The workloads that probes start from. Of a range's samples, that is the largest on which the configuration ran.
fn bases(workloads: &[SolvedWorkload], times: &[Option<f64>]) -> Vec<usize> {
    let is_base = |index: &usize| {
        let Some(sample) = &workloads[*index].given.sample else { return true };
        let of_range = (0..workloads.len()).filter(|other| workloads[*other].given.sample_of(sample.range).is_some());
        of_range.max_by_key(|other| times[*other].is_some()) == Some(*index)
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
    if may_be_left_out && !is_affordable(context, edge, RunCost::of(&near.state, near.right.reference_time)) {
        return Ok(false);
    }
    check_required(runner, near.solved(), config, edge)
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
        && context.machine.memory.holds(state.bytes())
}
