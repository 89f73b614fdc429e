//! One library of an SDK, and the file names it may have.

use crate::Os;

/// Which form of a library to link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Linkage {
    /// The shared library if there is one, else the static one.
    #[default]
    PreferShared,
    /// The static library if there is one, else the shared one.
    PreferStatic,
    /// Only the shared library.
    Shared,
    /// Only the static library.
    Static,
}

/// How a file that was found is to be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Shared,
    Static,
    Framework,
    Loaded,
}

/// A library to look for, named without `lib` and without an extension.
#[derive(Clone, Debug)]
#[must_use]
pub struct Library {
    pub(crate) name: String,
    pub(crate) optional: bool,
    loaded: bool,
    linkage: Linkage,
    versions: Vec<String>,
    files: Vec<(Os, String)>,
}

impl Library {
    /// A library that the program links against.
    pub fn linked(name: impl Into<String>) -> Library {
        let linkage = Linkage::default();
        Library { name: name.into(), optional: false, loaded: false, linkage, versions: Vec::new(), files: Vec::new() }
    }

    /// A shared library that is opened at run time. It gets no link line, and on Windows it is the DLL.
    pub fn loaded(name: impl Into<String>) -> Library {
        Library { loaded: true, ..Library::linked(name) }
    }

    /// Lets the SDK count as found without this library.
    pub fn optional(mut self) -> Library {
        self.optional = true;
        self
    }

    /// Chooses between the shared and the static form.
    pub fn linkage(mut self, linkage: Linkage) -> Library {
        self.linkage = linkage;
        self
    }

    /// Accepts a shared library only with this version in its name: `1` for `libz.so.1`, or a pattern such as `12.*`.
    ///
    /// Repeat it for alternatives, best first. Without it the plain name is tried, then the highest version.
    /// Windows has no such convention: see [`file`](Library::file).
    pub fn version(mut self, version: impl Into<String>) -> Library {
        self.versions.push(version.into());
        self
    }

    /// Replaces the shared library's usual file names on one system, as in `nvrtc64_12*.dll`. Repeatable.
    pub fn file(mut self, os: Os, pattern: impl Into<String>) -> Library {
        self.files.push((os, pattern.into()));
        self
    }

    /// The file name patterns to try, best first.
    pub(crate) fn candidates(&self, os: Os) -> Vec<(String, Form)> {
        let name = &self.name;
        if self.loaded {
            return self.shared_names(os).into_iter().map(|file| (file, Form::Loaded)).collect();
        }
        let mut shared: Vec<_> = self.shared_names(os).into_iter().map(|file| (file, Form::Shared)).collect();
        let mut archives = vec![(format!("lib{name}.a"), Form::Static)];
        match os {
            Os::Linux => {}
            Os::MacOs => shared.push((format!("{name}.framework"), Form::Framework)),
            Os::Windows => archives.push((format!("{name}.lib"), Form::Static)),
        }
        match self.linkage {
            Linkage::PreferShared => [shared, archives].concat(),
            Linkage::PreferStatic => [archives, shared].concat(),
            Linkage::Shared => shared,
            Linkage::Static => archives,
        }
    }

    fn shared_names(&self, os: Os) -> Vec<String> {
        let name = &self.name;
        let given: Vec<_> = self.files.iter().filter(|(on, _)| *on == os).map(|(_, file)| file.clone()).collect();
        let versioned = |version: &str| match os {
            Os::MacOs => format!("lib{name}.{version}.dylib"),
            _ => format!("lib{name}.so.{version}"),
        };
        match os {
            _ if !given.is_empty() => given,
            Os::Windows if self.loaded => vec![format!("{name}.dll")],
            Os::Windows => vec![format!("{name}.lib"), format!("lib{name}.dll.a")],
            _ if self.versions.is_empty() => vec![development_name(name, os), versioned("*")],
            _ => self.versions.iter().map(|version| versioned(version)).collect(),
        }
    }
}

/// The file that a Unix linker opens for `-l<name>`.
pub(crate) fn development_name(name: &str, os: Os) -> String {
    format!("lib{name}.{}", if os == Os::MacOs { "dylib" } else { "so" })
}
