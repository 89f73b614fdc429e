//! The portable kernels also run on OpenCL where that is enabled, which shows that the expected values are right.

use super::*;
use tune_runtime::{Backend, Device, ErrorKind, Form};

/// `None`, with the reason printed, without a GPU. `scripts/gpu-check` must have one.
#[allow(clippy::disallowed_methods)]
fn cuda() -> Option<Queue> {
    let skip = |why: &tune_runtime::Error| {
        assert!(std::env::var_os("REQUIRE_CUDA").is_none(), "{why}");
        eprintln!("skipped on CUDA: {why}");
    };
    Device::find("cuda").inspect_err(skip).ok().map(|device| Queue::on(&device).unwrap())
}

fn every_back_end() -> Vec<Queue> {
    let opencl = Device::all().into_iter().find(|device| device.backend() == Backend::OpenCl);
    cuda().into_iter().chain(opencl.map(|device| Queue::on(&device).unwrap())).collect()
}

#[test]
fn the_portable_subset_computes_opencls_values() -> Result<()> {
    for queue in every_back_end() {
        let (mut failed, mut counter) = (queue.zeros(1024)?, queue.zeros(1)?);
        conformance(&queue, 1, &mut failed, &mut counter)?;
        let lines: Vec<_> =
            (0..).zip(queue.download(&failed)?).filter(|(_, set)| *set != 0).map(|(line, _)| line).collect();
        assert_eq!((lines, queue.download(&counter)?), (vec![0; 0], vec![16]), "on {}", queue.device());
    }
    Ok(())
}

#[test]
fn a_pipeline_with_scratch_and_shared_memory_sums_each_type() -> Result<()> {
    for queue in every_back_end() {
        let (x, mut total) = (queue.upload(&[0.5f32; 100_001])?, queue.upload(&[9.0])?);
        sum(&queue, 100_001, &x, &mut total)?;
        assert_eq!(queue.download(&total)?, [50_000.5]);
        let (x, mut total) = (queue.upload(&[(1u64 << 40) + 1; 999])?, queue.upload(&[9])?);
        sum_tuning::with_params(&queue, sum_tuning::Params { group: 256, groups: 512 }, 999, &x, &mut total)?;
        assert_eq!(queue.download(&total)?, [(999 << 40) + 999]);
    }
    Ok(())
}

#[test]
fn each_launch_keeps_its_own_symbols_and_scalars() -> Result<()> {
    let Some(queue) = cuda() else { return Ok(()) };
    let x = queue.upload(&(0..1002).map(|i| i as f32).collect::<Vec<_>>())?;
    let (mut first, mut second) = (queue.zeros(1000)?, queue.zeros(1000)?);
    let (slope, smooth) = (queue.upload(&[-1.0, 0.0, 1.0])?, queue.upload(&[0.25, 0.5, 0.25])?);
    filter(&queue, 1000, -1, 0.5, &slope, &x, &mut first)?;
    filter(&queue, 1000, 1, -1.0, &smooth, &x, &mut second)?;
    assert_eq!(queue.download(&first)?, [-1.5; 1000]);
    assert_eq!(queue.download(&second)?, queue.download(&x)?[..1000]);
    Ok(())
}

#[test]
fn shared_memory_goes_up_to_the_devices_limit_and_blocks_to_the_kernels() -> Result<()> {
    let Some(queue) = cuda() else { return Ok(()) };
    let n = (queue.device().local_memory() / 4) as u32;
    let mut x = queue.upload(&(0..=n).collect::<Vec<_>>())?;
    reverse(&queue, n, &mut x)?;
    assert!(queue.download(&x)?.into_iter().eq((0..n).rev().chain([n])));
    assert_eq!(reverse(&queue, n + 1, &mut x).unwrap_err().kind(), ErrorKind::NoConfiguration);
    let refused = reverse_tuning::with_params(&queue, reverse_tuning::Params { block: 1024 }, 1, &mut x).unwrap_err();
    assert!(refused.to_string().contains("the limit is 512"), "{refused}");
    Ok(())
}

#[test]
fn the_default_starts_from_embedded_ptx() -> Result<()> {
    let Some(queue) = cuda() else { return Ok(()) };
    let explained = reverse_tuning::explain(&queue, 1000)?;
    // A driver takes no PTX from an NVRTC that is newer than itself.
    assert!(explained.form == Form::Ptx || explained.to_string().contains("UNSUPPORTED_PTX_VERSION"), "{explained}");
    Ok(())
}

#[test]
fn threads_share_a_queue() {
    for queue in every_back_end() {
        let add_up = |value: f64| -> Result<()> {
            let (x, mut total) = (queue.upload(&[value; 1000])?, queue.zeros(1)?);
            (0..50).try_for_each(|_| sum(&queue, 1000, &x, &mut total))?;
            assert_eq!(queue.download(&total)?, [1000.0 * value]);
            Ok(())
        };
        std::thread::scope(|scope| (1..5).for_each(|value| _ = scope.spawn(move || add_up(value.into()).unwrap())));
    }
}
