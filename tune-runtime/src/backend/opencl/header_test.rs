//! Holds the declarations in `sys` to the Khronos headers, by having the C compiler assert each one.

use super::sys::{
    CONSTANTS, SIGNATURES, STATUS_NAMES, Signature, TYPE_SIZES, cl_buffer_region, cl_image_desc, cl_image_format,
};
use std::mem::offset_of;
use std::process::{Command, Output};

const PRELUDE: &str = "\
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <stddef.h>
typedef void c_void;
typedef char c_char;
typedef unsigned char u8;
typedef size_t usize;
typedef void (*ContextCallback)(const char *, const void *, size_t, void *);
typedef void (*MemoryCallback)(cl_mem, void *);
typedef void (*BuildCallback)(cl_program, void *);
";

fn c_type(rust: &str) -> String {
    // The list of a program's sources or binaries is only read, though the headers do not say so.
    if let Some(pointee) = rust.strip_prefix("*const *const ") {
        return format!("const {pointee} **");
    }
    match rust.split_once(' ') {
        Some(("*const", pointee)) => format!("const {pointee} *"),
        Some(("*mut", pointee)) => format!("{pointee} *"),
        _ => rust.to_owned(),
    }
}

fn has_signature(Signature { name, parameters, result }: &Signature) -> String {
    let parameters: Vec<String> = parameters.iter().map(|parameter| c_type(parameter)).collect();
    format!("__builtin_types_compatible_p(__typeof__({name}), {result}({}))", parameters.join(", "))
}

fn assert_in_c(claims: &[String]) -> Output {
    let assertions: String = claims.iter().map(|claim| format!("_Static_assert({claim}, \"{claim}\");\n")).collect();
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(&file, PRELUDE.to_owned() + &assertions).unwrap();
    let compiled = Command::new("cc").arg("-fsyntax-only").arg(file.path()).output();
    compiled.expect("this needs `cc` and the OpenCL headers, which `scripts/setup` installs")
}

#[test]
fn the_declarations_are_those_of_the_headers() {
    let mut claims: Vec<String> = SIGNATURES.iter().map(has_signature).collect();
    claims.extend(TYPE_SIZES.iter().map(|(name, size)| format!("sizeof({name}) == {size}")));
    claims.extend(CONSTANTS.iter().map(|(name, value)| format!("{name} == {value}")));
    claims.extend(STATUS_NAMES.iter().map(|(name, code)| format!("{name} == {code}")));
    claims.push(format!("sizeof(cl_buffer_region) == {}", size_of::<cl_buffer_region>()));
    claims.push(format!("offsetof(cl_buffer_region, size) == {}", offset_of!(cl_buffer_region, size)));
    claims.push(format!("sizeof(cl_image_format) == {}", size_of::<cl_image_format>()));
    claims.push(format!("sizeof(cl_image_desc) == {}", size_of::<cl_image_desc>()));
    claims.push(format!("offsetof(cl_image_desc, image_height) == {}", offset_of!(cl_image_desc, image_height)));
    let compiled = assert_in_c(&claims);
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));

    let wrong = Signature { name: "clFinish", parameters: &["cl_context"], result: "cl_int" };
    assert!(!assert_in_c(&[has_signature(&wrong)]).status.success(), "a wrong signature passes");
}
