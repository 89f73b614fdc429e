//! From a call of a launch function to enqueued work.

pub mod call;
mod choose;
pub mod embedded;
pub mod explain;
mod last_resort;
pub mod ops;
pub mod run;
pub mod table;
