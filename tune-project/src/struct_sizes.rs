//! Has the kernel's compiler confirm that its structs are as large as Rust's.
//!
//! No driver tells the size of what a pointer points to, and some take a struct of any size by value. So the source
//! that is tuned has a check at the start of the kernel. It makes no code, and adds no line.

use tune_core::{Backend, Number};
use tune_source::tokens::{Program, Run, is_name};
use tune_spec::function::{ArgKind, Function};
use tune_spec::plan::{Launch, Operand};
use tune_spec::shape::Shape;

/// What Rust passes for one of a kernel's parameters.
struct Passed {
    position: usize,
    bytes: usize,
    is_pointer: bool,
    /// Whether the element is an array, for which the kernel may have a pointer to its items.
    is_array: bool,
}

/// `program` with a check in each kernel that is given a struct.
pub(crate) fn with_checks(mut program: String, function: &Function, backend: Backend, types: &[Number]) -> String {
    let launches = function.plan.launches();
    let passed: Vec<Vec<Passed>> = launches.iter().map(|launch| structs_passed(function, launch, types)).collect();
    if passed.iter().all(Vec::is_empty) {
        return program;
    }
    let (code, mut checks) = (Program::read(&program).code, Vec::new());
    for (launch, passed) in launches.iter().zip(&passed) {
        let kernel = function.plan.kernels[launch.kernel]
            .split('<')
            .next()
            .and_then(|path| path.rsplit("::").next())
            .unwrap_or_default();
        for open in (0..code.tokens.len()).filter(|&at| code.text(at) == "(" && code.before(at) == kernel) {
            let Some(close) = code.partner(open).filter(|close| code.text(close + 1) == "{") else { continue };
            let ends: Vec<usize> = std::iter::once(open).chain(code.commas(open)).chain([close]).collect();
            let has_branch = code.tokens[open + 1..=close + 1].iter().any(|token| token.after_branch);
            // OpenCL's `shared` is one more parameter.
            if has_branch || !(0..=1).any(|extra| ends.len() - 1 == launch.operands.len() + extra) {
                continue;
            }
            let check = |one: &Passed| check(&code, ends[one.position] + 1..ends[one.position + 1], one, backend);
            checks.extend(passed.iter().filter_map(check).map(|check| (code.tokens[close + 1].end(), check)));
        }
    }
    checks.sort();
    checks.dedup();
    checks.iter().rev().for_each(|(at, check)| program.insert_str(*at, check));
    program
}

fn structs_passed(function: &Function, launch: &Launch, types: &[Number]) -> Vec<Passed> {
    let passed = |(position, operand): (usize, &Operand)| {
        let (element, is_pointer) = match operand {
            Operand::Buffer(slot) | Operand::Slice { slot, .. } => (function.plan.slots[*slot], true),
            Operand::Local { element, .. } => (*element, true),
            Operand::Composite(arg) => match &function.args[*arg].kind {
                ArgKind::Composite(whole) => (whole.element, false),
                _ => return None,
            },
            _ => return None,
        };
        let is_struct = |(_, buffer): (_, &tune_spec::function::BufferArg)| {
            buffer.element == element && matches!(buffer.shape, Shape::Struct { .. })
        };
        let is_array = is_pointer && !function.buffers().any(is_struct);
        element.composite.map(|_| Passed { position, bytes: element.size(types), is_pointer, is_array })
    };
    launch.operands.iter().enumerate().filter_map(passed).collect()
}

/// The check for the parameter with these tokens. A pointer to anything but a struct may see the data as it likes.
fn check(code: &Run, parameter: std::ops::Range<usize>, passed: &Passed, backend: Backend) -> Option<String> {
    let words: Vec<&str> = parameter.map(|at| code.text(at)).collect();
    let (name, ty) = words.split_last().filter(|(name, ty)| is_name(name) && !ty.is_empty())?;
    if ty.contains(&"*") != passed.is_pointer || !ty.iter().any(|word| is_struct(code, word)) {
        return None;
    }
    let (size, bytes) = (format!("sizeof({}{name})", if passed.is_pointer { "*" } else { "" }), passed.bytes);
    let holds = if passed.is_array { format!("{bytes} % {size} == 0") } else { format!("{size} == {bytes}") };
    Some(if backend.capabilities().has_static_assert {
        format!(" static_assert({holds}, \"the struct of `{name}` has {bytes} bytes in Rust, and another size here\");")
    } else {
        // Every compiler of C names an array whose length is negative.
        format!(" typedef char struct_of_{name}_has_{bytes}_bytes_in_Rust_and_another_size_here[{holds} ? 1 : -1];")
    })
}

/// Whether the code has `struct word {`, or a `typedef` that ends `} word;`.
fn is_struct(code: &Run, word: &str) -> bool {
    let defines = |at: usize| match (code.before(at), code.text(at + 1)) {
        ("struct" | "class" | ")", "{") | ("}", ";" | "__attribute__") => true,
        (")", ";") => code.partner(at - 1).is_some_and(|open| code.before(open) == "__attribute__"),
        _ => false,
    };
    is_name(word) && (0..code.tokens.len()).any(|at| code.text(at) == word && defines(at))
}
