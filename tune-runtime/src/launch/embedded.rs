//! Code that the build compiled, so that a program need not. Whatever is amiss with it, the source is used instead.
#![allow(missing_docs)]

use super::explain::Form;
use crate::Error;
use crate::backend::{Info, Program, Stream};
use std::fmt;
use tune_core::zero_free;

/// One configuration, compiled.
pub struct Binary {
    /// Its position among the target's.
    pub config: usize,
    /// The values of the function's `per_call` constants.
    pub variant: &'static [i64],
    pub fit: Fit,
    /// What [`Stream::load`] takes, and then its CRC-32, least significant byte first. It is in [`zero_free`] pieces, which
    /// other binaries may share.
    pub sealed: &'static [&'static [u8]],
}

/// The devices that can load a [`Binary`]. `cuda` is the compiler's major version, and 80 stands for `sm_80`.
#[derive(Clone, Copy, Debug)]
pub enum Fit {
    Device { name: &'static str, architecture: &'static str, driver: &'static str },
    Cubin { architecture: u32, cuda: u32 },
    Ptx { architecture: u32, cuda: u32 },
}

impl Fit {
    fn suits(self, device: &Info) -> bool {
        let number = |text: Option<&str>| text.and_then(|text| text.parse().ok()).unwrap_or(0);
        let (own, newest): (u32, u32) =
            (number(device.architecture.strip_prefix("sm_")), number(device.driver.split('.').next()));
        match self {
            // One name may cover several architectures, as "AMD Radeon Graphics" does.
            Self::Device { name, architecture, driver } => {
                device.name == name && device.architecture == architecture && device.driver == driver
            }
            // Machine code also runs on the later minor versions of its architecture.
            Self::Cubin { architecture, cuda } => {
                cuda <= newest && architecture <= own && own / 10 == architecture / 10
            }
            Self::Ptx { architecture, cuda } => cuda <= newest && architecture <= own,
        }
    }
}

impl fmt::Display for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Device { name, driver, .. } => write!(f, "{name} with driver {driver}"),
            Self::Cubin { architecture, cuda } => write!(f, "sm_{architecture} with CUDA {cuda} or later"),
            Self::Ptx { cuda, .. } => write!(f, "CUDA {cuda} or later"),
        }
    }
}

/// Where a program came from.
#[derive(Default)]
pub struct Origin {
    pub form: Form,
    /// Why embedded code was not used, if there was any.
    pub why_unused: Option<String>,
}

impl Origin {
    /// Adds to a failure to compile the source why that was tried at all.
    pub fn annotate(&self, log: Error) -> Error {
        match &self.why_unused {
            Some(why_unused) => Error::new(log.kind(), format_args!("{log}\nnote: {why_unused}")),
            None => log,
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.form {
            Form::Source => "compiled from source",
            Form::Binary => "loaded from an embedded binary",
            Form::Ptx => "loaded from embedded PTX, which the driver compiles",
        })?;
        self.why_unused.iter().try_for_each(|why_unused| write!(f, ": {why_unused}"))
    }
}

/// What came of looking for embedded code.
pub struct Loaded {
    /// `None` if the source must be compiled.
    pub program: Option<Box<dyn Program>>,
    pub origin: Origin,
}

/// Loads the first of `binaries`, which are all of one variant and best first, that the device takes.
pub fn load<'a>(
    device: &Info,
    stream: &dyn Stream,
    binaries: impl Iterator<Item = &'a Binary>,
    options: &str,
    kernels: &[&str],
) -> Loaded {
    let (suitable, others): (Vec<&Binary>, _) = binaries.partition(|binary| binary.fit.suits(device));
    let mut why_unused = others.last().map(|other| format!("the embedded code is for {}", other.fit));
    for Binary { fit, sealed, .. } in suitable {
        let mut joined = Vec::new();
        let decoded = sealed.iter().try_for_each(|piece| zero_free::decode(piece, &mut joined));
        let whole =
            decoded.and(joined.split_last_chunk()).filter(|(code, sum)| crc32fast::hash(code).to_le_bytes() == **sum);
        // SAFETY: the code is undamaged, and was compiled for this device with these options and kernels.
        match whole.map(|(code, _)| unsafe { stream.load(code, options, kernels) }) {
            Some(Ok(program)) => {
                let form = if let Fit::Ptx { .. } = fit { Form::Ptx } else { Form::Binary };
                return Loaded { program: Some(program), origin: Origin { form, why_unused: None } };
            }
            Some(Err(cause)) => why_unused = Some(format!("the driver refused the embedded code ({cause})")),
            None => why_unused = Some("the embedded code is damaged".into()),
        }
    }
    Loaded { program: None, origin: Origin { form: Form::Source, why_unused } }
}
