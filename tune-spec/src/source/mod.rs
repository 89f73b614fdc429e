//! Kernel sources: read once at build time, with their includes pasted in, so that a program needs no file.

mod directives;
mod paste;

use crate::function::{Function, Kernels, Site};
use crate::portable;
use crate::problem::{Files, Mistake};
use crate::types::{Backend, Number};
use serde::{Deserialize, Serialize};
use std::fmt::Write;

/// A value that no one would give a parameter.
const SENTINEL: &str = "0x7E5EED";

/// A function's kernels for one back end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// The files joined, with includes pasted in and `#line` marks that lead back to them. For CUDA, portable ones
    /// are translated.
    pub text: String,
    /// A hash of the files as written, apart from paths, indentation, blank lines and line endings.
    pub digest: String,
}

impl Source {
    /// Reads the files of `kernels`.
    pub fn load(function: &Function, kernels: &Kernels, files: &mut Files) -> Result<Self, Mistake> {
        if let Some(folder) = function.include.iter().find(|folder| !files.is_folder(folder)) {
            let message =
                format!("include folder `{folder}` does not exist\nhelp: give its path from the crate's root");
            return Err(Mistake { site: Site::Path(folder.clone()), message });
        }
        let mut paste = paste::Paste::new(function, files);
        for path in &kernels.files {
            paste.file(path).map_err(|message| Mistake { site: Site::Path(path.clone()), message })?;
        }
        let mut source = paste.finish();
        if kernels.is_translated() {
            source.text = portable::to_cuda(&source.text).map_err(|error| {
                let named = kernels.files.iter().find(|path| error.file.as_ref() == Some(path));
                let site = named.or(kernels.files.first()).map_or(Site::Function, |path| Site::Path(path.clone()));
                let cure = "if the kernel need not run on CUDA, name it with `opencl =` instead of `portable =`";
                Mistake { site, message: format!("{error}\nhelp: {cure}") }
            })?;
        }
        Ok(source)
    }

    /// The program for one instance. It lacks only a `#define TUNE_VALUE_<name>` for each constant.
    pub fn program(&self, function: &Function, backend: Backend, instance: &[Number]) -> String {
        let is_translated = function.kernels_for(backend).is_some_and(Kernels::is_translated);
        let mut program = if is_translated { portable::prelude(instance) } else { String::new() };
        let language = if is_translated { Backend::OpenCl } else { backend };
        if backend == Backend::OpenCl && instance.contains(&Number::F64) {
            program += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
        }
        for (generic, number) in function.generics.iter().zip(instance) {
            let _ = writeln!(program, "#define TUNE_VALUE_{} {}", generic.name, number.kernel_name(language));
        }
        let names = function.macro_names();
        names.iter().for_each(|name| _ = writeln!(program, "#define {name} TUNE_VALUE_{name}"));
        program += &self.text;
        // Compilers only warn of a redefinition, which would make every candidate the same kernel. A name that still
        // follows its `TUNE_VALUE_` has not been redefined.
        program += "#line 1 \"tune\"\n";
        for name in names {
            let _ = writeln!(
                program,
                "#undef TUNE_VALUE_{name}\n#define TUNE_VALUE_{name} {SENTINEL}\n#ifdef {name}\n#if ({name} + 0) != {SENTINEL}\n\
                 #error \"the kernel redefines {name}, which the tuner sets: put that #define inside #ifndef {name}\"\n#endif\n#endif"
            );
        }
        program
    }
}
