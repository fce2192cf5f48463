//! Translating the user's own operations, which the IR holds as tokens.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{BinOp, Expr, Token, UnOp};

use super::super::lanes::is_hint;
use super::graph::{Array, Id, Source};
use super::statement::{Float, Items, Translator, Value};
use crate::ir::{Effect, Op, Role, Shape, Stmt, Var, variable};
use crate::ty::Ty;

/// The rules in the runtime's `algebraic`, with how many floats each takes and about how many
/// instructions it is worth.
const RULES: [(&str, usize, usize); 8] = [
    ("abs", 1, 3),
    ("div", 2, 5),
    ("max", 2, 4),
    ("min", 2, 4),
    ("mul_add", 3, 1),
    ("powi", 1, 2),
    ("recip", 1, 6),
    ("sqrt", 1, 12),
];

const ROUNDINGS: [&str; 4] = ["ceil", "floor", "round", "trunc"];

/// The rest of a path that starts with the runtime.
pub(crate) fn runtime_path(expr: &Expr) -> Option<String> {
    let Expr::Path(syn::ExprPath { path, .. }) = expr else { return None };
    let mut segments = path.segments.iter().map(|segment| segment.ident.to_string());
    (segments.next()? == "__ad").then(|| Vec::from_iter(segments).join("::"))
}

/// The variables in `Kept::of((..))`.
pub(crate) fn kept_values(call: &syn::ExprCall) -> Option<Vec<Var>> {
    match call.args.first()? {
        Expr::Tuple(tuple) => tuple.elems.iter().map(variable).collect(),
        Expr::Paren(paren) => Some(vec![variable(&paren.expr)?]),
        _ => None,
    }
}

impl Translator<'_> {
    pub(super) fn plain(&mut self, stmt: &Stmt) -> Option<()> {
        let (&Op::Plain(_, effect, shape), expr) = (&stmt.op, stmt.expression()?) else { return None };
        if let Expr::Call(call) = &expr
            && runtime_path(&call.func).as_deref() == Some("Kept::get")
        {
            let kept = self.kept.get(&stmt.args[0])?.clone();
            self.values.extend(stmt.outs.iter().copied().zip(kept));
            return Some(());
        }
        // A kernel has one type of float, and the loop's other version tells which.
        if matches!(&expr, Expr::Call(call) if runtime_path(&call.func).as_deref() == Some("same_type")) {
            return stmt.args.iter().all(|&arg| self.is_float_value(arg)).then_some(());
        }
        let &[out] = &stmt.outs[..] else { return self.assignment(stmt.outs.is_empty().then_some(&expr)?) };
        let info = &self.vars[out];
        let is_index = effect <= Effect::Pure && shape != Shape::Lane && self.setting.strides.of(out).is_some();
        let value = match (&info.ty, &expr) {
            // The loop's other version has rustc confirm it.
            _ if is_hint(self.vars, stmt) => return Some(()),
            (Ty::Int, _) if is_index && self.mask.is_none() => {
                self.indices.push(stmt.clone());
                Value::Index
            }
            (_, Expr::Call(call)) if runtime_path(&call.func).as_deref() == Some("Kept::unset") => Value::Unset,
            (Ty::Bool, _) if shape == Shape::Lane => {
                let buffer = self.buffer(stmt.args[0], out, *stmt.args.get(1)?)?;
                self.load_truth(buffer)
            }
            (Ty::Bool, _) => Value::Truth(self.condition(&expr)?),
            (_, Expr::Call(call)) if runtime_path(&call.func).as_deref() == Some("Total::zero") => self.zero(),
            (Ty::Float, _) if shape == Shape::Lane => {
                let buffer = self.buffer(stmt.args[0], out, *stmt.args.get(1)?)?;
                Value::Float(self.load(buffer).into())
            }
            (Ty::Float, _) if self.is_float_value(out) => Value::Float(self.term(&expr)?),
            (Ty::Ref { to, .. }, _) if **to == Ty::Float && !info.mutable => self.reference(&expr)?,
            _ => return None,
        };
        self.values.insert(out, value);
        Some(())
    }

    pub(super) fn math(&mut self, rule: &str, stmt: &Stmt) -> Option<()> {
        let args: Vec<Expr> = stmt.args.iter().map(|arg| syn::parse_quote!(#arg)).collect();
        let result = self.rule(rule, &Vec::from_iter(&args))?;
        for (position, &out) in stmt.outs.iter().enumerate() {
            let part = position.checked_sub(1).map_or_else(|| quote!(#result.0), |slope| quote!(#result.1[#slope]));
            let part = self.result_of(rule, part, result);
            self.values.insert(out, Value::Float(part.into()));
        }
        Some(())
    }

    /// One float of all that a rule has given.
    fn result_of(&mut self, rule: &str, tokens: TokenStream, all: Id) -> Id {
        let id = self.line(tokens, &[all]);
        if ["div", "recip", "sqrt"].contains(&rule) {
            self.graph.note_slow(id);
        }
        id
    }

    /// The value and the partials.
    fn rule(&mut self, name: &str, args: &[&Expr]) -> Option<Id> {
        let &(name, floats, work) = RULES.iter().find(|(known, ..)| *known == name)?;
        let (floats, others) = args.split_at_checked(floats)?;
        let floats = floats.iter().map(|arg| self.arithmetic(arg)).collect::<Option<Vec<_>>>()?;
        let integers = others.iter().map(|arg| self.literal_integer(arg)).collect::<Option<Vec<_>>>()?;
        let name = Ident::new(name, Span::mixed_site());
        self.work += work;
        Some(self.line(quote!(__ad::algebraic::#name(#(#floats),* #(, #integers)*)), &floats))
    }

    fn literal_integer(&self, expr: &Expr) -> Option<TokenStream> {
        let tokens = match variable(expr).map(|var| &self.vars[var].role) {
            Some(Role::Literal(tokens)) => tokens.clone(),
            _ => expr.to_token_stream(),
        };
        let text = tokens.to_string().replace(['(', ')', ' '], "");
        text.trim_end_matches("i32").parse::<i32>().ok().map(|value| quote!(#value))
    }

    /// A float with its factors, if it has any, so that a sum can take it in one rounding.
    fn term(&mut self, expr: &Expr) -> Option<Float> {
        match expr {
            _ if let Some(var) = variable(expr) => self.float(var),
            Expr::Binary(syn::ExprBinary { left, op: op @ BinOp::Mul(_), right, .. }) => {
                let (left, right) = (self.arithmetic(left)?, self.arithmetic(right)?);
                Some(Float { id: self.operator(left, *op, right)?, product: Some((left, right, false)) })
            }
            _ => self.arithmetic(expr).map(Float::from),
        }
    }

    pub(super) fn arithmetic(&mut self, expr: &Expr) -> Option<Id> {
        Some(match expr {
            _ if let Some(var) = variable(expr) => self.float(var)?.id,
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Float(literal), .. }) => self.uniform(literal.to_token_stream()),
            Expr::Paren(paren) => self.arithmetic(&paren.expr)?,
            Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) => match variable(expr) {
                Some(reference) => self.float(reference)?.id,
                None => self
                    .element(expr, Items::Lent)
                    .filter(|array| array.source == Source::Items)
                    .map(|array| self.load(array))?,
            },
            Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_), expr, .. }) => {
                let operand = self.arithmetic(expr)?;
                self.line(quote!(-#operand), &[operand])
            }
            Expr::Binary(binary) => {
                let (left, right) = (self.arithmetic(&binary.left)?, self.arithmetic(&binary.right)?);
                self.operator(left, binary.op, right)?
            }
            Expr::Index(syn::ExprIndex { expr, index, .. })
                if let Expr::Field(syn::ExprField { base, .. }) = &**expr
                    && let Expr::Call(call) = &**base =>
            {
                let name = runtime_path(&call.func)?;
                let name = name.strip_prefix("rules::")?;
                let result = self.rule(name, &Vec::from_iter(&call.args))?;
                self.result_of(name, quote!(#result.1[#index]), result)
            }
            Expr::Index(syn::ExprIndex { expr, index: column, .. })
                if let Expr::Index(syn::ExprIndex { expr, index: row, .. }) = &**expr
                    && let Expr::Call(syn::ExprCall { func, args, .. }) = &**expr
                    && runtime_path(func)?.starts_with("rules::curvature::") =>
            {
                let mut floats = Vec::new();
                let args = self.arguments(args, &mut floats)?;
                self.work += 2;
                self.line(quote!(#func(#args)[#row][#column]), &floats)
            }
            Expr::Call(call) if runtime_path(&call.func)? == "bare" => self.arithmetic(call.args.first()?)?,
            Expr::MethodCall(syn::ExprMethodCall { receiver, method, .. })
                if ROUNDINGS.iter().any(|name| method == name) =>
            {
                let operand = self.arithmetic(receiver)?;
                self.line(quote!(__ad::algebraic::Algebraic::#method(#operand)), &[operand])
            }
            Expr::MethodCall(call) if call.method != "get" => {
                let args: Vec<_> = [&*call.receiver].into_iter().chain(&call.args).collect();
                let name = call.method.to_string();
                let result = self.rule(&name, &args)?;
                self.result_of(&name, quote!(#result.0), result)
            }
            _ => {
                let array = self.element(expr, Items::Moved)?;
                self.load(array)
            }
        })
    }

    /// A list of floats, of exponents and of what rules have given. It notes their nodes in `floats`.
    fn arguments(&mut self, list: &Punctuated<Expr, Token![,]>, floats: &mut Vec<Id>) -> Option<TokenStream> {
        let each = list.iter().map(|expr| {
            let id = match expr {
                Expr::Tuple(tuple) => return self.arguments(&tuple.elems, floats).map(|parts| quote!((#parts))),
                Expr::Array(array) => return self.arguments(&array.elems, floats).map(|parts| quote!([#parts])),
                _ if variable(expr).is_some_and(|var| self.vars[var].ty != Ty::Float) => {
                    return self.literal_integer(expr);
                }
                Expr::Call(call) => {
                    self.rule(runtime_path(&call.func)?.strip_prefix("rules::")?, &Vec::from_iter(&call.args))?
                }
                _ => self.arithmetic(expr)?,
            };
            floats.push(id);
            Some(id.into_token_stream())
        });
        each.collect::<Option<Vec<_>>>().map(|each| quote!(#(#each),*))
    }

    fn operator(&mut self, left: Id, op: BinOp, right: Id) -> Option<Id> {
        let id = matches!(op, BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Div(_))
            .then(|| self.line(quote!(#left #op #right), &[left, right]))?;
        if matches!(op, BinOp::Div(_)) {
            self.work += 4;
            self.graph.note_slow(id);
        }
        Some(id)
    }

    fn reference(&mut self, expr: &Expr) -> Option<Value> {
        match expr {
            _ if let Some(var) = variable(expr) => self.value(var),
            Expr::Reference(borrow) => match variable(&borrow.expr) {
                Some(var) if self.is_float_value(var) && !self.vars[var].mutable => self.value(var),
                Some(_) => None,
                None => self.place(&borrow.expr).map(Value::Place),
            },
            Expr::MethodCall(_) => self.element(expr, Items::Lent).map(Value::Place),
            _ => None,
        }
    }

    /// `*reference` or `slice[index]`.
    fn place(&mut self, expr: &Expr) -> Option<Array> {
        match expr {
            Expr::Paren(paren) => self.place(&paren.expr),
            Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) => match self.value(variable(expr)?)? {
                Value::Place(array) => Some(array),
                _ => None,
            },
            Expr::Index(_) => self.element(expr, Items::Unset),
            _ => None,
        }
    }

    /// `slice[index]`, or `items.get(index)` for items of one kind.
    fn element(&mut self, expr: &Expr, kind: Items) -> Option<Array> {
        match expr {
            Expr::Index(index) => {
                let (whole, key) = (variable(&index.expr)?, variable(&index.index)?);
                (self.vars[whole].ty.element() == Some(&Ty::Float)).then(|| self.array(Source::Values, whole, key))?
            }
            Expr::MethodCall(call) => {
                let (items, key) = (variable(&call.receiver)?, variable(call.args.first()?)?);
                (self.setting.items.get(&items) == Some(&kind)).then(|| self.array(Source::Items, items, key))?
            }
            _ => None,
        }
    }

    /// A buffer for a variable.
    fn buffer(&mut self, buffer: Var, held: Var, key: Var) -> Option<Array> {
        let is_derivative = matches!(self.vars[held].role, Role::Twin | Role::Adjoint);
        let source = if is_derivative { Source::DerivativeBuffer } else { Source::Buffer };
        (key == self.lane && self.vars[buffer].is_lane_array).then(|| self.array(source, buffer, key))?
    }

    fn assignment(&mut self, expr: &Expr) -> Option<()> {
        let (target, op, value) = match expr {
            Expr::Assign(assign)
                if let Expr::Call(call) = &*assign.right
                    && runtime_path(&call.func).as_deref() == Some("Kept::of") =>
            {
                let kept = variable(&assign.left).filter(|kept| matches!(self.values.get(kept), Some(Value::Unset)))?;
                let values = kept_values(call)?.into_iter().map(|var| self.value(var)).collect::<Option<_>>()?;
                self.kept.insert(kept, values);
                return Some(());
            }
            Expr::Assign(assign) => (&*assign.left, None, &*assign.right),
            Expr::Binary(update) => (&*update.left, Some(crate::lower::compound(&update.op)?), &*update.right),
            Expr::MethodCall(call) if let [key, value] = Vec::from_iter(&call.args)[..] => {
                let (whole, key, value) = (variable(&call.receiver)?, variable(key)?, variable(value)?);
                let array = match call.method.to_string().as_str() {
                    "set" => self.buffer(whole, value, key)?,
                    _ => self.element(expr, Items::Unset)?,
                };
                if self.vars[value].ty == Ty::Bool {
                    let value = self.truth(value).filter(|_| self.mask.is_none())?;
                    self.store_truth(array, value);
                    return Some(());
                }
                let is_reference = matches!(self.vars[value].ty, Ty::Ref { .. });
                let value = self.float(value).filter(|_| !is_reference && self.mask.is_none())?;
                self.store(array, value.id);
                return Some(());
            }
            _ => return None,
        };
        let mut term = self.term(value)?;
        let whole = variable(target);
        if let Some(sum) = whole.filter(|&sum| (self.setting.is_outer)(sum)) {
            match op? {
                BinOp::Add(_) => {}
                BinOp::Sub(_) => term = self.negated(term),
                _ => return None,
            }
            return self.is_float_value(sum).then(|| self.add_to_sum(sum, None, false, term));
        }
        let mut value = term.id;
        if let Some(op) = op {
            let before = self.arithmetic(target)?;
            value = self.operator(before, op, value)?;
        }
        match whole {
            Some(var) => self.is_float_value(var).then(|| self.assign(var, Value::Float(value.into())))?,
            None => self.place(target).map(|array| self.store(array, value)),
        }
    }
}
