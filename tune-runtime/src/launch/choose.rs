//! Chooses the configuration for a call: the first that is valid for the device and the arguments, and that compiles.

use super::call::Call;
use super::embedded::{self, Origin};
use super::explain::Match;
use super::last_resort::Walk;
use super::run::{Refusal, Run, Slot, Stop, header};
use super::table::{Case, Function, Group, Scope, Target};
use crate::backend::Program;
use crate::element::Bits;
use crate::{Error, ErrorKind, Queue, Result};
use std::collections::BTreeMap;

/// Configurations that a last resort looks at before it gives up; a few milliseconds' worth.
const WALK_STEPS: usize = 100_000;
/// Configurations that it may compile in vain, at up to a second each.
const WALK_COMPILES: usize = 8;

/// What one queue knows about one target.
pub struct Chooser {
    pub function: &'static Function,
    pub target: &'static Target,
    /// One for each of the target's configurations, then any others that have been tried.
    pub candidates: Vec<Candidate>,
    /// The candidate that the last launch got, and that launch's scalars.
    pub last: (Option<usize>, Vec<Bits>),
    by_values: BTreeMap<Vec<i64>, usize>,
    /// The cases that apply to this device, by tier. The first is the nearest to `key`, and the rest are put in order
    /// only when a call gets past it.
    cases: Vec<Ranked>,
    is_sorted: bool,
    key: Vec<i64>,
    /// Counts the choices made.
    turn: u64,
    /// Candidates that earlier last resorts settled on.
    resorts: Vec<usize>,
}

pub struct Candidate {
    /// The parameters, then the `define`s; `None` if one of those has no value.
    pub constants: Option<Vec<i64>>,
    pub program: Option<Result<Box<dyn Program>>>,
    pub origin: Origin,
    is_faulty: bool,
    /// The last turn in which it was checked. Many rows name the same candidate.
    checked_in: u64,
}

struct Ranked {
    tier: usize,
    position: usize,
    distance: f32,
    group: &'static Group,
    case: &'static Case,
    scaled_key: Vec<f32>,
}

/// A candidate that has passed every check.
#[derive(Clone, Copy)]
pub struct Choice {
    pub candidate: usize,
    pub matched: Match,
    pub row: Option<(&'static Group, &'static Case, u64)>,
}

/// Why a candidate was passed over.
#[derive(Clone, PartialEq)]
pub enum Reason {
    Requirement(usize),
    Define,
    Plan(Refusal),
    /// As `Plan`, but it showed only once the kernel was compiled.
    Kernel(Refusal),
    Compile(usize),
    Faulty,
}

fn scale(value: i64) -> f32 {
    (1.0 + value.unsigned_abs() as f32).log2()
}

fn measure(cases: &mut [Ranked], key: &[i64]) {
    cases.iter_mut().for_each(|ranked| ranked.distance = 0.0);
    for (index, value) in key.iter().copied().map(scale).enumerate() {
        cases.iter_mut().for_each(|ranked| ranked.distance += (ranked.scaled_key[index] - value).powi(2));
    }
}

impl Ranked {
    fn order(&self) -> (usize, u32, usize) {
        // A float that is not negative is ordered as its bits are.
        (self.tier, self.distance.to_bits(), self.position)
    }
}

impl Chooser {
    pub fn new(queue: &Queue, function: &'static Function, target: &'static Target) -> Self {
        let (candidates, last, by_values, cases, is_sorted, key, turn, resorts) = Default::default();
        let mut chooser = Self { function, target, candidates, last, by_values, cases, is_sorted, key, turn, resorts };
        target.configs.iter().for_each(|values| _ = chooser.add(values));
        for (tier, group) in target.groups.iter().filter(|group| group.scope.covers(queue.device())).enumerate() {
            group.faulty.iter().for_each(|&config| chooser.candidates[config].is_faulty = true);
            chooser.cases.extend(group.cases.iter().enumerate().map(|(position, case)| Ranked {
                tier,
                position,
                distance: 0.0,
                group,
                case,
                scaled_key: case.key.iter().copied().map(scale).collect(),
            }));
        }
        chooser.key = vec![0; function.keys];
        chooser.sort();
        chooser
    }

    /// The position of the candidate with these parameters.
    pub fn candidate(&mut self, values: &[i64]) -> usize {
        self.by_values.get(values).copied().unwrap_or_else(|| self.add(values))
    }

    fn add(&mut self, values: &[i64]) -> usize {
        self.by_values.insert(values.to_vec(), self.candidates.len());
        self.candidates.push(Candidate {
            constants: self.derive(values),
            program: None,
            origin: Origin::default(),
            is_faulty: false,
            checked_in: 0,
        });
        self.candidates.len() - 1
    }

    fn derive(&self, values: &[i64]) -> Option<Vec<i64>> {
        let mut constants = values.to_vec();
        (self.function.derive)(&mut constants).map(|()| constants)
    }

    fn sort(&mut self) {
        measure(&mut self.cases, &self.key);
        self.cases.sort_unstable_by_key(Ranked::order);
        self.is_sorted = true;
    }

    /// Brings the first tier's nearest case to the front.
    fn find_nearest(&mut self) {
        let first_tier = self.cases[0].group.cases.len();
        measure(&mut self.cases[..first_tier], &self.key);
        let nearest = (0..first_tier).min_by_key(|&at| self.cases[at].order());
        self.cases.swap(0, nearest.unwrap_or(0));
        self.is_sorted = false;
    }

    /// Chooses for `call`, and adds to `passed` why each distinct reason ruled out something better.
    pub fn choose(
        &mut self,
        queue: &Queue,
        call: &dyn Call,
        buffers: &[Slot],
        passed: &mut Option<Vec<Reason>>,
    ) -> Option<Choice> {
        let mut changed = false;
        for (index, known) in self.key.iter_mut().enumerate() {
            // A key only finds the nearest workload, so one that overflows is merely very large.
            let value = call.key(index).unwrap_or(i64::MAX);
            changed |= std::mem::replace(known, value) != value;
        }
        if changed && self.cases.len() > 1 {
            self.find_nearest();
        }
        self.turn += 1;
        let mut accept = |chooser: &mut Self, candidate: usize| {
            std::mem::replace(&mut chooser.candidates[candidate].checked_in, chooser.turn) != chooser.turn
                && chooser.check(queue, call, buffers, candidate).map_err(|why| note(passed, why)).is_ok()
        };
        for index in 0..self.cases.len() {
            if index == 1 && !self.is_sorted {
                self.sort();
            }
            let Ranked { group, case, .. } = self.cases[index];
            if let Some(&(candidate, time)) = case.rows.iter().find(|(candidate, _)| accept(self, *candidate)) {
                let matched = match group.scope {
                    Scope::Device(_) => Match::Device,
                    Scope::Architecture { .. } => Match::Architecture,
                    Scope::Kind(_) => Match::Portable,
                };
                return Some(Choice { candidate, matched, row: Some((group, case, time)) });
            }
        }
        let unmeasured = |candidate, matched| Choice { candidate, matched, row: None };
        let default_is_faulty = self.candidates[0].is_faulty;
        if !default_is_faulty && accept(self, 0) {
            return Some(unmeasured(0, Match::Default));
        }
        let earlier =
            (0..self.resorts.len()).find(|&index| accept(self, self.resorts[index])).map(|index| self.resorts[index]);
        if default_is_faulty {
            note(passed, Reason::Faulty);
        }
        earlier
            .or_else(|| self.last_resort(queue, call, buffers, passed))
            .map(|candidate| unmeasured(candidate, Match::LastResort))
    }

    #[cold]
    fn last_resort(
        &mut self,
        queue: &Queue,
        call: &dyn Call,
        buffers: &[Slot],
        passed: &mut Option<Vec<Reason>>,
    ) -> Option<usize> {
        let (mut walk, mut compiles) = (Walk::new(self.function.params), 0);
        for _ in 0..WALK_STEPS {
            let values = walk.current();
            let constants = self.derive(&values).ok_or(Reason::Define);
            let found =
                constants.and_then(|constants| self.suits(queue, call, buffers, &constants, None)).and_then(|()| {
                    let candidate = self.candidate(&values);
                    if self.candidates[candidate].is_faulty {
                        return Err(Reason::Faulty);
                    }
                    compiles += 1;
                    self.check(queue, call, buffers, candidate).map(|()| candidate)
                });
            let why = match found {
                Ok(candidate) => {
                    self.resorts.push(candidate);
                    return Some(candidate);
                }
                Err(why) => why,
            };
            let cause = match why {
                Reason::Requirement(index) => self.function.requires[index].1,
                Reason::Plan(_) => self.function.body_params,
                _ => u64::MAX,
            };
            note(passed, why);
            if compiles == WALK_COMPILES || !walk.skip(cause) {
                break;
            }
        }
        None
    }

    /// Checks all that could stop a call midway, compiling the candidate if it gets that far.
    pub fn check(&mut self, queue: &Queue, call: &dyn Call, buffers: &[Slot], index: usize) -> Result<(), Reason> {
        let candidate = &self.candidates[index];
        let constants = candidate.constants.as_ref().ok_or(Reason::Define)?;
        match &candidate.program {
            Some(Ok(program)) => self.suits(queue, call, buffers, constants, Some(&**program)),
            Some(Err(_)) => self.suits(queue, call, buffers, constants, None).and(Err(Reason::Compile(index))),
            None => {
                self.suits(queue, call, buffers, constants, None)?;
                let (program, origin) = self.compile(queue, index, constants);
                (self.candidates[index].program, self.candidates[index].origin) = (Some(program), origin);
                self.check(queue, call, buffers, index)
            }
        }
    }

    fn suits(
        &self,
        queue: &Queue,
        call: &dyn Call,
        buffers: &[Slot],
        constants: &[i64],
        program: Option<&dyn Program>,
    ) -> Result<(), Reason> {
        let device = queue.device().info();
        if let Some(broken) =
            (0..self.function.requires.len()).find(|&index| call.require(index, constants, device) != Some(true))
        {
            return Err(Reason::Requirement(broken));
        }
        match call.run(constants, buffers, &mut Run::dry(device, program)) {
            Err(Stop::Refused(refusal)) if program.is_some() => Err(Reason::Kernel(refusal)),
            Err(Stop::Refused(refusal)) => Err(Reason::Plan(refusal)),
            _ => Ok(()),
        }
    }

    #[cold]
    fn compile(&self, queue: &Queue, index: usize, constants: &[i64]) -> (Result<Box<dyn Program>>, Origin) {
        let Function { params, defines, kernels, .. } = self.function;
        let binaries = self.target.binaries.iter().filter(|binary| binary.config == index);
        let origin = match embedded::load(queue, binaries, self.target.options, kernels) {
            (Some(program), origin) => return (Ok(program), origin),
            (None, origin) => origin,
        };
        let derived = defines.iter().zip(&constants[params.len()..]).map(|(name, value)| (*name, value.to_string()));
        let header =
            header(params.iter().zip(constants).map(|(param, value)| (param.name, param.text(*value))).chain(derived));
        let program = queue.stream().compile(&(header + self.target.source), self.target.options, kernels);
        (program.map_err(|log| origin.annotate(log)), origin)
    }

    pub fn describe(&self, reason: &Reason) -> String {
        match reason {
            Reason::Requirement(index) => format!("`require({})` is not met", self.function.requires[*index].0),
            Reason::Define => "a `define` overflows or divides by zero".into(),
            Reason::Plan(refusal) | Reason::Kernel(refusal) => refusal.describe(self.function.kernels),
            Reason::Faulty => "it failed verification when it was tuned".into(),
            Reason::Compile(index) => match &self.candidates[*index].program {
                Some(Err(log)) => format!("the kernel does not compile:\n{log}"),
                _ => "the kernel does not compile".into(),
            },
        }
    }

    /// The error for a call that these reasons left without a configuration.
    #[cold]
    pub fn refuse(&self, what: &str, queue: &Queue, reasons: &[Reason]) -> Error {
        let failed_to_compile = reasons.iter().any(|reason| matches!(reason, Reason::Compile(_)));
        let mut reasons: Vec<String> = reasons.iter().map(|reason| self.describe(reason)).collect();
        reasons.dedup();
        let (name, device) = (self.function.label(self.target.types), queue.device());
        let kind = if failed_to_compile { ErrorKind::Compile } else { ErrorKind::NoConfiguration };
        Error::new(kind, format_args!("`{name}` cannot run {what} on {device}: {}", reasons.join(";\n  or ")))
    }
}

/// Keeps the first reason of each sort, if reasons are wanted.
fn note(passed: &mut Option<Vec<Reason>>, why: Reason) {
    let alike = |known: &Reason| match (known, &why) {
        (Reason::Requirement(a), Reason::Requirement(b)) => a == b,
        (Reason::Plan(_) | Reason::Kernel(_), Reason::Plan(_) | Reason::Kernel(_)) => true,
        (known, why) => std::mem::discriminant(known) == std::mem::discriminant(why),
    };
    if let Some(passed) = passed.as_mut().filter(|passed| !passed.iter().any(alike)) {
        passed.push(why);
    }
}
