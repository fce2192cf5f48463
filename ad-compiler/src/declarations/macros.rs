//! Finds the `macro_rules!` that an invocation means, by rustc's rules: the last one before it in the crate's text, or
//! else the one that its path leads to.
//!
//! A definition or an import that another macro wrote is not seen here. It cannot win unnoticed, because rustc calls
//! the name ambiguous if such a one hides the one that was found.

use proc_macro2::TokenStream;
use syn::Meta;

use super::index::{Entry, Landmark};
use super::{Scope, Types, names};

/// The most imports that are followed for one name, which also ends any cycle of globs.
const MOST_IMPORTS: usize = 200;

/// What the name of a macro means, if it may be one of the crate's own.
pub(crate) enum Meaning {
    Rules(TokenStream),
    /// One of several definitions.
    Undecided,
    /// Anything, since some of the text that decides it cannot be read.
    Unreadable,
}

/// Tells whether a `cfg(..)` holds, if it can.
type Holds<'h> = &'h mut dyn FnMut(&Meta) -> Option<bool>;

struct Search<'h> {
    holds: Holds<'h>,
    imports: usize,
}

fn has(attributes: &[String], word: &str) -> bool {
    attributes.iter().any(|attribute| attribute.starts_with(word))
}

/// The module that `scope` declares at `index`, which for `mod name;` is its file.
fn contents(scope: &Scope, index: usize) -> Option<Scope> {
    let declared = scope.at(index);
    let name = declared.module().name.clone()?;
    match scope.module().types.get(&name)? {
        Entry::Module(_) => Some(declared),
        _ => scope.module_at(&[name]),
    }
}

impl Search<'_> {
    /// What was `found`, unless these attributes leave it out.
    fn if_compiled(&mut self, attributes: &[String], found: Meaning) -> Option<Meaning> {
        for condition in attributes.iter().filter_map(|text| syn::parse_str::<Meta>(text).ok()) {
            match condition.path().is_ident("cfg").then(|| (self.holds)(&condition)) {
                Some(Some(false)) => return None,
                Some(None) => return Some(Meaning::Undecided),
                _ => {}
            }
        }
        Some(found)
    }

    /// The last definition among `landmarks` of `scope`, and in their modules: those that let it out, or if it
    /// `is_exported`, any.
    fn among(&mut self, scope: &Scope, landmarks: &[Landmark], name: &str, is_exported: bool) -> Option<Meaning> {
        landmarks.iter().rev().find_map(|landmark| match landmark {
            Landmark::Macro { name: own, attributes, rules } if own == name => {
                (!is_exported || has(attributes, "macro_export")).then_some(())?;
                self.if_compiled(attributes, rules.parse().map_or(Meaning::Undecided, Meaning::Rules))
            }
            &Landmark::Module(index) => {
                let mut attributes = scope.at(index).module().attributes.clone();
                let may_be_used =
                    |attributes: &[String]| attributes.iter().any(|attribute| attribute.contains("macro_use"));
                (is_exported || may_be_used(&attributes)).then_some(())?;
                let Some(inner) = contents(scope, index) else { return (!is_exported).then_some(Meaning::Unreadable) };
                let found = self.among(&inner, &inner.module().landmarks, name, is_exported)?;
                let is_certain = is_exported || has(&attributes, "macro_use");
                attributes.extend_from_slice(&inner.module().attributes);
                self.if_compiled(&attributes, if is_certain { found } else { Meaning::Undecided })
            }
            _ => None,
        })
    }

    /// The definition that is in scope at the landmark `position` of `scope`.
    fn before(&mut self, scope: &Scope, position: usize, name: &str) -> Option<Meaning> {
        self.among(scope, &scope.module().landmarks[..position], name, false).or_else(|| {
            let outer = scope.around().or_else(|| scope.parent())?;
            let is_here = |landmark: &Landmark| {
                matches!(*landmark, Landmark::Module(index)
                    if outer.at(index) == *scope || contents(&outer, index).as_ref() == Some(scope))
            };
            let position = outer.module().landmarks.iter().position(is_here);
            position.map_or(Some(Meaning::Unreadable), |position| self.before(&outer, position, name))
        })
    }

    /// What `path` leads to from `scope`.
    fn at_path(&mut self, scope: &Scope, path: &[String]) -> Option<Meaning> {
        match path.split_last()? {
            (name, []) => self.in_module(scope, name, true),
            (name, module) => self.in_module(&scope.module_at(module)?, name, true),
        }
    }

    /// The macro that `scope` has under `name`, by an import or an export.
    fn in_module(&mut self, scope: &Scope, name: &str, sees_private: bool) -> Option<Meaning> {
        self.imports = self.imports.checked_sub(1)?;
        let landmarks = &scope.module().landmarks;
        let imports = landmarks.iter().enumerate().filter_map(|(position, landmark)| match landmark {
            Landmark::Import(import) if sees_private || !import.is_private => Some((position, import)),
            _ => None,
        });
        let mut named = imports.clone().filter(|(_, import)| import.name.as_deref() == Some(name)).peekable();
        if named.peek().is_some() {
            // The others of that name may be functions or types.
            return named.find_map(|(position, import)| {
                let in_text = if let [only] = &import.path[..] { self.before(scope, position, only) } else { None };
                let found = in_text.or_else(|| self.at_path(scope, &import.path))?;
                self.if_compiled(&import.attributes, found)
            });
        }
        let is_root = scope.around().is_none() && scope.parent().is_none();
        is_root.then(|| self.among(scope, landmarks, name, true)).flatten().or_else(|| {
            let mut globs = imports.filter(|(_, import)| import.name.is_none());
            let globbed = globs.find_map(|(_, glob)| {
                let source = scope.module_at(&glob.path)?;
                let found = self.in_module(&source, name, scope.is_inside(&source))?;
                self.if_compiled(&glob.attributes, found)
            });
            globbed.or_else(|| self.in_module(&scope.around().filter(|_| scope.module().name.is_none())?, name, true))
        })
    }

    /// What `path` means at the landmark `position` of `scope`.
    fn meaning(&mut self, scope: &Scope, position: usize, path: &[String]) -> Option<Meaning> {
        let [name] = path else { return self.at_path(scope, path) };
        // No glob can hide one of std's, which spares reading the whole crate for each `vec!`.
        let is_of_std =
            ["dbg", "matches", "vec"].contains(&name.as_str()) && !scope.module().imports.contains_key(name);
        self.before(scope, position, name).or_else(|| if is_of_std { None } else { self.at_path(scope, path) })
    }
}

impl Types {
    /// What `path!` means in the annotated function, if that does not define or import the name itself.
    pub(crate) fn macro_named(&self, path: &syn::Path, holds: Holds) -> Option<Meaning> {
        let (scope, path, mut search) = (self.scope.as_ref()?, names(path), Search { holds, imports: MOST_IMPORTS });
        // A function that a macro wrote may come from any invocation in its module, so those must agree.
        let is_here = |landmark: &Landmark| match *landmark {
            Landmark::Function(fingerprint) => self.function == Some(fingerprint),
            Landmark::Invocation => self.function.is_none(),
            _ => false,
        };
        let positions = scope.module().landmarks.iter().enumerate().filter(|(_, landmark)| is_here(landmark));
        let mut meanings = positions.map(|(position, _)| search.meaning(scope, position, &path));
        let text = |meaning: &Option<Meaning>| match meaning {
            Some(Meaning::Rules(rules)) => Some(rules.to_string()),
            _ => None,
        };
        let first = meanings.next()?;
        if meanings.all(|other| text(&other) == text(&first)) { first } else { Some(Meaning::Undecided) }
    }
}
