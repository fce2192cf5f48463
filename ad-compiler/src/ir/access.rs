//! The little that passes can learn from a statement's tokens: which place it reads or changes.

use quote::ToTokens;
use syn::{BinOp, Expr, UnOp};

use super::{Op, Stmt, Var};

/// A statement that reads, borrows or assigns a place that begins with a variable.
pub(crate) struct Access {
    pub(crate) root: Var,
    /// The first index on the way from the root, if that is a variable.
    pub(crate) key: Option<Var>,
    /// The variables in a place that begins `root[a][b]`, and so on.
    pub(crate) keys: Vec<Var>,
    /// Whether the place begins `root[key]`, and the statement names neither again.
    pub(crate) is_element: bool,
    pub(crate) is_whole: bool,
    pub(crate) kind: AccessKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AccessKind {
    Read,
    Borrow {
        mutable: bool,
    },
    /// `+=` or `-=`.
    Sum,
    Assign,
}

impl Access {
    pub(crate) fn changes(&self) -> bool {
        !matches!(self.kind, AccessKind::Read | AccessKind::Borrow { mutable: false })
    }
}

/// The variable that an expression is the bare name of.
pub(crate) fn variable(expr: &Expr) -> Option<Var> {
    match expr {
        Expr::Path(path) => Var::behind(path.path.get_ident()?),
        _ => None,
    }
}

/// The expression that a block consists of.
pub(crate) fn only_expression(block: &syn::Block) -> Option<&Expr> {
    if let [syn::Stmt::Expr(only, None)] = &block.stmts[..] { Some(only) } else { None }
}

pub(crate) fn is_comparison(op: BinOp) -> bool {
    matches!(op, BinOp::Eq(_) | BinOp::Ne(_) | BinOp::Lt(_) | BinOp::Le(_) | BinOp::Gt(_) | BinOp::Ge(_))
}

impl Stmt {
    /// The expression of an [`Op::Plain`], with a placeholder for each argument.
    pub(crate) fn expression(&self) -> Option<Expr> {
        let Op::Plain(template, ..) = &self.op else { return None };
        syn::parse2(template.fill(&self.args, &mut |var, _| var.to_token_stream())).ok()
    }

    /// Whether it only puts variables and literals together, as the start of a sum does.
    pub(crate) fn is_constant(&self) -> bool {
        fn is_constant(expr: &Expr) -> bool {
            match expr {
                Expr::Lit(_) | Expr::Path(_) => true,
                Expr::Unary(unary) => is_constant(&unary.expr),
                Expr::Repeat(repeat) => is_constant(&repeat.expr),
                Expr::Array(array) => array.elems.iter().all(is_constant),
                _ => false,
            }
        }
        self.expression().is_some_and(|expr| is_constant(&expr))
    }

    pub(crate) fn access(&self) -> Option<Access> {
        let Op::Plain(template, ..) = &self.op else { return None };
        let (kind, mut place) = match self.expression()? {
            Expr::Assign(assign) => (AccessKind::Assign, *assign.left),
            Expr::Binary(sum) if matches!(sum.op, BinOp::AddAssign(_) | BinOp::SubAssign(_)) => {
                (AccessKind::Sum, *sum.left)
            }
            Expr::Binary(update) if self.outs.is_empty() => (AccessKind::Assign, *update.left),
            Expr::Reference(borrow) => (AccessKind::Borrow { mutable: borrow.mutability.is_some() }, *borrow.expr),
            // A `Collector`'s element.
            Expr::MethodCall(call) if call.method == "put" && self.outs.is_empty() => {
                let (root, key) = (variable(&call.receiver)?, variable(call.args.first()?));
                return Some(Access {
                    root,
                    key,
                    keys: Vec::from_iter(key),
                    is_element: false,
                    is_whole: false,
                    kind: AccessKind::Assign,
                });
            }
            place => (AccessKind::Read, place),
        };
        let (mut key, mut is_element, mut is_whole) = (None, false, true);
        let mut keys = Vec::new();
        let root = loop {
            let step = match place {
                Expr::Paren(paren) => {
                    place = *paren.expr;
                    continue;
                }
                Expr::Index(index) => {
                    key = variable(&index.index);
                    (*index.expr, true)
                }
                Expr::Field(field) => (*field.base, false),
                Expr::Unary(deref) if matches!(deref.op, UnOp::Deref(_)) => (*deref.expr, false),
                root => break variable(&root)?,
            };
            match key.filter(|_| step.1) {
                Some(key) => keys.insert(0, key),
                None => keys.clear(),
            }
            ((place, is_element), is_whole) = (step, false);
        };
        let mut mentions = Vec::new();
        template.fill(&self.args, &mut |var, _| (mentions.push(var), Default::default()).1);
        let is_single = |var: Var| mentions.iter().filter(|&&other| other == var).count() == 1;
        Some(Access {
            root,
            key,
            keys,
            is_element: is_element && is_single(root) && key.is_some_and(is_single),
            is_whole,
            kind,
        })
    }
}

impl super::Vars {
    /// Whether it is a literal float that is neither zero nor infinite, and so needs no guard in a product.
    pub(crate) fn is_ordinary_literal(&self, var: Var) -> bool {
        matches!(&self[var].role, super::Role::Literal(tokens) if tokens.to_string().parse::<f32>().is_ok_and(f32::is_normal))
    }
}
