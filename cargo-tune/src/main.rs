//! The `cargo tune` command.

mod commands;
mod formats;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo")]
enum Cargo {
    #[command(subcommand)]
    Tune(Command),
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the libraries found or missing
    Doctor,
    Replay(commands::replay::Args),
    Space(commands::space::Args),
}

fn main() -> ExitCode {
    let Cargo::Tune(command) = Cargo::parse();
    let result = match command {
        Command::Doctor => {
            print!("{}", commands::doctor::libraries(false));
            Ok(())
        }
        Command::Replay(args) => commands::replay::run(args),
        Command::Space(args) => commands::space::run(args),
    };
    result.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
