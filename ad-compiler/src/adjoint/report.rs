//! The text of `PLANS`: what the adjoint of each parallel loop does with each thing that it shares.

extern crate proc_macro;

use std::fmt::Write;

use proc_macro2::Span;

use super::sharing::{Plan, Planner};
use crate::ir::{Addresses, Op, Program, Step, Var};
use crate::options::Options;

/// `line 12`. Only inside the macro does a span know its line.
fn line(span: Span) -> String {
    if proc_macro::is_available() { format!("line {}", span.unwrap().line()) } else { "an unknown line".to_owned() }
}

fn explain(plan: Plan) -> String {
    match plan {
        Plan::Exclusive(_) => "own element, because each iteration has its elements to itself".to_owned(),
        Plan::OwnElement => "own element, because no two iterations read the same element".to_owned(),
        Plan::Stencil => "stencil, because iterations read runs of consecutive elements, which may overlap".to_owned(),
        Plan::Accumulator => "private accumulator, because every iteration reads the same elements".to_owned(),
        Plan::Scatter(span) => format!("sparse scatter, because {} may read any element", line(span)),
    }
}

pub(crate) fn report(program: &Program, options: &Options) -> String {
    let Program { vars, exclusive, chunk_numbers, body, .. } = program;
    let (planner, addresses) = (Planner { exclusive, chunk_numbers, options }, Addresses::of(vars, body));
    let name = |twin: Var| {
        let named = addresses.chain(twin).filter(|&link| !vars[link].temporary).last().unwrap_or(twin);
        let name = vars.written_name(named);
        match addresses.path(twin).iter().any(|step| matches!(step, Step::Field { .. })) {
            _ if exclusive.get(&twin) == Some(&None) => "the collected values".to_owned(),
            _ if vars[addresses.root(twin)].temporary => "a temporary".to_owned(),
            true => format!("a field of `{name}`"),
            false => format!("`{name}`"),
        }
    };
    let mut text = String::new();
    body.walk(&mut |stmt| {
        let (Op::Parallel { .. }, [task]) = (&stmt.op, &stmt.regions[..]) else { return };
        let floats = task.free().into_iter().filter(|&var| vars.is_twin(var) && vars[var].ty.is_flat());
        let mut lines: Vec<_> =
            planner.plans(vars, task).into_iter().map(|(twin, plan)| (name(twin), explain(plan))).collect();
        lines.extend(
            floats.map(|twin| (name(twin), "private accumulator, because every iteration reads it".to_owned())),
        );
        lines.sort();
        lines.dedup();
        _ = writeln!(text, "the parallel loop at {}:", line(stmt.span));
        if lines.is_empty() {
            text.push_str("    shares nothing that is differentiated\n");
        }
        lines.iter().for_each(|(name, plan)| _ = writeln!(text, "    {name}: {plan}"));
    });
    match text.is_empty() {
        true => "The function has no parallel loop of its own.\n".to_owned(),
        false if !options.adjoint => "The function has no adjoint, and a tangent needs no plan.\n".to_owned(),
        false => text,
    }
}
