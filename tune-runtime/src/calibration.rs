//! Checks a device's events against the host's clock, and times work in the way that the check allows.
//!
//! Some of Mesa's drivers give every command the same stamps, and Apple's count ticks of 125/3 ns. The check puts a pause
//! between two tiny commands. The time from the first to the last is then at least the pause, and at most the whole
//! exchange, however busy the machine is.

use crate::Result;
use crate::backend::Stream;
use std::time::{Duration, Instant};
use tune_core::Bits;
use tune_core::tuning::Timer;

/// The pause in each reading. On a quiet machine, a right clock needs only the first.
const PAUSES_MS: [u64; 4] = [5, 15, 40, 100];
/// How far two right clocks may differ in rate.
const DRIFT: f64 = 1.02;
/// A unit is known once its bounds are within this factor of each other.
const KNOWN: f64 = 1.15;
/// A clock with a longer tick, in nanoseconds, is too coarse to time a launch.
const LONGEST_TICK: f64 = 2000.0;

/// How a device's work is timed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Calibration {
    /// By its events, which count nanoseconds.
    #[default]
    Events,
    /// By its events, which count in another unit.
    ScaledEvents {
        /// The unit in nanoseconds.
        tick_ns: f64,
    },
    /// By the host's clock.
    Host,
}

/// One comparison of the two clocks.
struct Reading {
    /// What the events gave.
    ticks: f64,
    /// The bounds on the true time, in nanoseconds.
    least: f64,
    most: f64,
}

impl Calibration {
    /// Checks the events of a stream.
    pub fn of(stream: &dyn Stream) -> Result<Self> {
        let memory = stream.allocate(4)?;
        // SAFETY: the memory is this stream's, and holds this many bytes.
        let command = || unsafe { stream.fill((memory.handle(), 0), 4, Bits::new(&[0; 4])) };
        // The first command pays for setting the driver up.
        command().and_then(|()| stream.finish())?;
        Ok(Self::from_readings(|pause| {
            let (started, mut paused) = (Instant::now(), Duration::ZERO);
            let by_events = stream.time(&mut || {
                command().and_then(|()| stream.finish())?;
                let pause_started = Instant::now();
                std::thread::sleep(pause);
                paused = pause_started.elapsed();
                command()
            });
            let nanos = |time: Duration| time.as_nanos() as f64;
            Reading { most: nanos(started.elapsed()), least: nanos(paused), ticks: by_events.map_or(0.0, nanos) }
        }))
    }

    /// Narrows the bounds on a tick's length, reading by reading.
    fn from_readings(mut read: impl FnMut(Duration) -> Reading) -> Self {
        let (mut shortest, mut longest) = (0.0, f64::INFINITY);
        let allows_nanoseconds = |shortest: f64, longest: f64| shortest <= DRIFT && longest >= 1.0 / DRIFT;
        for pause in PAUSES_MS {
            let Reading { ticks, least, most } = read(Duration::from_millis(pause));
            (shortest, longest) = (f64::max(shortest, least / ticks), longest.min(most / ticks));
            if ticks == 0.0 || shortest > LONGEST_TICK || shortest > longest * DRIFT {
                return Self::Host;
            }
            if longest <= shortest * KNOWN && allows_nanoseconds(shortest, longest) {
                break;
            }
        }
        if allows_nanoseconds(shortest, longest) {
            Self::Events
        } else if longest <= shortest * KNOWN {
            Self::ScaledEvents { tick_ns: (shortest * longest).sqrt() }
        } else {
            Self::Host
        }
    }

    /// Calls `enqueue`, waits, and gives the time that its work took, by the clock that this calibration chose.
    pub fn time(self, stream: &dyn Stream, enqueue: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        self.time_by(stream, enqueue, |stream, enqueue| stream.time(enqueue))
    }

    /// The same without the pauses between the commands, where the clock can tell those.
    pub(crate) fn time_commands(
        self,
        stream: &dyn Stream,
        enqueue: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Duration> {
        self.time_by(stream, enqueue, |stream, enqueue| stream.time_commands(enqueue))
    }

    fn time_by(
        self,
        stream: &dyn Stream,
        enqueue: &mut dyn FnMut() -> Result<()>,
        events: impl FnOnce(&dyn Stream, &mut dyn FnMut() -> Result<()>) -> Result<Duration>,
    ) -> Result<Duration> {
        match self {
            Self::Events => events(stream, enqueue),
            Self::ScaledEvents { tick_ns } => {
                let seconds = events(stream, enqueue)?.as_secs_f64() * tick_ns;
                Ok(Duration::try_from_secs_f64(seconds).unwrap_or_default())
            }
            Self::Host => {
                // Flushing and restoring are still in the queue.
                stream.finish()?;
                let started = Instant::now();
                enqueue().and(stream.finish()).map(|()| started.elapsed())
            }
        }
    }

    /// The timer that a cache records for this way of timing.
    pub fn timer(self) -> Timer {
        match self {
            Self::Events => Timer::Events,
            Self::ScaledEvents { .. } => Timer::ScaledEvents,
            Self::Host => Timer::Host,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict on events that give `ticks` for a time in nanoseconds, when the host wakes `delay` after the device.
    fn verdict(delay: f64, ticks: impl Fn(f64) -> f64) -> Calibration {
        Calibration::from_readings(|pause| {
            let least = pause.as_nanos() as f64;
            Reading { ticks: ticks(least + 20e3).floor(), least, most: least + 20e3 + delay }
        })
    }

    #[test]
    fn a_right_clock_is_kept_however_busy_the_host_is() {
        for delay in [0.0, 1e5, 1e7, 1e9] {
            assert_eq!(verdict(delay, |nanos| nanos * 1.001), Calibration::Events);
        }
    }

    #[test]
    fn another_unit_is_converted() {
        for tick in [125.0 / 3.0, 1000.0, 0.5] {
            let Calibration::ScaledEvents { tick_ns } = verdict(1e6, |nanos| nanos / tick) else { panic!("{tick}") };
            assert!((tick_ns / tick - 1.0).abs() < 0.01, "{tick_ns} for {tick}");
        }
    }

    #[test]
    fn stamps_that_tell_no_time_lead_to_the_host() {
        for constant in [0.0, 1.0, 50e3, 1e18] {
            assert_eq!(verdict(1e5, |_| constant), Calibration::Host, "{constant}");
        }
        assert_eq!(verdict(1e5, |nanos| nanos / 1e6), Calibration::Host, "too coarse");
        assert_eq!(verdict(1e8, |nanos| nanos / 40.0), Calibration::Host, "the unit stays unknown");
    }
}
