//! Gives a workload other sizes: larger ones for probes, and smaller ones for screening and for sanitizers.

use super::rules::Rules;
use super::variables::{MOST_GRAIN, varied};
use tune_core::tuning::Value;
use tune_spec::function::DefineKind;

/// What the other sizes aim for while one grows. They differ so that swapped indices show.
const BESIDE_A_LARGE_ONE: [i64; 3] = [17, 13, 7];
/// The most elements in a buffer before that one grows, so that a slow reference stays quick.
const MOST_ELEMENTS: u64 = 1 << 18;
/// A larger probe goes past this if it can: 16-bit indices and some grids end there.
const PAST: i64 = (1 << 16) + 4;
/// The most numbers in a vector.
const WIDEST_VECTOR: i64 = 16;
/// The most elements in all the buffers of a thin probe, since there are many of those.
const MOST_THIN_ELEMENTS: u64 = 9 << 19;
/// The most settings of the flags that thin probes are made for.
const MOST_SETTINGS: usize = 6;
/// The factor from one larger probe to the next, so that the cost of each can be foreseen from the last.
const GROWTH: i64 = 8;
/// A case for screening has this many times fewer elements than its workload, if it can.
const SCREENING_SHRINKS: u64 = 16;
/// Screening takes no size below this. A radius or a count of channels is part of what the kernel does.
const SCREENING_FLOOR: i64 = 64;
/// A size or a `define` up to this is one that a kernel may well unroll its loops by.
const SMALL_DEFINE: u64 = 64;

/// Arguments like a workload's, but with other sizes that `require` allows for one configuration.
pub struct Resizer<'a> {
    rules: &'a Rules<'a>,
    /// The workload's arguments.
    base: &'a [Value],
}

/// An argument that some `#[len]` or `define` uses.
#[derive(Clone, Copy)]
struct Size {
    arg: usize,
    /// Its value in the workload.
    tuned: i64,
}

impl Size {
    /// What `require` may want this size to be a multiple of. The workload is valid, so that divides its size.
    fn grains(self) -> impl Iterator<Item = i64> {
        (1..=MOST_GRAIN.min(if self.tuned == 0 { 256 } else { self.tuned }))
            .filter(move |grain| self.tuned % grain == 0)
    }

    /// Values above `floor`, the least round first.
    fn values_above(self, floor: i64) -> impl Iterator<Item = i64> {
        let odd_multiples = self.grains().filter_map(move |grain| ((floor / grain + 1) | 1).checked_mul(grain));
        let doublings = std::iter::successors(Some(self.tuned), |size| size.checked_mul(2));
        odd_multiples.chain(doublings.filter(move |size| *size > floor).take(1))
    }
}

impl<'a> Resizer<'a> {
    pub fn new(rules: &'a Rules<'a>) -> Self {
        Self { rules, base: rules.workload }
    }

    fn sizes_from(&self, least: i64) -> Vec<Size> {
        let size = |arg: usize| match self.base[arg] {
            Value::Int(tuned) if tuned >= least => Some(Size { arg, tuned }),
            _ => None,
        };
        self.rules.function().size_args().into_iter().filter_map(size).collect()
    }

    /// The largest integer that the kernel is compiled for in a call; `None` if a `define` has no value there.
    fn largest_define(&self, args: &[Value]) -> Option<u64> {
        let function = self.rules.function();
        let values = function.variant(self.rules.config, &self.rules.instance.types, args).ok()?;
        let integers = function.variant_defines().zip(values).filter(|((_, define), _)| define.kind == DefineKind::Int);
        Some(integers.map(|(_, value)| value.unsigned_abs()).max().unwrap_or(0))
    }

    /// The call in which the large sizes are small, and smaller yet if its buffers would be large.
    fn small(&self) -> Vec<Value> {
        let sizes = &self.large_sizes();
        let attempt = |halvings: u32| {
            let target = |(at, size): (usize, &Size)| {
                BESIDE_A_LARGE_ONE[at % 3].min(size.tuned - 1) >> halvings | i64::from(halvings > 0)
            };
            self.approach(sizes, &sizes.iter().enumerate().map(target).collect::<Vec<_>>())
        };
        // Where `require` allows nothing small, a large probe is better than none.
        (0..7).map(attempt).find(|args| self.has_buffers_within(args, MOST_ELEMENTS)).unwrap_or_else(|| attempt(7))
    }

    /// Whether no buffer has more than `most` elements with these arguments.
    pub fn has_buffers_within(&self, args: &[Value], most: u64) -> bool {
        let lengths = self.rules.function().lengths(args, &self.rules.instance.types);
        lengths.is_ok_and(|lengths| lengths.iter().all(|len| *len <= most))
    }

    /// The workload with its large sizes halved alike, until it has a small part of the elements.
    pub fn for_screening(&self) -> Option<Vec<Value>> {
        let (whole, tuned, mut smallest) = (self.rules.elements(self.base)?, self.shrinkable(), None);
        for halvings in 1..=SCREENING_SHRINKS.ilog2() {
            let args = self.shrunk_to(&Vec::from_iter(tuned.iter().map(|size| SCREENING_FLOOR.max(size >> halvings))));
            let shrinks = whole / self.rules.elements(&args)?.max(1);
            smallest = (shrinks >= 2).then_some(args);
            // Borders and tables do not shrink, so a little less will do.
            if shrinks >= SCREENING_SHRINKS * 3 / 4 {
                break;
            }
        }
        smallest
    }

    /// The sizes that are worth shrinking. A small one that the kernel is compiled for stays, and with it the program.
    fn large_sizes(&self) -> Vec<Size> {
        let mut sizes = self.sizes_from(2);
        sizes.retain(|size| !self.is_small_constant(*size));
        sizes
    }

    fn is_small_constant(&self, size: Size) -> bool {
        size.tuned as u64 <= SMALL_DEFINE && self.rules.function().is_compiled_for(size.arg)
    }

    /// The workload's value of each size that is worth shrinking.
    pub fn shrinkable(&self) -> Vec<i64> {
        self.large_sizes().into_iter().map(|size| size.tuned).collect()
    }

    /// The arguments with each [shrinkable](Self::shrinkable) size as near to its target as is allowed. One whose target
    /// is no less than the workload's stays as it is.
    pub fn shrunk_to(&self, targets: &[i64]) -> Vec<Value> {
        let moves = self.large_sizes().into_iter().zip(targets.iter().copied());
        let (sizes, targets): (Vec<Size>, Vec<i64>) = moves.filter(|(size, target)| *target < size.tuned).unzip();
        self.approach(&sizes, &targets)
    }

    /// Moves each size in turn as near to its target as is allowed.
    fn approach(&self, sizes: &[Size], targets: &[i64]) -> Vec<Value> {
        let mut args = self.base.to_vec();
        // The second pass serves sizes that must be at least another, such as a leading dimension.
        for (size, &target) in sizes.iter().zip(targets).cycle().take(2 * sizes.len()) {
            let values = size.grains().map(|grain| if grain == 1 { target } else { ((target / grain) | 1) * grain });
            let mut moved = values.filter(|value| *value < size.tuned).map(|value| with(&args, &[*size], value));
            if let Some(allowed) = moved.find(|args| self.rules.allows(args)) {
                args = allowed;
            }
        }
        if args != self.base {
            return args;
        }
        // Sizes that must be equal can only move together.
        sizes.iter().for_each(|size| args[size.arg] = Value::Int(targets[0].min(size.tuned)));
        if self.rules.allows(&args) { args } else { self.base.to_vec() }
    }

    /// Series of probes above the workload. In one for each size, that goes past twice the workload's and on past 2^16
    /// while the others stay small, which is cheap. Then all sizes are past twice the workload's at once. The rest are thin.
    pub fn larger(&self) -> Vec<Vec<Vec<Value>>> {
        let (sizes, small) = (self.sizes_from(0), self.small());
        let mut all: Vec<Vec<Vec<Value>>> = sizes.iter().map(|size| self.series(&small, *size, &sizes)).collect();
        if sizes.len() > 1 && !sizes.iter().all(|size| self.rules.function().is_compiled_for(size.arg)) {
            all.push(Vec::from_iter(self.all_doubled(&sizes)));
        }
        all.extend(self.thin(&sizes));
        all.retain(|series| !series.is_empty());
        all
    }

    fn series(&self, from: &[Value], size: Size, all: &[Size]) -> Vec<Vec<Value>> {
        let next = |floor: &i64| (*floor < PAST).then(|| (floor * GROWTH).min(PAST));
        let floors = std::iter::successors(size.tuned.max(1).checked_mul(2), next);
        let mut probes: Vec<_> = floors.filter_map(|floor| self.raised(from, size, all, floor)).collect();
        probes.dedup();
        // What a larger `define` costs the compiler cannot be foreseen, so that goes no further than the first step.
        probes.truncate(if self.is_small_constant(size) { 1 } else { usize::MAX });
        let most = probes.first().and_then(|first| self.largest_define(first)).max(Some(SMALL_DEFINE));
        probes.retain(|probe| self.largest_define(probe) <= most);
        probes
    }

    /// Series in which the other sizes are 3 or less, which is often a path of its own, for each setting of the flags. With
    /// the workload's flags they go on past 2^16 vectors or blocks, as a 16-bit count of those does.
    fn thin(&self, sizes: &[Size]) -> Vec<Vec<Vec<Value>>> {
        let (function, large) = (self.rules.function(), self.large_sizes());
        if large.iter().any(|size| function.is_compiled_for(size.arg)) {
            return Vec::new();
        }
        let mut flags = varied(self.rules.instance);
        flags.retain(|arg| matches!(self.base[*arg], Value::Bool(_)) && !function.is_compiled_for(*arg));
        let mut settings = Vec::from_iter([vec![]].into_iter().chain(flags.iter().map(|flag| vec![*flag])));
        settings.extend(flags.get(..2).map(Vec::from));
        let (thin, mut all) =
            (self.approach(&large, &Vec::from_iter((1..=3).rev().cycle().take(large.len()))), Vec::new());
        for flipped in settings.iter().take(MOST_SETTINGS) {
            let mut args = thin.clone();
            flipped.iter().for_each(|flag| args[*flag] = Value::Bool(args[*flag] == Value::Bool(false)));
            let Some(args) = self.rules.settle(args, |arg| large.iter().any(|size| size.arg == arg)) else { continue };
            for &size in &large {
                let mut series = self.series(&args, size, sizes);
                let grain =
                    size.grains().find(|grain| self.rules.allows(&with(self.base, &[size], size.tuned + grain)));
                let far = PAST * grain.unwrap_or(1).max(WIDEST_VECTOR);
                series.extend(
                    self.raised(&args, size, sizes, far).filter(|_| flipped.is_empty() && far > 2 * size.tuned),
                );
                series
                    .retain(|probe| self.rules.elements(probe).is_some_and(|elements| elements <= MOST_THIN_ELEMENTS));
                all.push(series);
            }
        }
        all
    }

    /// `from` with one size above `floor`, and with as few of the others as must follow it.
    fn raised(&self, from: &[Value], size: Size, all: &[Size], floor: i64) -> Option<Vec<Value>> {
        let others: Vec<Size> = all.iter().copied().filter(|other| other.arg != size.arg).collect();
        let mut groups = vec![vec![size]];
        groups.extend(others.iter().map(|other| vec![size, *other]));
        for (at, first) in others.iter().enumerate() {
            groups.extend(others[at + 1..].iter().map(|second| vec![size, *first, *second]));
        }
        groups.push(all.to_vec());
        let mut tries = groups.iter().flat_map(|group| size.values_above(floor).map(|value| with(from, group, value)));
        tries.find(|args| self.rules.allows(args))
    }

    fn all_doubled(&self, sizes: &[Size]) -> Option<Vec<Value>> {
        let scaled = |factor: i64, extra: i64| {
            let mut args = self.base.to_vec();
            for size in sizes {
                args[size.arg] = Value::Int(size.tuned.checked_mul(factor)?.checked_add(extra)?);
            }
            self.rules.allows(&args).then_some(args)
        };
        scaled(2, 1).or_else(|| scaled(3, 0)).or_else(|| scaled(4, 0))
    }
}

/// `args` with each of `sizes` set to `value`.
fn with(args: &[Value], sizes: &[Size], value: i64) -> Vec<Value> {
    let mut args = args.to_vec();
    sizes.iter().for_each(|size| args[size.arg] = Value::Int(value));
    args
}
