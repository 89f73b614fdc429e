//! What every part of `tune` agrees on.

pub mod strategy;
