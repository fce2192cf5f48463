//! ndarray's `Zip`, from `Zip::from(..)` to the method that takes the closure.

use std::rc::Rc;

use quote::format_ident;
use syn::{Expr, ExprCall, ExprMethodCall};

use super::items::Whole;
use crate::declarations::library::{Dense, Form, Library};
use crate::ir::{Effect, Operand, Role, Stmt, Var, code};
use crate::lower::expr::bare;
use crate::lower::prelude::libraries;
use crate::lower::scope::BindingId;
use crate::lower::stream::Stream;
use crate::lower::{Lowerer, Node, Value};
use crate::ty::Ty;

/// What each method does with the items, of which one is `ITEM`.
fn definition(name: &str, arguments: usize) -> Option<&'static str> {
    Some(match (name, arguments) {
        ("for_each" | "par_for_each", 1) => "|items, f| items.for_each(|(ITEM)| f(ITEM))",
        ("map_collect" | "par_map_collect", 1) => "|items, f| items.map(|(ITEM)| f(ITEM)).collect::<Vec<_>>()",
        ("map_assign_into" | "par_map_assign_into", 2) => {
            "|items, f| items.for_each(|(ITEM target,)| *target = f(ITEM))"
        }
        ("fold", 2) => "|items, start, f| items.fold(start, |folded, (ITEM)| f(folded, ITEM))",
        ("par_fold", 3) => {
            "|items, start, f, merge| items.fold(start, |folded, (ITEM)| f(folded, ITEM)).reduce(start, merge)"
        }
        ("all", 1) => "|items, f| items.all(|(ITEM)| f(ITEM))",
        ("any", 1) => "|items, f| items.any(|(ITEM)| f(ITEM))",
        _ => return None,
    })
}

impl<'a> Lowerer<'a, '_> {
    /// The call that starts the `Zip` which `call` is made on, and each `and` in turn.
    pub(in crate::lower) fn zip_chain<'e>(
        &self,
        call: &'e ExprMethodCall,
    ) -> Option<(&'e ExprCall, Vec<&'e ExprMethodCall>)> {
        let (mut receiver, mut links) = (bare(&call.receiver), Vec::new());
        while let Expr::MethodCall(link) = receiver
            && (link.method == "and" || link.method == "and_broadcast")
            && link.args.len() == 1
        {
            links.insert(0, link);
            receiver = bare(&link.receiver);
        }
        let Expr::Call(start) = receiver else { return None };
        let Expr::Path(path) = bare(&start.func) else { return None };
        let owner = crate::declarations::owner_of(&path.path)?;
        let is_own = super::is_declared(&self.types.path(&owner));
        (Library::Ndarray.is_on() && owner.segments.last()?.ident == "Zip" && !is_own && start.args.len() == 1)
            .then_some((start, links))
    }

    /// Whether a closure captures nothing that one call could leave changed for the next.
    fn ignores_order(&self, function: &Value<'a>) -> bool {
        let is_constant = |&id: &BindingId| match self.bindings[id.0].value {
            Value::Operand(Operand { primal, .. }) => !self.program.vars[primal].mutable && self.ty(primal).is_frozen(),
            _ => false,
        };
        matches!(function, Value::Closure(closure) if closure.captured.iter().all(is_constant))
    }

    /// `for_each` on elements, as a loop over slices that line up. The passes know such loops.
    fn zip_by_slices(
        &mut self,
        node: Node,
        call: &ExprMethodCall,
        (first, others): (Var, &[(&syn::Ident, Var)]),
        slices: Vec<Whole>,
        f: Value<'a>,
    ) -> Value<'a> {
        let span = call.method.span();
        let producers = std::iter::once(first).chain(others.iter().map(|&(_, producer)| producer));
        let views: Vec<_> = producers
            .map(|producer| {
                self.compute(
                    span,
                    Ty::Unknown,
                    Effect::Writes,
                    code!(span=> __ad::library::ndarray::IntoNdProducer::into_producer(#producer)),
                )
            })
            .collect();
        let (methods, (first, rest)) = (others.iter().map(|(method, _)| method), (views[0], &views[1..]));
        let cut = self.compute(
            span,
            Ty::Unknown,
            Effect::Writes,
            code!(span=> {
                let _ = __ad::library::ndarray::Zip::from(#first.view()) #(.#methods(#rest.view()))*;
                __ad::library::runs::Cut::of(&[#(__ad::library::runs::any_layout(&#views)),*])
            }),
        );
        let names: String = (0..views.len()).map(|position| format!("a{position}, ")).collect();
        let element = |(position, whole): (usize, &Whole)| {
            format!("&{}a{position}[k], ", if whole.may_change() { "mut " } else { "" })
        };
        let elements: String = slices.iter().enumerate().map(element).collect();
        let each = views.into_iter().zip(slices).map(|(view, whole)| {
            let all = self.compute(
                span,
                Ty::Vec(Rc::default()),
                Effect::Writes,
                code!(span=> __ad::library::runs::Sliced::slices(#view, #cut)),
            );
            self.found_items(all, vec![whole], false, span)
        });
        let each = each.collect();
        let lines = Stream { is_parallel: call.method == "par_for_each", ..Stream::clone(&self.zipped(each, span)) };
        let definition = format!("|lines, f| lines.for_each(|({names})| for k in 0..a0.len() {{ f({elements}); }})");
        self.expand(node, &definition, vec![Value::Stream(Rc::new(lines)), f], span)
    }

    pub(super) fn zip(&mut self, node: Node, call: &'a ExprMethodCall) -> Option<Value<'a>> {
        let ((start, links), name, span) = (self.zip_chain(call)?, call.method.to_string(), call.method.span());
        let Some(definition) = definition(&name, call.args.len()) else {
            let cure = "end the `Zip` with `for_each`, `map_collect`, `fold` or a parallel one of those, in the same expression";
            return Some(self.refuse(&call.method, &format!("no derivative follows a `Zip` through `{name}`"), cure));
        };
        let (function, (first, whole)) = (&start.func, self.producer(&start.args[0]));
        let is_indexed = super::super::call::owner_and_name(function).is_some_and(|(_, name)| name == "indexed");
        let (and, mut wholes) = (
            format_ident!("and", span = span),
            Vec::from_iter(is_indexed.then(Whole::default).into_iter().chain([whole])),
        );
        let (given, mut others) = (wholes.len() + links.len(), Vec::new());
        let target = call.args.iter().take(usize::from(name.ends_with("into"))).map(|target| (&and, target));
        for (method, operand) in links.iter().map(|link| (&link.method, &link.args[0])).chain(target) {
            let (producer, whole) = self.producer(operand);
            others.push((method, producer));
            wholes.push(whole);
        }
        let closures: Vec<_> =
            call.args.iter().skip(wholes.len() - given).map(|argument| self.callable(argument)).collect();
        if let (true, [f], Some(slices)) =
            (name.ends_with("for_each"), &closures[..], wholes.iter().map(Whole::in_slices).collect())
            && (name.starts_with("par_") || self.ignores_order(f))
        {
            return Some(self.zip_by_slices(node, call, (first, &others), slices, f.clone()));
        }

        let (methods, producers): (Vec<_>, Vec<_>) = others.into_iter().unzip();
        let zip = code!(span=> #function(#first) #(.#methods(#producers))*);
        let (parts, all) = (
            (0..wholes.len()).map(|position| format_ident!("__part{position}")).collect::<Vec<_>>(),
            self.vars().temporary("items", Ty::Vec(Rc::default())),
        );
        let frame = name.ends_with("map_collect").then(|| self.vars().named("frame", Role::Value, Ty::Unknown));
        self.emit(match frame {
            Some(frame) => Stmt::plain(
                span,
                [all, frame],
                Effect::Writes,
                code!(span=> __ad::library::for_ndarray::unpack(#zip.map_collect(|#(#parts),*| (#(#parts,)*)))),
            ),
            None => Stmt::plain(
                span,
                [all],
                Effect::Writes,
                code!(span=> {
                    let __zip = #zip;
                    let mut __all = ::std::vec::Vec::with_capacity(__zip.size());
                    __zip.for_each(|#(#parts),*| __all.push((#(#parts,)*)));
                    __all
                }),
            ),
        });

        let items = Stream {
            is_parallel: name.starts_with("par_"),
            ..Stream::clone(&self.found_items(all, wholes, true, span))
        };
        let mut arguments = vec![Value::Stream(Rc::new(items))];
        arguments.extend(closures);
        let item: String = (0..given).map(|position| format!("a{position}, ")).collect();
        let value = self.expand(node, &definition.replace("ITEM", &item), arguments, span);
        let Some(frame) = frame else { return Some(value) };
        let packed = self.expand(node, libraries::PACKED, vec![value, Value::passive(frame)], span);
        Some(self.with_hint(packed, Dense::new(Library::Ndarray, Form::Owned).ty(), span))
    }
}
