//! Has a device's own compiler check an instance's types, once for as long as `TUNE_HOME` remembers.

use super::types::{check_types, types_key};
use crate::instance::Instance;
use crate::mistake::Mistake;
use crate::problem::{FunctionProblem, properties};
use std::fs;
use tune_core::tuning::Config;
use tune_engine::Device;
use tune_engine::journal::Home;
use tune_engine::tuner::{BinaryError, BinaryMaker, Tuner};

/// What has a worker that can compile.
pub trait Compiler {
    /// Compiles a variant of a configuration. The error has the compiler's log.
    fn compile(&mut self, problem: &FunctionProblem, config: &Config, variant: &[i64]) -> Result<(), BinaryError>;
}

impl Compiler for BinaryMaker<'_> {
    fn compile(&mut self, problem: &FunctionProblem, config: &Config, variant: &[i64]) -> Result<(), BinaryError> {
        self.signatures(problem, config, variant).map(drop)
    }
}

impl Compiler for Tuner {
    fn compile(&mut self, problem: &FunctionProblem, config: &Config, variant: &[i64]) -> Result<(), BinaryError> {
        Tuner::compile(self, problem, config, variant)
    }
}

/// [Checks the types](check_types) in an instance's launches with a worker on `device`, unless they have passed there.
pub fn check_types_on(
    instance: &Instance,
    device: &Device,
    home: &Home,
    compiler: &mut impl Compiler,
) -> Result<(), Mistake> {
    let note = home.binary(&types_key(instance, &format!("{:?} {:?}", device.name(), device.driver())));
    if note.is_file() {
        return Ok(());
    }
    let mut is_whole = true;
    check_types(instance, Some(properties(device)), &mut |asking, config, variant| {
        let log = match compiler.compile(&FunctionProblem::new(asking, device), config, variant) {
            Ok(()) => Some(String::new()),
            Err(error) => error.is_lasting().then(|| error.to_string()),
        };
        is_whole &= log.is_some();
        log
    })?;
    if is_whole {
        // This only saves time.
        let _ = fs::create_dir_all(note.with_file_name("")).and_then(|()| fs::write(&note, "the types fit\n"));
    }
    Ok(())
}
