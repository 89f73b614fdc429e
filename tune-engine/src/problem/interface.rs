//! What the engine asks of a problem. It asks in its own process; a worker gets only the answers.

use super::call::{Call, Source};
use super::case::Case;
use super::data::{BufferLayout, Contents, DataError};
use crate::host::{HostFunction, HostRole, Packing};
use crate::outcome::Rejection;
use crate::space::{Space, SpaceError};
use std::sync::Arc;
use tune_core::Field;
use tune_core::table::Test;
use tune_core::tuning::{Compare, Config, Param, Value};

/// A way of computing a problem's output: the one that is tuned, or its reference.
pub trait Implementation: Sync {
    /// Its name, for messages.
    fn name(&self) -> &str;

    /// Its parameters, which are the dimensions of its spaces.
    fn params(&self) -> &[Param];

    /// The kernels that its calls may launch.
    fn kernels(&self) -> &[String];

    /// The configurations that are valid for a case.
    fn space(&self, case: &Case) -> Result<Arc<Space>, SpaceError>;

    /// The configuration that runs where nothing was tuned. It is measured first.
    fn default_config(&self) -> Option<Config>;

    /// The configuration nearest to the default that is valid for a case, if the default may not be.
    fn nearest_valid(&self, _case: &Case) -> Option<Config> {
        None
    }

    /// What to compile for a configuration, and one of its [variants](Self::variant).
    fn source(&self, config: &Config, variant: &[i64]) -> Source;

    /// Whether a configuration's source depends on the case.
    fn has_variants(&self) -> bool {
        false
    }

    /// If so, the values that tell the source for this case from the configuration's others.
    fn variant(&self, _config: &Config, _case: &Case) -> Result<Vec<i64>, Rejection> {
        Ok(Vec::new())
    }

    /// Whether several configurations may have one source, which is then worth keeping compiled.
    fn shares_sources(&self) -> bool {
        false
    }

    /// The inputs of a case that a configuration takes packed, and how.
    fn packings(&self, _config: &Config, _case: &Case) -> Result<Vec<Packing<'_>>, Rejection> {
        Ok(Vec::new())
    }

    /// What a configuration enqueues for a case, or why it cannot run there.
    fn call(&self, config: &Config, case: &Case) -> Result<Call, Rejection>;
}

/// Something to tune on one device.
pub trait Problem: Sync {
    /// What is tuned.
    fn subject(&self) -> &dyn Implementation;

    /// What gives the right output, if not the subject's default configuration.
    fn reference(&self) -> Option<&dyn Implementation>;

    /// What makes the inputs from the [`contents`](Self::contents), or gives the right output, on the host.
    fn host_function(&self, _role: HostRole) -> Option<&dyn HostFunction> {
        None
    }

    /// How the written buffer at this position among [`buffers`](Self::buffers) is compared.
    fn compare(&self, buffer: usize) -> Compare;

    /// Whether it needs a device that has `f64`.
    fn uses_f64(&self) -> bool;

    /// Whether it needs a device that has images.
    fn uses_images(&self) -> bool {
        false
    }

    /// Whether it is known to need a device that computes with `f16`.
    fn computes_f16(&self) -> bool {
        false
    }

    /// A case's buffers, in the order that calls number them.
    fn buffers(&self, case: &Case) -> Result<Vec<BufferLayout>, DataError>;

    /// What each of those holds. Slow work ends with [`DataError::Stopped`] once `should_stop` says so.
    fn contents(&self, case: &Case, should_stop: &dyn Fn() -> bool) -> Result<Vec<Contents>, DataError>;

    /// Whether a field of a buffer could as well hold floats of another size or sign than its [`contents`](Self::contents).
    fn may_scale(&self, _buffer: usize, _field: &Field) -> bool {
        true
    }

    /// Calls like a workload in which a finalist must be right too, the most telling first. They are mostly small, the
    /// same each time, and outside the `limits`, each of which refuses the calls for which all its tests hold.
    fn probes(&self, _workload: &Case, _config: &Config, _limits: &[Vec<Test>], _depth: Depth) -> Vec<Case> {
        Vec::new()
    }

    /// Probes above a workload's size, as series that each grow from first to last. A finalist is verified as far
    /// along each as is affordable.
    fn larger_probes(&self, _workload: &Case, _config: &Config, _limits: &[Vec<Test>]) -> Vec<Vec<Case>> {
        Vec::new()
    }

    /// If some of a case's buffers have an [offset](BufferLayout::offset), the case with the same data in which none has.
    /// That has the same right output, and the reference is run there alone.
    fn without_offsets(&self, _case: &Case) -> Option<Case> {
        None
    }

    /// Whether the user has said that a probe is a valid call, and what data goes with it. If not, harm that shows no
    /// difference from the reference is put down to the probe.
    fn vouches_for(&self, _probe: &Case) -> bool {
        true
    }

    /// The configurations that a launch may fall to after all `rows`, in calls of any size that are like `workloads`.
    fn last_resorts(
        &self,
        _workloads: &[&Case],
        _rows: &[Config],
        _can_launch: &dyn Fn(&Config, &Case) -> bool,
    ) -> Vec<LastResort> {
        Vec::new()
    }

    /// The arguments of its workload, if it has just one that no caller names.
    fn own_arguments(&self) -> Vec<Value> {
        Vec::new()
    }

    /// The positions of the integers among a case's arguments that say how large it is.
    fn size_arguments(&self) -> Vec<usize> {
        Vec::new()
    }

    /// Whether a configuration may be run in a probe that the engine has made by changing another's arguments.
    fn allows(&self, _probe: &Case, _config: &Config) -> bool {
        true
    }

    /// A case like a workload with a small part of its work. Where runs are costly, candidates are screened on it.
    fn small_case(&self, _workload: &Case) -> Option<Case> {
        None
    }

    /// A probe's arguments, for a message: `n = 3`.
    fn describe(&self, probe: &Case) -> String {
        probe.arguments.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
    }

    /// Where a failure at a probe happened, in words that begin a message: `with n = 3`.
    fn place(&self, probe: &Case) -> String {
        Some(self.describe(probe)).filter(|it| !it.is_empty()).map(|it| format!("with {it}")).unwrap_or_default()
    }
}

/// How many of a workload's [probes](Problem::probes) are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// The few that vary each thing once. They are made even when time is short.
    Essential,
    /// Those, and all the rest.
    Full,
}

/// A configuration that a launch may fall to.
#[derive(Clone, Debug)]
pub struct LastResort {
    /// The configuration.
    pub config: Config,
    /// Whether some call on this device has no other. If not, only a device with tighter limits falls to it.
    pub is_needed: bool,
}
