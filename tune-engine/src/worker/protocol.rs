//! What the tuner and a worker say to each other over the worker's standard streams.

use crate::tuner::Rejection;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{self, BufRead, Read, Write};
use tune_spec::config::Config;
use tune_spec::expr::Value;
use tune_spec::problem::Problem;

/// Set in a worker's environment.
pub const VARIABLE: &str = "TUNE_WORKER";
/// Begins each message. Kernels and drivers print on the same stream.
const MARK: &str = "\u{1}tune ";

/// Host memory, aligned for any number type.
#[derive(Clone, Default)]
pub struct Bytes {
    words: Vec<u64>,
    len: usize,
}

impl Bytes {
    pub fn zeroed(len: usize) -> Self {
        Self { words: vec![0; len.div_ceil(8)], len }
    }

    pub fn get<T: bytemuck::Pod>(&self) -> &[T] {
        &bytemuck::cast_slice(&self.words)[..self.len / size_of::<T>()]
    }

    pub fn get_mut<T: bytemuck::Pod>(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.len / size_of::<T>()]
    }

    pub fn bytes(&self) -> &[u8] {
        self.get()
    }
}

/// Arguments to run with: a workload's, or those of a probe at another size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    pub args: Vec<Value>,
    /// The workload; `None` for a probe.
    pub workload: Option<usize>,
}

/// What is known about the right output. The written buffers' contents travel beside it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    /// For each written buffer, the bits of the `f64` that is its absolute tolerance.
    pub slack: Vec<u64>,
    /// Whether every element of every `#[out]` buffer of floats was written.
    pub is_complete: bool,
    pub nanos: u64,
}

/// Cases are named by numbers that the tuner chooses.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Open {
        position: usize,
        id: String,
    },
    /// Forgets the last problem.
    Load(Box<Problem>),
    /// Makes a case's data.
    Prepare(usize, Inputs),
    /// Finds the right output with this configuration of the reference, or of the subject if there is none.
    /// Without one, the workload's `expected` files cover all of it.
    Solve(usize, Option<Config>),
    /// Takes the right output as another worker found it.
    Expect(usize, Answer),
    Compile(Config),
    /// Runs once and verifies.
    Check(usize, Config),
    /// Runs this many times and gives the total.
    Time(usize, Config, u32),
    /// Launches once with each of these, and gives the driver's binary if it has one.
    Binary(Config, Vec<Inputs>),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Done,
    Solved(Answer),
    Nanos(u64),
    Rejected(Rejection),
    /// The user's data or reference is at fault, in the file at this path if there is one.
    Mistake(Option<String>, String),
    /// The device cannot do what any candidate needs.
    Unable(String),
}

pub fn send(to: &mut impl Write, message: &impl Serialize, blobs: &[Bytes]) -> io::Result<()> {
    let lengths: Vec<usize> = blobs.iter().map(|blob| blob.len).collect();
    to.write_all(format!("\n{MARK}{}\n", serde_json::to_string(&(message, lengths))?).as_bytes())?;
    blobs.iter().try_for_each(|blob| to.write_all(blob.bytes()))?;
    to.flush()
}

pub fn receive<M: DeserializeOwned>(from: &mut impl BufRead) -> io::Result<(M, Vec<Bytes>)> {
    let mut line = Vec::new();
    while line != MARK.as_bytes() {
        if !line.is_empty() && !line.ends_with(b"\n") {
            from.skip_until(b'\n')?;
        }
        line.clear();
        if from.take(MARK.len() as u64).read_until(b'\n', &mut line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    line.clear();
    from.read_until(b'\n', &mut line)?;
    let mut reader = serde_json::Deserializer::from_slice(&line);
    // The parser has already bounded the depth of expressions, at more than JSON's usual limit.
    reader.disable_recursion_limit();
    let (message, lengths) = <(M, Vec<usize>)>::deserialize(&mut reader)?;
    let blob = |len| {
        let mut blob = Bytes::zeroed(len);
        from.read_exact(blob.get_mut()).map(|()| blob)
    };
    Ok((message, lengths.into_iter().map(blob).collect::<io::Result<_>>()?))
}

#[test]
fn a_message_is_found_among_what_a_kernel_prints() {
    let mut stream = b"x\nprinted with no line break".to_vec();
    let mut blob = Bytes::zeroed(3);
    blob.get_mut().copy_from_slice(b"a\nb");
    send(&mut stream, &"first", &[blob]).unwrap();
    stream.extend(b"12345\n123456\n\xff");
    send(&mut stream, &"second", &[]).unwrap();
    let mut stream = &stream[..];
    let (first, blobs) = receive::<String>(&mut stream).unwrap();
    assert_eq!((&*first, blobs[0].bytes()), ("first", &b"a\nb"[..]));
    assert_eq!(receive::<String>(&mut stream).unwrap().0, "second");
    assert!(receive::<String>(&mut stream).is_err());
}
