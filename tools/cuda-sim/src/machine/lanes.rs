//! A register's values across a warp, and functions over them.

use std::sync::Arc;

/// The threads in a warp.
pub const WARP: usize = 32;

pub type Lanes = [u64; WARP];

/// A pure function of up to three registers.
pub type LaneFunction = Arc<dyn Fn(&Lanes, &Lanes, &Lanes) -> Lanes + Send + Sync>;

/// The lanes whose bits are set, lowest first.
#[inline(always)]
pub fn each(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % WARP);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The lanes in which a predicate holds.
#[inline(always)]
pub fn holding(predicate: &Lanes) -> u32 {
    predicate.iter().enumerate().fold(0, |mask, (lane, value)| mask | (*value as u32 & 1) << lane)
}

/// Applies `function` in every lane. It must not panic, since it also sees the lanes that are not active.
pub fn lanewise(function: impl Fn(u64, u64, u64) -> u64 + Send + Sync + 'static) -> LaneFunction {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[target_feature(enable = "avx2,fma")]
        fn in_vectors(function: &impl Fn(u64, u64, u64) -> u64, a: &Lanes, b: &Lanes, c: &Lanes) -> Lanes {
            apply(function, a, b, c)
        }
        // SAFETY: the processor has both features.
        return Arc::new(move |a, b, c| unsafe { in_vectors(&function, a, b, c) });
    }
    Arc::new(move |a, b, c| apply(&function, a, b, c))
}

#[inline(always)]
fn apply(function: &impl Fn(u64, u64, u64) -> u64, a: &Lanes, b: &Lanes, c: &Lanes) -> Lanes {
    let mut results = [0; WARP];
    for lane in 0..WARP {
        results[lane] = function(a[lane], b[lane], c[lane]);
    }
    results
}
