//! Lanes that each go through a row of their own, as in a matrix times a vector, take their rows four at
//! a time. What the rows have in common is then loaded, and added to, once for the four.
//!
//! ```text
//! for lane {                                  for four lanes {
//!     for f in 0..m { w_b[f] += s * x[f] }        for f in 0..m { w_b[f] += s0 * x0[f] + .. + s3 * x3[f] }
//! }                                           }
//! ```

use std::collections::{BTreeSet, HashMap};

use super::super::kernel::runtime_path;
use super::super::{Blocked, Scheduler, Strides};
use crate::ir::{Effect, LoopKind, Op, Region, Role, Shape, Step, Stmt, Var, Vars, code};
use crate::passes::is_unusual;
use crate::ty::Ty;

const ROWS: usize = 4;
/// A longer body has enough to do for each element by itself.
const LONGEST_ROW_BODY: usize = 16;
const LONGEST_BODY: usize = 80;

impl Scheduler<'_> {
    /// Statements that run some of the first lanes, and the variable that says how many.
    pub(super) fn rows_together(&mut self, blocked: &Blocked) -> Option<(Vec<Stmt>, Var)> {
        let Blocked { span, index, first, lane, len, ref body, .. } = *blocked;
        let position = body.iter().position(|stmt| matches!(stmt.op, Op::Loop { .. }))?;
        let (before, looping, after) = (&body[..position], &body[position], &body[position + 1..]);
        let own = Region::of(body.clone()).taking([index, lane]).defined();
        let is_simple = |stmt: &Stmt| stmt.regions.is_empty() && self.is_copied_freely(stmt);
        let suits = body.len() <= LONGEST_BODY
            && before.iter().chain(after).all(is_simple)
            && before.iter().all(|stmt| self.can_be_abandoned(stmt, &own))
            && self.is_over_a_row(looping, &own);
        if !suits {
            return None;
        }
        let ([group, groups], done) = (["group", "groups"].map(|name| self.vars.index(name)), self.vars.index("done"));
        let (mut heads, mut rows, mut tails, mut ends) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let common = common_variables(self.vars, &looping.regions[0], &own);
        for row in 0..ROWS {
            let varying = own.iter().filter(|var| !common.contains(var));
            let fresh: HashMap<_, _> = varying.map(|&var| (var, self.vars.duplicate(var))).collect();
            let new = |var: Var| fresh.get(&var).copied().unwrap_or(var);
            let copy = |stmt: &Stmt| {
                let mut copy = Stmt { outs: stmt.outs.iter().copied().map(new).collect(), ..stmt.clone() };
                copy.rename_uses(&new);
                copy
            };
            let items = Vec::from_iter(fresh.iter().filter_map(|(old, &new)| Some((new, *self.items.get(old)?))));
            self.items.extend(items);
            let (lane, index) = (new(lane), new(index));
            heads.push(Stmt::plain(span, [lane], Effect::Derived, code!(span=> #group * #ROWS + #row)));
            heads.push(Stmt::plain(span, [index], Effect::Derived, code!(span=> #first + #lane)));
            heads.extend(before.iter().map(copy));
            let is_due = |stmt: &&Stmt| row == 0 || !stmt.outs.iter().any(|out| common.contains(out));
            rows.extend(looping.regions[0].stmts.iter().filter(is_due).map(copy));
            tails.extend(after.iter().map(copy));
            ends.push(new(looping.args[1]));
        }

        let rows = Region::of(rows).taking(looping.regions[0].params.clone());
        let up_to =
            |end| Region::of(vec![Stmt::new(span, [], looping.op.clone(), [looping.args[0], end]).with(rows.clone())]);
        let mut work = up_to(ends[0]);
        if let Some(length) = self.row_length {
            // Over whole chunks, LLVM writes the loop out and keeps what the rows share in registers.
            let (end, is_whole) = (ends[0], self.vars.named("is_whole", Role::Value, Ty::Bool));
            let test = Stmt::plain(span, [is_whole], Effect::Pure, code!(span=> #end == #length));
            work = Region::of(vec![test, Stmt::new(span, [], Op::If, [is_whole]).with(up_to(length)).with(work)]);
        }
        self.region(&mut work, true);
        tails.push(Stmt::plain(span, [], Effect::Writes, code!(span=> #done += #ROWS)).shaped(Shape::Write));
        let mut only_if = |holds, stmts| {
            let test = self.vars.named("is_due", Role::Value, Ty::Bool);
            let branch = Stmt::new(span, [], Op::If, [test]).with(Region::of(stmts)).with(Region::default());
            vec![Stmt::plain(span, [test], Effect::Reads, holds), branch]
        };
        let (end, others) = (ends[0], &ends[1..]);
        heads.extend(only_if(code!(span=> #(#end == #others)&&*), [work.stmts, tails].concat()));
        let each_group = Region::of(only_if(code!(span=> #done == #group * #ROWS), heads)).taking([group]);
        let all_groups = Op::Loop { descending: false, kind: LoopKind::Sequential };
        let stmts = vec![
            Stmt::plain(span, [self.vars.mutable(done)], Effect::Writes, code!(span=> 0usize)),
            Stmt::plain(span, [groups], Effect::Derived, code!(span=> #len / #ROWS)),
            Stmt::new(span, [], all_groups, [self.vars.count(0), groups]).with(each_group),
        ];
        Some((stmts, done))
    }

    fn is_copied_freely(&self, stmt: &Stmt) -> bool {
        let uses_memory = matches!(stmt.op, Op::Call(_) | Op::Pull | Op::Operation { .. } | Op::Save | Op::Recall);
        !uses_memory
            && !matches!(stmt.op, Op::Slot | Op::Cell | Op::Column)
            && (!is_unusual(stmt)
                || starts_a_term(stmt)
                || stmt.args.first().is_some_and(|&first| self.vars[first].is_lane_array))
    }

    /// Whether it changes only the lane's own variables, so that the lane can start again if the rows differ.
    fn can_be_abandoned(&self, stmt: &Stmt, own: &BTreeSet<Var>) -> bool {
        match stmt.op {
            Op::Plain(_, Effect::Writes, _) if stmt.outs.is_empty() => {
                stmt.access().is_some_and(|access| access.is_whole && own.contains(&access.root))
            }
            Op::Assign | Op::Accumulate => own.contains(&stmt.args[0]),
            Op::Plain(..) => !stmt.outs.iter().any(|&out| self.vars[out].ty.has_mutable_refs()),
            _ => !matches!(stmt.op, Op::Store | Op::AddTo | Op::Take | Op::Clear | Op::Put),
        }
    }

    /// Whether it is a short, independent loop along consecutive floats, some of which all lanes share.
    fn is_over_a_row(&self, looping: &Stmt, own: &BTreeSet<Var>) -> bool {
        let body = &looping.regions[0];
        let (strides, common) = (Strides::within_task(self.vars, body), common_variables(self.vars, body, own));
        let is_indexed = |stmt: &Stmt| matches!(stmt.op, Op::Address(Step::Index) | Op::Plain(_, _, Shape::Element));
        let suits = |stmt: &Stmt| {
            stmt.regions.is_empty()
                && self.is_copied_freely(stmt)
                && !super::super::has_kernel(self.vars, stmt)
                && (!is_indexed(stmt) || strides.of(stmt.args[1]) == Some(1))
        };
        let is_shared_element = |var: &Var| self.vars.is_twin(*var) || *self.vars[*var].ty.peeled() == Ty::Float;
        matches!(looping.op, Op::Loop { kind: LoopKind::Independent, .. })
            && !own.contains(&looping.args[0])
            && body.stmts.len() <= LONGEST_ROW_BODY
            && body.stmts.iter().all(suits)
            && common.iter().any(is_shared_element)
    }
}

/// Whether it starts a lane's term of a sum.
fn starts_a_term(stmt: &Stmt) -> bool {
    matches!(stmt.expression(), Some(syn::Expr::Call(call)) if matches!(runtime_path(&call.func).as_deref(), Some("nothing_like" | "Total::zero")))
}

/// The variables of an inner loop that are the same for every lane. `own` are all that a lane defines.
fn common_variables(vars: &Vars, body: &Region, own: &BTreeSet<Var>) -> BTreeSet<Var> {
    let mut common = BTreeSet::from_iter(body.params.iter().copied());
    for stmt in &body.stmts {
        let is_pure = matches!(stmt.op, Op::Address(_) | Op::Plain(_, Effect::Pure | Effect::Derived, _));
        if is_pure
            && !stmt.outs.iter().any(|&out| vars[out].mutable)
            && stmt.args.iter().all(|arg| !own.contains(arg) || common.contains(arg))
        {
            common.extend(&stmt.outs);
        }
    }
    common
}
