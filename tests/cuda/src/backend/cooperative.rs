//! Cooperative launches, and the grids that are too large for one.

use crate::kernel::{Kernel, ONE};
use crate::process::on_simulator;
use tune_runtime::driver::Launch;

const IDLE: &str = "__global__ void k() {}";

#[test]
fn a_grid_that_cannot_be_resident_is_refused_before_the_driver_is_asked() {
    on_simulator(&[], || {
        let mut kernel = Kernel::new(IDLE);
        // The limits on blocks, on warps, and on more shared memory than a kernel has without asking.
        for (threads, shared, most) in [(32, None, 128), (1000, None, 8), (32, Some(100 << 10), 8), (32, None, 128)] {
            let (local, fits, beyond) = ([threads, 1], [most / 2, 2], [most + 1, 1]);
            let of = |extent| Launch { extent, local: Some(&local), shared, is_cooperative: true, ..ONE };
            assert!(kernel.launch(of(&fits)).unwrap().last().unwrap().ends_with(" cooperative"));
            let refusal = kernel.refusal(of(&beyond));
            assert!(
                refusal.ends_with(&format!("groups in a cooperative launch, and the limit is {most}")),
                "{refusal}"
            );
            kernel.launch(Launch { is_cooperative: false, ..of(&beyond) }).unwrap();
        }
        let free = |extent| Launch { extent, in_groups: false, local: None, is_cooperative: true, ..ONE };
        kernel.launch(free(&[8192])).unwrap();
        assert!(kernel.refusal(free(&[8192 + 256])).contains("asks for 33 groups"));
        kernel.stream.finish().unwrap();
    });
}

#[test]
fn a_device_without_cooperative_launches_says_so() {
    on_simulator(&[("CUDA_SIM_COOPERATIVE", "0")], || {
        assert!(
            Kernel::new(IDLE).refusal(Launch { is_cooperative: true, ..ONE }).contains("has no cooperative launches")
        );
    });
}
