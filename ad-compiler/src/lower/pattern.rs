//! Patterns. The user's pattern is matched as written, and the twin of each variable that it binds
//! is then fetched from the scrutinee's cells.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Pat, PatIdent};

use super::activity::Activation;
use super::builder::Refusal;
use super::place::Place;
use super::scope::Name;
use super::{Lowerer, Node, Value};
use crate::ir::{Effect, Op, Operand, OperationKind, Role, Step, Stmt, Template, Var, code, generated};
use crate::quoting::bindings;
use crate::ty::{Origin, Ty};

/// Rust's default binding mode.
#[derive(Clone, Copy)]
pub(super) enum BindingMode {
    Move,
    Borrow {
        mutable: bool,
    },
    /// rustc works it out, as the type of this variable.
    Inferred(Var),
}

/// A part of the scrutinee.
#[derive(Clone)]
pub(super) struct Part {
    pub(super) ty: Ty,
    pub(super) address: Option<Var>,
    pub(super) mode: BindingMode,
}

/// A pattern with its variables renamed.
pub(super) struct Renamed<'a> {
    pub(super) tokens: TokenStream,
    variables: Vec<(&'a PatIdent, Var)>,
}

impl Renamed<'_> {
    pub(super) fn defined(&self) -> Vec<Var> {
        self.variables.iter().map(|&(_, var)| var).collect()
    }
}

/// The identifier, if the pattern is no more than one and perhaps a type.
pub(super) fn simple_name(pattern: &Pat) -> Option<&PatIdent> {
    match pattern {
        Pat::Type(typed) => simple_name(&typed.pat),
        Pat::Paren(paren) => simple_name(&paren.pat),
        Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => Some(name),
        _ => None,
    }
}

/// The variant of `Option` or `Result` that `path` names in a value of the type `ty`. An enum may have namesakes.
fn variant_of_std(path: &syn::Path, ty: &Ty) -> Option<&'static str> {
    let mut names = path.segments.iter().rev().map(|segment| segment.ident.to_string());
    let (name, owner) = (names.next()?, names.next());
    let is_of_std = match ty.peeled() {
        Ty::Named(named) if matches!(named.origin, Origin::Declared(_)) => false,
        Ty::Optional(_) => true,
        _ => owner.is_none_or(|owner| owner.ends_with("Option") || owner.ends_with("Result")),
    };
    ["Some", "Ok", "Err"].into_iter().find(|known| is_of_std && *known == name)
}

fn is_rest(pattern: &Pat) -> bool {
    matches!(pattern, Pat::Rest(_))
        || matches!(pattern, Pat::Ident(PatIdent { subpat: Some((_, rest)), .. }) if is_rest(rest))
}

impl<'a> Lowerer<'a, '_> {
    /// Binds an irrefutable pattern. `block` is the depth of the user's block, for a `let`.
    pub(super) fn bind(&mut self, pattern: &'a Pat, value: Value<'a>, block: Option<usize>) {
        match (pattern, value) {
            (Pat::Wild(_), _) => {}
            (Pat::Paren(paren), value) => self.bind(&paren.pat, value, block),
            (Pat::Type(typed), value @ (Value::Closure(_) | Value::Stream(_))) => self.bind(&typed.pat, value, block),
            (Pat::Type(typed), value) => {
                let mut operand = self.materialise(value, typed.colon_token.span);
                if let Some((what, instead)) = self.types.unsupported(&typed.ty).filter(|_| operand.twin.is_some()) {
                    self.report(&typed.ty, &format!("{what} cannot carry a derivative"), &format!("use {instead}"));
                    operand.twin = None;
                }
                let operand =
                    self.ascribe(operand, self.types.of(&typed.ty), typed.ty.to_token_stream(), typed.ty.span());
                self.bind(&typed.pat, Value::Operand(operand), block);
            }
            (Pat::Ident(name), value) if simple_name(pattern).is_some() => self.bind_name(name, value, block),
            (Pat::Tuple(tuple), Value::Tuple(parts)) if !tuple.elems.iter().any(is_rest) => {
                tuple.elems.iter().zip(parts).for_each(|(pattern, part)| self.bind(pattern, part, block));
            }
            (Pat::Reference(reference), Value::Operand(operand))
                if matches!(self.ty(operand.primal), Ty::Ref { .. }) =>
            {
                let pointer = self.place_of(Value::Operand(operand), reference.and_token.span);
                let place = self.deref(&pointer);
                let value = if simple_name(&reference.pat).is_some() {
                    Value::Operand(self.read(&place))
                } else {
                    Value::Place(place)
                };
                self.bind(&reference.pat, value, block);
            }
            (pattern, value) => {
                let span = pattern.span();
                let place = self.place_of(value, span);
                let renamed = self.rename(pattern, false);
                let (tokens, source, outs) = (&renamed.tokens, place.tokens(), renamed.defined());
                let (template, args) = Template::new(code!(span=> let #tokens = #source;), &outs);
                self.emit(Stmt::new(span, outs, Op::Verbatim(template), args));
                for (name, operand) in self.fetch_twins(pattern, &renamed, &place) {
                    self.bind_name(name, Value::Operand(operand), block);
                }
            }
        }
    }

    pub(super) fn bind_name(&mut self, name: &'a PatIdent, value: Value<'a>, block: Option<usize>) {
        let (span, is_mutable) = (name.ident.span(), name.mutability.is_some() && name.by_ref.is_none());
        let value = match value {
            Value::Stream(stream) if is_mutable => Value::Stream(self.resumable(stream)),
            Value::Closure(_) | Value::Stream(_) | Value::Place(_) => value,
            Value::Path(_) if !is_mutable => value,
            Value::Tuple(_) if name.ident == "__item" => value,
            value => {
                let operand = self.materialise(value, span);
                let text = name.ident.unraw().to_string();
                Value::Operand(self.variable(text.trim_start_matches("__"), operand, is_mutable, span))
            }
        };
        let id = self.declare(Name::of(&name.ident), Node::of(name), value, block);
        if self.facts.activations.contains(&Activation { pattern: Node::of(name), before: None }) {
            self.give_twin(id, span);
        }
    }

    /// The operand as a variable of the user's.
    pub(super) fn variable(&mut self, name: &str, operand: Operand, mutable: bool, span: Span) -> Operand {
        let source = operand.primal;
        let name = if name.is_empty() || name == "_" { "t" } else { name };
        if self.vars()[source].temporary && (!mutable || operand.twin.is_none() && !self.steady.contains_key(&source)) {
            self.vars().rename(source, name);
            self.vars()[source].mutable |= mutable;
            if let Some(twin) = operand.twin.filter(|&twin| self.program.vars[twin].temporary) {
                (self.vars()[twin].name, self.vars()[twin].temporary) = (self.vars()[source].name.clone(), false);
            }
            return operand;
        }
        // A literal needs a variable, so that all its uses are inferred to have one type.
        if !mutable && !self.vars().is_literal(source) {
            return operand;
        }
        let ty = self.ty(source);
        let effect = if ty.is_flat() { Effect::Pure } else { Effect::Writes };
        let primal = self.vars().named(name, Role::Value, ty);
        self.emit(Stmt::plain(span, [primal], effect, source.to_token_stream()));
        self.inherit_origins(primal, source);
        self.inlinable.get(&source).copied().map(|node| self.inlinable.insert(primal, node));
        let twin = operand.twin.map(|twin| match self.ty(primal) {
            Ty::Float => self.mirror(span, primal, Op::Copy, [twin]),
            // A closure's type has no twin of its own.
            _ if let Some(result) = self.closure_results.get(&source).cloned() => {
                self.closure_results.insert(primal, result);
                self.mirror(span, primal, Op::Copy, [twin])
            }
            _ => self.coerced_twin(primal, Some(twin), span),
        });
        [Some(primal), twin].into_iter().flatten().for_each(|var| self.vars()[var].mutable = mutable);
        Operand { primal, twin }
    }

    /// `let pattern;`
    pub(super) fn declare_uninitialised(&mut self, pattern: &'a Pat) {
        let Some(name) = simple_name(pattern) else {
            if let Pat::Tuple(tuple) = pattern {
                return tuple.elems.iter().for_each(|part| self.declare_uninitialised(part));
            }
            return self.report(
                pattern,
                "this `let` without a value cannot be differentiated",
                "declare each variable in a `let` of its own",
            );
        };
        let written = if let Pat::Type(typed) = pattern { Some(&typed.ty) } else { None };
        let ty = written.map(|ty| self.types.of(ty)).unwrap_or_default();
        let primal = self.vars().named(&name.ident.unraw().to_string(), Role::Value, ty);
        self.vars()[primal].annotation = written.map(ToTokens::to_token_stream);
        let is_active = self.facts.activations.contains(&Activation { pattern: Node::of(name), before: None });
        let twin = is_active.then(|| self.vars().like(primal, Role::Twin));
        for var in [Some(primal), twin].into_iter().flatten() {
            self.vars().mutable(var);
            self.emit(Stmt::new(name.ident.span(), [var], Op::Declare, []));
        }
        let id = self.declare(Name::of(&name.ident), Node::of(name), Value::Operand(Operand { primal, twin }), None);
        self.bindings[id.0].region = None;
    }

    /// The fields of a tuple, or the elements of an array.
    pub(super) fn take_apart(
        &mut self,
        node: Node,
        value: Value<'a>,
        count: usize,
        is_array: bool,
        span: Span,
    ) -> Vec<Value<'a>> {
        let names: String = (0..count).map(|position| format!("part_{position},")).collect();
        let definition = if is_array { format!("|[{names}]| ({names})") } else { format!("|({names})| ({names})") };
        match self.expand(node, &definition, vec![value], span) {
            Value::Tuple(parts) => parts,
            _ => Vec::new(),
        }
    }

    pub(super) fn rename(&mut self, pattern: &'a Pat, refutable: bool) -> Renamed<'a> {
        struct Renamer<'r, 'a, 'f> {
            lowerer: &'r mut Lowerer<'a, 'f>,
            refutable: bool,
            /// Whether it says how to bind inside a part, which edition 2024 may forbid and earlier ones do not.
            is_explicit: bool,
            variables: Vec<(Name, Var)>,
        }

        impl VisitMut for Renamer<'_, '_, '_> {
            fn visit_pat_ident_mut(&mut self, pattern: &mut PatIdent) {
                visit_mut::visit_pat_ident_mut(self, pattern);
                let (name, span) = (Name::of(&pattern.ident), pattern.ident.span());
                let is_bare = pattern.mutability.is_none() && pattern.by_ref.is_none() && pattern.subpat.is_none();
                if self.refutable
                    && is_bare
                    && name.text().starts_with(char::is_uppercase)
                    && self.lowerer.scope.get(&name).is_none()
                {
                    // It is taken for a constant or a variant. If it binds after all, hygiene hides it.
                    return pattern.ident.set_span(generated(span));
                }
                let known = self.variables.iter().find(|(other, _)| *other == name).map(|&(_, var)| var);
                let var = known.unwrap_or_else(|| {
                    let var = self.lowerer.vars().named(name.text(), Role::Value, Ty::Unknown);
                    self.lowerer.vars()[var].hygiene = self.is_explicit.then_some(span);
                    self.variables.push((name, var));
                    var
                });
                pattern.ident = var.placeholder(span);
            }

            fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
                field.colon_token.get_or_insert_default();
                self.visit_pat_mut(&mut field.pat);
            }

            fn visit_expr_mut(&mut self, _: &mut Expr) {}
        }

        let (mut copy, names) = (pattern.clone(), bindings(|finder| finder.visit_pat(pattern)));
        let text = pattern.to_token_stream().to_string();
        let is_explicit = text.trim_start_matches('&').contains('&')
            || ["ref", "mut"].iter().any(|word| crate::generics::mentions(pattern, word));
        let mut renamer = Renamer { lowerer: self, refutable, is_explicit, variables: Vec::new() };
        renamer.visit_pat_mut(&mut copy);
        let original = |name: &Name| names.iter().copied().find(|ident| Name::of(&ident.ident) == *name);
        let variables = renamer.variables.iter().filter_map(|(name, var)| Some((original(name)?, *var))).collect();
        Renamed { tokens: copy.into_token_stream(), variables }
    }

    /// The variables of a pattern that has just matched `place`, with their types and twins.
    pub(super) fn fetch_twins(
        &mut self,
        pattern: &'a Pat,
        renamed: &Renamed<'a>,
        place: &Place,
    ) -> Vec<(&'a PatIdent, Operand)> {
        place
            .root
            .filter(|_| place.whole && matches!(pattern, Pat::Slice(_)))
            .inspect(|&root| self.note_array_evidence(root, None));
        let (mut place, mut mode) = (place.clone(), BindingMode::Move);
        while let (Ty::Ref { mutable, .. }, Pat::Tuple(_) | Pat::TupleStruct(_) | Pat::Struct(_) | Pat::Slice(_)) =
            (place.ty.clone(), pattern)
        {
            (place, mode) = (self.deref(&place), mode.through(mutable));
        }
        let place = match (pattern, &place.ty) {
            (Pat::Reference(reference), Ty::Ref { .. }) => {
                let target = self.deref(&place);
                return self.fetch_twins(&reference.pat, renamed, &target);
            }
            _ => place,
        };
        let whole = Part { ty: place.ty.clone(), address: self.address(&place), mode };
        let mut twins = Vec::new();
        self.has_used_hint.set(false);
        self.walk(pattern, whole, renamed, &mut twins);
        if self.has_used_hint.take() {
            renamed.variables.iter().for_each(|&(name, var)| _ = self.confirm(&var, &self.ty(var), name.ident.span()));
        }
        let borrows = renamed.variables.iter().any(|(name, _)| name.by_ref.is_some())
            || !place.whole
            || !matches!(mode, BindingMode::Move);
        let pointed = place.root.and_then(|root| self.origins.get(&root)).cloned();
        let origins = if place.is_active() {
            Vec::new()
        } else {
            pointed.unwrap_or_else(|| if borrows { self.origins_of_place(&place) } else { Vec::new() })
        };
        let mut bound = Vec::new();
        for &(name, primal) in &renamed.variables {
            self.set_origins(primal, origins.clone());
            bound
                .push((name, self.paired(primal, twins.iter().find(|(var, _)| *var == primal).map(|&(_, twin)| twin))));
        }
        bound
    }

    fn walk(&mut self, pattern: &Pat, part: Part, renamed: &Renamed<'a>, twins: &mut Vec<(Var, Var)>) {
        let span = pattern.span();
        match pattern {
            Pat::Paren(paren) => self.walk(&paren.pat, part, renamed, twins),
            Pat::Type(typed) => self.walk(&typed.pat, part, renamed, twins),
            Pat::Ident(name) => {
                let variable =
                    renamed.variables.iter().find(|(other, _)| Name::of(&other.ident) == Name::of(&name.ident));
                if let Some(&(_, primal)) = variable {
                    let mode = if name.by_ref.is_some() {
                        BindingMode::Borrow { mutable: name.mutability.is_some() }
                    } else if name.mutability.is_some() {
                        // Before edition 2024, `mut` copies out of a reference. Since then it is not allowed there.
                        BindingMode::Move
                    } else {
                        part.mode
                    };
                    twins.extend(
                        self.bound_twin(primal, &Part { mode, ..part.clone() }, span).map(|twin| (primal, twin)),
                    );
                }
                name.subpat.iter().for_each(|(_, inner)| self.walk(inner, part.clone(), renamed, twins));
            }
            Pat::Reference(reference) => {
                let ty = if let Ty::Ref { to, .. } = &part.ty { Ty::clone(to) } else { Ty::Unknown };
                let address = part.address.map(|address| self.step(span, Step::Deref, address, &[]));
                self.walk(&reference.pat, Part { ty, address, mode: BindingMode::Move }, renamed, twins);
            }
            Pat::TupleStruct(variant) if variant_of_std(&variant.path, &part.ty) == Some("Err") => {}
            Pat::TupleStruct(variant) if variant_of_std(&variant.path, &part.ty).is_none() => {
                let fields = variant.elems.iter().take_while(|field| !is_rest(field)).enumerate();
                let fields: Vec<_> = fields.map(|(position, field)| (position.into(), field)).collect();
                if fields.len() + 1 < variant.elems.len() {
                    return self.passive_pattern(&part, span);
                }
                self.walk_record(&variant.path, fields, &part, renamed, twins);
            }
            Pat::Struct(record) => {
                let fields = record.fields.iter().map(|field| (field.member.clone(), &*field.pat)).collect();
                self.walk_record(&record.path, fields, &part, renamed, twins);
            }
            Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::TupleStruct(syn::PatTupleStruct { elems, .. }) => {
                let mode = self.mode_inside(&part, span);
                let length = if let Ty::Tuple(fields) = part.ty.peeled() { Some(fields.len()) } else { None };
                let rest = elems.iter().position(is_rest);
                for (position, field) in elems.iter().enumerate().filter(|(_, field)| !is_rest(field)) {
                    let index = match (rest.filter(|&rest| rest < position), length) {
                        (None, _) => position,
                        (Some(_), Some(length)) => length + position - elems.len(),
                        (Some(_), None) => return self.passive_pattern(&part, span),
                    };
                    let step = Step::Field { index, follows: !matches!(part.ty, Ty::Tuple(_) | Ty::Optional(_)) };
                    let address = part.address.map(|address| self.step(span, step, address, &[]));
                    self.walk(field, Part { ty: part.ty.field(index), address, mode }, renamed, twins);
                }
            }
            Pat::Slice(slice) => self.walk_slice(slice, &part, renamed, twins),
            Pat::Or(_) if renamed.variables.is_empty() => {}
            Pat::Or(cases)
                if cases.cases.iter().all(|case| matches!(case, Pat::Lit(_) | Pat::Range(_) | Pat::Path(_))) => {}
            Pat::Or(_) | Pat::Macro(_) | Pat::Verbatim(_) | Pat::Guard(_) => self.passive_pattern(&part, span),
            _ => {}
        }
    }

    fn walk_record(
        &mut self,
        path: &syn::Path,
        fields: Vec<(syn::Member, &Pat)>,
        part: &Part,
        renamed: &Renamed<'a>,
        twins: &mut Vec<(Var, Var)>,
    ) {
        let (span, variant) = (path.span(), super::records::variant_of(path));
        let mode = self.mode_inside(part, span);
        for (member, field) in fields.into_iter().filter(|(_, field)| !matches!(field, Pat::Wild(_))) {
            let (ty, address) = self.member(&part.ty, part.address, Some(&variant), &member, span);
            self.walk(field, Part { address: address.filter(|_| !ty.is_inert()), ty, mode }, renamed, twins);
        }
    }

    fn walk_slice(&mut self, slice: &syn::PatSlice, part: &Part, renamed: &Renamed<'a>, twins: &mut Vec<(Var, Var)>) {
        let (span, count) = (slice.bracket_token.span.join(), slice.elems.len());
        let (mode, ty) = (self.mode_inside(part, span), part.ty.element().cloned().unwrap_or_default());
        let step = Step::Elements { follows: !matches!(part.ty, Ty::Array(_) | Ty::Slice(_)) };
        let elements = part.address.map(|address| self.step(span, step, address, &[]));
        let rest = slice.elems.iter().position(is_rest).unwrap_or(count);
        for (position, element) in slice.elems.iter().enumerate() {
            let address = elements.map(|elements| {
                let from_start = self.vars().count(position);
                let after = count - position - usize::from(position == rest);
                let mut from_end = || self.count(span, "index", code!(span=> __ad::before_end(#elements, #after)));
                match position.cmp(&rest) {
                    std::cmp::Ordering::Less => (Step::Index, vec![from_start]),
                    std::cmp::Ordering::Equal => {
                        (Step::Slice { start: true, end: true, inclusive: false }, vec![from_start, from_end()])
                    }
                    std::cmp::Ordering::Greater => (Step::Index, vec![from_end()]),
                }
            });
            let address = elements.zip(address).map(|(elements, (step, keys))| self.step(span, step, elements, &keys));
            if position == rest
                && matches!(element, Pat::Ident(_))
                && address.is_some()
                && !matches!(part.ty.peeled(), Ty::Slice(_))
            {
                return self.report(
                    element,
                    "the rest of a differentiated array cannot be bound",
                    "match on a slice of it, as in `&values[..]`",
                );
            }
            let ty = if position == rest { part.ty.peeled().clone() } else { ty.clone() };
            self.walk(element, Part { ty, address, mode }, renamed, twins);
        }
    }

    fn passive_pattern(&mut self, part: &Part, span: Span) {
        let refusal = Refusal::new(
            "this pattern cannot bind differentiated values",
            "use one `match` arm for each case, and name each field before any `..`",
        );
        self.require_inert(&part.ty, part.address.filter(|_| !part.ty.is_inert()), span, &refusal);
    }

    /// The binding mode for the parts of `part`.
    pub(super) fn mode_inside(&mut self, part: &Part, span: Span) -> BindingMode {
        let (mut ty, mut mode) = (&part.ty, part.mode);
        while let Ty::Ref { mutable, to } = ty {
            (ty, mode) = (to, mode.through(*mutable));
        }
        let outer = match mode {
            _ if *ty != Ty::Unknown => return mode,
            BindingMode::Borrow { .. } => return mode,
            BindingMode::Move => code!(span=> __ad::ByValue),
            BindingMode::Inferred(outer) => outer.to_token_stream(),
        };
        let inferred = self.vars().helper("mode");
        let address = part.address.unwrap_or_else(|| self.vars().passive());
        self.emit(Stmt::plain(span, [inferred], Effect::Derived, code!(span=> __ad::binding_mode(#outer, #address))));
        BindingMode::Inferred(inferred)
    }

    /// Gives `primal`, which is bound to `part`, its type, and returns its twin.
    pub(super) fn bound_twin(&mut self, primal: Var, part: &Part, span: Span) -> Option<Var> {
        self.vars()[primal].ty = match part.mode {
            BindingMode::Move => part.ty.clone(),
            BindingMode::Borrow { mutable } => part.ty.clone().borrowed(mutable),
            BindingMode::Inferred(_) => Ty::Unknown,
        };
        let address = part.address.filter(|_| !part.ty.is_inert())?;
        Some(match part.mode {
            BindingMode::Move => self.mirror(span, primal, Op::Load, [address]),
            BindingMode::Borrow { .. } => address,
            BindingMode::Inferred(mode) => self.operation(
                span,
                primal,
                OperationKind::Pure,
                code!(span=> __ad::bind(__cx, &#mode)),
                &[Some(address)],
            ),
        })
    }
}

impl BindingMode {
    fn through(self, mutable: bool) -> Self {
        Self::Borrow { mutable: mutable && !matches!(self, Self::Borrow { mutable: false }) }
    }
}
