//! Parameters as the dimensions of a space, and as macros.

use crate::error::Error;
use crate::space::Dimension;
use std::collections::HashSet;
use tune_core::tuning::{Param, ParamKind, is_macro_text};

/// The dimension of a space that a parameter is.
pub fn dimension(param: &Param) -> Dimension {
    match param.kind {
        ParamKind::Int => Dimension::numbers(&param.name, param.values.iter().map(|value| *value as f64).collect()),
        ParamKind::Bool | ParamKind::Text(_) => Dimension::choices(&param.name, param.values.len()),
    }
}

/// Checks parameters whose names and values were given at run time, for the kernel called `kernel`.
pub fn check_params(params: &[Param], kernel: &str) -> Result<(), Error> {
    let is_word_character = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut names = HashSet::new();
    for Param { name, kind, .. } in params {
        if !name.starts_with(|c: char| !c.is_ascii_digit()) || !name.chars().all(is_word_character) {
            return Err(Error::new(format!("the parameter `{name}` cannot be the name of a macro")));
        }
        // Only a template's arguments may be macros.
        if kernel.split('<').take(1).flat_map(|own| own.split("::")).any(|word| word.trim() == name) {
            let mistake = format!("the kernel's name cannot have the parameter `{name}` in it");
            return Err(Error::new(mistake + "\nhelp: rename one of the two"));
        }
        if !names.insert(name) {
            return Err(Error::new(format!("two parameters are called `{name}`")));
        }
        if let ParamKind::Text(choices) = kind
            && let Some(value) = choices.iter().find(|choice| !is_macro_text(choice))
        {
            return Err(Error::new(format!("the value {value:?} of `{name}` cannot be the text of a macro")));
        }
    }
    Ok(())
}
