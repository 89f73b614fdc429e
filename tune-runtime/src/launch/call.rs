//! One call of a launch function, as the macro compiles it.

use super::pass::{Pass, Stop};
use super::table::Table;
use crate::backend::{Info, Slot};
use tune_core::image::ImageShape;
use tune_core::tuning::Value;

/// The scalar arguments of one call, with the function's compiled expressions. `None` stands for an overflow.
pub trait CompiledCall {
    /// The function's table.
    fn table(&self) -> &'static Table;
    /// The type parameters.
    fn types(&self) -> &'static [&'static str];
    /// The `#[len]` of a buffer. That of a packed one depends on the constants, and counts as 0 here.
    fn length(&self, buffer: usize) -> Option<Length>;
    /// The `#[len]` of a packed one.
    fn packed_length(&self, _buffer: usize, _constants: &[i64]) -> Option<Length> {
        None
    }
    /// What kind of memory a buffer is in this call.
    fn shape(&self, _buffer: usize) -> Option<Shape> {
        Some(Shape::Buffer)
    }
    /// If the function takes a buffer at any element: how, and the offset that it has in this call.
    #[inline]
    fn offset(&self, _buffer: usize) -> Option<(OffsetUse, usize)> {
        None
    }
    /// One of the expressions in `key`.
    fn key(&self, index: usize) -> Option<i64>;
    /// One of the arguments that have a range in some workload.
    fn axis(&self, _index: usize) -> Option<i64> {
        None
    }
    /// The scalar argument at this position, as a limit's tests see it.
    fn argument(&self, position: usize) -> Value;
    /// One of the function's `per_call` constants.
    fn define(&self, _index: usize, _constants: &[i64]) -> Option<i64> {
        None
    }
    /// One of the requirements.
    fn require(&self, index: usize, constants: &[i64], device: &Info) -> Option<bool>;
    /// The body.
    fn run(&self, constants: &[i64], buffers: &[Slot], pass: &mut Pass) -> Result<(), Stop>;
}

/// What a call has for one of its buffer arguments.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Elements in a row.
    Buffer,
    /// `None`, whose length is zero.
    Absent,
    /// An image.
    Image(ImageShape),
}

/// How a function takes a buffer at any element.
#[derive(Clone, Copy)]
pub struct OffsetUse {
    /// Whether kernels get `x.whole()`. Otherwise they get the view's own address.
    pub goes_whole: bool,
    /// Whether an `x.is_aligned(..)` asks about it.
    pub is_tested: bool,
}

/// What a buffer's `#[len]` declares.
#[derive(Clone, Copy)]
pub struct Length {
    /// The value of the expression.
    pub elements: i64,
    /// The bytes in one element.
    pub element_size: usize,
}

impl Length {
    /// `None` if it is negative or too large.
    #[inline]
    pub fn bytes(self) -> Option<usize> {
        usize::try_from(self.elements).ok()?.checked_mul(self.element_size)
    }
}
