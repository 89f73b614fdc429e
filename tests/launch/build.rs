//! These tests are about launching, so nothing is tuned.

fn main() {
    tune_build::Config::new().mode(tune_build::Mode::Defaults).run();
}
