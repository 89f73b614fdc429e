//! IEEE arithmetic in each format and rounding mode. The host does the common cases, and `rustc_apfloat` the rest.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float as _, FloatConvert, Round};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Float {
    Half,
    Brain,
    Single,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
}

impl Rounding {
    pub const TO_FLOAT: [(&str, Self); 4] =
        [("rn", Self::Nearest), ("rz", Self::Zero), ("rm", Self::Down), ("rp", Self::Up)];
    pub const TO_WHOLE: [(&str, Self); 4] =
        [("rni", Self::Nearest), ("rzi", Self::Zero), ("rmi", Self::Down), ("rpi", Self::Up)];

    #[inline(always)]
    pub fn whole(self, value: f64) -> f64 {
        match self {
            Self::Nearest => value.round_ties_even(),
            Self::Zero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }

    fn software(self) -> Round {
        match self {
            Self::Nearest => Round::NearestTiesToEven,
            Self::Zero => Round::TowardZero,
            Self::Down => Round::TowardNegative,
            Self::Up => Round::TowardPositive,
        }
    }
}

/// An operation that is rounded once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    MultiplyAdd,
    Divide,
}

/// Evaluates `$value` with `$Software` as the type for `$format`, and gives its bits.
macro_rules! in_software {
    ($format:expr, $Software:ident => $value:expr) => {
        in_software!($format, $Software => $value, Half Half, Brain BFloat, Single Single, Double Double)
    };
    ($format:expr, $Software:ident => $value:expr, $($variant:ident $ty:ident),*) => {
        $format.usual_nan(match $format {
            $(Float::$variant => {
                type $Software = $ty;
                let value: $Software = $value;
                value.to_bits() as u64
            })*
        })
    };
}

impl Float {
    #[inline(always)]
    pub fn bits(self) -> u32 {
        match self {
            Self::Half | Self::Brain => 16,
            Self::Single => 32,
            Self::Double => 64,
        }
    }

    #[inline(always)]
    pub fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The bits of infinity, which are also those of the exponent.
    #[inline(always)]
    pub fn infinity(self) -> u64 {
        match self {
            Self::Half => 0x7c00,
            Self::Brain => 0x7f80,
            Self::Single => 0x7f80_0000,
            Self::Double => 0x7ff << 52,
        }
    }

    /// The bits without the sign.
    #[inline(always)]
    pub fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign() - 1)
    }

    #[inline(always)]
    pub fn is_nan(self, bits: u64) -> bool {
        self.magnitude(bits) > self.infinity()
    }

    /// A GPU's arithmetic gives one NaN, with every bit set but the sign. Only doubles keep a payload.
    #[inline(always)]
    pub fn usual_nan(self, bits: u64) -> u64 {
        if self != Self::Double && self.is_nan(bits) { self.sign() - 1 } else { bits }
    }

    /// Makes a subnormal number a zero of the same sign.
    #[inline(always)]
    pub fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 { bits & self.sign() } else { bits }
    }

    /// The exact value.
    #[inline(always)]
    pub fn value(self, bits: u64) -> f64 {
        match self {
            Self::Half => {
                // As a single's bits, they lack only the difference between the two exponents' biases.
                let is_finite = self.magnitude(bits) < self.infinity();
                let exponent = if is_finite { 0 } else { Self::Single.infinity() };
                let single = (bits & self.sign()) << 16 | exponent | self.magnitude(bits) << 13;
                f64::from(f32::from_bits(single as u32)) * 2f64.powi(127 - 15)
            }
            Self::Brain => f32::from_bits((bits as u32) << 16).into(),
            Self::Single => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
        }
    }

    pub fn round(self, value: f64, rounding: Rounding) -> u64 {
        match (self, rounding) {
            (Self::Double, _) => value.to_bits(),
            (Self::Single, Rounding::Nearest) => self.usual_nan((value as f32).to_bits().into()),
            _ => {
                let exact = Double::from_bits(value.to_bits().into());
                in_software!(self, Software => exact.convert_r(rounding.software(), &mut false).value)
            }
        }
    }

    pub fn round_integer(self, value: i128, rounding: Rounding) -> u64 {
        if value.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS {
            return self.round(value as i64 as f64, rounding);
        }
        in_software!(self, Software => Software::from_i128_r(value, rounding.software()).value)
    }

    pub fn calculate(self, operation: Arithmetic, rounding: Rounding, operands: [u64; 3]) -> u64 {
        let round = rounding.software();
        in_software!(self, Software => {
            let [a, b, c] = operands.map(|bits| Software::from_bits((bits & (u64::MAX >> (64 - self.bits()))).into()));
            match operation {
                Arithmetic::Add => a.add_r(b, round).value,
                Arithmetic::Subtract => a.sub_r(b, round).value,
                Arithmetic::Multiply => a.mul_r(b, round).value,
                Arithmetic::MultiplyAdd => a.mul_add_r(b, c, round).value,
                Arithmetic::Divide => a.div_r(b, round).value,
            }
        })
    }

    pub fn square_root(self, bits: u64, rounding: Rounding) -> u64 {
        let square = self.value(bits);
        let nearest = self.round(square.sqrt(), Rounding::Nearest);
        // The residual says on which side the true root lies. Scaling keeps it from underflowing.
        let scale = if square < 1.0 { 2f64.powi(200) } else { 1.0 };
        let root = self.value(nearest) * scale;
        let excess = root.mul_add(root, -(square * scale * scale));
        match rounding {
            Rounding::Zero | Rounding::Down if excess > 0.0 => nearest - 1,
            Rounding::Up if excess < 0.0 => nearest + 1,
            _ => nearest,
        }
    }
}
