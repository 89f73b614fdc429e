//! Has one worker run, verify and time configurations. It starts the worker and gives it data as needed, and takes
//! the gate for each step.

use super::case::{CaseState, SolvedCase};
use super::context::Context;
use super::on_host::OnHost;
use crate::bytes::Bytes;
use crate::host::{HostFunction, HostRole, Packing};
use crate::outcome::Mismatch;
use crate::poison::Poison;
use crate::pool::{Client, Compared, Patience, ProgramKey, RunOutput};
use crate::problem::{Case, Contents};
use crate::protocol::{Message, Request, Target, Trouble};
use crate::threads::locked;
use crate::tuner::interface::{Error, StepError};
use crate::tuner::policy;
use std::sync::Arc;
use std::time::Duration;
use tune_core::tuning::{Config, Fault, Timer};

/// What some launches of one configuration took.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// The nanoseconds of one launch, which are never zero.
    pub time: f64,
    /// The nanoseconds that they all took on the host, with any flushing and restoring.
    pub wall: f64,
}

/// For how long a runner works. After that, each step ends in [`Error::Stopped`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    /// A long step is given up as soon as the search is over.
    SearchEnds,
    /// No step begins after this time since the task began. One that is under way is finished.
    Time(Duration),
}

/// Times some launches of a configuration.
pub type Stopwatch<'a> = dyn FnMut(&Config, u32) -> Result<Timing, StepError> + 'a;

/// Who else may use the device during a run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Company {
    Alone,
    Others,
}

/// How long a run is worth waiting for. The time-out holds in any case.
pub enum Wait {
    ToTheEnd,
    AtMost(Duration),
    NotAtAll,
}

/// The run that verifies a candidate.
pub struct FirstRun {
    pub compared: Compared,
    /// The least nanoseconds that it would take alone. `None` if it is wrong, or the clock may have counted compiling.
    pub least_time: Option<f64>,
    /// What it took beyond the device's time: in restoring, comparing and a driver's late compiling.
    pub overhead: Duration,
}

/// A run that verifies.
enum Ran<'a> {
    Compared(Compared),
    ToCheck(&'a dyn HostFunction, RunOutput),
}

impl<'a> Ran<'a> {
    fn ask(
        context: &Context<'a>,
        client: &mut Client,
        target: Target,
        poison: Poison,
        patience: Patience,
    ) -> Result<Self, Trouble> {
        match context.task.problem.host_function(HostRole::Check) {
            Some(check) => client.run(target, poison, patience).map(|output| Self::ToCheck(check, output)),
            None => client.verify(target, poison, patience).map(Self::Compared),
        }
    }
}

pub struct Runner<'a> {
    pub context: &'a Context<'a>,
    client: &'a mut Client,
    pub until: Until,
    /// Whether its worker could not start or take the data, so that the task goes on without it.
    pub is_retired: bool,
    /// Whether a probe's output may differ from the right one, so that only other harm counts.
    pub ignores_mismatches: bool,
    /// Whether its worker has been kept after a write outside a buffer, which may have hit anything.
    has_seen_stray_write: bool,
}

impl<'a> Runner<'a> {
    pub fn new(context: &'a Context<'a>, client: &'a mut Client) -> Self {
        client.begin_problem();
        Self {
            context,
            client,
            until: Until::SearchEnds,
            is_retired: false,
            ignores_mismatches: false,
            has_seen_stray_write: false,
        }
    }

    /// Ends its worker, which frees all that worker's memory.
    pub fn end(self) {
        self.client.end();
    }

    /// Whether its worker holds a case's data.
    pub fn has_data(&self, state: &CaseState) -> bool {
        self.client.has_case(state.id)
    }

    /// Frees all the memory of a case that is done with.
    pub fn forget(&mut self, case: &Case) {
        self.context.forget(case).into_iter().for_each(|state| self.release(&state));
    }

    /// Frees the worker's memory of a case, unless it is a workload's own. A worker that fails in this is gone, and its
    /// memory with it.
    pub fn release(&mut self, state: &CaseState) {
        if !self.context.is_workload(&state.case) || self.context.state(&state.case).id != state.id {
            let _ = self.set_up(|client, patience| client.forget(state.id, patience));
        }
    }

    /// Does `work` on the case like this one in which no buffer has an offset, unless this is that.
    pub fn without_offsets<T>(
        &mut self,
        state: &CaseState,
        work: impl FnOnce(&mut Self, &CaseState) -> T,
    ) -> Option<T> {
        let plain = self.context.state(&self.context.task.problem.without_offsets(&state.case)?);
        let result = work(self, &plain);
        self.release(&plain);
        Some(result)
    }

    /// What changes when its worker compiles, or is replaced.
    pub fn compiled(&self) -> (u32, u32) {
        (self.client.id(), self.client.compilations())
    }

    /// Does `work`, in which many calls may write outside a buffer, and replaces the worker only afterwards.
    pub fn tolerating_stray_writes<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.client.keeps_worker_after_stray_writes = true;
        let result = work(self);
        self.client.keeps_worker_after_stray_writes = false;
        if self.has_seen_stray_write {
            self.renew();
        }
        result
    }

    pub fn has_seen_stray_write(&self) -> bool {
        self.has_seen_stray_write
    }

    /// Has the next step start a fresh worker.
    pub fn renew(&mut self) {
        self.client.end();
        self.has_seen_stray_write = false;
    }

    /// Tells whether to give a step up.
    pub fn should_stop(&self) -> impl Fn() -> bool + use<'a> {
        let (context, is_searching) = (self.context, self.until == Until::SearchEnds);
        move || is_searching && context.budget.is_search_over()
    }

    /// Every step that may take long begins here, which is what holds a task to its time limit.
    fn check_time(&self) -> Result<(), StepError> {
        let budget = &self.context.budget;
        let is_over = match self.until {
            Until::SearchEnds => budget.elapsed() > budget.limit_times(1.0) && budget.is_search_over(),
            Until::Time(end) => budget.elapsed() > end,
        };
        if is_over { Err(StepError::Fatal(Error::Stopped)) } else { Ok(()) }
    }

    fn ask<T>(
        &mut self,
        limit: Duration,
        request: impl FnOnce(&mut Client, Patience) -> Result<T, Trouble>,
    ) -> Result<T, StepError> {
        self.check_time()?;
        let give_up = self.should_stop();
        let result = request(self.client, Patience { limit, give_up: &give_up });
        let is_stray_write = matches!(&result, Err(Trouble::Rejected(why)) if why.fault == Fault::OutOfBounds);
        self.has_seen_stray_write |= is_stray_write && self.client.keeps_worker_after_stray_writes;
        Ok(result?)
    }

    /// A request that runs no kernel. It is never refused, so that no worker is left half set up.
    fn set_up(&mut self, request: impl FnOnce(&mut Client, Patience) -> Result<(), Trouble>) -> Result<(), StepError> {
        let (_running, give_up) = (self.context.machine.gate.running(), self.should_stop());
        Ok(request(self.client, Patience { limit: policy::SETUP_TIMEOUT, give_up: &give_up })?)
    }

    /// Has a worker running, with the device open.
    fn start(&mut self) -> Result<(), StepError> {
        let give_up = self.should_stop();
        Ok(self.context.machine.start_worker(self.client, &give_up)?)
    }

    /// Has a worker running, with a case's buffers.
    fn allocate(&mut self, state: &CaseState) -> Result<(), StepError> {
        self.start()?;
        let (buffers, is_probe) = (state.layouts.clone()?, state.case.workload.is_none());
        self.give(
            state,
            Request::Allocate { case: state.id, buffers, is_probe, has_other_guards: state.has_other_guards }.into(),
        )
    }

    /// Gives the worker a part of a case, unless it has that.
    fn give(&mut self, state: &CaseState, part: Message<Request>) -> Result<(), StepError> {
        self.set_up(|client, patience| client.give(state.id, part, patience))
    }

    /// Has a worker ready with a case's data, and gives that data.
    pub fn prepare<'s>(&mut self, state: &'s CaseState) -> Result<&'s [Contents], StepError> {
        self.check_time()?;
        let is_loaded = self.client.has_case(state.id);
        // The device's memory comes first: a case that is too large for it is refused before the host fills up.
        if !is_loaded {
            self.allocate(state)?;
        }
        let make_contents = || OnHost { context: self.context, state, should_stop: &self.should_stop() }.contents();
        let contents = state.contents.get_or_init(make_contents).as_ref().map_err(Clone::clone)?;
        if !is_loaded {
            let (context, data) = (self.context, Message::load(state.id, contents));
            self.set_up(|client, patience| {
                let (loaded, loading) = context.clocked(|| client.give(state.id, data, patience));
                locked(&state.wall_times).loading = loading;
                loaded
            })?;
        }
        Ok(contents)
    }

    /// Runs `steps`, and once more in a fresh worker if that one was lost: an earlier candidate may have left damage, or
    /// the machine may have stalled. A second crash counts only if the driver can still compile and run an empty kernel.
    pub fn with_retry<T>(&mut self, mut steps: impl FnMut(&mut Self) -> Result<T, StepError>) -> Result<T, StepError> {
        if self.until == Until::SearchEnds && self.client.compilations() >= policy::COMPILATIONS_PER_WORKER {
            self.client.end();
        }
        let result = match steps(self) {
            Err(error) if error.is_worth_a_retry() => steps(self),
            result => return result,
        };
        if matches!(&result, Err(StepError::Rejected(rejection)) if rejection.fault == Fault::Crash) {
            self.start()?;
            let _running = self.context.machine.gate.running();
            self.ask(policy::FIRST_TIMEOUT, |client, patience| client.check_driver(true, patience))?;
        }
        result
    }

    /// Has a program compiled and within every limit for a case. The caller holds the gate.
    fn target(&mut self, state: &CaseState, program: &ProgramKey) -> Result<Target, StepError> {
        let implementation = self.context.implementation(program.role);
        let variant = implementation.variant(&program.config, &state.case).map_err(StepError::Rejected)?;
        let (context, compilations) = (self.context, self.client.compilations());
        let (target, took) = context.clocked(|| {
            self.ask(context.timeout(state), |client, patience| {
                let target =
                    Target { program: client.compile(program, variant, implementation, patience)?, case: state.id };
                client.bind(target, || implementation.call(&program.config, &state.case), patience).map(|()| target)
            })
        });
        if self.client.compilations() > compilations {
            let known = &mut *locked(&context.compile_time);
            *known = if known.is_zero() { took } else { (*known * 3 + took) / 4 };
        }
        target
    }

    /// Has a worker that is [prepared](Self::prepare) ready to run a program on the case.
    pub fn compile(&mut self, state: &CaseState, program: &ProgramKey) -> Result<Target, StepError> {
        let _compiling = self.context.machine.gate.compiling();
        self.target(state, program)
    }

    /// Has the worker's runs on a case take its inputs as a program wants them packed. They now hold `contents`. Packing
    /// waits for the gate, unless the caller has the device `Alone` and so keeps all other timing away.
    fn pack(
        &mut self,
        state: &CaseState,
        contents: &[Contents],
        program: &ProgramKey,
        company: Company,
    ) -> Result<(), StepError> {
        let (context, should_stop) = (self.context, self.should_stop());
        let packings = context.implementation(program.role).packings(&program.config, &state.case);
        let packings = packings.map_err(StepError::Rejected)?;
        let key = Packing::key(&packings);
        if self.client.uses_packed(state.id, &key) {
            return Ok(());
        }
        let _busy = (company == Company::Others).then(|| context.machine.gate.on_host());
        let inputs = match self.client.has_packed(state.id, &key) {
            true => Vec::new(),
            false => OnHost { context, state, should_stop: &should_stop }.packed(&packings, &key, contents)?,
        };
        self.ask(policy::SETUP_TIMEOUT, |client, patience| client.use_packed(state.id, &key, inputs, patience))
    }

    /// Compiles and runs once, and notes how long that took if it is the first time for the case.
    fn run_once<T>(
        &mut self,
        state: &CaseState,
        contents: &[Contents],
        program: &ProgramKey,
        request: impl FnOnce(&mut Client, Target, Patience) -> Result<T, Trouble>,
    ) -> Result<T, StepError> {
        let context = self.context;
        let started = context.budget.elapsed();
        let target = self.compile(state, program)?;
        self.pack(state, contents, program, Company::Others)?;
        let _running = context.machine.gate.running();
        let run = || self.ask(context.timeout(state), |client, patience| request(client, target, patience));
        let (result, wall) = context.clocked(run);
        let result = result?;
        let times = &mut *locked(&state.wall_times);
        times.run = Some(times.run.map_or(wall, |least| least.min(wall)));
        context.add_baseline(state, context.budget.elapsed() - started);
        Ok(result)
    }

    /// What a program leaves in a case's written buffers.
    pub fn output(&mut self, state: &CaseState, program: &ProgramKey) -> Result<RunOutput, StepError> {
        let contents = self.prepare(state)?;
        self.run_once(state, contents, program, |client, target, patience| client.run(target, Poison::Usual, patience))
    }

    /// What a program leaves in a case's written buffers when the buffers hold `contents` instead of the case's own.
    pub fn output_from(
        &mut self,
        state: &CaseState,
        program: &ProgramKey,
        contents: &[Contents],
    ) -> Result<Vec<Arc<Bytes>>, StepError> {
        self.allocate(state)?;
        self.client.mark_unloaded(state.id);
        self.give(state, Message::load(state.id, contents))?;
        self.client.mark_unloaded(state.id);
        Ok(self
            .run_once(state, contents, program, |client, target, patience| client.run(target, Poison::Usual, patience))?
            .buffers)
    }

    /// Runs a program once, and compares its output with the right one.
    pub fn check(&mut self, case: SolvedCase, program: &ProgramKey, poison: Poison) -> Result<Compared, StepError> {
        let (contents, context) = (self.prepare_to_compare(case)?, self.context);
        let ran = self.run_once(case.state, contents, program, |client, target, patience| {
            Ran::ask(context, client, target, poison, patience)
        })?;
        self.judged(case.state, ran)
    }

    /// Has the problem's check judge a run, unless the worker has compared it. The caller must not hold the gate.
    fn judged(&mut self, state: &CaseState, ran: Ran) -> Result<Compared, StepError> {
        let (check, RunOutput { buffers, time }) = match ran {
            Ran::Compared(compared) => return Ok(compared),
            Ran::ToCheck(check, output) => (check, output),
        };
        let contents = self.prepare(state)?;
        let refusal = OnHost { context: self.context, state, should_stop: &self.should_stop() }
            .refusal(check, contents, &buffers)?;
        let mismatch =
            |description| Compared::Wrong(Mismatch { description, may_be_rounding: false, is_reordered: false });
        Ok(refusal.map_or(Compared::Right(time), mismatch))
    }

    fn prepare_to_compare<'s>(
        &mut self,
        SolvedCase { state, right }: SolvedCase<'s>,
    ) -> Result<&'s [Contents], StepError> {
        let contents = self.prepare(state)?;
        if self.context.has_check() {
            return Ok(contents);
        }
        let body = Request::Expect { case: state.id, comparisons: right.comparisons.clone() };
        self.give(state, Message { body, blobs: right.buffers.clone() })?;
        if let Some(slack) = state.slack.get() {
            self.give(state, Message { body: Request::Slack { case: state.id }, blobs: slack.clone() })?;
        }
        Ok(contents)
    }

    /// Runs a program once, and compares its output; `None` if the run is given up. `wait` is asked once the device is free.
    pub fn first_run(
        &mut self,
        case: SolvedCase,
        program: &ProgramKey,
        company: Company,
        wait: impl FnOnce() -> Wait,
    ) -> Result<Option<FirstRun>, StepError> {
        let contents = self.prepare_to_compare(case)?;
        let (context, gate, state) = (self.context, &self.context.machine.gate, case.state);
        let before_compiling = context.budget.elapsed();
        let target = self.compile(state, program)?;
        let compiling = context.budget.elapsed() - before_compiling;
        self.pack(state, contents, program, Company::Others)?;
        let turn = match company {
            Company::Alone => (Some(gate.quiet(self.client.id())), None),
            Company::Others => (None, gate.running()),
        };
        let timeout = context.timeout(state);
        let limit = match wait() {
            Wait::ToTheEnd => timeout,
            Wait::AtMost(limit) => limit.min(timeout),
            Wait::NotAtAll => return Ok(None),
        };
        let (started, paused_before) = (context.budget.elapsed(), gate.time_paused());
        let ran = match self.ask(limit, |client, patience| Ran::ask(context, client, target, Poison::Usual, patience)) {
            Err(StepError::Rejected(late)) if late.fault == Fault::Timeout && limit < timeout => return Ok(None),
            ran => ran?,
        };
        let (wall, paused) = (context.budget.elapsed() - started, gate.time_paused() - paused_before);
        context.add_baseline(state, compiling + wall);
        drop(turn);
        let compared = self.judged(state, ran)?;
        let Compared::Right(time) = compared else {
            return Ok(Some(FirstRun { compared, least_time: None, overhead: Duration::ZERO }));
        };
        let overhead = wall.saturating_sub(time.max(paused));
        let sharers = if company == Company::Alone { 1 } else { context.machine.jobs as u32 };
        let has_events = locked(&context.machine.calibration).is_none_or(|known| known.timer() != Timer::Host);
        let least_time = has_events.then(|| (time.saturating_sub(paused) / sharers).as_nanos() as f64);
        Ok(Some(FirstRun { compared, least_time, overhead }))
    }

    /// Gives `timing` the device to itself, and a stopwatch for a case on which this worker has just verified.
    pub fn timed<T>(&mut self, state: &CaseState, timing: impl FnOnce(&mut Stopwatch) -> T) -> T {
        let context = self.context;
        let _quiet = context.machine.gate.quiet(self.client.id());
        let contents = state.contents.get().and_then(|made| made.as_deref().ok()).unwrap_or_default();
        timing(&mut |config, launches| {
            let program = ProgramKey::subject(config);
            let target = self.target(state, &program)?;
            self.pack(state, contents, &program, Company::Alone)?;
            let started = context.budget.elapsed();
            let clock =
                |launches| self.ask(context.timeout(state), |client, patience| client.time(target, launches, patience));
            let no_time = || StepError::Disturbed("the device's clock gave no time for its launches".into());
            let time = nonzero_time(clock, launches)?.ok_or_else(no_time)?;
            Ok(Timing { time, wall: (context.budget.elapsed() - started).as_nanos() as f64 })
        })
    }
}

/// The time of one launch, from a `clock` that makes some and gives their mean. A zero is a glitch or too fine for the
/// clock, never a time, so it is taken again with more launches. `None` if it stays zero.
fn nonzero_time<E>(mut clock: impl FnMut(u32) -> Result<f64, E>, launches: u32) -> Result<Option<f64>, E> {
    for launches in [launches, (launches * 4).min(policy::MOST_LAUNCHES), policy::MOST_LAUNCHES] {
        let time = clock(launches)?;
        if time > 0.0 {
            return Ok(Some(time));
        }
    }
    Ok(None)
}

#[test]
fn a_zero_is_measured_again_and_never_becomes_a_time() {
    let visible_from = |least| move |launches| Ok::<_, ()>(if launches >= least { 50.0 } else { 0.0 });
    assert_eq!(nonzero_time(visible_from(policy::MOST_LAUNCHES), 1), Ok(Some(50.0)));
    assert_eq!(nonzero_time(visible_from(u32::MAX), 1), Ok(None));
}
