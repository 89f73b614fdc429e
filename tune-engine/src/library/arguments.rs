//! A kernel's arguments, held without their Rust types.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use tune_runtime::__private::{bytes_of, bytes_of_mut};
use tune_runtime::Scalar;
use tune_spec::expr::Value;
use tune_spec::function::Access;
use tune_spec::types::Number;

pub struct Argument {
    pub name: String,
    pub number: Number,
    pub content: Content,
}

pub enum Content {
    Scalar(Value),
    Buffer(Buffer),
}

pub struct Buffer {
    pub access: Access,
    pub len: usize,
    /// `None` for an output.
    pub initial: Option<Vec<u8>>,
    pub expected: Option<Vec<u8>>,
    pub is_passed: bool,
    pub is_symbol: bool,
}

impl Argument {
    fn new<T: Scalar>(name: &str, content: Content) -> Self {
        let number = Number::from_name(T::NAME).expect("every scalar is a number of the language");
        Self { name: name.into(), number, content }
    }

    pub fn scalar<T: Scalar>(name: &str, value: T) -> Self {
        let mut argument = Self::new::<T>(name, Content::Scalar(Value::Int(0)));
        argument.content = Content::Scalar(match argument.number.is_float() {
            true => Value::Float(value.cast().unwrap_or_default()),
            // A `u64` past the range of `i64` travels as the same bits.
            false => Value::Int(value.cast().or_else(|| value.cast().map(u64::cast_signed)).unwrap_or_default()),
        });
        argument
    }

    pub fn buffer<T: Scalar>(name: &str, access: Access, len: usize, initial: Option<&[T]>) -> Self {
        let initial = initial.map(|values| bytes_of(values).to_vec());
        let buffer = Buffer { access, len, initial, expected: None, is_passed: true, is_symbol: false };
        Self::new::<T>(name, Content::Buffer(buffer))
    }

    /// Has `compute` turn what the buffer holds before a run into what it should hold after.
    pub fn expect<T: Scalar>(&mut self, compute: impl FnOnce(&mut [T])) -> Result<(), String> {
        let (name, held) = (&self.name, self.number.name());
        let buffer = match &mut self.content {
            Content::Buffer(buffer) if buffer.access != Access::In => buffer,
            _ => return Err(format!("`{name}` is not an `output` or `in_out` buffer")),
        };
        if held != T::NAME {
            return Err(format!("`{name}` holds `{held}`, not `{}`", T::NAME));
        }
        let mut values = vec![T::from_int(0).expect("every scalar has a zero"); buffer.len];
        if let Some(initial) = &buffer.initial {
            bytes_of_mut(&mut values).copy_from_slice(initial);
        }
        compute(&mut values);
        buffer.expected = Some(bytes_of(&values).to_vec());
        Ok(())
    }
}

/// Writes numbers as a `.npy` file, which is how workers are given data.
pub fn save(path: &Path, number: Number, bytes: &[u8]) -> io::Result<()> {
    let (order, letter) = (if cfg!(target_endian = "big") { '>' } else { '<' }, &number.name()[..1]);
    let (size, len) = (number.size(), bytes.len() / number.size());
    let header = format!("{{'descr': '{order}{letter}{size}', 'fortran_order': False, 'shape': ({len},)}}\n");
    let mut file = File::create_new(path)?;
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), bytes]
        .iter()
        .try_for_each(|part| file.write_all(part))
}
