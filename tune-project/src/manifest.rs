//! What a build needs to know of a package's manifest, where Cargo does not tell it.

use std::path::Path;
use toml::de::{DeTable, DeValue};

const RUNTIME: &str = "tune-runtime";

/// The name by which the code of the package at `root` knows `tune-runtime`, if its manifest renames that.
pub fn renamed_runtime(root: &Path) -> Option<String> {
    let name = name_of(root, RUNTIME, &["dependencies", "dev-dependencies", "dev_dependencies"])?;
    (name != RUNTIME).then(|| name.replace('-', "_"))
}

/// Whether the build script of the package at `root` has `tune-build`.
pub fn has_build_crate(root: &Path) -> bool {
    name_of(root, "tune-build", &["build-dependencies", "build_dependencies"]).is_some()
}

/// The key that a `package` has in one of the manifest's `sections`.
fn name_of(root: &Path, package: &str, sections: &[&str]) -> Option<String> {
    let text = read(root)?;
    let manifest = parsed(&text)?;
    let targets = entries(&manifest, "target").map(|(_, target)| target);
    let scopes = [&manifest].into_iter().chain(targets);
    let mut dependencies = scopes.flat_map(|scope| sections.iter().flat_map(|section| entries(scope, section)));
    let is_package = |(name, dependency): &(&str, &DeValue)| {
        let renamed = match dependency.get("workspace") {
            Some(_) => inherited(root, &["dependencies", name, "package"]),
            None => text_at(dependency, &["package"]),
        };
        renamed.as_deref().unwrap_or(name) == package
    };
    dependencies.find(is_package).map(|(name, _)| name.to_owned())
}

/// A field of `[package]` that is text, be it written there or inherited.
pub fn package_field(root: &Path, field: &str) -> Option<String> {
    let text = read(root)?;
    let manifest = parsed(&text)?;
    match manifest.get("package")?.get_ref().get(field)?.get_ref() {
        DeValue::Table(_) => inherited(root, &["package", field]),
        value => text_at(value, &[]),
    }
}

/// The text at `keys` in the `[workspace]` of the package at `root`.
fn inherited(root: &Path, keys: &[&str]) -> Option<String> {
    let named = text_at(&parsed(&read(root)?)?, &["package", "workspace"]).map(|path| root.join(path));
    let in_workspace = |folder: &Path| Some(text_at(parsed(&read(folder)?)?.get("workspace")?.get_ref(), keys));
    named.as_deref().unwrap_or(root).ancestors().find_map(in_workspace)?
}

fn read(folder: &Path) -> Option<String> {
    std::fs::read_to_string(folder.join("Cargo.toml")).ok()
}

fn parsed(text: &str) -> Option<DeValue<'_>> {
    Some(DeValue::Table(DeTable::parse(text).ok()?.into_inner()))
}

fn text_at(table: &DeValue, keys: &[&str]) -> Option<String> {
    keys.iter().try_fold(table, |table, key| Some(table.get(key)?.get_ref()))?.as_str().map(str::to_owned)
}

/// What the table under `key` holds.
fn entries<'a>(table: &'a DeValue<'a>, key: &str) -> impl Iterator<Item = (&'a str, &'a DeValue<'a>)> + use<'a> {
    let inner = table.get(key).and_then(|inner| inner.get_ref().as_table());
    inner.into_iter().flatten().map(|(name, value)| (&**name.get_ref(), value.get_ref()))
}
