//! What a program writes of its launches while `cargo tune record` runs it: one file of lines for each process.

use crate::tuning::Value;
use std::fmt;

/// Changes whenever a line does. The file lasts only as long as the command, so no earlier form is read.
pub const FORMAT: u32 = 1;
/// The launches that one process records. It makes any further ones as usual.
pub const MOST_LAUNCHES: u64 = 2_000_000;
/// The ending that a file is given once a write to it has failed.
pub const FAILED_ENDING: &str = "failed";

/// One line. Functions and queues are numbered from 0 as their lines come, which is before their first launch.
#[derive(Clone, Debug, PartialEq)]
pub enum Line<'a> {
    /// The first.
    Process {
        /// The [`FORMAT`] of the rest.
        format: u32,
        /// The folder of the package that Cargo ran.
        program: &'a str,
    },
    /// A function with one choice of its types.
    Function {
        /// Its name in the cache.
        name: &'a str,
        /// Their names, with commas between.
        types: &'a str,
        /// The folder of its package.
        root: &'a str,
    },
    /// A queue, with the name of its device.
    Queue(&'a str),
    /// A call.
    Launch(Launch),
    /// The last, if there were more than [`MOST_LAUNCHES`].
    Full,
}

/// A call that was enqueued.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    /// The function's number.
    pub function: usize,
    /// The queue's number.
    pub queue: usize,
    /// When it was done, in nanoseconds since 1970.
    pub end: u64,
    /// The device's nanoseconds; `None` if it was captured into a graph, and so has not run.
    pub time: Option<u64>,
    /// A bit for each of the first 64 buffers that other launches had pushed out of the device's cache.
    pub uncached: u64,
    /// One for each argument of the parsed function.
    pub arguments: Vec<Value>,
}

impl fmt::Display for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Process { format, program } => write!(f, "process {format} {program}"),
            Self::Function { name, types, root } => write!(f, "function {name} {types} {root}"),
            Self::Queue(device) => write!(f, "queue {device}"),
            Self::Launch(Launch { function, queue, end, time, uncached, arguments }) => {
                let time = time.map(|time| time.to_string()).unwrap_or_default();
                write!(f, "launch {function} {queue} {end} {time} {uncached}")?;
                arguments.iter().try_for_each(|value| write!(f, " {value}"))
            }
            Self::Full => f.write_str("full "),
        }
    }
}

impl<'a> Line<'a> {
    /// The line with this text, if it is one.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (kind, rest) = text.split_once(' ')?;
        Some(match kind {
            "process" => {
                let (format, program) = rest.split_once(' ')?;
                Self::Process { format: format.parse().ok()?, program }
            }
            "function" => {
                let mut words = rest.splitn(3, ' ');
                Self::Function { name: words.next()?, types: words.next()?, root: words.next()? }
            }
            "queue" => Self::Queue(rest),
            "launch" => {
                let mut words = rest.split(' ');
                Self::Launch(Launch {
                    function: words.next()?.parse().ok()?,
                    queue: words.next()?.parse().ok()?,
                    end: words.next()?.parse().ok()?,
                    time: words.next()?.parse().ok(),
                    uncached: words.next()?.parse().ok()?,
                    arguments: words.map(value).collect::<Option<_>>()?,
                })
            }
            "full" => Self::Full,
            _ => return None,
        })
    }
}

fn value(text: &str) -> Option<Value> {
    Value::parse_integer(text).or(text.parse().ok().map(Value::Bool)).or(text.parse().ok().map(Value::Float))
}

#[test]
fn a_line_reads_back_as_it_was_written() {
    let floats = [2.0, -0.1, 1e300, f64::NEG_INFINITY].map(Value::Float);
    let arguments = [&floats[..], &[Value::Int(-2), Value::Large(u64::MAX), Value::Bool(false)]].concat();
    let launch = Launch { function: 3, queue: 1, end: u64::MAX, time: Some(0), uncached: 5, arguments };
    for line in [
        Line::Process { format: FORMAT, program: "/a folder/é" },
        Line::Function { name: "scale", types: "", root: "C:\\a b" },
        Line::Function { name: "scale", types: "f32,u8", root: "" },
        Line::Queue("a device"),
        Line::Launch(launch.clone()),
        Line::Launch(Launch { time: None, arguments: Vec::new(), ..launch }),
        Line::Full,
    ] {
        assert_eq!(Line::parse(&line.to_string()), Some(line));
    }
    assert_eq!(["", "launch 1 2", "launch 0 0 0 0 0 x", "other 1"].map(Line::parse), [None, None, None, None]);
}
