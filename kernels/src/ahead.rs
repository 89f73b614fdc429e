//! Each function's module `*_tuning`, for what a program can ask ahead of a call.
//!
//! The modules that the attribute makes stay private, since their constants change with the kernels.

/// Makes a public module for a function with these scalars. It passes them on to another `*_tuning`.
macro_rules! tuning_module {
    (
        $module:ident for $function:ident $(<$generic:ident>)? ($($name:ident: $type:ty),* $(,)?) =
            $($path:ident)::+ $(<$($types:ty),+>)? ($($argument:expr),* $(,)?)
    ) => {
        #[doc = concat!("Warms up and explains calls of [`", stringify!($function), "`](crate::", stringify!($function), "()).")]
        ///
        /// Both functions take its arguments but the buffers.
        #[allow(clippy::too_many_arguments)]
        pub mod $module {
            use tune_runtime::{Explanation, Queue, Result};

            /// Compiles the kernels and allocates the scratch memory for such a call on this queue, so that the call
            /// itself need not. It can then be captured in a CUDA graph.
            ///
            /// If the driver compiles at a first launch, this makes the call once on buffers of its own, and waits.
            pub fn warm_up $(<$generic: tune_runtime::Scalar>)? (queue: &Queue, $($name: $type),*) -> Result<()> {
                $($path)::+::warm_up $(::<$($types),+>)? (queue, $($argument),*)
            }

            /// Where the constants of such a call come from. It compiles the kernels, as the call would.
            ///
            /// Only its text has the constants themselves, whose names may change in any release.
            pub fn explain $(<$generic: tune_runtime::Scalar>)? (queue: &Queue, $($name: $type),*) -> Result<Explanation<()>> {
                $($path)::+::explain $(::<$($types),+>)? (queue, $($argument),*).map(Explanation::without_params)
            }
        }
    };
}

tuning_module! {
    gemm_tuning for gemm<T>(m: u32, n: u32, k: u32, alpha: T, beta: T) =
        super::gemm_strided_tuning<T>(false, false, m, n, k, alpha, k, n, beta, n)
}

tuning_module! {
    gemm_f16_tuning for gemm_f16(m: u32, n: u32, k: u32, alpha: f32, beta: f32) =
        super::gemm_strided_f16_tuning(false, false, m, n, k, alpha, k, n, beta, n)
}

tuning_module! {
    gemm_strided_tuning for gemm_strided<T>(
        transpose_a: bool, transpose_b: bool, m: u32, n: u32, k: u32, alpha: T, lda: u32, ldb: u32, beta: T, ldc: u32,
    ) = crate::gemm::products_tuning<T, T>(transpose_a, transpose_b, 1, m, n, k, alpha, lda, 0, ldb, 0, beta, ldc, 0)
}

tuning_module! {
    gemm_strided_f16_tuning for gemm_strided_f16(
        transpose_a: bool, transpose_b: bool, m: u32, n: u32, k: u32, alpha: f32, lda: u32, ldb: u32, beta: f32, ldc: u32,
    ) = crate::gemm::products_tuning<f32, crate::f16>(
        transpose_a, transpose_b, 1, m, n, k, alpha, lda, 0, ldb, 0, beta, ldc, 0,
    )
}

tuning_module! {
    gemm_batched_tuning for gemm_batched<T>(
        transpose_a: bool, transpose_b: bool, batch: u32, m: u32, n: u32, k: u32, alpha: T,
        lda: u32, stride_a: u32, ldb: u32, stride_b: u32, beta: T, ldc: u32, stride_c: u32,
    ) = crate::gemm::products_tuning<T, T>(
        transpose_a, transpose_b, batch, m, n, k, alpha, lda, stride_a, ldb, stride_b, beta, ldc, stride_c,
    )
}

tuning_module! {
    gemv_tuning for gemv<T>(m: u32, n: u32, alpha: T, beta: T) = crate::gemv::product_tuning<T, T>(m, n, alpha, beta)
}

tuning_module! {
    gemv_f16_tuning for gemv_f16(m: u32, n: u32, alpha: f32, beta: f32) =
        crate::gemv::product_tuning<f32, crate::f16>(m, n, alpha, beta)
}

tuning_module! {
    conv2d_tuning for conv2d<T>(width: u32, height: u32, size: u32) = crate::conv2d::conv2d_tuning<T>(width, height, size)
}

tuning_module! {
    transpose_tuning for transpose<T>(rows: u32, columns: u32) = crate::transpose::transpose_tuning<T>(rows, columns)
}

tuning_module! { axpy_tuning for axpy<T>(n: u32, alpha: T) = crate::axpy::axpy_tuning<T>(n, alpha) }

tuning_module! { dot_tuning for dot<T>(n: u32) = crate::reduce::dot_tuning<T>(n) }

tuning_module! { sum_tuning for sum<T>(n: u32) = crate::reduce::sum_tuning<T>(n) }

tuning_module! { scan_tuning for scan<T>(n: u32) = crate::scan::scan_tuning<T>(n) }
