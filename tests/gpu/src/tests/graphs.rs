//! Launches that are captured into a program's own CUDA graph.

use super::open;
use crate::{sum, sum_tuning};
use libloading::Library;
use tune_runtime::{Buffer, ErrorKind, Queue, Result, tunable};

/// Each amount has a program of its own.
#[tunable(
    cuda = source("__global__ void add(unsigned n, unsigned *x) { if (threadIdx.x < n) x[threadIdx.x] += AMOUNT; }"),
    define(AMOUNT = amount),
    require(n <= 32),
    workload(n = 32, amount = 1),
)]
fn add_constant(
    queue: &Queue,
    n: u32,
    amount: u32,
    #[len(n)]
    #[fill(1)]
    x: &mut Buffer<u32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, and stays below n.
    unsafe { launch!(add(n, x), groups = 1, local = 32) }
}

/// Adds the last of `spare` ones to `x[0]`.
#[tunable(
    cuda = source("__global__ void add(const unsigned *ones, unsigned n, unsigned *x) { *x += ones[n - 1]; }"),
    require(spare > 0),
    workload(spare = 32),
)]
fn add_through_scratch(
    queue: &Queue,
    spare: u32,
    #[len(1)]
    #[fill(1)]
    x: &mut Buffer<u32>,
) -> Result<()> {
    let ones = scratch!(u32, spare);
    fill!(ones, 1)?;
    // SAFETY: the kernel takes these types, and reads one element that is there.
    unsafe { launch!(add(ones, spare, x), groups = 1, local = 1) }
}

/// Calls a function of the driver whose parameters are all handles, pointers or flags, and asserts that it succeeds.
macro_rules! driver {
    ($name:ident($($argument:expr),*)) => {
        // SAFETY: each call below has the arguments that `cuda.h` asks for, in registers of the same size.
        unsafe {
            let library = Library::new("libcuda.so.1").unwrap();
            let function = library.get::<unsafe extern "system" fn($(driver!(@ $argument)),*) -> u32>(stringify!($name));
            assert_eq!(function.unwrap()($($argument),*), 0, stringify!($name));
        }
    };
    (@ $argument:expr) => { _ };
}

/// A stream of the program's own, and a queue on it.
struct Program {
    queue: Queue,
    /// It has the stream.
    owner: Queue,
}

struct Graph {
    executable: usize,
    nodes: usize,
}

impl Program {
    fn new() -> Result<Self> {
        let owner = open("cuda")?;
        let (stream, mut context) = (owner.as_raw(), 0usize);
        driver!(cuStreamGetCtx(stream, &raw mut context));
        driver!(cuCtxSetCurrent(context));
        // SAFETY: the stream outlives the queue, and each test keeps what its graphs use.
        Ok(Self { queue: unsafe { Queue::from_raw_cuda(owner.as_raw()) }?, owner })
    }

    fn capture(&self, launches: impl FnOnce() -> Result<()>) -> Result<Graph> {
        /// Other tests' threads go on meanwhile.
        const THREAD_LOCAL: u32 = 1;
        let (stream, mut graph, mut executable, mut nodes) = (self.queue.as_raw(), 0usize, 0usize, 0usize);
        driver!(cuStreamBeginCapture_v2(stream, THREAD_LOCAL));
        let outcome = launches();
        driver!(cuStreamEndCapture(stream, &raw mut graph));
        driver!(cuGraphGetNodes(graph, 0usize, &raw mut nodes));
        driver!(cuGraphInstantiateWithFlags(&raw mut executable, graph, 0u64));
        driver!(cuGraphDestroy(graph));
        outcome.map(|()| Graph { executable, nodes })
    }

    fn replay(&self, graph: &Graph) {
        let (executable, stream) = (graph.executable, self.queue.as_raw());
        driver!(cuGraphLaunch(executable, stream));
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let executable = self.executable;
        driver!(cuGraphExecDestroy(executable));
    }
}

#[track_caller]
fn refused<T>(outcome: Result<T>, why: &str) {
    let error = outcome.map(drop).unwrap_err();
    assert!(error.kind() == ErrorKind::Argument && error.to_string().contains(why), "{error}");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_graph_replays_after_scratch_has_grown_and_other_variants_have_come() -> Result<()> {
    let program = Program::new()?;
    let queue = &program.queue;
    let (mut x, mut total, mut count) = (queue.upload(&[1.0f32; 999])?, queue.zeros(1)?, queue.zeros(2)?);
    sum_tuning::warm_up::<f32>(queue, 999)?;
    add_through_scratch_tuning::warm_up(queue, 4096)?;
    add_constant_tuning::warm_up(queue, 2, 1000)?;
    let graph = program.capture(|| {
        sum(queue, 999, &x, &mut total)?;
        add_through_scratch(queue, 4096, &mut count)?;
        add_constant(queue, 2, 1000, &mut count)
    })?;
    assert_eq!((queue.download(&total)?, queue.download(&count)?), (vec![0.0], vec![0, 0]), "capturing runs nothing");
    program.replay(&graph);
    assert_eq!((queue.download(&total)?, queue.download(&count)?), (vec![999.0], vec![1001, 1000]));

    let mut other = queue.zeros(1)?;
    add_through_scratch(queue, 1 << 20, &mut other)?;
    // These are more than a queue keeps.
    (0..34).try_for_each(|amount| add_constant(queue, 1, amount, &mut other))?;
    queue.write(&mut x, &[2.0; 999])?;
    program.replay(&graph);
    assert_eq!((queue.download(&total)?, queue.download(&count)?), (vec![1998.0], vec![2002, 2000]));
    assert_eq!(queue.download(&other)?, [1 + 33 * 34 / 2]);
    Ok(())
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn what_a_capture_forbids_is_an_error_that_leaves_it_whole() -> Result<()> {
    let program = Program::new()?;
    let (queue, sibling) = (&program.queue, program.queue.sibling()?);
    let (mut x, mut busy, unused) = (queue.zeros(1)?, sibling.zeros(1)?, queue.zeros::<u8>(1)?);
    add_constant_tuning::warm_up(queue, 1, 5)?;
    add_constant_tuning::warm_up(&program.owner, 1, 5)?;
    add_through_scratch_tuning::warm_up(queue, 8)?;
    program.owner.finish()?;
    let graph = program.capture(|| {
        add_constant(queue, 1, 5, &mut x)?;
        refused(add_constant(queue, 1, 6, &mut x), "cannot load its kernel");
        refused(add_constant_tuning::explain(queue, 1, 6), "cannot load its kernel");
        refused(add_through_scratch(queue, 4096, &mut x), "cannot allocate its `scratch!`");
        refused(add_constant(&program.owner, 1, 5, &mut x), "from_raw_cuda");
        refused(add_constant(queue, 1, 5, &mut busy), "call `finish` on the sibling");
        for outcome in [
            add_constant_tuning::warm_up(queue, 1, 5),
            queue.write(&mut x, &[1]),
            queue.download(&x).map(drop),
            queue.download_later(&x).map(drop),
            queue.zeros::<u8>(1).map(drop),
            queue.upload(&[1u8]).map(drop),
            queue.sibling().map(drop),
            queue.time(|| Ok(())).map(drop),
            queue.finish(),
        ] {
            refused(outcome, "while it is captured");
        }
        drop(unused);
        add_constant(queue, 1, 5, &mut x)
    })?;
    program.replay(&graph);
    assert_eq!((graph.nodes, queue.download(&x)?), (2, vec![10]));
    // Nothing of the refusals is remembered.
    add_constant(queue, 1, 6, &mut x)?;
    assert_eq!(queue.download(&x)?, [16]);
    Ok(())
}
