//! Passes over the IR that both modes share.

mod aggregates;
mod casts;
mod common;
mod dead_code;
mod exits;
mod hoist;
mod independence;
mod outline;
mod patterns;
mod purity;
mod rows;
mod skips;
mod speculate;
mod spill;
mod subslices;
mod switches;
mod tie;
mod unroll;
mod windows;

pub(crate) use aggregates::{lent_array, parts_of};
pub(crate) use common::repeatable_text;
pub(crate) use dead_code::{remove_dead_code, remove_unused_copies};
pub(crate) use hoist::{hoist_task_invariants, is_sure_read};
pub(crate) use outline::outline_long_regions;
pub(crate) use switches::Pass;
pub(crate) use tie::tie_recomputed_types;
pub(crate) use unroll::{is_unusual, iteration};

use crate::ir::{Op, OperationKind, Program, Region, Stmt, Vars};
use crate::options::Options;

/// Turns what the front end made into the input of both modes.
pub(crate) fn prepare(program: &mut Program, options: &Options) {
    remove_dead_code(program, options.plain);
    spill::spill(program);
    if !options.plain {
        patterns::split_tuple_patterns(program);
        purity::find_pure_arithmetic(program);
        casts::find_index_casts(program);
        exits::branch_around_exits(program);
        unroll::unroll_tiny_loops(program);
        aggregates::see_through_aggregates(program);
        if options.split.is_none() {
            windows::read_through_windows(program);
            subslices::index_through_subslices(program);
        }
        rows::name_rows(program);
        hoist::hoist_links(program);
        common::merge_common(program);
        remove_dead_code(program, false);
        independence::mark_independent_loops(program);
        skips::step_over_skips(program);
        hoist::hoist_loop_invariants(program);
        speculate::speculate_kernels(program);
    }
}

/// Whether a block in it declares an item, which is out of scope elsewhere.
fn declares_items(region: &Region) -> bool {
    region.any(&|stmt| matches!(stmt.op, Op::Verbatim(_)) && stmt.outs.is_empty())
}

/// Whether it may change an address that is kept in a cell, as `push` or a swap of two `Vec`s does.
pub(crate) fn changes_links(vars: &Vars, stmt: &Stmt) -> bool {
    stmt.any(&|stmt| match &stmt.op {
        Op::Store => !vars[stmt.args[1]].ty.is_flat(),
        Op::Call(_) => stmt.args[..stmt.args.len() / 2].iter().any(|&argument| !vars[argument].ty.is_frozen()),
        Op::Operation { kind, .. } => *kind == OperationKind::Mutating,
        Op::Plain(_, crate::ir::Effect::Writes, _) => stmt.args.iter().any(|&argument| vars.is_twin(argument)),
        _ => false,
    })
}
