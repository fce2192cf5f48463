//! Which calls reach a rule that has `effects`, and so must be differentiated even if all their arguments are passive.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use proc_macro2::Span;
use syn::visit::{self, Visit};
use syn::{Expr, Item};

use super::index::Entry;
use super::scope::{Namespace, Resolved};
use super::{Function, Types, names};
use crate::attribute::fingerprint;

/// The functions of `rayon_ad::mpi` that have such a rule. They are in another crate, whose text cannot be read.
const MPI_CALLS: [&str; 10] = [
    "all_gather",
    "all_reduce_sum",
    "broadcast",
    "gather",
    "max",
    "min",
    "reduce_sum",
    "scatter",
    "send_receive",
    "sum",
];

/// Whether a call reaches such a rule.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    No,
    /// It does if a method is the one that its name suggests.
    Maybe,
    Yes,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Question {
    /// A call in the function itself, by its path.
    Call(Vec<String>),
    /// Any method of this name.
    Method(String),
    /// A callee, by its fingerprint.
    Body(usize),
}

/// What has been found out for one function.
#[derive(Default)]
pub(crate) struct Effects {
    /// The answers so far. `None` is one that is being sought.
    known: RefCell<HashMap<Question, Option<Reach>>>,
    is_searched: OnceCell<bool>,
}

impl Effects {
    /// Whether any call that has been asked about may reach one.
    pub(crate) fn are_found(&self) -> bool {
        self.known.borrow().values().any(|reach| reach.is_some_and(|reach| reach != Reach::No))
    }

    pub(crate) fn of_call(&self, types: &Types, path: &syn::Path) -> Reach {
        self.remembered(Question::Call(names(path)), || self.of_path(types, path))
    }

    /// A call of the method `name`, which is `declared` if the type of its receiver shows that.
    pub(crate) fn of_method(&self, types: &Types, name: &str, declared: Option<&Function>) -> Reach {
        match declared {
            Some(function) if !function.is_of_trait => self.of_function(function),
            _ => self.of_any_named(types, name),
        }
    }

    /// What `find` answers, once. A recursive call meanwhile finds nothing new.
    fn remembered(&self, question: Question, find: impl FnOnce() -> Reach) -> Reach {
        if let Some(&reach) = self.known.borrow().get(&question) {
            return reach.unwrap_or(Reach::No);
        }
        self.known.borrow_mut().insert(question.clone(), None);
        let (reach, mut known) = (find(), self.known.borrow_mut());
        if reach != Reach::No {
            // A callee that leads back here has been told that there is nothing.
            known.retain(|_, other| *other != Some(Reach::No));
        }
        known.insert(question, Some(reach));
        reach
    }

    /// Whether callees' bodies are read. That takes time, so it needs a sign that there is anything to find.
    fn is_searched(&self) -> bool {
        let own_file = || std::fs::read_to_string(Span::call_site().local_file()?).ok();
        *self
            .is_searched
            .get_or_init(|| cfg!(feature = "mpi") || own_file().is_some_and(|text| text.contains("effects")))
    }

    fn of_path(&self, types: &Types, path: &syn::Path) -> Reach {
        let names = names(path);
        let is_mpi_call =
            |names: &[String]| match names.split_last().filter(|(name, _)| MPI_CALLS.contains(&name.as_str())) {
                Some((_, [.., module])) if module == "mpi" => true,
                // Nothing here, or in that module of the crate, has the name. So it comes from another crate's glob.
                Some((_, [])) => types.scope.is_some(),
                Some((_, owner)) => matches!(types.resolve(owner, Namespace::Types), Some(Resolved::Module(_))),
                None => false,
            };
        let is_ours = cfg!(feature = "mpi")
            && match types.resolve(&names, Namespace::Values) {
                Some(Resolved::Foreign(whole)) => is_mpi_call(&whole),
                None => is_mpi_call(&names),
                Some(_) => false,
            };
        match (types.function(path), &names[..]) {
            _ if is_ours => Reach::Yes,
            (Some(function), [.., name]) => self.of_method(types, name, Some(&function)),
            (None, [.., owner, name]) if owner == "Self" || types.is_type_parameter(owner) => {
                self.of_any_named(types, name)
            }
            _ => Reach::No,
        }
    }

    fn of_function(&self, function: &Function) -> Reach {
        let Function { syntax, types, options: Some(options), .. } = function else { return Reach::No };
        if !options.effects && (options.rule.any().is_some() || !self.is_searched()) {
            return Reach::No;
        }
        self.remembered(Question::Body(fingerprint(&syntax.sig.ident, &syntax.block)), || {
            let mut search =
                Search { effects: self, types, reach: if options.effects { Reach::Yes } else { Reach::No } };
            search.visit_block(&syntax.block);
            search.reach
        })
    }

    /// Any function of this name in an `impl` or a trait of the crate.
    fn of_any_named(&self, types: &Types, name: &str) -> Reach {
        if !self.is_searched() {
            return Reach::No;
        }
        self.remembered(Question::Method(name.to_owned()), || {
            let modules = types.modules();
            let impls = modules.iter().flat_map(|scope| scope.module().impls.iter().map(move |block| (scope, block)));
            let functions = impls.filter_map(|(scope, block)| {
                let Entry::Item(text) = block.functions.get(name)? else { return None };
                let (header, mut own) = (types.parse(&block.header)?, types.within(scope));
                if let Item::Impl(block) = &*header {
                    own = own.in_impl(block, &[], None);
                }
                types.member_function(header, own, text)
            });
            functions.map(|function| self.of_function(&function).min(Reach::Maybe)).max().unwrap_or(Reach::No)
        })
    }
}

/// Goes through the calls in a callee's body.
struct Search<'s> {
    effects: &'s Effects,
    types: &'s Types,
    reach: Reach,
}

impl<'ast> Visit<'ast> for Search<'_> {
    fn visit_expr(&mut self, expr: &'ast Expr) {
        self.reach = self.reach.max(match expr {
            _ if self.reach == Reach::Yes => return,
            Expr::Call(call) if let Expr::Path(callee) = &*call.func => self.effects.of_path(self.types, &callee.path),
            Expr::MethodCall(call) => self.effects.of_any_named(self.types, &call.method.to_string()),
            _ => Reach::No,
        });
        visit::visit_expr(self, expr);
    }

    fn visit_item(&mut self, _: &'ast Item) {}
}
