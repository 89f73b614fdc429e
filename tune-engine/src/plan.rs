//! Feeds an interpreted plan to the runtime's own launch code.

use crate::tuner::Rejection;
use tune_runtime::__private::{Bits, Launch, Operand, Program, Refusal, Run, Slot, Stop};
use tune_runtime::Device;
use tune_spec::cache::Fault;
use tune_spec::config::Config;
use tune_spec::eval::Env;
use tune_spec::expr::Value;
use tune_spec::function::Function;
use tune_spec::interpret::{Actual, Step};
use tune_spec::types::Number;

/// Evaluates `$body` with `$ty` naming the Rust type of a [`Number`].
macro_rules! with_number {
    ($number:expr, $ty:ident => $body:expr) => {
        with_number!(@ $number, $ty, $body, I8 i8, I16 i16, I32 i32, I64 i64, Isize i64, U8 u8, U16 u16, U32 u32, U64 u64, Usize u64, F32 f32, F64 f64)
    };
    (@ $number:expr, $ty:ident, $body:expr, $($variant:ident $rust:ty),*) => {
        match $number {
            $(tune_spec::types::Number::$variant => {
                type $ty = $rust;
                #[allow(clippy::unnecessary_cast)]
                let result = $body;
                result
            })*
        }
    };
}
pub(crate) use with_number;

/// `value`, which fits `number`, as the device sees it.
pub fn bits(value: Value, number: Number) -> Bits {
    with_number!(number, T => Bits::new(&match value {
        Value::Int(int) => int as T,
        Value::Float(float) => float as T,
        Value::Bool(flag) => u8::from(flag) as T,
    }.to_ne_bytes()))
}

/// One call of a function in one configuration.
pub struct Call<'a> {
    function: &'a Function,
    steps: Vec<Step<'a>>,
    /// The numbers in each buffer and its size in bytes: the arguments, then each scratch buffer.
    pub buffers: Vec<(Number, usize)>,
}

impl<'a> Call<'a> {
    /// Interprets the plan.
    pub fn new(
        function: &'a Function,
        instance: &[Number],
        config: &Config,
        args: &[Value],
        device: &Device,
    ) -> Result<Self, Rejection> {
        let refuse = |cause: &dyn std::fmt::Display| Rejection::new(Fault::Limit, cause);
        let constants = function.constants(config).map_err(|cause| refuse(&format_args!("a `define` {cause}")))?;
        let env =
            Env { constants: &constants, args, instance, device: crate::device::properties(device), ..Env::default() };
        if let Some(broken) = function.broken_requirement(&env) {
            return Err(refuse(&format_args!("`require({})` is not met", function.show(broken))));
        }
        let lengths =
            function.lengths(args, instance).map_err(|name| refuse(&format_args!("`{name}` has no length")))?;
        let mut sizes: Vec<_> = (function.buffers().zip(lengths))
            .map(|((_, buffer), len)| (buffer.element.ty.resolve(instance), buffer.element.width(), len as i64))
            .collect();
        let steps = function.plan.steps(env, sizes.len()).map_err(|cause| refuse(&cause))?;
        sizes.extend(steps.iter().filter_map(|step| match step {
            Step::Scratch { number, width, len } => Some((*number, *width, *len)),
            _ => None,
        }));
        let mut dry = Run::dry(device.info(), None);
        let sized =
            |(number, width, len): (Number, usize, i64)| Ok((number, dry.scratch(number.size() * width, len)?.bytes));
        let buffers = sizes.into_iter().map(sized).collect::<Result<_, Stop>>();
        Ok(Self { buffers: buffers.map_err(|stop| rejection(function, stop))?, function, steps })
    }

    /// Checks the device's limits, and the kernels' if they are compiled.
    pub fn check(&self, device: &Device, program: Option<&dyn Program>) -> Result<(), Rejection> {
        self.run(&vec![Default::default(); self.buffers.len()], &mut Run::dry(device.info(), program))
    }

    /// Takes the steps, given memory for each of [`Call::buffers`].
    pub fn run(&self, memory: &[tune_runtime::__private::Handle], run: &mut Run) -> Result<(), Rejection> {
        let slot = |buffer: usize| Slot { handle: memory[buffer], bytes: self.buffers[buffer].1 };
        let operand = |actual: &Actual| match *actual {
            Actual::Buffer(buffer) => Operand::Buffer(memory[buffer]),
            Actual::Scalar(value, number) => Operand::Scalar(bits(value, number)),
        };
        let take = |step: &Step| match step {
            Step::Scratch { .. } => Ok(()),
            Step::Fill { buffer, value, number } => run.fill(slot(*buffer), bits(*value, *number)),
            Step::Copy { to, from } => run.copy(slot(*to), slot(*from)),
            Step::Launch(call) => run.launch(&Launch {
                kernel: call.kernel,
                operands: &call.operands.iter().map(operand).collect::<Vec<_>>(),
                extent: &call.extent,
                in_groups: call.in_groups,
                local: call.local.as_deref(),
                shared: call.shared,
                symbols: &call.symbols.iter().map(|(name, buffer)| (*name, slot(*buffer))).collect::<Vec<_>>(),
            }),
        };
        self.steps.iter().try_for_each(take).map_err(|stop| rejection(self.function, stop))
    }
}

fn rejection(function: &Function, stop: Stop) -> Rejection {
    match stop {
        Stop::Failed(error) => Rejection::new(Fault::Limit, error),
        Stop::Refused(refusal) => {
            let is_mismatch = matches!(refusal, Refusal::MissingKernel(_) | Refusal::Parameters { .. });
            Rejection::new(
                if is_mismatch { Fault::Compile } else { Fault::Limit },
                refusal.describe(&function.plan.kernels),
            )
        }
    }
}
