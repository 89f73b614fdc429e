//! A program that already has its own cudarc stream and buffers.

use tune_runtime::cudarc::driver::CudaContext;
use tune_runtime::{Device, Queue};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // cudarc panics where there is no driver; this is an error there.
    Device::find("cuda")?;
    let stream = CudaContext::new(0)?.default_stream();
    let (x, mut y) = (stream.clone_htod(&[3.0f32; 1000])?, stream.alloc_zeros::<f32>(1000)?);

    let queue = Queue::from_cudarc(&stream)?;
    interop::square(&queue, 1000, &x, &mut y)?;

    assert_eq!(stream.clone_dtoh(&y)?, [9.0; 1000]);
    println!("squared a CudaSlice on {}", queue.device());
    Ok(())
}
