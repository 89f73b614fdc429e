//! Tuning for a program: the calls that it was seen to make, as workloads of its functions and of its dependencies'.
//!
//! The program keeps the [`calls`] and all their results. A dependency's build script finds the program by a variable, and
//! the program finds its [`dependencies`] by asking Cargo. Both then [add the calls](crate::package::Package::add_calls).

mod adding;
pub mod calls;
pub mod dependencies;
#[cfg(all(test, feature = "writer"))]
mod tests;

pub use adding::workloads_of;
