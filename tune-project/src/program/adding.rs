//! Makes recorded calls workloads of a package's functions.

use super::calls::Call;
use crate::cache::layout;
use crate::instance::{Instance, Unit, fits_reference};
use crate::package::{Fingerprinted, Package, Tunable, Unfit};
use std::path::Path;
use std::sync::Arc;
use tune_core::Number;
use tune_spec::function::Workload;
use tune_spec::parse::parse_recorded;
use tune_spec::recorded::one_line;
use tune_spec::types::instance_name;

impl Package {
    /// Adds calls of this package's functions to their workloads. It is done once, with all the calls.
    pub fn add_calls(&mut self, calls: Vec<Call>) {
        self.unfit.clear();
        let mut fitting = vec![Vec::new(); self.functions.len()];
        for call in &calls {
            let named = self.functions.iter().enumerate().filter(|(_, tunable)| tunable.name() == call.function);
            let mut fit = Err("the package has no such function".to_owned());
            // A `#[cfg]` may choose between functions of one name.
            for (at, tunable) in named {
                let workloads = workloads_of(tunable, &call.types, &call.workload);
                fit = fit.or(workloads.map(|workloads| fitting[at].push((call, workloads))));
            }
            // The function may be one of those that do not parse.
            let is_sure = self.unparsed.is_empty();
            self.unfit.extend(fit.err().map(|why| Unfit { call: call.clone(), why, is_sure }));
        }
        for (tunable, calls) in self.functions.iter_mut().zip(fitting).filter(|(_, calls)| !calls.is_empty()) {
            tunable.add(&calls);
        }
        self.calls = calls;
    }

    /// This package as a dependency, called `name`, of the `program` at that folder. It has just the functions and the
    /// workloads that are among the `calls`, and its results go to the program's cache.
    pub fn for_program(mut self, program: &Path, name: &str, calls: Vec<Call>) -> Self {
        (self.cache, self.dependency) = (layout::for_dependency(program, name), Some(name.into()));
        for tunable in &mut self.functions {
            tunable.caches.insert(0, self.cache.clone());
            (tunable.cache, tunable.dependency) = (self.cache.clone(), self.dependency.clone());
        }
        self.add_calls(calls);
        self.functions.retain(|tunable| !tunable.recorded.is_empty());
        self
    }
}

/// The workloads that a recorded call's `text` gives a function with these `types`, or why it can give none.
pub fn workloads_of(tunable: &Tunable, types: &str, text: &str) -> Result<Vec<Workload>, String> {
    let function = &tunable.function;
    let is_meant = |instance: &Vec<Number>| instance_name(instance) == types;
    let types = function.instances().into_iter().find(is_meant).ok_or("the function does not have these types")?;
    let first_line = |error: syn::Error| error.to_string().lines().next().unwrap_or_default().to_owned();
    let workloads = parse_recorded(function, &one_line(text)).map_err(first_line)?;
    if let Some(reference) = tunable.instances().first().and_then(|one| one.instance.reference.as_ref()) {
        let fits =
            |it: &Workload| fits_reference(function, &reference.function, &function.arguments(it, &types), &types);
        if !workloads.iter().all(fits) {
            return Err(format!("its reference `{}` needs longer buffers", reference.function.ident));
        }
    }
    Ok(workloads)
}

impl Tunable {
    fn add(&mut self, calls: &[(&Call, Vec<Workload>)]) {
        for (call, workloads) in calls {
            self.recorded.push(one_line(&call.workload));
            self.function.add_recorded(workloads.iter().cloned());
        }
        let (function, keeps_declared) = (&self.function, self.dependency.is_none());
        let narrow = |one: Fingerprinted| {
            let own = || calls.iter().filter(|(call, _)| call.types == instance_name(&one.instance.types));
            let function = function.narrowed(&Vec::from_iter(own().flat_map(|(_, it)| it)), keeps_declared);
            let share = own().map(|(call, _)| call.percent / 100.0).sum();
            let instance =
                Instance { subject: Arc::new(Unit { function, ..(*one.instance.subject).clone() }), ..one.instance };
            let fingerprints = instance.fingerprints();
            (keeps_declared || !fingerprints.is_empty()).then_some(Fingerprinted {
                instance,
                fingerprints,
                share,
                ..one
            })
        };
        if let Ok(instances) = &mut self.instances {
            *instances = std::mem::take(instances).into_iter().filter_map(narrow).collect();
        }
    }
}
