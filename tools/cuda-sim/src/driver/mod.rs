//! The driver's state: contexts, and the streams, events, memory and modules in them.

mod allocations;
mod contexts;
mod cubin;
mod events;
mod functions;
mod modules;
mod streams;

use crate::error::{Error, Result, Status};
use crate::machine::Memory;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use contexts::{current, pop_current, push_current};
pub use functions::Function;
pub use streams::Work;

/// What a program knows a context, stream, event, module or function by. No number is given out twice.
pub type Handle = usize;

#[derive(Default)]
pub struct Driver {
    pub is_initialised: bool,
    /// What a kernel did wrong. As on a GPU, every later call in the process then fails with it.
    fault: Option<Error>,
    pub memory: Memory,
    contexts: contexts::Contexts,
    streams: Table<streams::Stream>,
    events: Table<events::Event>,
    modules: Table<modules::Module>,
    functions: Table<Function>,
    /// The context of each allocation that a program has made and not yet asked to free, by its address.
    owners: BTreeMap<u64, Handle>,
    /// Page-locked memory on the host, by its address.
    page_locked: BTreeMap<usize, allocations::PageLocked>,
}

fn new_handle() -> Handle {
    // 0, 1 and 2 stand for the default streams.
    static NEXT: AtomicUsize = AtomicUsize::new(3);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Objects of one kind, each with the context that it is in.
struct Table<T>(BTreeMap<Handle, (Handle, T)>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Table<T> {
    fn add(&mut self, context: Handle, object: T) -> Handle {
        let handle = new_handle();
        self.0.insert(handle, (context, object));
        handle
    }

    fn entry(&mut self, handle: Handle) -> Result<&mut (Handle, T)> {
        self.0.get_mut(&handle).ok_or_else(|| Status::InvalidHandle.because("the handle is not a live one of its kind"))
    }

    fn get(&mut self, handle: Handle) -> Result<&mut T> {
        self.entry(handle).map(|(_, object)| object)
    }

    /// The object, which must be in `context`.
    fn within(&mut self, context: Handle, handle: Handle) -> Result<&mut T> {
        let (own, object) = self.entry(handle)?;
        Status::InvalidHandle.unless(*own == context, "the handle is not of the thread's current context")?;
        Ok(object)
    }

    fn all(&self, context: Handle) -> impl Iterator<Item = (Handle, &T)> {
        self.0.iter().filter(move |(_, (own, _))| *own == context).map(|(handle, (_, object))| (*handle, object))
    }

    fn remove_if(&mut self, is_gone: impl Fn(Handle, &T) -> bool) {
        self.0.retain(|_, (context, object)| !is_gone(*context, object));
    }

    fn remove(&mut self, handle: Handle) -> Result<()> {
        self.entry(handle)?;
        self.0.remove(&handle);
        Ok(())
    }
}
