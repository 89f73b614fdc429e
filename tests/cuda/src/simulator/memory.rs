//! What the driver says of an address, and memory that is freed too soon.

use super::calls::{cause, cu, get, page_locked, pooled, set, two_streams, zero};
use crate::process::{in_process, on_simulator};
use tune_runtime::cudarc::driver::sys::CUpointer_attribute::*;
use tune_runtime::cudarc::driver::sys::CUresult::*;

#[test]
fn an_address_is_described_until_it_is_freed() {
    on_simulator(&[], || {
        let (context, [stream, _]) = two_streams();
        let describe = |address| {
            let mut names = [
                CU_POINTER_ATTRIBUTE_CONTEXT,
                CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                CU_POINTER_ATTRIBUTE_RANGE_SIZE,
            ];
            let mut values = [0u64; 4];
            let mut places = values.each_mut().map(|value| std::ptr::from_mut(value).cast());
            cu!(cuPointerGetAttributes(4, names.as_mut_ptr(), places.as_mut_ptr(), address)).map(|()| values).unwrap()
        };
        let (own, mut whole, pooled, host) = (context.cu_ctx() as u64, 0, pooled(&stream), page_locked() as u64);
        cu!(cuMemAlloc_v2(&mut whole, 100)).unwrap();
        assert_eq!(describe(whole + 99), [own, 2, whole, 100]);
        assert_eq!(describe(pooled), [0, 2, pooled, 1]);
        assert_eq!(describe(host), [own, 1, host, 1]);

        cu!(cuMemFreeAsync(pooled, stream.cu_stream())).unwrap();
        let (mut start, mut bytes) = (0, 0);
        for address in [whole + 100, pooled, 0] {
            assert_eq!(describe(address), [0; 4]);
            let asked = cu!(cuPointerGetAttribute((&raw mut start).cast(), CU_POINTER_ATTRIBUTE_CONTEXT, address));
            assert_eq!(asked, Err(CUDA_ERROR_INVALID_VALUE));
            assert_eq!(cu!(cuMemGetAddressRange_v2(&mut start, &mut bytes, address)), Err(CUDA_ERROR_NOT_FOUND));
        }
        cu!(cuMemGetAddressRange_v2(&mut start, &mut bytes, whole + 7)).unwrap();
        assert_eq!((start, bytes), (whole, 100));
    });
}

#[test]
fn memory_is_gone_for_work_that_its_free_does_not_wait_for() {
    on_simulator(&[], || {
        let (_context, [owner, other]) = two_streams();
        for waits in [true, false] {
            let byte = pooled(&owner);
            owner.synchronize().unwrap();
            set(&other, byte);
            if waits {
                owner.join(&other).unwrap();
            }
            cu!(cuMemFreeAsync(byte, owner.cu_stream())).unwrap();
            // The owner has not got to the free.
            assert_eq!(get(&other, zero()), if waits { Ok(0) } else { Err(CUDA_ERROR_ILLEGAL_ADDRESS) });
        }
    });
}

#[test]
fn a_free_that_need_not_wait_does_not() {
    in_process("page-locked", &[], || {
        let (_context, [stream, _]) = two_streams();
        let (host, byte) = (page_locked(), zero());
        cu!(cuMemcpyHtoDAsync_v2(byte, host, 1, stream.cu_stream())).unwrap();
        cu!(cuMemFreeHost(page_locked())).unwrap();
        assert!(cause(cu!(cuMemFreeHost(host)).unwrap_err()).contains("freed with a copy pending"));
        assert_eq!(get(&stream, byte), Err(CUDA_ERROR_ILLEGAL_ADDRESS));
    });
    in_process("pooled", &[], || {
        let (_context, [stream, _]) = two_streams();
        let byte = pooled(&stream);
        set(&stream, byte);
        cu!(cuMemFree_v2(byte)).unwrap();
        assert_eq!(cu!(cuCtxSynchronize()), Err(CUDA_ERROR_ILLEGAL_ADDRESS));
    });
}
