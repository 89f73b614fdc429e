//! The winners as a header for C and C++. Users' text appears in it only inside string literals.

use crate::measured::Measured;
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use std::fmt::Write;
use tune_spec::expr::{Expr, Value};
use tune_spec::function::{Function, ParamKind};

/// The words of C and C++ and the macros of their usual headers that Rust allows as names.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool case catch char class compl concept \
    const_cast consteval constexpr constinit decltype default delete double dynamic_cast explicit export float friend \
    goto inline int linux long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected \
    public register reinterpret_cast requires restrict short signed sizeof static_assert static_cast switch template \
    this thread_local throw typedef typeid typename union unix unsigned using void volatile wchar_t xor xor_eq \
    break const continue do else enum extern false for if return static struct true try typeof virtual while \
    size_t errno EOF I NULL about backend device type";

pub(super) fn header(all: &[Measured]) -> Result<String> {
    let mut text = String::from(include_str!("common.h"));
    let mut names = BTreeSet::new();
    for rows in all.chunk_by(|a, b| a.function() == b.function()) {
        let name = plain(&rows[0].function().name);
        ensure!(names.insert(name.clone()), "two functions are both `{name}` in C\nhelp: export them apart");
        write_function(&mut text, &format!("tune_{name}"), rows)?;
    }
    // A program may include the headers of several packages.
    let guard = format!("TUNE_{}", &tune_spec::fingerprint::digest(text.as_bytes())[..16]);
    Ok(format!(
        "/* Written by `cargo tune export`. Do not edit it. */\n#ifndef {guard}\n#define {guard}\n\n{text}\n#endif\n"
    ))
}

fn plain(name: &str) -> String {
    let spell = |c: char| match c {
        '-' => '_'.into(),
        _ if c.is_ascii_alphanumeric() || c == '_' => c.into(),
        _ => format!("u{:04x}", u32::from(c)),
    };
    name.chars().map(spell).collect()
}

fn identifier(name: &str) -> String {
    let is_taken = name.starts_with("tune_") || RESERVED.split(' ').any(|word| word == name.trim_end_matches('_'));
    plain(name) + if is_taken { "_" } else { "" }
}

fn literal(text: &str) -> String {
    let escape = |byte: u8| match byte {
        // Two question marks begin a trigraph.
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b'\n' => "\\n".into(),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

fn arguments_in<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> BTreeSet<usize> {
    let mut used = BTreeSet::new();
    for expr in exprs {
        expr.walk(&mut |expr| {
            if let Expr::Arg(index) = expr {
                used.insert(*index);
            }
        });
    }
    used
}

fn is_text(function: &Function, constant: usize) -> bool {
    function.params.get(constant).is_some_and(|param| matches!(param.kind, ParamKind::Text(_)))
}

fn write_function(text: &mut String, name: &str, rows: &[Measured]) -> Result<()> {
    let function = rows[0].function();
    let sizes = arguments_in(function.key.iter().chain(&function.requires));
    writeln!(text, "\ntypedef struct {name}_row {{\n    tune_about about;")?;
    for constant in 0..function.params.len() + function.defines.len() {
        let ty = if is_text(function, constant) { "const char *" } else { "long long " };
        writeln!(text, "    {ty}{};", identifier(function.constant_name(constant)))?;
    }
    writeln!(text, "    double tune_sizes[{}];\n}} {name}_row;\n", sizes.len().max(1))?;
    writeln!(text, "static const {name}_row {name}_rows[] = {{")?;
    for row in rows {
        write_row(text, row, &sizes)?;
    }
    text.push_str("};\n\n");
    write_find(text, name, &rows[0], &sizes)
}

fn write_row(text: &mut String, row: &Measured, sizes: &BTreeSet<usize>) -> Result<()> {
    let (function, entry, device) = (row.function(), &row.entry, &row.device);
    let winner = function.config_from_text(&entry.params).unwrap_or_default();
    let (mut defines, mut fields) = (String::new(), String::new());
    for (generic, number) in function.generics.iter().zip(&row.problem.instance) {
        writeln!(defines, "#define {} {}", generic.name, number.kernel_name(device.backend))?;
    }
    for (constant, value) in function.constants(&winner)?.into_iter().enumerate() {
        let shown = function.params.get(constant).map_or_else(|| value.to_string(), |param| param.macro_text(value));
        writeln!(defines, "#define {} {shown}", function.constant_name(constant))?;
        fields += &match value {
            _ if is_text(function, constant) => format!("{}, ", literal(&shown)),
            i64::MIN => format!("{} - 1, ", value + 1),
            _ => format!("{value}, "),
        };
    }
    let options = function.kernels_for(device.backend).map(|kernels| kernels.options.join(" ")).unwrap_or_default();
    let about =
        [device.backend.name(), &device.id(), &device.label, &entry.types, &entry.workload].map(literal).join(", ");
    let [defines, options] = [&*defines, &options].map(literal);
    let arguments = row.arguments();
    let size = |&index: &usize| match arguments[index] {
        Value::Int(int) => format!("{int}.0"),
        Value::Bool(flag) => u8::from(flag).to_string(),
        Value::Float(float) if float.is_finite() => format!("{float:e}"),
        Value::Float(float) => format!("{:e}", f64::MAX.copysign(float)),
    };
    let (sizes, time) = (list(sizes.iter().map(size)), entry.time_ns);
    Ok(writeln!(text, "    {{{{{about},\n      {defines}, {options}, {time}u}},\n     {fields}{{{sizes}}}}},")?)
}

/// C has no empty array.
fn list(items: impl Iterator<Item = String>) -> String {
    items.reduce(|list, item| format!("{list}, {item}")).unwrap_or("0".into())
}

fn write_find(text: &mut String, name: &str, example: &Measured, sizes: &BTreeSet<usize>) -> Result<()> {
    let function = example.function();
    let (mut parameters, mut types) = (String::from("const char *backend, const char *device"), "\"\"");
    if !function.generics.is_empty() {
        parameters += ", const char *type";
        types = "type";
    }
    for &index in sizes {
        let ty = if matches!(example.arguments()[index], Value::Float(_)) { "double" } else { "long long" };
        write!(parameters, ", {ty} {}", identifier(&function.args[index].name))?;
    }
    let given = list(sizes.iter().map(|&index| format!("(double){}", identifier(&function.args[index].name))));
    // Constants that suit one size may break a `require` at another, which nothing here would check.
    let must_equal = !arguments_in(&function.requires).is_empty();
    let which = if must_equal { "this very workload, since a `require` depends on it" } else { "the nearest workload" };
    let (count, must_equal) = (sizes.len(), u8::from(must_equal));
    Ok(write!(
        text,
        "/* The device's row for {which}; NULL if there is none. */
static inline const {name}_row *{name}_find({parameters}) {{
    const double tune_given[] = {{{given}}};
    const {name}_row *tune_best = NULL, *tune_row = {name}_rows;
    double tune_least = 0;
    for (; tune_row != {name}_rows + sizeof {name}_rows / sizeof *tune_row; tune_row++) {{
        double tune_far = tune_distance(tune_given, tune_row->tune_sizes, {count}, {must_equal});
        if (!tune_is_for(&tune_row->about, backend, device, {types}) || tune_far < 0) continue;
        if (!tune_best || tune_far < tune_least) {{
            tune_best = tune_row;
            tune_least = tune_far;
        }}
    }}
    return tune_best;
}}
"
    )?)
}
