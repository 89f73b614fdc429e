//! What a failed search reports.

use std::fmt;

use crate::Sdk;
use crate::found::watch_lines;

/// An SDK was not found. Its text lists every place tried and the cure; the alternate form, `{:#}`, omits the places.
#[derive(Clone)]
pub struct Error {
    name: String,
    attempts: Vec<Attempt>,
    help: Vec<String>,
    watched: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Attempt {
    pub(crate) place: String,
    pub(crate) reasons: Vec<String>,
}

impl Error {
    pub(crate) fn new(sdk: &Sdk, set: Option<&str>, attempts: Vec<Attempt>, watched: Vec<String>) -> Error {
        let variable = match (set, sdk.root_variables.first()) {
            (Some(name), _) => Some(format!("{name} is set, so nothing else was searched: correct it or unset it")),
            (None, Some(name)) => Some(format!("if it is installed elsewhere, set {name} to its folder")),
            (None, None) => None,
        };
        Error { name: sdk.name.clone(), attempts, help: sdk.help.iter().cloned().chain(variable).collect(), watched }
    }

    /// The lines that make Cargo search again when a variable changes, for a script that goes on without the SDK.
    pub fn rerun_lines(&self) -> Vec<String> {
        watch_lines(&self.watched)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} was not found", self.name)?;
        if !f.alternate() {
            for Attempt { place, reasons } in &self.attempts {
                write!(f, "\n  tried {place}: {}", reasons.join("; "))?;
            }
        }
        self.help.iter().try_for_each(|advice| write!(f, "\nhelp: {advice}"))
    }
}

// A build script that unwraps this, or returns it from `main`, shows its user the `Debug` form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl std::error::Error for Error {}
