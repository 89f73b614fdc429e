//! Cache entries as a table for people and as JSON for programs.

use crate::shell;
use serde_json::{Map, Value, json};
use tune_spec::cache::{Device, Entry};

/// One entry's winner.
pub(crate) struct Winner {
    pub(crate) function: String,
    pub(crate) device: Device,
    pub(crate) entry: Entry,
    pub(crate) is_fresh: bool,
}

/// `matmul<f32>`, or for a plain function its name.
pub(crate) fn label(function: &str, types: &str) -> String {
    if types.is_empty() { function.to_owned() } else { format!("{function}<{types}>") }
}

/// The text of a configuration or a workload as an object, keyed by the names as written.
pub(crate) fn object(text: &str) -> Map<String, Value> {
    let value = |text: &str| match text.strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
        Some(quoted) => quoted.into(),
        // JSON has no number for an infinity.
        None => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
    };
    let pairs = tune_spec::config::pairs(text).unwrap_or_default();
    pairs.into_iter().map(|(name, text)| (name.to_owned(), value(text))).collect()
}

pub(crate) fn json(winners: &[Winner]) -> Value {
    let one = |Winner { function, device, entry, is_fresh }: &Winner| {
        json!({
            "function": function,
            "type": Some(&entry.types).filter(|types| !types.is_empty()),
            "backend": device.backend,
            "device": format!("{}-{}cu", device.name, device.compute_units),
            "workload": object(&entry.workload),
            "params": object(&entry.params),
            "time_ns": entry.time_ns,
            "fresh": is_fresh,
        })
    };
    winners.iter().map(one).collect()
}

pub(crate) fn table(winners: &[Winner]) -> String {
    let row = |Winner { function, device, entry, is_fresh }: &Winner| {
        let speed_up = |default| format!("{:.2}x", default as f64 / entry.time_ns.max(1) as f64);
        vec![
            label(function, &entry.types) + if *is_fresh { "" } else { " (stale)" },
            device.id(),
            entry.workload.clone(),
            shell::time(entry.time_ns),
            entry.default_ns.map_or("-".into(), shell::time),
            entry.default_ns.map_or("-".into(), speed_up),
            entry.tried.to_string(),
            entry.params.clone(),
        ]
    };
    let header = ["function", "device", "workload", "time", "default", "speed-up", "tried", "winner"];
    shell::table(&header, winners.iter().map(row))
}
