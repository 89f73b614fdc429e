//! Reads the committed cache, and with the feature `native` also tunes.

use tune_build::{Config, Mode};

fn main() {
    Config::new().mode(if cfg!(feature = "native") { Mode::Auto } else { Mode::Offline }).run();
}
