//! Judges one mutant, in a process of its own. It prints each call before it makes it, and last its verdict.

use super::calls::{Calls, Tier};
use super::compare::{Difference, difference};
use super::data::{Data, Junk, layouts, stated};
use super::device_run::Arena;
use super::watchdog;
use crate::mutant::Mutant;
use crate::package;
use crate::subjects::Subject;
use anyhow::Context;
use cpu_time::ProcessTime;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use tune_core::tuning::Config;
use tune_engine::Device;
use tune_engine::journal::Home;
use tune_engine::problem::{Call, Case, Problem};
use tune_project::instance::Instance;
use tune_project::problem::FunctionProblem;
use tune_runtime::driver::{DeviceExt, Program, Stream};

/// The test has this many rounds.
const ROUNDS: usize = 150;
/// The calls of each tier in a round.
const CALLS_IN_ROUND: [usize; 3] = [200, 12, 1];
/// A tier ends early once its calls have taken this much processor time.
const MOST_TIME: [Duration; 3] = [Duration::from_secs(4), Duration::from_millis(1500), Duration::from_secs(2)];
/// A mutant hangs if it takes this much more processor time than ten times the original's.
const HANG: Duration = Duration::from_secs(3);
/// A difference that may be rounding counts if it shows with this many other sets of data too.
const REPEATS: usize = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Verdict {
    DoesNotCompile,
    Wrong(Finding),
    /// It was right in this many calls of each tier.
    NeverWrong([usize; 3]),
}

/// The first call in which a mutant was wrong.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Finding {
    pub call: String,
    /// Whether that is a workload with its own data, or a range's largest case.
    pub is_workload: bool,
    /// How many calls came before it.
    pub after: usize,
    pub what: String,
    pub hangs: bool,
}

/// What the process is told.
#[derive(clap::Args)]
pub struct Trial {
    /// The mutant, in JSON
    mutant: String,
    /// The package as it was
    original: PathBuf,
    /// The package with the mistake
    planted: PathBuf,
    /// Where host functions are compiled
    home: PathBuf,
}

impl Trial {
    /// Starts the process, and makes a verdict of how it ends.
    pub fn hold(mutant: &Mutant, home: &Path) -> anyhow::Result<Verdict> {
        let (original, planted) = (package::copy(Subject::named(&mutant.function)?, true)?, mutant.plant()?);
        let (log, mut command) = (planted.path().join("log"), Command::new(std::env::current_exe()?));
        command.args(["judge-one", &serde_json::to_string(mutant)?]).args([original.path(), planted.path(), home]);
        let ended = command.stdout(std::fs::File::create(&log)?).stderr(Stdio::piped()).output()?;
        let log = std::fs::read_to_string(log)?;
        let last = log.lines().last().unwrap_or_default();
        if let Ok(verdict) = serde_json::from_str(last) {
            return Ok(verdict);
        }
        let (what, hangs) = match ended.status.code() {
            None => (format!("it crashes with {}", ended.status), false),
            Some(watchdog::HUNG) => ("it hangs".into(), true),
            Some(_) => anyhow::bail!("the judge failed on {mutant}\n{}", String::from_utf8_lossy(&ended.stderr)),
        };
        // With no call begun, it was the compiler that crashed.
        let begun = serde_json::from_str(last);
        Ok(begun.map_or(Verdict::DoesNotCompile, |begun| Verdict::Wrong(Finding { what, hangs, ..begun })))
    }

    pub fn run(&self) -> anyhow::Result<()> {
        let mutant: Mutant = serde_json::from_str(&self.mutant)?;
        let load = |root| package::instance(root, &mutant.function, &mutant.number).map(|one| one.instance);
        let (original, planted, device) = (load(&self.original)?, load(&self.planted)?, Device::find("opencl")?);
        let (problem, config) = (FunctionProblem::new(&original, &device), package::config(&original, &mutant.config)?);
        let mut pair = Pair {
            instances: [&planted, &original],
            problem: &problem,
            config: &config,
            device: &device,
            programs: BTreeMap::new(),
            stream: device.adapter().open(false)?,
            junk: Junk::new(),
            made: 0,
            spent: Duration::ZERO,
        };
        watchdog::start();
        let verdict = match pair.test(Subject::named(&mutant.function)?, &Home::locate(Some(self.home.as_os_str()))) {
            Ok(counts) => Verdict::NeverWrong(counts),
            Err(End::Verdict(verdict)) => verdict,
            Err(End::Failed(error)) => return Err(error),
        };
        println!("{}", serde_json::to_string(&verdict)?);
        Ok(())
    }
}

/// Why a test ends early.
enum End {
    Verdict(Verdict),
    Failed(anyhow::Error),
}

impl From<anyhow::Error> for End {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

/// A configuration with and without the mistake. In each array the mutant is first.
struct Pair<'a> {
    instances: [&'a Instance; 2],
    problem: &'a FunctionProblem<'a>,
    config: &'a Config,
    device: &'a Device,
    /// By variant.
    programs: BTreeMap<Vec<i64>, [Box<dyn Program>; 2]>,
    stream: Box<dyn Stream>,
    junk: Junk,
    /// How many calls have been made.
    made: usize,
    /// The processor time that they took, without compiling.
    spent: Duration,
}

impl Pair<'_> {
    /// Tries the workloads and then random calls. If all are right, it tells how many of each tier it made.
    fn test(&mut self, subject: &Subject, home: &Home) -> Result<[usize; 3], End> {
        let (original, problem) = (self.instances[1], self.problem);
        let mut calls = Calls::new(subject, original, self.config, self.device);
        for case in (0..original.function().workloads.len()).map(|workload| problem.workload_case(workload)) {
            let Some(call) = calls.steps(&case.arguments) else { continue };
            let data = stated(problem, &case, home)?;
            self.judge_call(&case, &call, 0, || Ok(data.iter().map(|one| one.bytes().into()).collect()))?;
        }
        let (mut data, mut counts, mut times) = (Data::new(original, problem, home)?, [0; 3], [Duration::ZERO; 3]);
        let round = Tier::ALL.into_iter().flat_map(|tier| std::iter::repeat_n(tier, CALLS_IN_ROUND[tier as usize]));
        for tier in std::iter::repeat_n(round, ROUNDS).flatten() {
            let (at, spent_before) = (tier as usize, self.spent);
            if times[at] < MOST_TIME[at] {
                let (arguments, call) = calls.draw(tier).context("no call is allowed")?;
                let case = Case { arguments, ..Case::default() };
                self.judge_call(&case, &call, REPEATS, || data.draw(&case, &layouts(problem, &case)?))?;
                counts[at] += 1;
                times[at] += self.spent - spent_before;
            }
        }
        Ok(counts)
    }

    /// Makes a call with what `data` gives, and `repeats` more if the difference may be rounding.
    fn judge_call(
        &mut self,
        case: &Case,
        call: &Call,
        mut repeats: usize,
        mut data: impl FnMut() -> anyhow::Result<Vec<Vec<u8>>>,
    ) -> Result<(), End> {
        let function = self.instances[1].function();
        let variant = function.variant(self.config, &self.instances[1].types, &case.arguments);
        let variant = variant.ok().context("a `define` has no value")?;
        if !self.programs.contains_key(&variant) {
            let mutant = self.compile(0, &variant).map_err(|_| End::Verdict(Verdict::DoesNotCompile))?;
            self.programs.insert(variant.clone(), [mutant, self.compile(1, &variant)?]);
        }
        let fits =
            |program: &dyn Program| call.check(self.device.info(), Some(program), &function.plan.kernels).is_ok();
        if !self.programs[&variant].iter().all(|program| fits(&**program)) {
            return Ok(());
        }
        let (shown, is_workload) = (function.show_arguments(&case.arguments), case.workload.is_some());
        let begun = Finding { call: shown, is_workload, after: self.made, ..Finding::default() };
        println!("{}", serde_json::to_string(&begun).context("a call has no text")?);
        self.made += 1;
        let started = ProcessTime::now();
        while let Some(Difference { description, may_be_rounding }) = self.run_both(case, call, &variant, &data()?)? {
            if !may_be_rounding || repeats == 0 {
                return Err(End::Verdict(Verdict::Wrong(Finding { what: description, ..begun })));
            }
            repeats -= 1;
        }
        self.spent += started.elapsed();
        Ok(())
    }

    fn compile(&self, which: usize, variant: &[i64]) -> anyhow::Result<Box<dyn Program>> {
        let (instance, unit) = (self.instances[which], &self.instances[which].subject);
        let kernels = Vec::from_iter(unit.function.plan.kernels.iter().map(String::as_str));
        let program =
            self.stream.compile(&instance.candidate(unit, self.config, variant), &instance.options(unit), &kernels)?;
        // PoCL would otherwise generate the code in the first launch, which could look like a hang.
        program.binary();
        Ok(program)
    }

    fn run_both(
        &mut self,
        case: &Case,
        call: &Call,
        variant: &[i64],
        data: &[Vec<u8>],
    ) -> anyhow::Result<Option<Difference>> {
        let (layouts, kernels) = (layouts(self.problem, case)?, &self.instances[1].function().plan.kernels);
        let arena = Arena::new(self.device, call, &layouts, data, &mut self.junk);
        let [mutant, original] = self.programs.get_mut(variant).context("it is not compiled")?;
        let run = |program: &mut Box<dyn Program>| arena.run(self.device, &*self.stream, &mut **program, call, kernels);
        let started = ProcessTime::now();
        // What the device cannot do for the original, such as make so large an image, is no call.
        let Ok(want) = watchdog::watch(Duration::MAX, || run(original)) else { return Ok(None) };
        let got = watchdog::watch(HANG + 10 * started.elapsed(), || run(mutant))?;
        let tolerances = Vec::from_iter((0..layouts.len()).map(|buffer| self.problem.compare(buffer).tolerance));
        Ok(difference(&arena, &layouts, &tolerances, [&got, &want]))
    }
}
