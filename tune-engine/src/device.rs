//! The runtime's devices in the terms of the language and the cache.

pub use tune_runtime::__private::normal_name;
pub use tune_runtime::Device;
use tune_spec::cache;
use tune_spec::eval::Properties;
use tune_spec::types::Backend;

/// The device's back end.
pub fn backend(device: &Device) -> Backend {
    if device.backend() == tune_runtime::Backend::Cuda { Backend::Cuda } else { Backend::OpenCl }
}

/// What `device.` gives in an expression.
pub fn properties(device: &Device) -> Properties {
    Properties {
        max_group_size: device.max_group_size() as i64,
        local_memory: device.local_memory() as i64,
        compute_units: device.compute_units().into(),
        vector_bytes: device.info().vector_bytes.into(),
        is_gpu: device.kind() == tune_runtime::DeviceKind::Gpu,
    }
}

/// The device as a cache names it.
pub fn record(device: &Device) -> cache::Device {
    let identity = device.identity();
    cache::Device {
        backend: backend(device),
        kind: match device.kind() {
            tune_runtime::DeviceKind::Gpu => cache::DeviceKind::Gpu,
            tune_runtime::DeviceKind::Cpu => cache::DeviceKind::Cpu,
            _ => cache::DeviceKind::Accelerator,
        },
        vendor: identity.vendor.into(),
        architecture: identity.architecture.into(),
        compute_units: identity.compute_units,
        name: identity.name.into(),
        label: device.name().into(),
        driver: device.driver().into(),
    }
}

/// The device's position in [`Device::all`].
pub fn position(device: &Device) -> usize {
    Device::all().iter().position(|known| std::ptr::eq(known.info(), device.info())).unwrap_or(0)
}

/// Names what a device runs on. Every CPU device runs on the same cores, and a GPU is the same under both back ends.
pub fn hardware(device: &Device) -> String {
    if device.kind() == tune_runtime::DeviceKind::Cpu {
        return "cpu".into();
    }
    let twin = Device::all()[..position(device)].iter().filter(|other| other.id() == device.id()).count();
    format!("{}-{twin}", device.identity().name)
}

/// The devices to tune on: the one that `selector` names, or without one the best of each back end.
pub fn chosen(selector: Option<&str>) -> tune_runtime::Result<Vec<Device>> {
    let selector = selector.unwrap_or_default().trim();
    let mut chosen = vec![Device::find(selector)?];
    if selector.is_empty() {
        let other = Device::all().into_iter().find(|device| device.backend() != chosen[0].backend());
        chosen.extend(other);
    }
    Ok(chosen)
}
