//! One small mistake in one configuration of a function.

use crate::package;
use crate::subjects::Subject;
use serde::{Deserialize, Serialize};
use std::fmt::{self, Write};
use std::fs;
use std::ops::Range;
use tempfile::TempDir;

/// A kind of mistake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Rule {
    /// `<` for `<=`, or the reverse.
    Bound,
    /// A limit or an integer that is off by one.
    OffByOne,
    /// A test, a part of one or a `min` that is left out.
    Guard,
    /// Another operator.
    Operator,
    /// A term or a factor that is left out.
    Term,
    /// One case of an `if` or a `?` that is never taken.
    Case,
    /// A barrier that is left out.
    Barrier,
    /// A kernel's argument that is taken to be 1, or what it is in the workload.
    Argument,
    /// A narrower type.
    Narrower,
}

/// A change to a file's text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    pub rule: Rule,
    pub bytes: Range<usize>,
    pub text: String,
}

impl Edit {
    pub fn applied_to(&self, source: &str) -> String {
        [&source[..self.bytes.start], &self.text, &source[self.bytes.end..]].concat()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mutant {
    /// A hash of the edit, the configuration, the function's kernels, body and workloads, and the device.
    pub id: String,
    pub function: String,
    /// The function's type parameter; empty if it has none.
    pub number: String,
    /// The configuration that has the mistake.
    pub config: String,
    /// A right configuration to verify beside it.
    pub companion: String,
    /// The path of the edited file in the package.
    pub file: String,
    pub edit: Edit,
    pub line: usize,
    /// The edited lines, with the change marked.
    pub shown: String,
}

impl Mutant {
    /// A copy of the package in which the one configuration compiles the edited file, and all others the original.
    pub fn plant(&self) -> anyhow::Result<TempDir> {
        let root = package::copy(Subject::named(&self.function)?, true)?;
        let instance = package::instance(root.path(), &self.function, &self.number)?.instance;
        let (function, config) = (instance.function(), package::config(&instance, &self.config)?);
        // A value may be a word, which `#if` cannot compare. So each is joined to a name that is 1 only for that value.
        let mut text = "#define PLANTED_(a, b) a##b\n#define PLANTED(a, b) PLANTED_(a, b)\n".to_owned();
        let mut tests = Vec::new();
        for (_, (name, value)) in config.macros(&function.params).enumerate().filter(|it| function.is_compiled_in(it.0))
        {
            writeln!(text, "#define PLANTED_{name}_{value} 1")?;
            tests.push(format!("PLANTED(PLANTED_{name}_, {name})"));
        }
        let path = root.path().join(&self.file);
        let original = fs::read_to_string(&path)?;
        write!(text, "#if {}\n{}#else\n{original}#endif\n", tests.join(" && "), self.edit.applied_to(&original))?;
        fs::write(path, text)?;
        Ok(root)
    }
}

impl fmt::Display for Mutant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { id, function, number, config, file, edit, line, shown, .. } = self;
        let label = tune_project::package::label(function, number);
        write!(f, "{id} {label} {config}\n    {file}:{line}, {:?}: {shown}", edit.rule)
    }
}
