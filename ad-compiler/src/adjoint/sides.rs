//! What the sides of a `join` do with the twins that they capture.
//!
//! Unlike the tasks of a loop, a side may hold a captured variable by `&mut`, and must then add to
//! its cells in place. The runtime's `plan_sides` decides, from how each variable holds its data,
//! whether the side may write through it, and where its cells are.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use proc_macro2::{Span, TokenStream};

use crate::ir::{Addresses, Effect, Op, Program, Region, Role, Step, Stmt, Var, Vars, code};
use crate::ty::Ty;

/// A twin that one side captures.
struct Capture {
    side: usize,
    twin: Var,
    /// The user's variables that lead to it and that the side may write through, if it is known
    /// which variables lead to it.
    writers: Option<Vec<Var>>,
}

struct Planner<'p> {
    vars: &'p mut Vars,
    addresses: Addresses,
    /// The twins of arrays that an iterator has by `&mut`, which no variable of the user's stands for.
    exclusive: &'p HashMap<Var, Option<Var>>,
    /// The variables whose types rustc is asked about, and a witness of each.
    witnesses: BTreeMap<Var, Var>,
    /// Variables that have a value where they are defined, so that a witness can be tied there.
    initialised: BTreeSet<Var>,
}

pub(super) fn plan(program: &mut Program) {
    if !program.body.any(&|stmt| matches!(stmt.op, Op::Fork { .. })) {
        return;
    }
    let Program { vars, body, parameters, exclusive, .. } = program;
    let mut initialised: BTreeSet<_> = parameters.iter().map(|parameter| parameter.primal).collect();
    body.walk(&mut |stmt| {
        initialised.extend(stmt.regions.iter().flat_map(|region| &region.params));
        initialised.extend(stmt.outs.iter().filter(|_| !matches!(stmt.op, Op::Declare)));
    });
    let mut planner =
        Planner { addresses: Addresses::of(vars, body), vars, exclusive, witnesses: BTreeMap::new(), initialised };
    body.each_region(&mut |region| {
        for mut stmt in std::mem::take(&mut region.stmts) {
            planner.fork(&mut stmt, &mut region.stmts);
            region.stmts.push(stmt);
        }
    });
    let (span, witnesses) = (Span::call_site(), planner.witnesses);
    let ties = |defined: &[Var]| {
        let tied = defined.iter().filter_map(|var| Some((var, witnesses.get(var)?)));
        Vec::from_iter(
            tied.map(|(var, witness)| Stmt::plain(span, [], Effect::Pure, code!(span=> #witness.tie(&#var)))),
        )
    };
    body.each_region(&mut |region| {
        for stmt in std::mem::replace(&mut region.stmts, ties(&region.params)) {
            let after = ties(&stmt.outs);
            region.stmts.extend([stmt].into_iter().chain(after));
        }
    });
    let declare = |&witness: &Var| Stmt::plain(span, [witness], Effect::Pure, code!(span=> __ad::Witness::new()));
    let primals: Vec<_> = parameters.iter().map(|parameter| parameter.primal).collect();
    body.stmts.splice(..0, witnesses.values().map(declare).chain(ties(&primals)));
}

impl Planner<'_> {
    fn fork(&mut self, fork: &mut Stmt, before: &mut Vec<Stmt>) {
        let (span, Op::Fork { variables, .. }) = (fork.span, &fork.op) else { return };
        let mut captures = Vec::new();
        for (number, side) in fork.regions.iter_mut().enumerate() {
            self.narrow(side, variables, before);
            let has_cells =
                |&var: &Var| self.vars.is_twin(var) && !self.vars[var].is_tangent && !self.vars[var].ty.is_flat();
            let captured = side.free().into_iter().filter(has_cells);
            captures.extend(captured.map(|twin| Capture {
                side: number,
                twin,
                writers: self.writers(side, twin, variables),
            }));
        }
        let described = captures.iter().map(|capture @ Capture { side, twin, writers }| {
            let (hold, may_write) =
                (self.hold(capture, &captures, span), writers.as_ref().is_none_or(|all| !all.is_empty()));
            code!(span=> __ad::capture(#side, #hold, #may_write, #twin))
        });
        let described: Vec<_> = described.collect();
        let [sharings, are_apart] = ["sharings", "are_apart"].map(|name| self.vars.helper(name));
        before.push(Stmt::plain(
            span,
            [sharings, are_apart],
            Effect::Pure,
            code!(span=> __ad::plan_sides([#(#described),*])),
        ));
        fork.args = vec![are_apart];
        for (position, Capture { side, twin, .. }) in captures.into_iter().enumerate() {
            let side = &mut fork.regions[side];
            if side.any(&|stmt| stmt.target() == Some(twin)) {
                continue;
            }
            let (sharing, shared) = (self.vars.helper("sharing"), self.vars.like(twin, Role::Twin));
            side.rename_uses(&|var| if var == twin { shared } else { var });
            let share = Stmt::new(span, [shared], Op::Share, [twin, side.params[0], sharing, self.vars.boolean(true)]);
            side.stmts.splice(
                ..0,
                [Stmt::plain(span, [sharing], Effect::Derived, code!(span=> #sharings[#position])), share],
            );
        }
    }

    /// Takes fields and subslices before the fork, so that a side captures no more than it uses.
    fn narrow(&self, side: &mut Region, variables: &[(Var, Var)], before: &mut Vec<Stmt>) {
        let (whole, mut inside) = (side.clone(), side.defined());
        before.extend(side.stmts.extract_if(.., |stmt| {
            let Op::Address(step) = stmt.op else { return false };
            let is_ready = !stmt.args.iter().any(|arg| inside.contains(arg) || self.vars[*arg].mutable);
            let is_replaced = |other: &Stmt| !matches!(other.op, Op::Address(_)) && other.args.contains(&stmt.args[0]);
            let moves = is_ready
                && match step {
                    Step::Field { .. } => !whole.any(&is_replaced),
                    Step::Index => false,
                    _ => self.writers(&whole, stmt.args[0], variables).is_some_and(|writers| writers.is_empty()),
                };
            moves && inside.remove(&stmt.outs[0])
        }));
    }

    fn writers(&self, side: &Region, twin: Var, variables: &[(Var, Var)]) -> Option<Vec<Var>> {
        let (free, chain) = (side.free(), Vec::from_iter(self.addresses.chain(twin)));
        let leading = variables.iter().filter(|(primal, own)| free.contains(primal) && chain.contains(own));
        let leading: BTreeSet<_> = leading.map(|&(primal, _)| primal).collect();
        let may_write = |&primal: &Var| {
            let only_reads = |stmt: &Stmt| {
                matches!(stmt.op, Op::Plain(_, effect, _) if effect < Effect::Writes)
                    && stmt.outs.iter().all(|&out| self.is_harmless(out))
            };
            let is_lent = matches!(self.vars[primal].ty, Ty::Ref { mutable: false, .. }) && !self.vars[primal].mutable;
            !is_lent
                && (side.results.contains(&primal)
                    || side.any(&|stmt| stmt.args.contains(&primal) && !only_reads(stmt)))
        };
        let is_known = !leading.is_empty() && !chain.iter().any(|link| self.exclusive.contains_key(link));
        is_known.then(|| leading.into_iter().filter(may_write).collect())
    }

    /// Whether nothing can be written through it.
    fn is_harmless(&self, var: Var) -> bool {
        let ty = &self.vars[var].ty;
        ty.is_frozen() || matches!(ty, Ty::Ref { mutable: false, .. })
    }

    /// The code for the runtime's `Hold`.
    fn hold(&mut self, capture: &Capture, all: &[Capture], span: Span) -> TokenStream {
        let Some(&[writer]) = capture.writers.as_deref() else { return code!(span=> __ad::Hold::Mixed) };
        let is_rival = |other: &Capture| {
            let paths = self.addresses.path(capture.twin).into_iter().zip(self.addresses.path(other.twin));
            let mut fields = paths.map_while(|steps| match steps {
                (Step::Field { index: own, .. }, Step::Field { index: other, .. }) => Some(own != other),
                (own, other) => (own == other).then_some(false),
            });
            other.side != capture.side
                && other.writers.as_ref().is_some_and(|writers| writers.contains(&writer))
                && !fields.any(|differ| differ)
        };
        let ty = &self.vars[writer].ty;
        let held = if ty.is_mutable_ref() { ty.pointee() } else { ty };
        if all.iter().any(is_rival) {
            code!(span=> __ad::Hold::Mixed)
        } else if held.is_known() && !held.has_refs() {
            code!(span=> __ad::Hold::Sole)
        } else if self.initialised.contains(&writer) {
            let witness = *self.witnesses.entry(writer).or_insert_with(|| self.vars.helper("type_of"));
            code!(span=> {
                use __ad::{HoldOfAny as _, HoldOfReference as _, HoldOfTwinned as _};
                (&&&__ad::HoldOf(#witness)).hold()
            })
        } else {
            code!(span=> __ad::Hold::Mixed)
        }
    }
}
