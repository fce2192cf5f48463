//! Loops over the elements of arrays and over their indices, as a loop over runs and one along each.

use std::rc::Rc;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident};
use syn::{Expr, Ident};

use super::items::{VIEWS, Whole, Wholes};
use crate::declarations::library::{Dense, Form, Library, rank_of_shape};
use crate::ir::{Effect, Operand, Shape, Step, Stmt, Var, code};
use crate::lower::expr::{bare, span_of};
use crate::lower::place::is_place;
use crate::lower::prelude::libraries;
use crate::lower::stream::{Adaptor, Stream};
use crate::lower::{Lowerer, Node, Value};
use crate::ty::Ty;

/// A view whose elements a loop takes.
pub(super) struct Source {
    pub(super) view: Var,
    pub(super) whole: Whole,
    /// Code that gives the same view again, in either sweep.
    again: Option<TokenStream>,
}

/// The runs of some views.
pub(in crate::lower) struct Runs {
    cut: Var,
    longest: Var,
    /// The number of axes, if each item starts with its index.
    rank: Option<usize>,
    /// The runtime's `Operand` for each view.
    operands: Vec<(Var, Whole)>,
    /// Whether an item may be kept after its turn.
    is_kept: bool,
}

/// One of them.
pub(in crate::lower) struct Run {
    runs: Rc<Runs>,
    /// The index of its first item.
    index: Vec<Var>,
    lines: Vec<Var>,
}

/// Whether the tokens are arithmetic, ranges and `Axis(..)`, perhaps in `s![..]`.
fn is_simple(tokens: TokenStream) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let is_after = |at: usize, word: &str| at > 0 && matches!(&tokens[at - 1], TokenTree::Ident(own) if own == word);
    tokens.iter().enumerate().all(|(at, token)| match token {
        TokenTree::Group(group) => {
            let is_called = at > 0 && !matches!(&tokens[at - 1], TokenTree::Punct(punct) if punct.as_char() != '>');
            (!is_called || is_after(at, "Axis")) && is_simple(group.stream())
        }
        TokenTree::Punct(punct) => punct.as_char() != '!' || is_after(at, "s"),
        _ => true,
    })
}

impl<'a> Lowerer<'a, '_> {
    /// The array that `expr` is a shared view of and the arguments that make the view, if its syntax shows that.
    fn viewed(&self, expr: &'a Expr) -> Option<(&'a Expr, Vec<&'a Expr>)> {
        let (array, arguments) = match bare(expr) {
            Expr::MethodCall(call) if VIEWS.iter().any(|name| call.method == name) && self.items_of(call).is_none() => {
                (&*call.receiver, call.args.iter().collect())
            }
            Expr::Reference(borrow) if borrow.mutability.is_none() => (&*borrow.expr, Vec::new()),
            array if matches!(self.type_of(array), Ty::Ref { mutable: false, .. }) => (array, Vec::new()),
            _ => return None,
        };
        self.can_be_viewed(array, &arguments).then_some((array, arguments))
    }

    /// Whether `array` is a variable or a field that holds an ndarray, and no derivative goes into the `arguments`.
    pub(super) fn can_be_viewed(&self, array: &Expr, arguments: &[&Expr]) -> bool {
        let is_array = Dense::of(&self.type_of(array)).is_some_and(|dense| dense.library == Library::Ndarray);
        let is_named = is_place(array) && !array.to_token_stream().to_string().contains(['[', '(']);
        is_array && is_named && !arguments.iter().any(|argument| self.must_lower(argument))
    }

    /// The shared view that the code `view` makes of `array` with these `arguments`.
    pub(super) fn view_of(&mut self, array: &'a Expr, arguments: &[&Expr], view: TokenStream) -> Source {
        let (span, place) = (span_of(array), self.place(array));
        let place = self.peel(&place);
        let element = Dense::of(&place.ty).map(|dense| dense.element()).unwrap_or_default();
        let is_pure = |argument: &&Expr| {
            is_simple(argument.to_token_stream())
                && self.glance(argument).mentions.iter().all(|&id| self.binding_ty(id) == Ty::Int)
        };
        let is_steady =
            self.effect_of_reading(&place) == Effect::Pure && !self.has_inner_items && arguments.iter().all(is_pure);
        let (whole, tokens) = (self.whole(&place, element.borrowed(false)), as_view(&view, span));
        Source {
            view: self.compute(span, Ty::Unknown, Effect::Writes, tokens.clone()),
            whole,
            again: is_steady.then_some(tokens),
        }
    }

    /// An operand of `Zip` whose items are elements.
    pub(super) fn source_of_elements(&mut self, expr: &'a Expr) -> Source {
        if let Some((array, arguments)) = self.viewed(expr) {
            return self.view_of(array, &arguments, self.survey(expr, false).tokens);
        }
        let (span, (producer, whole)) = (span_of(expr), self.producer(expr));
        Source { view: self.compute(span, Ty::Unknown, Effect::Writes, as_view(&producer, span)), whole, again: None }
    }

    /// Whether the items of an operand of `Zip` are known to be elements.
    pub(super) fn has_elements(&self, operand: &Expr) -> bool {
        let ty = self.type_of(operand);
        let dense = Dense::of(&ty).filter(|dense| dense.library == Library::Ndarray);
        let is_view = dense.as_ref().is_some_and(|dense| matches!(dense.form, Form::View | Form::ViewMut));
        is_view || matches!(ty, Ty::Ref { .. })
    }

    /// The runs of a `Zip` of `sources`. `methods` add each after the first, and any further ones have its shape.
    pub(super) fn zipped_runs(
        &mut self,
        sources: Vec<Source>,
        methods: &[&Ident],
        rank: Option<usize>,
        is_kept: bool,
        span: Span,
    ) -> (Rc<Runs>, Var) {
        let views: Vec<_> = sources.iter().map(|source| source.view).collect();
        let (zipped, is_indexed) = (&views[..=methods.len()], rank.is_some());
        let (first, rest, items) =
            (zipped[0], &zipped[1..], Vec::from_iter((0..zipped.len()).map(|k| format_ident!("__item{k}"))));
        let cut = code!(span=> {
            let __step = __ad::library::ndarray::Zip::from(#first.view()) #(.#methods(#rest.view()))*
                .fold_while(::core::default::Default::default(), |_, #(#items),*| __ad::library::runs::first_step([#(__ad::library::runs::distance(&#zipped, #items)),*]));
            __ad::library::runs::Cut::of([#(__ad::library::runs::axes(&#zipped)),*], __step.into_inner(), #is_indexed)
        });
        let shape = self.compute(span, Ty::Unknown, Effect::Writes, code!(span=> #first.raw_dim()));
        (self.cut_into_runs(cut, sources, rank, is_kept, span), shape)
    }

    /// The runs of the indices of `shape`, and of the elements of any `source` that has it, in their logical order.
    pub(super) fn indexed_runs(
        &mut self,
        shape: &TokenStream,
        source: Option<Source>,
        rank: usize,
        span: Span,
    ) -> Rc<Runs> {
        self.cut_into_runs(
            code!(span=> __ad::library::runs::Cut::of_indices(&#shape)),
            Vec::from_iter(source),
            Some(rank),
            true,
            span,
        )
    }

    fn cut_into_runs(
        &mut self,
        cut_tokens: TokenStream,
        sources: Vec<Source>,
        rank: Option<usize>,
        is_kept: bool,
        span: Span,
    ) -> Rc<Runs> {
        let cut = self.vars().helper("cut");
        self.emit(Stmt::plain(span, [cut], Effect::Writes, cut_tokens));
        let operands = sources.into_iter().map(|Source { view, whole, again }| {
            let (operand, kind) = (
                self.items_variable("operand"),
                if whole.may_change() { code!(span=> exclusive) } else { code!(span=> shared) },
            );
            let (effect, view) = again.map_or((Effect::Writes, view.to_token_stream()), |again| (Effect::Pure, again));
            self.emit(Stmt::plain(span, [operand], effect, code!(span=> __ad::library::runs::#kind(#view))));
            self.program.exclusive.extend(whole.cells.filter(|_| whole.may_change()).map(|(cells, _)| (cells, None)));
            (operand, whole)
        });
        let operands = operands.collect();
        Rc::new(Runs {
            cut,
            longest: self.count(span, "longest", code!(span=> #cut.longest())),
            rank,
            operands,
            is_kept,
        })
    }

    fn numbered(&mut self, len: Var, wholes: Wholes, span: Span) -> Rc<Stream<'a>> {
        let numbers = self.expand(Node::NONE, "|len| __ad_serial!(0usize..len)", vec![Value::passive(len)], span);
        let numbers = self.stream_of(numbers, false, span);
        self.adapted(Node::NONE, numbers, Adaptor::Found(wholes), span)
    }

    /// For each run, how many items come before it, and its items.
    fn each_run(&mut self, runs: &Rc<Runs>, is_parallel: bool, span: Span) -> Rc<Stream<'a>> {
        let cut = runs.cut;
        let count = self.count(span, "len", code!(span=> #cut.runs()));
        Rc::new(Stream { is_parallel, ..Stream::clone(&self.numbered(count, Wholes::Runs(runs.clone()), span)) })
    }

    /// Each item, as a tuple.
    pub(super) fn items_of_runs(
        &mut self,
        node: Node,
        runs: &Rc<Runs>,
        is_parallel: bool,
        span: Span,
    ) -> Rc<Stream<'a>> {
        let (all, items) = (self.each_run(runs, is_parallel, span), self.definition(node, "|(_, items)| items", span));
        self.adapted(node, all, Adaptor::FlatMap(items), span)
    }

    /// The `Vec` of what `f` makes of each item, and the frame of an array of `shape` that holds it.
    pub(super) fn mapped_runs(
        &mut self,
        node: Node,
        runs: &Rc<Runs>,
        is_parallel: bool,
        f: Value<'a>,
        shape: Var,
        span: Span,
    ) -> [Value<'a>; 2] {
        let (cut, item) = (runs.cut, super::zip::item_names(runs.rank, runs.operands.len()));
        let (len, all) = (self.count(span, "len", code!(span=> #cut.size())), self.each_run(runs, is_parallel, span));
        let each =
            self.expand(node, &format!("|f| __ad_closure!(|items| items.map(|({item})| f({item})))"), vec![f], span);
        let values = self.segments(node, len, (&all, &each), None, span);
        [values, Value::passive(self.compute(span, Ty::Unknown, Effect::Writes, code!(span=> #cut.frame(#shape))))]
    }

    /// Run number `k`.
    pub(super) fn run(&mut self, runs: &Rc<Runs>, k: Var, span: Span) -> Value<'a> {
        let (Runs { cut, longest, .. }, run) = (&**runs, self.vars().helper("run"));
        self.emit(Stmt::plain(span, [run], Effect::Pure, code!(span=> #cut.run(#k))));
        let (start, len) = (
            self.count(span, "start", code!(span=> #run.start)),
            self.count(span, "len", code!(span=> #longest.min(#run.len))),
        );
        let index = (0..runs.rank.unwrap_or(0))
            .rev()
            .map(|axis| self.count(span, "index", code!(span=> #run.index(#axis))))
            .collect();
        let lines = runs.operands.iter().map(|(operand, whole)| {
            let (line, anchor) = (self.items_variable("line"), whole.cells.map(|(_, anchor)| anchor).into_iter());
            if whole.may_change() {
                (self.vars()[line].ty, self.vars()[line].mutable) = (Ty::Unknown, true);
            }
            let effect = if whole.may_change() { Effect::Reads } else { Effect::Pure };
            self.emit(Stmt::plain(span, [line], effect, code!(span=> #operand.line(#run) #(.within(#anchor))*)));
            line
        });
        let run = Run { runs: runs.clone(), index, lines: lines.collect() };
        Value::Tuple(vec![Value::passive(start), Value::Stream(self.numbered(len, Wholes::Run(Rc::new(run)), span))])
    }

    /// Its item number `k`.
    pub(super) fn item_of_run(&mut self, Run { runs, index, lines }: &Run, k: Var, span: Span) -> Value<'a> {
        let mut parts = Vec::new();
        if let Some((first, others)) = index.split_last() {
            let last = self.offset(span, Shape::Sum, code!(span=> #first + #k));
            let all = others.iter().chain([&last]).map(|&part| Value::passive(part));
            parts.push(if others.is_empty() { Value::passive(last) } else { Value::Tuple(all.collect()) });
        }
        for ((operand, whole), line) in runs.operands.iter().zip(lines) {
            let key = self.key_of_line("zipped", whole.item.pointee().clone(), Ty::Int, k.to_token_stream(), span);
            let twin = whole.cells.map(|(cells, _)| {
                let offset = self.vars().index("offset");
                self.emit(Stmt::plain(span, [offset], Effect::Reads, code!(span=> #line.offset(#key))));
                self.step(span, Step::Index, cells, &[offset])
            });
            let (effect, keyword) =
                if whole.may_change() { (Effect::Reads, Some(code!(span=> mut))) } else { (Effect::Pure, None) };
            let mut primal = self.compute(span, whole.item.clone(), effect, code!(span=> &#keyword #line[#key]));
            if runs.is_kept {
                primal = self.compute(span, whole.item.clone(), effect, code!(span=> #operand.lend(#primal)));
            }
            self.set_origins(primal, whole.origins.clone());
            parts.push(Value::Operand(Operand { primal, twin }));
        }
        Value::Tuple(parts)
    }

    /// `indexed_iter` or `indexed_iter_mut`, if the number of axes is known.
    pub(super) fn indexed_elements(&mut self, call: &'a syn::ExprMethodCall) -> Option<Rc<Stream<'a>>> {
        let (dense, span, is_mutable) =
            (self.dense_receiver(call)?, call.method.span(), call.method == "indexed_iter_mut");
        let rank = dense.rank.filter(|&rank| rank > 0 && (is_mutable || call.method == "indexed_iter"))?;
        let place = self.place(&call.receiver);
        let place = self.peel(&place);
        let (whole, tokens) = (self.whole(&place, dense.element().borrowed(is_mutable)), place.operand_tokens());
        if is_mutable {
            self.make_mutable(&place);
        }
        let method = if is_mutable { code!(span=> view_mut) } else { code!(span=> view) };
        let view = self.compute(span, Ty::Unknown, Effect::Writes, code!(span=> #tokens.#method()));
        let runs =
            self.indexed_runs(&code!(span=> #view.raw_dim()), Some(Source { view, whole, again: None }), rank, span);
        Some(self.items_of_runs(Node::of(call), &runs, false, span))
    }

    /// `function`, which is `from_shape_fn`, if the shape is made of integers.
    pub(super) fn array_of_indices(
        &mut self,
        function: &'a Expr,
        [shape, f]: &[Value<'a>; 2],
        span: Span,
    ) -> Option<Value<'a>> {
        let rank = match shape {
            Value::Tuple(lengths) => lengths.len(),
            Value::Operand(shape) => rank_of_shape(&[self.ty(shape.primal)])?,
            _ => return None,
        };
        if rank == 0 {
            return None;
        }
        let (node, written) = (Node::of(function), self.materialise(shape.clone(), span).primal);
        let shape = self.compute(
            span,
            Ty::Unknown,
            Effect::Writes,
            code!(span=> __ad::library::ndarray::IntoDimension::into_dimension(::core::clone::Clone::clone(&#written))),
        );
        let runs = self.indexed_runs(&shape.to_token_stream(), None, rank, span);
        let arguments = [
            vec![Value::Path(function), Value::passive(written)],
            self.mapped_runs(node, &runs, false, f.clone(), shape, span).into(),
        ];
        Some(self.expand(node, libraries::OF_INDICES, arguments.concat(), span))
    }
}

fn as_view(producer: &dyn ToTokens, span: Span) -> TokenStream {
    code!(span=> __ad::library::ndarray::IntoNdProducer::into_producer(#producer))
}
