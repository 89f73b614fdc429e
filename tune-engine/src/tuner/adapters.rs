//! [`Verdict`] in the forms that `verify` and `bench` give.

use crate::outcome::Rejection;
use crate::tuner::interface::{Cause, Error, Event, RejectedConfig, SeenFault, Task, Verdict};
use crate::tuner::measuring::Benchmark;
use crate::tuner::pipeline::Tuner;
use tune_core::tuning::Config;

/// What came of verifying one configuration.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Audit {
    Right,
    SelfConsistent,
    Wrong { rejected: RejectedConfig, workload: Option<usize> },
    Refused(Rejection),
    Disturbed(String),
    Failed(Error),
}

/// What came of a [`Benchmark`].
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Benched {
    Time(f64),
    Rejected(Rejection),
    LeftOut,
}

impl Tuner {
    /// [`verdicts`](Self::verdicts), each as an [`Audit`].
    pub fn verify(
        &mut self,
        task: &Task,
        configs: &[Config],
        events: &(dyn Fn(Event) + Sync),
    ) -> Result<Vec<Audit>, Error> {
        let audit = |(verdict, config): (Verdict, &Config)| match verdict {
            Verdict::Right => Audit::Right,
            Verdict::IsReference => Audit::SelfConsistent,
            Verdict::Wrong(SeenFault { rejection, call }) => Audit::Wrong {
                workload: call.as_ref().and_then(|call| call.workload),
                rejected: RejectedConfig::new(config.text(task.problem.subject().params()), rejection),
            },
            Verdict::Refused(rejection) => Audit::Refused(rejection),
            Verdict::Unchecked(Error::Failed(it)) if matches!(*it.cause, Cause::Disturbed(_)) => {
                Audit::Disturbed(it.cause.to_string())
            }
            Verdict::Unchecked(error) => Audit::Failed(error),
        };
        Ok(self.verdicts(task, configs, events)?.into_iter().zip(configs).map(audit).collect())
    }

    /// [`times`](Self::times), each as a [`Benched`].
    pub fn bench(
        &mut self,
        task: &Task,
        benchmarks: &[Benchmark],
        events: &(dyn Fn(Event) + Sync),
    ) -> Result<Vec<Benched>, Error> {
        let benched = |time| match time {
            Ok(time) => Benched::Time(time),
            Err(Verdict::Wrong(SeenFault { rejection, .. }) | Verdict::Refused(rejection)) => {
                Benched::Rejected(rejection)
            }
            Err(_) => Benched::LeftOut,
        };
        Ok(self.times(task, benchmarks, events)?.into_iter().map(benched).collect())
    }
}
