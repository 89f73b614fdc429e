//! A run's launches in the Trace Event format, which Perfetto and Chrome open. Each queue is a track.

use super::launches::Seen;
use serde_json::json;
use std::collections::BTreeMap;
use std::fmt::Write;

/// The launches in a trace. With more, the file would pass what a browser opens.
pub(super) const MOST_EVENTS: u64 = 500_000;

#[derive(Default)]
pub(super) struct Trace {
    /// Each ends with a comma.
    events: String,
    /// How many launches there were, in the trace or not.
    pub(super) launches: u64,
    /// When the first began, in nanoseconds since 1970.
    start: Option<u64>,
    /// When each track's last launch ended, in the same way.
    track_ends: BTreeMap<(usize, usize), u64>,
}

impl Trace {
    pub(super) fn add(&mut self, Seen { function, process, device, launch }: &Seen) {
        self.launches += 1;
        if self.launches > MOST_EVENTS {
            return;
        }
        // The viewers take 0 for the system's own.
        let (pid, tid, time) = (process + 1, launch.queue + 1, launch.time.unwrap_or(0));
        if !self.track_ends.contains_key(&(pid, tid)) {
            let name = format!("queue {tid} on {device}");
            self.push(json!({ "ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": { "name": name } }));
        }
        // The device's clock may run ahead of the host's, and a viewer drops launches that overlap on one track.
        let track_end = self.track_ends.entry((pid, tid)).or_default();
        let began = launch.end.saturating_sub(time).max(*track_end);
        *track_end = began.saturating_add(time);
        let [ts, dur] = [began.saturating_sub(*self.start.get_or_insert(began)), time].map(|ns| ns as f64 / 1e3);
        let args = json!({ "call": function.tunable.function.show_arguments(&launch.arguments) });
        let (name, cat) = (function.label(), if launch.time.is_some() { "launch" } else { "captured" });
        self.push(
            json!({ "ph": "X", "name": name, "cat": cat, "pid": pid, "tid": tid, "ts": ts, "dur": dur, "args": args }),
        );
    }

    fn push(&mut self, event: serde_json::Value) {
        let _ = writeln!(self.events, "{event},");
    }

    pub(super) fn text(&self) -> String {
        format!("{{\"traceEvents\":[\n{}\n]}}\n", self.events.trim_end().trim_end_matches(','))
    }
}
