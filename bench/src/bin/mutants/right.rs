//! Verifies right configurations, and lists whatever is said against them.

use crate::package;
use crate::subjects::Subject;
use crate::verifier::{Verifier, for_each};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;
use tune_core::tuning::Config;

/// The compiler's flags for the tuned function. A separate reference never gets them, and stays precise.
const FLAGS: [&[&str]; 2] = [&[], &["-cl-fast-relaxed-math", "-cl-mad-enable"]];

#[derive(clap::Args)]
pub struct Args {
    /// Only these functions
    #[arg(long, value_delimiter = ',')]
    kernel: Vec<String>,
    /// The most configurations for each function, type and set of flags
    #[arg(long, default_value_t = 4)]
    configs: usize,
    /// Which configurations are drawn
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Keep the functions' own workloads, which takes far longer
    #[arg(long)]
    whole_workloads: bool,
    /// How many functions to work on at once
    #[arg(long, default_value_t = 2)]
    jobs: usize,
}

#[derive(Default)]
struct Counts {
    configs: usize,
    not_passed: usize,
    recorded: usize,
    warnings: usize,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let subjects = Subject::chosen(&args.kernel)?;
    let tasks = Vec::from_iter(subjects.into_iter().flat_map(|subject| FLAGS.map(|flags| (subject, flags))));
    let counts = for_each(&tasks, args.jobs, |verifier, (subject, flags)| verify(verifier, subject, flags, args))?;
    let sum = |count: fn(&Counts) -> usize| counts.iter().map(count).sum::<usize>();
    println!(
        "{} configurations: {} not passed, {} faults or limits recorded, {} warnings",
        sum(|it| it.configs),
        sum(|it| it.not_passed),
        sum(|it| it.recorded),
        sum(|it| it.warnings),
    );
    Ok(())
}

fn verify(verifier: &Verifier, subject: &Subject, flags: &[&str], args: &Args) -> anyhow::Result<Counts> {
    let (root, mut counts) = (package::copy(subject, !args.whole_workloads)?, Counts::default());
    let mut rng = fastrand::Rng::with_seed(args.seed ^ (flags.len() as u64) << 32);
    for mut one in package::instances(root.path(), subject.name)? {
        Arc::make_mut(&mut one.instance.subject).source.options.extend(flags.iter().map(|flag| flag.to_string()));
        let mut configs = Vec::from_iter(
            package::space(&one.instance, &verifier.device)?.points().map(|it| Config(it.indices().to_vec())),
        );
        rng.shuffle(&mut configs);
        configs.truncate(args.configs);

        let started = Instant::now();
        let said = verifier.verify(&one, &configs, None)?;
        let mut lines: Vec<String> = match said.verdicts {
            Ok(verdicts) => {
                let not_passed = verdicts.iter().zip(&configs).filter(|(it, _)| !it.verdict.is_right());
                let text = |config| one.instance.function().config_text(config);
                not_passed.map(|(it, config)| format!("not passed: {}: {}", text(config), it.reason)).collect()
            }
            Err(error) => vec![format!("not passed: {error}"); configs.len()],
        };
        let warnings = BTreeSet::from_iter(said.warnings);
        counts.configs += configs.len();
        counts.not_passed += lines.len();
        counts.recorded += said.recorded.len();
        counts.warnings += warnings.len();
        lines.dedup();
        lines.extend(said.recorded.iter().map(|fault| format!("recorded: {fault}")));
        lines.extend(warnings.iter().map(|warning| format!("warning: {warning}")));
        let lines = String::from_iter(lines.iter().map(|line| format!("\n    {}", line.replace('\n', "\n        "))));
        let title = [&[one.instance.label().as_str()], flags].concat().join(" ");
        println!("{title}: {} configurations in {:.1?}{lines}", configs.len(), started.elapsed());
    }
    Ok(counts)
}
