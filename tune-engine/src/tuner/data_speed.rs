//! How fast this machine makes a case's data, sends it to a worker and looks through its right output. That differs
//! tenfold between an unoptimised build script and `cargo tune`, so it is measured.

use std::time::Duration;

/// Fixed costs hide the speed in a case with less data, so such a case is taken to have had this much.
const LEAST_BYTES: u64 = 64 << 10;

/// The speed on the largest case so far, which has the least share of fixed costs.
#[derive(Clone, Copy, Default)]
pub struct DataSpeed {
    bytes: u64,
    time: Duration,
}

impl DataSpeed {
    /// Takes in a case of this many `bytes`, whose data took `time`.
    pub fn add(&mut self, bytes: u64, time: Duration) {
        let bytes = bytes.max(LEAST_BYTES);
        // A disturbance only ever makes it slower.
        if bytes > self.bytes || bytes == self.bytes && time < self.time {
            *self = Self { bytes, time };
        }
    }

    /// The seconds to expect for a case of this many `bytes`; none before any was measured.
    pub fn seconds(&self, bytes: u64) -> f64 {
        self.time.as_secs_f64() * bytes as f64 / self.bytes.max(1) as f64
    }
}
