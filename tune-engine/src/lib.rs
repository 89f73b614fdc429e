//! Searches a space of kernel configurations.

pub mod search;
pub mod space;
