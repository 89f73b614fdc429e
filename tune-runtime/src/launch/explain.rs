//! Says which constants a call gets, and why.

use crate::Error;
use std::fmt;
use std::time::Duration;

/// Where a call's constants come from. They are tried in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Match {
    /// They were tuned on this device.
    Device,
    /// They were tuned on other devices with the same architecture.
    Architecture,
    /// They did least badly across the tuned devices of this type.
    Portable,
    /// They are the function's default.
    Default,
    /// They were not chosen for their speed: they are the least demanding that are valid.
    LastResort,
}

/// The form in which a kernel reached the driver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// Source, which was compiled when the program first needed it.
    #[default]
    Source,
    /// A CUBIN or an OpenCL driver's binary that the build embedded.
    Binary,
    /// PTX that the build embedded, and that the CUDA driver compiled.
    Ptx,
}

/// The constants that a call gets, and why. `P` is the function's `Params`.
///
/// Its text also says if the constants were verified nowhere, or only at smaller sizes than the call's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation<P> {
    /// The constants.
    pub params: P,
    /// Where they come from.
    pub matched: Match,
    /// The workload that they were tuned for, as the attribute writes it.
    pub workload: Option<&'static str>,
    /// If that is a range, the region of it that they are for: `n = 24..=190`.
    pub region: Option<&'static str>,
    /// What that workload took when it was tuned, if that was on this device and it is not a range.
    pub time: Option<Duration>,
    /// Whether the kernel had to be compiled.
    pub form: Form,
    /// What a launch would give, if tuning found every configuration wrong with these flags, floats or other integers.
    pub refusal: Option<Error>,
    pub(crate) text: String,
}

impl<P> Explanation<P> {
    /// The same with no `params`, for a library that does not make its `Params` public. The text still has them.
    pub fn without_params(self) -> Explanation<()> {
        let Self { params: _, matched, workload, region, time, form, refusal, text } = self;
        Explanation { params: (), matched, workload, region, time, form, refusal, text }
    }
}

impl<P> fmt::Display for Explanation<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)?;
        self.refusal.iter().try_for_each(|refusal| write!(f, "\n  a launch of this call is an error: {refusal}"))
    }
}
