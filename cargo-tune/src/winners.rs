//! Cache entries as a table for people and as JSON for programs.

use crate::shell;
use serde_json::{Map, Value, json};
use tune_project::cache::range::Region;
use tune_project::cache::record::{Device, Entry};
use tune_project::package::label;

/// The column of the time before, which follows the time now.
const BEFORE: usize = 4;

/// One entry's winner.
pub(crate) struct Winner {
    pub(crate) function: String,
    pub(crate) device: Device,
    pub(crate) entry: Entry,
    pub(crate) is_fresh: bool,
    /// The sizes that its range leaves out.
    pub(crate) unmeasured: Vec<String>,
    /// After tuning, the time that the cache had for the workload, fresh or not.
    pub(crate) before_ns: Option<u64>,
}

/// The text of a configuration or a workload as an object, keyed by the names as written.
pub(crate) fn object(text: &str) -> Map<String, Value> {
    let value = |text: &str| match text.strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
        Some(quoted) => quoted.into(),
        // JSON has no number for an infinity.
        None => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
    };
    let pairs = tune_core::tuning::pairs(text).unwrap_or_default();
    pairs.into_iter().map(|(name, text)| (name.to_owned(), value(text))).collect()
}

pub(crate) fn json(winners: &[Winner]) -> Value {
    winners.iter().map(|winner| entry_json(&winner.function, &winner.device, &winner.entry, winner.is_fresh)).collect()
}

pub(crate) fn entry_json(function: &str, device: &Device, entry: &Entry, is_fresh: bool) -> Value {
    let mut json = json!({
        "function": function,
        "type": Some(&entry.types).filter(|types| !types.is_empty()),
        "backend": device.backend.name(),
        "device": format!("{}-{}cu", device.name, device.compute_units),
        "workload": object(&entry.workload),
        "params": object(&entry.params),
        "time_ns": entry.time_ns,
        "fresh": is_fresh,
    });
    if let Some(range) = &entry.range {
        let region = |Region { bounds, params }: &Region| {
            let sizes =
                range.axes.iter().cloned().zip(bounds.iter().map(|bounds| json!([bounds.start(), bounds.end()])));
            json!({ "sizes": Map::from_iter(sizes), "params": Vec::from_iter(params.iter().map(|config| object(config))) })
        };
        json["regions"] = range.regions.iter().map(region).collect();
    }
    json
}

/// What the column of winners has for an entry.
fn winner_cell(entry: &Entry) -> String {
    match &entry.range {
        Some(range) if range.regions.len() > 1 || range.regions[0].params.len() > 1 => {
            let kept = shell::counted(entry.winners().len(), "configuration", "configurations");
            format!("{kept} in {}", shell::counted(range.regions.len(), "region", "regions"))
        }
        _ => entry.params.clone(),
    }
}

/// The regions of the ranges that have more to say than one winner, as a table to follow that of the winners.
fn regions(winners: &[Winner]) -> String {
    let mut rows = Vec::new();
    for Winner { function, device, entry, .. } in winners.iter().filter(|it| winner_cell(&it.entry) != it.entry.params)
    {
        let Some(range) = &entry.range else { continue };
        for region in &range.regions {
            let winners = region.params.join(", else ");
            rows.push(vec![label(function, &entry.types), device.id(), range.bounds_text(region), winners]);
        }
    }
    if rows.is_empty() {
        String::new()
    } else {
        format!("\n\n{}", shell::table(&["function", "device", "region", "winner"], rows))
    }
}

pub(crate) fn table(winners: &[Winner]) -> String {
    let has_before = winners.iter().any(|winner| winner.before_ns.is_some());
    let row = |Winner { function, device, entry, is_fresh, unmeasured, before_ns }: &Winner| {
        let speed_up = |default| format!("{:.2}x", default as f64 / entry.time_ns.max(1) as f64);
        let mut cells = vec![
            label(function, &entry.types) + if *is_fresh { "" } else { " (stale)" },
            device.id(),
            entry.workload.clone() + &unmeasured.first().map(|sizes| format!(" (not at {sizes})")).unwrap_or_default(),
            shell::time(entry.time_ns),
            entry.default_ns.map_or("-".into(), shell::time),
            entry.default_ns.map_or("-".into(), speed_up),
            entry.tried.to_string(),
            winner_cell(entry),
        ];
        if has_before {
            let before = |before| format!("{} (now {})", shell::time(before), shell::change(before, entry.time_ns));
            cells.insert(BEFORE, before_ns.map_or("-".into(), before));
        }
        cells
    };
    let mut header = vec!["function", "device", "workload", "time", "default", "speed-up", "tried", "winner"];
    if has_before {
        header.insert(BEFORE, "before");
    }
    shell::table(&header, winners.iter().map(row)) + &regions(winners)
}
