//! Captures and graphs.

use super::{Out, export, give};
use crate::driver::{Handle, Mode, exchange_mode};
use crate::error::{Error, Result, Status};
use std::ffi::c_uint;

/// The flags of an instance that change nothing here: to free its allocations at a launch, and to use priorities.
const IDLE_FLAGS: u64 = 1 | 8;

/// Values of `CUstreamCaptureStatus`.
const NOT_CAPTURING: c_uint = 0;
const ACTIVE: c_uint = 1;
const INVALIDATED: c_uint = 2;

fn mode(number: c_uint) -> Result<Mode> {
    let known = [Mode::Global, Mode::ThreadLocal, Mode::Relaxed].into_iter().find(|mode| *mode as c_uint == number);
    known.ok_or_else(|| Status::InvalidValue.because("there is no such mode of capture"))
}

export! { driver;
    cuStreamBeginCapture_v2(stream: Handle, number: c_uint) => driver.begin_capture(stream, mode(number)?);
    cuStreamEndCapture(stream: Handle, graph: Out<Handle>) => {
        let ended = driver.end_capture(stream);
        let given = give(graph, *ended.as_ref().unwrap_or(&0));
        ended.and(given)
    };
    cuStreamIsCapturing(stream: Handle, status: Out<c_uint>) => {
        let capture = driver.capture_of(stream)?;
        give(status, capture.map_or(NOT_CAPTURING, |it| if it.mistake.is_some() { INVALIDATED } else { ACTIVE }))
    };
    cuThreadExchangeStreamCaptureMode(number: Option<&mut c_uint>) => {
        let number = number.ok_or_else(|| Status::InvalidValue.because("the pointer to a mode is null"))?;
        mode(*number).map(|mode| *number = exchange_mode(mode) as c_uint)
    };

    cuGraphGetNodes(graph: Handle, nodes: usize, count: Out<usize>) => match nodes {
        0 => give(count, driver.count_nodes(graph)?),
        _ => Err(Error::lacks("handles for a graph's nodes")),
    };
    cuGraphDestroy(graph: Handle) => driver.destroy_graph(graph);
    cuGraphInstantiateWithFlags(executable: Out<Handle>, graph: Handle, flags: u64) => match flags & !IDLE_FLAGS {
        0 => give(executable, driver.instantiate(graph)?),
        other => Err(Error::lacks(format_args!("the flags {other:#x} of a graph's instance"))),
    };
    cuGraphUpload(executable: Handle, stream: Handle) => driver.executable(executable).map(drop).and(driver.end_of(stream).map(drop));
    cuGraphLaunch(executable: Handle, stream: Handle) => driver.launch_graph(executable, stream);
    cuGraphExecDestroy(executable: Handle) => driver.destroy_executable(executable);
}
