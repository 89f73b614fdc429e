//! Which packages a command works on.

mod manifests;
mod member;
mod metadata;
mod spec;

pub(crate) use manifests::{dependencies, package_name};
pub(crate) use member::Member;

use anyhow::{Context, Result, bail, ensure};
use member::{MANIFEST, Workspace};
use spec::PackageSpec;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Package selection")]
pub(crate) struct Selection {
    /// The package to work on, as `name` or `name@version`; repeatable, and `*` matches any text
    #[arg(short, long, global = true, value_name = "SPEC")]
    package: Vec<PackageSpec>,
    /// Work on every package of the workspace
    #[arg(long, global = true)]
    workspace: bool,
    /// A package to leave out of --workspace
    #[arg(long, global = true, value_name = "SPEC")]
    exclude: Vec<PackageSpec>,
    /// The manifest to start from [default: the nearest Cargo.toml]
    #[arg(long, global = true, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
}

impl Selection {
    /// The packages, by Cargo's rules.
    pub(crate) fn members(&self) -> Result<Vec<Member>> {
        self.chosen(self.workspace()?)
    }

    /// The workspace's root, and all its packages.
    pub(crate) fn whole(&self) -> Result<(PathBuf, Vec<Member>)> {
        self.workspace().map(|workspace| (workspace.root, workspace.members))
    }

    /// The flags that make the same choice in a command of Cargo's.
    pub(crate) fn cargo_flags(&self) -> Vec<OsString> {
        let specs = [("package", &self.package), ("exclude", &self.exclude)].into_iter();
        let specs = specs.flat_map(|(flag, specs)| specs.iter().map(move |spec| format!("--{flag}={spec}").into()));
        let manifest = self.manifest_path.iter().flat_map(|path| ["--manifest-path".into(), path.into()]);
        specs.chain(manifest).chain(self.workspace.then(|| "--workspace".into())).collect()
    }

    /// As Cargo sees it. A machine that tunes need not have Cargo, and a copy of the sources need not satisfy it.
    fn workspace(&self) -> Result<Workspace> {
        let here = self.folder()?;
        metadata::workspace(&here).map_or_else(|| manifests::workspace(&here), Ok)
    }

    fn chosen(&self, Workspace { members, defaults, .. }: Workspace) -> Result<Vec<Member>> {
        ensure!(self.workspace || self.exclude.is_empty(), "--exclude goes only with --workspace");
        if let Some(unknown) = self.package.iter().find(|spec| !members.iter().any(|member| spec.matches(member))) {
            let name = |member: &Member| match unknown.has_version() {
                true => format!("{}@{}", member.name, member.version),
                false => member.name.clone(),
            };
            let names: Vec<String> = members.iter().map(name).collect();
            bail!("no package is called `{unknown}`\nhelp: the packages here are {}", names.join(", "));
        }
        let matches = |specs: &[PackageSpec], member: &Member| specs.iter().any(|spec| spec.matches(member));
        let is_chosen = |member: &Member| match (self.workspace, self.package.is_empty()) {
            (true, _) => !matches(&self.exclude, member),
            (false, false) => matches(&self.package, member),
            (false, true) => defaults.contains(&member.root),
        };
        Ok(members.into_iter().filter(is_chosen).collect())
    }

    /// The folder of the manifest to start from.
    fn folder(&self) -> Result<PathBuf> {
        let Some(path) = &self.manifest_path else {
            let here = std::fs::canonicalize(".").context("cannot find the current folder")?;
            let found = here.ancestors().find(|folder| folder.join(MANIFEST).is_file()).map(Path::to_owned);
            return found.with_context(|| format!("there is no {MANIFEST} in {} or above it", here.display()));
        };
        ensure!(path.ends_with(MANIFEST), "--manifest-path takes the path of a {MANIFEST}, not {}", path.display());
        let folder = std::fs::canonicalize(Path::new(".").join(path).with_file_name(""));
        folder.with_context(|| format!("cannot read {}", path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packages_are_chosen_as_cargo_chooses_them_with_it_or_without() {
        let top = tempfile::Builder::new().prefix("a b ").tempdir().unwrap();
        let root = top.path().canonicalize().unwrap().join("root");
        let package = |name| format!("[package]\nname = \"{name}\"\n");
        let dependencies = "[target.'cfg(unix)'.dependencies]\nlib.path = '../../lib'\nfar.path = '../../../far'\n";
        for (folder, text) in [
            (
                "",
                "[workspace]\nmembers = ['crates/*']\nexclude = ['crates/out']\npackage.version = '1.20.3'\n"
                    .to_owned(),
            ),
            ("crates/app", package("app") + "version.workspace = true\n" + dependencies),
            ("crates/out", package("out")),
            ("lib", format!("\u{feff}{}", package("lib").replace('\n', "\r\n"))),
            ("../far", package("far") + "version = '0.2.0-rc.1'\nworkspace = '../root'\n"),
        ] {
            std::fs::create_dir_all(root.join(folder).join("src")).unwrap();
            std::fs::write(root.join(folder).join("src/lib.rs"), "").unwrap();
            std::fs::write(root.join(folder).join(MANIFEST), text).unwrap();
        }
        let chosen = |folder: &str, selection: Selection| {
            let here = root.join(folder).canonicalize().unwrap();
            let [cargo, ours] =
                [metadata::workspace(&here).unwrap(), manifests::workspace(&here).unwrap()].map(|workspace| {
                    let members = selection.chosen(workspace).map_err(|error| error.to_string())?;
                    Ok::<_, String>(members.into_iter().map(|member| member.name).collect::<Vec<_>>().join(" "))
                });
            assert_eq!(cargo, ours);
            ours
        };
        let named = |name: &str| vec![name.parse().unwrap()];
        let everything = || Selection { workspace: true, ..Selection::default() };
        let one = |spec: &str| chosen("crates/app", Selection { package: named(spec), ..Selection::default() });
        assert_eq!(chosen("", Selection::default()).unwrap(), "far app lib");
        assert_eq!(chosen("crates/app", Selection::default()).unwrap(), "app");
        assert_eq!(chosen("../far", everything()).unwrap(), "far app lib");
        assert_eq!(chosen("lib", Selection { exclude: named("l*"), ..everything() }).unwrap(), "far app");
        assert_eq!(chosen("crates/out", everything()).unwrap(), "out");
        let url = format!("path+file://{}/crates/app", root.display()).replace(' ', "%20");
        for spec in ["app", "app@1", "app@1.20", "app:1.20.3", &url, &format!("{url}#1.20.3"), &format!("{url}#app@1")]
        {
            assert_eq!(one(spec).unwrap(), "app", "{spec}");
        }
        assert_eq!((one("far@0.2.0-rc.1").unwrap(), one("lib@0.0.0").unwrap()), ("far".into(), "lib".into()));
        assert!(one("out").unwrap_err().contains("the packages here are far, app, lib"));
        for spec in ["app@1.2", "far@0.2", &format!("{url}#lib")] {
            assert!(one(spec).unwrap_err().contains("no package is called"), "{spec}");
        }
        assert!(one("app@2").unwrap_err().contains("app@1.20.3"));
    }
}
