//! The flags of `cargo run`, which `record` passes on. Those that choose a package belong to every command.

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use std::ffi::OsString;

/// Each flag's name, its letter, and the name of its value if it takes one.
const FLAGS: [(&str, Option<char>, Option<&str>); 18] = [
    ("bin", None, Some("NAME")),
    ("example", None, Some("NAME")),
    ("features", Some('F'), Some("FEATURES")),
    ("all-features", None, None),
    ("no-default-features", None, None),
    ("release", Some('r'), None),
    ("profile", None, Some("NAME")),
    ("target", None, Some("TRIPLE")),
    ("target-dir", None, Some("DIR")),
    ("jobs", Some('j'), Some("N")),
    ("keep-going", None, None),
    ("ignore-rust-version", None, None),
    ("timings", None, None),
    ("message-format", None, Some("FORMAT")),
    ("config", None, Some("KEY=VALUE")),
    ("locked", None, None),
    ("offline", None, None),
    ("frozen", None, None),
];

/// Those that were given, as Cargo takes them.
#[derive(Default)]
pub(super) struct RunFlags(pub(super) Vec<OsString>);

impl clap::Args for RunFlags {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.map(|(name, letter, value)| {
            let flag = Arg::new(name).long(name).short(letter).help_heading("As for `cargo run`");
            match value {
                Some(value) => flag.value_name(value).value_parser(value_parser!(OsString)).action(ArgAction::Append),
                None => flag.action(ArgAction::SetTrue),
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for RunFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut words = Vec::new();
        for (name, _, value) in FLAGS {
            let flag = || OsString::from(format!("--{name}"));
            match value {
                Some(_) => {
                    words.extend(matches.get_many(name).into_iter().flatten().cloned().flat_map(|it| [flag(), it]))
                }
                None => words.extend(matches.get_flag(name).then(flag)),
            }
        }
        Ok(Self(words))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
