//! The host's cost of a generated launch, beside raw OpenCL calls on the same queue and buffers.

use ocl::ffi::{clEnqueueNDRangeKernel, clSetKernelArg};
use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::{from_ref, null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;
use tune_runtime::{Buffer, Element, Queue, Result, ocl, tunable};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// It takes `n`, `a` and which of two pairs of buffers to use.
type Launch<'a> = &'a mut dyn FnMut(u32, f32, usize);

const N: u32 = 256;
const A: f32 = 2.0;
const LAUNCHES: usize = 200;
const ROUNDS: usize = 501;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: all the work is the system allocator's.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[tunable(
    opencl = "../../examples/saxpy/kernels/saxpy.cl",
    params(GROUP = [64, 256], PER_ITEM = [1, 2]),
    require(GROUP * PER_ITEM <= 4096),
    workload(n = 1 << 8, a = 2.0),
    workload(n = 1 << 12, a = 2.0),
    workload(n = 1 << 20, a = 2.0),
)]
fn saxpy(queue: &Queue, n: u32, a: f32, #[len(n)] x: &Buffer<f32>, #[len(n)] y: &mut Buffer<f32>) -> Result<()> {
    // SAFETY: the kernel takes these types, reads x[..n] and writes y[..n] only.
    unsafe { launch!(saxpy(n, a, x, y), global = n.div_ceil(PER_ITEM), local = GROUP) }
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Scalars {
    n: u32,
    a: f32,
}

#[tunable(
    opencl = "packed.cl",
    params(GROUP = [64, 256], PER_ITEM = [1, 2]),
    require(GROUP * PER_ITEM <= 4096),
    workload(scalars = Scalars { n: 1 << 8, a: 2.0 }),
    workload(scalars = Scalars { n: 1 << 12, a: 2.0 }),
    workload(scalars = Scalars { n: 1 << 20, a: 2.0 }),
)]
fn packed(
    queue: &Queue,
    scalars: Scalars,
    #[len(scalars.n)] x: &Buffer<f32>,
    #[len(scalars.n)] y: &mut Buffer<f32>,
) -> Result<()> {
    // SAFETY: the kernel takes these types, reads x[..n] and writes y[..n] only.
    unsafe { launch!(packed(scalars, x, y), global = scalars.n.div_ceil(PER_ITEM), local = GROUP) }
}

/// A kernel that is built and launched by hand.
struct Raw {
    queue: ocl::Queue,
    kernel: ocl::core::Kernel,
    /// Two pairs.
    buffers: [ocl::Buffer<f32>; 4],
    group: usize,
    per_item: usize,
}

impl Raw {
    fn build(queue: &ocl::Queue, source: &str, name: &str, group: i64, per_item: i64) -> Outcome<Self> {
        let mut program = ocl::Program::builder();
        program.src(source).cmplr_def("GROUP", group as i32).cmplr_def("PER_ITEM", per_item as i32);
        let program = program.build(&queue.context())?;
        let kernel = ocl::core::create_kernel(&program, name)?;
        let buffer = || ocl::Buffer::builder().queue(queue.clone()).len(N).fill_val(0.0f32).build();
        let (group, per_item) = (group as usize, per_item as usize);
        Ok(Self {
            queue: queue.clone(),
            kernel,
            buffers: [buffer()?, buffer()?, buffer()?, buffer()?],
            group,
            per_item,
        })
    }

    /// # Safety
    /// The kernel must take a `T` at `index`.
    unsafe fn set<T>(&self, index: u32, value: &T) {
        // SAFETY: the kernel is alive, and the caller vouches for the type.
        assert_eq!(unsafe { clSetKernelArg(self.kernel.as_ptr(), index, size_of::<T>(), from_ref(value).cast()) }, 0);
    }

    /// # Safety
    /// The kernel must take the buffers from `first_buffer` on, and stay within them with the scalars that are set.
    unsafe fn launch(&self, first_buffer: u32, n: u32, pair: usize) {
        let (queue, kernel) = (self.queue.as_ptr(), self.kernel.as_ptr());
        let global = (n as usize).div_ceil(self.per_item).next_multiple_of(self.group);
        // SAFETY: all the objects are alive, and the caller vouches for the kernel.
        unsafe {
            self.set(first_buffer, &self.buffers[2 * pair].as_core().as_ptr());
            self.set(first_buffer + 1, &self.buffers[2 * pair + 1].as_core().as_ptr());
            let status = clEnqueueNDRangeKernel(queue, kernel, 1, null(), &global, &self.group, 0, null(), null_mut());
            assert_eq!(status, 0);
        }
    }
}

fn main() -> Outcome<()> {
    let context = ocl::Context::builder().build()?;
    let own = ocl::Queue::new(&context, context.devices()[0], None)?;
    let queue = Queue::from_ocl(&own)?;
    let zeros = || queue.zeros::<f32>(N as usize);
    let (x, mut y) = ([zeros()?, zeros()?], [zeros()?, zeros()?]);

    let chosen = saxpy_tuning::explain(&queue, N, A)?;
    println!("{chosen}");
    let source = include_str!("../../../examples/saxpy/kernels/saxpy.cl");
    let raw = Raw::build(&own, source, "saxpy", chosen.params.group, chosen.params.per_item)?;
    // SAFETY: the kernel takes these types, and `n` is at most the buffers' length.
    let mut by_hand = |n: u32, a: f32, pair| unsafe {
        raw.set(0, &n);
        raw.set(1, &a);
        raw.launch(2, n, pair);
    };
    compare(&own, &mut by_hand, &mut |n, a, pair| saxpy(&queue, n, a, &x[pair], &mut y[pair]).unwrap())?;

    let chosen = packed_tuning::explain(&queue, Scalars { n: N, a: A })?;
    println!("{chosen}");
    let raw = Raw::build(&own, include_str!("../packed.cl"), "packed", chosen.params.group, chosen.params.per_item)?;
    // SAFETY: the kernel takes these types, and `n` is at most the buffers' length.
    let mut by_hand = |n, a, pair| unsafe {
        raw.set(0, &Scalars { n, a });
        raw.launch(1, n, pair);
    };
    compare(&own, &mut by_hand, &mut |n, a, pair| packed(&queue, Scalars { n, a }, &x[pair], &mut y[pair]).unwrap())
}

fn compare(queue: &ocl::Queue, raw: Launch, generated: Launch) -> Outcome<()> {
    time(queue, generated, (1, 2))?;
    time(queue, raw, (1, 2))?;
    for (name, step) in
        [("the same scalars", (0, 1)), ("other scalars each time", (1, 1)), ("other buffers too", (1, 2))]
    {
        let (mut rounds, mut allocations) = (Vec::new(), 0);
        for _ in 0..ROUNDS {
            let ((raw, _), (generated, allocated)) = (time(queue, raw, step)?, time(queue, generated, step)?);
            rounds.push((generated / raw, raw, generated));
            allocations += allocated;
        }
        rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (ratio, raw, generated) = rounds[ROUNDS / 2];
        println!("{name}: raw {raw:.0} ns, generated {generated:.0} ns, ratio {ratio:.3}; {allocations} allocations");
    }
    Ok(())
}

/// The nanoseconds of one launch, and the allocations of all. Each launch's scalars differ from the last by `step`, and
/// so many `pairs` of buffers take turns.
fn time(queue: &ocl::Queue, launch: Launch, (step, pairs): (u32, usize)) -> Outcome<(f64, usize)> {
    // The queue waits on an event meanwhile, so the device's threads do not compete with the host.
    let hold = ocl::Event::user(&queue.context())?;
    drop(queue.enqueue_marker(Some(&hold))?);
    let (before, started) = (ALLOCATIONS.load(Ordering::Relaxed), Instant::now());
    for at in 0..LAUNCHES {
        let less = at as u32 % 8 * step;
        launch(N - less, A - less as f32, at & (pairs - 1));
    }
    let found = (started.elapsed().as_nanos() as f64 / LAUNCHES as f64, ALLOCATIONS.load(Ordering::Relaxed) - before);
    hold.set_complete()?;
    queue.finish()?;
    Ok(found)
}
