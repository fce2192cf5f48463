//! The two sweeps of one statement that holds no others.

use proc_macro2::Span;

use super::saves::Storage;
use super::{Swept, Transposer};
use crate::ir::{Effect, Op, OperationKind, Role, Stmt, Term, Var, code, terms};
use crate::ty::Ty;

impl Transposer<'_> {
    pub(super) fn statement(&mut self, stmt: Stmt, storage: Storage) -> Swept {
        if !stmt.regions.is_empty() {
            return self.construct(stmt, storage);
        }
        let is_tangent = stmt.outs.iter().chain(&stmt.args).any(|&var| self.vars[var].is_tangent);
        let (reverse, forward) =
            if is_tangent { (Vec::new(), vec![stmt]) } else { (self.transpose(&stmt), self.forward(stmt)) };
        forward.iter().for_each(|stmt| self.note_definition(stmt));
        Swept { forward, reverse }
    }

    fn forward(&mut self, stmt: Stmt) -> Vec<Stmt> {
        let span = stmt.span;
        match (&stmt.op, &stmt.args[..]) {
            (_, &[twin, _]) if let Some(tangent) = super::tangents::carried_by(&stmt) => {
                vec![Stmt::plain(
                    span,
                    stmt.outs,
                    Effect::Derived,
                    code!(span=> __ad::second::carrying(#twin, #tangent)),
                )]
            }
            // The twin of a float is empty in this sweep. It is passed along only for its type.
            (Op::Combine(_), &[first, ..]) => vec![Stmt::new(span, stmt.outs, Op::Copy, [first])],
            (Op::AddTo, &[address, term]) if self.carries => {
                let [old, new] = [(); 2].map(|()| self.vars.like(term, Role::Twin));
                vec![
                    Stmt::new(span, [old], Op::Load, [address]),
                    Stmt::plain(span, [new], Effect::Derived, code!(span=> __ad::second::added(#old, #term))),
                    Stmt::new(span, [], Op::Store, [address, new]),
                ]
            }
            (Op::AddTo | Op::Accumulate, _) => Vec::new(),
            (Op::Store, &[address, twin])
                if self.vars.is_derivative(twin) && !self.carries && !self.slots.contains(&address) =>
            {
                Vec::new()
            }
            (Op::Slot | Op::Cell, _) => {
                self.slots.insert(stmt.outs[0]);
                vec![stmt]
            }
            _ => vec![stmt],
        }
    }

    /// Adds `term` to the adjoint of `twin`.
    fn contribute(&mut self, twin: Var, term: Var, span: Span) -> Option<Stmt> {
        Some(Stmt::new(span, [], Op::Accumulate, [self.adjoint(twin)?, term]))
    }

    /// Adds what `op` makes to the adjoint of each of `twins`.
    fn contribute_from(&mut self, twins: &[Var], op: Op, args: &[Var], span: Span) -> Vec<Stmt> {
        let outs: Vec<_> = twins.iter().map(|&twin| self.vars.like(twin, Role::Adjoint)).collect();
        let additions: Vec<_> =
            twins.iter().zip(&outs).filter_map(|(&twin, &term)| self.contribute(twin, term, span)).collect();
        [vec![Stmt::new(span, outs, op, args)], additions].concat()
    }

    fn transpose(&mut self, stmt: &Stmt) -> Vec<Stmt> {
        let (span, args) = (stmt.span, &stmt.args[..]);
        match (&stmt.op, args) {
            (Op::Store, &[address, twin]) => match self.vars[twin].ty {
                Ty::Float if self.constants.contains(&twin) => vec![Stmt::new(span, [], Op::Clear, [address])],
                ref ty if ty.may_have_adjoint() => self.contribute_from(&[twin], Op::Take, &[address], span),
                _ => Vec::new(),
            },
            (Op::AddTo, &[address, twin]) => self.contribute_from(&[twin], Op::Peek, &[address], span),
            (Op::Assign | Op::Accumulate, &[target, source]) if self.vars.is_twin(target) => {
                let Some(adjoint) = self.adjoint(target) else { return Vec::new() };
                let mut reverse = Vec::from_iter(self.contribute(source, adjoint, span));
                // Where branches join, the variable has no earlier value to protect.
                if matches!(stmt.op, Op::Assign) && self.vars[target].mutable {
                    let zero = self.vars.like(adjoint, Role::Adjoint);
                    reverse.extend([self.zero(zero, target, span), Stmt::new(span, [], Op::Assign, [adjoint, zero])]);
                }
                reverse
            }
            (Op::Zero, _) => self.constant(stmt.outs[0]),
            (&Op::Operation { twins, kind, .. }, _) => {
                let (result, operands) = (stmt.outs[0], &args[args.len() - twins..]);
                if kind == OperationKind::Pure && operands.iter().all(|&twin| self.vars.is_literal(twin)) {
                    return self.constant(result);
                }
                if kind == OperationKind::Pure && self.adjoint(result).is_none() {
                    return Vec::new();
                }
                self.pull(stmt.outs[1], result, operands, span)
            }
            (Op::Call(_), _) => self.pull(stmt.outs[2], stmt.outs[1], &args[args.len() / 2..], span),
            (Op::Load | Op::Copy | Op::Share | Op::Combine(_) | Op::Convert | Op::Pack(_), _) => {
                self.adjoint(stmt.outs[0]).map_or_else(Vec::new, |adjoint| self.spread(stmt, adjoint))
            }
            _ => Vec::new(),
        }
    }

    /// Hands the `adjoint` of a statement's result to its operands.
    fn spread(&mut self, stmt: &Stmt, adjoint: Var) -> Vec<Stmt> {
        let (span, args) = (stmt.span, &stmt.args[..]);
        match &stmt.op {
            Op::Load => vec![Stmt::new(span, [], Op::AddTo, [args[0], adjoint])],
            Op::Combine(all) => terms(all, args)
                .flat_map(|(term, own)| match term {
                    Term::Plus => Vec::from_iter(self.contribute(own[0], adjoint, span)),
                    _ => self.contribute_from(
                        &own[..1],
                        Op::Combine(vec![term]),
                        &[&[adjoint], &own[1..]].concat(),
                        span,
                    ),
                })
                .collect(),
            Op::Convert => self.contribute_from(&args[..1], Op::Convert, &[adjoint, args[2], args[1]], span),
            &Op::Pack(kind) => self.contribute_from(args, Op::Unpack(kind), &[adjoint], span),
            _ => Vec::from_iter(self.contribute(args[0], adjoint, span)),
        }
    }

    fn pull(&mut self, pullback: Var, result: Var, operands: &[Var], span: Span) -> Vec<Stmt> {
        let seed = self.adjoint(result).unwrap_or_else(|| self.unit());
        self.contribute_from(operands, Op::Pull, &[pullback, seed], span)
    }

    fn constant(&mut self, twin: Var) -> Vec<Stmt> {
        if !self.vars[twin].mutable {
            self.constants.insert(twin);
        }
        Vec::new()
    }
}
