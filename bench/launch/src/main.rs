//! The host's cost of a generated launch, beside raw OpenCL calls on the same queue and buffers.

use ocl::ffi::{clEnqueueNDRangeKernel, clSetKernelArg};
use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::{from_ref, null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;
use tune_runtime::{Buffer, Queue, Result, ocl, tunable};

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

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (n, a) = (256u32, 2.0f32);
    let context = ocl::Context::builder().build()?;
    let own = ocl::Queue::new(&context, context.devices()[0], None)?;
    let queue = Queue::from_ocl(&own)?;
    let (x, mut y) = (queue.zeros::<f32>(n as usize)?, queue.zeros::<f32>(n as usize)?);
    let chosen = saxpy_tuning::explain(&queue, n, a)?;
    println!("{chosen}");

    let saxpy_tuning::Params { group, per_item } = chosen.params;
    let mut program = ocl::Program::builder();
    program.src(include_str!("../../../examples/saxpy/kernels/saxpy.cl"));
    let program = program.cmplr_def("GROUP", group as i32).cmplr_def("PER_ITEM", per_item as i32).build(&context)?;
    let kernel = ocl::core::create_kernel(&program, "saxpy")?;
    let buffer = || ocl::Buffer::builder().queue(own.clone()).len(n).fill_val(0.0f32).build();
    let buffers = [buffer()?, buffer()?];
    let (kernel, memory) = (kernel.as_ptr(), buffers.each_ref().map(|buffer| buffer.as_core().as_ptr()));
    let local = group as usize;
    // SAFETY: the kernel takes these types and stays within the buffers, and all the objects outlive the calls.
    let mut raw = |n: u32, a: f32| unsafe {
        let global = (n as usize).div_ceil(per_item as usize).next_multiple_of(local);
        let set = clSetKernelArg(kernel, 0, 4, from_ref(&n).cast())
            | clSetKernelArg(kernel, 1, 4, from_ref(&a).cast())
            | clSetKernelArg(kernel, 2, size_of::<usize>(), from_ref(&memory[0]).cast())
            | clSetKernelArg(kernel, 3, size_of::<usize>(), from_ref(&memory[1]).cast());
        assert_eq!(
            set | clEnqueueNDRangeKernel(own.as_ptr(), kernel, 1, null(), &global, &local, 0, null(), null_mut()),
            0
        );
    };
    let mut generated = |n, a| saxpy(&queue, n, a, &x, &mut y).unwrap();

    // The queue waits on an event while launches are timed, so the device's threads do not compete with the host.
    let time = |launch: &mut dyn FnMut(u32, f32), step: u32| -> Result<(f64, usize), Box<dyn std::error::Error>> {
        let hold = ocl::Event::user(&context)?;
        drop(own.enqueue_marker(Some(&hold))?);
        let (before, started) = (ALLOCATIONS.load(Ordering::Relaxed), Instant::now());
        (0..LAUNCHES as u32).map(|at| at % 8 * step).for_each(|less| launch(n - less, a - less as f32));
        let found =
            (started.elapsed().as_nanos() as f64 / LAUNCHES as f64, ALLOCATIONS.load(Ordering::Relaxed) - before);
        hold.set_complete()?;
        own.finish()?;
        Ok(found)
    };
    time(&mut generated, 1)?;
    time(&mut raw, 1)?;
    for (name, step) in [("the same scalars", 0), ("other scalars each time", 1)] {
        let (mut rounds, mut allocations) = (Vec::new(), 0);
        for _ in 0..ROUNDS {
            let ((raw, _), (generated, allocated)) = (time(&mut raw, step)?, time(&mut generated, step)?);
            rounds.push((generated / raw, raw, generated));
            allocations += allocated;
        }
        rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (ratio, raw, generated) = rounds[ROUNDS / 2];
        println!("{name}: raw {raw:.0} ns, generated {generated:.0} ns, ratio {ratio:.3}; {allocations} allocations");
    }
    Ok(())
}
