//! The state of one parse. Each part of the language adds its own methods, in a file of its own.

use super::assumption::Assumption;
use super::ignored::Ignored;
use super::package::Package;
use super::scope::{Place, Scope};
use crate::function::{Function, Site};
use proc_macro2::Span;
use std::rc::Rc;
use syn::{Error, Result};

/// A function being filled in, and the mistakes found so far.
pub(super) struct Parser {
    pub function: Function,
    pub package: Rc<Package>,
    pub sites: Vec<(Site, Span)>,
    pub ignored: Vec<Ignored>,
    pub assumptions: Vec<Assumption>,
    pub errors: Option<Error>,
}

impl Parser {
    pub fn new(function: Function, package: Rc<Package>) -> Self {
        Self { function, package, sites: Vec::new(), ignored: Vec::new(), assumptions: Vec::new(), errors: None }
    }

    /// Runs one check and keeps its error, so that the next can still be made.
    pub fn attempt(&mut self, check: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = check(self) {
            match &mut self.errors {
                Some(errors) => errors.combine(error),
                None => self.errors = Some(error),
            }
        }
    }

    pub fn ignore(&mut self, ignored: Ignored, span: Span) {
        self.sites.push((Site::Ignored(self.ignored.len()), span));
        self.ignored.push(ignored);
    }

    pub fn end_phase(&mut self) -> Result<()> {
        self.errors.take().map_or(Ok(()), Err)
    }

    pub fn scope(&self, place: Place) -> Scope<'_> {
        Scope { function: &self.function, package: &self.package, place, bindings: Vec::new() }
    }
}
