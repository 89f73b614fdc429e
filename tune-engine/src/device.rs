//! Which devices to tune on, and which of them are the same hardware.
//!
//! This module serves `tune-project` and `cargo tune`, which pin this crate's exact version. It may change in any
//! release.

pub use tune_runtime::Device;
pub use tune_runtime::driver::DeviceExt;

/// The device's position in [`Device::all`].
pub fn position(device: &Device) -> usize {
    Device::all().iter().position(|known| std::ptr::eq(known.info(), device.info())).unwrap_or(0)
}

/// Names what a device runs on. Every CPU device runs on the same cores, and a GPU is the same under every back end.
pub fn hardware(device: &Device) -> String {
    if device.kind() == tune_runtime::DeviceKind::Cpu {
        return "cpu".into();
    }
    // A position does not tell GPUs apart when `CUDA_VISIBLE_DEVICES` hides some or reorders them.
    if let Some(uuid) = device.adapter().uuid().filter(|uuid| *uuid != [0; 16]) {
        return format!("gpu-{:032x}", u128::from_be_bytes(uuid));
    }
    let twin = Device::all()[..position(device)].iter().filter(|other| other.id() == device.id()).count();
    format!("{}-{twin}", device.identity().name)
}

/// The devices to tune on: the one that `selector` names, or without one the best of each back end.
pub fn chosen(selector: Option<&str>) -> tune_runtime::Result<Vec<Device>> {
    let selector = selector.unwrap_or_default().trim();
    let mut chosen = vec![Device::find(selector)?];
    if selector.is_empty() {
        for device in Device::all() {
            if chosen.iter().all(|better| better.backend() != device.backend()) {
                chosen.push(device);
            }
        }
    }
    Ok(chosen)
}
