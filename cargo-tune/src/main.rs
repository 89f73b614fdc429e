//! The `cargo tune` command.

fn main() {}
