//! Gives each float and each `bool` that a loop on SIMD lanes saves a column of its own, so that a vector of them is
//! one load or store.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::kernel::{kept_values, runtime_path};
use crate::ir::{Aggregate, Effect, LoopKind, Op, Region, Role, Shape, Stmt, Var, Vars, code};
use crate::ty::Ty;

/// Many streams overwhelm the processor's prefetcher, but up to so many still beat a gather from one.
const MOST_COLUMNS: usize = 48;

/// The columns that take the place of one.
#[derive(Default)]
struct Parts {
    /// Each with the variables that it holds.
    columns: Vec<(Var, Vec<Var>)>,
    /// Those that branches fill, by the `Kept` that they used to.
    branches: BTreeMap<Var, Vec<(Var, Var)>>,
}

impl Parts {
    fn all(&self) -> Vec<Var> {
        let of_branches = self.branches.values().flatten().map(|&(column, _)| column);
        self.columns.iter().map(|&(column, _)| column).chain(of_branches).collect()
    }
}

pub(super) fn part_columns(vars: &mut Vars, body: &mut Region) {
    let mut parted = HashMap::new();
    choose(vars, body, None, &mut parted);
    let mut passed = BTreeSet::<Var>::new();
    body.walk(&mut |stmt| passed.extend(stmt.args.iter().skip(usize::from(matches!(stmt.op, Op::Put | Op::Get)))));
    body.each_region(&mut |region| {
        let access =
            region.stmts.iter().find(|stmt| matches!(stmt.op, Op::Put | Op::Get) && parted.contains_key(&stmt.args[0]));
        if let Some((whole, index)) = access.map(|stmt| (stmt.args[0], stmt.args[1])) {
            redirect(vars, region, whole, index, &parted[&whole]);
        }
        for stmt in std::mem::take(&mut region.stmts) {
            let (span, wholes) =
                (stmt.span, Vec::from_iter(stmt.outs.iter().filter_map(|out| Some((*out, parted.get(out)?.all())))));
            if let (Op::Column, [(whole, columns)]) = (&stmt.op, &wholes[..]) {
                region
                    .stmts
                    .extend(columns.iter().map(|&column| Stmt::new(span, [column], Op::Column, &stmt.args[..])));
                let pack = Stmt::new(span, [*whole], Op::Pack(Aggregate::Tuple), &columns[..]);
                region.stmts.extend(passed.contains(whole).then_some(pack));
                continue;
            }
            region.stmts.push(stmt);
            let unpack = |(whole, columns)| Stmt::new(span, columns, Op::Unpack(Aggregate::Tuple), [whole]);
            region.stmts.extend(wholes.into_iter().map(unpack));
        }
    });
}

/// Has the body of a loop use `parts` in place of `whole`.
fn redirect(vars: &mut Vars, body: &mut Region, whole: Var, index: Var, parts: &Parts) {
    let mut recalled = BTreeSet::<Var>::new();
    body.each_region(&mut |region| {
        for stmt in std::mem::take(&mut region.stmts) {
            let span = stmt.span;
            let put = |column: Var, held: &[Var]| Stmt::new(span, [], Op::Put, [&[column, index], held].concat());
            let get = |column: Var, held: &[Var]| Stmt::new(span, held, Op::Get, [column, index]);
            let branch = |kept: Option<&Var>| parts.branches.get(kept?).filter(|_| matches!(stmt.op, Op::Plain(..)));
            match stmt.op {
                Op::Put if stmt.args[0] == whole => {
                    region.stmts.extend(parts.columns.iter().map(|(column, held)| put(*column, held)))
                }
                Op::Get if stmt.args[0] == whole => {
                    recalled.extend(parts.columns.iter().flat_map(|(_, held)| held));
                    region.stmts.extend(parts.columns.iter().map(|(column, held)| get(*column, held)));
                }
                Op::Plain(_, _, Shape::Element) if stmt.outs.iter().any(|out| recalled.contains(out)) => {}
                // A vector reads every lane, whichever branch it took.
                _ if let Some(columns) = branch(stmt.outs.first()) => {
                    for &(column, held) in columns {
                        let blank = if vars[held].ty == Ty::Bool {
                            vars.boolean(false)
                        } else {
                            vars.literal(code!(span=> __ad::Scalar::ZERO), Ty::Float)
                        };
                        region.stmts.push(put(column, &[blank]));
                    }
                }
                _ if let Some(columns) = branch(stmt.args.first()) => {
                    let each = columns.iter().map(|&(column, held)| {
                        if stmt.outs.is_empty() { put(column, &[held]) } else { get(column, &[held]) }
                    });
                    region.stmts.extend(each);
                }
                _ => region.stmts.push(stmt),
            }
        }
    });
}

/// `around` is the body of the independent loop that `region` is.
fn choose(vars: &mut Vars, region: &Region, around: Option<&Region>, parted: &mut HashMap<Var, Parts>) {
    for stmt in &region.stmts {
        let kind = if let Op::Loop { kind, .. } = stmt.op { Some(kind) } else { None };
        let is_independent = matches!(kind, Some(LoopKind::Independent | LoopKind::Elementwise));
        for inner in &stmt.regions {
            choose(vars, inner, is_independent.then_some(inner), parted);
        }
        let recurrence_in = around.filter(|_| kind == Some(LoopKind::Sequential));
        let Some(body) = stmt.regions.first().filter(|_| is_independent || recurrence_in.is_some()) else { continue };
        let is_heavy =
            |stmt: &Stmt| !super::is_straight(stmt) || stmt.any(&|stmt| matches!(stmt.op, Op::Operation { .. }));
        if let Some(put) =
            body.stmts.iter().find(|stmt| matches!(stmt.op, Op::Put) && body.params.contains(&stmt.args[1]))
            && !body.stmts.iter().any(is_heavy)
        {
            let again = recurrence_in.into_iter().flat_map(|around| read_again(around, body, put.args[0]));
            let parts = part(vars, body, &put.args[2..], again.collect());
            let is_new = parts.all().len() > 1 || !parts.branches.is_empty();
            parted.extend((is_new && parts.all().len() <= MOST_COLUMNS).then_some((put.args[0], parts)));
        }
    }
}

/// The columns for what the loop saves, and for `more`.
fn part(vars: &mut Vars, body: &Region, saved: &[Var], more: Vec<Var>) -> Parts {
    let mut kept = HashMap::new();
    body.walk(&mut |stmt| {
        if let Some(syn::Expr::Assign(assign)) =
            stmt.args.first().filter(|first| saved.contains(first)).and_then(|_| stmt.expression())
            && let syn::Expr::Call(call) = &*assign.right
            && runtime_path(&call.func).as_deref() == Some("Kept::of")
        {
            kept.insert(stmt.args[0], kept_values(call));
        }
    });
    let is_lane =
        |vars: &Vars, var: Var| matches!(vars[var].role, Role::Value) && matches!(vars[var].ty, Ty::Float | Ty::Bool);
    let (mut parts, mut others) = (Parts::default(), Vec::new());
    for var in
        saved.iter().copied().chain(more.into_iter().filter(|&var| vars[var].ty == Ty::Float).collect::<Vec<_>>())
    {
        match kept.remove(&var).flatten() {
            Some(held) if held.iter().all(|&held| is_lane(vars, held)) => {
                parts.branches.insert(var, held.into_iter().map(|held| (vars.helper("column"), held)).collect());
            }
            _ if is_lane(vars, var) => parts.columns.push((vars.helper("column"), vec![var])),
            _ => others.push(var),
        }
    }
    parts.columns.extend((!others.is_empty()).then(|| (vars.helper("column"), others)));
    parts
}

/// The elements that a recurrence reads from its lane's own row in both sweeps. Each is a gather, and
/// slower to repeat than to save.
fn read_again<'r>(around: &'r Region, forward: &'r Region, column: Var) -> impl Iterator<Item = Var> + 'r {
    let recalls =
        move |body: &&Region| body.stmts.iter().any(|stmt| matches!(stmt.op, Op::Get) && stmt.args[0] == column);
    let reverse = around.stmts.iter().flat_map(|stmt| &stmt.regions).find(recalls);
    let is_row = |array: &Var| around.stmts.iter().any(|stmt| stmt.outs.contains(array));
    let reads = reverse.into_iter().flat_map(|body| &body.stmts).filter(move |stmt| {
        matches!(stmt.op, Op::Plain(_, Effect::Pure, Shape::Element))
            && is_row(&stmt.args[0])
            && forward.stmts.iter().any(|first| first.outs == stmt.outs)
    });
    reads.map(|stmt| stmt.outs[0])
}
