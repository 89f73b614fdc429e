//! What tuning tells a launch: the *rows* to choose among, and what must not be launched.
//!
//! A build writes these records into the program. `cargo tune` makes the same ones in memory, and both get the
//! configurations for a call from [`Order`].

mod limit;
mod order;
mod records;
mod walk;

pub use limit::{Is, Limit, Relation, Test, tested_value};
pub use order::{CallValues, Choice, LOG_TERMS, Order, OrderedWorkload, RowPlace};
pub use records::{Axis, Ban, Banned, Bans, Choices, DEFAULT, Group, Only, RegionRows, Verified, WorkloadRows};
pub use walk::Walk;
