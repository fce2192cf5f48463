//! Writes out short inner loops whose lengths are constants, such as those over a filter's taps. The lanes
//! then keep their sum in a register, and the adjoint gathers each row of taps at once.

use std::collections::{BTreeMap, HashMap};

use quote::ToTokens;
use syn::{BinOp, Expr};

use super::super::kernel::runtime_path;
use crate::ir::{Effect, Op, Region, Role, Stmt, Var, Vars, variable};
use crate::passes::{is_unusual, iteration, repeatable_text};
use crate::ty::Ty;

const MOST_ITERATIONS: i64 = 9;
const MOST_STATEMENTS: usize = 1500;

/// The constants whose values were taken from the crate's text, each with the statement that reads it.
pub(super) type Guesses = BTreeMap<Var, (Stmt, i64)>;

/// `definitions` are those of the whole function's integers and ranges.
pub(super) fn write_out(vars: &mut Vars, definitions: &HashMap<Var, Stmt>, body: &mut Region) -> Guesses {
    let (mut guesses, mut stmts) = (Guesses::new(), Vec::new());
    for stmt in std::mem::take(&mut body.stmts) {
        let mut own = Guesses::new();
        match is_filter(vars, &stmt).then(|| unrolled(vars, definitions, &stmt, &mut own)).flatten() {
            Some(copies) => {
                stmts.extend(share_integers(vars, copies));
                guesses.append(&mut own);
            }
            None => stmts.push(stmt),
        }
    }
    body.stmts = stmts;
    guesses
}

/// Whether it is a nest of loops that saves nothing, and has nothing else but straight code.
fn is_filter(vars: &Vars, stmt: &Stmt) -> bool {
    let is_other = |stmt: &Stmt| match stmt.op {
        Op::Loop { .. } => false,
        Op::Column | Op::Put | Op::Get | Op::Save | Op::Recall | Op::Call(_) | Op::Pull | Op::Operation { .. } => true,
        _ => is_unusual(stmt) || super::super::has_kernel(vars, stmt),
    };
    matches!(stmt.op, Op::Loop { .. }) && !stmt.any(&is_other)
}

fn unrolled(
    vars: &mut Vars,
    definitions: &HashMap<Var, Stmt>,
    looping: &Stmt,
    guesses: &mut Guesses,
) -> Option<Vec<Stmt>> {
    let (&Op::Loop { descending, .. }, &[start, end]) = (&looping.op, &looping.args[..]) else { return None };
    let mut evaluator = Evaluator { vars, definitions, guesses };
    let count = evaluator
        .variable(end, 0)
        .filter(|count| (1..=MOST_ITERATIONS).contains(count) && vars.integer(start) == Some(0))?;
    let mut body = Region::default().taking(looping.regions[0].params.clone());
    for stmt in &looping.regions[0].stmts {
        if stmt.any(&|stmt| matches!(stmt.op, Op::Loop { .. })) {
            body.stmts.extend(unrolled(vars, definitions, stmt, guesses)?);
        } else {
            body.stmts.push(stmt.clone());
        }
    }
    let count = Some(count as usize).filter(|count| count * body.stmts.len() <= MOST_STATEMENTS)?;
    Some((0..count).flat_map(|k| iteration(vars, &body, if descending { count - 1 - k } else { k })).collect())
}

struct Evaluator<'e> {
    vars: &'e Vars,
    definitions: &'e HashMap<Var, Stmt>,
    guesses: &'e mut Guesses,
}

impl Evaluator<'_> {
    /// An integer's value, or a range's length.
    fn variable(&mut self, var: Var, depth: usize) -> Option<i64> {
        if self.vars.is_literal(var) {
            return self.vars.integer(var);
        }
        let stmt = self.definitions.get(&var).filter(|_| depth < 8)?;
        let mut of = |part: &Expr| self.variable(variable(part)?, depth + 1);
        match stmt.expression()? {
            Expr::MethodCall(call) if call.method == "count" => of(&call.receiver),
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => of(&expr)?.checked_neg(),
            Expr::Binary(binary) => match (of(&binary.left)?, binary.op, of(&binary.right)?) {
                (a, BinOp::Add(_), b) => a.checked_add(b),
                (a, BinOp::Sub(_), b) => a.checked_sub(b),
                (a, BinOp::Mul(_), b) => a.checked_mul(b),
                _ => None,
            },
            Expr::Call(call) => match (runtime_path(&call.func)?.as_str(), call.args.first()?) {
                (kind @ ("Steps::exclusive" | "Steps::inclusive"), Expr::Range(range)) => {
                    let ends = of(range.end.as_ref()?)?.checked_sub(of(range.start.as_ref()?)?)?;
                    ends.checked_add((kind == "Steps::inclusive").into())
                }
                ("hint::likely", _) if stmt.args.is_empty() => {
                    let Expr::Path(path) = &*call.func else { return None };
                    let text = path.path.segments.last()?.arguments.to_token_stream().to_string();
                    let value =
                        text.matches(|c: char| c == '-' || c.is_ascii_digit()).collect::<String>().parse().ok()?;
                    Some(self.guesses.entry(var).or_insert((stmt.clone(), value)).1)
                }
                _ => None,
            },
            _ => None,
        }
    }
}

/// Gives equal integers and ranges one variable, so that neighbouring taps are seen to share a row.
fn share_integers(vars: &Vars, mut stmts: Vec<Stmt>) -> Vec<Stmt> {
    let (mut known, mut replaced) = (HashMap::new(), HashMap::new());
    stmts.retain_mut(|stmt| {
        stmt.rename_uses(&|var| replaced.get(&var).copied().unwrap_or(var));
        let is_discrete = |&out: &Var| vars[out].ty == Ty::Int || matches!(vars[out].role, Role::Helper);
        let is_candidate = matches!(stmt.op, Op::Plain(_, Effect::Pure, _)) && stmt.outs.iter().all(is_discrete);
        let Some(text) = is_candidate.then(|| repeatable_text(vars, stmt)).flatten() else { return true };
        let out = stmt.outs[0];
        let first = *known.entry(text).or_insert(out);
        replaced.insert(out, first);
        first == out
    });
    stmts
}
