//! What a compiler says of a kernel's parameters, and which arguments surely do not fit them.
//!
//! A launch, the tuner and a build all judge by this. Whatever could be meant passes: `i32` for `uint`, `u64` for
//! `float2`, and a buffer of any element for any pointer.

use crate::Backend;
use std::fmt;

/// Begins and ends what a compiler's error answers to a question about a kernel's parameters. The question computes it,
/// since a log may quote the source.
pub const ANSWER_MARK: usize = 987_654;

/// The bytes in a device's address.
const ADDRESS_BYTES: usize = 8;
/// What a portable kernel has on CUDA for a `__local` parameter: a struct that holds an offset into shared memory.
const LOCAL_OFFSET: Parameter = Parameter::Opaque(size_of::<u32>());

/// What is known of one of a kernel's parameters. Each number is a size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// The driver tells nothing of it.
    Unknown,
    /// A pointer to global memory, through which the kernel may write.
    Pointer,
    /// A pointer to constant memory, or to global memory that is `const`.
    ConstPointer,
    /// A pointer or a 64-bit integer, which PTX does not tell apart.
    PointerOrInteger,
    /// A pointer to local memory.
    Local,
    /// An `image2d_t`.
    Image,
    /// Any other kind of image, which no argument fits.
    OtherImage,
    /// A `sampler_t`.
    Sampler,
    /// An integer, signed or not.
    Integer(usize),
    /// A `float` or a `double`.
    Float(usize),
    /// A vector, a struct, or a type that a `typedef` hides.
    Opaque(usize),
    /// A value whose type and size are both hidden.
    Unsized,
}

/// What a launch passes. Each number is a size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Argument {
    Buffer,
    Local,
    Image,
    Sampler,
    Integer(usize),
    Float(usize),
    /// An array or a struct, by value.
    Composite(usize),
}

/// What is known of one kernel of a compiled program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signature {
    /// The program has no such kernel.
    Absent,
    /// The program has the kernel, but the driver does not tell its parameters.
    Unknown,
    /// Its parameters.
    Known(Vec<Parameter>),
}

/// Why a launch cannot work. `position` counts from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Mismatch {
    NoKernel,
    Count { given: usize, taken: usize },
    Type { position: usize, given: Argument, taken: Parameter },
    LocalParameter { position: usize },
}

impl Argument {
    /// A number of this size.
    #[inline]
    pub fn scalar(bytes: usize, is_float: bool) -> Self {
        if is_float { Self::Float(bytes) } else { Self::Integer(bytes) }
    }
}

impl Parameter {
    /// Whether `given` could be meant for it.
    #[inline(always)]
    pub fn takes(self, given: Argument) -> bool {
        match (self, given) {
            (Self::Unknown, _) | (Self::Local, Argument::Local) => true,
            (Self::Image, Argument::Image) => true,
            // A `typedef` can hide a sampler, which is a handle.
            (Self::Sampler | Self::Unsized | Self::Opaque(ADDRESS_BYTES), Argument::Sampler) => true,
            // An integer of 0 is the way to pass a null pointer.
            (
                Self::Pointer | Self::ConstPointer | Self::PointerOrInteger,
                Argument::Buffer | Argument::Integer(ADDRESS_BYTES),
            ) => true,
            (Self::Opaque(ADDRESS_BYTES), Argument::Buffer) => true,
            (Self::Unsized, Argument::Integer(_) | Argument::Float(_) | Argument::Composite(_)) => true,
            // A kernel may take a half as its bits.
            (Self::Integer(2), Argument::Float(2)) | (Self::PointerOrInteger, Argument::Composite(ADDRESS_BYTES)) => {
                true
            }
            (Self::Integer(taken) | Self::Float(taken) | Self::Opaque(taken), Argument::Composite(bytes)) => {
                taken == bytes
            }
            (Self::Integer(taken) | Self::Opaque(taken), Argument::Integer(bytes))
            | (Self::Float(taken) | Self::Opaque(taken), Argument::Float(bytes)) => taken == bytes,
            _ => false,
        }
    }

    /// A short word for files and for messages between processes.
    pub fn to_word(self) -> String {
        match self {
            Self::Unknown => "unknown".into(),
            Self::Pointer => "pointer".into(),
            Self::ConstPointer => "const-pointer".into(),
            Self::PointerOrInteger => "pointer-or-integer".into(),
            Self::Local => "local".into(),
            Self::Image => "image".into(),
            Self::OtherImage => "other-image".into(),
            Self::Sampler => "sampler".into(),
            Self::Unsized => "unsized".into(),
            Self::Integer(bytes) => format!("integer:{bytes}"),
            Self::Float(bytes) => format!("float:{bytes}"),
            Self::Opaque(bytes) => format!("opaque:{bytes}"),
        }
    }

    /// Reads what [`Parameter::to_word`] wrote.
    pub fn from_word(word: &str) -> Option<Self> {
        let bytes = word.split_once(':').and_then(|(_, bytes)| bytes.parse().ok()).unwrap_or(0);
        let plain =
            [Self::Unknown, Self::Pointer, Self::ConstPointer, Self::PointerOrInteger, Self::Local, Self::Unsized];
        let sized = [Self::Integer(bytes), Self::Float(bytes), Self::Opaque(bytes)];
        plain
            .into_iter()
            .chain([Self::Image, Self::OtherImage, Self::Sampler])
            .chain(sized)
            .find(|parameter| parameter.to_word() == word)
    }
}

/// Checks a launch's arguments against a kernel's parameters.
#[inline]
pub fn check(parameters: &[Parameter], arguments: impl Iterator<Item = Argument> + Clone) -> Result<(), Mismatch> {
    let given = arguments.clone().count();
    if given != parameters.len() {
        return Err(Mismatch::Count { given, taken: parameters.len() });
    }
    for (position, (&taken, given)) in parameters.iter().zip(arguments).enumerate() {
        if !taken.takes(given) {
            return Err(Mismatch::Type { position, given, taken });
        }
    }
    Ok(())
}

/// Checks the arguments of a launch that may give local memory: among them, or after them if it `has_shared`.
///
/// Where a back end has no local parameters, a translated kernel has an offset for each piece, and any other has nothing.
#[inline]
pub fn check_launch(
    backend: Backend,
    parameters: &[Parameter],
    arguments: impl Iterator<Item = Argument> + Clone,
    has_shared: bool,
) -> Result<(), Mismatch> {
    let all = arguments.clone().chain(has_shared.then_some(Argument::Local));
    if backend.capabilities().has_local_parameters {
        return check(parameters, all);
    }
    let is_local = |given: &Argument| *given == Argument::Local;
    let lacks_offset = |(given, taken): (Argument, &Parameter)| is_local(&given) && *taken != LOCAL_OFFSET;
    if all.clone().count() == parameters.len() && !all.clone().zip(parameters).any(lacks_offset) {
        return check(
            parameters,
            all.map(|given| if is_local(&given) { Argument::Integer(size_of::<u32>()) } else { given }),
        );
    }
    if arguments.clone().count() == parameters.len()
        && let Some(position) = arguments.clone().zip(parameters).position(lacks_offset)
    {
        return Err(Mismatch::LocalParameter { position });
    }
    check(parameters, arguments.filter(|given| !is_local(given)))
}

impl Signature {
    /// Checks a launch of this kernel.
    pub fn check(&self, backend: Backend, arguments: &[Argument], has_shared: bool) -> Result<(), Mismatch> {
        match self {
            Self::Absent => Err(Mismatch::NoKernel),
            Self::Unknown => Ok(()),
            Self::Known(parameters) => check_launch(backend, parameters, arguments.iter().copied(), has_shared),
        }
    }

    /// A program's signatures as text, one to a line.
    pub fn to_lines(all: &[Self]) -> String {
        let line = |signature: &Self| match signature {
            Self::Absent => "-\n".to_owned(),
            Self::Unknown => "?\n".to_owned(),
            Self::Known(parameters) => parameters.iter().map(|one| one.to_word() + " ").collect::<String>() + "\n",
        };
        all.iter().map(line).collect()
    }

    /// Reads what [`Signature::to_lines`] wrote.
    pub fn from_lines(text: &str) -> Option<Vec<Self>> {
        let signature = |line: &str| match line {
            "-" => Some(Self::Absent),
            "?" => Some(Self::Unknown),
            _ => line.split_whitespace().map(Parameter::from_word).collect::<Option<_>>().map(Self::Known),
        };
        text.lines().map(signature).collect()
    }
}

impl Mismatch {
    /// The mismatch in words, for a launch of `kernel`.
    pub fn describe(&self, kernel: impl fmt::Display) -> String {
        match self {
            Self::NoKernel => format!("the source has no kernel `{kernel}`"),
            Self::Count { given, taken } => {
                let noun = if *taken == 1 { "argument" } else { "arguments" };
                format!("kernel `{kernel}` takes {taken} {noun}, and is given {given}")
            }
            Self::Type { position, given, taken } => {
                let place = position + 1;
                format!("in kernel `{kernel}`, parameter {place} has another type: it is {taken}, and is given {given}")
            }
            Self::LocalParameter { position } => format!(
                "in kernel `{kernel}`, parameter {} is given local memory, which a CUDA kernel finds in `extern __shared__`",
                position + 1
            ),
        }
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Buffer => f.write_str("a buffer"),
            Self::Local => f.write_str("local memory"),
            Self::Image => f.write_str("an image"),
            Self::Sampler => f.write_str("a sampler"),
            Self::Integer(bytes) => write!(f, "an integer of {} bits", bytes * 8),
            Self::Float(bytes) => write!(f, "a float of {} bits", bytes * 8),
            Self::Composite(bytes) => write!(f, "an array or struct of {} bits", bytes * 8),
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Unknown => f.write_str("of an unknown type"),
            Self::Pointer | Self::ConstPointer => f.write_str("a pointer to global memory"),
            Self::PointerOrInteger => f.write_str("a pointer or an integer of 64 bits"),
            Self::Local => f.write_str("a `__local` pointer"),
            Self::Image => f.write_str("an `image2d_t`"),
            Self::OtherImage => f.write_str("an image other than `image2d_t`"),
            Self::Sampler => f.write_str("a `sampler_t`"),
            Self::Integer(bytes) => Argument::Integer(bytes).fmt(f),
            Self::Float(bytes) => Argument::Float(bytes).fmt(f),
            Self::Opaque(bytes) => write!(f, "a value of {} bits", bytes * 8),
            Self::Unsized => f.write_str("passed by value"),
        }
    }
}

#[test]
fn only_what_is_surely_wrong_is_refused() {
    use Argument::{Buffer, Float, Integer, Local};
    let arguments = [Buffer, Local, Integer(4), Integer(8), Float(4), Float(8)];
    for (parameter, taken) in [
        (Parameter::Unknown, &arguments[..]),
        (Parameter::Pointer, &[Buffer, Integer(8)]),
        (Parameter::ConstPointer, &[Buffer, Integer(8)]),
        (Parameter::PointerOrInteger, &[Buffer, Integer(8)]),
        (Parameter::Local, &[Local]),
        (Parameter::Image, &[]),
        (Parameter::OtherImage, &[]),
        (Parameter::Sampler, &[]),
        (Parameter::Integer(8), &[Integer(8)]),
        (Parameter::Float(4), &[Float(4)]),
        (Parameter::Opaque(4), &[Integer(4), Float(4)]),
        (Parameter::Opaque(16), &[]),
        (Parameter::Unsized, &arguments[2..]),
    ] {
        assert_eq!(arguments.into_iter().filter(|given| parameter.takes(*given)).collect::<Vec<_>>(), taken);
        let all =
            [Signature::Absent, Signature::Known(vec![parameter; 2]), Signature::Unknown, Signature::Known(vec![])];
        assert_eq!(Signature::from_lines(&Signature::to_lines(&all)).unwrap(), all);
    }
}

#[test]
fn a_cuda_kernel_has_a_parameter_for_all_of_its_local_memory_or_for_none() {
    use Argument::{Buffer, Local};
    let pointer = Parameter::PointerOrInteger;
    let check = |parameters: &[Parameter], has_shared| {
        check_launch(Backend::Cuda, parameters, [Local, Buffer].into_iter(), has_shared)
    };
    assert_eq!([check(&[pointer], false), check(&[pointer], true)], [Ok(()); 2]);
    assert_eq!(check(&[LOCAL_OFFSET, pointer], false), Ok(()));
    assert_eq!(check(&[LOCAL_OFFSET, pointer, LOCAL_OFFSET], true), Ok(()));
    assert!(check(&[LOCAL_OFFSET, pointer], true).is_err());
    assert_eq!(check(&[pointer, pointer], false), Err(Mismatch::LocalParameter { position: 0 }));
}
