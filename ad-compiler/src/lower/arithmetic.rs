//! Operators, casts and the methods of floats.

use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{BinOp, ExprBinary, ExprCast, ExprUnary};

use super::builder::Refusal;
use super::expr::span_of;
use super::place::{Location, Place};
use super::{Lowerer, Value};
use crate::ir::{Effect, Op, Operand, OperationKind, Role, Shape, Stmt, Term, Var, code};
use crate::ty::Ty;

/// The methods that have a rule of the same name in `ad_runtime::rules`, by how many floats they take.
const METHODS: [&[&str]; 3] = [
    &[
        "abs",
        "acos",
        "acosh",
        "asin",
        "asinh",
        "atan",
        "atanh",
        "cbrt",
        "cos",
        "cosh",
        "exp",
        "exp2",
        "exp_m1",
        "fract",
        "ln",
        "ln_1p",
        "log10",
        "log2",
        "next_down",
        "next_up",
        "recip",
        "sin",
        "sinh",
        "sqrt",
        "tan",
        "tanh",
        "to_degrees",
        "to_radians",
    ],
    &["abs_sub", "atan2", "copysign", "hypot", "log", "max", "midpoint", "min", "powf", "rem_euclid"],
    &["clamp", "mul_add"],
];

/// Of those, the ones that integers have too.
const ALSO_OF_INTEGERS: [&str; 6] = ["abs", "clamp", "max", "midpoint", "min", "rem_euclid"];

pub(super) fn float_rule(name: &str, arguments: usize) -> Option<&'static str> {
    let powi = (name == "powi" && arguments == 1).then_some("powi");
    powi.or_else(|| METHODS.get(arguments)?.iter().copied().find(|&known| known == name))
}

pub(super) fn is_float_method(name: &str, arguments: usize) -> bool {
    float_rule(name, arguments).is_some()
}

/// The rule for an arithmetic operator.
pub(super) fn operator(op: &BinOp) -> Option<&'static str> {
    Some(match op {
        BinOp::Add(_) => "add",
        BinOp::Sub(_) => "sub",
        BinOp::Mul(_) => "mul",
        BinOp::Div(_) => "div",
        BinOp::Rem(_) => "rem",
        _ => return None,
    })
}

/// The operator of a compound assignment.
pub(super) fn compound(op: &BinOp) -> Option<BinOp> {
    macro_rules! plain {
        ($($Assign:ident $Plain:ident $token:tt),*) => {
            match op {
                $(BinOp::$Assign(op) => Some(BinOp::$Plain(syn::Token![$token](op.spans[0]))),)*
                _ => None,
            }
        };
    }
    plain!(AddAssign Add +, SubAssign Sub -, MulAssign Mul *, DivAssign Div /, RemAssign Rem %,
        BitXorAssign BitXor ^, BitAndAssign BitAnd &, BitOrAssign BitOr |, ShlAssign Shl <<, ShrAssign Shr >>)
}

fn not_arithmetic() -> Refusal {
    Refusal::new("this operator has no derivative for these operands", "apply it to one float at a time")
}

impl<'a> Lowerer<'a, '_> {
    /// An operand of arithmetic, read through its references if it is known to be a number.
    pub(super) fn number(&mut self, value: Value<'a>, span: Span) -> Operand {
        let place = match value {
            Value::Operand(operand) if !matches!(self.ty(operand.primal), Ty::Ref { .. }) => return operand,
            value => self.place_of(value, span),
        };
        let place = if place.ty.peeled().is_number() { self.peel(&place) } else { place };
        self.read(&place)
    }

    fn number_of(&mut self, expr: &'a syn::Expr) -> Operand {
        let value = self.expr(expr);
        self.number(value, span_of(expr))
    }

    /// An operand that can only be a float or a reference to one, as a float. rustc checks that it is.
    pub(super) fn float(&mut self, operand: Operand, span: Span) -> Operand {
        let source = operand.primal;
        if self.ty(source) == Ty::Float {
            return operand;
        }
        self.numbers.insert(source);
        let primal = self.compute(span, Ty::Float, Effect::Pure, code!(span=> __ad::float(&#source)));
        let call = code!(span=> __ad::as_float(__cx, &#primal));
        Operand {
            primal,
            twin: operand.twin.map(|twin| self.operation(span, primal, OperationKind::Pure, call, &[Some(twin)])),
        }
    }

    /// The twin of `primal`: the sum of `terms`, each a sign or a factor, and a twin if there is one.
    fn combine(&mut self, primal: Var, terms: &[(Term, Option<Var>, Option<Var>)], span: Span) -> Operand {
        let active: Vec<_> = terms.iter().filter_map(|&(term, twin, factor)| Some((term, twin?, factor))).collect();
        let args: Vec<_> = active.iter().flat_map(|&(_, twin, factor)| [Some(twin), factor]).flatten().collect();
        let op = Op::Combine(active.iter().map(|&(term, ..)| term).collect());
        Operand { primal, twin: (!args.is_empty()).then(|| self.mirror(span, primal, op, args)) }
    }

    /// Applies the rule `name`. Only the first `floats` operands have partials.
    pub(super) fn apply_rule(
        &mut self,
        name: &'static str,
        operands: &[Operand],
        floats: usize,
        span: Span,
    ) -> Operand {
        let primal = self.vars().temporary("t", Ty::Float);
        let mut outs = vec![primal];
        outs.extend((0..floats).map(|_| self.vars().named(&format!("{name}_slope"), Role::Value, Ty::Float)));
        let terms: Vec<_> = operands
            .iter()
            .zip(&outs[1..])
            .map(|(operand, &partial)| (Term::Scaled, operand.twin, Some(partial)))
            .collect();
        self.emit(Stmt::new(
            span,
            outs,
            Op::Math(name),
            operands.iter().map(|operand| operand.primal).collect::<Vec<_>>(),
        ));
        self.combine(primal, &terms, span)
    }

    /// Leaves it to rustc to find whether `tokens`, which apply `rule`, work on floats or on passive values.
    fn overloaded(&mut self, rule: &str, operands: &[Operand], tokens: TokenStream, span: Span) -> Operand {
        let (rule, values) = (Ident::new(rule, span), operands.iter().map(|operand| operand.primal));
        let function = Ident::new(if operands.len() == 1 { "unary" } else { "binary" }, span);
        let call = code!(span=> __ad::#function(__cx, __ad::rules::#rule, #(&#values),*));
        let primal = self.vars().temporary("t", Ty::Unknown);
        let twins: Vec<_> = operands.iter().map(|operand| operand.twin).collect();
        let twin =
            twins.iter().any(Option::is_some).then(|| self.operation(span, primal, OperationKind::Pure, call, &twins));
        self.emit(Stmt::plain(span, [primal], Effect::Reads, tokens));
        Operand { primal, twin }
    }

    pub(super) fn binary(&mut self, binary: &'a ExprBinary) -> Value<'a> {
        let (left, right) = (self.number_of(&binary.left), self.number_of(&binary.right));
        Value::Operand(self.arithmetic(binary.op, left, right))
    }

    pub(super) fn arithmetic(&mut self, op: BinOp, left: Operand, right: Operand) -> Operand {
        let (span, a, b) = (op.span(), left.primal, right.primal);
        let (tokens, types) = (code!(span=> #a #op #b), [self.ty(a), self.ty(b)]);
        let is_active = left.twin.or(right.twin).is_some();
        let rule = operator(&op).filter(|_| !types.contains(&Ty::Int));
        let Some(rule) = rule else {
            // rustc's own error says all there is to say about `2 * x`.
            for operand in [left, right].iter().filter(|_| !types.contains(&Ty::Float)) {
                self.require_inert(&self.ty(operand.primal), operand.twin, span, &not_arithmetic());
            }
            let ty = if types.iter().all(|ty| matches!(ty, Ty::Int | Ty::Unknown)) && types.contains(&Ty::Int) {
                Ty::Int
            } else {
                Ty::Unknown
            };
            let shape = match op {
                BinOp::Add(_) => Shape::Sum,
                BinOp::Sub(_) => Shape::Difference,
                _ => Shape::Other,
            };
            let primal = self.vars().temporary("t", ty);
            self.emit(Stmt::plain(span, [primal], Effect::Pure, tokens).shaped(shape));
            return Operand { primal, twin: None };
        };
        if !types.contains(&Ty::Float) || !is_active && types != [Ty::Float, Ty::Float] {
            return self.overloaded(rule, &[left, right], tokens, span);
        }
        let (x, y) = (self.float(left, span), self.float(right, span));
        let primal = self.compute(span, Ty::Float, Effect::Pure, tokens);
        let terms = match rule {
            "add" => [(Term::Plus, x.twin, None), (Term::Plus, y.twin, None)],
            "sub" => [(Term::Plus, x.twin, None), (Term::Minus, y.twin, None)],
            "mul" => [(Term::Scaled, x.twin, Some(y.primal)), (Term::Scaled, y.twin, Some(x.primal))],
            _ => {
                let (name, a, b) = (Ident::new(rule, span), x.primal, y.primal);
                // Each is a statement of its own, so that only the one in use is saved.
                [(0usize, x.twin), (1, y.twin)].map(|(which, twin)| {
                    // A quotient's slope in its numerator is known before the numerator is.
                    let a = if (rule, which) == ("div", 0) { b } else { a };
                    if let (Role::Literal(divisor), true) = (self.vars()[b].role.clone(), a == b) {
                        // Written where it is used, since rustc cannot infer its type before then.
                        let slope = code!(span=> __ad::rules::#name(#divisor, #divisor).1[#which]);
                        return (Term::Scaled, twin, Some(self.vars().literal(slope, Ty::Float)));
                    }
                    let partial = self.vars().named(&format!("{rule}_slope"), Role::Value, Ty::Float);
                    self.emit(Stmt::plain(
                        span,
                        [partial],
                        Effect::Derived,
                        code!(span=> __ad::rules::#name(#a, #b).1[#which]),
                    ));
                    (Term::Scaled, twin, Some(partial))
                })
            }
        };
        self.combine(primal, &terms, span)
    }

    pub(super) fn negation(&mut self, unary: &'a ExprUnary) -> Value<'a> {
        let (span, operand) = (unary.op.span(), self.number_of(&unary.expr));
        let (value, ty) = (operand.primal, self.ty(operand.primal));
        let tokens = code!(span=> -#value);
        Value::Operand(if self.vars().is_literal(value) {
            Operand { primal: self.negated_literal(value, span), twin: None }
        } else if ty.is_number() {
            let primal = self.compute(span, ty, Effect::Pure, tokens);
            self.combine(primal, &[(Term::Minus, operand.twin, None)], span)
        } else {
            self.overloaded("neg", &[operand], tokens, span)
        })
    }

    fn negated_literal(&mut self, literal: Var, span: Span) -> Var {
        let info = self.vars()[literal].clone();
        let Role::Literal(tokens) = info.role else { return literal };
        self.vars().literal(code!(span=> (-#tokens)), info.ty)
    }

    /// A method that has a rule.
    pub(super) fn float_method(
        &mut self,
        rule: &'static str,
        receiver: Value<'a>,
        arguments: Vec<Value<'a>>,
        span: Span,
    ) -> Operand {
        let mut operands = vec![self.number(receiver, span)];
        operands.extend(arguments.into_iter().map(|argument| self.materialise(argument, span)));
        let types: Vec<_> = operands.iter().map(|operand| self.ty(operand.primal)).collect();
        if ALSO_OF_INTEGERS.contains(&rule) && !types.contains(&Ty::Float) {
            if let [value, low, high] = operands[..] {
                let raised = self.float_method("max", Value::Operand(value), vec![Value::Operand(low)], span);
                return self.float_method("min", Value::Operand(raised), vec![Value::Operand(high)], span);
            }
            let (name, receiver, rest) =
                (Ident::new(rule, span), operands[0].primal, operands[1..].iter().map(|operand| operand.primal));
            let tokens = code!(span=> #receiver.#name(#(#rest),*));
            if types[0] == Ty::Int {
                return Operand { primal: self.compute(span, Ty::Int, Effect::Pure, tokens), twin: None };
            }
            return self.overloaded(rule, &operands, tokens, span);
        }
        self.numbers.extend(operands.iter().map(|operand| operand.primal));
        let floats = if rule == "powi" { 1 } else { operands.len() };
        for (position, operand) in operands[..floats].iter_mut().enumerate() {
            // A passive argument is left to inference, as it is in the user's call.
            if position == 0 || operand.twin.is_some() {
                *operand = self.float(*operand, span);
            }
        }
        match operands[..] {
            [_, Operand { twin: None, .. }] if rule == "powf" => self.apply_rule("powf_base", &operands, 1, span),
            _ => self.apply_rule(rule, &operands, floats, span),
        }
    }

    /// A derivative ends at a comparison.
    pub(super) fn comparison(&mut self, binary: &'a ExprBinary) -> Value<'a> {
        let (op, span) = (binary.op, binary.op.span());
        if !matches!(op, BinOp::Eq(_) | BinOp::Ne(_) | BinOp::Lt(_) | BinOp::Le(_) | BinOp::Gt(_) | BinOp::Ge(_)) {
            return self.binary(binary);
        }
        let [left, right] = [&binary.left, &binary.right].map(|side| self.observed(side));
        Value::passive(self.compute(span, Ty::Bool, Effect::Reads, code!(span=> #left #op #right)))
    }

    /// Code that looks at a value without moving it.
    pub(super) fn observed(&mut self, expr: &'a syn::Expr) -> TokenStream {
        if !super::place::is_place(expr) {
            let value = self.expr(expr);
            return self.materialise(value, span_of(expr)).primal.to_token_stream();
        }
        if self.is_in_temporary(expr) {
            return self.read_expr(expr).primal.to_token_stream();
        }
        let place = self.place(expr);
        // A number is copied at once, in case the other operand changes it.
        if place.ty.is_number() { self.read(&place).primal.to_token_stream() } else { place.operand_tokens() }
    }

    pub(super) fn compound_assignment(&mut self, binary: &'a ExprBinary) -> Value<'a> {
        let term = self.number_of(&binary.right);
        let place = self.place(&binary.left);
        self.update(&place, binary.op, term);
        Value::unit()
    }

    /// `place op term`, where `op` is an operator such as `+=`.
    pub(super) fn update(&mut self, place: &Place, op: BinOp, term: Operand) {
        let (span, tokens, value) = (op.span(), place.tokens(), term.primal);
        let is_rebound =
            place.whole && place.binding.is_some_and(|id| self.can_rebind(id)) && self.ty(value) == Ty::Float;
        let is_additive = matches!(op, BinOp::AddAssign(_) | BinOp::SubAssign(_));
        if !is_rebound && !place.is_active() {
            if term.twin.is_some() && !place.ty.is_inert() {
                self.activate_place(place);
            }
            return self.update_place(span, code!(span=> #tokens #op #value));
        }
        if is_rebound || !is_additive || place.ty != Ty::Float {
            let old = self.read(place);
            let new = self.arithmetic(compound(&op).unwrap_or(op), old, term);
            return self.write(place, new);
        }
        // Adding leaves the old value's derivative where it is, so the adjoint need not move it.
        let mut twin = self.float(term, span).twin;
        if let BinOp::SubAssign(_) = op {
            twin = twin.map(|twin| self.mirror(span, twin, Op::Combine(vec![Term::Minus]), [twin]));
        }
        let shape = if place.whole && matches!(op, BinOp::AddAssign(_)) { Shape::AddAssign } else { Shape::Write };
        self.emit(Stmt::plain(span, [], Effect::Writes, code!(span=> #tokens #op #value)).shaped(shape));
        match (place.location, twin) {
            (Location::Variable(sum), Some(twin)) => self.emit(Stmt::new(span, [], Op::Accumulate, [sum, twin])),
            (Location::Memory(address), Some(twin)) => self.emit(Stmt::new(span, [], Op::AddTo, [address, twin])),
            _ => {}
        }
    }

    pub(super) fn cast(&mut self, cast: &'a ExprCast) -> Value<'a> {
        let value = self.expr(&cast.expr);
        let (span, written) = (cast.as_token.span, &cast.ty);
        let operand = self.materialise(value, span);
        let (source, ty) = (operand.primal, Ty::of(written));
        self.numbers.insert(source);
        if operand.twin.is_some() && !self.ty(source).is_number() && self.ty(source) != Ty::Unknown {
            return self.refuse(
                cast,
                "no derivative follows this cast",
                "use references and indices, and let Rust coerce them",
            );
        }
        Value::Operand(self.conversion(operand, ty, code!(span=> #source as #written), span))
    }

    /// A conversion between numbers, which `tokens` make.
    pub(super) fn conversion(&mut self, operand: Operand, ty: Ty, tokens: TokenStream, span: Span) -> Operand {
        let effect = if ty.is_number() && !self.has_inner_items { Effect::Pure } else { Effect::Reads };
        let Some(twin) = operand.twin.filter(|_| !ty.is_inert()) else {
            return Operand { primal: self.compute(span, ty, effect, tokens), twin: None };
        };
        if ty == Ty::Float && self.ty(operand.primal) == Ty::Float {
            let primal = self.compute(span, ty, effect, tokens);
            return Operand { primal, twin: Some(self.convert(span, (operand.primal, twin), primal)) };
        }
        // The operand may be a passive integer, and then the result is passive too.
        let primal = self.compute(span, Ty::Unknown, effect, tokens);
        Operand {
            primal,
            twin: Some(self.operation(
                span,
                primal,
                OperationKind::Pure,
                code!(span=> __ad::cast(__cx, &#primal)),
                &[Some(twin)],
            )),
        }
    }

    fn convert(&mut self, span: Span, (source, twin): (Var, Var), target: Var) -> Var {
        let [from, to] = [source, target].map(|float| {
            let witness = self.vars().helper("float_type");
            self.emit(Stmt::plain(span, [witness], Effect::Derived, code!(span=> __ad::type_of(&#float))));
            witness
        });
        self.mirror(span, target, Op::Convert, [twin, from, to])
    }
}
