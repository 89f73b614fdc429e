//! Events: points in a stream to wait for, or to time.

use super::streams::{Mark, Work};
use super::{Driver, Handle};
use crate::error::{Result, Status};
use std::sync::{Arc, OnceLock};

pub struct Event {
    is_timed: bool,
    /// Where it was last recorded, and the stream's clock once it has got there.
    recorded: Option<(Mark, Arc<OnceLock<u64>>)>,
}

impl Driver {
    pub fn create_event(&mut self, is_timed: bool) -> Result<Handle> {
        Ok(self.events.add(self.context()?, Event { is_timed, recorded: None }))
    }

    pub fn destroy_event(&mut self, event: Handle) -> Result<()> {
        self.events.remove(event).and(self.health())
    }

    pub fn record(&mut self, event: Handle, stream: Handle) -> Result<()> {
        self.events.within(self.context()?, event)?;
        let time = Arc::new(OnceLock::new());
        let mark = self.enqueue(stream, Work::Stamp(Arc::clone(&time)))?;
        self.events.get(event)?.recorded = Some((mark, time));
        Ok(())
    }

    /// Calls `wait` with the event's point. One that was never recorded has nothing to wait for.
    pub fn at_event<T>(&mut self, event: Handle, wait: impl FnOnce(&mut Self, Mark) -> Result<T>) -> Result<()> {
        let mark = self.events.get(event)?.recorded.as_ref().map(|(mark, _)| *mark);
        mark.map_or(self.health(), |mark| wait(self, mark).map(drop))
    }

    pub fn milliseconds_between(&mut self, start: Handle, end: Handle) -> Result<f32> {
        self.health()?;
        let mut time = |event| match self.events.get(event)? {
            Event { is_timed: true, recorded: Some((_, time)) } => {
                time.get().copied().ok_or_else(|| Status::NotReady.because("the stream has not got to the event yet"))
            }
            _ => Err(Status::InvalidHandle.because("the event takes no time stamp, or was never recorded")),
        };
        Ok((time(end)?.wrapping_sub(time(start)?) as i64 as f64 / 1e6) as f32)
    }
}
