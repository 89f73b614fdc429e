//! From a cache to what a device launches.
//!
//! [`Table`] is the one way there. A build writes it into the program, and `cargo tune` asks it what to verify, time,
//! show and export. It is made of the [rows](rank) that each group of devices gets, less what is [banned](bans).

pub mod bans;
pub mod fallback;
mod last_resort;
pub mod rank;
mod table;
pub mod variants;

pub use last_resort::last_resort;
pub use table::{Launch, Table};
