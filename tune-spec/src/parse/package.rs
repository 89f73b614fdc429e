//! Looks up what a function names outside itself, and notes what the compiler must confirm.

use super::error;
use crate::items::{Answers, Question};
use crate::limits;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use syn::Result;
use syn::ext::IdentExt;
use tune_core::tuning::Value;
use tune_core::{Number, ShapeHash};

/// What generated code says beside the function, where its names are in scope.
pub enum Claim {
    /// A constant has this value.
    #[allow(missing_docs)]
    Const { path: syn::Path, value: Value },
    /// A type has these fields.
    #[allow(missing_docs)]
    Shape { written: syn::Type, hash: ShapeHash },
    /// This is the type with that [`Element::composite`](crate::types::Element::composite).
    #[allow(missing_docs)]
    Composite { written: syn::Type, id: u64 },
}

/// A constant's value, and its type unless it is a `bool`.
#[derive(Clone, Copy)]
pub(super) struct Constant {
    pub value: Value,
    pub number: Option<Number>,
}

/// The rest of the package, as far as it is known.
#[derive(Default)]
pub(super) struct Package {
    answers: Answers,
    pub unanswered: RefCell<BTreeSet<Question>>,
    pub claims: RefCell<Vec<Claim>>,
    /// The constants evaluated so far, so that those that name each other many times are evaluated once.
    pub constants: RefCell<BTreeMap<Question, Constant>>,
    /// The places of the items being read, the innermost last.
    reading: RefCell<Vec<String>>,
}

impl Package {
    pub fn new(answers: &Answers) -> Self {
        Self { answers: answers.clone(), ..Self::default() }
    }

    /// Whether names are now those of the function, and not of an item that it names.
    pub fn is_in_function(&self) -> bool {
        self.reading.borrow().is_empty()
    }

    pub fn claim(&self, claim: impl FnOnce() -> Claim) {
        if self.is_in_function() {
            self.claims.borrow_mut().push(claim());
        }
    }

    pub fn question(&self, path: &syn::Path, is_type: bool) -> Question {
        let names: Vec<String> = path.segments.iter().map(|segment| segment.ident.unraw().to_string()).collect();
        Question { is_type, path: names.join("::"), from: self.reading.borrow().last().cloned().unwrap_or_default() }
    }

    /// Has `read` work on the item that `path` names, if there is one. Its mistakes are shown at `path`.
    pub fn read<T>(
        &self,
        path: &syn::Path,
        is_type: bool,
        read: impl FnOnce(syn::Item) -> Result<T>,
    ) -> Option<Result<T>> {
        let question = self.question(path, is_type);
        let name = &question.path;
        let definition = match self.answers.0.get(&question).map(Vec::as_slice) {
            Some([only]) => only,
            Some([]) => return None,
            Some([first, second, ..]) if first.place == second.place => {
                let cure = "one cache serves every build, so give it one definition";
                return Some(Err(error(path, format!("`{name}` depends on a `#[cfg]`"), cure)));
            }
            Some(several) => {
                let places = several.iter().map(|one| one.place.as_str()).collect::<Vec<_>>().join(" and ");
                let what = format!("`{name}` is defined in {places}");
                return Some(Err(error(path, what, "write it with its module's name before it, or rename one")));
            }
            None => {
                self.unanswered.borrow_mut().insert(question);
                return None;
            }
        };
        if self.reading.borrow().len() == limits::ITEM_DEPTH {
            let what = format!("`{name}` is defined through more than {} other items", limits::ITEM_DEPTH);
            return Some(Err(error(path, what, "shorten the chain")));
        }
        self.reading.borrow_mut().push(definition.place.clone());
        let tokens =
            syn::parse_str(&definition.text).and_then(|tokens| crate::nesting::check_nesting(&tokens).map(|()| tokens));
        let result = tokens.and_then(syn::parse2).and_then(read);
        self.reading.borrow_mut().pop();
        Some(result.map_err(|cause| match self.is_in_function() {
            true => syn::Error::new_spanned(path, format!("in `{name}`, {cause}")),
            false => cause,
        }))
    }
}
