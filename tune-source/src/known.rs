//! What is known of the preprocessor's state at a line, whichever way the conditions before it go.

use std::collections::{BTreeMap, BTreeSet};

/// A `#define`, or a macro that is set before the source.
pub(crate) struct Definition {
    /// From 1, in the order met.
    pub number: usize,
    /// What follows the macro's name.
    pub text: String,
    /// `None` for a macro that is set before the source.
    pub place: Option<Place>,
}

impl Definition {
    /// Whether a flag such as `-DQ(x)=#x` made it.
    pub fn is_flag_function(&self) -> bool {
        self.place.is_none() && self.text.starts_with('(')
    }
}

/// Where a definition is.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub file: usize,
    /// The position in the source after its first line,
    pub end: usize,
    /// and whether that is all of it.
    pub is_whole: bool,
}

/// An open `#if`, with how much was known when it began.
struct Branch {
    read: usize,
    definitions: usize,
    /// Whether it is an include guard, which is passed over only if all in it has been read before.
    is_guard: bool,
    /// Whether the compiler surely skips it, and whether it surely skips the later branches of its `#if`.
    is_skipped: bool,
    skips_later: bool,
}

/// A header that has surely been read, and is read only once.
struct Read {
    file: usize,
    /// `None` for `#pragma once`.
    guard: Option<String>,
}

#[derive(Default)]
pub(crate) struct Known {
    branches: Vec<Branch>,
    read: Vec<Read>,
    /// For each macro, the definitions that may be in force.
    macros: BTreeMap<String, Vec<Definition>>,
    definitions: usize,
    ever_undefined: BTreeSet<String>,
}

impl Known {
    /// How many `#if`s are open.
    pub fn conditions(&self) -> usize {
        self.branches.len()
    }

    /// Opens the first branch of an `#if`, whose condition `holds` if that is known.
    pub fn open_branch(&mut self, is_guard: bool, holds: Option<bool>) {
        let (is_skipped, skips_later) = (holds == Some(false), holds == Some(true));
        let (read, definitions) = (self.read.len(), self.definitions);
        self.branches.push(Branch { read, definitions, is_guard, is_skipped, skips_later });
    }

    /// Goes on to an `#elif` or an `#else`.
    pub fn next_branch(&mut self, holds: Option<bool>) {
        let is_too_late = self.branches.last().is_some_and(|branch| branch.skips_later);
        self.close_branch();
        self.open_branch(false, if is_too_late { Some(false) } else { holds });
        self.branches.last_mut().into_iter().for_each(|branch| branch.skips_later |= is_too_late);
    }

    /// Whether the compiler surely skips this line.
    pub fn is_skipped(&self) -> bool {
        self.branches.iter().any(|branch| branch.is_skipped)
    }

    pub fn was_undefined(&self, name: &str) -> bool {
        self.ever_undefined.contains(name)
    }

    pub fn close_branch(&mut self) {
        if let Some(branch) = self.branches.pop().filter(|branch| !branch.is_guard) {
            self.read.truncate(branch.read);
        }
    }

    /// Whether only `file` itself sets its guard. If anything else does, the compiler may never read it.
    pub fn owns_guard(&self, file: usize, guard: &str) -> bool {
        self.definitions_of(guard).iter().all(|definition| definition.place.is_some_and(|place| place.file == file))
    }

    pub fn mark_read(&mut self, file: usize, guard: Option<String>) {
        self.read.push(Read { file, guard });
    }

    /// Whether including `file` here would do nothing.
    pub fn has_read(&self, file: usize) -> bool {
        let still_holds = |read: &Read| read.guard.as_ref().is_none_or(|guard| !self.ever_undefined.contains(guard));
        self.read.iter().any(|read| read.file == file && still_holds(read))
    }

    pub fn define(&mut self, name: &str, text: &str, place: Option<Place>) {
        self.definitions += 1;
        let definition = Definition { number: self.definitions, text: text.to_owned(), place };
        self.without_superseded(name).push(definition);
    }

    pub fn undefine(&mut self, name: &str) {
        self.ever_undefined.insert(name.to_owned());
        self.without_superseded(name);
    }

    /// The definitions of `name`, less those made in this branch: whatever reached one of them also reaches this line.
    fn without_superseded(&mut self, name: &str) -> &mut Vec<Definition> {
        let before_branch = self.branches.last().map_or(0, |branch| branch.definitions);
        let definitions = self.macros.entry(name.to_owned()).or_default();
        definitions.truncate(definitions.partition_point(|definition| definition.number <= before_branch));
        definitions
    }

    /// A macro's name as it is kept here, and its definitions.
    pub fn entry(&self, name: &str) -> Option<(&str, &[Definition])> {
        self.macros.get_key_value(name).map(|(name, definitions)| (name.as_str(), definitions.as_slice()))
    }

    /// The definitions of `name` that may be in force.
    pub fn definitions_of(&self, name: &str) -> &[Definition] {
        self.macros.get(name).map_or(&[], Vec::as_slice)
    }
}
