//! The binaries that the package keeps beside its cache. Whatever is amiss with them is a warning, since the source serves.

use super::compile::Binary;
use super::folder::{BinaryFolder, Compiled, Failure, seal};
use crate::cargo;
use crate::error::Error;
use std::collections::BTreeMap;
use std::path::Path;
use tune_project::binaries::{Kept, KeptFile, Shortfall, wanted};
use tune_project::cache::FunctionResults;
use tune_project::cache::binary_file::{BinaryFile, Damage, Packed};
use tune_project::cache::record::Device;
use tune_project::choice::Table;
use tune_project::package::Package;
use tune_source::digest;

/// The runtime's `Fit` for a driver's binary, as Rust.
pub fn fit(Device { label, architecture, driver, .. }: &Device) -> String {
    format!("Device {{ name: {label:?}, architecture: {architecture:?}, driver: {driver:?} }}")
}

/// What the package has to embed for some devices.
#[derive(Default)]
pub struct KeptBinaries<'a> {
    pub binaries: Vec<Binary<'a>>,
    /// By the id of a device, the functions that lack some.
    lacking: BTreeMap<String, Vec<String>>,
}

impl<'a> KeptBinaries<'a> {
    /// The binaries for a package that were compiled from today's sources, for the devices that a build `takes`.
    pub fn read(
        package: &Package,
        functions: &[FunctionResults<'a>],
        takes: impl Fn(&Device) -> bool,
        folder: &BinaryFolder,
    ) -> Result<Self, Error> {
        let mut this = Self::default();
        for cache in package.program_caches.iter().chain([&package.cache]) {
            this.add_all(&Kept::read(cache, BinaryFile::read), &package.root, functions, &takes, folder)?;
        }
        // Each cache keeps binaries for its own rows alone, and `cargo tune check` holds it to those.
        if !package.program_caches.is_empty() {
            this.lacking.clear();
        }
        Ok(this)
    }

    fn add_all(
        &mut self,
        kept: &Kept,
        root: &Path,
        functions: &[FunctionResults<'a>],
        takes: impl Fn(&Device) -> bool,
        folder: &BinaryFolder,
    ) -> Result<(), Error> {
        if kept.files.is_empty() {
            return Ok(());
        }
        let shown = |path: &Path| path.strip_prefix(root).unwrap_or(path).display().to_string();
        let warn = |path: &Path, why: &str| cargo::warn(&format!("{} {why}", shown(path)));
        let functions = || functions.iter().filter(|function| !function.tunable.is_off);
        for file in kept.files.iter().filter(|file| functions().any(|function| file.is_of(function.tunable))) {
            if let Err(damage) = &file.contents {
                warn(&file.path, &unused(damage));
            }
        }
        let system = target_system()?;
        let whole = || kept.files.iter().flat_map(|file| &file.contents).filter(|file| file.system == system);
        for device in kept.devices().into_iter().filter(|it| takes(it) && whole().any(|file| file.device.is(it))) {
            for FunctionResults { tunable, results } in functions() {
                let (Ok(results), found) = (results, kept.of(tunable, device)) else { continue };
                if let Some(KeptFile { contents: Err(_), .. }) = found {
                    continue;
                }
                let found = found.and_then(|found| Some((&found.path, found.contents.as_ref().ok()?)));
                let found = found.filter(|(_, file)| file.system == system);
                let of_instance = |one| (one, wanted(&Table::new(one, results), device));
                let all = Vec::from_iter(tunable.instances_on(device).map(of_instance));
                if Shortfall::of(tunable, found.map(|(_, file)| file), all.iter().flat_map(|(_, it)| it)).missing > 0 {
                    self.lacking.entry(device.id()).or_default().push(format!("`{}`", tunable.name()));
                }
                let Some((path, file)) = found else { continue };
                let all = all.iter().flat_map(|(one, wanted)| wanted.iter().map(|it| (&one.instance, it)));
                let present = all.filter_map(|(instance, (key, it))| Some((instance, it, file.binaries.get(key)?)));
                let present = Vec::from_iter(present.filter(|(.., packed)| packed.unpacked_bytes() > 0));
                let unpacked = cargo::in_parallel(&present, |(.., packed)| unpack(packed, folder));
                for ((instance, wanted, _), unpacked) in present.iter().zip(unpacked) {
                    match unpacked? {
                        Compiled::Sealed(sealed) => wanted.programs.iter().cloned().for_each(|(config, variant)| {
                            let (fit, sealed) = (fit(&file.device), sealed.clone());
                            self.add(Binary { instance, config, variant, fit, sealed });
                        }),
                        Compiled::Failed(why) => {
                            warn(path, &why);
                            break;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Two devices that differ only in their compute units load the same binary.
    fn add(&mut self, binary: Binary<'a>) {
        if !self
            .binaries
            .iter()
            .any(|known| known.is_for(binary.instance, &binary.config, &binary.variant, &binary.fit))
        {
            self.binaries.push(binary);
        }
    }

    /// Says for which functions a program will compile, though the package keeps binaries.
    pub fn warn_of_lacking(&self) {
        for (device, functions) in &self.lacking {
            cargo::warn(&format!(
                "the binaries of {} for {device} are stale or missing, so a program there compiles from source; \
                 run `cargo tune` on that device and commit `tuning/`",
                functions.join(", ")
            ));
        }
    }
}

fn unused(damage: &Damage) -> String {
    format!("{damage}. Its kernels are compiled from source; {}", damage.cure())
}

/// A binary may be code for the host, or depend on how the host lays out memory.
fn target_system() -> Result<String, Error> {
    let (architecture, os) = (cargo::required("CARGO_CFG_TARGET_ARCH")?, cargo::required("CARGO_CFG_TARGET_OS")?);
    Ok(format!("{}-{}", architecture.display(), os.display()))
}

/// A build script is not optimised, so it unpacks each binary only once.
fn unpack(packed: &Packed, folder: &BinaryFolder) -> Result<Compiled, Error> {
    let key = format!("{}-{}", digest(packed.deflated()), packed.unpacked_bytes());
    let failure = |damage| Failure { log: unused(&damage), is_lasting: false };
    folder.get_or_compile(&key, || packed.unpack().map(seal).map_err(failure))
}
