//! Floats of 16 bits, as their bits. Fingerprints, the tuner, launches and host programs all round by this code.
//!
//! The `half` crate gives programs their types, and is what the tests compare with. It cannot do the rounding. Its
//! `from_f64` first drops digits, in a way that depends on the processor, so one workload could have two fingerprints.
//! It would also add `zerocopy` and a second `syn` to every build.

mod format;

use crate::Number;
pub use format::Format;

/// The text of a module that has `Format`, for a program that cannot depend on this crate.
pub const FORMAT_SOURCE: &str = include_str!("format.rs");

#[inline(always)]
const fn format(number: Number) -> Format {
    if matches!(number, Number::F16) { Format::F16 } else { Format::BF16 }
}

/// The `f32` with the value of a half of the type `number`. Different bits give different `f32`s, even for NaNs.
#[inline(always)]
pub const fn widen(number: Number, bits: u16) -> f32 {
    format(number).widen(bits)
}

/// The nearest half of the type `number`, with ties going to the even one.
#[inline(always)]
pub const fn narrow(number: Number, value: f64) -> u16 {
    format(number).narrow(value)
}

/// The bits of the greatest finite value.
pub const fn greatest(number: Number) -> u16 {
    narrow(number, f64::INFINITY) - 1
}

#[cfg(feature = "half")]
mod primitives {
    use crate::{Bits, Number, Primitive};
    use half::{bf16, f16};

    macro_rules! primitives {
        ($($ty:ident $number:ident),*) => {$(
            impl Primitive for $ty {
                const NAME: &'static str = stringify!($ty);
                #[inline]
                fn cast<T: Primitive>(self) -> Option<T> {
                    T::from_float(super::widen(Number::$number, self.to_bits()).into())
                }
                #[inline]
                fn from_int(value: i128) -> Option<Self> {
                    Self::from_float(value as f64)
                }
                #[inline]
                fn from_float(value: f64) -> Option<Self> {
                    Some(Self::from_bits(super::narrow(Number::$number, value)))
                }
                #[inline]
                fn bits(self) -> Bits {
                    Bits::of_number(&self.to_ne_bytes(), true)
                }
            }
        )*};
    }

    primitives!(f16 F16, bf16 BF16);

    #[test]
    fn conversions_agree_with_the_crate() {
        for bits in (0..=u32::MAX).step_by(4093).chain((0..=u32::MAX).step_by(1 << 12)) {
            let value = f32::from_bits(bits);
            let ours = [Number::F16, Number::BF16].map(|number| super::narrow(number, value.into()));
            let theirs = [f16::from_f32(value).to_bits(), bf16::from_f32(value).to_bits()];
            assert!(ours == theirs || value.is_nan(), "{value}");
        }
    }
}

#[test]
fn every_half_survives_widening() {
    for number in [Number::F16, Number::BF16] {
        for bits in 0..=u16::MAX {
            let wide = widen(number, bits);
            assert!(narrow(number, wide.into()) == bits || wide.is_nan(), "{bits:x}");
        }
        assert!(widen(number, narrow(number, f64::NAN)).is_nan());
    }
    assert_eq!(widen(Number::F16, greatest(Number::F16)), 65504.0);
    assert_eq!([2049.0, 2051.0, 65520.0, 1e-9].map(|value| narrow(Number::F16, value)), [0x6800, 0x6802, 0x7C00, 0]);
}

#[test]
fn a_double_beside_a_tie_is_rounded_once() {
    for number in [Number::F16, Number::BF16] {
        for below in 0..greatest(number) {
            let tie = (f64::from(widen(number, below)) + f64::from(widen(number, below + 1))) / 2.0;
            let rounded = [tie.next_down(), tie, tie.next_up()].map(|value| narrow(number, value));
            assert_eq!(rounded, [below, below.next_multiple_of(2), below + 1], "{tie}");
        }
    }
}
