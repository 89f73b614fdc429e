//! The driver's error codes, each with a sentence on what caused it.

pub type Result<T> = std::result::Result<T, Error>;

macro_rules! statuses {
    ($($variant:ident = $code:literal, $name:literal;)*) => {
        /// The values of `CUresult` that the simulator gives.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Status {
            $($variant = $code,)*
        }

        impl Status {
            /// What `cuda.h` calls a code.
            pub fn name(code: u32) -> Option<&'static std::ffi::CStr> {
                match code {
                    0 => Some(c"CUDA_SUCCESS"),
                    $($code => Some($name),)*
                    _ => None,
                }
            }
        }
    };
}

statuses! {
    InvalidValue = 1, c"CUDA_ERROR_INVALID_VALUE";
    OutOfMemory = 2, c"CUDA_ERROR_OUT_OF_MEMORY";
    NotInitialized = 3, c"CUDA_ERROR_NOT_INITIALIZED";
    DeviceUnavailable = 46, c"CUDA_ERROR_DEVICE_UNAVAILABLE";
    NoDevice = 100, c"CUDA_ERROR_NO_DEVICE";
    InvalidDevice = 101, c"CUDA_ERROR_INVALID_DEVICE";
    InvalidImage = 200, c"CUDA_ERROR_INVALID_IMAGE";
    InvalidContext = 201, c"CUDA_ERROR_INVALID_CONTEXT";
    NoBinaryForGpu = 209, c"CUDA_ERROR_NO_BINARY_FOR_GPU";
    InvalidPtx = 218, c"CUDA_ERROR_INVALID_PTX";
    InvalidHandle = 400, c"CUDA_ERROR_INVALID_HANDLE";
    IllegalState = 401, c"CUDA_ERROR_ILLEGAL_STATE";
    NotFound = 500, c"CUDA_ERROR_NOT_FOUND";
    NotReady = 600, c"CUDA_ERROR_NOT_READY";
    IllegalAddress = 700, c"CUDA_ERROR_ILLEGAL_ADDRESS";
    LaunchOutOfResources = 701, c"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES";
    Assert = 710, c"CUDA_ERROR_ASSERT";
    IllegalInstruction = 715, c"CUDA_ERROR_ILLEGAL_INSTRUCTION";
    MisalignedAddress = 716, c"CUDA_ERROR_MISALIGNED_ADDRESS";
    InvalidAddressSpace = 717, c"CUDA_ERROR_INVALID_ADDRESS_SPACE";
    LaunchFailed = 719, c"CUDA_ERROR_LAUNCH_FAILED";
    CooperativeLaunchTooLarge = 720, c"CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE";
    NotSupported = 801, c"CUDA_ERROR_NOT_SUPPORTED";
    CaptureUnsupported = 900, c"CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED";
    CaptureInvalidated = 901, c"CUDA_ERROR_STREAM_CAPTURE_INVALIDATED";
    CaptureMerge = 902, c"CUDA_ERROR_STREAM_CAPTURE_MERGE";
    CaptureUnmatched = 903, c"CUDA_ERROR_STREAM_CAPTURE_UNMATCHED";
    CaptureUnjoined = 904, c"CUDA_ERROR_STREAM_CAPTURE_UNJOINED";
    CaptureIsolation = 905, c"CUDA_ERROR_STREAM_CAPTURE_ISOLATION";
    CaptureImplicit = 906, c"CUDA_ERROR_STREAM_CAPTURE_IMPLICIT";
    CapturedEvent = 907, c"CUDA_ERROR_CAPTURED_EVENT";
    CaptureWrongThread = 908, c"CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD";
}

#[derive(Clone, Debug)]
pub struct Error {
    pub status: Status,
    /// What `cuGetErrorString` says next.
    pub cause: String,
}

impl Status {
    #[cold]
    pub fn because(self, cause: impl ToString) -> Error {
        Error { status: self, cause: cause.to_string() }
    }

    /// This error, unless `holds`.
    pub fn unless(self, holds: bool, cause: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.because(cause)) }
    }
}

impl Error {
    /// The error for what a GPU has and the simulator does not.
    pub fn lacks(what: impl std::fmt::Display) -> Self {
        Status::NotSupported.because(format_args!("the simulator lacks {what}"))
    }

    /// Adds where it happened.
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        self.status.because(format_args!("{}, {place}", self.cause))
    }
}
