//! Runs a problem's host functions: the setup that makes a case's inputs, the packers that arrange them, the reference
//! that gives its right output, and the check that judges an output.

use super::case::{CaseState, PackedInputs, ReferenceRun};
use super::context::Context;
use crate::bytes::Bytes;
use crate::host::{Host, HostError, HostFault, HostFunction, HostRole, HostRun, Packing, buffers_before};
use crate::poison::Poison;
use crate::problem::{BufferLayout, Contents, Scale, scaled};
use crate::threads::locked;
use crate::tuner::interface::{Cause, Error, StepError};
use crate::tuner::policy;
use std::iter::zip;
use std::sync::Arc;
use std::time::Duration;
use tune_core::Field;
use tune_core::tuning::Access;

/// One case, as its host functions see it.
pub struct OnHost<'a> {
    pub context: &'a Context<'a>,
    pub state: &'a CaseState,
    pub should_stop: &'a dyn Fn() -> bool,
}

impl OnHost<'_> {
    /// What the case's buffers hold before a run.
    pub fn contents(&self) -> Result<Vec<Contents>, StepError> {
        let (problem, case) = (self.context.task.problem, &self.state.case);
        let _busy = self.context.machine.gate.on_host();
        let (contents, making) = self.context.clocked(|| problem.contents(case, self.should_stop));
        locked(&self.state.wall_times).making = making;
        let made = contents?;
        let mut contents = self.set_up(made.clone())?;
        if case.scale != Scale::USUAL {
            // What the setup changes, it states. It may also derive one buffer from another, so it runs again.
            let scale = |(buffer, (layout, made)): (usize, (&BufferLayout, &Contents))| {
                let is_free = layout.access != Access::Out && contents[buffer].initial.bytes() == made.initial.bytes();
                let may_scale = |field: &Field| is_free && problem.may_scale(buffer, field);
                Contents { initial: scaled(layout, &made.initial, case.scale, may_scale), expected: None }
            };
            contents = self.set_up(zip(self.layouts(), &made).enumerate().map(scale).collect())?;
        }
        Ok(contents)
    }

    fn set_up(&self, mut contents: Vec<Contents>) -> Result<Vec<Contents>, StepError> {
        if let Some(setup) = self.context.task.problem.host_function(HostRole::Setup) {
            let time = self.host().set_up(setup, &self.state.case, self.layouts(), &mut contents);
            self.context.add_host_time(self.state, time.map_err(|error| self.failure(HostRole::Setup, setup, error))?);
        }
        Ok(contents)
    }

    /// Each input that is packed, as the packings with this `key` make them of `contents`. The caller holds the gate.
    pub fn packed(&self, packings: &[Packing], key: &str, contents: &[Contents]) -> Result<PackedInputs, StepError> {
        let own = self.state.contents.get().and_then(|made| made.as_deref().ok());
        let bytes: usize = packings.iter().map(|packing| packing.packed_bytes).sum();
        let may_keep = bytes <= policy::KEPT_PACKED_BYTES && own.is_some_and(|own| std::ptr::eq(own, contents));
        if let Some(kept) = locked(&self.state.packed).get(key).filter(|_| may_keep) {
            return Ok(kept.clone());
        }
        let (mut inputs, mut total) = (Vec::new(), Duration::ZERO);
        for packing in packings {
            let failure = |error| self.failure(HostRole::Pack(packing.buffer), packing.packer, error);
            let (packed, time) = packing.run(contents, self.host()).map_err(failure)?;
            inputs.push((packing.buffer, packed));
            total += time;
        }
        // One packing stands for all in what a case like this costs a configuration.
        self.state.first_packing.get_or_init(|| self.context.add_host_time(self.state, total));
        let kept = &mut *locked(&self.state.packed);
        if may_keep && kept.len() < policy::KEPT_PACKINGS {
            kept.insert(key.into(), inputs.clone());
        }
        Ok(inputs)
    }

    /// What `reference` leaves in the written buffers. Like a kernel it finds the poison in those that are only written,
    /// so that what it leaves alone is what a candidate must leave alone.
    pub fn reference(&self, reference: &dyn HostFunction, contents: &[Contents]) -> Result<ReferenceRun, StepError> {
        let _busy = self.context.machine.gate.on_host();
        let poisoned = buffers_before(self.layouts(), contents, |it| Poison::Usual.contents(it, self.is_probe()));
        let HostRun { buffers, time, .. } = self.run(reference, &poisoned)?;
        self.context.add_host_time(self.state, time);
        if time < policy::SLOW_REFERENCE {
            self.check_reads(reference, contents, &buffers)?;
        }
        let written = zip(self.layouts(), buffers).filter(|(layout, _)| layout.is_written());
        Ok(ReferenceRun { program: None, outputs: written.map(|(_, buffer)| buffer).collect(), time: Duration::ZERO })
    }

    /// Why `check` refuses what a run left in the written buffers, if it does. A wrong output may well make it panic, as an
    /// index that is out of range does, so that is a refusal too.
    pub fn refusal(
        &self,
        check: &dyn HostFunction,
        contents: &[Contents],
        outputs: &[Arc<Bytes>],
    ) -> Result<Option<String>, StepError> {
        let _busy = self.context.machine.gate.on_host();
        let digests: String = outputs.iter().map(|output| tune_source::digest(output.bytes())).collect();
        if locked(&self.state.accepted).contains(&digests) {
            return Ok(None);
        }
        let mut outputs = outputs.iter();
        let buffer = |(layout, contents): (&BufferLayout, &Contents)| {
            Arc::clone(layout.is_written().then(|| outputs.next()).flatten().unwrap_or(&contents.initial))
        };
        match check.run(&self.state.case, &Vec::from_iter(zip(self.layouts(), contents).map(buffer)), self.host()) {
            Ok(HostRun { is_accepted: true, time, .. }) => {
                let accepted = &mut *locked(&self.state.accepted);
                self.context.add_host_time(self.state, if accepted.is_empty() { time } else { Duration::ZERO });
                accepted.insert(digests);
                Ok(None)
            }
            Ok(_) => Ok(Some(format!("{} refuses its output", check.title()))),
            Err(HostError { fault: HostFault::Failed, detail }) => {
                Ok(Some(format!("on its output, {} {detail}", check.title())))
            }
            Err(error) => Err(self.failure(HostRole::Check, check, error)),
        }
    }

    /// Finds a reference that adds to integers that it never set, whose output would otherwise reject every candidate.
    /// Among floats the poison gives NaN, which is found anyway.
    fn check_reads(
        &self,
        reference: &dyn HostFunction,
        contents: &[Contents],
        from_poison: &[Arc<Bytes>],
    ) -> Result<(), StepError> {
        let is_compared_output = |(buffer, layout): &(usize, &BufferLayout)| {
            let said = self.context.task.problem.compare(*buffer);
            layout.access == Access::Out && !said.skip && !said.unordered
        };
        let outputs = self.layouts().iter().enumerate().filter(is_compared_output);
        let planes = outputs.flat_map(|(buffer, layout)| layout.planes().into_iter().map(move |plane| (buffer, plane)));
        let at_risk: Vec<_> = planes.filter(|(_, plane)| !plane.number().is_float()).collect();
        if at_risk.is_empty() {
            return Ok(());
        }
        let zeroed = buffers_before(self.layouts(), contents, |layout| Bytes::zeroed(layout.bytes()));
        let from_zeros = self.run(reference, &zeroed)?.buffers;
        for (buffer, plane) in at_risk {
            let [first, second] = [from_poison, &from_zeros].map(|buffers| plane.read(&buffers[buffer]));
            let poison = Poison::Usual.bits(plane.number(), self.is_probe());
            if let Some(at) = first_difference(first.bytes(), second.bytes(), poison.as_bytes()) {
                let detail = format!(
                    "reads `{}` before it writes it, or does not repeat itself: {} differs from one run to the next\n\
                     help: a buffer that is only written does not start as zeros, so set it before adding to it",
                    self.layouts()[buffer].name,
                    plane.name_of(at as i64)
                );
                let error = HostError { fault: HostFault::Failed, detail };
                return Err(self.failure(HostRole::Reference, reference, error));
            }
        }
        Ok(())
    }

    fn run(&self, reference: &dyn HostFunction, buffers: &[Arc<Bytes>]) -> Result<HostRun, StepError> {
        let run = reference.run(&self.state.case, buffers, self.host());
        run.map_err(|error| self.failure(HostRole::Reference, reference, error))
    }

    fn is_probe(&self) -> bool {
        self.state.case.workload.is_none()
    }

    fn layouts(&self) -> &[BufferLayout] {
        self.state.layouts.as_deref().unwrap_or_default()
    }

    fn host(&self) -> Host<'_> {
        let (home, limit) = (&self.context.machine.settings.home, self.context.host_timeout(self.state));
        Host { home, limit, should_stop: self.should_stop }
    }

    fn failure(&self, role: HostRole, function: &dyn HostFunction, error: HostError) -> StepError {
        // If it is the budget that ran out, the user should hear where the time went.
        if error.fault == HostFault::Stopped && (self.context.budget.is_interrupted() || self.is_probe()) {
            return StepError::Fatal(Error::Stopped);
        }
        let case = &self.state.case;
        let probe = case.workload.is_none().then(|| Box::new(case.clone()));
        let arguments = probe.as_ref().map(|probe| self.context.task.problem.describe(probe));
        Cause::Host { role, title: function.title(), error, probe, arguments }.into()
    }
}

/// The first number in which two runs differ, apart from those that the first left poisoned.
fn first_difference(first: &[u8], second: &[u8], poison: &[u8]) -> Option<usize> {
    if first == second {
        return None;
    }
    let mut numbers = zip(first.chunks(poison.len()), second.chunks(poison.len()));
    numbers.position(|(first, second)| first != second && first != poison)
}
