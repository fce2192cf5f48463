//! Operators and the methods of floats.

mod casts;
mod update;

use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{BinOp, ExprBinary, ExprUnary};

use super::builder::Refusal;
use super::expr::span_of;
use super::{Lowerer, Node, Value};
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

/// Whether `ad_runtime::rules::curvature` has a function for the rule. Those that lack one are listed,
/// so that a new rule cannot lose its second derivative by being forgotten here.
fn is_curved(rule: &str) -> bool {
    const LINEAR_IN_PIECES: [&str; 14] = [
        "abs",
        "abs_sub",
        "clamp",
        "copysign",
        "fract",
        "max",
        "midpoint",
        "min",
        "next_down",
        "next_up",
        "rem",
        "rem_euclid",
        "to_degrees",
        "to_radians",
    ];
    !LINEAR_IN_PIECES.contains(&rule)
}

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

/// The trait of the operator that has this rule.
pub(super) fn trait_of(rule: &str) -> &'static str {
    ["Add", "Sub", "Mul", "Div", "Rem"].into_iter().find(|name| name.eq_ignore_ascii_case(rule)).unwrap_or_default()
}

/// The trait of an operator that integers have, and that a vector type may have for a product.
fn product_trait(op: &BinOp) -> Option<&'static str> {
    Some(match op {
        BinOp::BitAnd(_) => "BitAnd",
        BinOp::BitOr(_) => "BitOr",
        BinOp::BitXor(_) => "BitXor",
        _ => return None,
    })
}

/// The operator of a compound assignment.
pub(crate) fn compound(op: &BinOp) -> Option<BinOp> {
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

/// A term of a twin: its kind, a twin if there is one, and its factor if it is scaled.
type Addend = (Term, Option<Var>, Option<Var>);

fn not_arithmetic() -> Refusal {
    Refusal::new(
        "this operator has no derivative for these operands",
        "apply it to one float at a time, or write it as an annotated method",
    )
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
        self.note_float(source);
        let primal = self.compute(span, Ty::Float, Effect::Pure, code!(span=> __ad::float(&#source)));
        let call = code!(span=> __ad::as_float(__cx, &#primal));
        Operand {
            primal,
            twin: operand.twin.map(|twin| self.operation(span, primal, OperationKind::Pure, call, &[Some(twin)])),
        }
    }

    /// The twin of `primal`: the sum of `terms`.
    pub(super) fn combine(&mut self, primal: Var, terms: &[Addend], span: Span) -> Operand {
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
        let slopes = outs[1..].to_vec();
        let mut terms: Vec<_> = operands
            .iter()
            .zip(&slopes)
            .map(|(operand, &partial)| (Term::Scaled, operand.twin, Some(partial)))
            .collect();
        self.emit(Stmt::new(
            span,
            outs,
            Op::Math(name),
            operands.iter().map(|operand| operand.primal).collect::<Vec<_>>(),
        ));
        terms.extend(self.curvature(name, operands, floats, code!(span=> (#primal, [#(#slopes),*])), span));
        self.combine(primal, &terms, span)
    }

    /// The second-order terms of the rule `name`, which gave `results`. The factor of each is the twin of a partial.
    fn curvature(
        &mut self,
        name: &str,
        operands: &[Operand],
        floats: usize,
        results: TokenStream,
        span: Span,
    ) -> Vec<Addend> {
        if !self.options.hessian || !is_curved(name) {
            return Vec::new();
        }
        let active: Vec<_> =
            operands[..floats].iter().enumerate().filter(|(_, operand)| operand.twin.is_some()).collect();
        let (rule, values) = (Ident::new(name, span), Vec::from_iter(operands.iter().map(|operand| operand.primal)));
        let each = active.iter().filter_map(|&(row, operand)| {
            // A quotient is linear in its numerator.
            let columns = active.iter().filter(|&&(column, _)| (name, row, column) != ("div", 0, 0));
            let terms = columns.map(|&(column, other)| {
                let entry = self.vars().named(&format!("{name}_curvature"), Role::Value, Ty::Float);
                let tokens = code!(span=> __ad::rules::curvature::#rule(#(#values,)* #results)[#row][#column]);
                self.emit(Stmt::plain(span, [entry], Effect::Derived, tokens));
                (Term::Scaled, other.twin, Some(entry))
            });
            let (terms, slope) = (Vec::from_iter(terms), self.vars().temporary(&format!("{name}_slope"), Ty::Float));
            Some((Term::Scaled, operand.twin, Some(self.combine(slope, &terms, span).twin?)))
        });
        each.collect()
    }

    pub(super) fn binary(&mut self, binary: &'a ExprBinary) -> Value<'a> {
        let (left, right) = (self.number_of(&binary.left), self.number_of(&binary.right));
        let (node, is_sum) = (Node::of(binary), matches!(binary.op, BinOp::Add(_) | BinOp::Sub(_)));
        let types = [left, right].map(|operand| self.ty(operand.primal));
        // The product of two vectors may be a float too.
        let follows_result = (is_sum || types.contains(&Ty::Float))
            && types.iter().all(|ty| matches!(ty.peeled(), Ty::Float | Ty::Unknown));
        let result = self.arithmetic(binary.op, left, right, follows_result && self.facts.floats.contains(&node));
        if follows_result && self.ty(result.primal) == Ty::Unknown {
            self.undecided(result.primal, node, vec![left.primal, right.primal]);
        }
        Value::Operand(result)
    }

    /// `are_floats` says that the operands are floats or references to them, whatever is known of their types.
    fn arithmetic(&mut self, op: BinOp, left: Operand, right: Operand, are_floats: bool) -> Operand {
        let (span, a, b) = (op.span(), left.primal, right.primal);
        let (tokens, types) = (code!(span=> #a #op #b), [self.ty(a), self.ty(b)]);
        let is_active = left.twin.or(right.twin).is_some();
        let spelt = |values: &[Var]| {
            let (a, b) = (values[0], values[1]);
            code!(span=> #a #op #b)
        };
        let rule = operator(&op)
            .filter(|_| !types.contains(&Ty::Int) || types.iter().any(|ty| matches!(ty.peeled(), Ty::Named(_))));
        if let Some(name) =
            product_trait(&op).filter(|_| is_active && types.iter().any(|ty| self.is_derived(ty.peeled())))
        {
            return self.call_operator(name, None, &[left, right], spelt, span);
        }
        let Some(rule) = rule else {
            // rustc's own error says all there is to say about `2 * x`.
            for operand in [left, right].iter().filter(|_| !types.iter().all(Ty::is_number)) {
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
        if types != [Ty::Float, Ty::Float] && !are_floats {
            if is_active && let Some(value) = self.elementwise(op, Value::Operand(left), right, false) {
                return self.materialise(value, span);
            }
            if is_active {
                return self.call_operator(trait_of(rule), None, &[left, right], spelt, span);
            }
            let result = Operand { primal: self.compute(span, Ty::Unknown, Effect::Reads, tokens), twin: None };
            return self.declared_result(result, self.types.operator(trait_of(rule), &types), span);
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
        let curvature = match (rule, x.twin, y.twin) {
            // Each operand is the other's partial.
            ("mul", Some(_), Some(_)) if self.options.hessian => {
                vec![(Term::Scaled, x.twin, y.twin), (Term::Scaled, y.twin, x.twin)]
            }
            ("div", ..) => {
                let (a, b) = (x.primal, y.primal);
                self.curvature(rule, &[x, y], 2, code!(span=> __ad::rules::div(#a, #b)), span)
            }
            _ => Vec::new(),
        };
        self.combine(primal, &[&terms[..], &curvature].concat(), span)
    }

    pub(super) fn negation(&mut self, unary: &'a ExprUnary) -> Value<'a> {
        let (span, node, mut operand) = (unary.op.span(), Node::of(unary), self.number_of(&unary.expr));
        if self.facts.floats.contains(&node) {
            operand = self.float(operand, span);
        }
        let (value, ty) = (operand.primal, self.ty(operand.primal));
        let tokens = code!(span=> -#value);
        Value::Operand(if self.vars().is_literal(value) {
            Operand { primal: self.negated_literal(value, span), twin: None }
        } else if ty.is_number() {
            let primal = self.compute(span, ty, Effect::Pure, tokens);
            self.combine(primal, &[(Term::Minus, operand.twin, None)], span)
        } else {
            let result = match operand.twin {
                Some(_) => self.call_operator("Neg", None, &[operand], |_| tokens, span),
                None => Operand { primal: self.compute(span, Ty::Unknown, Effect::Reads, tokens), twin: None },
            };
            if *ty.peeled() == Ty::Unknown {
                self.undecided(result.primal, node, vec![value]);
            }
            result
        })
    }

    /// `!x`, which is for `bool`s and integers.
    pub(super) fn complement(&mut self, unary: &'a ExprUnary) -> Value<'a> {
        let (op, span, place) = (unary.op, unary.op.span(), self.place(&unary.expr));
        let Operand { primal, twin } = self.read(&place);
        self.require_inert(&self.ty(primal), twin, span, &not_arithmetic());
        let ty = Some(place.ty.peeled().clone()).filter(Ty::is_inert).unwrap_or_default();
        let effect = if ty == Ty::Unknown { Effect::Reads } else { Effect::Pure };
        Value::passive(self.compute(span, ty, effect, code!(span=> #op #primal)))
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
}
