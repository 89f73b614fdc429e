//! The configurations of one target that a queue has met: checking one for a call, and compiling it.

use super::call::CompiledCall;
use super::embedded::{self, Loaded};
use super::pass::{Pass, Refusal, Stop};
use super::table::{Function, Target};
use super::variants::{Compiled, Shelf};
use crate::backend::{Program, Slot, Stream};
use crate::device::DeviceExt;
use crate::{Device, Error, ErrorKind, Result};
use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};
use tune_core::table::{Banned, CallValues};
use tune_core::tuning::Value;

/// What a configuration must suit: a call, its buffers and the queue that it is made on.
pub struct Request<'a, C: ?Sized = dyn CompiledCall + 'a> {
    pub device: &'a Device,
    pub stream: &'a dyn Stream,
    pub call: &'a C,
    pub buffers: &'a [Slot],
    /// Whether the call goes into a CUDA graph, when nothing may be compiled or loaded.
    pub is_in_graph: bool,
}

impl<'a, C: CompiledCall> Request<'a, C> {
    /// Only the usual path is compiled for each function. The rest takes this.
    pub fn of_any_call(&self) -> Request<'a> {
        let Self { device, stream, call, buffers, is_in_graph } = *self;
        Request { device, stream, call, buffers, is_in_graph }
    }
}

impl<C: CompiledCall + ?Sized> CallValues for Request<'_, C> {
    #[inline]
    fn key(&self, index: usize) -> Option<i64> {
        self.call.key(index)
    }

    #[inline]
    fn axis(&self, index: usize) -> Option<i64> {
        self.call.axis(index)
    }

    #[inline]
    fn argument(&self, position: usize) -> Value {
        self.call.argument(position)
    }
}

/// One candidate for each of the target's configurations, in the same order, and then any others that were tried.
pub struct Candidates {
    pub function: &'static Function,
    pub target: &'static Target,
    list: Vec<Candidate>,
    by_values: BTreeMap<Vec<i64>, usize>,
    /// The variant of the candidate being checked.
    variant: Vec<i64>,
    shelf: Shelf,
    /// Set when a candidate passes its checks for a call in a graph, but has no program yet.
    lacks_program: bool,
}

#[derive(Default)]
pub struct Candidate {
    /// The parameters, then the `define`s; `None` if one of those has no value.
    pub constants: Option<Vec<i64>>,
    /// The variant that was last needed, if any was.
    pub compiled: Option<Compiled>,
    /// The number of the last choice that checked it. Many rows name the same candidate.
    pub checked_in: u64,
}

/// Why a candidate was passed over.
#[derive(Clone)]
pub enum Reason {
    /// The requirement at this position is not met.
    Requirement(usize),
    Define,
    Plan(Refusal),
    /// A refusal of the plan that showed only once the kernel was compiled.
    Kernel(Refusal),
    /// The back end would refuse one of its launches.
    Backend(Error),
    /// The candidate at this position does not compile.
    Compile(usize),
    Banned(Banned),
    /// A last resort would be valid, but was not verified on the device.
    Unverified,
}

/// Where reasons are gathered. That allocates, so an ordinary launch passes `None`.
pub type Reasons = Option<Vec<Reason>>;

/// Keeps the first reason of each sort, if reasons are wanted.
pub fn note(reasons: &mut Reasons, why: Reason) {
    let alike = |known: &Reason| match (known, &why) {
        (Reason::Requirement(a), Reason::Requirement(b)) => a == b,
        (Reason::Plan(_) | Reason::Kernel(_), Reason::Plan(_) | Reason::Kernel(_)) => true,
        (Reason::Banned(Banned::InCall(a)), Reason::Banned(Banned::InCall(b))) => std::ptr::eq(*a, *b),
        (Reason::Banned(a), Reason::Banned(b)) => std::mem::discriminant(a) == std::mem::discriminant(b),
        (known, why) => std::mem::discriminant(known) == std::mem::discriminant(why),
    };
    if let Some(reasons) = reasons.as_mut().filter(|reasons| !reasons.iter().any(alike)) {
        reasons.push(why);
    }
}

/// The error for a call in a graph that would have to do `what`.
#[cold]
pub fn not_warmed_up(function: &str, what: &str) -> Error {
    let cure = "before the capture, call its `warm_up` with the same arguments, or make the same call once";
    Error::new(
        ErrorKind::Argument,
        format_args!("`{function}` cannot {what} while a CUDA graph is captured\nhelp: {cure}"),
    )
}

impl Index<usize> for Candidates {
    type Output = Candidate;

    #[inline]
    fn index(&self, index: usize) -> &Candidate {
        &self.list[index]
    }
}

impl IndexMut<usize> for Candidates {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut Candidate {
        &mut self.list[index]
    }
}

impl Candidates {
    pub fn new(function: &'static Function, target: &'static Target) -> Self {
        let (list, by_values, variant, shelf) = Default::default();
        let mut candidates = Self { function, target, list, by_values, variant, shelf, lacks_program: false };
        for values in target.choices.configs {
            candidates.add(values);
        }
        candidates
    }

    /// The position of the candidate with these parameters, which is added if it is new.
    pub fn position(&mut self, values: &[i64]) -> usize {
        self.by_values.get(values).copied().unwrap_or_else(|| self.add(values))
    }

    fn add(&mut self, values: &[i64]) -> usize {
        let index = self.list.len();
        self.by_values.insert(values.to_vec(), index);
        self.list
            .push(Candidate { constants: self.function.constants(values, self.target.types), ..Candidate::default() });
        index
    }

    /// Whether a candidate passes every check in the choice with this number. One that it has checked before has failed.
    #[inline(always)]
    pub fn accepts(
        &mut self,
        request: &Request,
        index: usize,
        choice: u64,
        banned: Option<Banned>,
        reasons: &mut Reasons,
    ) -> bool {
        if std::mem::replace(&mut self.list[index].checked_in, choice) == choice {
            return false;
        }
        let checked = match banned {
            Some(banned) => Err(self.reason_for_ban(request, index, banned)),
            None => self.check(request, index),
        };
        checked.map_err(|why| note(reasons, why)).is_ok()
    }

    /// Why a banned candidate is passed over. A call that a `require` rules out already needs no advice to add one.
    #[cold]
    pub fn reason_for_ban(&self, request: &Request, index: usize, banned: Banned) -> Reason {
        let constants = self.list[index].constants.as_ref().filter(|_| matches!(banned, Banned::InCall(_)));
        let broken = constants.and_then(|constants| self.broken_requirement(request, constants));
        broken.map_or(Reason::Banned(banned), Reason::Requirement)
    }

    #[inline]
    fn broken_requirement(&self, request: &Request<impl CompiledCall + ?Sized>, constants: &[i64]) -> Option<usize> {
        let is_broken = |&index: &usize| request.call.require(index, constants, request.device.info()) != Some(true);
        (0..request.call.table().function.requires.len()).find(is_broken)
    }

    /// Checks all that could stop a call midway, compiling the candidate if it gets that far.
    pub fn check(&mut self, request: &Request, index: usize) -> Result<(), Reason> {
        let is_compiled = match self.function.per_call {
            [] => self.list[index].compiled.is_some(),
            _ => self.take_variant(request, index)?,
        };
        let candidate = &self.list[index];
        let constants = candidate.constants.as_ref().ok_or(Reason::Define)?;
        match candidate.compiled.as_ref().filter(|_| is_compiled).map(|compiled| &compiled.program) {
            Some(Ok(program)) => self.check_constants(request, constants, Some(&**program)),
            Some(Err(_)) => self.check_constants(request, constants, None).and(Err(Reason::Compile(index))),
            None => {
                self.check_constants(request, constants, None)?;
                if request.is_in_graph {
                    self.lacks_program = true;
                    return Ok(());
                }
                let compiled = self.load_or_compile(request, index, constants);
                if let Some(other_variant) = self.list[index].compiled.replace(compiled) {
                    self.shelf.put(index, other_variant);
                }
                self.check(request, index)
            }
        }
    }

    /// Fails if the candidate that was just checked, for a call in a graph, has yet to be compiled.
    pub fn check_compiled(&mut self) -> Result<()> {
        match std::mem::take(&mut self.lacks_program) {
            true => Err(not_warmed_up(self.function.name, "load its kernel")),
            false => Ok(()),
        }
    }

    /// Works out the call's variant, and gives the candidate its program. Returns whether there is one.
    fn take_variant(&mut self, request: &Request, index: usize) -> Result<bool, Reason> {
        let Candidate { constants, compiled, .. } = &mut self.list[index];
        let constants = constants.as_ref().ok_or(Reason::Define)?;
        self.variant.clear();
        for define in 0..self.function.per_call.len() {
            self.variant.push(request.call.define(define, constants).ok_or(Reason::Define)?);
        }
        let Some(current) = compiled else { return Ok(false) };
        Ok(current.variant == self.variant || self.shelf.exchange(index, current, &self.variant))
    }

    /// Checks the requirements and makes a dry pass. With a `program`, that also checks its kernels' limits.
    #[inline]
    pub fn check_constants(
        &self,
        request: &Request<impl CompiledCall + ?Sized>,
        constants: &[i64],
        program: Option<&dyn Program>,
    ) -> Result<(), Reason> {
        if let Some(broken) = self.broken_requirement(request, constants) {
            return Err(Reason::Requirement(broken));
        }
        match request.call.run(constants, request.buffers, &mut Pass::dry(request.device.info(), program)) {
            Err(Stop::Refused(refusal)) if program.is_some() => Err(Reason::Kernel(refusal)),
            Err(Stop::Refused(refusal)) => Err(Reason::Plan(refusal)),
            Err(Stop::Failed(error)) => Err(Reason::Backend(error)),
            Ok(()) => Ok(()),
        }
    }

    #[cold]
    fn load_or_compile(&self, request: &Request, index: usize, constants: &[i64]) -> Compiled {
        let (target, kernels, variant) = (self.target, self.function.kernels, self.variant.clone());
        let binaries = target.binaries.iter().filter(|binary| binary.config == index && binary.variant == variant);
        let Loaded { program, origin } =
            embedded::load(request.device.info(), request.stream, binaries, target.options, kernels);
        let compile = || {
            let mut source = self.function.header(constants, &variant, target.types);
            source.extend(target.source.iter().map(|piece| piece.trim_end_matches('\0')));
            // A compiler would say this once for every use of the type.
            let lacks_f64 = !request.device.info().has_f64 && target.types.contains(&"f64");
            let cause = |log| match lacks_f64 {
                true => Error::new(ErrorKind::Compile, "the device has no `f64`"),
                false => origin.annotate(log),
            };
            request.stream.compile(&source, target.options, kernels).map_err(cause)
        };
        Compiled { program: program.map_or_else(compile, Ok), variant, origin, is_in_graph: false }
    }

    pub fn describe(&self, reason: &Reason) -> String {
        match reason {
            Reason::Requirement(index) => format!("`require({})` is not met", self.function.requires[*index].text),
            Reason::Define => "a `define` overflows or divides by zero".into(),
            Reason::Plan(refusal) | Reason::Kernel(refusal) => refusal.describe(self.function.kernels),
            Reason::Backend(error) => error.to_string(),
            Reason::Banned(Banned::Listed(ban)) => format!("it failed verification when it was tuned: {}", ban.why),
            Reason::Banned(Banned::Unlisted(only)) => format!(
                "it was not verified, and more configurations failed verification on {} than the cache lists",
                only.device
            ),
            Reason::Banned(Banned::InCall(limit)) => limit.why.into(),
            Reason::Unverified => "no configuration that was verified on this device is valid for this call; \
                add such a call as a `workload(..)`, and run `cargo tune`"
                .into(),
            Reason::Compile(index) => match &self.list[*index].compiled {
                Some(Compiled { program: Err(log), .. }) => format!("the kernel does not compile:\n{log}"),
                _ => "the kernel does not compile".into(),
            },
        }
    }

    /// The error for a call that these reasons left without a configuration.
    #[cold]
    pub fn refuse(&self, what: &str, device: &Device, reasons: &[Reason]) -> Error {
        let own_kind = |reason: &Reason| match reason {
            Reason::Compile(_) => Some(ErrorKind::Compile),
            Reason::Backend(error) => Some(error.kind()),
            _ => None,
        };
        let kind = reasons.iter().find_map(own_kind).unwrap_or(ErrorKind::NoConfiguration);
        let mut reasons: Vec<String> = reasons.iter().map(|reason| self.describe(reason)).collect();
        reasons.dedup();
        let name = self.function.label(self.target.types);
        Error::new(kind, format_args!("`{name}` cannot run {what} on {device}: {}", reasons.join(";\n  or ")))
    }
}
