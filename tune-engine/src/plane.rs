//! One field of every element of a buffer, as a buffer of its own.
//!
//! Filling and comparing work on plain numbers of one type. A buffer of structs is therefore split into a plane for
//! each field, and halves are widened to `f32`. Any other buffer is its own only plane, and is not copied.

use crate::bytes::Bytes;
use crate::problem::BufferLayout;
use std::sync::Arc;
use tune_core::{Bits, Field, Number, Primitive, half};

/// One field of every element.
#[derive(Clone, Debug)]
pub struct Plane {
    buffer: Arc<BufferLayout>,
    /// The field.
    pub field: Field,
    /// The bytes in an element.
    stride: usize,
    /// How many elements there are.
    pub len: usize,
}

impl BufferLayout {
    /// One for each field but padding.
    pub fn planes(&self) -> Vec<Plane> {
        let (buffer, stride, len) = (Arc::new(self.clone()), self.element_bytes(), self.len);
        let fields = self.all_fields().into_iter().filter(|field| !field.is_padding());
        fields.map(|field| Plane { buffer: Arc::clone(&buffer), field, stride, len }).collect()
    }
}

impl Plane {
    /// The type that its numbers are read as.
    pub fn number(&self) -> Number {
        if self.field.number.is_half() { Number::F32 } else { self.field.number }
    }

    /// How many numbers it has.
    pub fn count(&self) -> usize {
        self.len * self.field.width()
    }

    /// Names the number at position `at`: `` `bodies[3].position[1]` ``.
    pub(crate) fn name_of(&self, at: i64) -> String {
        let width = self.field.width() as i64;
        let lane = if width > 1 { format!("[{}]", at.rem_euclid(width)) } else { String::new() };
        format!("`{}{}{lane}`", self.buffer.element_name(at.div_euclid(width)), self.field.path)
    }

    /// Its numbers, of the type that they are read as.
    pub(crate) fn read(&self, buffer: &Arc<Bytes>) -> Arc<Bytes> {
        self.extract(buffer).map_or_else(|| Arc::clone(buffer), Arc::new)
    }

    /// A copy of its numbers, of the type that they are read as; `None` if the buffer itself is that.
    pub(crate) fn extract(&self, buffer: &Bytes) -> Option<Bytes> {
        let gathered = (self.field.bytes() != self.stride).then(|| self.gather(buffer));
        if !self.field.number.is_half() {
            return gathered;
        }
        let (mut widened, number) = (Bytes::zeroed(self.count() * size_of::<f32>()), self.field.number);
        let (to, from, mut at) = (widened.get_mut::<f32>(), gathered.as_ref().unwrap_or(buffer).get::<u16>(), 0);
        while at < to.len() {
            to[at] = half::widen(number, from[at]);
            at += 1;
        }
        Some(widened)
    }

    /// One number of the field's type, as it is read.
    pub(crate) fn read_one(&self, bits: Bits) -> Bits {
        match *bits.as_bytes() {
            [a, b] if self.field.number.is_half() => half::widen(self.field.number, u16::from_ne_bytes([a, b])).bits(),
            _ => bits,
        }
    }

    /// Puts numbers of the type that they are read as into the buffer.
    pub(crate) fn write(&self, numbers: &Bytes, buffer: &mut Bytes) {
        let narrowed = self.field.number.is_half().then(|| numbers.narrowed(self.field.number));
        self.scatter(narrowed.as_ref().unwrap_or(numbers), buffer);
    }

    /// Build scripts are not optimised, and there an iterator or a call costs ten times a plain loop's body.
    fn gather(&self, buffer: &Bytes) -> Bytes {
        let mut packed = Bytes::zeroed(self.len * self.field.bytes());
        let (to, from, size) = (packed.get_mut::<u8>(), buffer.bytes(), self.field.bytes());
        let (mut here, mut there, mut end) = (0, self.field.offset, 0);
        while end < to.len() {
            end += size;
            while here < end {
                to[here] = from[there];
                (here, there) = (here + 1, there + 1);
            }
            there += self.stride - size;
        }
        packed
    }

    /// Puts numbers of the field's own type into the buffer.
    pub fn scatter(&self, packed: &Bytes, buffer: &mut Bytes) {
        let (to, from, size) = (buffer.get_mut::<u8>(), packed.bytes(), self.field.bytes());
        if size == self.stride {
            return to.copy_from_slice(from);
        }
        let (mut here, mut there, mut end) = (0, self.field.offset, 0);
        while end < from.len() {
            end += size;
            while here < end {
                to[there] = from[here];
                (here, there) = (here + 1, there + 1);
            }
            there += self.stride - size;
        }
    }
}

#[test]
fn a_field_is_read_and_written_without_touching_the_others() {
    let field = |path: &str, number, lanes, offset| Field { path: path.into(), number, lanes, offset };
    let fields =
        [field(".d", Number::F16, None, 0), field("._pad", Number::U8, None, 2), field(".q", Number::I8, Some(3), 3)];
    let planes = BufferLayout::new("blocks", fields.into(), 2, tune_core::tuning::Access::In).planes();
    let mut buffer = Bytes::copied(&[9u8; 12]);
    planes[0].write(&Bytes::copied(&[1.0f32, -2.0]), &mut buffer);
    planes[1].write(&Bytes::copied(&[1i8, 2, 3, 4, 5, 6]), &mut buffer);
    let ([a, b], [c, d]) = (0x3C00u16.to_ne_bytes(), 0xC000u16.to_ne_bytes());
    assert_eq!(buffer.bytes(), [a, b, 9, 1, 2, 3, c, d, 9, 4, 5, 6]);
    assert_eq!(planes[0].extract(&buffer).unwrap().get::<f32>(), [1.0, -2.0]);
    assert_eq!(planes[1].extract(&buffer).unwrap().get::<i8>(), [1, 2, 3, 4, 5, 6]);
    assert_eq!((planes.len(), planes[1].name_of(4)), (2, "`blocks[1].q[1]`".into()));
}
