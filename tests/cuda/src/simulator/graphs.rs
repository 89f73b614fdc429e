//! Captures, their rules, and replays.

use super::calls::{cause, cu, get, load, page_locked, pooled, set, two_streams, zero};
use crate::process::{in_process, on_simulator};
use std::ptr::null_mut;
use std::sync::Arc;
use tune_runtime::cudarc::driver::sys::CUresult::{self, *};
use tune_runtime::cudarc::driver::sys::CUstreamCaptureMode::*;
use tune_runtime::cudarc::driver::sys::CUstreamCaptureStatus::*;
use tune_runtime::cudarc::driver::sys::{CUfunction, CUgraphInstantiate_flags};
use tune_runtime::cudarc::driver::{CudaGraph, CudaStream};

/// Adds its second argument to the byte at its first.
const ADD: &str = ".version 8.0\n.target sm_90\n.address_size 64
    .visible .entry k(.param .u64 p, .param .u16 n) {
        .reg .b64 %a; .reg .b16 %x, %n;
        ld.param.u64 %a, [p]; ld.param.u16 %n, [n]; ld.global.u8 %x, [%a]; add.u16 %x, %x, %n; st.global.u8 [%a], %x; ret;
    }";

fn add(stream: &CudaStream, kernel: CUfunction, mut byte: u64, mut more: u16) {
    let mut arguments = [(&raw mut byte).cast(), (&raw mut more).cast()];
    cu!(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream.cu_stream(), arguments.as_mut_ptr(), null_mut())).unwrap();
}

fn end(stream: &Arc<CudaStream>) -> Result<CudaGraph, CUresult> {
    stream.end_capture(CUgraphInstantiate_flags(0)).map(Option::unwrap).map_err(|error| error.0)
}

fn capture(stream: &Arc<CudaStream>, work: impl FnOnce()) -> Result<CudaGraph, CUresult> {
    stream.begin_capture(CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
    work();
    end(stream)
}

#[test]
fn a_graph_does_at_each_launch_what_was_captured() {
    on_simulator(&[], || {
        let (_context, [stream, side]) = two_streams();
        let ((_, kernel), sum, copy) = (load(ADD), zero(), zero());
        let graph = capture(&stream, || {
            add(&stream, kernel, sum, 2);
            side.join(&stream).unwrap();
            assert_eq!(side.capture_status(), Ok(CU_STREAM_CAPTURE_STATUS_ACTIVE));
            add(&side, kernel, sum, 3);
            stream.join(&side).unwrap();
            cu!(cuMemcpyDtoDAsync_v2(copy, sum, 1, stream.cu_stream())).unwrap();
        });
        let (graph, mut count) = (graph.unwrap(), 0);
        cu!(cuGraphGetNodes(graph.cu_graph(), null_mut(), &mut count)).unwrap();
        assert_eq!((count, get(&stream, sum)), (3, Ok(0)));
        (0..2).for_each(|_| graph.launch().unwrap());
        drop(graph);
        assert_eq!((get(&side, copy), get(&stream, copy)), (Ok(0), Ok(10)));

        let unjoined = capture(&stream, || side.join(&stream).map(|()| set(&side, sum)).unwrap());
        assert_eq!(unjoined.err(), Some(CUDA_ERROR_STREAM_CAPTURE_UNJOINED));
    });
}

#[test]
fn what_a_capture_forbids_fails_and_invalidates_it() {
    on_simulator(&[], || {
        let (context, [stream, other]) = two_streams();
        let (own, byte, pooled, (module, _)) = (stream.cu_stream(), zero(), pooled(&stream), load(ADD));
        let outside = other.record_event(None).unwrap();
        let unsupported = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
        let mistakes: [(&dyn Fn() -> Result<(), CUresult>, _); _] = [
            (&|| cu!(cuStreamSynchronize(own)), unsupported),
            (&|| cu!(cuStreamSynchronize(other.cu_stream())), unsupported),
            (&|| cu!(cuStreamQuery(own)), unsupported),
            (&|| cu!(cuCtxSynchronize()), unsupported),
            (&|| cu!(cuEventQuery(outside.cu_event())), unsupported),
            (&|| cu!(cuMemAlloc_v2(&mut 0, 1)), unsupported),
            (&|| cu!(cuMemFree_v2(byte)), unsupported),
            (&|| cu!(cuMemHostAlloc(&mut null_mut(), 1, 0)), unsupported),
            (&|| cu!(cuModuleUnload(module)), unsupported),
            (&|| cu!(cuMemFreeAsync(pooled, own)), CUDA_ERROR_INVALID_VALUE),
            (&|| cu!(cuMemAllocAsync(&mut 0, 1, own)), CUDA_ERROR_NOT_SUPPORTED),
            (&|| get(&stream, byte).map(drop), CUDA_ERROR_NOT_SUPPORTED),
            (&|| cu!(cuStreamWaitEvent(own, outside.cu_event(), 0)), CUDA_ERROR_STREAM_CAPTURE_ISOLATION),
            (&|| stream.record_event(None).unwrap().synchronize().map_err(|it| it.0), CUDA_ERROR_CAPTURED_EVENT),
        ];
        for (number, (mistake, status)) in mistakes.into_iter().enumerate() {
            let ended = capture(&stream, || {
                assert_eq!(mistake(), Err(status), "{number}");
                assert_eq!(stream.capture_status(), Ok(CU_STREAM_CAPTURE_STATUS_INVALIDATED));
                assert_eq!(cu!(cuMemsetD8Async(byte, 1, 1, own)), Err(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED));
            });
            assert_eq!(ended.err(), Some(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED));
        }
        assert_eq!(get(&stream, byte), Ok(0));

        assert_eq!(cu!(cuStreamBeginCapture_v2(null_mut(), CU_STREAM_CAPTURE_MODE_GLOBAL)), Err(unsupported));
        let implicit = || assert_eq!(cu!(cuMemsetD8_v2(byte, 1, 1)), Err(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT));
        assert!(capture(&context.per_thread_stream(), implicit).is_err());

        let allocates = || context.bind_to_thread().is_ok() && cu!(cuMemAlloc_v2(&mut 0, 1)).is_ok();
        for (mode, here, elsewhere) in [
            (CU_STREAM_CAPTURE_MODE_GLOBAL, false, false),
            (CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, false, true),
            (CU_STREAM_CAPTURE_MODE_RELAXED, true, true),
        ] {
            stream.begin_capture(mode).unwrap();
            assert_eq!(std::thread::scope(|scope| scope.spawn(allocates).join().unwrap()), elsewhere);
            assert_eq!((allocates(), end(&stream).is_ok()), (here, here));
        }
    });
}

#[test]
fn a_replay_of_what_is_gone_is_a_fault() {
    for (gone, says) in
        [("memory", "in no allocation"), ("module", "was unloaded"), ("host", "page-locked memory that")]
    {
        in_process(gone, &[], || {
            let (_context, [stream, _]) = two_streams();
            let ((module, kernel), byte, host) = (load(ADD), zero(), page_locked());
            let graph = capture(&stream, || {
                add(&stream, kernel, byte, 1);
                cu!(cuMemcpyDtoHAsync_v2(host, byte, 1, stream.cu_stream())).unwrap();
            });
            let replay = || graph.as_ref().unwrap().launch().and_then(|()| stream.synchronize());
            replay().unwrap();
            let freed = match gone {
                "memory" => cu!(cuMemFree_v2(byte)),
                "module" => cu!(cuModuleUnload(module)),
                _ => cu!(cuMemFreeHost(host)),
            };
            let cause = freed.map(|()| cause(replay().unwrap_err().0)).unwrap();
            assert!(cause.contains(says), "{cause}");
        });
    }
}
