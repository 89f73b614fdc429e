//! `cargo tune t1`: tunes a problem in the T1 format, through the engine's library.

mod arguments;
mod kernel;
mod search;

use super::tune::{self, Display, SearchFlags};
use crate::formats::t1::ConfigurationSpace;
use crate::formats::t1_kernel::{Description, Language};
use crate::formats::t4::{Row, T4};
use crate::formats::{json, python};
use crate::project::shown;
use crate::shell::{self, Interrupted};
use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use tune_engine::tuner::Outcome;
use tune_engine::{Device, Measurement, Results};
use tune_spec::function::Function;
use tune_spec::types::Backend;

/// Tune a problem given in the T1 format
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The problem description
    #[arg(value_name = "T1.json")]
    file: PathBuf,
    /// Where to write every result, in the order measured
    #[arg(short, long, value_name = "T4.json[.gz]")]
    output: Option<PathBuf>,
    /// A position, type, id or part of a name from `cargo tune devices` [default: TUNE_DEVICE, else the language's best]
    #[arg(long, value_name = "D")]
    device: Option<String>,
    #[command(flatten)]
    search: SearchFlags,
    /// Pass a float whose error is at most ABS + REL * abs(want) [default: the file's, else by type]
    #[arg(long, value_name = "REL,ABS", value_parser = tolerance)]
    tolerance: Option<(f64, f64)>,
    /// How many workers compile at once [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
}

fn tolerance(text: &str) -> Result<(f64, f64)> {
    let (rel, abs) = text.split_once(',').context("give two numbers, as in 1e-3,1e-6")?;
    Ok((rel.trim().parse()?, abs.trim().parse()?))
}

/// A T1 file, read.
struct Problem {
    description: Description,
    space: ConfigurationSpace,
    backend: Backend,
    /// The file's folder, from which its paths lead.
    folder: PathBuf,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let problem = Problem::read(&args.file)?;
    args.output.iter().try_for_each(|output| check_output(output, &args.file))?;
    let cannot_run = || format!("cannot run {}", args.file.display());
    let (kernel, function) = kernel::kernel(&problem).with_context(cannot_run)?;
    let search = args.search.over(&search::options(&problem.description).with_context(cannot_run)?, 0.0, 1);
    let device = args.device(problem.backend).with_context(cannot_run)?;
    let experiment = arguments::experiment(&problem, &device, args.tolerance).with_context(cannot_run)?;

    let (name, settings) =
        (&problem.description.kernel_specification.kernel_name, tune::settings(args.jobs.map(usize::from))?);
    shell::status("Tuning", format_args!("{name} on {device}"));
    let display = Display::new(name);
    let results = experiment.tune_with(&kernel, settings.clone(), search, &|event| display.show(event));
    drop(display);
    let results = results.with_context(cannot_run)?;

    let configuration = |measurement: &Measurement| problem.configuration(&function, measurement.parts().0);
    if let Some(output) = &args.output {
        let about = json!({"kernel_name": name, "device_name": device.name(), "driver": device.driver(), "winner": configuration(results.best())});
        let rows = results.all().iter().map(|one| Row::measured(configuration(one), one.parts().1));
        T4::measured(about, rows.collect()).write(output)?;
        shell::status("Wrote", shown(output));
    }
    summarise(&results, configuration(results.best()))?;
    if settings.stop.load(Ordering::Relaxed) {
        shell::warn("interrupted; these are the results so far");
        std::process::exit(Interrupted::STATUS.into());
    }
    Ok(())
}

/// What can be known of the output is checked before minutes of tuning.
fn check_output(output: &Path, input: &Path) -> Result<()> {
    let is_input = output.canonicalize().is_ok_and(|output| input.canonicalize().is_ok_and(|input| input == output));
    ensure!(!is_input, "--output would overwrite the input {}; choose another name", input.display());
    ensure!(!output.is_dir(), "--output {} is a folder; name a file", output.display());
    let folder = Path::new(".").join(output).with_file_name("");
    let probe = std::fs::create_dir_all(&folder).and_then(|()| tempfile::tempfile_in(&folder));
    probe.map(drop).with_context(|| format!("cannot write {}", output.display()))
}

impl Args {
    fn device(&self, backend: Backend) -> Result<Device> {
        let selector = self.device.clone().or_else(|| std::env::var("TUNE_DEVICE").ok()).unwrap_or_default();
        let found = Device::find(&selector).ok().filter(|device| tune_engine::device::backend(device) == backend);
        let found = found.map_or_else(|| Device::find(&format!("{backend}:{selector}")), Ok);
        found.with_context(|| format!("its kernel needs a device of the {backend} back end"))
    }
}

impl Problem {
    fn read(path: &Path) -> Result<Self> {
        let (space, description) = (ConfigurationSpace::read(path)?, json::read::<Description>(path, "T1")?);
        let backend = match description.kernel_specification.language {
            Language::OpenCl => Backend::OpenCl,
            Language::Cuda => Backend::Cuda,
            other => {
                bail!("cannot run {}: its Language is {other:?}, and only OpenCL and CUDA are known", path.display())
            }
        };
        Ok(Self { description, space, backend, folder: path.with_file_name("") })
    }

    /// KTT looks for a file beside the description. Kernel Tuner also looks one folder up, and in the current one.
    fn locate(&self, field: &str, name: &str) -> Result<PathBuf> {
        let name = name.replace('\\', "/");
        let places = [self.folder.join(&name), self.folder.join("..").join(&name), PathBuf::from(&name)];
        let found = places.into_iter().find(|path| path.exists());
        found.with_context(|| format!("its {field} `{name}` is not beside it, one folder up or in the current folder"))
    }

    /// Parses an expression over the parameters and `ProblemSize`.
    fn expression(&self, text: &str) -> Result<python::Expression> {
        let names: Vec<&str> = self.space.parameters().iter().map(|parameter| &*parameter.name).collect();
        let sizes = self.description.kernel_specification.problem_size();
        let sizes = python::Value::List(sizes.map(python::Value::Int).collect());
        python::Expression::parse(text, &names, &[("ProblemSize", sizes)])
    }

    /// A configuration with the values that the file gives, floats among them.
    fn configuration(&self, function: &Function, text: &str) -> Map<String, Value> {
        let config = function.config_from_text(text).unwrap_or_default();
        let pair = |(parameter, at): (&crate::formats::t1::Parameter, u32)| {
            (parameter.name.clone(), to_json(&parameter.values[at as usize]))
        };
        self.space.parameters().iter().zip(config.0).map(pair).collect()
    }
}

fn to_json(value: &python::Value) -> Value {
    match value {
        python::Value::Int(int) => json!(int),
        python::Value::Float(float) => json!(float),
        python::Value::Bool(flag) => json!(flag),
        python::Value::Text(text) => json!(text),
        python::Value::List(items) => items.iter().map(to_json).collect(),
    }
}

/// The integer that a value is, even if `/` made it a float.
fn whole(value: &python::Value) -> Option<i64> {
    let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() < 2f64.powi(63);
    value.integer().or_else(|| value.number().filter(is_whole).map(|number| number as i64))
}

fn summarise(results: &Results, best: Map<String, Value>) -> Result<()> {
    let mut counts = BTreeMap::<_, usize>::new();
    for (config, outcome) in results.all().iter().map(Measurement::parts) {
        if let Outcome::Rejected(rejection) = outcome {
            *counts.entry(rejection.fault).or_default() += 1;
            if shell::is_verbose() {
                shell::status("Rejected", format_args!("{config} {rejection}"));
            }
        }
    }
    let counts: String = counts.iter().map(|(fault, count)| format!("; {count} {fault}")).collect();
    let tried = shell::counted(results.all().len(), "configuration", "configurations");
    let time = shell::time(results.best().time().unwrap_or_default().as_nanos() as u64);
    Ok(shell::print(format_args!("tried {tried}{counts}\nbest: {}\ntime: {time}", Value::Object(best)))?)
}
