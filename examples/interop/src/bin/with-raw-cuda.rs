//! A program that holds raw device addresses, works on the per-thread stream, and replays a graph. It calls the driver
//! itself, through cudarc's bare bindings.

use std::ptr::null_mut;
use tune_runtime::cudarc::driver::{result, sys};
use tune_runtime::{Buffer, Device, Queue};

/// `CU_STREAM_PER_THREAD`.
const STREAM: sys::CUstream = 2 as _;
const N: usize = 1000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // cudarc panics where there is no driver; this is an error there.
    Device::find("cuda")?;
    let mut host = vec![0.0f32; N];
    // SAFETY: the context is current until the program ends. The memory has room for both buffers, and all work on it is on
    // one stream. The graph is destroyed before them, and they are dropped before the memory is freed.
    unsafe {
        result::ctx::set_current(result::primary_ctx::retain(result::device::get(0)?)?)?;
        let x = result::malloc_sync(2 * size_of::<[f32; N]>())?;
        let y = x + size_of::<[f32; N]>() as u64;

        let queue = Queue::from_raw_cuda(STREAM as usize)?;
        let input = Buffer::<f32>::from_raw(&queue, x as usize, N)?;
        let mut output = Buffer::<f32>::from_raw(&queue, y as usize, N)?;

        interop::square_tuning::warm_up(&queue, N as u32)?;
        result::stream::begin_capture(STREAM, sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        interop::square(&queue, N as u32, &input, &mut output)?;
        let (graph, mut executable) = (result::stream::end_capture(STREAM)?, null_mut());
        sys::cuGraphInstantiateWithFlags(&mut executable, graph, 0).result()?;

        for value in [3.0f32, 4.0] {
            result::memcpy_htod_async(x, &[value; N], STREAM)?;
            result::graph::launch(executable, STREAM)?;
            result::memcpy_dtoh_async(&mut host, y, STREAM)?;
            result::stream::synchronize(STREAM)?;
            assert_eq!(host, [value * value; N]);
        }
        println!("squared at a raw address, in a graph, on {}", queue.device());

        result::graph::exec_destroy(executable)?;
        result::graph::destroy(graph)?;
        drop((input, output));
        result::free_sync(x)?;
    }
    Ok(())
}
