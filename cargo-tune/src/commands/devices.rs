//! `cargo tune devices`.

use crate::shell;
use anyhow::Result;
use tune_engine::device::Device;

pub(crate) fn run() -> Result<()> {
    Device::find("")?;
    let row = |(position, device): (usize, Device)| {
        vec![
            position.to_string(),
            device.id(),
            device.kind().to_string(),
            device.name().to_owned(),
            device.max_group_size().to_string(),
            format!("{} KiB", device.local_memory() / 1024),
            device.driver().to_owned(),
        ]
    };
    let header = ["", "id", "type", "name", "largest group", "local memory", "driver"];
    Ok(shell::print(shell::table(&header, Device::all().into_iter().enumerate().map(row)))?)
}
