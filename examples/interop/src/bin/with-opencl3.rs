//! A program on `opencl3`, which keeps its own queue and buffers.

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::memory::{Buffer, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY, ClMem};
use opencl3::types::CL_BLOCKING;
use std::ptr::null_mut;
use tune_runtime::Queue;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::new(*get_all_devices(CL_DEVICE_TYPE_ALL)?.first().ok_or("there is no OpenCL device")?);
    let context = Context::from_device(&device)?;
    let own_queue = CommandQueue::create_default(&context, 0)?;
    // SAFETY: no memory of the host's is named.
    let buffer = |flags| unsafe { Buffer::<f32>::create(&context, flags, 1000, null_mut()) };
    let (mut x, y) = (buffer(CL_MEM_READ_ONLY)?, buffer(CL_MEM_WRITE_ONLY)?);
    // SAFETY: the call waits while it reads the values.
    unsafe { own_queue.enqueue_write_buffer(&mut x, CL_BLOCKING, 0, &[3.0; 1000], &[]) }?;

    // SAFETY: the handles are live, and all work on the buffers is on this one queue.
    let (queue, input, mut output) = unsafe {
        let queue = Queue::from_raw_opencl(own_queue.get() as usize)?;
        let wrap = |buffer: &Buffer<f32>| tune_runtime::Buffer::<f32>::from_raw(&queue, buffer.get() as usize, 1000);
        let (input, output) = (wrap(&x)?, wrap(&y)?);
        (queue, input, output)
    };
    interop::square(&queue, 1000, &input, &mut output)?;

    let mut host = vec![0.0; 1000];
    // SAFETY: the call waits while it fills `host`.
    unsafe { own_queue.enqueue_read_buffer(&y, CL_BLOCKING, 0, &mut host, &[]) }?;
    assert_eq!(host, [9.0; 1000]);
    println!("squared an opencl3 buffer on {}", queue.device());
    Ok(())
}
