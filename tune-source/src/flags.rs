//! Finds the compiler flags that name a header or a folder of headers, which a program would lack where it runs.

/// The flags that take a folder, as Clang and NVRTC spell them. One that begins another comes after it.
const FOLDER_FLAGS: [&str; 7] =
    ["--include-path", "--include-directory-after", "--include-directory", "-isystem", "-iquote", "-idirafter", "-I"];
/// Those that take a header to read before the source.
const HEADER_FLAGS: [&str; 5] = ["--pre-include", "--include", "-include", "--imacros", "-imacros"];

/// One flag, with its value if that is a word of its own.
#[derive(Debug, PartialEq)]
pub(crate) struct Flag {
    pub written: String,
    pub names: Option<Named>,
}

/// The path that a flag names.
#[derive(Debug, PartialEq)]
pub(crate) enum Named {
    Folder(String),
    Header(String),
}

/// Compilers split their options at white space, so one of `options` may be several flags, or half of one.
pub(crate) fn flags(options: &[String]) -> Vec<Flag> {
    let mut words = options.iter().flat_map(|option| option.split_whitespace());
    let mut flags = Vec::new();
    while let Some(word) = words.next() {
        let mut written = word.to_owned();
        let mut path_of = |spellings: &[&str]| {
            let mut path = spellings.iter().find_map(|spelling| word.strip_prefix(spelling))?;
            if path.is_empty() {
                path = words.next()?;
                written = format!("{word} {path}");
            }
            Some(path.trim_start_matches('=').trim_matches('"').to_owned())
        };
        let names = path_of(&FOLDER_FLAGS).map(Named::Folder).or_else(|| path_of(&HEADER_FLAGS).map(Named::Header));
        flags.push(Flag { written, names });
    }
    flags
}

/// The name of each macro that a `-D` among `options` sets, and what would follow that in a `#define`.
pub(crate) fn definitions(options: &[String]) -> Vec<(&str, String)> {
    let mut words = options.iter().flat_map(|option| option.split_whitespace());
    let mut definitions = Vec::new();
    while let Some(word) = words.next() {
        let Some(attached) = word.strip_prefix("-D").or(word.strip_prefix("--define-macro=")) else { continue };
        let definition = if attached.is_empty() { words.next().unwrap_or_default() } else { attached };
        let (name, text) = definition.split_once('=').unwrap_or((definition, "1"));
        let (name, parameters) = name.split_at(name.find('(').unwrap_or(name.len()));
        definitions.push((name, format!("{parameters} {}", text.replace("\\\"", "\""))));
    }
    definitions
}
