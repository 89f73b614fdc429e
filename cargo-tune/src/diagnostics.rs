//! Shows a mistake or a warning at its place in a Rust file, as the compiler does.
//!
//! A package keeps no spans, since they belong to one thread and build scripts have no use for them. The file is scanned
//! again when there is something to show. The texts here lack the `error:` or `warning:` that [`shell`] puts first.

use crate::shell;
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anyhow::anyhow;
use proc_macro2::{Ident, Span};
use std::path::Path;
use tune_project::files::shown;
use tune_project::mistake::Mistake;
use tune_project::package::Tunable;
use tune_project::scan::{self, Occurrence};
use tune_project::warnings::{self, Warning};
use tune_spec::function::Site;

const NOT_RUST: &str =
    "this is not valid Rust, as when a bracket or a quote is left open\nhelp: `cargo check` says more";

/// A Rust file.
struct File {
    shown: String,
    text: String,
}

/// An error at the place of a mistake in a function that parses.
pub(crate) fn mistake(tunable: &Tunable, Mistake { site, message }: &Mistake) -> anyhow::Error {
    anyhow!("{}", at_site(Level::ERROR, tunable, site, message))
}

/// Prints a function's warnings, unless it is a dependency's.
pub(crate) fn warn(tunable: &Tunable) {
    for Warning { site, message } in warnings::of(tunable).into_iter().filter(|_| tunable.dependency.is_none()) {
        shell::warn(at_site(Level::WARNING, tunable, &site, &message));
    }
}

/// Every mistake that keeps a function in the file at `path` from `root` from parsing.
pub(crate) fn parse_errors(root: &Path, path: &Path) -> Vec<String> {
    let file = File::read(&root.join(path));
    let functions = match functions_in(root, path) {
        Ok(functions) => functions,
        Err(error) => return vec![file.render(Level::ERROR, NOT_RUST, Some(error.span()), None)],
    };
    let mut errors = Vec::new();
    for Occurrence { name, parsed, .. } in functions.into_iter().filter(|function| !function.is_off) {
        for error in parsed.err().into_iter().flatten() {
            errors.push(file.render(Level::ERROR, &error.to_string(), Some(error.span()), name.as_ref()));
        }
    }
    errors
}

/// A function may name `const`s and types of other files, so the whole package is scanned.
fn functions_in(root: &Path, path: &Path) -> Result<Vec<Occurrence>, proc_macro2::LexError> {
    let mut files = scan::scan(root, &|_| None, &mut Default::default()).found.into_iter();
    files.find(|found| found.file == root.join(path)).map_or(Ok(Vec::new()), |found| found.functions)
}

fn at_site(level: Level, tunable: &Tunable, site: &Site, message: &str) -> String {
    let file = File::read(&tunable.root.join(&tunable.file));
    let functions = functions_in(&tunable.root, &tunable.file).unwrap_or_default();
    let mut parsed = functions.into_iter().filter_map(|function| function.parsed.ok());
    // The file may have been edited while the function was being tuned.
    let Some(parsed) = parsed.find(|parsed| parsed.function.recorded_variable() == tunable.recorded_variable) else {
        return format!("`{}` in {}: {message}", tunable.name(), file.shown);
    };
    let span = parsed.sites.iter().find(|(known, _)| known == site).map(|(_, span)| *span);
    file.render(level, message, span, Some(&parsed.item.sig.ident))
}

impl File {
    fn read(path: &Path) -> Self {
        Self { shown: shown(path), text: scan::read(path) }
    }

    /// The first line of `message`, the source, and then the rest: its cures, and any log from a kernel's compiler.
    fn render(&self, level: Level, message: &str, span: Option<Span>, function: Option<&Ident>) -> String {
        let name = function.map(|name| name.span().byte_range());
        // A mistake in the attribute as a whole has a span that is in no file.
        let place = span.map(|span| span.byte_range()).filter(|place| place.end > 0).or(name.clone()).unwrap_or(0..0);
        let mut snippet = Snippet::source(&self.text).path(&self.shown);
        let label = function.map(|name| format!("in the function `{name}`"));
        snippet = match name {
            Some(name) if name != place => snippet
                .annotation(AnnotationKind::Primary.span(place))
                .annotation(AnnotationKind::Context.span(name).label(label)),
            _ => snippet.annotation(AnnotationKind::Primary.span(place).label(label)),
        };
        let mut parts = message.split("\nhelp: ");
        let what = parts.next().unwrap_or_default();
        let (title, details) = what.split_once('\n').map_or((what, None), |(title, details)| (title, Some(details)));
        let group = Group::with_title(level.no_name().primary_title(title))
            .element(snippet)
            .elements(details.map(|details| Level::NOTE.message(details)))
            .elements(parts.map(|cure| Level::HELP.message(cure)));
        let renderer = if console::colors_enabled_stderr() { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group]) + "\n"
    }
}
