//! The types that kernels take and buffers hold.

/// What a [`Buffer`](crate::Buffer) can hold: a number of fixed size, or an array of them such as `[f32; 4]`.
pub trait Element: Plain + Copy + Send + Sync + 'static {}

/// A number that a kernel can take. The type parameters of a generic launch function have this bound.
pub trait Scalar: Element + Number {}

/// Seals [`Element`].
///
/// # Safety
/// The type has no padding, and every pattern of bits is a value of it.
pub unsafe trait Plain {}

// SAFETY: an array adds no padding to its elements.
unsafe impl<T: Scalar, const N: usize> Plain for [T; N] {}
impl<T: Scalar, const N: usize> Element for [T; N] {}

/// The bytes of some elements.
pub fn bytes_of<T: Element>(values: &[T]) -> &[u8] {
    // SAFETY: `T` has no padding, so every byte is initialised.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}

/// The same, to write.
pub fn bytes_of_mut<T: Element>(values: &mut [T]) -> &mut [u8] {
    // SAFETY: `T` has no padding, and any bytes written make a value of it.
    unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
}

/// A number as the device sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(8))]
pub struct Bits {
    bytes: [u8; 8],
    len: usize,
}

impl Bits {
    /// Takes up to eight bytes.
    #[inline]
    pub fn new(value: &[u8]) -> Self {
        let mut bytes = [0; 8];
        bytes[..value.len()].copy_from_slice(value);
        Self { bytes, len: value.len() }
    }

    /// The bytes, aligned for any number type.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

/// A type that a plan can convert from and to.
pub trait Number: Copy + std::fmt::Debug {
    /// Its name in Rust.
    const NAME: &'static str;
    /// Converts as `as` does, except that a value outside an integer type has no result.
    fn cast<T: Number>(self) -> Option<T>;
    #[doc(hidden)]
    fn from_int(value: i128) -> Option<Self>;
    #[doc(hidden)]
    fn from_float(value: f64) -> Option<Self>;
    /// The value as a kernel takes it.
    fn bits(self) -> Bits;
}

macro_rules! numbers {
    ($($ty:ident)*: $from:ident, |$int:ident| $from_int:expr, |$float:ident| $from_float:expr) => {$(
        #[allow(clippy::unnecessary_cast)]
        impl Number for $ty {
            const NAME: &'static str = stringify!($ty);
            #[inline]
            fn cast<T: Number>(self) -> Option<T> {
                T::$from(self as _)
            }
            #[inline]
            fn from_int($int: i128) -> Option<Self> {
                $from_int
            }
            #[inline]
            fn from_float($float: f64) -> Option<Self> {
                $from_float
            }
            #[inline]
            fn bits(self) -> Bits {
                Bits::new(&self.to_ne_bytes())
            }
        }
    )*};
}

numbers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize: from_int, |int| int.try_into().ok(), |float| {
    i64::try_from(float as i128).ok().filter(|_| !float.is_nan()).and_then(|int| Self::from_int(int.into()))
});
numbers!(f32 f64: from_float, |int| Some(int as Self), |float| Some(float as Self));

macro_rules! scalars {
    ($($ty:ident)*) => {$(
        // SAFETY: a primitive number has no padding and no invalid values.
        unsafe impl Plain for $ty {}
        impl Element for $ty {}
        impl Scalar for $ty {}
    )*};
}

scalars!(i8 i16 i32 i64 u8 u16 u32 u64 f32 f64);
