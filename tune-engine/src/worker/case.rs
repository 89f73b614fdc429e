//! One set of arguments in a worker: its buffers, what they hold before a run, and what they should hold after.

use super::compare::{self, Expected};
use super::guarded::{GUARD, Guarded};
use super::protocol::{Answer, Bytes, Inputs, Reply};
use super::{fill, npy};
use crate::plan::Call;
use crate::tuner::Rejection;
use tune_runtime::__private::{Bits, Handle, Stream};
use tune_spec::cache::Fault;
use tune_spec::eval::Env;
use tune_spec::function::{Access, Tolerance};
use tune_spec::limits;
use tune_spec::problem::Problem;

pub struct Case {
    pub inputs: Inputs,
    arguments: Vec<Argument>,
    scratch: Vec<Guarded>,
    tolerance: Tolerance,
}

struct Argument {
    name: String,
    /// Its position among all arguments.
    position: usize,
    width: usize,
    access: Access,
    memory: Guarded,
    /// Empty for `#[out]`, which holds the poison instead.
    initial: Bytes,
    poison: Bits,
    /// What it held after the last checked run.
    seen: Bytes,
    expected: Option<Expected>,
}

/// A failure of the driver after a launch is how a GPU reports a bad access.
pub fn crashed(error: tune_runtime::Error) -> Reply {
    Reply::Rejected(Rejection::new(Fault::Crash, error))
}

fn read_file(problem: &Problem, path: &str, memory: &Guarded) -> Result<Bytes, Reply> {
    npy::read(&problem.data[path].path, memory.number, memory.bytes / memory.number.size())
        .map_err(|cause| Reply::Mistake(Some(path.into()), format!("`{path}` {cause}")))
}

impl Argument {
    fn element(&self, number: i64) -> String {
        let width = self.width as i64;
        let lane = if width > 1 { format!("[{}]", number.rem_euclid(width)) } else { String::new() };
        format!("`{}[{}]{lane}`", self.name, number.div_euclid(width))
    }

    /// The bytes of one number before a run.
    fn before(&self, at: usize) -> &[u8] {
        let size = self.memory.number.size();
        if self.access == Access::Out { self.poison.as_bytes() } else { &self.initial.bytes()[at * size..][..size] }
    }

    fn first_change(&self, now: &Bytes) -> Option<usize> {
        if self.access != Access::Out && now.bytes() == self.initial.bytes() {
            return None;
        }
        now.bytes().chunks(self.memory.number.size()).enumerate().position(|(at, number)| number != self.before(at))
    }
}

impl Case {
    pub fn new(stream: &dyn Stream, problem: &Problem, inputs: Inputs) -> Result<Self, Reply> {
        let (function, instance) = (problem.function(), &problem.instance[..]);
        let env = Env { args: &inputs.args, instance, ..Env::default() };
        let lengths = function
            .lengths(&inputs.args, instance)
            .map_err(|name| Reply::Mistake(None, format!("`{name}` has no length")))?;
        let files = inputs.workload.map_or(&[][..], |workload| &function.workloads[workload].files);
        let unable = |cause: tune_runtime::Error| Reply::Unable(cause.to_string());
        let mut arguments = Vec::new();
        for ((position, buffer), len) in function.buffers().zip(lengths) {
            let (name, number) = (function.args[position].name.clone(), buffer.element.ty.resolve(instance));
            let bytes = len as usize * buffer.element.size(instance);
            let memory = Guarded::new(stream, number, bytes, position as u64).map_err(unable)?;
            let initial = match files.iter().find(|(arg, _)| *arg == position) {
                _ if buffer.access == Access::Out => Bytes::default(),
                Some((_, path)) => read_file(problem, path, &memory)?,
                None => fill::contents(buffer, len as usize, env, position as u64)
                    .map_err(|cause| Reply::Mistake(None, format!("the `#[fill]` of `{name}` {cause}")))?,
            };
            if buffer.access == Access::In {
                memory.write(stream, &initial).map_err(unable)?;
            }
            let (access, width, poison) =
                (buffer.access, buffer.element.width(), fill::poison(number, inputs.workload.is_none()));
            arguments.push(Argument {
                name,
                position,
                width,
                access,
                memory,
                initial,
                poison,
                seen: Bytes::zeroed(bytes),
                expected: None,
            });
        }
        Ok(Self { inputs, arguments, scratch: Vec::new(), tolerance: function.tolerance })
    }

    /// Whether a run changes what the next one reads.
    pub fn is_in_place(&self) -> bool {
        self.arguments.iter().any(|argument| argument.access == Access::InOut)
    }

    /// The memory for each of the call's buffers.
    pub fn bind(&mut self, stream: &dyn Stream, call: &Call) -> Result<Vec<Handle>, Reply> {
        let needed = &call.buffers[self.arguments.len()..];
        let refuse = |cause: &dyn std::fmt::Display| Reply::Rejected(Rejection::new(Fault::Limit, cause));
        if needed.iter().map(|(_, bytes)| *bytes as u128 + 3 * GUARD as u128).sum::<u128>()
            > limits::BUFFER_BYTES.into()
        {
            return Err(refuse(&format_args!(
                "its `scratch!` buffers pass the limit of {} GiB",
                limits::BUFFER_BYTES >> 30
            )));
        }
        let reusable =
            self.scratch.iter().zip(needed).take_while(|(have, need)| (have.number, have.bytes) == **need).count();
        self.scratch.truncate(reusable);
        for (index, (number, bytes)) in needed.iter().enumerate().skip(reusable) {
            self.scratch
                .push(Guarded::new(stream, *number, *bytes, 1000 + index as u64).map_err(|cause| refuse(&cause))?);
        }
        Ok(self.arguments.iter().map(|argument| &argument.memory).chain(&self.scratch).map(Guarded::handle).collect())
    }

    /// Puts back what a run reads and changes.
    pub fn restore(&self, stream: &dyn Stream) -> tune_runtime::Result<()> {
        let mut in_place = self.arguments.iter().filter(|argument| argument.access == Access::InOut);
        in_place.try_for_each(|argument| argument.memory.write(stream, &argument.initial))
    }

    /// Marks what a run must write before it reads, so that nothing an earlier one left can pass for its work.
    pub fn poison(&self, stream: &dyn Stream) -> tune_runtime::Result<()> {
        let mut outputs = self.arguments.iter().filter(|argument| argument.access == Access::Out);
        outputs.try_for_each(|argument| argument.memory.fill(stream, argument.poison))?;
        self.scratch.iter().try_for_each(|memory| memory.fill(stream, fill::poison(memory.number, false)))
    }

    /// Reads every buffer back, and checks that the run touched nothing that it should not.
    pub fn collect(&mut self, stream: &dyn Stream) -> Result<(), Reply> {
        let reject = |fault, detail: String| Err(Reply::Rejected(Rejection::new(fault, detail)));
        for memory in &self.scratch {
            if let Some(at) = memory.stray_write(stream).map_err(crashed)? {
                return reject(
                    Fault::OutOfBounds,
                    format!("it writes number {at} of a `scratch!` of {}", memory.bytes / memory.number.size()),
                );
            }
        }
        for argument in &self.arguments {
            if let Some(at) = argument.memory.stray_write(stream).map_err(crashed)? {
                let len = argument.memory.bytes / argument.memory.number.size() / argument.width;
                return reject(
                    Fault::OutOfBounds,
                    format!("it writes {}, and the length is {len}", argument.element(at)),
                );
            }
        }
        let mut changed = None;
        for argument in &mut self.arguments {
            argument.memory.read(stream, &mut argument.seen).map_err(crashed)?;
            if argument.access == Access::In
                && let Some(at) = argument.first_change(&argument.seen)
            {
                changed.get_or_insert(format!("it changes {}, which is an input", argument.element(at as i64)));
                argument.memory.write(stream, &argument.initial).map_err(crashed)?;
            }
        }
        changed.map_or(Ok(()), |detail| reject(Fault::ChangedInput, detail))
    }

    /// Compares what was collected with the right output.
    pub fn verify(&mut self) -> Result<(), Reply> {
        for argument in self.arguments.iter_mut().filter(|argument| argument.access != Access::In) {
            let expected =
                argument.expected.as_mut().ok_or_else(|| Reply::Unable("the right output is not known".into()))?;
            if let Some(at) = expected.first_wrong(&argument.seen) {
                let what = expected.describe(
                    &argument.seen,
                    at,
                    (argument.access == Access::Out).then(|| argument.poison.as_bytes()),
                );
                return Err(Reply::Rejected(Rejection::new(
                    Fault::Wrong,
                    format_args!("{} {what}", argument.element(at as i64)),
                )));
            }
        }
        Ok(())
    }

    /// The right output: the workload's `expected` files, and for other buffers what was collected.
    pub fn answer(&self, problem: &Problem) -> Result<(Answer, Vec<Bytes>), Reply> {
        let files = self.inputs.workload.map_or(&[][..], |workload| &problem.function().workloads[workload].expected);
        let (mut answer, mut outputs, mut has_written) =
            (Answer { is_complete: true, ..Answer::default() }, Vec::new(), false);
        for argument in self.arguments.iter().filter(|argument| argument.access != Access::In) {
            let file = files.iter().find(|(arg, _)| *arg == argument.position).map(|(_, path)| path);
            let want =
                file.map_or_else(|| Ok(argument.seen.clone()), |path| read_file(problem, path, &argument.memory))?;
            let survey = compare::survey(&want, argument.memory.number, |at| argument.before(at));
            if let Some(at) = survey.first_nan {
                let cure = "choose data that avoids it with `#[fill(..)]`, and take a buffer that is read as `&mut` without `#[out]`";
                return Err(Reply::Mistake(
                    file.cloned(),
                    format!("the right output has NaN at {}\nhelp: {cure}", argument.element(at as i64)),
                ));
            }
            has_written |= argument.first_change(&want).is_some();
            answer.is_complete &= !(survey.has_old_nan && argument.access == Access::Out);
            let scaled = compare::relative(self.tolerance, argument.memory.number) * survey.rms;
            answer.slack.push(self.tolerance.abs.unwrap_or(scaled).to_bits());
            outputs.push(want);
        }
        if !has_written && self.inputs.workload.is_some() {
            let cure = "check the kernel and the workload; a kernel that did nothing would pass";
            return Err(Reply::Mistake(None, format!("the reference writes nothing\nhelp: {cure}")));
        }
        Ok((answer, outputs))
    }

    pub fn expect(&mut self, answer: &Answer, outputs: Vec<Bytes>) {
        let written = self.arguments.iter_mut().filter(|argument| argument.access != Access::In);
        for ((argument, want), slack) in written.zip(outputs).zip(&answer.slack) {
            let number = argument.memory.number;
            argument.expected =
                Some(Expected::new(want, number, compare::relative(self.tolerance, number), f64::from_bits(*slack)));
        }
    }
}
