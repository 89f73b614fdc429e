//! The `#[tunable]` attribute. Use it through `tune-runtime`.

mod capture;
mod expr;
mod module;
mod params;
mod plan;
mod wrapper;

use proc_macro::TokenStream;

/// Makes a launch function whose constants are tuned when the crate is built.
///
/// ```ignore
/// #[tunable(
///     opencl = "kernels/saxpy.cl",
///     params(GROUP = pow2(32..=1024), PER_ITEM = [1, 2, 4, 8]),
///     require(GROUP * PER_ITEM <= 4096),
///     workload(n = 1 << 22, a = 2.0),
/// )]
/// pub fn saxpy(queue: &Queue, n: u32, a: f32, #[len(n)] x: &Buffer<f32>, #[len(n)] y: &mut Buffer<f32>) -> Result<()> {
///     // SAFETY: the kernel takes these types, reads x[..n] and writes y[..n] only.
///     unsafe { launch!(saxpy(n, a, x, y), global = n.div_ceil(PER_ITEM), local = GROUP) }
/// }
/// ```
///
/// The crate's `build.rs` must call `tune_build::run()`. Beside the function comes a module `saxpy_tuning` with
/// `Params`, `TABLE`, `explain`, `warm_up` and `with_params`. The repository's `docs/attribute.md` has every option.
#[proc_macro_attribute]
pub fn tunable(attribute: TokenStream, item: TokenStream) -> TokenStream {
    let mut output = proc_macro2::TokenStream::new();
    match tune_spec::parse::parse(attribute.into(), item.clone().into()) {
        Ok(parsed) => output.extend([wrapper::function(&parsed), module::module(&parsed)]),
        Err(errors) => output.extend([errors.into_compile_error(), wrapper::placeholder(item.into())]),
    }
    output.into()
}
