//! The machine that is searched: its naming conventions, variables and standard folders.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

/// A convention for naming library files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Os {
    /// `libz.so`, `libz.so.1` and `libz.a`, as on Linux and the BSDs.
    Linux,
    /// `libz.dylib`, `libz.1.dylib`, `libz.a` and frameworks.
    MacOs,
    /// `z.lib` and `z.dll`, and MinGW's `libz.dll.a` and `libz.a`.
    Windows,
}

impl Os {
    fn named(name: &str) -> Os {
        match name {
            "macos" | "ios" => Os::MacOs,
            "windows" => Os::Windows,
            _ => Os::Linux,
        }
    }
}

/// What a search may look at.
#[derive(Clone, Debug)]
pub struct System {
    pub(crate) os: Os,
    pub(crate) arch: String,
    /// Where absolute prefixes start; without it they are not searched.
    pub(crate) sysroot: Option<PathBuf>,
    /// Whether the process's variables, and with them `pkg-config`, apply.
    pub(crate) inherits: bool,
    /// Whether the programs and packages installed here are of the wrong kind.
    pub(crate) cross: bool,
    variables: BTreeMap<String, OsString>,
}

impl System {
    /// This machine: the one to search for a library that this process will load.
    pub fn host() -> System {
        System { inherits: true, ..System::new(Os::named(env::consts::OS), env::consts::ARCH).sysroot("/") }
    }

    /// What Cargo is building for; outside a build script, this machine.
    ///
    /// For another operating system or processor, only root variables and `pkg-config` are consulted, and the
    /// absolute prefixes once a [`sysroot`](System::sysroot) is given.
    pub fn target() -> System {
        let host = System::host();
        let text = |name| host.read(name).and_then(|value| value.into_string().ok());
        match (text("CARGO_CFG_TARGET_OS"), text("CARGO_CFG_TARGET_ARCH")) {
            (Some(os), Some(arch)) if os != env::consts::OS || arch != env::consts::ARCH => {
                System { inherits: true, cross: true, ..System::new(Os::named(&os), arch) }
            }
            _ => host,
        }
    }

    /// A machine with no variables, standard folders or `pkg-config`, to test a description on.
    ///
    /// `arch` is spelled as Rust does: `x86_64`, `aarch64`.
    pub fn new(os: Os, arch: impl Into<String>) -> System {
        System { os, arch: arch.into(), sysroot: None, inherits: false, cross: false, variables: BTreeMap::new() }
    }

    /// Gives a variable a value for searches of this system only. An empty value counts as unset.
    #[must_use]
    pub fn variable(mut self, name: impl Into<String>, value: impl Into<OsString>) -> System {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Looks for absolute prefixes such as `/usr/local` under this folder.
    #[must_use]
    pub fn sysroot(mut self, folder: impl Into<PathBuf>) -> System {
        self.sysroot = Some(folder.into());
        self
    }

    /// The crate's one door to the environment. The search records what it reads, for the rerun lines.
    #[allow(clippy::disallowed_methods)]
    pub(crate) fn read(&self, name: &str) -> Option<OsString> {
        let inherited = || self.inherits.then(|| env::var_os(name)).flatten();
        self.variables.get(name).cloned().or_else(inherited).filter(|value| !value.is_empty())
    }
}
