//! What a function says that has no effect, or less than its author may think. It builds and runs all the same.

#[cfg(feature = "tuner")]
pub(crate) mod valueless;

use crate::instance::Instance;
use crate::npy_header::Header;
use crate::package::Tunable;
use std::fs::File;
use tune_core::tuning::{Access, Compare, Tolerance};
use tune_spec::function::{BufferArg, Function, Site};
use tune_spec::key::Tie;
use tune_spec::parse::Ignored;

/// A warning about a function, worded for its author. Both front ends show the same words.
#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    /// Where in the function to show it.
    pub site: Site,
    /// What has no effect, and the cure.
    pub message: String,
}

/// The warnings that need no device.
pub fn of(tunable: &Tunable) -> Vec<Warning> {
    let function = &tunable.function;
    let mut warnings: Vec<Warning> = tunable.ignored.iter().enumerate().map(ignored).collect();
    warnings.extend(function.unbreakable_ties().into_iter().map(|tie| unbreakable_tie(function, tie)));
    warnings.extend(idle_tolerance(function));
    warnings.extend(tunable.instances().first().into_iter().flat_map(|one| long_files(&one.instance)));
    warnings
}

fn ignored((position, ignored): (usize, &Ignored)) -> Warning {
    let message = match ignored {
        Ignored::Attribute { name } => format!("`#[{name}]` has no effect here\nhelp: remove it"),
        Ignored::Flags { backend } => {
            format!("the flags for `{backend}` have no effect, since it has no kernel\nhelp: add `{backend} = \"..\"`")
        }
    };
    Warning { site: Site::Ignored(position), message }
}

fn unbreakable_tie(function: &Function, Tie { earlier, later }: Tie) -> Warning {
    let [first, second] = [earlier, later].map(|workload| function.show_workload(&function.workloads[workload]));
    let message = format!(
        "no call gets the winner of {second}, since {first} has the same scalars\n\
         help: add a scalar argument that tells them apart, or keep one"
    );
    Warning { site: Site::Workload(later), message }
}

fn idle_tolerance(function: &Function) -> Option<Warning> {
    if function.tolerance == Tolerance::default() {
        return None;
    }
    let instances = function.instances();
    let is_float = |buffer: &BufferArg| instances.iter().any(|types| buffer.compared_number(types).is_float());
    let buffers = function.buffers().map(|(_, buffer)| buffer);
    let floats: Vec<&BufferArg> = buffers.filter(|buffer| buffer.access != Access::In && is_float(buffer)).collect();
    let why = if function.workloads.is_empty() {
        "the function has no `workload(..)`, and a reference's own is not used\n\
         help: give it, or `#[compare(abs = ..)]`, to the function that is tuned"
    } else if floats.is_empty() {
        "it is for floats, and the function writes none\nhelp: put `#[compare(abs = ..)]` on a buffer of integers"
    } else if floats.iter().all(|buffer| is_overridden(function.tolerance, buffer.compare)) {
        "every float buffer that is written has its own\nhelp: remove it, and change `#[compare(abs = ..)]` instead"
    } else {
        return None;
    };
    Some(Warning { site: Site::Tolerance, message: format!("`tolerance(..)` has no effect: {why}") })
}

fn is_overridden(shared: Tolerance, own: Compare) -> bool {
    let is_unused = |shared: Option<f64>, own: Option<f64>| shared.is_none() || own.is_some();
    own.skip || (is_unused(shared.rel, own.tolerance.rel) && is_unused(shared.abs, own.tolerance.abs))
}

/// One warning for each file, however many workloads name it. A file that cannot be used is an error when it is read.
fn long_files(instance: &Instance) -> Vec<Warning> {
    let (function, mut warnings) = (instance.function(), Vec::<Warning>::new());
    for workload in &function.workloads {
        let lengths = function.lengths(&function.arguments(workload, &instance.types), &instance.types);
        for ((arg, buffer), len) in function.buffers().zip(lengths.unwrap_or_default()) {
            let used = len * buffer.element.width() as u64;
            for path in workload.file(arg).into_iter().chain(workload.expected_file(arg)) {
                let header = File::open(&instance.data[path].path).and_then(|mut file| Header::read(&mut file));
                let Some(held) = header.ok().and_then(|header| header.numbers()) else { continue };
                let (name, site) = (&function.args[arg].name, Site::Path(path.into()));
                if held > used && warnings.iter().all(|earlier| earlier.site != site) {
                    let message = format!(
                        "`{path}` holds {held} numbers, and only the first {used} are used, by the `#[len]` of `{name}`\n\
                         help: correct the workload's sizes, or save the part that is meant"
                    );
                    warnings.push(Warning { site, message });
                }
            }
        }
    }
    warnings
}

#[cfg(test)]
mod tests;
