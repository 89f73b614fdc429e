//! Reads the committed results. `cargo tune` makes them, so the build needs no tuner and no device.

use tune_build::{Config, Mode};

fn main() {
    Config::new().mode(Mode::Offline).run();
}
