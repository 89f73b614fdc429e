//! Timing with events. The simulator's clock counts work, so these compare no real times.

use crate::kernel::{Kernel, ONE, enqueue};
use crate::process::on_simulator;
use tune_runtime::driver::{Calibration, Launch};

#[test]
fn events_time_what_is_enqueued_and_a_fault_is_reported() {
    on_simulator(&[], || {
        let Kernel { device, stream, mut program } =
            Kernel::new("__global__ void k() { if (blockDim.x == 64) __trap(); }");
        let mut time = |threads: i64| {
            stream.time(&mut || {
                enqueue(&device, &*stream, &mut *program, &Launch { local: Some(&[threads]), ..ONE }).unwrap();
                Ok(())
            })
        };
        assert!(time(32).unwrap() < time(1024).unwrap());
        assert!(time(64).unwrap_err().to_string().contains("cannot use the GPU again"));
    });
}

#[test]
fn a_time_leaves_out_the_hosts_delay_and_waiting_while_timed_is_no_deadlock() {
    on_simulator(&[], || {
        let Kernel { device, stream, mut program } = Kernel::new("__global__ void k() {}");
        let mut launch = || {
            enqueue(&device, &*stream, &mut *program, &ONE).unwrap();
            Ok(())
        };
        let mut nanos = |launches| stream.time(&mut || (0..launches).try_for_each(|_| launch())).unwrap().as_nanos();
        let (once, thrice) = (nanos(1), nanos(3));
        assert!(thrice.abs_diff(3 * once) <= 3, "{once} and {thrice}");
        // The simulator adds 20 µs for each launch that a stream has had to wait for.
        assert!(once < 20_000, "{once}");
        assert!(stream.time(&mut || stream.finish().and_then(|()| launch())).unwrap().as_nanos() > 20_000);
        assert_eq!(Calibration::of(&*stream).unwrap(), Calibration::Events);
    });
}
