//! Chooses the sizes at which finalists are verified: tiny, odd and non-dividing ones, and some above the workload's.

use super::call::properties;
use crate::instance::{Instance, fits_reference};
use tune_core::call::{self, Step};
use tune_core::tuning::{Config, Value};
use tune_engine::Device;
use tune_engine::device::DeviceExt;
use tune_spec::eval::{Env, Properties};
use tune_spec::function::{Arg, ArgKind, DefineKind};
use tune_spec::plan::Operand;

/// What each smaller probe aims for in its first, second and third size. They differ so that swapped indices show.
const LADDER: [[i64; 3]; 6] =
    [[1, 1, 1], [3, 2, 5], [17, 13, 7], [67, 131, 37], [1031, 263, 523], [100_003, 1021, 2053]];
/// The most elements in a smaller probe's buffer, so that a slow reference stays quick.
const MOST_ELEMENTS: u64 = 1 << 18;
/// The largest step in which `require` is expected to allow sizes.
const MOST_GRAIN: i64 = 1 << 14;
/// A larger probe goes past this if it can: 16-bit indices and some grids end there.
const PAST: i64 = (1 << 16) + 4;
/// The factor from one larger probe to the next, so that the cost of each can be foreseen from the last.
const GROWTH: i64 = 8;
/// A case for screening has this many times fewer elements than its workload, if it can.
const SCREENING_SHRINKS: u64 = 16;
/// Screening takes no size below this. A radius or a count of channels is part of what the kernel does.
const SCREENING_FLOOR: i64 = 64;
/// The side of an image that OpenCL 1.2 lets every device with images make, its embedded profile apart.
const IMAGE_SIDE: usize = 8192;

/// A size or a `define` up to this is one that a kernel may well unroll its loops by.
const SMALL_DEFINE: u64 = 64;

/// Arguments like a workload's, but with other sizes that `require` allows for one configuration.
pub struct ProbeSizes<'a> {
    instance: &'a Instance,
    config: Config,
    constants: Vec<i64>,
    /// The workload's arguments.
    base: &'a [Value],
    device: Properties,
    /// The bytes that a slice must begin at a multiple of, if there are slices and that matters.
    slice_alignment: Option<i64>,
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
        (1..=MOST_GRAIN.min(self.tuned)).filter(move |grain| self.tuned % grain == 0)
    }

    /// Values above `floor`, the least round first.
    fn values_above(self, floor: i64) -> impl Iterator<Item = i64> {
        let odd_multiples = self.grains().filter_map(move |grain| ((floor / grain + 1) | 1).checked_mul(grain));
        let doublings = std::iter::successors(Some(self.tuned), |size| size.checked_mul(2));
        odd_multiples.chain(doublings.filter(move |size| *size > floor).take(1))
    }
}

impl<'a> ProbeSizes<'a> {
    pub fn new(instance: &'a Instance, config: &Config, base: &'a [Value], device: &Device) -> Self {
        let (function, info) = (instance.function(), device.info());
        let is_slice = |operand: &Operand| matches!(operand, Operand::Slice { .. });
        let has_slices = function.plan.launches().iter().any(|launch| launch.operands.iter().any(is_slice));
        let slice_alignment =
            (has_slices && info.backend.capabilities().needs_aligned_slices).then_some(info.alignment as i64);
        let constants = function.partial_constants(&config.0, &instance.types).0;
        Self { instance, config: config.clone(), constants, base, device: properties(device), slice_alignment }
    }

    fn sizes_from(&self, least: i64) -> Vec<Size> {
        let size = |arg: usize| match self.base[arg] {
            Value::Int(tuned) if tuned >= least => Some(Size { arg, tuned }),
            _ => None,
        };
        self.instance.function().size_args().into_iter().filter_map(size).collect()
    }

    /// The largest integer that the kernel is compiled for in a call; `None` if a `define` has no value there.
    fn largest_define(&self, args: &[Value]) -> Option<u64> {
        let function = self.instance.function();
        let values = function.variant(&self.config, &self.instance.types, args).ok()?;
        let integers = function.variant_defines().zip(values).filter(|((_, define), _)| define.kind == DefineKind::Int);
        Some(integers.map(|(_, value)| value.unsigned_abs()).max().unwrap_or(0))
    }

    /// Whether the function and its reference can both be launched with these arguments.
    fn is_allowed(&self, args: &[Value]) -> bool {
        let (function, types) = (self.instance.function(), &self.instance.types[..]);
        let env = Env { constants: &self.constants, args, instance: types, device: self.device, ..Env::default() };
        let reference = self.instance.reference.as_ref().map_or(function, |unit| &unit.function);
        function.broken_requirement(&env).is_none()
            && self.largest_define(args).is_some()
            && fits_reference(function, reference, args, types)
            && self.has_images_for(args)
            && self.slice_alignment.is_none_or(|alignment| self.aligns_slices(env, alignment))
    }

    /// Whether every slice is aligned. A launch with a misaligned one is refused, so it would verify nothing.
    fn aligns_slices(&self, env: Env, alignment: i64) -> bool {
        let function = self.instance.function();
        let is_aligned =
            |operand: &call::Operand| !matches!(operand, call::Operand::Slice { start, .. } if start % alignment != 0);
        // Where a slice begins does not depend on the size of its buffer.
        function.steps(env, &vec![0; function.buffers().count()]).unwrap_or_default().iter().all(|step| match step {
            Step::Launch(launch) => launch.operands.iter().all(is_aligned),
            _ => true,
        })
    }

    /// Whether the images for these arguments can be made on any device that can make the workload's.
    fn has_images_for(&self, args: &[Value]) -> bool {
        let shapes = |args| self.instance.function().image_shapes(args, &self.instance.types);
        let (Ok(probed), Ok(tuned)) = (shapes(args), shapes(self.base)) else { return false };
        probed.iter().flatten().zip(tuned.iter().flatten()).all(|(probed, tuned)| {
            probed.width <= tuned.width.max(IMAGE_SIDE) && probed.height <= tuned.height.max(IMAGE_SIDE)
        })
    }

    /// Probes that are no larger than the workload in any size. If the kernel is compiled for some sizes, the first
    /// probes keep the workload's program, and the rest try others.
    pub fn smaller(&self) -> Vec<Vec<Value>> {
        let mut keeping_program = self.sizes_from(2);
        keeping_program.retain(|size| !self.instance.function().is_compiled_for(size.arg));
        let (mut probes, mut moving) = (Vec::new(), vec![keeping_program, self.sizes_from(2)]);
        moving.dedup_by_key(|sizes| sizes.len());
        for probe in moving.iter().flat_map(|sizes| LADDER.map(|rung| self.near(sizes, rung))) {
            if probe != self.base && !probes.contains(&probe) {
                probes.push(probe);
            }
        }
        probes
    }

    /// The probe for one rung of the ladder, or a lower one if its buffers would be large.
    fn near(&self, sizes: &[Size], rung: [i64; 3]) -> Vec<Value> {
        let attempt = |halvings: u32| {
            let target =
                |(at, size): (usize, &Size)| rung[at % 3].min(size.tuned - 1) >> halvings | i64::from(halvings > 0);
            self.approach(sizes, &sizes.iter().enumerate().map(target).collect::<Vec<_>>())
        };
        // Where `require` allows nothing small, a large probe is better than none.
        (0..7).map(attempt).find(|args| self.has_buffers_within(args, MOST_ELEMENTS)).unwrap_or_else(|| attempt(7))
    }

    /// Whether no buffer has more than `most` elements with these arguments.
    pub fn has_buffers_within(&self, args: &[Value], most: u64) -> bool {
        let lengths = self.instance.function().lengths(args, &self.instance.types);
        lengths.is_ok_and(|lengths| lengths.iter().all(|len| *len <= most))
    }

    /// The workload with its large sizes halved alike, until it has a small part of the elements.
    pub fn for_screening(&self) -> Option<Vec<Value>> {
        let (whole, tuned, mut smallest) = (total_elements(self.instance, self.base)?, self.shrinkable(), None);
        for halvings in 1..=SCREENING_SHRINKS.ilog2() {
            let args = self.shrunk_to(&Vec::from_iter(tuned.iter().map(|size| SCREENING_FLOOR.max(size >> halvings))));
            let shrinks = whole / total_elements(self.instance, &args)?.max(1);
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
        size.tuned as u64 <= SMALL_DEFINE && self.instance.function().is_compiled_for(size.arg)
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
            if let Some(allowed) = moved.find(|args| self.is_allowed(args)) {
                args = allowed;
            }
        }
        if args != self.base {
            return args;
        }
        // Sizes that must be equal can only move together.
        sizes.iter().for_each(|size| args[size.arg] = Value::Int(targets[0].min(size.tuned)));
        if self.is_allowed(&args) { args } else { self.base.to_vec() }
    }

    /// Series of probes above the workload. In one for each size, that goes past twice the workload's and on past 2^16
    /// while the others stay small, which is cheap. In the last, all sizes are past twice the workload's at once.
    pub fn larger(&self) -> Vec<Vec<Vec<Value>>> {
        let (sizes, small) = (self.sizes_from(1), self.near(&self.large_sizes(), LADDER[2]));
        let series = |size: &Size| {
            let next = |floor: &i64| (*floor < PAST).then(|| (floor * GROWTH).min(PAST));
            let floors = std::iter::successors(size.tuned.checked_mul(2), next);
            let mut probes: Vec<_> = floors.filter_map(|floor| self.raised(&small, *size, &sizes, floor)).collect();
            probes.dedup();
            // What a larger `define` costs the compiler cannot be foreseen, so that goes no further than the first step.
            probes.truncate(if self.is_small_constant(*size) { 1 } else { usize::MAX });
            let most = probes.first().and_then(|first| self.largest_define(first)).max(Some(SMALL_DEFINE));
            probes.retain(|probe| self.largest_define(probe) <= most);
            probes
        };
        let mut all: Vec<Vec<Vec<Value>>> = sizes.iter().map(series).collect();
        if sizes.len() > 1 {
            all.push(Vec::from_iter(self.all_doubled(&sizes)));
        }
        all.retain(|series| !series.is_empty());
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
        tries.find(|args| self.fits_and_is_allowed(args))
    }

    fn all_doubled(&self, sizes: &[Size]) -> Option<Vec<Value>> {
        let scaled = |factor: i64, extra: i64| {
            let mut args = self.base.to_vec();
            for size in sizes {
                args[size.arg] = Value::Int(size.tuned.checked_mul(factor)?.checked_add(extra)?);
            }
            self.fits_and_is_allowed(&args).then_some(args)
        };
        scaled(2, 1).or_else(|| scaled(3, 0)).or_else(|| scaled(4, 0))
    }

    /// Whether each number is within its argument's type, and the arguments [are allowed](Self::is_allowed).
    pub fn fits_and_is_allowed(&self, args: &[Value]) -> bool {
        let fits = |(arg, value): (&Arg, &Value)| match arg.kind {
            ArgKind::Number(ty) => value.cast(ty.resolve(&self.instance.types)).is_some(),
            _ => true,
        };
        self.instance.function().args.iter().zip(args).all(fits) && self.is_allowed(args)
    }
}

/// How many elements the buffers of a call have together; `None` if one has no length.
pub fn total_elements(instance: &Instance, args: &[Value]) -> Option<u64> {
    let lengths = instance.function().lengths(args, &instance.types).ok()?;
    Some(lengths.into_iter().fold(0, u64::saturating_add))
}

/// `args` with each of `sizes` set to `value`.
fn with(args: &[Value], sizes: &[Size], value: i64) -> Vec<Value> {
    let mut args = args.to_vec();
    sizes.iter().for_each(|size| args[size.arg] = Value::Int(value));
    args
}
