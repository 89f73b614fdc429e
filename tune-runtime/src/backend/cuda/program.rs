//! Loads compiled CUDA kernels and launches them.

use super::driver::check;
use super::geometry;
use super::stream::{Commands, address};
use crate::backend::{Dispatch, Limits, Operand, Program};
use crate::launch::run::Slot;
use crate::{Error, ErrorKind, Result};
use cudarc::driver::result;
use cudarc::driver::sys::CUfunction_attribute::*;
use cudarc::driver::sys::{self, CUdeviceptr, CUfunction, CUmodule};
use std::ffi::{CString, c_void};
use std::ptr::{from_ref, null_mut};
use std::sync::Arc;
use tune_nvrtc::Image;

pub struct CuProgram {
    commands: Arc<Commands>,
    module: CUmodule,
    kernels: Vec<Option<Kernel>>,
    /// What is left of the image: its names.
    image: Image,
    /// The symbols that launches have set, with their addresses and sizes.
    symbols: Vec<(String, CUdeviceptr, usize)>,
    /// Room for one launch's list of pointers to arguments.
    arguments: Vec<*mut c_void>,
}

// SAFETY: a module and its functions can be used from any thread that has bound their context, and the pointers in
// `arguments` are used only within one launch.
unsafe impl Send for CuProgram {}

struct Kernel {
    function: CUfunction,
    limits: Limits,
    parameters: Vec<usize>,
    /// The most shared memory that a launch can give it without first asking for more.
    dynamic_shared: usize,
}

fn c_name(name: &str) -> Result<CString> {
    CString::new(name).map_err(|cause| Error::new(ErrorKind::Compile, cause))
}

impl CuProgram {
    pub fn load(commands: &Arc<Commands>, mut image: Image) -> Result<Self> {
        let code = std::mem::take(&mut image.code);
        // The driver reads a CUBIN's headers in place, so it is aligned, and PTX must end with a zero.
        let mut words = vec![0u64; code.len() / 8 + 1];
        crate::element::bytes_of_mut(&mut words)[..code.len()].copy_from_slice(&code);
        commands.bind()?;
        // SAFETY: the code is whole and is NVRTC's. The driver has its own copy once this returns.
        let module = check("cuModuleLoadData", unsafe { result::module::load_data(words.as_ptr().cast()) })?;
        let (kernels, symbols, arguments) = Default::default();
        let mut program = Self { commands: Arc::clone(commands), module, kernels, image, symbols, arguments };
        let kernels = program.image.kernels.iter().map(|kernel| kernel.as_ref().map(|k| program.kernel(k)).transpose());
        program.kernels = kernels.collect::<Result<_>>()?;
        Ok(program)
    }

    fn kernel(&self, kernel: &tune_nvrtc::Kernel) -> Result<Kernel> {
        // SAFETY: the module is loaded.
        let function = unsafe { result::module::get_function(self.module, c_name(&kernel.name)?) };
        let function = check("cuModuleGetFunction", function)?;
        let number = |name| {
            // SAFETY: the function is the loaded module's.
            let value = unsafe { result::function::get_function_attribute(function, name) };
            check("cuFuncGetAttribute", value).map(|value| value as usize)
        };
        let limits = Limits {
            // The driver works this out from the kernel's registers and its `__launch_bounds__`.
            max_group_size: number(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            required_group: None,
            local_memory: number(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
            parameters: Some(kernel.parameters.len()),
        };
        let dynamic_shared = number(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?;
        Ok(Kernel { function, limits, parameters: kernel.parameters.clone(), dynamic_shared })
    }

    /// The address and size of a variable.
    fn symbol(&mut self, name: &str) -> Result<(CUdeviceptr, usize)> {
        if let Some(&(_, at, bytes)) = self.symbols.iter().find(|(known, ..)| known == name) {
            return Ok((at, bytes));
        }
        let Some(mangled) = self.image.variable(name) else {
            let message = format!("`symbols` names `{name}`, and the source has no one `__constant__` of that name");
            return Err(Error::new(ErrorKind::Compile, message));
        };
        // SAFETY: the module is loaded.
        let (at, bytes) =
            check("cuModuleGetGlobal", unsafe { result::module::get_global(self.module, c_name(mangled)?) })?;
        self.symbols.push((name.to_owned(), at, bytes));
        Ok((at, bytes))
    }

    /// The copy is in stream order, so launches that are still waiting keep the values that they were given.
    ///
    /// # Safety
    /// The slot is live memory of this stream's.
    unsafe fn set_symbol(&mut self, name: &str, from: Slot) -> Result<()> {
        match self.symbol(name)? {
            (_, room) if room < from.bytes => {
                let message = format!("the symbol `{name}` has {room} bytes, and its buffer has {}", from.bytes);
                Err(Error::new(ErrorKind::Argument, message))
            }
            _ if from.bytes == 0 => Ok(()),
            // SAFETY: the caller vouches for the slot, and the symbol is other memory with room for it.
            (to, _) => unsafe { self.commands.copy(to, address(from.handle, 0), from.bytes) },
        }
    }
}

impl Program for CuProgram {
    fn limits(&self, kernel: usize) -> Option<&Limits> {
        self.kernels.get(kernel)?.as_ref().map(|kernel| &kernel.limits)
    }

    unsafe fn launch(&mut self, kernel: usize, dispatch: &Dispatch) -> Result<()> {
        let stream = self.commands.bind()?;
        for (name, slot) in dispatch.symbols {
            // SAFETY: the caller vouches for the slot.
            unsafe { self.set_symbol(name, *slot) }?;
        }
        let Some(Some(kernel)) = self.kernels.get_mut(kernel) else {
            return Err(Error::new(ErrorKind::Compile, "the program lacks a kernel"));
        };
        self.arguments.clear();
        for (index, (operand, &taken)) in dispatch.operands.iter().zip(&kernel.parameters).enumerate() {
            let (value, given): (*const c_void, _) = match operand {
                Operand::Buffer(handle) => (from_ref(handle).cast(), size_of_val(handle)),
                Operand::Scalar(bits) => (bits.as_bytes().as_ptr().cast(), bits.as_bytes().len()),
            };
            if given != taken {
                let place = index + 1;
                let message = format!("the kernel's parameter {place} has another type: {taken} bytes, not {given}");
                return Err(Error::new(ErrorKind::Argument, message));
            }
            self.arguments.push(value.cast_mut());
        }
        let shared = dispatch.shared.unwrap_or(0);
        if shared > kernel.dynamic_shared {
            let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is the loaded module's.
            let allowed =
                unsafe { result::function::set_function_attribute(kernel.function, attribute, shared as i32) };
            check("cuFuncSetAttribute", allowed)?;
            kernel.dynamic_shared = shared;
        }
        let choose = || geometry::block(dispatch.global, kernel.limits.max_group_size, &self.commands.device.info);
        let block = dispatch.local.or_else(choose).ok_or_else(|| {
            let message = format!("no group divides {:?} into a grid that fits\nhelp: give `local`", dispatch.global);
            Error::new(ErrorKind::Argument, message)
        })?;
        let [gx, gy, gz] = [0, 1, 2].map(|side| (dispatch.global[side] / block[side]) as u32);
        let ([bx, by, bz], arguments) = (block.map(|threads| threads as u32), self.arguments.as_mut_ptr());
        // SAFETY: the dry run checked the geometry and that there is an argument for each parameter. Each has the
        // parameter's size and is copied before the call returns. The caller vouches for what the kernel touches.
        let status = unsafe {
            sys::cuLaunchKernel(kernel.function, gx, gy, gz, bx, by, bz, shared as u32, stream, arguments, null_mut())
        };
        check("cuLaunchKernel", status.result())
    }
}

impl Drop for CuProgram {
    /// The reference does not promise that unloading waits for the module's kernels.
    fn drop(&mut self) {
        if self.commands.finish().is_ok() {
            // SAFETY: the module is loaded, its context is bound, and nothing uses it any more.
            let _ = unsafe { result::module::unload(self.module) };
        }
    }
}
