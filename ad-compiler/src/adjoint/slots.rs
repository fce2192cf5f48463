//! Where the cells of local variables live.
//!
//! A cell whose address is only ever used to read and write it carries nothing from one sweep to the
//! other. Each sweep then has one of its own on the stack, which LLVM can keep in registers. Any other must
//! last from one sweep to the other: on the stack if its loop is fused, and otherwise in the arena.

use std::collections::{BTreeSet, HashMap};

use crate::ir::{Op, Region, Stmt, Var, Vars};
use crate::ty::Ty;

/// Turns the slots that can be into [`Op::Cell`]s. Returns the witnesses of their types.
pub(super) fn localise(vars: &mut Vars, body: &mut Region) -> Vec<Var> {
    let mut witnesses = Vec::new();
    body.each_region(&mut |region| {
        // The reverse of a region that jumps leave comes in parts, which could not share a cell.
        if !region.stmts.iter().any(|stmt| matches!(stmt.op, Op::Slot)) || region.stmts.iter().any(Stmt::is_open) {
            return;
        }
        let (slots, escaping) = trace(vars, region);
        slots
            .iter()
            .filter(|(_, slot)| !escaping.contains(slot))
            .for_each(|(&address, _)| vars[address].is_local = true);
        for stmt in
            region.stmts.iter_mut().filter(|stmt| matches!(stmt.op, Op::Slot) && !escaping.contains(&stmt.outs[0]))
        {
            (stmt.op, stmt.args) = (Op::Cell, vec![vars.helper("type_of_cell")]);
            witnesses.push(stmt.args[0]);
        }
    });
    witnesses
}

/// The slot of the region's own that each address is in, and the slots that have other uses.
fn trace(vars: &Vars, region: &Region) -> (HashMap<Var, Var>, BTreeSet<Var>) {
    let own = region.stmts.iter().filter(|stmt| matches!(stmt.op, Op::Slot));
    let (mut slots, mut escaping): (HashMap<_, _>, _) =
        (own.map(|stmt| (stmt.outs[0], stmt.outs[0])).collect(), BTreeSet::new());
    region.walk(&mut |stmt| {
        let is_key = |&key: &Var| vars[key].ty == Ty::Int && !vars[key].mutable;
        let is_plain = match stmt.op {
            Op::Address(step) => {
                !step.follows_links() && stmt.args[1..].iter().all(is_key) && !vars[stmt.outs[0]].mutable
            }
            _ => matches!(stmt.op, Op::Load | Op::Store | Op::AddTo),
        };
        escaping.extend(stmt.args.iter().skip(usize::from(is_plain)).filter_map(|arg| slots.get(arg)));
        escaping.extend(stmt.regions.iter().flat_map(|inner| &inner.results).filter_map(|result| slots.get(result)));
        match stmt.op {
            Op::Address(_) if is_plain && let Some(&slot) = slots.get(&stmt.args[0]) => {
                _ = slots.insert(stmt.outs[0], slot)
            }
            Op::Parallel { .. } | Op::Fork { .. } => stmt.each_use(&mut |var| escaping.extend(slots.get(&var))),
            _ => {}
        }
    });
    escaping.extend(region.results.iter().filter_map(|result| slots.get(result)));
    (slots, escaping)
}

/// One cell serves a variable in every pass of a loop: the reverse of its first write leaves it zero.
/// Notes in `of_loops` which slots come from inside each loop, by its index.
pub(super) fn hoist(vars: &mut Vars, frame: &mut Region, of_loops: &mut HashMap<Var, Vec<Var>>) {
    let mut slots = Vec::new();
    extract(vars, frame, &mut slots, of_loops);
    frame.stmts.splice(..0, slots);
}

fn extract(vars: &mut Vars, region: &mut Region, slots: &mut Vec<Stmt>, of_loops: &mut HashMap<Var, Vec<Var>>) {
    slots.extend(region.stmts.extract_if(.., |stmt| matches!(stmt.op, Op::Slot)));
    for stmt in &mut region.stmts {
        let (is_task, outer) = (matches!(stmt.op, Op::Parallel { .. } | Op::Fork { .. }), slots.len());
        for inner in &mut stmt.regions {
            if is_task { hoist(vars, inner, of_loops) } else { extract(vars, inner, slots, of_loops) }
        }
        if matches!(stmt.op, Op::Loop { .. } | Op::Forever) {
            let own: Vec<_> = slots[outer..].iter().map(|slot| slot.outs[0]).collect();
            own.iter().for_each(|&slot| vars[slot].is_slot = true);
            of_loops.extend(stmt.regions[0].params.first().map(|&index| (index, own)));
        }
    }
}
