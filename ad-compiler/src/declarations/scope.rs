//! Name resolution, as far as it can be done from the text of the crate.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::index::{self, Entry, File, Landmark, Module};

/// The most imports that are followed for one name, which also ends any cycle of globs.
const MOST_STEPS: usize = 200;

/// A module of the crate.
#[derive(Clone)]
pub(crate) struct Scope {
    file: Arc<File>,
    index: usize,
}

impl PartialEq for Scope {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.file, &other.file) && self.index == other.index
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Namespace {
    Types,
    Values,
}

/// What a path leads to.
pub(super) enum Resolved {
    /// An item of this crate, and where it is declared.
    Item(Scope, String),
    Module(Scope),
    /// The path of something in another crate.
    Foreign(Vec<String>),
    Unreadable,
}

/// The folder that holds the files of a file's modules.
fn folder_of(path: &Path, is_root: bool) -> PathBuf {
    if is_root || path.ends_with("mod.rs") { path.with_file_name("") } else { path.with_extension("") }
}

impl Scope {
    /// The module of the function with this fingerprint, if the file has just one.
    pub(super) fn find(path: &Path, fingerprint: usize) -> Option<Self> {
        let file = index::file(path)?;
        let mut homes = (0..file.modules.len())
            .filter(|&index| file.modules[index].functions.iter().any(|&(own, _)| own == fingerprint));
        let index = homes.next().filter(|_| homes.next().is_none())?;
        Some(Self { file, index })
    }

    pub(super) fn of_file(path: &Path) -> Option<Self> {
        Some(Self { file: index::file(path)?, index: 0 })
    }

    pub(super) fn module(&self) -> &Module {
        &self.file.modules[self.index]
    }

    pub(super) fn at(&self, index: usize) -> Self {
        Self { file: self.file.clone(), index }
    }

    /// The block or module whose text this one is in.
    pub(super) fn around(&self) -> Option<Self> {
        self.module().parent.map(|parent| self.at(parent))
    }

    /// What `self` names.
    fn own_module(&self) -> Self {
        self.around().filter(|_| self.module().name.is_none()).map_or_else(|| self.clone(), |outer| outer.own_module())
    }

    /// What `super` names.
    pub(super) fn parent(&self) -> Option<Self> {
        if let Some(outer) = self.own_module().around() {
            return Some(outer.own_module());
        }
        let own = folder_of(&self.file.path, false);
        let (name, folder) = (own.file_name()?.to_str()?, own.parent()?);
        let candidates =
            [folder.with_extension("rs"), folder.join("mod.rs"), folder.join("lib.rs"), folder.join("main.rs")];
        let files = candidates.iter().filter(|path| **path != self.file.path).filter_map(|path| index::file(path));
        let parents = files.map(|file| Self { file, index: 0 });
        let parents = parents.filter(|parent| matches!(parent.module().types.get(name), Some(Entry::FileModule)));
        // A library and a program may both declare it.
        parents.min_by_key(|parent| !std::env::args_os().any(|argument| parent.file.path == argument))
    }

    pub(super) fn root(&self) -> Self {
        self.parent().map_or_else(|| self.own_module(), |parent| parent.root())
    }

    fn folder(&self) -> PathBuf {
        match self.around() {
            Some(outer) => outer.folder().join(self.module().name.as_deref().unwrap_or_default()),
            None => folder_of(&self.file.path, self.parent().is_none()),
        }
    }

    pub(super) fn resolve(&self, path: &[String], namespace: Namespace) -> Option<Resolved> {
        self.follow(path, namespace, &mut { MOST_STEPS })
    }

    pub(super) fn module_at(&self, path: &[String]) -> Option<Self> {
        if let Resolved::Module(module) = self.resolve(path, Namespace::Types)? { Some(module) } else { None }
    }

    fn follow(&self, path: &[String], namespace: Namespace, steps: &mut usize) -> Option<Resolved> {
        let namespace_of = |position: usize| if position + 1 == path.len() { namespace } else { Namespace::Types };
        let mut resolved = match path.first()?.as_str() {
            "::" => return Some(Resolved::Foreign(path[1..].to_vec())),
            "crate" => Resolved::Module(self.root()),
            "self" => Resolved::Module(self.own_module()),
            "super" => Resolved::Module(self.parent()?),
            name => {
                let found = self.look_up(name, namespace_of(0), steps);
                let is_crate = path.len() > 1 && name.starts_with(char::is_lowercase);
                found.or_else(|| is_crate.then(|| Resolved::Foreign(vec![name.to_owned()])))?
            }
        };
        for (position, name) in path.iter().enumerate().skip(1) {
            resolved = match resolved {
                Resolved::Module(module) if name == "super" => Resolved::Module(module.parent()?),
                Resolved::Module(module) => module.look_up(name, namespace_of(position), steps)?,
                Resolved::Foreign(start) => Resolved::Foreign([&start, &path[position..=position]].concat()),
                _ => Resolved::Unreadable,
            };
        }
        Some(resolved)
    }

    fn look_up(&self, name: &str, namespace: Namespace, steps: &mut usize) -> Option<Resolved> {
        *steps = steps.checked_sub(1)?;
        let module = self.module();
        let entries = if namespace == Namespace::Types { &module.types } else { &module.values };
        if let Some(entry) = entries.get(name) {
            // Under `#[cfg]`, either may be the one.
            if namespace == Namespace::Values && module.imports.contains_key(name) {
                return Some(Resolved::Unreadable);
            }
            return Some(self.entry(name, entry).unwrap_or(Resolved::Unreadable));
        }
        if let Some(import) = module.imports.get(name) {
            let found = match import.as_deref() {
                Some([only]) => Some(Resolved::Foreign(vec![only.clone()])),
                Some(path) if path[0] == name => Some(Resolved::Foreign(path.to_vec())),
                path => path.and_then(|path| self.follow(path, namespace, steps)),
            };
            return Some(found.unwrap_or(Resolved::Unreadable));
        }
        for glob in module.globs.iter().filter(|glob| glob.first().is_some_and(|first| first != name)) {
            let is_local =
                ["crate", "self", "super"].contains(&glob[0].as_str()) || module.types.contains_key(&glob[0]);
            if is_local
                && let Some(Resolved::Module(source)) = self.follow(glob, Namespace::Types, steps)
                && let Some(found) = source.look_up(name, namespace, steps)
                && (source.offers(name, namespace, steps) || self.is_inside(&source))
            {
                return Some(found);
            }
        }
        let foreign =
            module.globs.iter().find(|glob| glob.first().is_some_and(|first| super::library::exports(first, name)));
        foreign
            .map(|glob| Resolved::Foreign(vec![glob[0].clone(), name.to_owned()]))
            .or_else(|| self.around().filter(|_| module.name.is_none())?.look_up(name, namespace, steps))
    }

    /// Whether a glob gives a module outside this one what `name` means here.
    fn offers(&self, name: &str, namespace: Namespace, steps: &mut usize) -> bool {
        let module = self.module();
        if module.types.contains_key(name) || module.values.contains_key(name) || module.imports.contains_key(name) {
            return module.public.contains(name);
        }
        module.landmarks.iter().any(|landmark| {
            matches!(landmark, Landmark::Import(glob) if glob.name.is_none() && !glob.is_private
                && self.module_at(&glob.path).is_none_or(|source| source.look_up(name, namespace, steps).is_some()))
        })
    }

    pub(super) fn is_inside(&self, other: &Self) -> bool {
        std::iter::successors(Some(self.own_module()), Self::parent).any(|outer| outer == *other)
    }

    fn entry(&self, name: &str, entry: &Entry) -> Option<Resolved> {
        Some(match entry {
            Entry::Item(text) => Resolved::Item(self.clone(), text.clone()),
            &Entry::Module(index) => Resolved::Module(self.at(index)),
            Entry::FileModule => {
                let own = self.folder().join(name);
                let file = index::file(&own.with_extension("rs")).or_else(|| index::file(&own.join("mod.rs")))?;
                Resolved::Module(Self { file, index: 0 })
            }
            Entry::Unreadable => return None,
        })
    }
}
