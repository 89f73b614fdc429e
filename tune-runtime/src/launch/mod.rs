//! From a call of a launch function to enqueued work. Start at `entry`.

pub mod ahead;
pub mod bind;
pub mod call;
mod candidates;
mod choose;
pub mod embedded;
pub mod entry;
pub mod explain;
mod offset;
pub mod packed;
pub mod pass;
mod recency;
pub mod record;
mod report;
pub mod scratch;
pub mod state;
pub mod table;
mod variants;
mod verified;
