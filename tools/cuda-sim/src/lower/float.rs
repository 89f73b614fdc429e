//! Arithmetic on floats.

use super::code::Code;
use super::line::Line;
use crate::error::Result;
use crate::machine::Register;
use crate::number::{Arithmetic, Float, Rounding, Type, approximate};

/// About what a GPU takes for an approximate function, and for an exact division or root.
const APPROXIMATE_CYCLES: u32 = 4;
const EXACT_CYCLES: u32 = 10;

/// The modifiers that act before and after an operation.
#[derive(Clone, Copy)]
pub struct Finish {
    flushes: bool,
    saturates: bool,
    drops_negatives: bool,
}

impl Finish {
    pub fn take(line: &mut Line) -> Self {
        Self { flushes: line.take("ftz"), saturates: line.take("sat"), drops_negatives: line.take("relu") }
    }

    pub fn flushing_if(self, applies: bool) -> Self {
        Self { flushes: self.flushes && applies, ..self }
    }

    pub fn input(self, code: &mut Code, format: Float, value: Register) -> Register {
        if self.flushes { code.compute(&[value], move |value, _, _| format.flush(value)) } else { value }
    }

    pub fn output(self, code: &mut Code, format: Float, value: Register) -> Register {
        let (value, one) = (self.input(code, format, value), format.round(1.0, Rounding::Nearest));
        if !self.saturates && !self.drops_negatives {
            return value;
        }
        code.compute(&[value], move |bits, _, _| match format.value(bits) {
            value if value.is_nan() && !self.saturates => bits,
            value if value > 1.0 && self.saturates => one,
            value if value > 0.0 => bits,
            _ => 0,
        })
    }
}

/// The upper number of each pair.
pub fn upper_halves(code: &mut Code, pairs: &[Register]) -> Vec<Register> {
    pairs.iter().map(|pair| code.compute(&[*pair], |pair, _, _| pair >> 16)).collect()
}

pub fn pair(code: &mut Code, lower: Register, upper: Register) -> Register {
    code.compute(&[lower, upper], |lower, upper, _| upper << 16 | lower & 0xffff)
}

/// Adds the instructions for one operation on the registers given.
type Emit = Box<dyn Fn(&mut Code, &[Register]) -> Register>;

fn emit(function: impl Fn(u64, u64, u64) -> u64 + Copy + Send + Sync + 'static) -> Emit {
    Box::new(move |code, from| code.compute(from, function))
}

pub fn lower(line: &mut Line) -> Result<()> {
    let ty = line.ty()?;
    let (Type::Float(format) | Type::Pair(format)) = ty else { return Err(line.unknown()) };
    let finish = Finish::take(line);
    let operation = match line.take("approx") {
        true => approximation(line, format, finish.flushes)?,
        false => exact(line, format)?,
    };
    let inputs = match line.name {
        "fma" | "mad" => line.inputs::<3>(ty)?.to_vec(),
        "add" | "sub" | "mul" | "div" | "min" | "max" | "copysign" => line.inputs::<2>(ty)?.to_vec(),
        _ => line.inputs::<1>(ty)?.to_vec(),
    };
    let calculate = |code: &mut Code, inputs: &[Register]| {
        let inputs: Vec<_> = inputs.iter().map(|input| finish.input(code, format, *input)).collect();
        let result = operation(code, &inputs);
        finish.output(code, format, result)
    };
    let mut result = calculate(line.code, &inputs);
    if matches!(ty, Type::Pair(_)) {
        let upper = upper_halves(line.code, &inputs);
        let upper = calculate(line.code, &upper);
        result = pair(line.code, result, upper);
    }
    line.set(&[result])
}

fn exact(line: &mut Line, format: Float) -> Result<Emit> {
    let (rounding, sign) = (line.choice(&Rounding::TO_FLOAT).unwrap_or(Rounding::Nearest), format.sign());
    if ["div", "rcp", "sqrt"].contains(&line.name) {
        line.code.cycles = EXACT_CYCLES;
    }
    let name = line.name;
    Ok(match name {
        "add" => arithmetic(Arithmetic::Add, format, rounding),
        "sub" => arithmetic(Arithmetic::Subtract, format, rounding),
        "mul" => arithmetic(Arithmetic::Multiply, format, rounding),
        "fma" | "mad" => arithmetic(Arithmetic::MultiplyAdd, format, rounding),
        "div" if line.take("full") => approximately(format, approximate::quotient),
        "div" => arithmetic(Arithmetic::Divide, format, rounding),
        "rcp" => {
            let divide = arithmetic(Arithmetic::Divide, format, rounding);
            let one = line.code.constant(format.round(1.0, rounding));
            Box::new(move |code, from| divide(code, &[one, from[0]]))
        }
        "sqrt" => emit(move |a, _, _| format.square_root(a, rounding)),
        "abs" => emit(move |a, _, _| a & !sign),
        "neg" => emit(move |a, _, _| a ^ sign),
        "copysign" => emit(move |a, b, _| a & sign | b & !sign),
        "min" | "max" => extreme(format, line.name == "max", line.take("NaN")),
        _ => return Err(line.unknown()),
    })
}

fn arithmetic(operation: Arithmetic, format: Float, rounding: Rounding) -> Emit {
    macro_rules! on_the_host {
        ($format:expr, $read:expr) => {{
            let (read, write) = ($read, |bits| $format.usual_nan(u64::from(bits)));
            match operation {
                Arithmetic::Add => emit(move |a, b, _| write((read(a) + read(b)).to_bits())),
                Arithmetic::Subtract => emit(move |a, b, _| write((read(a) - read(b)).to_bits())),
                Arithmetic::Multiply => emit(move |a, b, _| write((read(a) * read(b)).to_bits())),
                Arithmetic::MultiplyAdd => emit(move |a, b, c| write(read(a).mul_add(read(b), read(c)).to_bits())),
                Arithmetic::Divide => emit(move |a, b, _| write((read(a) / read(b)).to_bits())),
            }
        }};
    }
    match (format, rounding) {
        (Float::Single, Rounding::Nearest) => on_the_host!(Float::Single, |bits: u64| f32::from_bits(bits as u32)),
        (Float::Double, Rounding::Nearest) => on_the_host!(Float::Double, f64::from_bits),
        _ => emit(move |a, b, c| format.calculate(operation, rounding, [a, b, c])),
    }
}

/// A NaN counts as missing unless `keeps_nan`, and -0 is below +0.
fn extreme(format: Float, is_greatest: bool, keeps_nan: bool) -> Emit {
    emit(move |a, b, _| match (format.is_nan(a), format.is_nan(b)) {
        (false, false) if format.value(a).total_cmp(&format.value(b)).is_gt() == is_greatest => a,
        (false, false) => b,
        (true, false) if !keeps_nan => b,
        (false, true) if !keeps_nan => a,
        _ => format.sign() - 1,
    })
}

fn approximately(format: Float, function: fn(f64, f64) -> f64) -> Emit {
    emit(move |a, b, _| approximate::round(format, function(format.value(a), format.value(b))))
}

fn approximation(line: &mut Line, format: Float, flushes: bool) -> Result<Emit> {
    line.code.cycles = APPROXIMATE_CYCLES;
    let function: fn(f64, f64) -> f64 = match line.name {
        "div" => approximate::quick_quotient,
        "rcp" => |a, _| a.recip(),
        "sqrt" => |a, _| a.sqrt(),
        "rsqrt" => |a, _| a.sqrt().recip(),
        "sin" => |a, _| approximate::sine(a),
        "cos" => |a, _| approximate::cosine(a),
        "lg2" => |a, _| approximate::logarithm(a),
        "ex2" => |a, _| a.exp2(),
        "tanh" => |a, _| approximate::hyperbolic_tangent(a),
        _ => return Err(line.unknown()),
    };
    Ok(match format {
        Float::Double if flushes => emit(move |a, _, _| approximate::upper_word(|a| function(a, 0.0), a)),
        _ => approximately(format, function),
    })
}
