//! The `cargo tune` command.

mod commands {
    pub(crate) mod doctor;
}

fn main() {
    print!("{}", commands::doctor::libraries(false));
}
