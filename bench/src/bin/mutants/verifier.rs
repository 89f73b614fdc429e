//! Has the product verify configurations as it verifies finalists, several functions at a time.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tempfile::TempDir;
use tune_core::tuning::Config;
use tune_engine::journal::Home;
use tune_engine::{Device, WorkerCommand};
use tune_project::package::Fingerprinted;
use tune_project::tuning::task::{Event, Settings};
use tune_project::tuning::{Explained, Tuner};

/// A device with a temporary `TUNE_HOME`. The lock on the device is there, so verifiers do not wait for each other.
pub struct Verifier {
    pub device: Device,
    home: TempDir,
}

/// All that the product says.
pub struct Said {
    /// One for each configuration, or why there are none.
    pub verdicts: Result<Vec<Explained>, String>,
    pub warnings: Vec<String>,
    /// The faults and limits that it would record in a cache.
    pub recorded: Vec<String>,
}

impl Verifier {
    pub fn new() -> anyhow::Result<Self> {
        Ok(Self { device: Device::find("opencl")?, home: tempfile::tempdir()? })
    }

    /// Verifies with one fresh worker and nothing known. `timeout` is `TUNE_TIMEOUT`.
    pub fn verify(&self, one: &Fingerprinted, configs: &[Config], timeout: Option<Duration>) -> anyhow::Result<Said> {
        let settings = Settings {
            worker: WorkerCommand::this_program()?,
            home: Home::locate(Some(self.home.path().as_os_str())),
            jobs: Some(1),
            tuners_at_once: 1,
            timeout,
            most_wait: None,
            stop: Arc::default(),
        };
        let warnings = Mutex::new(Vec::new());
        let events = |event| {
            if let Event::Warning(warning) = event {
                warnings.lock().unwrap().push(warning);
            }
        };
        let done = Tuner::open(&self.device, settings, &events)?.verify(one, &[], configs, &events);
        let recorded =
            done.faults.against(&one.kernel).map(|it| format!("{:?} {} at {}", it.culprit, it.fault, it.call));
        Ok(Said {
            recorded: recorded.collect(),
            verdicts: done.result.map_err(|error| error.to_string()),
            warnings: warnings.into_inner()?,
        })
    }
}

/// Does `work` for each item on `jobs` threads, each with a verifier of its own, and keeps the order.
pub fn for_each<I: Sync, T: Send>(
    items: &[I],
    jobs: usize,
    work: impl Fn(&Verifier, &I) -> anyhow::Result<T> + Sync,
) -> anyhow::Result<Vec<T>> {
    let (next, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let take_items = || {
        let verifier = Verifier::new()?;
        loop {
            let at = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(at) else { return anyhow::Ok(()) };
            let result = work(&verifier, item).inspect_err(|_| next.store(items.len(), Ordering::Relaxed))?;
            done.lock().unwrap().push((at, result));
        }
    };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..jobs.max(1)).map(|_| scope.spawn(take_items)));
        threads.into_iter().try_for_each(|thread| thread.join().expect("a job panicked"))
    })?;
    let mut done = std::mem::take(&mut *done.lock().unwrap());
    done.sort_by_key(|(at, _)| *at);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
