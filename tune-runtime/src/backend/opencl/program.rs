//! Compiles and launches OpenCL kernels.

use super::status::{self, Owned, check};
use super::stream::Commands;
use crate::backend::{Dispatch, Limits, Operand, Program};
use crate::element::Bits;
use crate::{Error, ErrorKind, Result};
use ocl::ffi::*;
use std::ffi::CString;
use std::ptr::{null, null_mut};
use std::sync::Arc;

pub struct ClProgram {
    kernels: Vec<Option<Kernel>>,
    program: Owned,
    commands: Arc<Commands>,
}

struct Kernel {
    kernel: Owned,
    limits: Limits,
    /// The scalar that each parameter holds, since a kernel keeps its arguments from one launch to the next. Buffers are
    /// always set: a new one may have a released one's handle.
    scalars: Vec<Option<Bits>>,
}

impl ClProgram {
    pub fn compile(commands: &Arc<Commands>, source: &str, options: &str, kernels: &[&str]) -> Result<Self> {
        // SAFETY: one string is named and passed with its length, and the call gives a new reference.
        let program = unsafe {
            Owned::create("clCreateProgramWithSource", clReleaseProgram, |code| {
                clCreateProgramWithSource(commands.context.raw, 1, &source.as_ptr().cast(), &source.len(), code)
            })
        }?;
        Self::build(commands, program, options, kernels)
    }

    /// # Safety
    /// `binary` is whole, and is this driver's.
    pub unsafe fn load(commands: &Arc<Commands>, binary: &[u8], options: &str, kernels: &[&str]) -> Result<Self> {
        let (context, device) = (commands.context.raw, commands.device.0);
        // SAFETY: one device is named and passed, with its binary and that one's length. The call gives a new reference.
        let program = unsafe {
            Owned::create("clCreateProgramWithBinary", clReleaseProgram, |code| {
                clCreateProgramWithBinary(context, 1, &device, &binary.len(), &binary.as_ptr(), null_mut(), code)
            })
        }?;
        Self::build(commands, program, options, kernels)
    }

    fn build(commands: &Arc<Commands>, program: Owned, options: &str, kernels: &[&str]) -> Result<Self> {
        let device = commands.device.0;
        let options = CString::new(options).map_err(|cause| Error::new(ErrorKind::Compile, cause))?;
        // SAFETY: one device is named and passed, the options end with a zero, and without a callback the call blocks.
        let code = unsafe { clBuildProgram(program.raw, 1, &device, options.as_ptr(), None, null_mut()) };
        if let Err(cause) = check("clBuildProgram", code) {
            // SAFETY: the program is live, and `text` passes room for as many bytes as it names.
            let log = status::text(|room, out, size| unsafe {
                clGetProgramBuildInfo(program.raw, device, CL_PROGRAM_BUILD_LOG, room, out, size)
            });
            return Err(Error::new(ErrorKind::Compile, if log.is_empty() { cause.to_string() } else { log }));
        }
        let mut built = Self { kernels: Vec::new(), program, commands: Arc::clone(commands) };
        built.kernels = kernels.iter().map(|name| built.kernel(name)).collect();
        Ok(built)
    }

    fn kernel(&self, name: &str) -> Option<Kernel> {
        let name = CString::new(name).ok()?;
        // SAFETY: the program is built, the name ends with a zero, and the call gives a new reference.
        let kernel = unsafe {
            Owned::create("clCreateKernel", clReleaseKernel, |code| {
                clCreateKernel(self.program.raw, name.as_ptr(), code)
            })
        }
        .ok()?;
        let (raw, device) = (kernel.raw, self.commands.device.0);
        // SAFETY: the kernel is live, and `value` passes room for as many bytes as it names.
        let group =
            |name| move |room, out, size| unsafe { clGetKernelWorkGroupInfo(raw, device, name, room, out, size) };
        // SAFETY: as above.
        let parameters = |room, out, size| unsafe { clGetKernelInfo(raw, CL_KERNEL_NUM_ARGS, room, out, size) };
        let limits = Limits {
            max_group_size: status::value(group(CL_KERNEL_WORK_GROUP_SIZE)).unwrap_or(usize::MAX),
            required_group: status::value(group(CL_KERNEL_COMPILE_WORK_GROUP_SIZE))
                .filter(|sides| *sides != [0usize; 3]),
            local_memory: status::value::<cl_ulong>(group(CL_KERNEL_LOCAL_MEM_SIZE)).unwrap_or(0) as usize,
            parameters: status::value::<cl_uint>(parameters).map(|count| count as usize),
        };
        Some(Kernel { kernel, scalars: vec![None; limits.parameters.unwrap_or(0)], limits })
    }
}

impl Program for ClProgram {
    fn limits(&self, kernel: usize) -> Option<&Limits> {
        self.kernels.get(kernel)?.as_ref().map(|kernel| &kernel.limits)
    }

    fn binary(&self) -> Option<Vec<u8>> {
        // SAFETY: the program is live, and `list` passes room for as many bytes as it names.
        let sizes = status::list(|room, out, size| unsafe {
            clGetProgramInfo(self.program.raw, CL_PROGRAM_BINARY_SIZES, room, out, size)
        });
        // An application's own context may have several devices.
        let [size @ (1..)] = sizes[..] else { return None };
        let mut binary = vec![0u8; size];
        let mut list = [binary.as_mut_ptr()];
        // SAFETY: the list has one pointer for the one device, to as many bytes as the driver asked for.
        let code = unsafe {
            let (room, out) = (size_of_val(&list), list.as_mut_ptr().cast());
            clGetProgramInfo(self.program.raw, CL_PROGRAM_BINARIES, room, out, null_mut())
        };
        (code == 0).then_some(binary)
    }

    unsafe fn launch(&mut self, kernel: usize, dispatch: &Dispatch) -> Result<()> {
        let Some(Some(Kernel { kernel, limits, scalars })) = self.kernels.get_mut(kernel) else {
            return Err(Error::new(ErrorKind::Compile, "the program lacks a kernel"));
        };
        let set = |index: usize, bytes, value: *const c_void| {
            // SAFETY: `value` is null or points to `bytes` bytes, the caller vouches for its type, and `&mut self` keeps
            // other threads off this kernel.
            check("clSetKernelArg", unsafe { clSetKernelArg(kernel.raw, index as cl_uint, bytes, value) }).map_err(
                |cause| {
                    Error::new(
                        cause.kind(),
                        format_args!("the kernel's parameter {} has another type: {cause}", index + 1),
                    )
                },
            )
        };
        for (index, operand) in dispatch.operands.iter().enumerate() {
            let held = scalars.get_mut(index).and_then(Option::take);
            match operand {
                Operand::Buffer(handle) => set(index, size_of::<cl_mem>(), std::ptr::from_ref(handle).cast())?,
                Operand::Scalar(bits) => {
                    if held != Some(*bits) {
                        set(index, bits.as_bytes().len(), bits.as_bytes().as_ptr().cast())?;
                    }
                    scalars.get_mut(index).into_iter().for_each(|held| *held = Some(*bits));
                }
            }
        }
        if let Some(bytes) = dispatch.shared {
            // OpenCL refuses a `__local` argument of no size.
            set(dispatch.operands.len(), bytes.max(1), null())?;
        }
        let local = dispatch.local.as_ref().or(limits.required_group.as_ref()).map_or(null(), |sides| sides.as_ptr());
        // SAFETY: every argument is set, both sizes have three sides, and the caller vouches for what the kernel touches.
        self.commands.enqueue("clEnqueueNDRangeKernel", |queue, event| unsafe {
            let (dimensions, global) = (dispatch.dimensions as cl_uint, dispatch.global.as_ptr());
            clEnqueueNDRangeKernel(queue, kernel.raw, dimensions, null(), global, local, 0, null(), event)
        })
    }
}
