//! `conv2d` beside the fastest configuration of the blur on which tuners are compared.

use crate::Device;
use anyhow::{Context, Result};
use std::path::Path;
use tune_kernels_bench::{check_agreement, numbers, race, time};
use tune_runtime::ocl::{Kernel, Program};

const SIDE: usize = 2048;
const SIZE: usize = 7;
const SPACE: [(&str, &[usize]); 6] = [
    ("block_size_x", &[4, 16, 64]),
    ("block_size_y", &[1, 4, 16]),
    ("tile_x", &[1, 4, 16]),
    ("tile_y", &[1, 4]),
    ("use_local", &[0, 1]),
    ("unroll_rows", &[0, 1]),
];
/// The fastest in a quick pass, which then race properly.
const FINALISTS: usize = 6;

fn configurations() -> Vec<Vec<usize>> {
    let mut all = SPACE.iter().fold(vec![Vec::new()], |starts, (_, values)| {
        starts.iter().flat_map(|start| values.iter().map(move |value| [&start[..], &[*value]].concat())).collect()
    });
    all.retain(|values| values[0] * values[1] <= 256 && values[0] * values[2] <= 256);
    all
}

pub fn run(device: &Device, path: &Path) -> Result<()> {
    let source = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (image, filter) = (numbers((SIDE + SIZE - 1).pow(2), 1), numbers(SIZE * SIZE, 2));
    let (image, filter, zeros) = (device.upload(&image)?, device.upload(&filter)?, vec![0.0; SIDE * SIDE]);
    let (mut ours, theirs) = (device.upload(&zeros)?, device.upload(&zeros)?);
    let mut blurs = Vec::new();
    for values in configurations() {
        let flags: String = SPACE.iter().zip(&values).map(|((name, _), value)| format!(" -D{name}={value}")).collect();
        let program = Program::builder().src(&source).cmplr_opt(&flags).build(&device.raw.context())?;
        let mut builder = Kernel::builder();
        builder.program(&program).name("blur").queue(device.raw.clone());
        builder.global_work_size([SIDE / values[2], SIDE / values[3]]).local_work_size([values[0], values[1]]);
        let kernel = builder.arg(SIDE as i32).arg(SIDE as i32).arg(&image).arg(&filter).arg(&theirs).build()?;
        // SAFETY: the blur reads a padded image of this size, and writes one of this size.
        let mut call = device.awaited(move || unsafe { kernel.enq() });
        let fastest = (0..3).try_fold(f64::INFINITY, |fastest, _| time(&mut call).map(|time| time.min(fastest)))?;
        blurs.push((fastest, flags, call));
    }
    blurs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (count, side) = (blurs.len(), SIDE as u32);
    let (flags, mut calls): (Vec<_>, Vec<_>) =
        blurs.into_iter().take(FINALISTS).map(|(_, flags, call)| (flags, call)).unzip();
    calls.push(
        device.awaited(|| tune_kernels::conv2d(&device.queue, side, side, SIZE as u32, &image, &filter, &mut ours)),
    );
    let [times @ .., time] = race::<{ FINALISTS + 1 }>(calls.try_into().ok().context("the space is too small")?)?;
    check_agreement("the blur", &device.download(&ours)?, &device.download(&theirs)?)?;
    let (best, flags) = times.into_iter().zip(flags).min_by(|a, b| a.0.total_cmp(&b.0)).context("no blur ran")?;
    println!("A {SIZE} by {SIZE} filter over {SIDE} by {SIDE}");
    println!("ours  {:6.2} ms, {:.2} times as fast", time * 1e3, best / time);
    println!("blur  {:6.2} ms, the best of {count}:{flags}", best * 1e3);
    Ok(())
}
