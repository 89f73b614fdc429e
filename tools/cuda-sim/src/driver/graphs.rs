//! Graphs: capturing one from streams, and launching it.

use super::captures::{Capture, Mode, Nodes};
use super::work::Work;
use super::{Driver, Handle};
use crate::error::{Result, Status};
use crate::settings::log;
use std::thread;

/// Its nodes, in the order in which they run.
pub type Graph = Vec<Work>;

/// The nodes that `last` waits for, each as late as it may be, so that a missing wait between two streams shows.
fn in_order(nodes: &[(Work, Nodes)], last: &Nodes) -> Graph {
    let (mut graph, mut is_done, mut wanted) = (Graph::new(), vec![false; nodes.len()], Vec::from_iter(last));
    while let Some(&&position) = wanted.last() {
        let (work, after) = &nodes[position];
        if let Some(earlier) = after.iter().rfind(|earlier| !is_done[**earlier]) {
            wanted.push(earlier);
            continue;
        }
        wanted.pop();
        if !std::mem::replace(&mut is_done[position], true) {
            graph.push(work.clone());
        }
    }
    graph
}

impl Driver {
    pub fn begin_capture(&mut self, stream: Handle, mode: Mode) -> Result<()> {
        let origin = self.resolve(stream)?;
        Status::CaptureUnsupported.unless(!self.is_legacy(origin), "the legacy stream cannot be captured")?;
        Status::IllegalState.unless(self.capture_with(origin).is_none(), "the stream is being captured already")?;
        let capture = Capture {
            origin,
            mode,
            thread: thread::current().id(),
            nodes: Vec::new(),
            streams: [(origin, Nodes::new())].into(),
            is_blocking: self.is_blocking(origin),
            mistake: None,
        };
        self.captures.add(self.context()?, capture);
        Ok(())
    }

    /// The capture in which a stream takes part. To ask invalidates none.
    pub fn capture_of(&mut self, stream: Handle) -> Result<Option<&mut Capture>> {
        let stream = self.resolve(stream)?;
        let is_barred = self.is_legacy(stream) && self.captures.all(self.context()?).any(|(_, it)| it.is_blocking);
        Status::CaptureImplicit.unless(!is_barred, "a stream that the legacy one waits for is being captured")?;
        Ok(self.capture_with(stream).map(|(_, capture)| capture))
    }

    pub fn end_capture(&mut self, stream: Handle) -> Result<Handle> {
        let (context, stream) = (self.context()?, self.resolve(stream)?);
        let found = self.capture_with(stream);
        let (handle, capture) =
            found.ok_or_else(|| Status::IllegalState.because("the stream is not being captured"))?;
        if capture.origin != stream {
            return Err(capture.invalidate(Status::CaptureUnmatched.because("the capture began on another stream")));
        }
        let capture = self.captures.remove(handle)?;
        let may_end = capture.mode == Mode::Relaxed || capture.thread == thread::current().id();
        Status::CaptureWrongThread.unless(may_end, "the capture began on another thread").and(capture.check())?;
        let graph = in_order(&capture.nodes, &capture.streams[&stream]);
        Status::CaptureUnjoined
            .unless(graph.len() == capture.nodes.len(), "the capture's own stream does not wait for all of its work")?;
        Ok(self.graphs.add(context, graph))
    }

    pub fn count_nodes(&mut self, graph: Handle) -> Result<usize> {
        self.graphs.get(graph).map(|graph| graph.len())
    }

    pub fn destroy_graph(&mut self, graph: Handle) -> Result<()> {
        self.graphs.remove(graph).and(self.health())
    }

    pub fn instantiate(&mut self, graph: Handle) -> Result<Handle> {
        let context = self.context()?;
        let graph = self.graphs.within(context, graph)?.clone();
        Ok(self.executables.add(context, graph))
    }

    pub fn executable(&mut self, executable: Handle) -> Result<&mut Graph> {
        self.executables.within(self.context()?, executable)
    }

    /// Launches that are under way still run.
    pub fn destroy_executable(&mut self, executable: Handle) -> Result<()> {
        self.executables.remove(executable).and(self.health())
    }

    pub fn launch_graph(&mut self, executable: Handle, stream: Handle) -> Result<()> {
        log(|| format!("replay on {stream}"));
        let graph = self.executable(executable)?.clone();
        self.refuse_capture(stream, || Status::CaptureUnsupported.because("a graph is launched on a captured stream"))?;
        graph.into_iter().try_for_each(|work| self.enqueue(stream, work).map(drop))
    }
}
