//! Chooses the configuration for a call: the first that is valid for the device and the arguments, and that compiles.

use super::candidates::{Candidates, Reason, Reasons, Request, note};
use super::explain::Match;
use super::pass::{GROUP_ITEMS, Pass, Refusal, Stop};
use super::scratch::Needs;
use super::table::{Function, Target};
use crate::backend::Info;
use crate::device::DeviceExt;
use crate::{Device, Error, ErrorKind, Result};
use tune_core::table::{self, Ban, Banned, Order, Row, Walk};
use tune_core::{Bits, Scope};

/// Configurations that a last resort's walk may compile in vain, at up to a second each.
const WALK_COMPILES: usize = 8;

/// What one queue knows about one target.
pub struct Chooser {
    pub candidates: Candidates,
    pub last: LastLaunch,
    order: Order,
    /// Counts the choices made.
    choices: u64,
    /// Candidates that earlier last resorts settled on.
    resorts: Vec<usize>,
}

/// The choice and all its checks depend only on a call's scalars, so a call with the same ones needs neither.
/// Any other check forgets it, since that may give the candidate another variant's program.
#[derive(Default)]
pub struct LastLaunch {
    pub candidate: Option<usize>,
    pub scalars: Vec<Bits>,
    pub needs: Needs,
}

/// A candidate that has passed every check.
#[derive(Clone, Copy)]
pub struct Choice {
    pub candidate: usize,
    pub matched: Match,
    /// `None` for a default or a last resort.
    pub row: Option<Row>,
}

/// A choice, and why better ones were passed over.
pub struct ReasonedChoice {
    pub choice: Choice,
    pub passed_over: Vec<Reason>,
}

impl Chooser {
    pub fn new(device: &Device, function: &'static Function, target: &'static Target) -> Self {
        let (candidates, order) =
            (Candidates::new(function, target), Order::new(target.choices, device.kind(), device.identity()));
        Self { candidates, last: LastLaunch::default(), order, choices: 0, resorts: Vec::new() }
    }

    /// Chooses without allocating, unless there is no choice and the error must say why.
    #[inline]
    pub fn choose(&mut self, request: &Request) -> Result<Choice> {
        match self.first_valid(request, &mut None) {
            Some(choice) => Ok(choice),
            None => self.choose_with_reasons(request).map(|reasoned| reasoned.choice),
        }
    }

    #[cold]
    pub fn choose_with_reasons(&mut self, request: &Request) -> Result<ReasonedChoice> {
        let mut reasons = Some(Vec::new());
        let choice = self.first_valid(request, &mut reasons);
        let passed_over = reasons.unwrap_or_default();
        match choice {
            Some(choice) => Ok(ReasonedChoice { choice, passed_over }),
            None => Err(self.candidates.refuse("with these arguments", request.device, &passed_over)),
        }
    }

    /// The candidate with the parameters that the caller gave, once it has passed every check.
    pub fn given(&mut self, request: &Request, values: &[i64]) -> Result<usize> {
        let function = self.candidates.function;
        for (param, value) in function.params.iter().zip(values) {
            if !param.values.contains(value) {
                let message =
                    format!("in `{}`, the value given for `{}` is not in its list", function.name, param.name);
                return Err(Error::new(ErrorKind::Argument, message));
            }
        }
        self.last.candidate = None;
        let candidate = self.candidates.position(values);
        let checked = match (self.order.check_limits(request), self.order.bans().of(candidate)) {
            (Err(limit), _) => Err(Reason::PastLimit(limit)),
            (_, None | Some(Banned::Listed(Ban { is_time_out: true, .. }))) => {
                self.candidates.check(request, candidate)
            }
            (_, Some(banned)) => Err(Reason::Banned(banned)),
        };
        match checked {
            Ok(()) => Ok(candidate),
            Err(why) => Err(self.candidates.refuse(&format!("with {}", function.show(values)), request.device, &[why])),
        }
    }

    fn first_valid(&mut self, request: &Request, reasons: &mut Reasons) -> Option<Choice> {
        self.choices += 1;
        self.last.candidate = None;
        let Self { order, candidates, choices, .. } = self;
        match order.find(request, |offer, banned| candidates.accepts(request, offer.config, *choices, banned, reasons))
        {
            Ok(Some(table::Choice { config, row })) => {
                let matched = row.map_or(Match::Default, |row| match row.group.scope {
                    Scope::Device(_) => Match::Device,
                    Scope::Architecture { .. } => Match::Architecture,
                    Scope::Kind(_) => Match::Portable,
                });
                Some(Choice { candidate: config, matched, row })
            }
            Ok(None) => {
                let earlier =
                    (0..self.resorts.len()).find(|&index| self.accepts(request, self.resorts[index], reasons));
                let candidate =
                    earlier.map(|index| self.resorts[index]).or_else(|| self.last_resort(request, reasons))?;
                Some(Choice { candidate, matched: Match::LastResort, row: None })
            }
            Err(limit) => {
                note(reasons, Reason::PastLimit(limit));
                None
            }
        }
    }

    fn accepts(&mut self, request: &Request, candidate: usize, reasons: &mut Reasons) -> bool {
        self.candidates.accepts(request, candidate, self.choices, self.order.bans().of(candidate), reasons)
    }

    #[cold]
    fn last_resort(&mut self, request: &Request, reasons: &mut Reasons) -> Option<usize> {
        if let Some(only) = &self.order.bans().only {
            note(reasons, Reason::Banned(Banned::Unlisted(only)));
            let mut allowed = only.configs.to_vec();
            allowed.sort_by_key(|&config| self.candidates.target.choices.configs[config]);
            let found = allowed.into_iter().find(|&config| self.accepts(request, config, reasons));
            self.resorts.extend(found);
            return found;
        }
        // A kernel's own limit shows only once it is compiled. Other configurations probably share it, so the first walk
        // does not compile those that pass it. They need not share it, so a second walk does.
        let mut presumed = request.device.info().clone();
        let found = self.walk(request, Some(&mut presumed), reasons).or_else(|| {
            let has_skipped = presumed.max_group_size < request.device.info().max_group_size;
            has_skipped.then(|| self.walk(request, None, reasons)).flatten()
        });
        self.resorts.extend(found);
        found
    }

    /// Walks the space to its first valid configuration. `presumed` is the device, and takes on the kernels' limits.
    fn walk(&mut self, request: &Request, mut presumed: Option<&mut Info>, reasons: &mut Reasons) -> Option<usize> {
        let function = self.candidates.function;
        let (mut walk, mut compiles) = (Walk::new(function.params.iter().map(|param| param.values)), 0);
        for _ in 0..Walk::MOST_STEPS {
            let values: Vec<i64> =
                function.params.iter().zip(walk.current()).map(|(param, at)| param.values[at as usize]).collect();
            let why = match self.try_values(request, &values, presumed.as_deref(), &mut compiles) {
                Ok(candidate) => return Some(candidate),
                Err(why) => why,
            };
            if let (Some(device), Reason::Kernel(Refusal::Limit { what: GROUP_ITEMS, most, .. })) =
                (&mut presumed, &why)
            {
                device.max_group_size = device.max_group_size.min(*most);
            }
            let params_at_fault = match why {
                Reason::Requirement(index) => function.requires[index].params,
                Reason::Plan(_) => function.body_params,
                _ => u64::MAX,
            };
            note(reasons, why);
            if compiles == WALK_COMPILES || !walk.skip(params_at_fault) {
                break;
            }
        }
        None
    }

    /// Makes the cheap checks first, so that only a configuration that passes them becomes a candidate and is compiled.
    fn try_values(
        &mut self,
        request: &Request,
        values: &[i64],
        presumed: Option<&Info>,
        compiles: &mut usize,
    ) -> Result<usize, Reason> {
        let constants =
            self.candidates.function.constants(values, self.candidates.target.types).ok_or(Reason::Define)?;
        self.candidates.check_constants(request, &constants, None)?;
        if let Some(device) = presumed
            && let Err(Stop::Refused(refusal)) =
                request.call.run(&constants, request.buffers, &mut Pass::dry(device, None))
        {
            return Err(Reason::Plan(refusal));
        }
        let candidate = self.candidates.position(values);
        if let Some(banned) = self.order.bans().of(candidate) {
            return Err(Reason::Banned(banned));
        }
        *compiles += 1;
        self.candidates.check(request, candidate).map(|()| candidate)
    }
}
