//! The sources that only rayon has.

use std::rc::Rc;

use quote::ToTokens;
use syn::{Expr, ExprCall, ExprMethodCall};

use crate::ir::{Effect, code};
use crate::lower::expr::{bare, span_of};
use crate::lower::stream::{Kind, Slicing, Stream};
use crate::lower::{Lowerer, Node, Value, prelude};
use crate::ty::Ty;

/// The name of the function, if the path says that it is in `rayon::iter`.
pub(super) fn rayon_function(call: &ExprCall) -> Option<String> {
    let Expr::Path(path) = bare(&call.func) else { return None };
    let names: Vec<_> = path.path.segments.iter().map(|segment| segment.ident.to_string()).collect();
    matches!(&names[..], [rayon, iter, _] if rayon == "rayon" && iter == "iter").then(|| names[2].clone())
}

pub(super) fn is_rayon_source(call: &ExprMethodCall) -> bool {
    let name = call.method.to_string();
    matches!(
        (name.strip_suffix("_mut").unwrap_or(&name), call.args.len()),
        ("par_bridge" | "par_array_windows", 0)
            | ("par_drain" | "par_split" | "par_split_inclusive" | "par_chunk_by", 1)
    )
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn rayon_function(&mut self, call: &'a ExprCall, name: &str) -> Rc<Stream<'a>> {
        let span = span_of(&call.func);
        let value = match prelude::find(prelude::PARALLEL_SOURCES, name, call.args.len()) {
            Some(definition) => {
                let arguments = call.args.iter().map(|argument| self.expr(argument)).collect();
                self.expand(Node::of(call), definition, arguments, span)
            }
            None => self.refuse(
                &call.func,
                &format!("`rayon::iter::{name}` has no derivative"),
                "put the parts in a `Vec` and loop over that, or recurse with `rayon::join`",
            ),
        };
        self.stream_of(value, true, span)
    }

    pub(super) fn rayon_source(&mut self, node: Node, call: &'a ExprMethodCall) -> Rc<Stream<'a>> {
        let span = call.method.span();
        let value = match call.method.to_string().as_str() {
            "par_bridge" => {
                let items = self.stream(&call.receiver, false);
                // Its closures ran in order, and may depend on that.
                if items.len.is_some() && !items.has_effects {
                    return items;
                }
                self.collect(node, &items, span)
            }
            "par_drain" => {
                let arguments = vec![Value::Place(self.place(&call.receiver)), self.expr(&call.args[0])];
                self.expand(node, prelude::DRAIN, arguments, span)
            }
            "par_array_windows" => self.refuse(
                &call.method,
                "`par_array_windows` has no derivative",
                "use `par_windows`, and index each window",
            ),
            name => return self.runs(call, name),
        };
        self.stream_of(value, true, span)
    }

    /// The parts of a slice that a test on its elements finds. rayon's own method finds them.
    fn runs(&mut self, call: &'a ExprMethodCall, name: &str) -> Rc<Stream<'a>> {
        let (place, span) = (self.place(&call.receiver), call.method.span());
        let test = match self.callable(&call.args[0]) {
            Value::Closure(closure) => self.read_only_closure(&closure),
            other => self.materialise(other, span).primal.to_token_stream(),
        };
        let method = syn::Ident::new(name.strip_suffix("_mut").unwrap_or(name), span);
        let (tokens, gap) = (place.operand_tokens(), usize::from(method == "par_split"));
        let ranges = code!(span=> __ad::Steps::ranges(&__ad::gather(#tokens[..].#method(#test)), #gap));
        let ranges =
            self.compute(span, Ty::Vec(Rc::new(Ty::Tuple(Rc::new([Ty::Int, Ty::Int])))), Effect::Writes, ranges);
        let (elements, len) = (self.borrowed(&place, name.ends_with("_mut")), self.vars().index("len"));
        self.emit(crate::ir::Stmt::plain(span, [len], Effect::Reads, code!(span=> #ranges.len())));
        Rc::new(Stream::new(Kind::Slices { elements, slicing: Slicing::Runs, size: ranges }, Some(len), span))
    }
}
