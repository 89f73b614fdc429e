//! Has a device's own compiler check an instance's types, once for as long as `TUNE_HOME` remembers.

use super::types::{check_types, types_key};
use crate::instance::Instance;
use crate::mistake::Mistake;
use crate::problem::{FunctionProblem, properties};
use std::fs;
use tune_engine::Device;
use tune_engine::journal::Home;
use tune_engine::tuner::BinaryMaker;

/// [Checks the types](check_types) in an instance's launches with a worker on `device`, unless they have passed there.
pub fn check_types_on(
    instance: &Instance,
    device: &Device,
    home: &Home,
    maker: &mut BinaryMaker,
) -> Result<(), Mistake> {
    let note = home.binary(&types_key(instance, &format!("{:?} {:?}", device.name(), device.driver())));
    if note.is_file() {
        return Ok(());
    }
    let mut is_whole = true;
    check_types(instance, Some(properties(device)), &mut |asking, config, variant| {
        let log = match maker.signatures(&FunctionProblem::new(asking, device), config, variant) {
            Ok(_) => Some(String::new()),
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
