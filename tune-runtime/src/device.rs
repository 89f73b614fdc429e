//! Listing devices and choosing one.

use crate::backend::{self, Adapter, Info};
use crate::identity::{Identity, normal_name, normal_vendor};
use crate::{Error, ErrorKind, Result};
use std::cmp::Reverse;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// A way of running kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// OpenCL.
    OpenCl,
    /// CUDA.
    Cuda,
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::OpenCl => "opencl",
            Self::Cuda => "cuda",
        })
    }
}

/// The type of a device. Tuning results are never borrowed across types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A graphics processor.
    Gpu,
    /// Neither a GPU nor a CPU.
    Accelerator,
    /// The host's processor.
    Cpu,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Gpu => "gpu",
            Self::Accelerator => "accelerator",
            Self::Cpu => "cpu",
        })
    }
}

/// A device, as one back end sees it.
#[derive(Clone)]
pub struct Device(Arc<Inner>);

struct Inner {
    info: Info,
    vendor: String,
    name: String,
    adapter: Box<dyn Adapter>,
}

impl Device {
    /// Every device of the enabled back ends, best first: GPUs before the rest, CUDA before OpenCL, then by
    /// compute units. The list is made once.
    pub fn all() -> Vec<Self> {
        static ALL: OnceLock<Vec<Device>> = OnceLock::new();
        let list = || {
            let mut all = backend::devices();
            all.sort_by_key(|device| {
                (device.kind() as u8, device.backend() != Backend::Cuda, Reverse(device.compute_units()))
            });
            all
        };
        ALL.get_or_init(list).clone()
    }

    /// The best device that `selector` matches, as `TUNE_DEVICE` is read.
    ///
    /// A selector is a position in [`Device::all`], a type (`gpu`, `cpu`), an [id](Device::id) or part of a name in
    /// any case. It may begin with `opencl:` or `cuda:`, or be only the back end. An empty one matches all.
    pub fn find(selector: &str) -> Result<Self> {
        let all = Self::all();
        let note = || backend::cuda_problem().map(|why| format!("\nnote: CUDA was skipped: {why}")).unwrap_or_default();
        if all.is_empty() {
            let message = format!("no device was found{}\nhelp: {}", note(), backend::CURE);
            return Err(Error::new(ErrorKind::NoDevice, message));
        }
        select(&all, selector).cloned().ok_or_else(|| {
            let names: Vec<String> = all.iter().map(|device| format!("`{device}`")).collect();
            let (note, names) = (note(), names.join(", "));
            let message = format!("no device matches `{selector}`{note}\nhelp: the devices here are {names}");
            Error::new(ErrorKind::NoDevice, message)
        })
    }

    /// The name that the driver gives.
    pub fn name(&self) -> &str {
        &self.0.info.name
    }

    /// The name of this device's files in a cache, such as `cuda-geforce-rtx-2070-super-40cu`.
    pub fn id(&self) -> String {
        format!("{}-{}-{}cu", self.backend(), self.0.name, self.compute_units())
    }

    /// The back end.
    pub fn backend(&self) -> Backend {
        self.0.info.backend
    }

    /// The type.
    pub fn kind(&self) -> DeviceKind {
        self.0.info.kind
    }

    /// The driver's version.
    pub fn driver(&self) -> &str {
        &self.0.info.driver
    }

    /// Cores or multiprocessors.
    pub fn compute_units(&self) -> u32 {
        self.0.info.compute_units
    }

    /// The most work-items in a group.
    pub fn max_group_size(&self) -> usize {
        self.0.info.max_group_size
    }

    /// The bytes of local memory that a group can have.
    pub fn local_memory(&self) -> usize {
        self.0.info.local_memory
    }

    #[doc(hidden)]
    pub fn new(info: Info, adapter: Box<dyn Adapter>) -> Self {
        Self(Arc::new(Inner { vendor: normal_vendor(&info.vendor), name: normal_name(&info.name), info, adapter }))
    }

    #[doc(hidden)]
    pub fn info(&self) -> &Info {
        &self.0.info
    }

    #[doc(hidden)]
    pub fn adapter(&self) -> &dyn Adapter {
        &*self.0.adapter
    }

    #[doc(hidden)]
    pub fn identity(&self) -> Identity<'_> {
        let Inner { info, vendor, name, .. } = &*self.0;
        Identity { vendor, architecture: &info.architecture, compute_units: info.compute_units, name }
    }
}

fn select<'a>(all: &'a [Device], selector: &str) -> Option<&'a Device> {
    let selector = selector.trim().to_lowercase();
    let (head, tail) = selector.split_once(':').unwrap_or((&selector, ""));
    let backend = [Backend::OpenCl, Backend::Cuda].into_iter().find(|backend| backend.to_string() == head);
    let wanted = if backend.is_some() { tail.trim() } else { &selector };
    let among = || all.iter().filter(|device| backend.is_none_or(|backend| backend == device.backend()));
    let normal = normal_name(wanted);
    let is_called = |device: &Device| {
        [wanted.to_owned(), format!("{}-{wanted}", device.backend())].contains(&device.id()) || device.0.name == normal
    };
    let by_position = wanted.parse().ok().and_then(|position| among().nth(position));
    by_position
        .or_else(|| among().find(|device| is_called(device)))
        .or_else(|| among().find(|device| device.kind().to_string() == wanted))
        // A lone digit is a position, not a piece of a model number.
        .or_else(|| among().find(|device| wanted.len() != 1 && device.name().to_lowercase().contains(wanted)))
        .or_else(|| among().find(|device| wanted.len() > 1 && device.0.name.contains(&normal)))
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.backend(), self.name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.id()).finish()
    }
}
