//! The types of passive expressions, as far as their syntax shows.

use std::rc::Rc;

use syn::{BinOp, Expr, Ident, Lit, UnOp};

use super::arithmetic::{is_float_method, operator};
use super::control::has_let;
use super::expr::bare;
use super::scope::BindingId;
use super::wrappers::Wanted;
use super::{Lowerer, Value};
use crate::declarations::library::{self, Dense, Form, Library};
use crate::ty::Ty;

/// Methods of numbers that cost about as much as an addition, and return the receiver's type.
const CHEAP: [&str; 15] = [
    "min",
    "max",
    "abs",
    "clamp",
    "floor",
    "ceil",
    "round",
    "trunc",
    "signum",
    "rem_euclid",
    "div_euclid",
    "saturating_sub",
    "saturating_add",
    "wrapping_sub",
    "wrapping_add",
];

/// Other methods of integers that give an integer.
const OF_INTEGERS: [&str; 12] = [
    "abs_diff",
    "div_ceil",
    "ilog2",
    "isqrt",
    "midpoint",
    "next_multiple_of",
    "next_power_of_two",
    "pow",
    "saturating_mul",
    "trailing_zeros",
    "unsigned_abs",
    "wrapping_mul",
];

pub(super) fn is_cheap_method(receiver: &Ty, method: &Ident) -> bool {
    receiver.peeled().is_number() && CHEAP.iter().any(|name| method == name)
}

/// The type in a method's turbofish.
pub(super) fn turbofish(call: &syn::ExprMethodCall) -> Option<&syn::Type> {
    match call.turbofish.as_ref()?.args.first()? {
        syn::GenericArgument::Type(ty) => Some(ty),
        _ => None,
    }
}

/// The type of `base[index]`.
pub(super) fn indexed(base: &Ty, index: &Expr, index_ty: &Ty) -> Ty {
    match (base.element(), bare(index)) {
        (Some(element), Expr::Range(_)) => Ty::Slice(Rc::new(element.clone())),
        // No operator gives a range.
        (Some(element), Expr::Binary(_)) => element.clone(),
        (Some(element), _) if *index_ty == Ty::Int => element.clone(),
        _ => Ty::Unknown,
    }
}

impl Lowerer<'_, '_> {
    pub(super) fn binding_ty(&self, id: BindingId) -> Ty {
        match &self.bindings[id.0].value {
            Value::Operand(operand) => self.ty(operand.primal),
            Value::Place(place) => place.ty.clone(),
            Value::Path(path) => self.path_ty(path),
            _ => Ty::Unknown,
        }
    }

    pub(super) fn type_of(&self, expr: &Expr) -> Ty {
        match bare(expr) {
            Expr::Lit(literal) => match &literal.lit {
                Lit::Float(_) => Ty::Float,
                Lit::Int(int) if int.suffix().starts_with('f') => Ty::Float,
                Lit::Int(_) => Ty::Int,
                Lit::Bool(_) => Ty::Bool,
                _ => Ty::Other,
            },
            path @ Expr::Path(_) => self.local(path).map_or_else(|| self.path_ty(path), |id| self.binding_ty(id)),
            Expr::Cast(cast) => self.types.of(&cast.ty),
            Expr::Range(syn::ExprRange {
                start: Some(start),
                limits: syn::RangeLimits::HalfOpen(_),
                end: Some(end),
                ..
            }) if [start, end].iter().any(|bound| self.type_of(bound) == Ty::Int) => Ty::of_std("Range", vec![Ty::Int]),
            Expr::If(syn::ExprIf { cond, then_branch, else_branch: Some((_, otherwise)), .. }) if !has_let(cond) => {
                // Both branches have one type, so either may show it.
                let types = [self.type_of_block(then_branch), self.type_of(otherwise)];
                types.into_iter().find(Ty::is_number).unwrap_or_default()
            }
            Expr::Block(syn::ExprBlock { label: None, block, .. }) => self.type_of_block(block),
            Expr::Struct(literal) => self.types.constructed(&literal.path),
            Expr::Reference(reference) => self.type_of(&reference.expr).borrowed(reference.mutability.is_some()),
            Expr::Unary(unary) => match (unary.op, self.type_of(&unary.expr)) {
                (UnOp::Deref(_), Ty::Ref { to, .. }) => Ty::clone(&to),
                (UnOp::Deref(_), ty)
                    if ty.boxed().is_none()
                        && let Some(wrapped) = self.types.wrapped(&ty) =>
                {
                    wrapped.target
                }
                (UnOp::Neg(_) | UnOp::Not(_), ty) if ty.peeled().is_number() || ty == Ty::Bool => ty.peeled().clone(),
                (UnOp::Neg(_), ty) => library::operator("Neg", &[ty]).unwrap_or_default(),
                _ => Ty::Unknown,
            },
            Expr::Binary(binary) if let Some(rule) = operator(&binary.op) => {
                let operands = [self.type_of(&binary.left), self.type_of(&binary.right)];
                match (operands[0].peeled(), operands[1].peeled()) {
                    (Ty::Float, Ty::Float) => Ty::Float,
                    (Ty::Int, Ty::Int) => Ty::Int,
                    _ => library::operator(super::arithmetic::trait_of(rule), &operands).unwrap_or_default(),
                }
            }
            Expr::Binary(binary) => match binary.op {
                BinOp::Eq(_)
                | BinOp::Ne(_)
                | BinOp::Lt(_)
                | BinOp::Le(_)
                | BinOp::Gt(_)
                | BinOp::Ge(_)
                | BinOp::And(_)
                | BinOp::Or(_) => Ty::Bool,
                BinOp::Shl(_) | BinOp::Shr(_) | BinOp::BitAnd(_) | BinOp::BitOr(_) | BinOp::BitXor(_)
                    if self.types_of([&*binary.left, &*binary.right]) == [Ty::Int, Ty::Int] =>
                {
                    Ty::Int
                }
                _ => Ty::Unknown,
            },
            Expr::Index(index) => match self.type_with(&index.expr, Wanted::Element) {
                base if let Some(dense) = Dense::of(&base) => dense.element(),
                base => indexed(&base, &index.index, &self.type_of(&index.index)),
            },
            Expr::Try(attempt) if let Ty::Optional(payload) = self.type_of(&attempt.expr) => Ty::clone(&payload),
            Expr::Macro(invocation) if let Some(made) = self.macro_result(&invocation.mac) => made,
            Expr::MethodCall(call)
                if call.method.to_string().ends_with("map_collect") && self.zip_chain(call).is_some() =>
            {
                Dense::new(Library::Ndarray, Form::Owned).ty()
            }
            Expr::Field(syn::ExprField { base, member, .. }) => {
                match (self.type_with(base, Wanted::Field(member)), member) {
                    (base, syn::Member::Unnamed(field)) if !base.unboxed().is_opaque() => {
                        base.field(field.index as usize)
                    }
                    (base, _) => {
                        self.hinted(self.types.field(&base, "", member).map(|field| field.ty).unwrap_or_default())
                    }
                }
            }
            Expr::Tuple(tuple) => Ty::Tuple(tuple.elems.iter().map(|part| self.type_of(part)).collect()),
            Expr::Array(array) => {
                Ty::Array(Rc::new(array.elems.first().map(|first| self.type_of(first)).unwrap_or_default()))
            }
            Expr::Repeat(repeat) => Ty::Array(Rc::new(self.type_of(&repeat.expr))),
            Expr::Macro(invocation) if invocation.mac.path.is_ident("vec") => {
                let elements = super::macros::vec_elements(&invocation.mac).map(|array| self.type_of(&array));
                Ty::Vec(Rc::new(elements.as_ref().and_then(Ty::element).cloned().unwrap_or_default()))
            }
            Expr::Call(call) => match super::call::owner_and_name(&call.func)
                .as_ref()
                .map(|(owner, name)| (owner.as_str(), name.as_str()))
            {
                Some(("Vec", "new" | "with_capacity")) => Ty::Vec(Rc::default()),
                Some(("", "Some" | "Ok")) => {
                    Ty::Optional(Rc::new(call.args.first().map(|payload| self.type_of(payload)).unwrap_or_default()))
                }
                Some((owner, "from")) if Ty::named(owner) != Ty::Unknown => Ty::named(owner),
                _ => self.call_result(&call.func, &Vec::from_iter(&call.args)),
            },
            // `T::from(0.5).unwrap()` and its kin.
            Expr::MethodCall(call)
                if (call.method == "unwrap" || call.method == "expect")
                    && let Expr::Call(inner) = bare(&call.receiver)
                    && super::call::owner_and_name(&inner.func)
                        .is_some_and(|(owner, name)| self.is_generic_float(&owner) && name.starts_with("from")) =>
            {
                Ty::Float
            }
            Expr::MethodCall(call) => self.method_result(&self.type_with(&call.receiver, Wanted::Method(call)), call),
            _ => Ty::Unknown,
        }
    }

    /// The type of a block that is only a number, and so binds no name anew.
    fn type_of_block(&self, block: &syn::Block) -> Ty {
        crate::ir::only_expression(block).map(|only| self.type_of(only)).filter(Ty::is_number).unwrap_or_default()
    }

    fn types_of<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<Ty> {
        exprs.into_iter().map(|expr| self.type_of(expr)).collect()
    }

    fn path_ty(&self, path: &Expr) -> Ty {
        match (path, constant_of_std(path)) {
            (Expr::Path(path), Ty::Unknown) if path.qself.is_none() => self.hinted(self.types.constant(&path.path)),
            (_, known) => known,
        }
    }

    /// The type that a call of `function` gives.
    pub(super) fn call_result(&self, function: &Expr, arguments: &[&Expr]) -> Ty {
        if let Some(Value::Path(named)) = self.local(function).map(|id| &self.bindings[id.0].value) {
            return self.call_result(named, arguments);
        }
        let (Expr::Path(path), Some((owner, name)), None) =
            (bare(function), super::call::owner_and_name(function), self.local(function))
        else {
            return Ty::Unknown;
        };
        let constants = [
            "zero",
            "one",
            "epsilon",
            "infinity",
            "neg_infinity",
            "nan",
            "min_positive_value",
            "neg_zero",
            "pi",
            "two_pi",
            "PI",
            "TAU",
            "E",
        ];
        match name.as_str() {
            "convert" if self.types.crate_of(&path.path).is_some_and(|owner| owner == "nalgebra") => {
                crate::declarations::type_arguments(&path.path).nth(1).map(|to| self.types.of(to)).unwrap_or_default()
            }
            name if let Some(dense) = self.dense_owner(path) => {
                dense.function(name, &self.types_of(arguments.iter().copied()))
            }
            _ if path.qself.is_some() => Ty::Unknown,
            name if self.is_generic_float(&owner) && constants.contains(&name) => Ty::Float,
            name if name.starts_with(char::is_uppercase) => self.types.constructed(&path.path),
            _ => self.hinted(self.types.function(&path.path).map(|function| function.result()).unwrap_or_default()),
        }
    }

    pub(super) fn is_generic_float(&self, name: &str) -> bool {
        self.types.generic_floats().any(|float| float == name)
    }

    pub(super) fn method_result(&self, receiver: &Ty, call: &syn::ExprMethodCall) -> Ty {
        let name = call.method.to_string();
        match (receiver.peeled(), receiver.element(), name.as_str()) {
            (number, ..) if is_cheap_method(number, &call.method) => number.clone(),
            (Ty::Int, _, name) if OF_INTEGERS.contains(&name) => Ty::Int,
            (Ty::Float, _, name) if is_float_method(name, call.args.len()) => Ty::Float,
            (Ty::Float, _, "add" | "sub" | "mul" | "div" | "neg")
                if call.args.iter().all(|other| *self.type_of(other).peeled() == Ty::Float) =>
            {
                Ty::Float
            }
            (_, Some(_), "len") => Ty::Int,
            (_, Some(element), "to_vec") => Ty::Vec(Rc::new(element.clone())),
            (owned, _, "clone") if owned == receiver => receiver.clone(),
            (Ty::Optional(payload), _, "unwrap" | "expect") if receiver.peeled() == receiver => Ty::clone(payload),
            _ if let Some(dense) = Dense::of(receiver) => {
                let result = dense.method(&name, &self.types_of(&call.args));
                match (Dense::of(&result), turbofish(call)) {
                    (Some(cast), Some(to)) if name == "cast" => cast.holding(self.types.of(to)).ty(),
                    _ => result,
                }
            }
            (Ty::Named(_), ..) if let Some(function) = self.types.method(receiver, &name, |_| true) => {
                self.hinted(function.result())
            }
            (Ty::Named(_), ..) => Ty::Unknown,
            (.., "sum" | "product" | "collect") => turbofish(call).map(|ty| self.types.of(ty)).unwrap_or_default(),
            _ => Ty::Unknown,
        }
    }
}

/// `None` and the constants of the float types are the only paths whose type shows.
fn constant_of_std(path: &Expr) -> Ty {
    let Expr::Path(path) = path else { return Ty::Unknown };
    let names: Vec<_> = path.path.segments.iter().map(|segment| segment.ident.to_string()).collect();
    match names.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["None"] => Ty::Optional(Rc::default()),
        [.., "f32" | "f64", "consts", _] => Ty::Float,
        [.., "f32" | "f64", "EPSILON" | "INFINITY" | "NEG_INFINITY" | "NAN" | "MAX" | "MIN" | "MIN_POSITIVE"] => {
            Ty::Float
        }
        _ => Ty::Unknown,
    }
}
