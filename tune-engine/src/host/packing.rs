//! An input that each configuration wants arranged in its own way, by a host function: its *packer*.
//!
//! A case holds the plain data, which is what references, checks and setups see. Only a kernel sees it packed.

use super::function::{Host, HostError, HostFunction, HostRun};
use crate::bytes::Bytes;
use crate::problem::{Case, Contents};
use std::sync::Arc;
use std::time::Duration;

/// How one configuration wants one input of a case.
pub struct Packing<'a> {
    /// The input's position among the case's buffers.
    pub buffer: usize,
    /// How many of the plain bytes the packer is given.
    pub plain_bytes: usize,
    /// How many it gives back.
    pub packed_bytes: usize,
    /// It is run on two buffers: the plain data, and zeros to pack that into.
    pub packer: &'a dyn HostFunction,
    /// The packer's own arguments.
    pub call: Case,
}

impl Packing<'_> {
    /// Text that is the same for configurations that pack a case alike. It is empty where nothing is packed.
    pub(crate) fn key(all: &[Self]) -> String {
        let one = |Self { buffer, plain_bytes, packed_bytes, packer, call }: &Self| {
            format!("{buffer} {plain_bytes} {packed_bytes} {} {:?};", packer.digest(), call.arguments)
        };
        all.iter().map(one).collect()
    }

    /// The packed data, and how long the packer took.
    pub(crate) fn run(&self, contents: &[Contents], host: Host) -> Result<(Arc<Bytes>, Duration), HostError> {
        let whole = &contents[self.buffer].initial;
        let plain = match whole.bytes().get(..self.plain_bytes) {
            Some(start) if start.len() < whole.bytes().len() => Arc::new(Bytes::copied(start)),
            _ => Arc::clone(whole),
        };
        let buffers = [plain, Arc::new(Bytes::zeroed(self.packed_bytes))];
        let HostRun { mut buffers, time, .. } = self.packer.run(&self.call, &buffers, host)?;
        Ok((buffers.pop().unwrap_or_default(), time))
    }
}
