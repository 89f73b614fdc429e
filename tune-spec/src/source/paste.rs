//! Joins files and pastes in what they include. Conditions are left to the compiler, so every branch is pasted.

use super::Source;
use super::directives::{Directive, Scanner};
use crate::function::Function;
use crate::problem::Files;
use crate::{fingerprint, limits};
use std::fmt::Write;
use std::path::{Path, PathBuf};

pub struct Paste<'a> {
    function: &'a Function,
    files: &'a mut Files,
    text: String,
    /// What the digest is made of. Its form is part of every fingerprint, so it must never change.
    plain: String,
    /// The files being pasted, outermost first.
    open: Vec<PathBuf>,
    /// The files that say `#pragma once`.
    once: Vec<PathBuf>,
    /// How many `#if`s are open.
    conditions: usize,
}

impl<'a> Paste<'a> {
    pub fn new(function: &'a Function, files: &'a mut Files) -> Self {
        let (text, plain, open, once) = Default::default();
        Self { function, files, text, plain, open, once, conditions: 0 }
    }

    pub fn finish(self) -> Source {
        Source { digest: fingerprint::digest(self.plain.as_bytes()), text: self.text }
    }

    /// Appends the file at `path` from the crate's root.
    pub fn file(&mut self, path: &str) -> Result<(), String> {
        let real = self.files.identify(path);
        // A file that includes itself does so behind a guard, or could not compile.
        if self.open.contains(&real) {
            return Ok(());
        }
        if self.open.len() == limits::DEPTH {
            return Err(format!("includes are nested past the limit of {} levels at `{path}`", limits::DEPTH));
        }
        let bytes = self.files.read(path, limits::SOURCE_BYTES as u64)?;
        if bytes.contains(&0) {
            return Err(format!("`{path}` has zero bytes in it, as UTF-16 does\nhelp: save it as UTF-8"));
        }
        let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n");
        self.open.push(real);
        self.lines(path, text.trim_start_matches('\u{feff}'))?;
        self.open.pop();
        Ok(())
    }

    fn lines(&mut self, path: &str, text: &str) -> Result<(), String> {
        let (mut scanner, mut guarded, mut has_pasted) = (Scanner::default(), false, false);
        self.mark(path, 1);
        for (line, number) in text.lines().map(str::trim_end).zip(1..) {
            let ends_continuation = scanner.continued;
            let directive = scanner.line(line);
            let at = || format!("{path}:{number}");
            match directive.as_ref().map(|directive| (directive.name.as_str(), directive)) {
                Some(("include", directive)) => {
                    let found = self.resolve(path, &directive.rest).map_err(|cause| format!("{}: {cause}", at()))?;
                    has_pasted = true;
                    self.replace(directive, path, number, |paste| match found {
                        Ok(included) => paste.file(&included),
                        Err(instead) => {
                            paste.push(&instead);
                            Ok(())
                        }
                    })?;
                }
                Some(("pragma", directive)) if directive.rest == "once" && !guarded => {
                    (guarded, has_pasted) = (true, true);
                    self.replace(directive, path, number, |paste| {
                        paste.guard();
                        Ok(())
                    })?;
                }
                Some((name, directive)) => {
                    self.follow(name, &directive.rest).map_err(|cause| format!("{}: {cause}", at()))?;
                    self.push(line);
                    // The marks inside a branch that the compiler skips do nothing.
                    if has_pasted && (name.starts_with("el") || name == "endif") && scanner.is_between_lines() {
                        self.mark(path, number + 1);
                    }
                }
                None if line.is_empty() && ends_continuation => {
                    self.text.push('\n');
                    self.plain.push('\n');
                }
                None => self.push(line),
            }
            if self.text.len() > limits::SOURCE_BYTES {
                return Err(format!(
                    "with its includes, `{path}` passes the limit of {} MiB",
                    limits::SOURCE_BYTES >> 20
                ));
            }
        }
        // The last line may end with a backslash.
        self.text.push('\n');
        if guarded {
            self.push("#endif");
        }
        Ok(())
    }

    /// Puts what `write` appends in the place of a directive, keeping the comments that cross its line.
    fn replace(
        &mut self,
        directive: &Directive,
        path: &str,
        number: usize,
        write: impl FnOnce(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        let (begins_in_comment, ends_in_comment) = directive.in_comment;
        self.text += if begins_in_comment { "*/\n" } else { "" };
        write(self)?;
        self.mark(path, number + 1);
        self.text += if ends_in_comment { "/*" } else { "" };
        Ok(())
    }

    fn guard(&mut self) {
        let real = self.open.last().cloned().unwrap_or_default();
        let index = self.once.iter().position(|known| *known == real).unwrap_or(self.once.len());
        self.once.extend((index == self.once.len()).then_some(real));
        self.push(&format!("#ifndef TUNE_ONCE_{index}"));
        self.push(&format!("#define TUNE_ONCE_{index}"));
    }

    fn follow(&mut self, name: &str, rest: &str) -> Result<(), String> {
        match name {
            "if" | "ifdef" | "ifndef" => self.conditions += 1,
            "endif" => self.conditions = self.conditions.saturating_sub(1),
            "define" if self.conditions == 0 => {
                let defined = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
                if self.function.macro_names().contains(&defined) {
                    return Err(format!(
                        "the kernel redefines `{defined}`, which the tuner sets\nhelp: remove the line, or put it inside `#ifndef {defined}`"
                    ));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The path of the file that an `#include` names, or else the line to put in its place.
    fn resolve(&mut self, from: &str, target: &str) -> Result<Result<String, String>, String> {
        let between = |open, close| target.strip_prefix(open).and_then(|rest: &str| rest.strip_suffix(close));
        let (name, quoted) = match (between('"', '"'), between('<', '>')) {
            (Some(name), _) => (name.replace('\\', "/"), true),
            (_, Some(name)) => (name.replace('\\', "/"), false),
            _ => {
                return Err(
                    "this `#include` does not name a file\nhelp: write the name out, and choose with `#if`".into()
                );
            }
        };
        let beside = Path::new(from).parent().filter(|_| quoted);
        let folders = beside.into_iter().chain(self.function.include.iter().map(Path::new));
        let mut paths = folders.map(|folder| folder.join(&name).to_string_lossy().replace('\\', "/"));
        match paths.find(|path| self.files.is_file(path)) {
            Some(path) => Ok(Ok(path)),
            None if !quoted => Ok(Err(format!("#include {target}"))),
            // It may be meant for another compiler, behind a condition that is false here.
            None if self.conditions > 0 => {
                Ok(Err(format!("#error cannot find {target}: add its folder to include = [..]")))
            }
            None => Err(format!(
                "cannot find {target}\nhelp: put it beside this file, or add its folder to `include = [..]`"
            )),
        }
    }

    fn mark(&mut self, path: &str, line: usize) {
        let path = path.replace('\\', "/").replace('"', "\\\"").replace("??", "?\\?");
        let _ = writeln!(self.text, "#line {line} \"{path}\"");
    }

    fn push(&mut self, line: &str) {
        self.text += line;
        self.text.push('\n');
        let line = line.trim_start();
        if line.contains('"') || !(line.contains("  ") || line.contains('\t')) {
            self.plain += line;
        } else {
            self.plain += &line.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
        }
        self.plain += if line.is_empty() { "" } else { "\n" };
    }
}
