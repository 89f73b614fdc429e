//! Tuned kernels for NumPy arrays. The constants are embedded, so the wheel is all that a Python program needs.

/// Tuned kernels for NumPy arrays.
#[pyo3::pymodule]
mod tuned_numpy {
    use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2};
    use pyo3::exceptions::{PyRuntimeError, PyValueError};
    use pyo3::prelude::*;
    use std::sync::LazyLock;
    use tune_kernels::{Queue, gemm};

    /// Kept, since it holds the compiled kernels.
    static QUEUE: LazyLock<tune_kernels::Result<Queue>> = LazyLock::new(Queue::open);

    /// The product of two matrices of `float32`.
    #[pyfunction]
    fn matmul<'py>(
        a: PyReadonlyArray2<'py, f32>,
        b: PyReadonlyArray2<'py, f32>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let (py, (m, k), (rows, n)) = (a.py(), a.as_array().dim(), b.as_array().dim());
        if k != rows {
            return Err(PyValueError::new_err(format!("cannot multiply {m} by {k} with {rows} by {n}")));
        }
        let sizes = (u32::try_from(m)?, u32::try_from(n)?, u32::try_from(k)?);
        // A transposed or sliced array is copied in row-major order.
        let [a, b] = [a, b].map(|matrix| matrix.as_array().iter().copied().collect::<Vec<_>>());
        let product = py.detach(|| {
            let queue = QUEUE.as_ref().map_err(Clone::clone)?;
            let mut c = queue.zeros(m * n)?;
            gemm(queue, sizes.0, sizes.1, sizes.2, 1.0, &queue.upload(&a)?, &queue.upload(&b)?, 0.0, &mut c)?;
            queue.download(&c)
        });
        PyArray1::from_vec(py, product.map_err(|error| PyRuntimeError::new_err(error.to_string()))?).reshape([m, n])
    }
}
