//! The `[env]` table of `.cargo/config.toml`, through which a program's dependencies find its `tuning` folder.

use crate::shell;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml_edit::{DocumentMut, InlineTable};
use tune_core::variables::{program_variables, value_of};
use tune_project::files::{self, shown};

/// Checks that a build in the `program`'s folder tells its dependencies of it.
pub(crate) fn check_reach(program: &Path) -> Result<()> {
    ensure!(
        programs(program)?.iter().any(|named| is_same(named, program)),
        "unreached: no build gets the tuning for the dependencies of {}, since .cargo/config.toml has no `TUNE_PROGRAM` for it\n\
         help: `cargo tune record` writes that; commit it",
        program.display()
    );
    Ok(())
}

/// Names the `program` in the file at its `workspace`'s root, which every build in the workspace reads.
pub(crate) fn add_program(workspace: &Path, program: &Path) -> Result<()> {
    let configured = variables(program)?;
    let mut listed = program_variables().map_while(|name| configured.get(&name));
    if listed.any(|named| is_same(named, program)) {
        return Ok(());
    }
    let name = program_variables().find(|name| !configured.contains_key(name)).unwrap_or_default();
    let path = file_in(workspace);
    let (original, mut config) = read(&path)?;
    let relative = pathdiff::diff_paths(program, workspace).unwrap_or(program.to_owned());
    let parts = Vec::from_iter(relative.iter().map(|part| part.to_string_lossy()));
    let mut value = InlineTable::new();
    value.insert("value", if parts.is_empty() { ".".into() } else { parts.join("/").into() });
    value.insert("relative", true.into());
    let table = config.entry("env").or_insert(toml_edit::table()).as_table_like_mut();
    table.with_context(|| format!("`env` in {} is not a table", shown(&path)))?.insert(&name, toml_edit::value(value));
    files::replace(&path, saved_like(&original, &config.to_string()).as_bytes())?;
    shell::status("Added", format_args!("{name} to {}, so that dependencies find their tuning", shown(&path)));
    Ok(())
}

/// Puts back the byte order mark and the line endings that editing drops.
pub(crate) fn saved_like(original: &str, edited: &str) -> String {
    let mark = if original.starts_with('\u{feff}') && !edited.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    let ending = if original.contains("\r\n") { "\r\n" } else { "\n" };
    edited.lines().fold(mark.to_owned(), |text, line| text + line + ending)
}

fn is_same(named: &Path, program: &Path) -> bool {
    named.canonicalize().is_ok_and(|named| named == program)
}

/// The folders that a build in `folder` gives its build scripts. The environment comes before the files.
fn programs(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut configured = variables(folder)?;
    Ok(program_variables().map_while(|name| value_of(&name).map(PathBuf::from).or(configured.remove(&name))).collect())
}

/// What the files in and above `folder` set, taken as paths. The nearest counts.
fn variables(folder: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let mut all = BTreeMap::new();
    for above in folder.ancestors() {
        let (_, config) = read(&file_in(above))?;
        for (name, item) in config.get("env").and_then(|env| env.as_table_like()).iter().flat_map(|env| env.iter()) {
            let text = item.as_str().or(item.get("value").and_then(|value| value.as_str())).unwrap_or_default();
            let is_relative = item.get("relative").and_then(|flag| flag.as_bool()) == Some(true);
            all.entry(name.into()).or_insert(if is_relative { above.join(text) } else { text.into() });
        }
    }
    Ok(all)
}

/// Where both names exist, Cargo takes the one with no ending.
fn file_in(folder: &Path) -> PathBuf {
    Some(folder.join(".cargo/config")).filter(|old| old.is_file()).unwrap_or(folder.join(".cargo/config.toml"))
}

/// A file that does not exist is empty.
fn read(path: &Path) -> Result<(String, DocumentMut)> {
    let parse = || {
        let text = if path.exists() { std::fs::read_to_string(path)? } else { String::new() };
        anyhow::Ok((text.parse()?, text))
    };
    parse().map(|(config, text)| (text, config)).with_context(|| format!("cannot read {}", shown(path)))
}

#[test]
fn each_program_of_a_workspace_gets_a_variable_and_the_rest_of_the_file_stays() {
    let top = tempfile::Builder::new().prefix("a b ").tempdir().unwrap();
    let root = top.path().canonicalize().unwrap();
    let (first, second, file) = (root.join("apps/it's"), root.clone(), root.join(".cargo/config.toml"));
    let original = "\u{feff}# Ours.\r\n[env]\r\nOTHER = '1' # Stays.\r\n\r\n[build]\r\njobs = 2\r\n";
    [&first, &root.join(".cargo")].iter().for_each(|folder| std::fs::create_dir_all(folder).unwrap());
    std::fs::write(&file, original).unwrap();
    for program in [&first, &second] {
        assert!(check_reach(program).unwrap_err().to_string().starts_with("unreached"));
        add_program(&root, program).and_then(|()| add_program(&root, program)).unwrap();
    }
    check_reach(&first).and(check_reach(&second)).unwrap();
    let added = "TUNE_PROGRAM = { value = \"apps/it's\", relative = true }\r\nTUNE_PROGRAM_2 = { value = \".\", relative = true }\r\n";
    assert_eq!(std::fs::read_to_string(&file).unwrap(), original.replace("Stays.\r\n", &format!("Stays.\r\n{added}")));
    std::fs::write(&file, "env = 1").unwrap();
    assert!(add_program(&root, &first).unwrap_err().to_string().contains("is not a table"));
}
