//! Device memory. `view` says where elements are, `owned` holds them, and `slice` borrows some of them.

mod owned;
mod slice;
mod view;

pub use owned::Buffer;
pub use slice::{Slice, SliceMut};
pub use view::{Input, Output, Sink, Source, View, view_or_null};
