//! What several lanes add to. LLVM may not reorder additions, so each lane gets a term of its own, and
//! the terms are added up after the loop over the lanes.
//!
//! | target | afterwards |
//! | --- | --- |
//! | a variable or a cell that all lanes have in common | the sum of the terms is added to it |
//! | neighbouring elements, as in a stencil | each element gathers the terms that are due to it |
//! | a common cell that a callee adds to | the same as the first, with a cell for each term |

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::super::slice::arithmetic_of;
use super::super::{Blocked, Scheduler};
use super::Lockstep;
use crate::ir::{AccessKind, Addresses, Effect, Op, OperationKind, Region, Role, Shape, Step, Stmt, Var, code};
use crate::passes::Pass;
use crate::ty::Ty;

/// The runtime's `MARGIN`.
const FARTHEST_NEIGHBOUR: i64 = 16;

/// A sum of variables, each some number of times, and of a constant.
pub(super) type Linear = (BTreeMap<Var, i64>, i64);

impl Scheduler<'_> {
    pub(super) fn separate_sums(&mut self, lockstep: &Lockstep, blocked: &mut Blocked) {
        let mut body = Region::of(std::mem::take(&mut blocked.body));
        if !self.is_tangent {
            self.redirect_cells(lockstep, &mut body, blocked);
            self.gather_stencils(lockstep, &mut body, blocked, 1);
        }
        let (own, mut targets) = (body.defined(), BTreeMap::new());
        let is_common = |var: Var| !own.contains(&var);
        body.walk(&mut |stmt| match (&stmt.op, &stmt.args[..]) {
            (Op::Accumulate | Op::AddTo, &[target, term]) if is_common(target) && self.vars.is_derivative(term) => {
                targets.insert(target, Some((stmt.op.clone(), term)));
            }
            (Op::Plain(_, _, Shape::Write | Shape::AddAssign), &[target, _])
                if is_common(target)
                    && self.vars[target].ty == Ty::Float
                    && stmt.access().is_some_and(|access| access.is_whole && access.kind == AccessKind::Sum) =>
            {
                targets.insert(target, None);
            }
            _ => {}
        });
        let (span, len) = (blocked.span, blocked.len);
        for (target, derivative) in targets.into_iter().filter(|_| self.options.runs(Pass::Reductions)) {
            let Some((op, like)) = derivative else {
                let term = self.vars.like(target, Role::Value);
                body.rename_uses(&|var| if var == target { term } else { var });
                let terms = self.keep_term(term, code!(span=> __ad::nothing_like(&#target)), &mut body, blocked);
                let sum = Stmt::plain(span, [], Effect::Writes, code!(span=> #target += #terms.sum(#len)));
                blocked.after.push(sum.shaped(Shape::Write));
                continue;
            };
            let terms = self.divert(target, like, &mut body, blocked);
            let sum = self.vars.like(like, self.vars[like].role.clone());
            blocked.after.extend([
                Stmt::plain(span, [sum], Effect::Writes, code!(span=> #terms.sum(#len))),
                Stmt::new(span, [], op, [target, sum]),
            ]);
        }
        blocked.body = body.stmts;
    }

    /// Declares `term` in each lane, and returns the buffer that it ends up in.
    fn keep_term(
        &mut self,
        term: Var,
        zero: proc_macro2::TokenStream,
        body: &mut Region,
        blocked: &mut Blocked,
    ) -> Var {
        body.stmts.insert(0, Stmt::plain(blocked.span, [self.vars.mutable(term)], Effect::Writes, zero));
        self.keep_lanes(term, body, blocked)
    }

    /// Returns a buffer that gets each lane's last value of `term`.
    fn keep_lanes(&mut self, term: Var, body: &mut Region, blocked: &mut Blocked) -> Var {
        let (span, lane) = (blocked.span, blocked.lane);
        let terms = self.vars.lane_array(&format!("{}_terms", self.vars[term].name), Ty::Unknown);
        let new = code!(span=> __ad::PerLane::<_, __D>::new());
        blocked.before.push(Stmt::plain(span, [self.vars.mutable(terms)], Effect::Writes, new));
        body.stmts.push(Stmt::plain(span, [], Effect::Writes, code!(span=> #terms.set(#lane, #term))));
        terms
    }

    /// Has each lane add to a term, in place of the derivative or the cell `target`.
    fn divert(&mut self, target: Var, like: Var, body: &mut Region, blocked: &mut Blocked) -> Var {
        let term = self.add_to_variable(target, like, body);
        self.keep_term(term, code!(blocked.span=> __ad::Total::zero()), body, blocked)
    }

    /// Gathers each row of neighbouring elements that has at least `fewest` terms.
    pub(super) fn gather_stencils(
        &mut self,
        lockstep: &Lockstep,
        body: &mut Region,
        blocked: &mut Blocked,
        fewest: usize,
    ) {
        if !self.options.runs(Pass::Gathers) {
            return;
        }
        let (own, forms, addresses) = (body.defined(), &lockstep.forms, Addresses::of(self.vars, body));
        let mut arrays = BTreeMap::<Var, BTreeMap<_, Vec<_>>>::new();
        for (position, stmt) in body.stmts.iter().enumerate() {
            let (Op::Address(Step::Index), &[array, key]) = (&stmt.op, &stmt.args[..]) else { continue };
            let (address, mut term) = (stmt.outs[0], None);
            let is_added_to = |stmt: &Stmt| matches!(stmt.op, Op::AddTo) && self.vars.is_derivative(stmt.args[1]);
            body.walk(&mut |stmt| term = term.or(stmt.args.get(1).copied().filter(|_| stmt.args[0] == address)));

            let is_repeated = body.stmts[..position].iter().any(|earlier| earlier.outs == [address]);
            let is_read_again = |stmt: &Stmt| {
                matches!(stmt.op, Op::Take | Op::Peek | Op::Clear) && addresses.root(stmt.args[0]) == array
            };
            if !own.contains(&array)
                && !self.vars[array].is_tangent
                && !body.any(&is_read_again)
                && !is_repeated
                && lockstep.strides.of(key) == Some(1)
                && !body.any(&|stmt| stmt.args.contains(&address) && !is_added_to(stmt))
                && let Some((term, needed)) = term.zip(arithmetic_of(&body.stmts[..position], key))
            {
                let (variables, offset) = forms.get(&key).cloned().unwrap_or_else(|| (BTreeMap::from([(key, 1)]), 0));
                let computed: Vec<_> = needed.into_iter().map(|at| body.stmts[at].clone()).collect();
                arrays
                    .entry(array)
                    .or_default()
                    .entry(variables)
                    .or_default()
                    .push((offset, address, term, key, computed));
            }
        }
        let Blocked { span, index, first, len, .. } = *blocked;
        let mut kept = HashMap::new();
        // One window of an array is simply added to, but LLVM would have to prove several apart.
        for (array, rows) in arrays.into_iter().filter(|(_, rows)| rows.values().flatten().count() > 1) {
            let bases = Vec::from_iter(rows.keys().cloned());
            for (base, mut row) in rows {
                let is_view = self.is_shifted_view(&base, &bases);
                row.sort_by_key(|&(offset, ..)| offset);
                let mut rest = &row[..];
                while let Some((lowest, _, _, key, computed)) = rest.first() {
                    let near;
                    (near, rest) =
                        rest.split_at(rest.partition_point(|(offset, ..)| offset - lowest <= FARTHEST_NEIGHBOUR));
                    if near.len() < fewest && !is_view {
                        continue;
                    }
                    let (tier, count, arrays) = (self.tier, near.len(), near.len() + 1);
                    let addresses = Vec::from_iter(near.iter().map(|&(_, address, ..)| address));
                    let offsets = Vec::from_iter(near.iter().map(|(offset, ..)| (offset - lowest) as usize));
                    let (function, terms) = match self.filter_row(body, &addresses).filter(|_| fewest > 1 && count > 1)
                    {
                        Some((derivative, weights)) => {
                            body.stmts.retain(|stmt| !stmt.args.iter().any(|arg| addresses.contains(arg)));
                            let terms =
                                *kept.entry(derivative).or_insert_with(|| self.keep_lanes(derivative, body, blocked));
                            (code!(span=> gather_taps), code!(span=> &mut #terms, [#((#weights, #offsets)),*]))
                        }
                        None => {
                            let terms =
                                near.iter().map(|&(_, address, like, ..)| self.divert(address, like, body, blocked));
                            let terms = Vec::from_iter(terms);
                            (code!(span=> gather_terms), code!(span=> [#((&mut #terms, #offsets)),*]))
                        }
                    };
                    let reach = offsets[count - 1];
                    let (whole, window) =
                        (self.vars.index("len"), self.vars.named("window", Role::Twin, Ty::address()));
                    let mut gather = vec![Stmt::plain(span, [index], Effect::Derived, code!(span=> #first))];
                    gather.extend(computed.iter().cloned());
                    gather.extend([
                        Stmt::plain(span, [whole], Effect::Derived, code!(span=> #len + #reach)),
                        Stmt::new(span, [window], Op::Window, [array, *key, whole]),
                        Stmt::plain(
                            span,
                            [],
                            Effect::Writes,
                            code!(span=> __ad::#function::<_, _, #count, #arrays>(__cx, #tier, #window, #len, #terms)),
                        ),
                    ]);
                    blocked.after.extend(gather);
                }
            }
        }
    }

    /// Whether a row of an array starts where a view of it does, among rows that start where others do. They may be
    /// one float apart, and a kernel that added to both would wait for each of its own stores.
    fn is_shifted_view(&self, base: &BTreeMap<Var, i64>, bases: &[BTreeMap<Var, i64>]) -> bool {
        let is_own_start = |var: &Var| {
            matches!(self.integers.get(var).and_then(Stmt::expression), Some(syn::Expr::MethodCall(_)))
                && bases.iter().any(|other| !other.contains_key(var))
        };
        base.keys().any(is_own_start) && bases.iter().all(|other| other.len() == base.len())
    }

    /// The integers that the body makes by adding and subtracting. A range stands for its first integer.
    pub(super) fn linear_forms(&self, body: &Region) -> HashMap<Var, Linear> {
        let mut forms = HashMap::<Var, Linear>::new();
        body.walk(&mut |stmt| {
            let (shape, out, a, b) = match (&stmt.op, &stmt.outs[..], &stmt.args[..]) {
                (&Op::Plain(_, _, shape @ (Shape::Sum | Shape::Difference | Shape::Nth)), &[out], &[a, b]) => {
                    (shape, out, a, Some(b))
                }
                (Op::Plain(_, _, Shape::Cast), &[out], &[a]) => (Shape::Cast, out, a, None),
                _ => return,
            };
            let form = |var: Var| match self.vars.integer(var) {
                Some(value) => (BTreeMap::new(), value),
                None => forms.get(&var).cloned().unwrap_or_else(|| (BTreeMap::from([(var, 1)]), 0)),
            };
            let (sign, (mut variables, constant), (others, other)) =
                (if shape == Shape::Difference { -1 } else { 1 }, form(a), b.map(form).unwrap_or_default());
            others.into_iter().for_each(|(var, times)| *variables.entry(var).or_default() += sign * times);
            if !self.vars[out].mutable {
                forms.insert(out, (variables, constant + sign * other));
            }
        });
        forms
    }

    /// Gives each lane its own cell for a common one that it hands to a callee or an operation, if
    /// the reverse of that runs in the same segment.
    fn redirect_cells(&mut self, lockstep: &Lockstep, body: &mut Region, blocked: &mut Blocked) {
        let (own, mut handed) = (body.defined(), BTreeSet::new());
        body.walk(&mut |stmt| {
            let is_address = |&&arg: &&Var| {
                !own.contains(&arg)
                    && !self.vars[arg].is_tangent
                    && (self.elements.contains(&arg)
                        || self.vars.is_twin(arg)
                            && matches!(&self.vars[arg].ty, Ty::Ref { to, .. } if to.has_floats() && to.is_flat()))
            };
            handed.extend(
                stmt.args.iter().filter(is_address).filter(|_| matches!(stmt.op, Op::Operation { .. } | Op::Call(_))),
            );
        });
        let Blocked { span, lane, len, .. } = *blocked;
        for common in
            handed.into_iter().filter(|&common| self.stays_within(lockstep, body, common)).collect::<Vec<Var>>()
        {
            let name = self.vars[common].name.clone();
            let [terms, cell] =
                ["terms", "cell"].map(|what| self.vars.lane_array(&format!("{name}_{what}"), Ty::Unknown));
            let own = self.vars.like(common, Role::Twin);
            body.rename_uses(&|var| if var == common { own } else { var });
            blocked.each_block.push(Stmt::plain(
                span,
                [self.vars.mutable(terms)],
                Effect::Writes,
                code!(span=> __ad::CellTerms::new()),
            ));
            let start = [
                Stmt::plain(span, [cell], Effect::Writes, code!(span=> #terms.cell(#common))),
                Stmt::plain(span, [own], Effect::Reads, code!(span=> #terms.redirect(#common, &#cell))),
            ];
            body.stmts.splice(..0, start);
            body.stmts.push(Stmt::plain(span, [], Effect::Writes, code!(span=> #terms.keep(#lane, &#cell))));
            blocked.after.push(Stmt::plain(
                span,
                [],
                Effect::Writes,
                code!(span=> #terms.hand_over(__cx, #common, #len)),
            ));
        }
    }

    /// Whether whatever may hold `address` is used up within one pass of `body`.
    fn stays_within(&self, lockstep: &Lockstep, body: &Region, address: Var) -> bool {
        let (mut holders, mut stays) = (BTreeSet::from([address]), true);
        body.walk(&mut |stmt| {
            if stmt.args.iter().any(|arg| holders.contains(arg)) {
                stays &= match stmt.op {
                    Op::Operation { kind, .. } => kind == OperationKind::Pure,
                    Op::Call(_) => stmt.args[..stmt.args.len() / 2].iter().all(|&arg| self.vars.is_read_only(arg)),
                    Op::Plain(_, effect, _) => effect < Effect::Writes,
                    _ => matches!(stmt.op, Op::Address(_) | Op::Load | Op::Copy | Op::AddTo | Op::Pull),
                };
                let may_hold = |out: &&Var| {
                    matches!(self.vars[**out].role, Role::Twin | Role::Helper) && !self.vars.is_derivative(**out)
                };
                holders.extend(stmt.outs.iter().filter(may_hold));
            }
        });
        stays && holders.iter().all(|holder| !lockstep.buffers.contains_key(holder))
    }
}
