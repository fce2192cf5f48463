//! Kernels: a loop over lanes that does nothing but float arithmetic on consecutive elements is written
//! with explicit vectors. Its sums then stay in registers, its products are fused with their additions,
//! and its last few lanes take one masked step.
//!
//! ```text
//! for lane in 0..len {                  fn step(at, [w], [x, x_b], [w_b]) {
//!     w_b += t_b * x[i];                    let w_b = at.chain_add(t_b, at.load(x), w_b);
//!     x_b[i] += t_b * w;                    at.store(x_b, at.chain_add(t_b, w, at.load(x_b)));
//! }                                     }
//! ```
//!
//! A kernel is generic over one float type, so floats that never meet get kernels of their own.

mod branch;
mod expression;
mod graph;
mod head;
mod memory;
mod statement;

use std::collections::HashMap;

use proc_macro2::TokenStream;
use quote::quote;

use super::lanes::Reach;
use super::{Blocked, Scheduler, Strides};
use crate::ir::{Effect, Op, Region, Role, Shape, Stmt, Var, code};
use crate::passes::Pass;
use crate::ty::Ty;
pub(super) use expression::kept_values;
pub(crate) use expression::runtime_path;
use graph::{Array, Graph, Id, Node, Source, Sum};
use head::Head;
pub(super) use statement::{Items, Setting, Translator, Work};

impl Scheduler<'_> {
    /// The statements that run the body for a whole block, if it can be written as kernels.
    pub(super) fn as_kernels(
        &mut self,
        blocked: &Blocked,
        strides: &Strides,
        reach: &Reach,
        is_narrow: bool,
    ) -> Option<Vec<Stmt>> {
        let Blocked { span, index, first, lane, .. } = *blocked;
        let own = Region::of(blocked.body.clone()).taking([index, lane]).defined();
        let is_outer = |var: Var| !own.contains(&var);
        let Self { is_tangent, ref items, .. } = *self;
        let setting = Setting { is_tangent, items, strides, reach, is_outer: &is_outer, earlier: None };
        let mut translator = Translator::new(self.vars, blocked, setting);
        blocked.body.iter().try_for_each(|stmt| translator.statement(stmt).map(drop))?;
        let (graph, indices) = translator.finish(&|a, b| self.addresses.may_overlap(a, b))?;
        let mut stmts = vec![
            Stmt::plain(span, [index], Effect::Derived, code!(span=> #first)),
            Stmt::plain(span, [lane], Effect::Derived, code!(span=> 0usize)),
        ];
        stmts.extend(indices);
        let parts = graph.parts()?;
        if !self.options.runs(Pass::Reductions) && parts.iter().flatten().any(|&id| matches!(graph[id], Node::Sum(_))) {
            return None;
        }
        for part in parts {
            let head = if is_narrow { Head::default() } else { Head::of(&graph, &part) };
            self.write_kernel(&graph, &part, &head, blocked, &mut stmts);
        }
        Some(stmts)
    }

    fn write_kernel(&mut self, graph: &Graph, part: &[Id], head: &Head, blocked: &Blocked, stmts: &mut Vec<Stmt>) {
        let (span, len, tier) = (blocked.span, blocked.len, self.tier);
        let (mut uniforms, mut arrays, mut sums, mut lines): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = Default::default();
        let (mut stores, mut early, at) = (Vec::new(), Vec::new(), graph::group());
        for &id in part {
            match &graph[id] {
                Node::Uniform(value) => uniforms.push((id, value.clone())),
                Node::Array(array) => {
                    let is_long = array.source == Source::Column && array.key != blocked.lane;
                    lines.extend(is_long.then(|| quote!(#at.look_ahead(#id);)));
                    arrays.push((id, self.place_of(array, blocked, stmts)));
                }
                Node::Flag(truth) => uniforms.push((id, code!(span=> __ad::flag(#truth)))),
                Node::Truths(array) => {
                    let place = self.place_of(array, blocked, stmts);
                    arrays.push((id, code!(span=> __ad::truths(#place))));
                }
                Node::StoreTruths { array, value } => stores.push(quote!(#at.store_truths(#array, #value);)),
                Node::Sum(sum) => sums.push((id, sum)),
                Node::Line(line) => {
                    let line = quote!(let #id = #line;);
                    early.extend(head.nodes.contains(&id).then(|| line.clone()));
                    if head.results.contains(&id) {
                        uniforms.push((id, code!(span=> __ad::Scalar::ZERO)))
                    } else {
                        lines.push(line)
                    }
                }
                Node::Store { array, value, adds: false } => stores.push(quote!(#at.store(#array, #value);)),
                Node::Store { array, value, .. } => stores.push(quote!(#at.store(#array, #at.load(#array) + #value);)),
            }
        }
        let ([u, a, s], latest) = ([uniforms.len(), arrays.len(), sums.len()], sums.iter().map(|(_, sum)| sum.latest));
        let ((uniforms, values), (arrays, places)): ((Vec<_>, Vec<_>), (Vec<_>, Vec<_>)) =
            (uniforms.into_iter().unzip(), arrays.into_iter().unzip());
        let (starts, totals, witnesses) =
            (sums.iter().map(|(id, _)| id), self.vars.helper("totals"), graph.witnesses(part));
        let check = witnesses.first().map(|first| {
            let (a, b) = witnesses.split_at(witnesses.len().div_ceil(2));
            let b = if b.is_empty() { quote!(#first) } else { quote!(#(#b)+*) };
            quote!(if #at.doubts(#(#a)+*, #b) { return ::core::option::Option::None; })
        });
        let head = (!early.is_empty()).then(|| {
            code!(span=>
                    const HAS_HEAD: bool = true;
                    #[inline(always)]
                    fn head<__V: __ad::Vector>(
                        #at: __ad::kernel::Group<__V>,
                        [#(#uniforms),*]: [__V; #u],
                        [#(#arrays),*]: [*mut __V::Float; #a],
                    ) -> [__V; #u] {
                        #(#early)*
                        [#(#uniforms),*]
                    }
            )
        });
        let kernel = code!(span=> {
            struct __Kernel;
            impl __ad::kernel::Kernel<#u, #a, #s> for __Kernel {
                #head
                #[inline(always)]
                fn step<__V: __ad::Vector>(
                    #at: __ad::kernel::Group<__V>,
                    [#(#uniforms),*]: [__V; #u],
                    [#(#arrays),*]: [*mut __V::Float; #a],
                    [#(#starts),*]: [__V; #s],
                ) -> ::core::option::Option<[__V; #s]> {
                    #(#lines)*
                    #check
                    #(#stores)*
                    ::core::option::Option::Some([#(#latest),*])
                }
            }
            __ad::kernel::run(__Kernel, #tier, #len, [#(#values),*], [#(#places),*])
        });
        stmts.push(Stmt::plain(span, [totals], Effect::Writes, kernel));
        for (position, (_, &Sum { target, derivative, is_cell, .. })) in sums.into_iter().enumerate() {
            let Some(like) = derivative else {
                let add = code!(span=> #target += #totals[#position]);
                stmts.push(Stmt::plain(span, [], Effect::Writes, add).shaped(Shape::Write));
                continue;
            };
            let total = self.vars.like(like, self.vars[like].role.clone());
            stmts.extend([
                Stmt::plain(
                    span,
                    [total],
                    Effect::Derived,
                    code!(span=> __ad::as_derivative::<_, __D>(#totals[#position])),
                ),
                Stmt::new(span, [], if is_cell { Op::AddTo } else { Op::Accumulate }, [target, total]),
            ]);
        }
    }

    /// Code for where the array's first lane is. It checks the bounds of all the lanes.
    fn place_of(&mut self, array: &Array, blocked: &Blocked, stmts: &mut Vec<Stmt>) -> TokenStream {
        let (&Array { source, whole, key, is_written, span }, len) = (array, blocked.len);
        match source {
            Source::Values if is_written => {
                code!(span=> __ad::place(__ad::value_window_mut(&mut #whole[..], #key, #len), 0))
            }
            Source::Values => code!(span=> __ad::place(__ad::value_window(&#whole[..], #key, #len), 0)),
            Source::Items | Source::Column => code!(span=> __ad::place(#whole, #key)),
            Source::Buffer => code!(span=> __ad::place(&mut #whole, 0)),
            Source::DerivativeBuffer => code!(span=> __ad::derivatives::<_, __D>(__ad::place(&mut #whole, 0))),
            Source::Cells => {
                let window = self.vars.named(&format!("{}_window", self.vars[whole].name), Role::Twin, Ty::address());
                stmts.push(Stmt::new(span, [window], Op::Window, [whole, key, len]));
                code!(span=> __ad::place(#window, 0))
            }
        }
    }
}

/// The variables that hold the runtime's `Items`.
pub(super) fn items_of(body: &Region) -> HashMap<Var, Items> {
    let mut items = HashMap::new();
    body.walk(&mut |stmt| {
        let is_candidate = matches!(stmt.op, Op::Plain(_, _, Shape::Other)) && !stmt.outs.is_empty();
        let Some(syn::Expr::Call(call)) = is_candidate.then(|| stmt.expression()).flatten() else { return };
        match expression::runtime_path(&call.func).as_deref() {
            Some("items" | "items_mut") => items.insert(stmt.outs[0], Items::Lent),
            Some("into_source") => items.insert(stmt.outs[0], Items::Moved),
            Some("Collector::new") => items.insert(stmt.outs[1], Items::Unset),
            _ => None,
        };
    });
    items
}
