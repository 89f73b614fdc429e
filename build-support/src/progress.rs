//! A progress bar for one task.

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use tune_engine::tuner::Event;

/// A bar that is cleared on drop.
pub struct Progress(ProgressBar);

impl Progress {
    fn new(label: &str, target: ProgressDrawTarget) -> Self {
        let style = ProgressStyle::with_template("{prefix:.cyan.bold} [{bar:25}] {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::with_draw_target(Some(1000), target).with_style(style.progress_chars("=> "));
        Self(bar.with_prefix(format!("{:>12} {label}", "Tuning")).with_finish(ProgressFinish::AndClear))
    }

    /// A bar on standard error, if that is a terminal.
    pub fn on_stderr(label: &str) -> Self {
        Self::new(label, ProgressDrawTarget::stderr())
    }

    /// A bar that is not drawn, for its message alone.
    pub fn hidden(label: &str) -> Self {
        Self::new(label, ProgressDrawTarget::hidden())
    }

    /// A bar on the process's terminal, if it has one. Cargo hides what a build script prints.
    pub fn on_terminal(label: &str) -> Self {
        #[cfg(unix)]
        if let (Ok(read), Ok(write)) =
            (std::fs::File::open("/dev/tty"), std::fs::File::options().write(true).open("/dev/tty"))
        {
            return Self::new(label, ProgressDrawTarget::term(console::Term::read_write_pair(read, write), 5));
        }
        Self::hidden(label)
    }

    /// The bar, to print around it or to see what it says.
    pub fn bar(&self) -> &ProgressBar {
        &self.0
    }

    /// Shows an event, or gives it back if it is a warning.
    pub fn show(&self, event: &Event) -> Option<String> {
        match event {
            Event::Waiting => {
                self.0.reset_elapsed();
                self.0.set_message("waiting for another process to finish with the device");
            }
            Event::Searching { done, total, left } => {
                let elapsed = self.0.elapsed();
                let share = left.map_or(0.0, |left| elapsed.div_duration_f64(elapsed.saturating_add(left)));
                let total = total.map(|total| format!(" of {total}")).unwrap_or_default();
                let left = left.map(|left| format!(", about {} left", HumanDuration(left))).unwrap_or_default();
                self.0.set_position((share * 1000.0) as u64);
                self.0.set_message(format!("{done}{total} configurations{left}"));
            }
            Event::Finals => {
                self.0.set_position(1000);
                self.0.set_message("verifying and timing the finalists");
            }
            Event::Note(_) => {}
            Event::Warning(warning) => return Some(warning.clone()),
        }
        None
    }
}
