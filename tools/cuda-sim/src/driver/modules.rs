//! Loads modules, and gives their variables memory.

use super::cubin::{self, Cubin};
use super::{Driver, Function, Handle};
use crate::error::{Error, Result, Status};
use crate::lower::{Addresses, literal, lower};
use crate::ptx::{self, Operand, Space, Statement, Variable};
use crate::settings::{SETTINGS, log};
use std::collections::HashMap;
use std::ffi::CStr;
use std::ops::Range;

const CONSTANT_BYTES: usize = 64 << 10;

pub struct Module {
    syntax: ptx::Module,
    addresses: Addresses,
    /// Known only for a CUBIN.
    registers: HashMap<String, u32>,
    functions: HashMap<String, Handle>,
}

impl Module {
    pub fn variables(&self) -> impl Iterator<Item = u64> {
        self.addresses.values().map(|range| range.start)
    }
}

/// The global and constant variables, with those that functions declare.
fn static_variables(module: &ptx::Module) -> impl Iterator<Item = &Variable> {
    let inner = module.functions.iter().flat_map(|function| &function.body).filter_map(|statement| match statement {
        Statement::Variable(variable) => Some(variable),
        _ => None,
    });
    module.variables.iter().chain(inner).filter(|variable| matches!(variable.space, Space::Global | Space::Const))
}

impl Driver {
    /// # Safety
    /// `image` is a whole CUBIN, or text that ends with a zero.
    pub unsafe fn load(&mut self, image: *const u8) -> Result<Handle> {
        let context = self.context()?;
        // SAFETY: a CUBIN too has a zero within its header.
        let text = unsafe { CStr::from_ptr(image.cast()) };
        let is_cubin = text.to_bytes().starts_with(cubin::MAGIC);
        let Cubin { ptx, registers } = if is_cubin {
            Status::InvalidImage.unless(image.addr().is_multiple_of(8), "a CUBIN is misaligned")?;
            // SAFETY: it is whole, so it has a header, and is as long as that says.
            cubin::read(unsafe { std::slice::from_raw_parts(image, cubin::length(&*image.cast())) })?
        } else {
            Cubin { ptx: text.to_string_lossy().into_owned(), registers: HashMap::new() }
        };
        let syntax = ptx::parse(&ptx)?;
        let (target, own) = (syntax.target, SETTINGS.architecture);
        if target > own || is_cubin && target / 10 != own / 10 {
            return Err(Status::NoBinaryForGpu.because(format_args!("code for sm_{target} does not run on sm_{own}")));
        }
        let addresses = self.allocate_variables(&syntax)?;
        log(|| format!("load {} {target}", if is_cubin { "cubin" } else { "ptx" }));
        Ok(self.modules.add(context, Module { syntax, addresses, registers, functions: HashMap::new() }))
    }

    fn allocate_variables(&mut self, module: &ptx::Module) -> Result<Addresses> {
        let constants = static_variables(module).filter(|variable| variable.space == Space::Const);
        let bytes = constants.fold(0, |sum: usize, variable| sum.saturating_add(variable.bytes));
        Status::InvalidPtx.unless(bytes <= CONSTANT_BYTES, "the constants take more than 64 KiB")?;
        let mut addresses = Addresses::new();
        let outcome = static_variables(module).try_for_each(|variable| {
            let allocation = self.memory.allocate(variable.bytes)?;
            allocation.is_constant = variable.space == Space::Const;
            allocation.bytes.fill(0);
            addresses.insert(variable.name.clone(), allocation.start..allocation.start + variable.bytes as u64);
            Ok(())
        });
        let outcome =
            outcome.and_then(|()| static_variables(module).try_for_each(|it| self.initialise(it, &addresses)));
        if outcome.is_err() {
            addresses.values().try_for_each(|range| self.memory.free(range.start))?;
        }
        outcome.map(|()| addresses)
    }

    fn initialise(&mut self, variable: &Variable, addresses: &Addresses) -> Result<()> {
        let bytes = self.memory.bytes(addresses[&variable.name].start, variable.bytes)?;
        for (element, operand) in bytes.chunks_mut(variable.element.bytes()).zip(&variable.initial) {
            let value = match operand {
                Operand::Name(name, offset) | Operand::Generic(name, offset) => {
                    addresses.get(name).map(|range| range.start.wrapping_add_signed(*offset))
                }
                number => literal(number, variable.element),
            };
            let value = value.ok_or_else(|| Error::lacks(format_args!("the initial value of `{}`", variable.name)))?;
            element.copy_from_slice(&value.to_le_bytes()[..element.len()]);
        }
        Ok(())
    }

    /// Waits for all of the context's work first.
    pub fn unload(&mut self, handle: Handle) -> Result<()> {
        let context = self.context()?;
        self.forbid_beside_capture("a module is unloaded")?;
        self.finish_context(context)?;
        let module = self.modules.within(context, handle)?;
        module.variables().try_for_each(|start| self.memory.free(start))?;
        module.functions.values().try_for_each(|function| self.functions.remove(*function).map(drop))?;
        log(|| "unload".into());
        self.modules.remove(handle).map(drop)
    }

    /// Lowers the kernel, so this is where an instruction that the simulator lacks is refused.
    pub fn find_function(&mut self, module: Handle, name: &str) -> Result<Handle> {
        let context = self.context()?;
        let module = self.modules.within(context, module)?;
        if let Some(known) = module.functions.get(name) {
            return Ok(*known);
        }
        let entry = module.syntax.functions.iter().find(|function| function.is_kernel && function.name == name);
        let entry = entry.ok_or_else(|| Status::NotFound.because(format_args!("the module has no kernel `{name}`")))?;
        let kernel = lower(&module.syntax, entry, &module.addresses)?;
        let handle = self.functions.add(context, Function::new(kernel, entry, module.registers.get(name).copied()));
        module.functions.insert(name.to_owned(), handle);
        Ok(handle)
    }

    pub fn find_variable(&mut self, module: Handle, name: &str) -> Result<Range<u64>> {
        let found = self.modules.within(self.context()?, module)?.addresses.get(name).cloned();
        found.ok_or_else(|| Status::NotFound.because(format_args!("the module has no variable `{name}`")))
    }
}
