//! The types of arguments and buffer elements, and the back ends.

use serde::{Deserialize, Serialize};
use std::fmt;

/// A way of running kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    /// OpenCL.
    OpenCl,
    /// CUDA.
    Cuda,
}

impl Backend {
    /// Every back end.
    pub const ALL: [Self; 2] = [Self::OpenCl, Self::Cuda];

    /// The name in attributes, features and file names.
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenCl => "opencl",
            Self::Cuda => "cuda",
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One of Rust's number types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Number {
    I8,
    I16,
    I32,
    I64,
    Isize,
    U8,
    U16,
    U32,
    U64,
    Usize,
    F32,
    F64,
}

impl Number {
    const NAMES: [(Self, &'static str); 12] = [
        (Self::I8, "i8"),
        (Self::I16, "i16"),
        (Self::I32, "i32"),
        (Self::I64, "i64"),
        (Self::Isize, "isize"),
        (Self::U8, "u8"),
        (Self::U16, "u16"),
        (Self::U32, "u32"),
        (Self::U64, "u64"),
        (Self::Usize, "usize"),
        (Self::F32, "f32"),
        (Self::F64, "f64"),
    ];

    /// The type that Rust calls `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(_, known)| *known == name).map(|(number, _)| *number)
    }

    /// The name in Rust.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    /// The name in a kernel. `long` has 32 bits in CUDA on Windows, so the two back ends differ.
    pub fn kernel_name(self, backend: Backend) -> &'static str {
        match (self, backend) {
            (Self::I8, Backend::OpenCl) => "char",
            (Self::I8, Backend::Cuda) => "signed char",
            (Self::I16, _) => "short",
            (Self::I32, _) => "int",
            (Self::I64 | Self::Isize, Backend::OpenCl) => "long",
            (Self::I64 | Self::Isize, Backend::Cuda) => "long long",
            (Self::U8, Backend::OpenCl) => "uchar",
            (Self::U8, Backend::Cuda) => "unsigned char",
            (Self::U16, Backend::OpenCl) => "ushort",
            (Self::U16, Backend::Cuda) => "unsigned short",
            (Self::U32, Backend::OpenCl) => "uint",
            (Self::U32, Backend::Cuda) => "unsigned int",
            (Self::U64 | Self::Usize, Backend::OpenCl) => "ulong",
            (Self::U64 | Self::Usize, Backend::Cuda) => "unsigned long long",
            (Self::F32, _) => "float",
            (Self::F64, _) => "double",
        }
    }

    /// The size in bytes. The pointer-sized types count as 64 bits; they never reach a device.
    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::Isize | Self::Usize | Self::F64 => 8,
        }
    }

    /// Whether this is `f32` or `f64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether a kernel can take this type: all but `usize` and `isize`, whose size the host decides.
    pub fn is_portable(self) -> bool {
        !matches!(self, Self::Isize | Self::Usize)
    }

    /// The least and greatest values of an integer type that an `i64` can hold.
    pub fn bounds(self) -> (i64, i64) {
        match self {
            Self::I8 => (i8::MIN.into(), i8::MAX.into()),
            Self::I16 => (i16::MIN.into(), i16::MAX.into()),
            Self::I32 => (i32::MIN.into(), i32::MAX.into()),
            Self::U8 => (0, u8::MAX.into()),
            Self::U16 => (0, u16::MAX.into()),
            Self::U32 => (0, u32::MAX.into()),
            Self::U64 | Self::Usize => (0, i64::MAX),
            Self::I64 | Self::Isize | Self::F32 | Self::F64 => (i64::MIN, i64::MAX),
        }
    }
}

/// A number type as a signature writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    /// A primitive.
    Number(Number),
    /// The function's type parameter at this position.
    Generic(usize),
}

impl Type {
    /// The primitive this stands for when the type parameters are `instance`.
    pub fn resolve(self, instance: &[Number]) -> Number {
        match self {
            Self::Number(number) => number,
            Self::Generic(index) => instance[index],
        }
    }
}

/// What a buffer holds: a number, or an array of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Element {
    /// The number type.
    pub ty: Type,
    /// The array's length, if it is one.
    pub lanes: Option<usize>,
}

impl Element {
    /// How many numbers one element holds.
    pub fn width(self) -> usize {
        self.lanes.unwrap_or(1)
    }

    /// The size in bytes.
    pub fn size(self, instance: &[Number]) -> usize {
        self.ty.resolve(instance).size() * self.width()
    }
}

/// The name of an instance of a generic function, such as `f32` or `f32,u32`; empty for a plain function.
pub fn instance_name(instance: &[Number]) -> String {
    instance.iter().map(|number| number.name()).collect::<Vec<_>>().join(",")
}
