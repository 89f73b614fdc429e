//! Lists OpenCL devices, and opens them.

use super::owned::DeviceId;
use super::result;
use super::stream::ClStream;
use crate::backend::{Adapter, Stream};
use crate::device::DeviceExt;
use crate::{Device, Result};

/// The devices that can compile and run. It fails only if there is no loader.
pub fn devices() -> Result<Vec<Device>> {
    let mut found = Vec::new();
    for platform in result::platforms()? {
        // SAFETY: the platform came from the loader, and so do its devices.
        let ids = unsafe { result::devices(platform).into_iter().map(|id| DeviceId::from_raw(id)) };
        found.extend(ids.filter(|id| id.is_usable()).map(|id| Device::new(id.info(), Box::new(id))));
    }
    Ok(found)
}

impl Adapter for DeviceId {
    fn open(&self, timed: bool) -> Result<Box<dyn Stream>> {
        Ok(Box::new(ClStream::open(*self, timed)?))
    }

    fn is_integrated(&self) -> bool {
        self.shares_host_memory()
    }

    fn memory_bytes(&self) -> Option<u64> {
        self.global_memory()
    }

    fn uuid(&self) -> Option<[u8; 16]> {
        self.reported_uuid()
    }

    fn has_images(&self) -> bool {
        self.largest_image().is_some()
    }
}
