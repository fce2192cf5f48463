//! The items of a source file, by module and name.
//!
//! A macro's tokens do not outlive its call, so an index keeps each item as text. That way a file is
//! parsed once, however many attributes it has.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use quote::ToTokens;
use syn::visit::Visit;
use syn::{ImplItem, Item, TraitItem, UseTree};

use crate::attribute::{fingerprint, is_ours};
use crate::ty::Ty;

pub(super) struct File {
    pub(super) path: PathBuf,
    text: String,
    /// The first is the file itself.
    pub(super) modules: Vec<Module>,
}

/// A module, or the block of a function that declares items.
#[derive(Default)]
pub(super) struct Module {
    pub(super) parent: Option<usize>,
    /// `None` for a block, which also sees the names around it.
    pub(super) name: Option<String>,
    pub(super) types: HashMap<String, Entry>,
    pub(super) values: HashMap<String, Entry>,
    pub(super) imports: HashMap<String, Option<Vec<String>>>,
    pub(super) globs: Vec<Vec<String>>,
    /// The names of the items and the imports that have a `pub`.
    pub(super) public: HashSet<String>,
    pub(super) impls: Vec<Impl>,
    /// What decides the meaning of a macro's name, in the order of the text.
    pub(super) landmarks: Vec<Landmark>,
    /// Its own, without their brackets.
    pub(super) attributes: Vec<String>,
    /// The [`fingerprint`] of each function in it, by which an attribute finds out where it is,
    /// and whether the function is in an `impl` or a trait.
    pub(super) functions: Vec<(usize, bool)>,
    /// The attribute on it or on a module around it, which stands for one on each item.
    attribute: String,
}

pub(super) enum Entry {
    Item(String),
    Module(usize),
    FileModule,
    /// Something that tells no type, or that is declared twice under `#[cfg]`.
    Unreadable,
}

pub(super) enum Landmark {
    Macro {
        name: String,
        attributes: Vec<String>,
        rules: String,
    },
    /// A module or a block, by its index.
    Module(usize),
    Import(Import),
    /// A function, by its [`fingerprint`].
    Function(usize),
    /// A macro that may write functions.
    Invocation,
}

pub(super) struct Import {
    /// `None` for a glob.
    pub(super) name: Option<String>,
    pub(super) path: Vec<String>,
    pub(super) attributes: Vec<String>,
    pub(super) is_private: bool,
}

/// An `impl`, or a trait.
pub(super) struct Impl {
    /// The name of the type, or of the trait itself.
    pub(super) owner: String,
    /// The item without its functions.
    pub(super) header: String,
    pub(super) functions: HashMap<String, Entry>,
}

/// The file's index, if it is Rust that the macro can afford to read.
pub(super) fn file(path: &Path) -> Option<Arc<File>> {
    static FILES: Mutex<Vec<Arc<File>>> = Mutex::new(Vec::new());
    let text = std::fs::read_to_string(path).ok().filter(|_| path.extension().is_some_and(|ending| ending == "rs"))?;
    let mut files = FILES.lock().unwrap_or_else(PoisonError::into_inner);
    files.retain(|file| file.path != path || file.text == text);
    if let Some(file) = files.iter().find(|file| file.path == path) {
        return Some(file.clone());
    }
    let mut indexer = Indexer { modules: vec![Module { name: Some(String::new()), ..Module::default() }], current: 0 };
    let tokens = text.parse().ok().filter(|tokens| crate::limits::check_depth(tokens).is_ok());
    if let Some(syntax) = tokens.and_then(|tokens| syn::parse2::<syn::File>(tokens).ok()) {
        indexer.module().attributes = texts(&syntax.attrs);
        indexer.visit_file(&syntax);
    }
    files.push(Arc::new(File { path: path.to_owned(), text, modules: indexer.modules }));
    files.last().cloned()
}

struct Indexer {
    modules: Vec<Module>,
    current: usize,
}

fn enter(entries: &mut HashMap<String, Entry>, name: &syn::Ident, entry: Entry) {
    let name = name.to_string();
    let entry = if entries.contains_key(&name) { Entry::Unreadable } else { entry };
    entries.insert(name, entry);
}

/// The name of an item that has a `pub`.
fn public_name(item: &Item) -> Option<String> {
    let (visibility, name) = match item {
        Item::Const(syn::ItemConst { vis, ident, .. })
        | Item::Enum(syn::ItemEnum { vis, ident, .. })
        | Item::Fn(syn::ItemFn { vis, sig: syn::Signature { ident, .. }, .. })
        | Item::Mod(syn::ItemMod { vis, ident, .. })
        | Item::Static(syn::ItemStatic { vis, ident, .. })
        | Item::Struct(syn::ItemStruct { vis, ident, .. })
        | Item::Trait(syn::ItemTrait { vis, ident, .. })
        | Item::Type(syn::ItemType { vis, ident, .. })
        | Item::Union(syn::ItemUnion { vis, ident, .. }) => (vis, ident),
        _ => return None,
    };
    (!matches!(visibility, syn::Visibility::Inherited)).then(|| name.to_string())
}

fn texts(attributes: &[syn::Attribute]) -> Vec<String> {
    let kept = attributes.iter().filter(|attribute| !attribute.path().is_ident("doc"));
    kept.map(|attribute| attribute.meta.to_token_stream().to_string()).collect()
}

impl Indexer {
    fn module(&mut self) -> &mut Module {
        &mut self.modules[self.current]
    }

    fn inside(&mut self, name: Option<String>, attribute: String, visit: impl FnOnce(&mut Self)) {
        let index = self.modules.len();
        self.module().landmarks.push(Landmark::Module(index));
        let outer = std::mem::replace(&mut self.current, index);
        self.modules.push(Module { parent: Some(outer), name, attribute, ..Module::default() });
        visit(self);
        self.current = outer;
    }

    fn text(&mut self, item: &dyn ToTokens) -> String {
        format!("{} {}", self.module().attribute, item.to_token_stream())
    }

    fn function(&mut self, name: &syn::Ident, body: &syn::Block, is_in_impl: bool) {
        let fingerprint = fingerprint(name, body);
        self.module().functions.push((fingerprint, is_in_impl));
        self.module().landmarks.push(Landmark::Function(fingerprint));
    }

    fn import(&mut self, item: &syn::ItemUse, tree: &UseTree, mut path: Vec<String>) {
        let is_private = matches!(item.vis, syn::Visibility::Inherited);
        let landmark = |name, path| Landmark::Import(Import { name, path, attributes: texts(&item.attrs), is_private });
        let (name, ident) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(item, &step.tree, path);
            }
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.import(item, tree, path.clone())),
            UseTree::Glob(_) => {
                self.module().landmarks.push(landmark(None, path.clone()));
                return self.module().globs.push(path);
            }
            UseTree::Name(name) => (None, &name.ident),
            UseTree::Rename(rename) => (Some(rename.rename.to_string()), &rename.ident),
        };
        path.extend((ident != "self").then(|| ident.to_string()));
        if let Some(name) = name.or_else(|| path.last().cloned()) {
            self.module().public.extend((!is_private).then(|| name.clone()));
            self.module().landmarks.push(landmark(Some(name.clone()), path.clone()));
            let imports = &mut self.module().imports;
            imports.insert(name.clone(), (!imports.contains_key(&name)).then_some(path));
        }
    }

    fn block_of(&mut self, owner: String, header: &dyn ToTokens, functions: Vec<(&syn::Ident, &dyn ToTokens)>) {
        let mut entries = HashMap::new();
        for (name, function) in functions {
            enter(&mut entries, name, Entry::Item(function.to_token_stream().to_string()));
        }
        let header = self.text(header);
        self.module().impls.push(Impl { owner, header, functions: entries });
    }
}

impl<'ast> Visit<'ast> for Indexer {
    fn visit_item(&mut self, item: &'ast Item) {
        self.module().public.extend(public_name(item));
        match item {
            Item::Struct(syn::ItemStruct { ident, .. })
            | Item::Enum(syn::ItemEnum { ident, .. })
            | Item::Type(syn::ItemType { ident, .. }) => {
                let text = item.to_token_stream().to_string();
                enter(&mut self.module().types, ident, Entry::Item(text));
                // A derive finds out where it is by its type's name.
                self.module().functions.push((crate::attribute::key(&ident.to_string()), false));
            }
            Item::Const(constant @ syn::ItemConst { ident, ty, .. }) if Ty::of(ty).is_number() => {
                enter(&mut self.module().values, ident, Entry::Item(constant.to_token_stream().to_string()));
            }
            Item::Const(syn::ItemConst { ident, ty, .. }) | Item::Static(syn::ItemStatic { ident, ty, .. }) => {
                let text = quote::quote!(const #ident: #ty = ();).to_string();
                enter(&mut self.module().values, ident, Entry::Item(text));
            }
            Item::Fn(function) => {
                let text = self.text(function);
                enter(&mut self.module().values, &function.sig.ident, Entry::Item(text));
                self.function(&function.sig.ident, &function.block, false);
                self.visit_block(&function.block);
            }
            Item::Use(import) => {
                self.import(import, &import.tree, Vec::from_iter(import.leading_colon.map(|_| "::".to_owned())))
            }
            Item::Macro(syn::ItemMacro { ident, attrs, mac, .. }) => {
                let definition = ident.as_ref().map(|name| Landmark::Macro {
                    name: name.to_string(),
                    attributes: texts(attrs),
                    rules: mac.tokens.to_string(),
                });
                self.module().landmarks.push(definition.unwrap_or(Landmark::Invocation));
            }
            Item::Union(union) => enter(&mut self.module().types, &union.ident, Entry::Unreadable),
            Item::Mod(module) => {
                let entry = match module.content {
                    Some(_) => Entry::Module(self.modules.len()),
                    None if module.attrs.iter().any(|attribute| {
                        !attribute.path().is_ident("doc") && crate::generics::mentions(attribute, "path")
                    }) =>
                    {
                        Entry::Unreadable
                    }
                    None => Entry::FileModule,
                };
                enter(&mut self.module().types, &module.ident, entry);
                let own = module
                    .attrs
                    .iter()
                    .find(|attribute| is_ours(attribute))
                    .map(|own| own.to_token_stream().to_string());
                let attribute = own.unwrap_or_else(|| self.module().attribute.clone());
                self.inside(Some(module.ident.to_string()), attribute, |this| {
                    this.module().attributes = texts(&module.attrs);
                    syn::visit::visit_item_mod(this, module)
                });
            }
            Item::Impl(block) => {
                let mut functions = Vec::<(_, &dyn ToTokens)>::new();
                for item in &block.items {
                    if let ImplItem::Fn(function) = item {
                        self.function(&function.sig.ident, &function.block, true);
                        functions.push((&function.sig.ident, function));
                    }
                }
                let mut header = block.clone();
                header.items.retain(|item| !matches!(item, ImplItem::Fn(_)));
                self.block_of(crate::ty::last_name(&block.self_ty).unwrap_or_default(), &header, functions);
            }
            Item::Trait(declaration) => {
                let mut functions = Vec::<(_, &dyn ToTokens)>::new();
                for item in &declaration.items {
                    if let TraitItem::Fn(function) = item {
                        function.default.iter().for_each(|body| self.function(&function.sig.ident, body, true));
                        functions.push((&function.sig.ident, function));
                    }
                }
                let mut header = declaration.clone();
                header.items.retain(|item| !matches!(item, TraitItem::Fn(_)));
                enter(&mut self.module().types, &declaration.ident, Entry::Item(header.to_token_stream().to_string()));
                self.block_of(declaration.ident.to_string(), &header, functions);
            }
            _ => {}
        }
    }

    fn visit_block(&mut self, block: &'ast syn::Block) {
        let items =
            block.stmts.iter().filter_map(|stmt| if let syn::Stmt::Item(item) = stmt { Some(item) } else { None });
        self.inside(None, String::new(), |this| items.for_each(|item| this.visit_item(item)));
    }
}
