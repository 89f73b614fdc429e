//! Compares the rows' outputs with the right ones, on the device itself.

use super::rows::{Row, Status};
use crate::commands::tune::Display;
use crate::project::{read_all_results, read_cache, shown};
use crate::shell;
use anyhow::Result;
use tune_core::tuning::Config;
use tune_engine::Device;
use tune_engine::tuner::Verdict;
use tune_project::cache::update::{News, update};
use tune_project::tuning::task::Settings;
use tune_project::tuning::{Done, Error, Explained, Tuner};

/// Gives each of a device's rows the status of its output, and records in the cache what is wrong. If that cannot be
/// written, it still checks the rest.
pub(super) fn check(rows: &mut [Row], device: &Device, settings: &Settings) -> Result<()> {
    // Large workloads would disturb another process's timing, so this waits for the device as tuning does.
    let waiting = Display::in_lines(&device.id());
    let (mut tuner, mut recorded) = (Tuner::open(device, settings.clone(), &|event| waiting.show(&event)), Ok(()));
    for alternatives in rows.chunk_by_mut(Row::is_alternative_to) {
        let Row { tunable, one, instance, .. } = alternatives[0];
        let open: Vec<&mut Row> = alternatives.iter_mut().filter(|row| row.output.is_none()).collect();
        let configs: Vec<Config> = open.iter().map(|row| row.config.clone()).collect();
        let statuses = match &mut tuner {
            _ if instance.function().workloads.is_empty() || configs.is_empty() => Err(Status::no_workload()),
            Err(error) => Err(Status::Unchecked(error.to_string())),
            Ok(tuner) => {
                let (label, count) = (instance.label(), shell::counted(configs.len(), "row", "rows"));
                shell::status("Verifying", format_args!("{label} on {device}: {count}"));
                let (display, cache) = (Display::in_lines(&label), read_all_results(tunable)?);
                let Done { result, faults } = tuner.verify(one, &cache, &configs, &|event| display.show(&event));
                let known = cache.iter().find(|it| it.device.is(tuner.device())).map(|results| &results.faults.0);
                if faults.0.iter().any(|(seen, state)| known.and_then(|known| known.get(seen)) != Some(state)) {
                    let news = News { faults, ..News::default() };
                    let written = update(tunable, one, &read_cache(tunable)?, tuner.device(), &news);
                    written
                        .iter()
                        .flatten()
                        .for_each(|path| shell::status("Recorded", format_args!("what is wrong in {}", shown(path))));
                    recorded = recorded.and(written.map(drop));
                }
                result.map(|verdicts| verdicts.into_iter().map(status).collect()).map_err(|error| match error {
                    Error::Unsupported(why) => Status::Skipped(why),
                    error => Status::Unchecked(error.to_string()),
                })
            }
        };
        let statuses = statuses.unwrap_or_else(|status| vec![status; configs.len()]);
        open.into_iter().zip(statuses).for_each(|(row, status)| row.output = Some(status));
    }
    Ok(recorded?)
}

fn status(Explained { verdict, reason }: Explained) -> Status {
    match verdict {
        Verdict::Right => Status::Passed,
        Verdict::IsReference => Status::SelfConsistent,
        Verdict::Wrong(_) => Status::Wrong(reason),
        Verdict::Refused(_) => Status::NotLaunched(reason),
        Verdict::Unchecked(_) => Status::Unchecked(reason),
    }
}
