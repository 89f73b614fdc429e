//! Joins cache entries. Each is chosen by a total order, so neither the order of merges nor repeating one matters.

use crate::project::{Function, shown};
use crate::{shell, store};
use anyhow::Result;
use std::cmp::Reverse;
use tune_spec::cache::{Device, Entry, FORMAT, Results};

/// Adds fresh entries to a function's cache, and says how many files changed.
pub(super) fn join(function: Function, mut offers: Vec<(Device, Entry)>) -> Result<usize> {
    let (cache, mut changed) = (function.cache()?, 0);
    offers.sort_by(|a, b| a.0.cmp(&b.0));
    while let Some((device, _)) = offers.first().cloned() {
        let mut all: Vec<_> = offers.extract_if(.., |(other, _)| other.is(&device)).collect();
        let found = cache.results.iter().zip(&cache.paths).find(|(results, _)| results.device.is(&device));
        let mut stale = Vec::new();
        for (results, _) in found.iter() {
            let is_fresh = |entry: &Entry| function.tunable.fresh(results, entry).is_some();
            let fresh: Vec<Entry>;
            (fresh, stale) = results.entries.iter().cloned().partition(is_fresh);
            all.extend(fresh.into_iter().map(|entry| (results.device.clone(), entry)));
        }
        let (device, mut entries) = best(all);
        stale.retain(|old| entries.iter().all(|new| (&new.types, &new.workload) != (&old.types, &old.workload)));
        entries.extend(stale);
        let mut results = Results { format: FORMAT, function: function.name().into(), device, entries: Vec::new() };
        store::sort(function, &results, &mut entries);
        results.entries = entries;
        if found.is_none_or(|(old, _)| *old != results) {
            let path =
                found.map_or_else(|| store::unused_path(&function.folder(), &results.device), |(_, path)| path.clone());
            store::write(&path, &results)?;
            shell::status("Merged", shown(&path));
            changed += 1;
        }
    }
    Ok(changed)
}

/// The entry that stands for each fingerprint, and the device's record as the first of them has it. `all` is not empty.
fn best(mut all: Vec<(Device, Entry)>) -> (Device, Vec<Entry>) {
    all.sort_by_cached_key(|(device, entry)| {
        let measured = format!("{:?}", Entry { rejected: Default::default(), ..entry.clone() });
        (Reverse((entry.revision, entry.tried)), entry.time_ns, measured, device.clone())
    });
    let (device, mut kept) = (all[0].0.clone(), Vec::<Entry>::new());
    for (_, entry) in all {
        match kept.iter_mut().find(|kept| kept.fingerprint == entry.fingerprint) {
            None => kept.push(entry),
            // Neither run knew of the other, so a fault that either saw counts.
            Some(kept) if kept.revision == entry.revision => {
                for (config, fault) in entry.rejected {
                    kept.rejected.entry(config).and_modify(|known| *known = fault.max(*known)).or_insert(fault);
                }
            }
            Some(_) => {}
        }
    }
    (device, kept)
}

#[cfg(test)]
mod tests {
    use super::*;
    use tune_spec::cache::{DeviceKind, Fault};

    #[test]
    fn neither_order_nor_grouping_nor_repetition_matters() {
        let mut rng = fastrand::Rng::with_seed(6);
        let mut offer = || {
            let (backend, kind, text) = (tune_spec::types::Backend::Cuda, DeviceKind::Gpu, String::new);
            let (vendor, architecture, name, label, driver) = (text(), text(), text(), text(), rng.u8(..3).to_string());
            let entry = Entry {
                fingerprint: rng.u8(..2).to_string(),
                params: format!("A={}", rng.u8(..2)),
                revision: rng.u32(..2),
                tried: rng.u64(..2),
                time_ns: rng.u64(..2),
                rejected: [(format!("A={}", rng.u8(..3)), rng.choice([Fault::Limit, Fault::Wrong]).unwrap())].into(),
                ..Entry::default()
            };
            (Device { backend, kind, vendor, architecture, compute_units: 1, name, label, driver }, entry)
        };
        let one_by_one = |offers: &mut dyn Iterator<Item = &(Device, Entry)>| {
            offers.fold(None, |held: Option<(Device, Vec<Entry>)>, offer| {
                let held = held
                    .iter()
                    .flat_map(|(device, entries)| entries.iter().map(|entry| (device.clone(), entry.clone())));
                Some(best(held.chain([offer.clone()]).collect()))
            })
        };
        for _ in 0..300 {
            let offers: Vec<_> = (0..5).map(|_| offer()).collect();
            let at_once = best(offers.clone());
            assert_eq!(one_by_one(&mut offers.iter()).unwrap(), at_once);
            assert_eq!(one_by_one(&mut offers.iter().rev().chain(&offers)).unwrap(), at_once);
            let newest = |fingerprint: &str| {
                offers
                    .iter()
                    .filter(|(_, entry)| entry.fingerprint == fingerprint)
                    .map(|(_, entry)| entry.revision)
                    .max()
            };
            assert!(at_once.1.iter().all(|entry| Some(entry.revision) == newest(&entry.fingerprint)));
        }
    }
}
