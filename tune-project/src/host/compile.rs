//! Compiles a host function's crate with `rustc -O`, and keeps the program under the hash of all that went into it.

use super::files::HostSource;
use super::generate::{self, CrateFile};
use crate::manifest::package_field;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use tune_engine::host::{Ended, Host, HostError, HostFault, Unended};
use tune_source::digest;

/// How long rustc may take, whatever limit the function has.
const TIMEOUT: Duration = Duration::from_secs(600);

/// The program of a crate, which is compiled unless it is kept.
pub fn program(source: &HostSource, files: &[CrateFile], host: Host) -> Result<PathBuf, HostError> {
    let edition = edition(&source.root);
    let kept = host.home.binary(&key(source, files, &edition));
    let kept = std::path::absolute(&kept).unwrap_or(kept);
    if kept.is_file() {
        return Ok(kept);
    }
    // Other threads and processes, on other machines too, may be compiling the same program.
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let folder = kept.with_extension(format!("{}-{}-{now}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed)));
    let compiler = Compiler { source, edition, folder: &folder, host: Host { limit: TIMEOUT, ..host } };
    let result = compiler.compile(files, &kept);
    let _ = fs::remove_dir_all(&folder);
    result.map(|()| kept)
}

/// The name that a program is kept under. It leaves out rustc's version and where the package is, so that a machine
/// with no toolchain can use what another has compiled.
fn key(source: &HostSource, files: &[CrateFile], edition: &str) -> String {
    let package = generate::copy_of(source, Path::new(""));
    let hash = |CrateFile { path, bytes }: &CrateFile| {
        format!("{:?} {}", path.strip_prefix(&package).unwrap_or(path), digest(bytes))
    };
    let hashes = files.iter().map(hash);
    let (architecture, system) = (std::env::consts::ARCH, std::env::consts::OS);
    digest(format!("host program 1 {architecture} {system} {edition} {:?}", Vec::from_iter(hashes)).as_bytes())
}

struct Compiler<'a> {
    source: &'a HostSource,
    edition: String,
    /// Where the crate is written.
    folder: &'a Path,
    host: Host<'a>,
}

impl Compiler<'_> {
    fn compile(&self, files: &[CrateFile], kept: &Path) -> Result<(), HostError> {
        let home = self.host.home.path().display();
        let unwritable =
            |cause| unable(format!("cannot be compiled in {home}: {cause}\nhelp: set TUNE_HOME to another folder"));
        for CrateFile { path, bytes } in files {
            let path = self.folder.join(path);
            fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, bytes)).map_err(unwritable)?;
        }
        let (mut rustc, output) = (self.rustc(), self.folder.join("program"));
        rustc.args(["--crate-name", "host", "--edition", &self.edition, "-O", "-Cstrip=symbols", "--cap-lints=allow"]);
        // The last that fits a path applies.
        rustc.arg(self.remap(Path::new("/"), "/")).arg(self.remap(Path::new(""), ""));
        rustc.arg(self.folder.join(generate::root_file(self.source))).arg("-o").arg(&output);
        self.run(rustc)?;
        fs::rename(output, kept).map_err(unwritable)
    }

    /// Has messages call the copy of the folder at `path` by `name`.
    fn remap(&self, path: &Path, name: &str) -> OsString {
        let mut flag = OsString::from("--remap-path-prefix=");
        flag.push(self.folder.join(generate::copy_of(self.source, path)));
        flag.push(format!("={name}"));
        flag
    }

    /// The compiler that Cargo would use for the package. Cargo sets these variables for a build script, and reruns
    /// it when the compiler changes.
    #[allow(clippy::disallowed_methods)]
    fn rustc(&self) -> Command {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let mut rustc = Command::new(variable("RUSTC").unwrap_or("rustc".into()));
        if let Some(linker) = variable("RUSTC_LINKER") {
            rustc.arg("-C").arg(OsString::from_iter(["linker=".into(), linker]));
        }
        // rustup chooses the toolchain by the folder.
        rustc.current_dir(&self.source.root);
        rustc
    }

    fn run(&self, rustc: Command) -> Result<(), HostError> {
        let Ended { status, was_killed, last_words } = self.host.run(rustc).map_err(unended)?;
        if status.success() {
            return Ok(());
        }
        // rustup's stand-in for rustc starts even where there is no toolchain.
        let mut version = self.rustc();
        version.arg("--version");
        let version = self.host.run(version).map_err(unended)?;
        Err(match version.status.success() {
            false => no_toolchain(&version.last_words),
            true if was_killed => unable(format!("was not compiled: rustc ended with {status}")),
            true if last_words.starts_with("error: linker") => no_toolchain(&last_words),
            true => HostError { fault: HostFault::Compile, detail: format!("does not compile:\n{last_words}") },
        })
    }
}

/// The package's edition, or else the oldest in which the generated code compiles.
fn edition(root: &Path) -> String {
    package_field(root, "edition").filter(|edition| edition != "2015").unwrap_or("2018".into())
}

fn unended(cause: Unended) -> HostError {
    match cause {
        Unended::NotStarted(cause) => no_toolchain(&format!("cannot run `rustc`: {cause}")),
        Unended::TimedOut => unable(format!("was not compiled: rustc did not end within {TIMEOUT:?}")),
        Unended::Stopped => {
            HostError { fault: HostFault::Stopped, detail: "was still being compiled when time ran out".into() }
        }
    }
}

fn no_toolchain(cause: &str) -> HostError {
    unable(format!("needs a Rust toolchain: {cause}\nhelp: install one with a linker, or name its `rustc` in RUSTC"))
}

/// An error for which the machine is at fault, and not the function.
fn unable(detail: String) -> HostError {
    HostError { fault: HostFault::Unable, detail }
}
