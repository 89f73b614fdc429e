//! Names, literals and arrays in C. Users' text appears only as the value of a string.

use std::collections::HashMap;
use std::fmt::{Display, Write};

/// The words of C and C++ and the macros of their usual headers that Rust allows as names.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool case catch char class compl concept \
    const_cast consteval constexpr constinit decltype default delete double dynamic_cast explicit export float friend \
    goto inline int linux long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected \
    public register reinterpret_cast requires restrict short signed sizeof static_assert static_cast switch template \
    this thread_local throw typedef typeid typename union unix unsigned using void volatile wchar_t xor xor_eq \
    break const continue do else enum extern false for if return static struct true try typeof virtual while \
    size_t errno EOF I NULL about backend device type";
/// The longest string literal that C99 promises to take.
const LONGEST_LITERAL: usize = 4095;

/// `name` in the letters of a C identifier.
pub(super) fn plain(name: &str) -> String {
    let spell = |c: char| match c {
        '-' => '_'.into(),
        _ if c.is_ascii_alphanumeric() || c == '_' => c.into(),
        _ => format!("u{:04x}", u32::from(c)),
    };
    name.chars().map(spell).collect()
}

/// `name` as that of a field or a parameter.
pub(super) fn identifier(name: &str) -> String {
    let is_ours = name.starts_with("tune_") || name.starts_with("tuned_");
    let is_taken = is_ours || RESERVED.split(' ').any(|word| word == name.trim_end_matches('_'));
    plain(name) + if is_taken { "_" } else { "" }
}

pub(super) fn integer(value: i64) -> String {
    // C reads a minus sign and then a number, which would be too large.
    if value == i64::MIN { format!("({} - 1)", value + 1) } else { value.to_string() }
}

pub(super) fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

/// The name of something of one function's that programs do not use. `what` has no underscore, so no two are alike.
pub(super) fn private(what: impl Display, function: &str) -> String {
    format!("tuned_{what}_{function}")
}

/// An array that lists are gathered in. Equal lists are stored once.
pub(super) struct Array {
    ty: String,
    pub(super) name: String,
    items: Vec<String>,
    starts: HashMap<Vec<String>, usize>,
}

impl Array {
    pub(super) fn new(ty: &str, name: String) -> Self {
        Self { ty: ty.into(), name, items: Vec::new(), starts: HashMap::new() }
    }

    /// The position of a list, if it has been added.
    pub(super) fn position(&self, items: &[String]) -> Option<usize> {
        self.starts.get(items).copied()
    }

    /// Adds a list, and gives its position.
    pub(super) fn add(&mut self, items: Vec<String>) -> usize {
        *self.starts.entry(items).or_insert_with_key(|items| {
            self.items.extend_from_slice(items);
            self.items.len() - items.len()
        })
    }

    /// Adds a list, and gives the initializers of a pointer to it and of its length.
    pub(super) fn list(&mut self, items: Vec<String>) -> String {
        match items.len() {
            0 => "NULL, 0".into(),
            count => {
                let start = self.add(items);
                format!("{} + {start}, {count}", self.name)
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Its definition. An empty one has none, since C has no empty array.
    pub(super) fn definition(&self) -> String {
        if self.is_empty() {
            return String::new();
        }
        let per_line = if self.items[0].starts_with('{') { 1 } else { 16 };
        let lines = self.items.chunks(per_line).map(|items| format!("    {},\n", items.join(", ")));
        format!("static const {} {}[] = {{\n{}}};\n\n", self.ty, self.name, String::from_iter(lines))
    }
}

/// The strings of one function. Each long one is written once, as an array with a name.
pub(super) struct Strings {
    function: String,
    names: HashMap<String, String>,
    pub(super) definitions: String,
}

impl Strings {
    pub(super) fn new(function: &str) -> Self {
        Self { function: function.into(), names: HashMap::new(), definitions: String::new() }
    }

    /// A constant expression whose value is `text`.
    pub(super) fn of(&mut self, text: &str) -> String {
        const LONGEST_IN_PLACE: usize = 120;
        if text.len() <= LONGEST_IN_PLACE {
            return literal(text);
        }
        if !self.names.contains_key(text) {
            let name = private(format_args!("text{}", self.names.len()), &self.function);
            let _ = writeln!(self.definitions, "static const char {name}[] ={};\n", long_string(text));
            self.names.insert(text.into(), name);
        }
        self.names[text].clone()
    }
}

fn long_string(text: &str) -> String {
    if text.len() <= LONGEST_LITERAL {
        return text.split_inclusive('\n').map(|line| format!("\n    {}", literal(line))).collect();
    }
    let character = |byte: &u8| if byte.is_ascii() { format!("{byte},") } else { format!("'\\{byte:o}',") };
    let lines =
        text.as_bytes().chunks(32).map(|bytes| format!("\n    {}", String::from_iter(bytes.iter().map(character))));
    format!(" {{{}0}}", String::from_iter(lines))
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
