//! The tuner's policy, against a scripted worker.

mod budgets;
mod evidence;
mod finals;
mod memory;
mod range_ends;
mod ranges;
mod resuming;
mod retries;
mod screening;
mod script;
mod time_limits;
mod trouble;
mod verifying;
