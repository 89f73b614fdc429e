//! The tests name their own constants, and `scripts/gpu-check` tunes a copy of this package.

fn main() {
    tune_build::Config::new().mode(tune_build::Mode::Defaults).run();
}
