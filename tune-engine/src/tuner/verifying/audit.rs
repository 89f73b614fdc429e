//! Verifies configurations that were chosen earlier, at every workload and probe that each allows.

use super::blame::{explain_failures, may_be_a_limit, verify_where_others_fail};
use super::comparing::verify_config;
use super::dispute::poll_disputes;
use super::probes::{Probed, Stage, reconsider_last_resort, run_probes};
use super::reference::SolvedWorkload;
use crate::pool::ProgramKey;
use crate::problem::Scale;
use crate::threads::share;
use crate::tuner::interface::{Cause, Error, Verdict};
use crate::tuner::running::{Context, Runner};
use std::collections::BTreeMap;
use std::iter::zip;
use tune_core::tuning::{Config, Fault};

/// One verdict for each of `configs`. If they all fail in some calls, that is the kernel's limit and no fault of theirs,
/// though each is reported as wrong: until now a launch made those calls.
pub fn audit_configs(
    runners: &mut [Runner],
    workloads: &[SolvedWorkload],
    configs: &[Config],
) -> Result<Vec<Verdict>, Error> {
    let (context, faults) = (runners[0].context, &runners[0].context.faults);
    let (mut verdicts, mut pending) = (BTreeMap::<Config, Verdict>::new(), configs.to_vec());
    let (mut has_right, mut has_unchecked) = (false, false);
    loop {
        let audited = share(runners, &pending, |runner, config| {
            let probed = audit_one(runner, workloads, config).unwrap_or_else(Probed::before_probes);
            match context.task.last_resorts.contains(config) {
                true => reconsider_last_resort(runner, workloads, config, probed),
                false => probed,
            }
        });
        let (mut undecided, others): (Vec<_>, Vec<_>) =
            zip(pending, audited).partition(|(_, probed)| may_be_a_limit(context, workloads, probed));
        for (config, mut probed) in others {
            if probed.verdict.is_right() {
                match verify_where_others_fail(&mut runners[0], workloads, &config, &mut probed.passed, &undecided) {
                    Some(failure @ Probed { verdict: Verdict::Wrong(_), .. }) => {
                        undecided.push((config, failure));
                        continue;
                    }
                    other => has_right |= other.is_none(),
                }
            }
            has_unchecked |= matches!(probed.verdict, Verdict::Unchecked(_));
            verdicts.entry(config.clone()).or_insert_with(|| probed.verdict.clone());
            faults.conclude(&config, probed.verdict);
        }
        let is_explained = explain_failures(&mut runners[0], workloads, &undecided, has_right)?;
        for (config, probed) in &undecided {
            let is_own = !matches!(&probed.stage, Stage::WithoutAnswer(culprit) if culprit != config);
            let is_of_call = probed.failing_call().is_some_and(|call| call.scale == Scale::USUAL);
            if !is_explained || is_own && is_of_call {
                verdicts.entry(config.clone()).or_insert_with(|| probed.verdict.clone());
            }
        }
        if is_explained {
            pending = undecided.into_iter().map(|(config, _)| config).collect();
            continue;
        }
        undecided.into_iter().for_each(|(config, probed)| faults.conclude(&config, probed.verdict));
        if has_right && !has_unchecked {
            faults.lift_limits();
        }
        poll_disputes(&mut runners[0], workloads)?;
        return Ok(configs.iter().map(|config| verdicts[config].clone()).collect());
    }
}

/// The `Err` is the verdict of one that did not get as far as the probes.
fn audit_one(runner: &mut Runner, workloads: &[SolvedWorkload], config: &Config) -> Result<Probed, Verdict> {
    let context = runner.context;
    if let Some(known) = context.faults.exclusion(config) {
        return Err(Verdict::Wrong(known));
    }
    let (mut times, mut refusal) = (vec![None; workloads.len()], None);
    for (workload, time) in workloads.iter().zip(&mut times) {
        let verified = verify_config(runner, workload.solved(), config);
        match verified.map_err(|error| context.verdict(&workload.given.case, error)) {
            Ok(took) => *time = Some(took.as_nanos() as f64),
            Err(Verdict::Refused(why)) if why.fault == Fault::Limit => refusal = refusal.or(Some(why)),
            Err(verdict) => return Err(verdict),
        }
    }
    let Probed { passed, drawn, verdict, stage } = run_probes(runner, workloads, config, &times);
    let program = Some(ProgramKey::subject(config));
    let verdict = match refusal {
        _ if !verdict.is_right() => verdict,
        _ if has_unsolved_workload(context, workloads, config) => {
            let cause = Cause::Disturbed("one of its workloads has no right output on this machine".into());
            Verdict::Unchecked(cause.into())
        }
        Some(refusal) if drawn + passed.len() == 0 && times.iter().all(Option::is_none) => Verdict::Refused(refusal),
        _ if workloads.iter().all(|workload| workload.right.program == program) => Verdict::IsReference,
        _ => Verdict::Right,
    };
    Ok(Probed { passed, drawn, verdict, stage })
}

/// Whether a configuration could be launched for a workload that was left out.
fn has_unsolved_workload(context: &Context, solved: &[SolvedWorkload], config: &Config) -> bool {
    let unsolved = context.task.workloads.iter().filter(|given| solved.iter().all(|it| it.given.case != given.case));
    let mut launchable = unsolved.filter(|given| context.faults.limit_reached_by(&given.case).is_none());
    launchable.any(|given| context.fits_device(context.subject(), config, &given.case).is_ok())
}
