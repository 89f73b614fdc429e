//! Makes an instance or a device for a unit test.

use crate::instance::Instance;
use crate::package::Package;
#[cfg(feature = "writer")]
use {crate::cache::record::Device, tune_core::Backend, tune_core::DeviceKind};

/// An OpenCL GPU. All have one vendor and architecture.
#[cfg(feature = "writer")]
pub fn device(name: &str, driver: &str) -> Device {
    let (vendor, architecture, label) = ("v".into(), "a".into(), name.to_uppercase());
    let (backend, kind, name, driver) = (Backend::PORTABLE, DeviceKind::Gpu, name.into(), driver.into());
    Device { backend, kind, vendor, architecture, compute_units: 1, name, label, driver }
}

/// A function with these `options` in its attribute. Its `arguments` include `n`, and a buffer of that length follows.
pub fn instance(options: &str, arguments: &str) -> Instance {
    let root = tempfile::tempdir().unwrap();
    let function = format!(
        "#[tunable(opencl = \"k.cl\", {options})]
        unsafe fn f(queue: &Queue, {arguments}, #[len(n)] x: &mut Buffer<f32>) -> Result<()> {{
            launch!(k(n, x), global = n)
        }}"
    );
    std::fs::create_dir(root.path().join("src")).unwrap();
    std::fs::write(root.path().join("src/lib.rs"), function).unwrap();
    std::fs::write(root.path().join("k.cl"), "kernel void k(uint n, global float *x) {}").unwrap();
    let package = Package::load(root.path(), &|_| None);
    package.functions.first().expect(options).instances()[0].instance.clone()
}
