//! Writes the text of a cache file. `decode.rs` and `decode_entry.rs` read the same keys.
//!
//! Each record is taken apart by name, so that a new field does not compile until it is written.

use super::decode::FORMAT;
use super::decode_entry::UNFINISHED;
use crate::cache::entry::{Entry, FIRST_CHECKS, Origin, Output};
use crate::cache::faults::{Circumstances, Culprit, Sighting, State};
use crate::cache::record::{Device, Results};
use toml_writer::{ToTomlKey, ToTomlValue};
use tune_core::tuning::Timer;

/// The text of the file that holds `results`.
pub fn encode(results: &Results) -> String {
    let Results { function, device, entries, faults, unsupported } = results;
    let mut document = Document("# Written by `cargo tune`. Commit this file, and do not edit it.\n".into());
    document.pair("format", FORMAT);
    document.pair("function", function);
    document.optional("unsupported", (!unsupported.is_empty()).then(|| Vec::from_iter(unsupported)));
    document.device(device);
    entries.iter().for_each(|entry| document.entry(entry, &device.driver));
    let faults = Vec::from_iter(&faults.0);
    faults.chunk_by(|a, b| a.0.circumstances == b.0.circumstances).for_each(|alike| document.faults(alike));
    document.0
}

/// TOML that is being written.
pub(crate) struct Document(pub String);

impl Document {
    fn device(&mut self, device: &Device) {
        let Device { backend, kind, vendor, architecture, compute_units, name, label, driver } = device;
        self.header("[device]");
        self.pair("backend", backend.name());
        self.pair("kind", kind.name());
        self.pair("vendor", vendor);
        self.pair("architecture", architecture);
        self.pair("compute_units", compute_units);
        self.pair("name", name);
        self.pair("label", label);
        self.pair("driver", driver);
    }

    fn entry(&mut self, entry: &Entry, device_driver: &str) {
        let Entry {
            types,
            workload,
            fingerprint,
            axes: _,
            sizes,
            regions,
            times,
            finalists,
            last_resorts,
            refused,
            default_ns,
            spread_ns,
            samples,
            output,
            origin,
        } = entry;
        let (winner, by_winner) = (entry.winner(), &finalists[entry.winner()]);
        self.header("[[entry]]");
        self.optional("type", (!types.is_empty()).then_some(types));
        self.pair("workload", workload);
        self.pair("fingerprint", fingerprint);
        if !entry.is_range() {
            self.pair("params", winner);
            self.pair("time_ns", times.at(winner, 0).unwrap_or(1));
            self.pair("spread_ns", spread_ns);
            self.pair("samples", samples);
        }
        self.optional("default_ns", *default_ns);
        self.origin(origin, device_driver);
        self.optional("verified_up_to", (!by_winner.is_empty()).then_some(by_winner));
        self.optional("last_resorts", (!last_resorts.is_empty()).then_some(last_resorts));
        if let Some(Output { call, summary }) = output {
            self.pair("output", summary);
            self.optional("output_at", call.as_ref());
        }
        if entry.is_range() {
            self.pair("sizes", Vec::from_iter(sizes.iter().map(|sizes| entry.on_axes(sizes))));
            for region in regions {
                self.header("[[entry.region]]");
                self.pair("sizes", entry.on_axes(&region.bounds));
                self.pair("params", &region.params);
            }
            self.header("[entry.curves]");
            times.iter().for_each(|(config, times)| self.pair(config, times));
        }
        let plain_times = |are_finalists: bool| {
            let others = times.iter().filter(|(config, _)| config != winner && !entry.is_range());
            others
                .filter(move |(config, _)| finalists.contains_key(config) == are_finalists)
                .map(|(config, times)| (config, times[0]))
        };
        self.map("[entry.runners_up]", plain_times(true));
        self.map("[entry.verified_only_up_to]", finalists.iter().filter(|(_, calls)| *calls != by_winner));
        self.map("[entry.timed]", plain_times(false));
        self.map("[entry.rejected]", refused.iter().map(|(config, fault)| (config, fault.name())));
    }

    fn origin(&mut self, origin: &Origin, device_driver: &str) {
        let Origin { driver, timer, checks, tried, finished_search, compared_with, revision } = origin;
        self.optional("driver", (driver != device_driver).then_some(driver));
        self.optional("timer", (*timer != Timer::Events).then_some(timer.name()));
        self.pair("tried", tried);
        self.optional("search", Some(finished_search.as_deref().unwrap_or(UNFINISHED)).filter(|it| !it.is_empty()));
        self.optional("compared_with", (!compared_with.is_empty()).then_some(compared_with));
        self.optional("revision", (*revision > 0).then_some(revision));
        self.optional("checks", (*checks != FIRST_CHECKS).then_some(checks));
    }

    /// Sightings that were made under the same circumstances, one on each line.
    fn faults(&mut self, alike: &[(&Sighting, &State)]) {
        let Circumstances { types, kernel, criteria, driver, checks } = &alike[0].0.circumstances;
        self.header("[[faults]]");
        self.optional("type", (!types.is_empty()).then_some(types));
        self.pair("kernel", kernel);
        self.pair("criteria", criteria);
        self.pair("driver", driver);
        self.pair("checks", checks);
        self.0 += "seen = [\n";
        for (Sighting { circumstances: _, culprit, fault, call }, State { revision, cleared }) in alike {
            let mut pairs = vec![match culprit {
                Culprit::Config(config) => format!("params = {}", config.to_toml_value()),
                Culprit::Size => format!("from = {}", call.to_toml_value()),
                Culprit::Calls(tests) => format!("when = {}", tests.to_toml_value()),
                Culprit::Unlisted { tried } => format!("unlisted_among = {tried}"),
            }];
            pairs.push(format!("fault = \"{}\"", fault.name()));
            pairs.extend(
                (*culprit != Culprit::Size && !call.is_empty()).then(|| format!("call = {}", call.to_toml_value())),
            );
            pairs.extend((*revision > 0).then(|| format!("revision = {revision}")));
            pairs.extend(cleared.map(|cleared| format!("cleared = \"{}\"", cleared.name())));
            self.0 += &format!("    {{ {} }},\n", pairs.join(", "));
        }
        self.0 += "]\n";
    }

    pub fn header(&mut self, header: &str) {
        self.0 += &format!("\n{header}\n");
    }

    pub fn pair(&mut self, key: &str, value: impl ToTomlValue) {
        self.0 += &format!("{} = {}\n", key.to_toml_key(), value.to_toml_value());
    }

    pub fn optional(&mut self, key: &str, value: Option<impl ToTomlValue>) {
        if let Some(value) = value {
            self.pair(key, value);
        }
    }

    /// A table with any keys. An empty one is left out.
    fn map<'a>(&mut self, header: &str, pairs: impl Iterator<Item = (&'a String, impl ToTomlValue)>) {
        for (at, (key, value)) in pairs.enumerate() {
            if at == 0 {
                self.header(header);
            }
            self.pair(key, value);
        }
    }
}
