//! A progress bar for one task.
//!
//! It is one line, drawn with `console` alone: a crate for progress bars would add 4% to every user's cold build.

use super::task::Event;
use console::{Term, style, truncate_str};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use tune_engine::tuner::FinalStep;

const BAR_WIDTH: usize = 25;
/// The least time between two drawings of a search's progress.
const REFRESH: Duration = Duration::from_millis(100);

/// A bar that is cleared on drop.
pub struct Progress {
    label: String,
    /// `None` if the bar is hidden.
    terminal: Option<Term>,
    state: Mutex<State>,
}

struct State {
    started: Instant,
    /// When the bar was last drawn; `None` while it is not on the screen.
    drawn: Option<Instant>,
    /// How much is done, from 0 to 1.
    share: f64,
    message: String,
}

impl Progress {
    fn new(label: &str, terminal: Option<Term>) -> Self {
        let state = State { started: Instant::now(), drawn: None, share: 0.0, message: String::new() };
        let terminal = terminal.filter(|terminal| terminal.is_term() && !console::is_dumb());
        Self { label: label.into(), terminal, state: Mutex::new(state) }
    }

    /// A bar on standard error, if that is a terminal.
    pub fn on_stderr(label: &str) -> Self {
        Self::new(label, Some(Term::stderr()))
    }

    /// A bar that is not drawn, for its message alone.
    pub fn hidden(label: &str) -> Self {
        Self::new(label, None)
    }

    /// A bar on the process's terminal, if it has one. Cargo hides what a build script prints.
    pub fn on_terminal(label: &str) -> Self {
        #[cfg(unix)]
        if let (Ok(read), Ok(write)) =
            (std::fs::File::open("/dev/tty"), std::fs::File::options().write(true).open("/dev/tty"))
        {
            return Self::new(label, Some(Term::read_write_pair(read, write)));
        }
        Self::hidden(label)
    }

    /// Whether the bar is never drawn.
    pub fn is_hidden(&self) -> bool {
        self.terminal.is_none()
    }

    /// What the bar says, or would say.
    pub fn message(&self) -> String {
        self.state().message.clone()
    }

    /// Takes the bar off the screen while `print` runs.
    pub fn suspend(&self, print: impl FnOnce()) {
        let mut state = self.state();
        self.clear(&mut state);
        print();
        self.draw(&mut state);
    }

    /// Shows an event, or gives it back if it is a warning.
    pub fn show(&self, event: &Event) -> Option<String> {
        let mut state = self.state();
        match event {
            Event::Waiting => {
                state.started = Instant::now();
                state.message = "waiting for another process to finish with the device".into();
            }
            Event::Searching { done, total, left } => {
                let elapsed = state.started.elapsed();
                state.share = left.map_or(0.0, |left| elapsed.div_duration_f64(elapsed.saturating_add(left)));
                let total = total.map(|total| format!(" of {total}")).unwrap_or_default();
                let left = left.map(|left| format!(", about {} left", roughly(left))).unwrap_or_default();
                state.message = format!("{done}{total} configurations{left}");
            }
            Event::Finals { done, total, step } => {
                let (share, doing) = match step {
                    FinalStep::Race { leaders } => (0.0, format!("timing the {leaders} best again")),
                    FinalStep::Size { number } => (0.0, format!("timing the best at size {number}")),
                    FinalStep::Verifying { finalist } => (0.3, format!("verifying finalist {finalist}")),
                    FinalStep::Timing { round } => (0.7, format!("timing the finalists, round {round}")),
                };
                state.share = (*done as f64 + share) / *total as f64;
                state.message = if *total > 1 { format!("workload {} of {total}: {doing}", done + 1) } else { doing };
            }
            Event::Note(_) => return None,
            Event::Warning(warning) => return Some(warning.clone()),
        }
        // These may be the last events for a while, so they are never skipped.
        let is_long = matches!(event, Event::Finals { step: FinalStep::Race { .. } | FinalStep::Verifying { .. }, .. });
        if is_long || state.drawn.is_none_or(|drawn| drawn.elapsed() >= REFRESH) {
            self.draw(&mut state);
        }
        None
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A terminal that cannot be written is no reason to stop tuning.
    fn draw(&self, state: &mut State) {
        let Some(terminal) = &self.terminal else { return };
        let head = style(format!("{:>12} {}", "Tuning", self.label)).for_stderr().cyan().bold();
        let line = format!("{head} [{}] {}", bar(state.share), state.message);
        // A line that wrapped could not be cleared.
        let (_, columns) = terminal.size();
        let _ = terminal.clear_line();
        let _ = terminal.write_str(&truncate_str(&line, usize::from(columns).saturating_sub(1), ""));
        state.drawn = Some(Instant::now());
    }

    fn clear(&self, state: &mut State) {
        if let (Some(terminal), Some(_)) = (&self.terminal, state.drawn.take()) {
            let _ = terminal.clear_line();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear(&mut self.state());
    }
}

fn bar(share: f64) -> String {
    let filled = "=".repeat((share * BAR_WIDTH as f64) as usize);
    let tip = if share > 0.0 { ">" } else { "" };
    format!("{:BAR_WIDTH$.BAR_WIDTH$}", filled + tip)
}

/// A time in the largest unit of which it has at least two, once rounded.
fn roughly(time: Duration) -> String {
    for (unit, seconds) in [("weeks", 604_800.0), ("days", 86_400.0), ("hours", 3600.0), ("minutes", 60.0)] {
        let count = (time.as_secs_f64() / seconds).round();
        if count >= 2.0 {
            return format!("{count} {unit}");
        }
    }
    match time.as_secs_f64().round() {
        1.0 => "1 second".into(),
        count => format!("{count} seconds"),
    }
}

#[test]
fn the_bar_keeps_its_width_and_times_are_rounded() {
    let bars = [0.0, f64::NAN, 0.1, 1.0].map(bar);
    assert!(bars.iter().all(|bar| bar.len() == BAR_WIDTH));
    assert_eq!(bars.each_ref().map(|bar| bar.trim_end()), ["", "", "==>", &"=".repeat(BAR_WIDTH)]);
    let times = [0, 1, 89, 90, 5000, 7000].map(|seconds| roughly(Duration::from_secs(seconds)));
    assert_eq!(times, ["0 seconds", "1 second", "89 seconds", "2 minutes", "83 minutes", "2 hours"]);
}
