//! The way into a back end's folder.

use crate::{Backend, Device, Result};

/// How a back end's devices are found.
pub struct Entry {
    pub backend: Backend,
    /// Loads its library. The error says why that cannot be used.
    pub load: fn() -> Result<()>,
    pub devices: fn() -> Result<Vec<Device>>,
    /// What to do when it finds no device.
    pub cure: &'static str,
}
