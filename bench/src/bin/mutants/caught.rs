//! Gives each mutant to the judge and then to the verifier.

use crate::judge::{Verdict, Verdicts};
use crate::mutant::Mutant;
use crate::report::{self, Answer, Tried};
use crate::subjects::Subject;
use crate::verifier::{Verifier, for_each};
use crate::{making, package};
use std::path::Path;
use std::time::{Duration, Instant};
use tune_core::tuning::Config;
use tune_engine::tuner;
use tune_project::package::Fingerprinted;

/// `TUNE_TIMEOUT` for the mutants that the judge saw hang. The others have the default.
const SHORT_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    /// Only these functions
    #[arg(long, value_delimiter = ',')]
    kernel: Vec<String>,
    /// Only the mutants with these hashes
    #[arg(long, value_delimiter = ',')]
    mutant: Vec<String>,
    /// The most mutants for each rule in each configuration
    #[arg(long, default_value_t = 2)]
    per_rule: usize,
    /// How many mutants to work on at once
    #[arg(long, default_value_t = 2)]
    jobs: usize,
    /// Which mutants the verifier gets
    #[arg(long, value_enum, default_value_t = Verify::All)]
    verify: Verify,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Verify {
    All,
    /// Those that the judge found wrong, which is enough for the share
    Wrong,
    /// Those that it found wrong, but not at a workload
    Subtle,
    None,
}

pub fn run(args: &Args, folder: &Path) -> anyhow::Result<()> {
    let make = |verifier: &Verifier, subject: &&Subject| making::mutants(subject, &verifier.device, args.per_rule);
    let mut mutants = for_each(&Subject::chosen(&args.kernel)?, 1, make)?.concat();
    mutants.retain(|mutant| args.mutant.is_empty() || args.mutant.contains(&mutant.id));
    anyhow::ensure!(!mutants.is_empty(), "there is no such mutant");
    let verdicts = Verdicts::open(folder)?;
    let tried = for_each(&mutants, args.jobs, |verifier, mutant| {
        let started = Instant::now();
        let verdict = verdicts.of(mutant)?;
        let is_verified = match (&verdict, args.verify) {
            (Verdict::DoesNotCompile, _) | (_, Verify::None) => false,
            (Verdict::Wrong(finding), Verify::Subtle) => !finding.is_workload,
            (Verdict::Wrong(_), _) | (_, Verify::All) => true,
            (Verdict::NeverWrong(_), _) => false,
        };
        let answer = is_verified.then(|| verify(verifier, mutant, &verdict)).transpose()?;
        let tried = Tried { mutant: mutant.clone(), verdict, answer };
        eprintln!("{tried}\n    {:.1?}", started.elapsed());
        Ok(tried)
    })?;
    report::print(&tried);
    Ok(())
}

fn verify(verifier: &Verifier, mutant: &Mutant, verdict: &Verdict) -> anyhow::Result<Answer> {
    let root = mutant.plant()?;
    let one = package::instance(root.path(), &mutant.function, &mutant.number)?;
    let configs = [package::config(&one.instance, &mutant.config)?, package::config(&one.instance, &mutant.companion)?];
    let finding = if let Verdict::Wrong(finding) = verdict { Some(finding) } else { None };
    let timeout = finding.is_some_and(|finding| finding.hangs).then_some(SHORT_TIMEOUT);
    // The companion shows that a failure is not the kernel's limit. One at a workload never is, so that saves its time.
    if finding.is_some_and(|finding| finding.is_workload)
        && let rejected @ Answer::Rejected(_) = answer(verifier, &one, &configs[..1], timeout)?
    {
        return Ok(rejected);
    }
    answer(verifier, &one, &configs, timeout)
}

/// What the verifier makes of the first of `configs`. The rest are right.
fn answer(
    verifier: &Verifier,
    one: &Fingerprinted,
    configs: &[Config],
    timeout: Option<Duration>,
) -> anyhow::Result<Answer> {
    let said = verifier.verify(one, configs, timeout)?;
    let verdicts = match said.verdicts {
        Ok(verdicts) => verdicts,
        Err(error) => return Ok(Answer::Unclear(error)),
    };
    if let Some(companion) = verdicts[1..].iter().find(|companion| !companion.verdict.is_right()) {
        return Ok(Answer::Unclear(format!("the right configuration does not pass: {}", companion.reason)));
    }
    Ok(match &verdicts[0].verdict {
        tuner::Verdict::Wrong(_) => Answer::Rejected(verdicts[0].reason.clone()),
        verdict if verdict.is_right() => Answer::Passed(said.warnings),
        _ => Answer::Unclear(verdicts[0].reason.clone()),
    })
}
