//! What the syntax of a chain of methods shows: whether it is an iterator, a parallel one, or one that can be indexed.

use super::rayon::{is_rayon_source, rayon_function};
use crate::lower::expr::bare;
use crate::lower::stream::Slicing;
use crate::lower::wrappers::Wanted;
use crate::lower::{Lowerer, Value, prelude};
use crate::ty::Ty;
use syn::{Expr, ExprMethodCall};

/// How a method turns a collection into an iterator.
pub(super) struct Source {
    pub(super) mutable: bool,
    pub(super) slicing: Option<Slicing>,
}

pub(super) fn source_method(call: &ExprMethodCall) -> Option<Source> {
    let name = call.method.to_string();
    let name = name.strip_prefix("par_").unwrap_or(&name);
    let (name, mutable) = name.strip_suffix("_mut").map_or((name, false), |name| (name, true));
    let slicing = match (name, call.args.len()) {
        ("iter", 0) => None,
        ("chunks", 1) => Some(Slicing::Chunks { exact: false, from_end: false }),
        ("chunks_exact", 1) => Some(Slicing::Chunks { exact: true, from_end: false }),
        ("rchunks", 1) => Some(Slicing::Chunks { exact: false, from_end: true }),
        ("rchunks_exact", 1) => Some(Slicing::Chunks { exact: true, from_end: true }),
        ("windows", 1) => Some(Slicing::Windows),
        _ => return None,
    };
    Some(Source { mutable, slicing })
}

pub(super) fn is_conversion(call: &ExprMethodCall) -> bool {
    call.args.is_empty() && (call.method == "into_iter" || call.method == "into_par_iter")
}

pub(super) fn is_adaptor(call: &ExprMethodCall) -> bool {
    let names: &[&str] = match call.args.len() {
        0 => &[
            "enumerate",
            "rev",
            "copied",
            "cloned",
            "flatten",
            "flatten_iter",
            "cycle",
            "by_ref",
            "fuse",
            "panic_fuse",
            "by_exponential_blocks",
        ],
        1 => &[
            "map",
            "filter",
            "filter_map",
            "flat_map",
            "flat_map_iter",
            "inspect",
            "zip",
            "zip_eq",
            "chain",
            "skip",
            "take",
            "step_by",
            "take_while",
            "skip_while",
            "map_while",
            "with_min_len",
            "with_max_len",
            "by_uniform_blocks",
        ],
        2 => &["scan", "map_init"],
        _ => &[],
    };
    names.iter().any(|name| call.method == name)
}

pub(in crate::lower) fn starts_or_adapts(call: &ExprMethodCall) -> bool {
    source_method(call).is_some() || is_conversion(call) || is_adaptor(call)
}

impl Lowerer<'_, '_> {
    /// Whether the call is of a method that the user declared, whatever it is named like.
    pub(super) fn is_users_own(&self, call: &ExprMethodCall) -> bool {
        if is_conversion(call) && self.types.iterated(&self.type_of(&call.receiver)).is_some() {
            return false;
        }
        self.types
            .method(&self.type_with(&call.receiver, Wanted::Method(call)), &call.method.to_string(), |_| true)
            .is_some()
    }

    /// Whether the syntax alone shows an iterator.
    pub(in crate::lower) fn is_stream(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::MethodCall(call) if self.is_users_own(call) => self.type_of(expr).yielded().is_some(),
            Expr::MethodCall(call) if !is_conversion(call) && self.dense_receiver(call).is_some() => {
                self.items_of(call).is_some()
            }
            Expr::MethodCall(call) if call.method == "clone" => self.is_stream(&call.receiver),
            Expr::MethodCall(call) if is_adaptor(call) => {
                let source = bare(&call.receiver);
                matches!(source, Expr::Range(_)) || self.is_stream(source) || self.is_fresh_range(source)
            }
            Expr::MethodCall(call) if is_rayon_source(call) || self.is_composite(call) => true,
            Expr::MethodCall(call) => source_method(call).is_some() || is_conversion(call) || call.method == "drain",
            Expr::Call(call) => {
                crate::lower::call::owner_and_name(&call.func).is_some_and(|(owner, _)| owner == "iter")
                    && !matches!(&*call.func, Expr::Path(path) if self.types.function(&path.path).is_some())
            }
            name => self.local(name).is_some_and(|id| match &self.bindings[id.0].value {
                Value::Stream(_) => true,
                Value::Operand(operand) => self.iterators.contains_key(&operand.primal),
                _ => false,
            }),
        }
    }

    /// Whether `call` is an adaptor of parallel iterators that the prelude makes of others.
    pub(super) fn is_composite(&self, call: &ExprMethodCall) -> bool {
        prelude::find(prelude::PARALLEL_ADAPTORS, &call.method.to_string(), call.args.len() + 1).is_some()
        // Slices have a `chunks` too.
        && (call.method != "chunks" || self.is_stream(&call.receiver))
        && self.is_parallel(&call.receiver)
    }

    pub(in crate::lower) fn is_parallel(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::MethodCall(call) if call.method == "chunks" => self.is_composite(call),
            Expr::MethodCall(call) if self.items_of(call).is_some() => call.method.to_string().contains("par_"),
            // The last call that starts an iterator decides.
            Expr::MethodCall(call) if source_method(call).is_some() || is_conversion(call) || is_rayon_source(call) => {
                call.method.to_string().contains("par_")
            }
            Expr::MethodCall(call) => {
                !crate::lower::consume::ends_parallel_iterator(call) && self.is_parallel(&call.receiver)
            }
            Expr::Call(call) => rayon_function(call).is_some(),
            name => self.local(name).is_some_and(|id| match &self.bindings[id.0].value {
                Value::Stream(stream) => stream.is_parallel,
                Value::Operand(operand) => self.iterators.get(&operand.primal) == Some(&true),
                _ => false,
            }),
        }
    }

    /// Whether a passive chain starts from something that can be counted and indexed.
    pub(super) fn has_known_source(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Range(range) => range.start.as_deref().is_some_and(|start| self.type_of(start) != Ty::Other),
            Expr::Tuple(_) => true,
            // rayon's own versions of these depend on its threads, or never end.
            Expr::MethodCall(call)
                if self.is_composite(call) || call.method == "par_bridge" || call.method == "map_init" =>
            {
                true
            }
            Expr::Call(call) if let Some(name) = rayon_function(call) => {
                prelude::find(prelude::PARALLEL_SOURCES, &name, call.args.len()).is_some()
            }
            Expr::MethodCall(call) if is_rayon_source(call) => {
                call.method.to_string().ends_with("_mut") && self.type_of(&call.receiver).element().is_some()
            }
            Expr::MethodCall(call) if is_adaptor(call) || is_conversion(call) => self.has_known_source(&call.receiver),
            Expr::MethodCall(call) if let Some(source) = source_method(call) => {
                // Only slices have rayon's chunks and windows.
                source.slicing.is_some() && self.is_parallel(expr)
                    || self.type_with(&call.receiver, Wanted::Method(call)).element().is_some()
            }
            other => self.type_of(other).element().is_some() || self.is_fresh_range(other),
        }
    }

    /// Whether `expr` is a range that no other loop may go on with.
    fn is_fresh_range(&self, expr: &Expr) -> bool {
        let is_fresh = match self.local(expr).map(|id| &self.bindings[id.0].value) {
            Some(Value::Operand(operand)) => !self.program.vars[operand.primal].mutable,
            Some(_) => false,
            None => match expr {
                Expr::MethodCall(call) => call.method != "by_ref",
                _ => matches!(expr, Expr::Call(_)),
            },
        };
        is_fresh && self.type_of(expr).is_range()
    }
}
