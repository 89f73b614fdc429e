//! Makes the mutants: lists every edit that the rules allow in the code that a configuration runs, and draws some by seed.

mod code;
mod live;
mod rules;

use crate::mutant::{Edit, Mutant, Rule};
use crate::package;
use crate::subjects::Subject;
use std::collections::{BTreeMap, BTreeSet};
use tune_core::tuning::Config;
use tune_engine::Device;
use tune_source::digest;

/// Up to `per_rule` mutants for each rule in each of the subject's configurations. A larger number only adds mutants.
pub fn mutants(subject: &Subject, device: &Device, per_rule: usize) -> anyhow::Result<Vec<Mutant>> {
    let (root, mut all) = (package::copy(subject, true)?, Vec::new());
    for (number, changes) in subject.configs {
        let one = package::instance(root.path(), subject.name, number)?;
        let (instance, function) = (&one.instance, one.instance.function());
        let config = package::config_near(instance, device, changes)?;
        let same_type = subject.configs.iter().filter(|(other, _)| other == number);
        let others = same_type.map(|(_, changes)| package::config_near(instance, device, changes));
        let mut others = others.collect::<anyhow::Result<Vec<Config>>>()?.into_iter();
        let companion = others.find(|other| *other != config).unwrap_or_else(|| instance.default_config());
        let is_reference = function.is_own_reference() && config == instance.default_config();
        anyhow::ensure!(companion != config && !is_reference, "{} needs a right configuration", subject.name);

        let files = live::files(subject, instance, &config, device)?;
        let mut by_rule = BTreeMap::<Rule, Vec<(&live::LiveFile, Edit)>>::new();
        for file in &files {
            for edit in rules::edits(&file.code, instance) {
                by_rule.entry(edit.rule).or_default().push((file, edit));
            }
        }
        let (config, companion) = (function.config_text(&config), function.config_text(&companion));
        for (rule, mut edits) in by_rule {
            let seed = digest(format!("{} {config} {rule:?}", instance.label()).as_bytes());
            fastrand::Rng::with_seed(u64::from_str_radix(&seed[..16], 16)?).shuffle(&mut edits);
            for (file, edit) in edits.into_iter().take(per_rule) {
                let all_of_it =
                    (&one.kernel, &one.fingerprints, device.id(), &config, &file.path, edit.applied_to(&file.text));
                all.push(Mutant {
                    id: digest(&serde_json::to_vec(&all_of_it)?)[..10].into(),
                    function: subject.name.into(),
                    number: number.to_string(),
                    config: config.clone(),
                    companion: companion.clone(),
                    file: file.path.clone(),
                    line: 1 + file.text[..edit.bytes.start].matches('\n').count(),
                    shown: show(&edit, &file.text),
                    edit,
                });
            }
        }
    }
    // On another device two configurations may come out the same, and two edits can give one text.
    let mut seen = BTreeSet::new();
    all.retain(|mutant| seen.insert(mutant.id.clone()));
    Ok(all)
}

/// The lines that an edit touches, with `«old → new»` in its place.
fn show(edit: &Edit, source: &str) -> String {
    let before = source[..edit.bytes.start].rsplit('\n').next().unwrap_or_default();
    let after = source[edit.bytes.end..].split('\n').next().unwrap_or_default();
    let marked = format!("{before}«{} → {}»{after}", &source[edit.bytes.clone()], edit.text);
    Vec::from_iter(marked.split_whitespace()).join(" ")
}
