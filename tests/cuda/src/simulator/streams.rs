//! Streams are asynchronous, and their clocks count work.

use crate::kernel::{Kernel, ONE, enqueue};
use crate::process::on_simulator;
use std::sync::Arc;
use tune_runtime::cudarc::driver::sys::CUresult;
use tune_runtime::cudarc::driver::{CudaContext, CudaStream, result};
use tune_runtime::driver::{Launch, Operand};

/// A byte of the device's that is 0.
fn zero() -> u64 {
    // SAFETY: the simulator checks each use.
    unsafe { result::malloc_sync(1).inspect(|byte| result::memcpy_htod_sync(*byte, &[0u8]).unwrap()) }.unwrap()
}

fn set(stream: &CudaStream, byte: u64) {
    // SAFETY: as above.
    unsafe { result::memset_d8_async(byte, 1, 1, stream.cu_stream()) }.unwrap();
}

fn get(stream: &CudaStream, byte: u64) -> Result<u8, CUresult> {
    let mut value = [9];
    // SAFETY: as above, and a copy to ordinary memory is done when the call returns.
    unsafe { result::memcpy_dtoh_async(&mut value, byte, stream.cu_stream()) }
        .map(|()| value[0])
        .map_err(|error| error.0)
}

fn two_streams() -> (Arc<CudaContext>, [Arc<CudaStream>; 2]) {
    let context = CudaContext::new(0).unwrap();
    let streams = [(); 2].map(|()| context.new_stream().unwrap());
    (context, streams)
}

#[test]
fn a_missing_wait_for_another_stream_shows() {
    on_simulator(&[], || {
        let (context, [writer, reader]) = two_streams();
        let byte = zero();
        set(&writer, byte);
        let written = writer.record_event(None).unwrap();
        assert_eq!((get(&reader, byte), get(&context.default_stream(), byte)), (Ok(0), Ok(0)));
        assert!(!written.is_complete());
        reader.wait(&written).unwrap();
        assert_eq!(get(&reader, byte), Ok(1));

        // Only the legacy stream waits for the per-thread one without being told.
        let byte = zero();
        set(&context.per_thread_stream(), byte);
        assert_eq!((get(&reader, byte), get(&context.default_stream(), byte)), (Ok(0), Ok(1)));

        // SAFETY: the simulator checks each use.
        let unready = unsafe { result::malloc_async(writer.cu_stream(), 1) }.unwrap();
        assert_eq!(get(&reader, unready), Err(CUresult::CUDA_ERROR_ILLEGAL_ADDRESS));
    });
}

#[test]
fn a_missing_wait_on_the_host_shows_in_page_locked_memory() {
    on_simulator(&[], || {
        let (_context, [stream, _]) = two_streams();
        // SAFETY: the byte is never freed, and the simulator touches it only within calls on this thread.
        unsafe {
            let (host, byte) = (result::malloc_host(1, 0).unwrap().cast::<u8>(), zero());
            host.write_volatile(5);
            result::memcpy_dtoh_async(std::slice::from_raw_parts_mut(host, 1), byte, stream.cu_stream()).unwrap();
            assert_eq!(host.read_volatile(), 5);
            stream.synchronize().unwrap();
            assert_eq!(host.read_volatile(), 0);
        }
    });
}

#[test]
fn the_clock_counts_instructions_and_traffic_and_repeats_itself() {
    on_simulator(&[], || {
        let nanos = |body: &str, blocks: i64| {
            let mut kernel =
                Kernel::new(&format!("__global__ void k(volatile int *p) {{ int t = threadIdx.x; {body} }}"));
            let memory = kernel.upload(&[0; 1024]);
            let launch = Launch { operands: &[Operand::Buffer(memory.handle())], extent: &[blocks], ..ONE };
            let mut run = || {
                enqueue(&kernel.device, &*kernel.stream, &mut *kernel.program, &launch).unwrap();
                Ok(())
            };
            kernel.stream.time(&mut run).unwrap().as_nanos()
        };
        let near = "for (int i = 0; i < 100; i++) p[t] += i;";
        let base = nanos(near, 1);
        assert_eq!([nanos(near, 1), nanos(near, 4)], [base; 2], "four multiprocessors take a block each");
        assert!((19 * base / 10..2 * base).contains(&nanos(near, 8)));
        assert!(nanos("for (int i = 0; i < 100; i++) p[32 * t] += i;", 1) > 3 * base);
    });
}
