//! Buffers, with and without the driver's pools.

use crate::process::{in_process, logged};
use tune_core::Primitive;
use tune_runtime::driver::DeviceExt;
use tune_runtime::{Device, Queue};

#[test]
fn memory_is_copied_filled_and_freed_from_any_thread() {
    for pools in ["0", "1"] {
        in_process(pools, &[("CUDA_SIM_POOLS", pools)], || {
            let queue = Queue::on(&Device::find("cuda").unwrap()).unwrap();
            let mut buffer = queue.upload(&[1u32, 2, 3, 4, 5, 6]).unwrap();
            std::thread::scope(|scope| {
                scope.spawn(|| queue.write(&mut buffer.slice_mut(4..).unwrap(), &[7]).unwrap());
            });
            assert_eq!(queue.download(&buffer).unwrap(), [1, 2, 3, 4, 7, 6]);
            assert_eq!(queue.download(&queue.zeros::<u8>(3).unwrap()).unwrap(), [0; 3]);
            assert_eq!(queue.download(&queue.zeros::<f64>(0).unwrap()).unwrap(), [0.0; 0]);
            assert!(queue.zeros::<u8>(1 << 40).unwrap_err().to_string().contains("cannot allocate"));
            logged();
            std::thread::spawn(|| drop(buffer)).join().unwrap();
            assert!(logged().contains(&"free".to_owned()));

            let stream = queue.device().adapter().open(false).unwrap();
            for value in [7u8.bits(), 0x0102u16.bits(), 1.5f32.bits(), (-1i64).bits(), 0.1f64.bits()] {
                let (memory, pattern) = (stream.allocate(96).unwrap(), value.as_bytes());
                let mut bytes = [0; 96];
                // SAFETY: the memory has 96 bytes.
                unsafe {
                    stream.write(memory.handle(), 0, &[0xa5; 96]).unwrap();
                    stream.fill((memory.handle(), 0), 88, value).unwrap();
                    stream.read(memory.handle(), 0, &mut bytes).unwrap();
                }
                assert_eq!((&bytes[..88], &bytes[88..]), (&pattern.repeat(88 / pattern.len())[..], &[0xa5; 8][..]));
            }
        });
    }
}

#[test]
fn copies_do_not_wait_and_a_download_keeps_its_memory() {
    in_process("", &[], || {
        let queue = Queue::on(&Device::find("cuda").unwrap()).unwrap();
        let mut buffer = queue.zeros::<u8>(8 << 20).unwrap();
        logged();
        queue.write(&mut buffer, &[1; 32]).unwrap();
        let first = queue.download_later(&buffer.slice(..2).unwrap()).unwrap();
        assert!(logged().iter().all(|line| !line.starts_with("finish")) && !first.is_ready());
        // A download's memory is not used again, however much is copied meanwhile.
        (2..12).for_each(|value| queue.write(&mut buffer, &vec![value; 8 << 20]).unwrap());
        let last = queue.download(&buffer.slice((8 << 20) - 1..).unwrap()).unwrap();
        assert_eq!((first.wait().unwrap(), last), (vec![1, 1], vec![11]));
    });
}
