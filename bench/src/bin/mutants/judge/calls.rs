//! Draws random calls that a configuration allows.

use crate::subjects::Subject;
use fastrand::Rng;
use tune_core::tuning::{Config, Value};
use tune_engine::Device;
use tune_engine::problem::Call;
use tune_project::instance::Instance;
use tune_runtime::driver::DeviceExt;
use tune_spec::function::ArgKind;

/// How often a call is drawn again because it is not allowed.
const TRIES: usize = 1000;
/// Sizes near the multiples of these are where tiles end.
const TILES: [i64; 14] = [2, 4, 6, 8, 16, 32, 48, 64, 128, 256, 1024, 4096, 1 << 15, 1 << 16];

/// How large calls are.
#[derive(Clone, Copy, PartialEq)]
pub enum Tier {
    Small,
    Medium,
    Large,
}

impl Tier {
    pub const ALL: [Self; 3] = [Self::Small, Self::Medium, Self::Large];

    /// The logarithm of the most work in a call of a vector kernel.
    fn log_work(self) -> i32 {
        [12, 17, 21][self as usize]
    }
}

pub struct Calls<'a> {
    subject: &'a Subject,
    instance: &'a Instance,
    config: &'a Config,
    device: &'a Device,
    /// One for each tier, so that its calls do not depend on how many the others make.
    generators: [Rng; 3],
}

impl<'a> Calls<'a> {
    pub fn new(subject: &'a Subject, instance: &'a Instance, config: &'a Config, device: &'a Device) -> Self {
        Self { subject, instance, config, device, generators: [1, 2, 3].map(Rng::with_seed) }
    }

    /// The steps of a call, if `require` and the device's limits allow it.
    pub fn steps(&self, arguments: &[Value]) -> Option<Call> {
        let (function, types) = (self.instance.function(), &self.instance.types);
        let call = tune_project::problem::call(function, types, self.config, arguments, self.device).ok()?;
        function.image_shapes(arguments, types).ok()?;
        call.check(self.device.info(), None, &function.plan.kernels).is_ok().then_some(call)
    }

    /// A call's arguments and steps.
    pub fn draw(&mut self, tier: Tier) -> Option<(Vec<Value>, Call)> {
        let most_bytes = 32 << tier.log_work();
        let mut rng = self.generators[tier as usize].fork();
        (0..TRIES).find_map(|_| {
            let arguments = self.arguments(tier, &mut rng)?;
            let call = self.steps(&arguments)?;
            (call.argument_bytes.iter().sum::<usize>() <= most_bytes).then_some((arguments, call))
        })
    }

    fn arguments(&self, tier: Tier, rng: &mut Rng) -> Option<Vec<Value>> {
        let (function, types) = (self.instance.function(), &self.instance.types);
        let mut values = self.instance.arguments(0);
        let power =
            |arg: usize| self.subject.work.iter().filter(|name| **name == function.args[arg].name).count() as u32;
        let mut axes = Vec::from_iter((0..values.len()).filter(|arg| power(*arg) > 0));
        rng.shuffle(&mut axes);

        // Each axis takes a share of the work that is left. In half of the larger calls, the first takes most of it.
        let (mut work, mut sizes) = (1i64 << (tier.log_work() + self.subject.doublings), Vec::new());
        for &axis in &axes {
            let most = (work as f64).powf(1.0 / f64::from(power(axis))) as i64;
            let is_long = sizes.is_empty() && tier != Tier::Small && rng.bool();
            let size = size(if is_long { most / 64 } else { 1 }, most, rng);
            work = (work / size.max(1).pow(power(axis))).max(1);
            values[axis] = Value::Int(size);
            sizes.push(size);
        }
        for (position, arg) in function.args.iter().enumerate().filter(|(position, _)| !axes.contains(position)) {
            values[position] = match arg.kind {
                ArgKind::Bool => Value::Bool(rng.bool()),
                ArgKind::Number(ty) if ty.resolve(types).is_float() => {
                    Value::Float(float(rng)).cast(ty.resolve(types))?
                }
                // Any other integer, such as a stride, is one of the sizes or more.
                ArgKind::Number(_) => {
                    let most_extra = rng.choice([0, 0, 8, 1 << tier.log_work()])?;
                    Value::Int(rng.choice(&sizes)? + size(0, most_extra, rng))
                }
                _ => continue,
            };
        }
        Some(values)
    }
}

/// A size whose logarithm is drawn evenly. A third of them are then moved to the end of a tile or beside it.
fn size(least: i64, most: i64, rng: &mut Rng) -> i64 {
    if most == 0 || rng.u8(..50) == 0 {
        return 0;
    }
    let [low, high] = [least.max(1), most + 1].map(|end| (end as f64).ln());
    let drawn = (low + rng.f64() * (high - low)).exp() as i64;
    match rng.choice(&TILES[..TILES.partition_point(|tile| *tile <= drawn)]) {
        Some(tile) if rng.u8(..3) == 0 => drawn / tile * tile + rng.i64(-1..=1),
        _ => drawn,
    }
}

fn float(rng: &mut Rng) -> f64 {
    let unround = (rng.f64() - 0.5) * 10f64.powi(rng.i32(-2..=2));
    [0.0, 1.0, -1.0, 2.0, unround, unround, unround.abs(), unround.abs()][rng.usize(..8)]
}
