//! The plain Rust functions that `host(..)` names: their files, and the small program that runs one.

#[cfg(feature = "tuner")]
mod compile;
mod files;
#[cfg(feature = "tuner")]
mod generate;
mod items;
#[cfg(feature = "tuner")]
mod run;
#[cfg(all(test, feature = "tuner"))]
mod tests;
mod tokens;

pub use files::HostSource;
pub(crate) use items::Lookup;
#[cfg(feature = "tuner")]
pub(crate) use run::HostProgram;
#[cfg(feature = "tuner")]
pub use run::compile_all;

/// What goes into every program as text. It is a module here too, so that it is formatted, linted and tested.
#[cfg(test)]
#[allow(dead_code)]
mod program {
    mod exchange;
    mod halves;
    use tune_core::half as __half_format;
}
