//! Finds the right output for a case: from `expected` files, the reference, or the default configuration.

use super::job::{Case, Job};
use super::station::{Failure, Station};
use super::{Error, Rejection, on_each, spaces};
use crate::plan::Call;
use crate::space::Space;
use crate::worker::protocol::{Answer, Bytes};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use tune_spec::cache::Fault;
use tune_spec::config::Config;
use tune_spec::fingerprint::digest;
use tune_spec::function::{Access, Site};
use tune_spec::nearest::Known;
use tune_spec::problem::Mistake;

/// Configurations to look through for one that the device allows,
const STAND_INS: usize = 500;
/// and how many of those may then fail to compile or launch.
const ATTEMPTS: usize = 5;

pub struct Oracle {
    pub answer: Answer,
    pub outputs: Vec<Bytes>,
    /// Tells whether a verdict in the journal was reached against the same output.
    pub digest: String,
}

impl Oracle {
    pub fn new(answer: Answer, outputs: Vec<Bytes>) -> Self {
        let digests: String = outputs.iter().map(|output| digest(output.bytes())).collect();
        Self { answer, outputs, digest: digest(digests.as_bytes())[..8].to_owned() }
    }
}

/// A workload that this device can run.
pub struct Lane {
    pub workload: usize,
    pub case: Arc<Case>,
    pub oracle: Arc<Oracle>,
    pub space: Arc<Space>,
}

/// The rejection is that of the default configuration, or of the reference's.
pub fn solve(station: &mut Station, case: &Case) -> Result<Oracle, Failure> {
    let (task, problem, device) = (station.job.task, station.job.problem(), &station.job.rig.device);
    let outputs = problem.function().buffers().filter(|(_, buffer)| buffer.access != Access::In).count();
    if case
        .inputs
        .workload
        .is_some_and(|workload| outputs > 0 && problem.function().workloads[workload].expected.len() == outputs)
    {
        return station.with_retry(|station| station.solve(case, None));
    }
    let unit = problem.reference.as_ref().unwrap_or(&problem.subject);
    let (function, instance, args, properties) =
        (&unit.function, &problem.instance, &case.inputs.args, crate::device::properties(device));
    // Where the default cannot run, a launch would fall back on what asks least of the device, and so does this.
    let nearest = || {
        function.nearest_valid(&Known { launches: std::slice::from_ref(args), instance, device: Some(properties) }).ok()
    };
    let least = || {
        let space = spaces::space(task, unit, args, properties).ok();
        space
            .iter()
            .flat_map(|space| space.points().take(STAND_INS))
            .map(|point| Config(point.indices().to_vec()))
            .collect::<Vec<_>>()
    };
    let stand_ins = std::iter::once_with(nearest).flatten().chain(std::iter::once_with(least).flatten());
    let (mut first, mut attempted): (Option<Rejection>, _) = (None, Vec::new());
    for config in function.default_config(instance).into_iter().chain(stand_ins) {
        if attempted.contains(&config) {
            continue;
        }
        let allowed = Call::new(function, instance, &config, args, device).and_then(|call| call.check(device, None));
        let solved = allowed.map_err(Failure::Rejected).and_then(|()| {
            attempted.push(config.clone());
            station.with_retry(|station| station.solve(case, Some(&config)))
        });
        match solved {
            Err(Failure::Rejected(rejection)) if !rejection.fault.is_harmful() => {
                if first.as_ref().is_none_or(|first| first.fault == Fault::Limit && rejection.fault == Fault::Compile) {
                    first = Some(rejection);
                }
            }
            solved => return solved,
        }
        if attempted.len() == ATTEMPTS {
            break;
        }
    }
    Err(Failure::Rejected(first.unwrap_or_else(|| Rejection::new(Fault::Limit, "no configuration is valid"))))
}

/// Finds every workload's right output. One that the device cannot run is left out, with a warning.
pub fn solve_workloads(job: &Job, stations: &mut [Station]) -> Result<Vec<Lane>, Error> {
    let (problem, function) = (job.problem(), job.function());
    let spaced = |&workload: &usize| {
        let case = job.workload_case(workload);
        let space =
            spaces::space(job.task, &problem.subject, &case.inputs.args, crate::device::properties(&job.rig.device));
        (workload, case, space.map_err(|cause| Error::Unable(cause.to_string())))
    };
    let workloads: Vec<_> = job.task.workloads.iter().map(spaced).collect();
    let cases: Vec<_> = workloads.iter().filter(|(.., space)| space.is_ok()).map(|(_, case, _)| case).collect();
    let next = AtomicUsize::new(0);
    on_each(stations, |_, station| {
        let mut is_idle = true;
        while let Some(case) = cases.get(next.fetch_add(1, Ordering::Relaxed)) {
            is_idle = false;
            // The case keeps the result.
            let _ = station.oracle(case);
        }
        // A worker's first compilation is slow, and one with nothing to solve can get that over with.
        if let (true, Some(case), Ok(default)) = (is_idle, cases.first(), function.default_config(&problem.instance)) {
            let _ = station.compile(case, &default);
        }
        Ok(())
    })?;
    let (mut lanes, mut unable) = (Vec::new(), Vec::new());
    for (workload, case, space) in workloads {
        let lane = space.and_then(|space| {
            let oracle = stations[0].oracle(&case).map_err(|failure| blame(job, failure))?;
            Ok(Lane { workload, case, oracle, space })
        });
        let label = function.show_workload(&function.workloads[workload]);
        match lane {
            Ok(lane) => lanes.push(lane),
            Err(Error::Unable(cause)) => unable.push(format!("in {label}, {cause}")),
            Err(Error::Mistake(Mistake { site, message })) => {
                return Err(Error::Mistake(Mistake { site, message: format!("in {label}, {message}") }));
            }
            Err(Error::Stopped) => return Err(Error::Stopped),
        }
    }
    if lanes.is_empty() {
        return Err(Error::Unable(unable.join("\n")));
    }
    unable.into_iter().for_each(|cause| job.warn(format!("a workload is left out: {cause}")));
    Ok(lanes)
}

/// What gives the right output, for a message, and where it is in the attribute.
pub fn author(job: &Job) -> (String, Site) {
    match &job.problem().reference {
        Some(reference) => (format!("the reference `{}`", reference.function.ident), Site::Reference),
        None => ("the default configuration".into(), Site::Function),
    }
}

fn blame(job: &Job, failure: Failure) -> Error {
    let (author, site) = author(job);
    match failure {
        Failure::Error(error) => error,
        Failure::Rejected(rejection) if rejection.fault == Fault::Limit => {
            Error::Unable(format!("{author} {rejection}"))
        }
        Failure::Rejected(rejection) => Error::Mistake(Mistake { site, message: format!("{author} {rejection}") }),
    }
}
