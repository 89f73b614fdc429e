//! Asks a driver what a kernel's parameters are.

use super::sys::*;
use super::{owned, result};
use tune_core::signature::Parameter;

/// Without this a driver need not answer. Nor need it for a program that it loaded from a binary.
pub const OPTION: &str = "-cl-kernel-arg-info";
/// The size of `double16`, which is the largest that is looked for.
const MOST_BYTES: usize = 128;

/// The parameters of a kernel that was just made, if the driver can count them.
pub fn of(kernel: &owned::Kernel) -> Option<Vec<Parameter>> {
    // SAFETY: the kernel is live.
    let count = unsafe { result::kernel_info(kernel.raw(), CL_KERNEL_NUM_ARGS) }.value::<cl_uint>()?;
    Some((0..count).map(|index| parameter(kernel, index)).collect())
}

fn parameter(kernel: &owned::Kernel, index: cl_uint) -> Parameter {
    // SAFETY: the kernel is live.
    let info = |name| unsafe { result::argument_info(kernel.raw(), index, name) };
    let type_name = info(CL_KERNEL_ARG_TYPE_NAME).text();
    // What has an access qualifier is no pointer, but some image behind a `typedef`, or a pipe.
    let access = info(CL_KERNEL_ARG_ACCESS_QUALIFIER).value::<cl_uint>().unwrap_or(CL_KERNEL_ARG_ACCESS_NONE);
    match &*type_name {
        "image2d_t" => return Parameter::Image,
        "image1d_t" | "image1d_array_t" | "image1d_buffer_t" | "image2d_array_t" | "image3d_t" => {
            return Parameter::OtherImage;
        }
        "sampler_t" => return Parameter::Sampler,
        _ => {}
    }
    let qualifiers = info(CL_KERNEL_ARG_TYPE_QUALIFIER).value::<cl_bitfield>().unwrap_or(0);
    match info(CL_KERNEL_ARG_ADDRESS_QUALIFIER).value::<cl_uint>() {
        Some(CL_KERNEL_ARG_ADDRESS_GLOBAL) if access != CL_KERNEL_ARG_ACCESS_NONE && !type_name.contains('*') => {
            Parameter::Unknown
        }
        Some(CL_KERNEL_ARG_ADDRESS_GLOBAL) if qualifiers & CL_KERNEL_ARG_TYPE_CONST == 0 => Parameter::Pointer,
        Some(CL_KERNEL_ARG_ADDRESS_GLOBAL | CL_KERNEL_ARG_ADDRESS_CONSTANT) => Parameter::ConstPointer,
        Some(CL_KERNEL_ARG_ADDRESS_LOCAL) => Parameter::Local,
        Some(CL_KERNEL_ARG_ADDRESS_PRIVATE) => built_in(&type_name)
            .unwrap_or_else(|| only_size_taken(kernel, index).map_or(Parameter::Unsized, Parameter::Opaque)),
        _ => Parameter::Unknown,
    }
}

/// A type of OpenCL C itself, such as `uint` or `float4`.
fn built_in(name: &str) -> Option<Parameter> {
    let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let (kind, bytes): (fn(usize) -> Parameter, usize) = match scalar.trim_start_matches("unsigned ") {
        "char" | "uchar" => (Parameter::Integer, 1),
        "short" | "ushort" => (Parameter::Integer, 2),
        "int" | "uint" => (Parameter::Integer, 4),
        "long" | "ulong" => (Parameter::Integer, 8),
        // A `u16` stands for one.
        "half" => (Parameter::Opaque, 2),
        "float" => (Parameter::Float, 4),
        "double" => (Parameter::Float, 8),
        _ => return None,
    };
    match &name[scalar.len()..] {
        "" => Some(kind(bytes)),
        "2" => Some(Parameter::Opaque(bytes * 2)),
        "3" | "4" => Some(Parameter::Opaque(bytes * 4)),
        "8" => Some(Parameter::Opaque(bytes * 8)),
        "16" => Some(Parameter::Opaque(bytes * 16)),
        _ => None,
    }
}

/// The size of a parameter whose type is hidden. No query gives it, but a driver may refuse an argument of any other.
fn only_size_taken(kernel: &owned::Kernel, index: cl_uint) -> Option<usize> {
    let zeros = [0u128; MOST_BYTES / size_of::<u128>()];
    let is_taken = |bytes: &usize| {
        // SAFETY: the zeros are that many bytes, no other thread has the kernel yet, and a launch sets it again.
        unsafe { result::set_kernel_arg(kernel.raw(), index as usize, *bytes, zeros.as_ptr().cast()) }.is_ok()
    };
    let least = (1..MOST_BYTES).find(is_taken)?;
    (!is_taken(&(least + 1))).then_some(least)
}

#[test]
fn a_typedef_is_not_taken_for_the_type_that_its_name_begins_with() {
    let found = ["uint", "unsigned int", "double", "float3", "half", "float32", "int32_t", "real"].map(built_in);
    let known = [Parameter::Integer(4), Parameter::Integer(4), Parameter::Float(8), Parameter::Opaque(16)];
    assert_eq!(found[..4], known.map(Some));
    assert_eq!(found[4..], [Some(Parameter::Opaque(2)), None, None, None]);
}
