//! Calls whose callee only rustc can find: functions, methods, operators and indexing, on values of
//! any type. `emit::call` writes them out.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{ExprMethodCall, GenericArgument};

use super::place::Place;
use super::{Lowerer, Value};
use crate::declarations::Function;
use crate::declarations::library::{Dense, Library};
use crate::generics::{self, Callable};
use crate::ir::{
    Argument, Callee, Effect, Op, Operand, OperationKind, Receiver, Region, Role, Stmt, Target, Template, Var, code,
    generated,
};
use crate::ty::Ty;

/// The arguments of a call.
#[derive(Default)]
pub(super) struct Prepared {
    pub(super) arguments: Vec<Argument>,
    pub(super) values: Vec<Var>,
    pub(super) twins: Vec<Var>,
    /// The witnesses of the twins that they came with, if the call may turn out to need no derivative.
    witnesses: Vec<TokenStream>,
}

impl Prepared {
    pub(super) fn push(&mut self, argument: Option<Argument>, value: Var, twin: Var) {
        self.arguments.extend(argument);
        self.values.push(value);
        self.twins.push(twin);
    }

    fn witnesses(&self) -> TokenStream {
        self.witnesses.iter().rfold(quote!(()), |rest, witness| quote!((#witness, #rest)))
    }
}

impl<'a> Lowerer<'a, '_> {
    /// Gives each argument the twin that the callee turns out to take. `first` is the position of the
    /// first among the parameters of the callee, if that is `declared`.
    pub(super) fn prepare(
        &mut self,
        arguments: Vec<Value<'a>>,
        declared: Option<&Function>,
        first: usize,
        notes: bool,
        span: Span,
    ) -> Prepared {
        let mut operands = Vec::new();
        for (position, argument) in arguments.into_iter().enumerate() {
            let parameter = declared.and_then(|function| Some((function, function.parameter(first + position)?)));
            let is_passive = parameter.as_ref().is_some_and(|(function, _)| !function.differentiates(first + position));
            let callable =
                parameter.as_ref().and_then(|(function, (_, ty))| Callable::of(ty, &function.syntax.sig.generics));
            let hints = parameter.as_ref().zip(callable.as_ref()).map(|((function, _), callable)| {
                callable.inputs.iter().map(|input| function.types.of(input)).collect::<Vec<_>>()
            });
            let is_plain = is_passive || parameter.is_some() && hints.is_none() && !self.carries_derivative(&argument);
            let (argument, operand) =
                match self.as_closure(&argument, hints.as_ref().map(Vec::len), span).filter(|_| !is_plain) {
                    Some(closure)
                        if let Some((lambda, operand)) =
                            self.sweep_closure(&closure, &hints.unwrap_or_default(), None) =>
                    {
                        (lambda, operand)
                    }
                    _ => match self.plain_argument(argument, span) {
                        (Argument::Value(code), operand @ Operand { primal, twin: Some(_) })
                            if callable.is_some() || self.closure_results.contains_key(&primal) =>
                        {
                            (Argument::Swept(code), operand)
                        }
                        plain => plain,
                    },
                };
            if parameter.is_some_and(|(function, (_, ty))| function.types.of(ty) == Ty::Float) {
                self.note_float(operand.primal);
            }
            operands.push((argument, operand, is_passive));
        }
        operands.iter().filter(|(.., is_passive)| !is_passive).for_each(|&(_, operand, _)| self.activate_lent(operand));

        let mut prepared = Prepared::default();
        for (argument, operand @ Operand { primal, twin }, _) in operands {
            if argument.is_sweep() {
                prepared.witnesses.push(code!(span=> __ad::Active));
            }
            let twin = match twin.filter(|_| notes) {
                Some(twin) => {
                    let witness = self.vars().helper("twin_type");
                    self.emit(Stmt::plain(span, [witness], Effect::Pure, code!(span=> __ad::Witness::new())));
                    // rustc may have yet to infer a complex number's parts, and would then take its twin for a passive one.
                    let is_complex = |ty: &Ty| {
                        Dense::of(ty).is_some_and(|dense| dense.library == Library::Complex && dense.may_hold_floats())
                    };
                    prepared.witnesses.push(if self.ty(primal).any(&is_complex) {
                        code!(span=> __ad::Active)
                    } else {
                        witness.to_token_stream()
                    });
                    let fitted = self.operation(
                        span,
                        primal,
                        OperationKind::Mutating,
                        code!(span=> __ad::fit_noting(__cx, #witness, &#primal)),
                        &[Some(twin)],
                    );
                    self.as_fitted(fitted)
                }
                None => self.fitted_twin(operand, span),
            };
            prepared.push(Some(argument), primal, twin);
        }
        prepared
    }

    fn plain_argument(&mut self, argument: Value<'a>, span: Span) -> (Argument, Operand) {
        if let Value::Closure(closure) = &argument
            && !self.captures_active(closure)
        {
            // In its place among the arguments, it gets its parameters' types from the callee's bound.
            return (
                Argument::Value([closure.prefix(), self.closure_tokens(closure)].into_iter().collect()),
                Operand { primal: self.vars().passive(), twin: None },
            );
        }
        let operand = if let Value::Stream(stream) = &argument {
            self.passed_iterator(stream, span)
        } else {
            self.materialise(argument, span)
        };
        let (value, ty) = (operand.primal, self.ty(operand.primal));
        // A stand-in would move a `&mut`, where a function with a written signature reborrows it.
        let reborrows = ty.is_mutable_ref() && !ty.has_floats();
        (Argument::Value(if reborrows { code!(span=> &mut *#value) } else { value.to_token_stream() }), operand)
    }

    /// Emits the call. Its pullback has no adjoints for the first `unpulled` twins.
    pub(super) fn emit_call(&mut self, target: Target, prepared: Prepared, unpulled: usize, span: Span) -> Operand {
        let Prepared { arguments, mut values, mut twins, .. } = prepared;
        let mut code = match &target {
            Target::Free(_) | Target::Identity | Target::OfResult { .. } => TokenStream::new(),
            Target::Associated { witnesses, .. } => witnesses.clone(),
            Target::Method { gates, receiver: Receiver { tokens, .. }, .. } => quote!(#gates #tokens),
            Target::Operator { place, .. } => place.to_token_stream(),
            Target::Closure(code) | Target::Ruled { plain: code, .. } => code.clone(),
        };
        for argument in &arguments {
            match argument {
                Argument::Value(value) | Argument::Swept(value) => value.to_tokens(&mut code),
                Argument::Closure(lambda) => {
                    code.extend(lambda.captures.iter().map(|(capture, _)| capture.clone()));
                    lambda.witness.to_tokens(&mut code);
                }
            }
        }
        let (pulled, others) = (unpulled..twins.len(), Template::new(code, &values).1);
        twins.extend(vec![self.vars().passive(); others.len()]);
        values.extend(others);

        let (mentions, primal) = ([values, twins].concat(), self.vars().temporary("t", Ty::Unknown));
        let outs = [primal, self.vars().like(primal, Role::Twin), self.vars().helper("back")];
        let callee = Callee { target, mentions: mentions.clone(), arguments, pulled };
        self.emit(Stmt::new(generated(span), outs, Op::Call(callee), mentions));
        Operand { primal, twin: Some(outs[1]) }
    }

    fn finish_call(&mut self, result: Operand, declared: Option<&Function>, span: Span) -> Value<'a> {
        let ty = declared
            .map(Function::result)
            .filter(|ty| !ty.has_mutable_refs() || declared.is_some_and(|function| function.options.is_some()));
        Value::Operand(self.declared_result(result, ty.unwrap_or_default(), span))
    }

    /// A call of a free function, or of `Type::function`, that takes differentiated values.
    pub(super) fn call_function(
        &mut self,
        path: &syn::ExprPath,
        is_associated: bool,
        arguments: Vec<Value<'a>>,
        span: Span,
    ) -> Value<'a> {
        let declared = self.types.function(&path.path).filter(|_| path.qself.is_none());
        if let Some(value) = self.inlined_call(declared.as_ref(), Some(path), None, &arguments, span) {
            return value;
        }
        let prepared = self.prepare(arguments, declared.as_ref(), 0, is_associated, span);
        let target = if is_associated {
            let is_generic =
                path.path.segments.len() == 2 && self.types.is_type_parameter(&path.path.segments[0].ident.to_string());
            let takes_self = declared.as_ref().is_some_and(|function| function.syntax.sig.receiver().is_some());
            let is_of_trait =
                !takes_self && (is_generic || path.qself.as_ref().is_some_and(|qself| qself.as_token.is_some()));
            Target::Associated { path: path.clone(), is_of_trait, witnesses: prepared.witnesses() }
        } else {
            Target::Free(path.path.clone())
        };
        let result = self.emit_call(target, prepared, 0, span);
        self.finish_call(result, declared.as_ref(), span)
    }

    /// A call of a method that is not one of std's, or whose receiver's type does not show that it is.
    pub(super) fn call_method(
        &mut self,
        receiver: &Place,
        call: &ExprMethodCall,
        arguments: Vec<Value<'a>>,
    ) -> Value<'a> {
        let (name, span) = (&call.method, call.method.span());
        if self.types.trait_method_comes_first(&receiver.ty, &name.to_string()) {
            let what = format!("this calls a trait's `{name}`, but its derivative would be that of the type's own");
            return self.refuse_at(span, &what, &format!("name the one that you mean, as in `Trait::{name}(..)`"));
        }
        let declared =
            self.types.method(&receiver.ty, &name.to_string(), |function| function.syntax.sig.receiver().is_some());
        if let Some(value) = self.inlined_call(declared.as_ref(), None, Some(receiver), &arguments, span) {
            return value;
        }
        let takes =
            declared.as_ref().and_then(|function| function.syntax.sig.receiver()).map(|receiver| {
                match &receiver.kind {
                    syn::ReceiverKind::Reference(_, _, mutability) => Some(mutability.is_some()),
                    _ => None,
                }
            });
        self.make_mutable(receiver);
        let place = self.peel(receiver);
        let may_change = takes.is_none_or(|borrow| borrow == Some(true)) && self.may_change(&place);
        if may_change && !place.is_active() && declared.as_ref().is_none_or(|function| function.differentiates(0)) {
            let origins = self.origins_of_place(&place);
            let is_variable =
                place.root.is_some_and(|root| self.program.vars[root].mutable || self.origins.contains_key(&root));
            self.activate(if is_variable { &origins } else { &[] });
        }

        let address = self.address(&place).unwrap_or_else(|| self.vars().passive());
        let mut prepared = self.prepare(arguments, declared.as_ref(), 1, true, span);
        // rustc may have yet to infer the elements, and would then take the twin for a passive one.
        let is_active = place.is_active()
            && Dense::of(&place.ty).is_some_and(|dense| dense.library.is_on() && dense.may_hold_floats());
        prepared.witnesses.push(if is_active {
            code!(span=> __ad::Active)
        } else {
            code!(span=> __ad::type_of(&#address))
        });
        let (tokens, witnesses, asked) =
            (place.operand_tokens(), prepared.witnesses(), format_ident!("__how_{}", name, span = generated(span)));
        let [how, depth, gates] = [
            self.vars().named("how", Role::Value, Ty::Unknown),
            self.vars().helper("depth"),
            self.vars().helper("gates"),
        ];
        let peel = code!(span=> {
            let (peeled, depth) = __ad::calls::method::route(&#tokens, #witnesses).peel();
            (peeled.asked(), depth)
        });
        // The answer may borrow what was asked.
        let peeled = self.vars().named("peeled", Role::Value, Ty::Unknown);
        self.emit(Stmt::plain(span, [peeled, depth], Effect::Reads, peel));
        self.emit(Stmt::plain(
            span,
            [how, gates],
            Effect::Reads,
            code!(span=> { let how = #peeled.#asked(); (how, how.gates()) }),
        ));
        let own = self.vars().temporary("receiver", Ty::Unknown);
        let twin = self.operation(
            span,
            own,
            OperationKind::Pure,
            code!(span=> __ad::calls::method::receive(__cx, #depth, #how)),
            &[Some(address)],
        );
        prepared.values.insert(0, gates);
        prepared.twins.insert(0, twin);

        let receiver = Receiver {
            tokens,
            root: place.root,
            may_change,
            may_move: takes.is_none_or(|borrow| borrow.is_none()) && place.can_be_moved(),
        };
        let target = Target::Method {
            name: name.clone(),
            turbofish: call.turbofish.clone(),
            stand_in_generics: self.stand_in_generics(call),
            gates,
            receiver,
        };
        let result = self.emit_call(target, prepared, 0, span);
        self.finish_call(result, declared.as_ref(), span)
    }

    /// The function `name` of a trait of std's, as the type of its result implements it: `from`, `sum` or
    /// the like. `plain` is the user's own call on the argument, and `ty` what is known of the result.
    pub(super) fn call_of_result(
        &mut self,
        name: &'static str,
        argument: Value<'a>,
        plain: impl FnOnce(Var) -> TokenStream,
        ty: Ty,
        span: Span,
    ) -> Value<'a> {
        let prepared = self.prepare(vec![argument], None, 0, false, span);
        let result = self.emit_call(Target::OfResult { name, plain: plain(prepared.values[0]) }, prepared, 0, span);
        Value::Operand(self.declared_result(result, ty, span))
    }

    /// Parameters that would take the turbofish of `call`.
    fn stand_in_generics(&self, call: &ExprMethodCall) -> TokenStream {
        let arguments = call
            .turbofish
            .iter()
            .flat_map(|turbofish| &turbofish.args)
            .filter(|argument| !matches!(argument, GenericArgument::Lifetime(_)));
        let each = arguments.enumerate().map(|(position, argument)| {
            let (name, text) = (format_ident!("__G{position}"), generics::text(argument));
            let is_constant = match argument {
                GenericArgument::Type(syn::Type::Path(path)) => {
                    self.types.constant(&path.path) == Ty::Int
                        || text.len() > 2 && !text.contains(char::is_lowercase) && text != "_"
                }
                other => matches!(other, GenericArgument::Const(_)),
            };
            match text.as_str() {
                "true" | "false" => quote!(const #name: bool,),
                _ if is_constant => quote!(const #name: usize,),
                _ => quote!(#name: ?::core::marker::Sized,),
            }
        });
        each.collect()
    }

    /// The operator whose trait is `name`, of which `plain` is the user's own use. It assigns to any `place`.
    pub(super) fn call_operator(
        &mut self,
        name: &'static str,
        place: Option<&Place>,
        operands: &[Operand],
        plain: impl FnOnce(&[Var]) -> TokenStream,
        span: Span,
    ) -> Operand {
        if let Some(result) = self.inlined_operator(name, place, operands, span) {
            return result;
        }
        let (mut prepared, passive) = (Prepared::default(), self.vars().passive());
        if let Some(place) = place {
            let address = self.address(place).unwrap_or(passive);
            prepared.push(None, place.root.unwrap_or(passive), address);
        }
        for &Operand { mut primal, twin } in operands {
            // It appears twice, and must be inferred to have one type.
            if self.vars().is_literal(primal) {
                primal = self.compute(span, self.ty(primal), Effect::Pure, primal.to_token_stream());
            }
            prepared.push(Some(Argument::Value(primal.to_token_stream())), primal, twin.unwrap_or(passive));
        }
        let target = Target::Operator {
            name,
            plain: plain(&prepared.values[usize::from(place.is_some())..]),
            place: place.map(Place::tokens),
        };
        let result = self.emit_call(target, prepared, 0, span);
        let types: Vec<_> = operands.iter().map(|operand| self.ty(operand.primal)).collect();
        let ty = if place.is_some() { Ty::Unknown } else { self.types.operator(name, &types) };
        self.declared_result(result, ty, span)
    }

    /// The address of `base[key]`, and the element's type if a declaration gives it.
    pub(super) fn locate(&mut self, base: &Place, key: Var, span: Span) -> (Ty, Option<Var>) {
        let base = self.peel(base);
        let (ty, tokens) = (self.types.element(&base.ty, &self.ty(key)), base.tokens());
        if let Some(address) = self.steady_element(&base, key, span) {
            return (ty, Some(address));
        }
        let address = self.address(&base).map(|address| {
            let found = self.vars().temporary(&format!("{}_at", base.name()), Ty::address());
            self.operation(
                span,
                found,
                OperationKind::Pure,
                code!(span=> __ad::calls::index::locate(__cx, &#tokens, &#key)),
                &[Some(address)],
            )
        });
        (ty, address)
    }

    /// The call of a closure that is a sweep.
    pub(super) fn call_closure(&mut self, callee: &Place, arguments: Vec<Value<'a>>, span: Span) -> Value<'a> {
        let output = callee.root.and_then(|root| self.closure_results.get(&root)).cloned().unwrap_or_default();
        self.make_mutable(callee);
        let (address, captures) = (self.address(callee), self.vars().named("captures", Role::Twin, Ty::address()));
        self.emit(Stmt::plain(span, [captures], Effect::Reads, code!(span=> __ad::calls::closure::captures(#address))));
        let mut prepared = self.prepare(arguments, None, 0, false, span);
        prepared.values.insert(0, callee.root.unwrap_or_else(|| self.vars().passive()));
        prepared.twins.insert(0, captures);
        let tokens = callee.tokens();
        let result = self.emit_call(Target::Closure(code!(span=> (#tokens))), prepared, 1, span);
        Value::Operand(self.declared_result(result, output, span))
    }
}

/// A region that becomes a closure captures what its dead code mentions, too. So there, a variable
/// from outside is not shown to rustc as moved, nor as changed unless it can be.
pub(super) fn restrict_captured_receivers(region: &mut Region, vars: &crate::ir::Vars) {
    for stmt in &mut region.stmts {
        let (is_closure, is_shared) = (
            matches!(stmt.op, Op::Parallel { .. } | Op::Fork { .. } | Op::Install { .. }),
            matches!(stmt.op, Op::Parallel { .. }),
        );
        for inner in &mut stmt.regions {
            let inside = if is_closure { inner.defined() } else { Default::default() };
            if is_closure {
                inner.each_region(&mut |region| {
                    for stmt in &mut region.stmts {
                        if let Op::Call(Callee { target: Target::Method { receiver, .. }, .. }) = &mut stmt.op
                            && let Some(root) = receiver.root.filter(|root| !inside.contains(root))
                        {
                            receiver.may_move = false;
                            receiver.may_change &= !is_shared && (vars[root].mutable || vars[root].ty.is_mutable_ref());
                        }
                    }
                });
            }
            restrict_captured_receivers(inner, vars);
        }
    }
}
