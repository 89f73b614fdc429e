//! The number of workers follows the machine's memory.

use super::script::*;
use crate::tuner::running::MemoryBudget;

/// The three matrices of a product of side 4096 in `f32`.
const GEMM_BYTES: u64 = 3 * 4096 * 4096 * 4;

#[test]
fn a_large_machine_has_a_worker_for_each_core_and_a_small_one_has_few() {
    let workers = |host, on_device, bytes| MemoryBudget::new(&device(on_device * GIB), host * GIB).workers(bytes);
    assert!(workers(128, 80, GEMM_BYTES) >= 16 && workers(128, 80, GIB) >= 16);
    assert_eq!([workers(4, 80, GEMM_BYTES), workers(128, 4, GEMM_BYTES)], [3, 3]);
    assert_eq!([workers(0, 0, 0), workers(128, 80, u64::MAX)], [1, 1]);
}

#[test]
fn no_more_workers_start_than_either_memory_holds() {
    let started = |host_bytes, device_bytes| {
        let mut machine = Scripted::new(|asked| valley(3, asked));
        (machine.jobs, machine.host_bytes, machine.device_bytes) = (6, host_bytes, device_bytes);
        assert_eq!(winner(&machine.tune(&Toy::new(12).task(&[100])).unwrap(), 0), 3);
        machine.workers_started()
    };
    assert_eq!([started(64 * GIB, 64 * GIB), started(GIB, 64 * GIB), started(64 * GIB, GIB)], [6, 2, 1]);
}
