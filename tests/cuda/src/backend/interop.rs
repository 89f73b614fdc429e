//! Living beside a program that uses CUDA itself.

use super::one_buffer;
use crate::kernel::{Kernel, ONE, enqueue};
use crate::process::{in_process, logged, on_simulator};
use std::ptr::null_mut;
use std::thread;
use tune_runtime::__private::Source;
use tune_runtime::cudarc::driver::{CudaContext, result, sys};
use tune_runtime::driver::{Launch, Operand, Slot};
use tune_runtime::{Device, ErrorKind, Queue};

#[test]
fn a_programs_own_stream_and_buffers_are_used_as_they_are() {
    on_simulator(&[], || {
        let context = CudaContext::new(0).unwrap();
        for stream in [context.default_stream(), context.per_thread_stream(), context.new_stream().unwrap()] {
            let queue = Queue::from_cudarc(&stream).unwrap();
            let mut own = stream.clone_htod(&[1.0f32, 2.0, 3.0]).unwrap();
            queue.write(&mut own.slice_mut(1..), &[5.0]).unwrap();
            assert_eq!(stream.clone_dtoh(&own).unwrap(), [1.0, 5.0, 3.0]);
            assert_eq!(queue.download(&own.slice(1..)).unwrap(), [5.0, 3.0]);
            assert_eq!(own.slice(1..).view().handle.0, own.view().handle.0 + 4);

            let refusal = one_buffer::launch(&queue, own.slice(1..)).unwrap_err();
            assert!(
                refusal.kind() == ErrorKind::Argument && refusal.to_string().contains("4 bytes past a multiple of 16")
            );
            assert!(one_buffer::launch(&queue, own.slice(..)).unwrap_err().to_string().contains("has no kernel"));

            let foreign = context.new_stream().unwrap().alloc_zeros::<f32>(3).unwrap();
            assert!(queue.download(&foreign).unwrap_err().to_string().contains("another queue"));
        }
    });
}

#[test]
fn a_queue_on_the_per_thread_stream_belongs_to_its_thread() {
    on_simulator(&[], || {
        let stream = CudaContext::new(0).unwrap().per_thread_stream();
        let queue = Queue::from_cudarc(&stream).unwrap();
        let (kept, waiting) = (queue.upload(&[7u32]).unwrap(), queue.zeros::<u32>(9).unwrap());
        let elsewhere = || {
            for error in
                [queue.download(&kept).unwrap_err(), queue.zeros::<u8>(1).unwrap_err(), queue.finish().unwrap_err()]
            {
                assert!(error.kind() == ErrorKind::Argument && error.to_string().contains("another thread"), "{error}");
            }
            let own = Queue::from_cudarc(&stream).unwrap();
            assert!(own.download(&kept).unwrap_err().to_string().contains("another queue"));
            // The fill is still on the first thread's stream, and would fault in memory that was freed on this one's.
            logged();
            drop(waiting);
            assert_eq!(logged(), ["free"]);
            own.finish().unwrap();
        };
        thread::scope(|scope| _ = scope.spawn(elsewhere));
        assert_eq!(queue.download(&kept).unwrap(), [7]);
    });
}

#[test]
fn the_threads_current_context_is_left_as_it_was() {
    for case in ["none", "another"] {
        in_process(case, &[], || {
            result::init().unwrap();
            if case == "another" {
                type Create = unsafe extern "C" fn(*mut sys::CUcontext, u32, sys::CUdevice) -> u32;
                // SAFETY: that is its type in `cuda.h`. cudarc has it only for some versions.
                assert_eq!(unsafe { sys::culib().get::<Create>("cuCtxCreate_v2").unwrap()(&mut null_mut(), 0, 0) }, 0);
            }
            let before = result::ctx::get_current().unwrap();
            assert_eq!(before.is_some(), case == "another");
            let after = |step| assert_eq!(result::ctx::get_current().unwrap(), before, "after {step}");

            let queue = Queue::on(&Device::find("cuda").unwrap()).unwrap();
            after("opening");
            assert_eq!(queue.download(&queue.zeros::<u64>(2).unwrap()).unwrap(), [0; 2]);
            queue.zeros::<u8>(1 << 40).unwrap_err();
            after("using memory");
            let mut kernel = Kernel::new("__constant__ int c; __global__ void k(int *p) { *p = c; }");
            after("compiling");
            let memory = kernel.upload(&[0]);
            let (operands, symbols) =
                (&[Operand::Buffer(memory.handle())], &[("c", Slot { handle: memory.handle(), bytes: 4 })]);
            let launch = Launch { operands, symbols, shared: Some(64 << 10), ..ONE };
            let mut timed = || {
                enqueue(&kernel.device, &*kernel.stream, &mut *kernel.program, &launch).unwrap();
                after("launching");
                Ok(())
            };
            kernel.stream.time(&mut timed).unwrap();
            after("timing");
            drop((memory, kernel, queue));
            after("dropping");
        });
    }
}
