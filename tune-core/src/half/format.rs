//! The two formats of 16-bit floats, and conversion from and to wider ones.
//!
//! This text also goes into each host program, which `rustc` compiles alone. So it names nothing outside `std`.

/// A kind of 16-bit float: how the 15 bits after the sign are shared between exponent and fraction.
#[derive(Clone, Copy)]
pub enum Format {
    /// IEEE 754's binary16.
    F16,
    /// The upper half of an `f32`.
    BF16,
}

impl Format {
    /// How many bits are the fraction, and what is added to the exponent.
    #[inline(always)]
    pub const fn layout(self) -> (u32, i32) {
        match self {
            Self::F16 => (10, 15),
            Self::BF16 => (7, 127),
        }
    }

    /// The `f32` with a half's value. Different bits give different `f32`s, even for NaNs.
    pub const fn widen(self, bits: u16) -> f32 {
        let bits = bits as u32;
        if matches!(self, Self::BF16) {
            return f32::from_bits(bits << 16);
        }
        let (sign, exponent, fraction) = ((bits & 0x8000) << 16, bits >> 10 & 0x1F, bits & 0x3FF);
        let size = match exponent {
            0 => (fraction as f32 / (1 << 24) as f32).to_bits(),
            0x1F => 0x7F80_0000 | fraction << 13,
            _ => (exponent + 127 - 15) << 23 | fraction << 13,
        };
        f32::from_bits(sign | size)
    }

    /// The nearest half, with ties going to the even one.
    pub const fn narrow(self, value: f64) -> u16 {
        let (places, bias) = self.layout();
        let (bits, infinity) = (value.to_bits(), (2 * bias as u64 + 1) << places);
        let sign = (bits >> 48) as u16 & 0x8000;
        if value.is_nan() {
            return sign | infinity as u16 | 1 << (places - 1);
        }
        let exponent = (bits >> 52 & 0x7FF) as i32 - 1023 + bias;
        // Below the least normal exponent, the fraction loses a place at each step.
        let (lost, exponent) = if exponent < 1 { ((1 - exponent) as u32, 1) } else { (0, exponent) };
        let dropped = 52 - places + lost;
        if dropped > 53 {
            return sign;
        }
        let digits = bits & ((1 << 52) - 1) | 1 << 52;
        let rounded = (digits + (1 << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
        // The leading digit, and any carry into it, count towards the exponent.
        let size = ((exponent as u64 - 1) << places) + rounded;
        sign | if size < infinity { size } else { infinity } as u16
    }
}
