//! Joins files and pastes in what they include. Conditions are left to the compiler, so every branch is pasted.
//! A guarded header is left out wherever the compiler has surely read it already.

use crate::digested::Digested;
use crate::directives::{Directive, Scanner, with_whole_includes};
use crate::error::{Line, SourceError};
use crate::expand::{Choice, FlagFunctions, expansions};
use crate::files::Files;
use crate::flags::{Flag, Named, definitions, flags};
use crate::guard::{has_pragma_once, include_guard};
use crate::known::{Known, Place};
use crate::limits::{MOST_BYTES, MOST_BYTES_READ, MOST_DEPTH, MOST_EXPANDED_BYTES, MOST_PASTINGS, MOST_SEARCHES};
use crate::target::{Target, tests_in};
use crate::{condition, raw_string, toolkit};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The headers that some OpenCL compilers have built in. The language itself has none.
const BUILT_INTO_OPENCL: [&str; 3] = ["opencl-c.h", "opencl-c-base.h", "clc/clc.h"];
/// Takes the place of an `#include` of a macro whose value is not known.
const NO_NAME: &str = "#error this include does not name a file: define its macro as the name of one";

/// Kernel source that needs no file.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    /// The headers that flags such as `-include` name. They go before all else, the tuner's macros too.
    pub preamble: String,
    /// The compiler's flags, without those whose files were pasted in.
    pub options: Vec<String>,
    /// The files joined, with includes pasted in and `#line` marks that lead back to them.
    pub text: String,
    /// A hash of the files as written, apart from paths, indentation, blank lines and line endings.
    pub digest: String,
    /// A hash of the files that also leaves out comments, and all spacing that does not matter.
    pub code_digest: String,
    /// The names whose `#define` in the files gave way to the tuner's.
    pub replaced: BTreeSet<String>,
}

/// What a source is read for.
#[derive(Clone, Copy, Default)]
pub struct Setup<'a> {
    /// Whether it is OpenCL C, in which `#include <..>` also finds a header by its path from the root.
    pub is_opencl_c: bool,
    /// Whether the compiler has headers of its own, as NVRTC has the toolkit's.
    pub compiler_has_headers: bool,
    /// The folders to look for headers in.
    pub include: &'a [String],
    /// The compiler's flags.
    pub options: &'a [String],
    /// The names that it may not redefine.
    pub macros: &'a [&'a str],
    /// Those of `macros` whose `#define` and `#undef` in the files are dropped.
    pub replace: &'a [String],
}

/// A [`Source`] being put together.
pub struct Paste<'a> {
    is_opencl_c: bool,
    compiler_has_headers: bool,
    /// Whether a flag defines a function-like macro.
    has_flag_functions: bool,
    include: Vec<String>,
    macros: &'a [&'a str],
    replace: &'a [String],
    replaced: BTreeSet<String>,
    options: Vec<String>,
    files: &'a mut Files,
    text: String,
    /// How much of `text` is the preamble.
    preamble_len: usize,
    /// Lines to put into `text` in the end, by position.
    insertions: BTreeMap<usize, String>,
    digested: Digested,
    known: Known,
    /// The number of every file met, from 1, by the path that identifies it and by each way that it was written.
    numbers: BTreeMap<PathBuf, usize>,
    numbers_by_spelling: BTreeMap<String, usize>,
    /// The order of the files that say `#pragma once` or are imported, which is part of the digest.
    once: BTreeMap<usize, usize>,
    spent: Spent,
}

/// What counts against the [limits](crate::limits).
#[derive(Default)]
struct Spent {
    /// By the file's number.
    pastings: BTreeMap<usize, usize>,
    bytes_read: usize,
    searches: usize,
    expanded_bytes: usize,
}

/// The file being pasted.
struct Current<'a> {
    path: &'a str,
    number: usize,
    guard: Option<String>,
    /// How many `#if`s were open at its start.
    conditions: usize,
}

impl<'a> Paste<'a> {
    /// Starts a source with the headers that the flags name.
    pub fn new(setup: Setup<'a>, files: &'a mut Files) -> Result<Self, SourceError> {
        let Setup { is_opencl_c, compiler_has_headers, include, options, macros, replace } = setup;
        if let Some(folder) = include.iter().find(|folder| !files.is_folder(folder)) {
            return Err(SourceError::NoFolder { folder: folder.clone() });
        }
        let definitions = definitions(options);
        let mut paste = Self {
            is_opencl_c,
            compiler_has_headers,
            has_flag_functions: definitions.iter().any(|(_, text)| text.starts_with('(')),
            include: include.to_vec(),
            macros: &[],
            replace,
            replaced: BTreeSet::new(),
            options: Vec::new(),
            files,
            text: String::new(),
            preamble_len: 0,
            insertions: BTreeMap::new(),
            digested: Digested::new(),
            known: Known::default(),
            numbers: BTreeMap::new(),
            numbers_by_spelling: BTreeMap::new(),
            once: BTreeMap::new(),
            spent: Spent::default(),
        };
        definitions.iter().for_each(|(name, text)| paste.known.define(name, text, None));
        paste.follow_flags(flags(options))?;
        paste.preamble_len = paste.text.len();
        paste.macros = macros;
        // Their values are not known here, and no header is found by this text.
        macros.iter().for_each(|name| paste.define(name, "?"));
        Ok(paste)
    }

    /// Says what a macro that is set before the source stands for, so that an `#include` can use it.
    pub fn define(&mut self, name: &str, text: &str) {
        self.known.define(name, &format!(" {text}"), None);
    }

    /// Takes over from the compiler the flags that name headers, and keeps the others for it.
    fn follow_flags(&mut self, flags: Vec<Flag>) -> Result<(), SourceError> {
        let (mut headers, mut others) = (Vec::new(), Vec::new());
        for Flag { written, names } in flags {
            match names {
                // The CUDA toolkit's own headers are too many to paste, and belong to the compiler.
                Some(Named::Folder(folder)) if !self.is_toolkit(&folder) => self.include.push(folder),
                Some(Named::Header(name)) => headers.push((written, Target { name, is_quoted: true })),
                _ => others.push(written),
            }
        }
        for (written, target) in headers {
            match self.find("<flags>", &target) {
                Some(path) => self.file(&path)?,
                None if self.may_be_compilers(&Target { is_quoted: false, ..target }) => others.push(written),
                None => return Err(SourceError::NoFlagHeader { flag: written }),
            }
        }
        self.options = others;
        Ok(())
    }

    fn is_toolkit(&mut self, folder: &str) -> bool {
        self.compiler_has_headers && self.files.is_file(&format!("{folder}/cuda_runtime.h"))
    }

    /// All that was appended.
    pub fn finish(self) -> Source {
        let with_insertions = |part: Range<usize>| {
            let (mut text, mut done) = (String::new(), part.start);
            for (at, lines) in self.insertions.range(part.start + 1..part.end + 1) {
                text.extend([&self.text[done..*at], lines]);
                done = *at;
            }
            text + &self.text[done..part.end]
        };
        let [preamble, text] = [0..self.preamble_len, self.preamble_len..self.text.len()].map(with_insertions);
        let (digest, replaced) = (self.digested.digest(), self.replaced);
        let known = self.files.code_digests.entry(digest.clone());
        let code_digest = known.or_insert_with(|| self.digested.code_digest()).clone();
        Source { preamble, options: self.options, text, digest, code_digest, replaced }
    }

    /// Appends the file at `path`.
    pub fn file(&mut self, path: &str) -> Result<(), SourceError> {
        let number = self.number(path);
        // A file that includes itself does so behind a guard, or could not compile.
        if self.digested.is_open(number) || self.known.has_read(number) {
            self.digested.leave_out(number);
            return Ok(());
        }
        if self.digested.depth() == MOST_DEPTH {
            return Err(SourceError::TooDeep { path: path.into() });
        }
        let bytes = self.files.read(path, MOST_BYTES as u64)?;
        self.text(path, &String::from_utf8_lossy(&bytes))
    }

    /// Appends `text`, as if it were the file at `path`.
    pub fn text(&mut self, path: &str, text: &str) -> Result<(), SourceError> {
        if text.contains('\0') {
            return Err(SourceError::ZeroBytes { path: path.into() });
        }
        let (number, conditions) = (self.number(path), self.known.conditions());
        let pastings = self.spent.pastings.entry(number).or_default();
        *pastings += 1;
        self.spent.bytes_read += text.len();
        if *pastings > MOST_PASTINGS || self.spent.bytes_read > MOST_BYTES_READ {
            return Err(self.too_large(path, number));
        }
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let text = with_whole_includes(&raw_string::unwrapped(&text).unwrap_or(text));
        let file = Current { path, number, guard: include_guard(&text), conditions };
        let is_once = has_pragma_once(&text);
        self.digested.begin(number);
        self.text.extend(is_once.then(|| format!("#ifndef TUNE_ONCE_{number}\n")));
        self.lines(&file, &text)?;
        if is_once {
            self.push("#endif");
        }
        self.digested.end();
        file.guard.into_iter().for_each(|guard| self.known.mark_read(number, Some(guard)));
        Ok(())
    }

    /// The error for a source that has become too large in the file at `path`, which has this number.
    fn too_large(&self, path: &str, number: usize) -> SourceError {
        match self.spent.pastings[&number] {
            1 => SourceError::TooLong { path: path.into() },
            times => SourceError::PastedTooOften { path: path.into(), times },
        }
    }

    /// The number of the file at `path`, however it is reached.
    fn number(&mut self, path: &str) -> usize {
        let identify = || order_in(&mut self.numbers, self.files.identify(path)) + 1;
        *self.numbers_by_spelling.entry(path.into()).or_insert_with(identify)
    }

    fn lines(&mut self, file: &Current, text: &str) -> Result<(), SourceError> {
        let (path, mut scanner) = (file.path, Scanner::default());
        let (mut has_pragma, mut has_pasted, mut is_dropping) = (false, false, false);
        self.mark(path, 1);
        for (line, number) in text.lines().map(str::trim_end).zip(1..) {
            let ends_continuation = scanner.continued;
            let was_in_comment = scanner.in_comment;
            let directive = scanner.line(line);
            let at = || Line { path: path.into(), number };
            is_dropping = (is_dropping && ends_continuation) || directive.as_ref().is_some_and(|it| self.drops(it));
            match directive.as_ref() {
                _ if is_dropping => {
                    let kept = [(was_in_comment, "*/"), (scanner.in_comment, "/*")];
                    self.push_as(&kept.map(|(is_kept, mark)| if is_kept { mark } else { "" }).join(" "), line);
                }
                Some(directive) if directive.is_include() => {
                    has_pasted = true;
                    self.replace(directive, path, number, |paste| paste.include(&at(), directive))?;
                }
                Some(directive) if directive.is_pragma_once() && !has_pragma => {
                    (has_pragma, has_pasted) = (true, true);
                    self.replace(directive, path, number, |paste| {
                        paste.pragma_once(file);
                        Ok(())
                    })?;
                }
                Some(directive) => {
                    self.push_answering_tests(path, line);
                    self.follow(file, at(), directive, scanner.is_between_lines())?;
                    // The marks inside a branch that the compiler skips do nothing.
                    let ends_branch = directive.name.starts_with("el") || directive.name == "endif";
                    if has_pasted && ends_branch && scanner.is_between_lines() {
                        self.mark(path, number + 1);
                    }
                }
                None if line.is_empty() && ends_continuation => {
                    self.text.push('\n');
                    self.digested.text("\n");
                }
                None if ends_continuation => self.push_answering_tests(path, line),
                None => self.push(line),
            }
            if self.text.len() > MOST_BYTES {
                return Err(self.too_large(path, file.number));
            }
            if self.spent.searches > MOST_SEARCHES {
                return Err(SourceError::TooManyIncludes { line: at() });
            }
        }
        // The last line may end with a backslash.
        self.text.push('\n');
        Ok(())
    }

    /// Whether this is a file's own `#define` or `#undef` of a name whose value is to be the tuner's.
    fn drops(&mut self, directive: &Directive) -> bool {
        let is_dropped = matches!(directive.name.as_str(), "define" | "undef")
            && self.replace.iter().any(|name| name == directive.macro_name());
        if is_dropped && directive.name == "define" {
            self.replaced.insert(directive.macro_name().to_owned());
        }
        is_dropped
    }

    /// Puts what `write` appends in the place of a directive, keeping the comments that cross its line.
    fn replace(
        &mut self,
        directive: &Directive,
        path: &str,
        number: usize,
        write: impl FnOnce(&mut Self) -> Result<(), SourceError>,
    ) -> Result<(), SourceError> {
        if directive.begins_in_comment {
            self.text += "*/\n";
            self.digested.comment_mark("*/\n");
        }
        write(self)?;
        self.mark(path, number + 1);
        if directive.ends_in_comment {
            self.text += "/*";
            self.digested.comment_mark("/*");
        }
        Ok(())
    }

    /// Appends what takes the place of `#pragma once`. The whole file is inside the `#ifndef` that goes with it.
    fn pragma_once(&mut self, file: &Current) {
        let index = order_in(&mut self.once, file.number);
        self.digested.text(&format!("#ifndef TUNE_ONCE_{index}\n#define TUNE_ONCE_{index}\n"));
        let _ = writeln!(self.text, "#define TUNE_ONCE_{}", file.number);
        if self.known.conditions() == file.conditions {
            self.known.mark_read(file.number, None);
        }
    }

    /// Notes what the directive that was just appended does. It `is_whole` unless it goes on in the next line.
    fn follow(&mut self, file: &Current, line: Line, directive: &Directive, is_whole: bool) -> Result<(), SourceError> {
        let (known, name) = (&mut self.known, directive.macro_name());
        match directive.name.as_str() {
            "if" | "ifdef" | "ifndef" => {
                let guard = file.guard.as_ref().filter(|_| known.conditions() == file.conditions);
                let is_guard = guard.is_some_and(|guard| known.owns_guard(file.number, guard));
                known.open_branch(is_guard, condition::holds(directive, known).filter(|_| is_whole));
            }
            "else" | "elif" | "elifdef" | "elifndef" => {
                known.next_branch(condition::holds(directive, known).filter(|_| is_whole));
            }
            "endif" => known.close_branch(),
            "define" if known.conditions() == 0 && self.macros.contains(&name) => {
                return Err(SourceError::Redefinition { line, name: name.into() });
            }
            "define" => {
                let text = if is_whole { &directive.rest[name.len()..] } else { " ?" };
                known.define(name, text, Some(Place { file: file.number, end: self.text.len(), is_whole }));
            }
            "undef" => known.undefine(name),
            _ => {}
        }
        Ok(())
    }

    /// Appends what takes the place of an `#include`.
    fn include(&mut self, line: &Line, directive: &Directive) -> Result<(), SourceError> {
        if Target::parse(&directive.rest).is_some() {
            return self.include_named(line, &directive.name, &directive.rest);
        }
        // Fingerprints hold what an include comes to without the flags' function-like macros, wherever that could compile.
        let mut branches = self.branches(line, directive, FlagFunctions::Ignored)?;
        if self.has_flag_functions && !self.known.is_skipped() {
            let with_flags = self.branches(line, directive, FlagFunctions::Used)?;
            match (&branches[..], &with_flags[..]) {
                ([(_, only)], _) if with_flags.iter().all(|(_, written)| written == only) => {}
                (_, [(_, only)]) if self.known.conditions() > 0 && self.is_missing(line, only) => {
                    self.push_as(&refusal(only), NO_NAME);
                    return Ok(());
                }
                _ => branches = with_flags,
            }
        }
        if let [(_, only)] = &branches[..] {
            return self.include_named(line, &directive.name, only);
        }
        if branches.is_empty() {
            return self.include_named(line, &directive.name, &directive.rest);
        }
        for (index, (test, written)) in branches.iter().enumerate() {
            self.push(&format!("#{} {test}", if index == 0 { "if" } else { "elif" }));
            self.known.open_branch(false, None);
            self.include_named(line, &directive.name, written)?;
            self.known.close_branch();
        }
        self.push("#else");
        self.push(NO_NAME);
        self.push("#endif");
        Ok(())
    }

    /// Each text that an `#include` of macros may come to, after the condition under which it does.
    fn branches(
        &mut self,
        line: &Line,
        directive: &Directive,
        flags: FlagFunctions,
    ) -> Result<Vec<(String, String)>, SourceError> {
        let expansions = expansions(&directive.rest, &self.known, flags, &mut self.spent.expanded_bytes);
        if self.spent.expanded_bytes > MOST_EXPANDED_BYTES {
            return Err(SourceError::ExpandsTooFar { line: line.clone() });
        }
        let mut branches = Vec::new();
        for expansion in expansions.unwrap_or_default() {
            let tests = expansion.choices.iter().map(|choice| is_chosen(choice, &self.known, &mut self.insertions));
            branches.push((tests.collect::<Vec<_>>().join(" && "), expansion.text));
        }
        Ok(branches)
    }

    /// Whether `written` names a header that neither the package nor the compiler has.
    fn is_missing(&mut self, line: &Line, written: &str) -> bool {
        Target::parse(written).is_some_and(|target| {
            self.find(&line.path, &target).is_none() && !self.may_be_compilers(&target) && !self.is_toolkits(&target)
        })
    }

    fn is_toolkits(&self, target: &Target) -> bool {
        self.compiler_has_headers && !self.is_opencl_c && toolkit::has(&target.name)
    }

    /// Appends what takes the place of an `#include` or `#import`, as `verb` says, whose macros have been expanded.
    fn include_named(&mut self, line: &Line, verb: &str, written: &str) -> Result<(), SourceError> {
        // It may be meant for another compiler, behind a condition that is false here.
        let is_conditional = self.known.conditions() > 0;
        let Some(target) = Target::parse(written) else {
            self.push(NO_NAME);
            return if is_conditional { Ok(()) } else { Err(SourceError::ComputedInclude { line: line.clone() }) };
        };
        let refusal = refusal(written);
        match self.find(&line.path, &target) {
            Some(path) if verb == "import" => {
                let file = self.number(&path);
                let index = order_in(&mut self.once, file);
                self.push(&format!("#ifndef TUNE_IMPORTED_{index}"));
                self.push(&format!("#define TUNE_IMPORTED_{index}"));
                self.file(&path)?;
                self.push("#endif");
            }
            Some(path) => self.file(&path)?,
            None if !target.is_quoted => {
                let kept = format!("#{verb} {written}");
                self.push_as(if self.may_be_compilers(&target) { &kept } else { &refusal }, &kept);
            }
            None if self.is_toolkits(&target) => {
                self.push_as(&format!("#{verb} <{}>", target.name), &refusal);
            }
            None if is_conditional => self.push(&refusal),
            None => return Err(SourceError::NoInclude { line: line.clone(), target: written.into() }),
        }
        Ok(())
    }

    /// The path of the header that the file at `from` names.
    fn find(&mut self, from: &str, target: &Target) -> Option<String> {
        self.spent.searches += 1;
        let beside = Path::new(from).parent().filter(|_| target.is_quoted);
        // OpenCL drivers look in the current folder, which for a build is the root. NVRTC takes a whole path as it is.
        let is_whole_path = Path::new(&target.name).is_absolute();
        let looks_in_root = !target.is_quoted && (self.is_opencl_c || is_whole_path);
        let folders = beside.into_iter().chain(self.include.iter().map(Path::new));
        let folders = folders.chain(looks_in_root.then_some(Path::new("")));
        let mut paths = folders.map(|folder| folder.join(&target.name).to_string_lossy().replace('\\', "/"));
        paths.find(|path| self.files.is_file(path))
    }

    /// Whether the compiler may have a header that was not found. It must not look for any other, or it would read
    /// whatever lies where the program happens to run.
    fn may_be_compilers(&self, target: &Target) -> bool {
        !target.is_quoted && (self.compiler_has_headers || BUILT_INTO_OPENCL.contains(&&*target.name))
    }

    /// Appends a line with the answer in the place of each `__has_include`, since a program has no files to look for.
    fn push_answering_tests(&mut self, path: &str, line: &str) {
        let (mut answered, mut is_any_found) = (line.to_owned(), false);
        for (place, target) in tests_in(line) {
            if self.spent.searches > MOST_SEARCHES {
                break;
            }
            let is_found = self.find(path, &target).is_some();
            is_any_found |= is_found;
            if is_found || !self.may_be_compilers(&target) {
                answered.replace_range(place, if is_found { " 1 " } else { " 0 " });
            }
        }
        self.push_as(&answered, if is_any_found { &answered } else { line });
    }

    fn mark(&mut self, path: &str, line: usize) {
        let path = path.replace('\\', "/").replace('"', "\\\"").replace("??", "?\\?");
        let _ = writeln!(self.text, "#line {line} \"{path}\"");
    }

    fn push(&mut self, line: &str) {
        self.push_as(line, line);
    }

    /// Appends one line for the compiler, and another for the digest.
    fn push_as(&mut self, compiled: &str, digested: &str) {
        self.text += compiled;
        self.text.push('\n');
        self.digested.line(digested);
    }
}

/// Takes the place of an `#include` of a header that is not found. Fingerprints hold this text.
fn refusal(written: &str) -> String {
    format!("#error cannot find {written}: add its folder to include = [..]")
}

/// How many items came before `item` first did.
fn order_in<T: Ord>(orders: &mut BTreeMap<T, usize>, item: T) -> usize {
    let next = orders.len();
    *orders.entry(item).or_insert(next)
}

/// A condition that holds while the chosen definition is in force. A macro's text cannot be tested, so each of its
/// definitions gets lines after it that say which it is. One from before the source has none, and so counts as 0.
fn is_chosen(choice: &Choice, known: &Known, insertions: &mut BTreeMap<usize, String>) -> String {
    let marker = format!("TUNE_DEFINITION_OF_{}", choice.name);
    for definition in known.definitions_of(choice.name) {
        if let Some(place) = definition.place.filter(|place| place.is_whole) {
            insertions.insert(place.end, format!("#undef {marker}\n#define {marker} {}\n", definition.number));
        }
    }
    format!("{marker} == {}", choice.definition.place.map_or(0, |_| choice.definition.number))
}
