//! The lints that the crate forbids. It is an error to allow one of those, even in generated code.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use proc_macro2::Span;

use super::Scope;

/// Those that Cargo's `[lints]` forbids, and the attributes of the file that is being expanded and of those above it.
pub(crate) fn forbidden_lints() -> Vec<String> {
    static BY_FILE: LazyLock<Mutex<HashMap<PathBuf, Vec<String>>>> = LazyLock::new(Mutex::default);
    let Some(file) = Span::call_site().local_file() else { return Vec::new() };
    let mut known = BY_FILE.lock().unwrap_or_else(PoisonError::into_inner);
    known.entry(file).or_insert_with_key(|file| on_command_line().chain(in_attributes(file)).collect()).clone()
}

fn on_command_line() -> impl Iterator<Item = String> {
    std::env::args_os().filter_map(|argument| Some(argument.to_str()?.strip_prefix("--forbid=")?.replace('-', "_")))
}

fn in_attributes(file: &Path) -> Vec<String> {
    let files = std::iter::successors(Scope::of_file(file), Scope::parent);
    let attributes = files.flat_map(|scope| scope.module().attributes.clone());
    let lists = attributes.filter_map(|attribute| {
        Some(attribute.replace(char::is_whitespace, "").split_once("forbid(")?.1.split(')').next()?.to_owned())
    });
    lists.flat_map(|list| Vec::from_iter(list.split(',').map(str::to_owned))).collect()
}
