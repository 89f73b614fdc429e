//! Made-up installations in a temporary folder.

use std::fs;
use std::path::PathBuf;

use tune_sdk::{Os, System};

pub struct Tree(tempfile::TempDir);

impl Tree {
    /// A tree of empty files. Its name has the characters that trip patterns and linker flags.
    pub fn with(files: &[&str]) -> Tree {
        let tree = Tree(tempfile::Builder::new().prefix("sdk [a,b]* ").tempdir().unwrap());
        files.iter().for_each(|file| drop(tree.write(file, "")));
        tree
    }

    pub fn write(&self, file: &str, text: &str) -> PathBuf {
        let path = self.path(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn system(&self, os: Os) -> System {
        System::new(os, "x86_64").sysroot(self.0.path())
    }
}
