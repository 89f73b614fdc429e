//! What every part of `tune` agrees on: the launch-plan language, kernel sources, fingerprints and the cache's records.
//!
//! This crate is shared by the macro, the build helper and `cargo tune`, which pin its exact version. Programs do not
//! depend on it, and its items may change in any release.

pub mod cache;
pub mod config;
pub mod eval;
pub mod expr;
pub mod fallback;
pub mod fingerprint;
pub mod function;
pub mod interpret;
pub mod limits;
pub mod nearest;
pub mod parse;
pub mod plan;
pub mod portable;
pub mod problem;
mod show;
pub mod source;
pub mod strategy;
pub mod times;
pub mod types;
