//! Contexts, and which one each thread is using.

use super::{Driver, Handle, new_handle};
use crate::error::{Result, Status};
use crate::settings::{SETTINGS, log};
use std::cell::RefCell;
use std::fs::File;

#[derive(Default)]
pub struct Contexts {
    live: Vec<Handle>,
    /// The primary context keeps its handle while nobody retains it.
    primary: Option<Handle>,
    references: usize,
    /// Locked while there is a context, if the device takes one process at a time.
    exclusive: Option<File>,
}

thread_local! {
    /// The thread's contexts. The last is the current one.
    static STACK: RefCell<Vec<Handle>> = const { RefCell::new(Vec::new()) };
}

/// 0 if there is none. A program may ask from the destructor of one of its own thread's variables.
pub fn current() -> Handle {
    STACK.try_with(|stack| stack.borrow().last().copied()).ok().flatten().unwrap_or(0)
}

pub fn push_current(context: Handle) {
    _ = STACK.try_with(|stack| stack.borrow_mut().extend((context != 0).then_some(context)));
}

pub fn pop_current() -> Option<Handle> {
    STACK.try_with(|stack| stack.borrow_mut().pop()).ok().flatten()
}

impl Driver {
    /// An error if a kernel has faulted.
    pub fn health(&self) -> Result<()> {
        self.fault.clone().map_or(Ok(()), Err)
    }

    /// The calling thread's context, if it can be used.
    pub fn context(&self) -> Result<Handle> {
        Status::InvalidContext.unless(self.contexts.live.contains(&current()), "the thread has no live context")?;
        self.health().map(|()| current())
    }

    pub fn check_context(&self, context: Handle) -> Result<()> {
        let is_known = self.contexts.live.contains(&context) || self.contexts.primary == Some(context);
        Status::InvalidContext.unless(is_known, "there is no such context")
    }

    pub fn create_context(&mut self) -> Result<Handle> {
        self.start_context(new_handle())
    }

    fn start_context(&mut self, context: Handle) -> Result<Handle> {
        self.health()?;
        if let (Some(path), None) = (&SETTINGS.exclusive, &self.contexts.exclusive) {
            let file = File::create(path).map_err(|cause| Status::DeviceUnavailable.because(cause))?;
            Status::DeviceUnavailable.unless(file.try_lock().is_ok(), "another process has the device")?;
            self.contexts.exclusive = Some(file);
        }
        log(|| "context".into());
        self.contexts.live.push(context);
        Ok(context)
    }

    /// All that is in it goes with it, once its work is done.
    pub fn destroy_context(&mut self, context: Handle) -> Result<()> {
        Status::InvalidContext.unless(self.contexts.live.contains(&context), "there is no such context")?;
        _ = self.finish_context(context);
        let variables = self.modules.all(context).flat_map(|(_, module)| module.variables());
        let allocations = self.owners.iter().filter(|(_, owner)| owner.context == context).map(|(start, _)| *start);
        variables.chain(allocations).try_for_each(|start| self.memory.free(start))?;
        self.owners.retain(|_, owner| owner.context != context);
        self.streams.remove_if(|owner, _| owner == context);
        self.events.remove_if(|owner, _| owner == context);
        self.modules.remove_if(|owner, _| owner == context);
        self.functions.remove_if(|owner, _| owner == context);
        self.captures.remove_if(|owner, _| owner == context);
        self.graphs.remove_if(|owner, _| owner == context);
        self.executables.remove_if(|owner, _| owner == context);
        self.page_locked.remove_if(|owner, _| owner == context);
        self.contexts.live.retain(|live| *live != context);
        if self.contexts.live.is_empty() {
            self.contexts.exclusive = None;
        }
        Ok(())
    }

    pub fn retain_primary(&mut self) -> Result<Handle> {
        let context = *self.contexts.primary.get_or_insert_with(new_handle);
        if self.contexts.references == 0 {
            self.start_context(context)?;
        }
        self.contexts.references += 1;
        Ok(context)
    }

    pub fn release_primary(&mut self) -> Result<()> {
        Status::InvalidContext.unless(self.contexts.references > 0, "the primary context is not retained")?;
        self.contexts.references -= 1;
        self.contexts.primary.filter(|_| self.contexts.references == 0).map_or(Ok(()), |it| self.destroy_context(it))
    }
}
