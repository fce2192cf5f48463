//! Keeps the twin of a local struct out of memory.
//!
//! A field is found through the address of a cell, and a local's cell costs an adjoint an allocation in
//! each iteration. Where that address is used for nothing but to read and write the fields, each use
//! acts on the twin itself, or better, on whatever the field's twin came from.

use std::collections::{HashMap, HashSet};

use proc_macro2::Span;

use crate::ir::{Effect, Op, Operand, OperationKind, Region, Role, Step, Stmt, Term, Var, code};
use crate::lower::Lowerer;
use crate::ty::Ty;

/// A part of a local's twin: the twin, and the fields that lead from it.
type Part = (Var, Vec<usize>);

#[derive(Default)]
struct Locals {
    /// What each address inside a local's cell leads to.
    parts: HashMap<Var, Part>,
    /// The address that each of those is a field of.
    wholes: HashMap<Var, Var>,
    /// The twins whose addresses are put to any other use.
    escaped: HashSet<Var>,
    written: HashSet<Var>,
    /// How many tasks are around the definition of each twin.
    depths: HashMap<Var, usize>,
    /// The twins that are copies of a twin, or of what is at an address.
    copies: HashMap<Var, Var>,
    loads: HashMap<Var, Var>,
    /// Loads of single floats, to be made just after that of a whole.
    extra: HashMap<Var, Vec<Stmt>>,
    loaded: HashMap<Part, Var>,
    /// Floats that were read from a field, and what had been put there.
    same: HashMap<Var, Var>,
}

impl Locals {
    fn survey(&mut self, region: &Region, depth: usize) {
        for stmt in &region.stmts {
            let part = stmt.args.first().and_then(|first| self.parts.get(first)).cloned();
            let mut others = stmt.args.get(1..).unwrap_or_default();
            self.depths.extend(stmt.outs.iter().map(|&out| (out, depth)));
            match (&stmt.op, part) {
                (&Op::Address(Step::Field { index, follows: false }), Some((twin, path))) => {
                    self.parts.insert(stmt.outs[0], (twin, [path, vec![index]].concat()));
                    self.wholes.insert(stmt.outs[0], stmt.args[0]);
                }
                (Op::Load, _) => _ = self.loads.insert(stmt.outs[0], stmt.args[0]),
                (Op::Copy, None) => _ = self.copies.insert(stmt.outs[0], stmt.args[0]),
                (Op::Store | Op::AddTo, Some((twin, _))) => {
                    self.written.insert(twin);
                    self.escaped.extend((self.depths.get(&twin).copied().unwrap_or(0) != depth).then_some(twin));
                }
                _ => others = &stmt.args,
            }
            self.escape(others);
            let is_task = matches!(stmt.op, Op::Parallel { .. } | Op::Fork { .. } | Op::Install { .. });
            stmt.regions.iter().for_each(|inner| self.survey(inner, depth + usize::from(is_task)));
            // A side of a `join` must capture the twin of the very variable that the user's side does.
            if let Op::Fork { .. } = stmt.op {
                let free: Vec<_> = stmt.regions.iter().flat_map(Region::free).collect();
                self.escape(&free);
            }
        }
        self.escape(&region.results);
    }

    fn escape(&mut self, addresses: &[Var]) {
        self.escaped.extend(addresses.iter().filter_map(|address| Some(self.parts.get(address)?.0)));
    }
}

impl Lowerer<'_, '_> {
    pub(in crate::lower) fn keep_fields_in_registers(&mut self) {
        if self.options.plain || self.program.slots.is_empty() {
            return;
        }
        let is_record = |twin: &Var| matches!(self.program.vars[*twin].ty, Ty::Named(_));
        let parts = self
            .program
            .slots
            .iter()
            .filter(|(twin, _)| is_record(twin))
            .map(|(&twin, &slot)| (slot, (twin, Vec::new())));
        let escaped = self.program.slots.keys().copied().filter(|twin| !is_record(twin)).collect();
        let mut locals = Locals { parts: parts.collect(), escaped, ..Locals::default() };
        let mut body = std::mem::take(&mut self.program.body);
        locals.survey(&body, 0);
        // A twin that is written is either wholly in its cell or wholly out of it.
        body.walk(&mut |stmt| {
            if let (Op::Load | Op::Store | Op::AddTo, Some((twin, _))) =
                (&stmt.op, stmt.args.first().and_then(|first| locals.parts.get(first)))
                && locals.written.contains(twin)
                && !(self.program.vars[*twin].mutable && self.has_members(*twin, stmt.args[0], &locals))
            {
                locals.escaped.insert(*twin);
            }
        });
        body.each_region(&mut |region| {
            for stmt in std::mem::take(&mut region.stmts) {
                let replacement = self.without_cell(stmt, region.stmts.last_mut(), &mut locals);
                region.stmts.extend(replacement);
            }
        });
        body.each_region(&mut |region| {
            for stmt in std::mem::take(&mut region.stmts) {
                let extra = stmt.outs.first().and_then(|whole| locals.extra.remove(whole));
                region.stmts.extend([stmt].into_iter().chain(extra.into_iter().flatten()));
            }
        });
        body.rename_uses(&|var| locals.same.get(&var).copied().unwrap_or(var));
        self.program.body = body;
    }

    /// Whether the twin can be copied, and each step from it to `address` is to a member of a struct.
    fn has_members(&self, twin: Var, address: Var, locals: &Locals) -> bool {
        let whole_of = |part: &Var| locals.wholes.get(part).copied();
        let mut between =
            std::iter::successors(whole_of(&address), whole_of).filter(|whole| locals.wholes.contains_key(whole));
        self.types.is_copied_struct(&self.ty(twin))
            && between.all(|whole| self.types.is_copied_struct(self.ty(whole).pointee()))
    }

    /// What stands for `stmt`. The user's own read of a field is the `previous` statement to its load.
    fn without_cell(&mut self, stmt: Stmt, previous: Option<&mut Stmt>, locals: &mut Locals) -> Vec<Stmt> {
        let part = stmt
            .args
            .first()
            .and_then(|first| locals.parts.get(first))
            .filter(|(twin, _)| !locals.escaped.contains(twin));
        let (Some((twin, path)), span) = (part.cloned(), stmt.span) else { return vec![stmt] };
        if matches!(stmt.op, Op::Load)
            && self.ty(stmt.outs[0]) == Ty::Float
            && let Some(source) = self.source_of(twin, &path, stmt.outs[0], span, locals)
        {
            if let Some(Stmt { outs, op: Op::Plain(_, effect, _), args, .. }) = previous
                && let [read] = outs[..]
                && (&self.program.vars[read].name, self.ty(read)) == (&self.program.vars[stmt.outs[0]].name, Ty::Float)
                && *effect == Effect::Reads
                && !args.iter().chain([&read]).any(|&var| self.program.vars[var].mutable)
            {
                // The reverse sweep can then read it again, or use the original, and need not save it too.
                *effect = Effect::Pure;
                let original = locals.same.get(&source.primal).copied().unwrap_or(source.primal);
                let info = &self.program.vars[original];
                locals.same.extend((matches!(info.role, Role::Value) && !info.mutable).then_some((read, original)));
            }
            let (op, from) = source.twin.map_or((Op::Zero, source.primal), |twin| (Op::Copy, twin));
            return vec![Stmt::new(span, stmt.outs, op, [from])];
        }
        if !matches!(stmt.op, Op::Load | Op::Store | Op::AddTo) || !self.has_members(twin, stmt.args[0], locals) {
            return vec![stmt];
        }
        let (region, ()) = self.region(|this| match stmt.op {
            Op::Load => {
                let part = this.part_of(twin, &path, span);
                this.emit(Stmt::new(span, stmt.outs, Op::Copy, [part]));
            }
            ref op => {
                let mut value = stmt.args[1];
                if let Op::AddTo = op {
                    let old = this.part_of(twin, &path, span);
                    let old = this.mirror(span, value, Op::Copy, [old]);
                    value = this.mirror(span, value, Op::Combine(vec![Term::Plus; 2]), [old, value]);
                }
                for (depth, key) in path.iter().enumerate().rev() {
                    let whole = this.part_of(twin, &path[..depth], span);
                    let call = code!(span=> __ad::with_member::<0, #key, _, _>(__cx));
                    value = this.operation(span, whole, OperationKind::Pure, call, &[Some(whole), Some(value)]);
                }
                this.emit(Stmt::new(span, [], Op::Assign, [twin, value]));
            }
        });
        region.stmts
    }

    /// The twin of a member, taken from a copy of the whole.
    fn part_of(&mut self, twin: Var, path: &[usize], span: Span) -> Var {
        path.iter().fold(self.mirror(span, twin, Op::Copy, [twin]), |whole, key| {
            let member = self.vars().temporary("member", Ty::Unknown);
            self.operation(
                span,
                member,
                OperationKind::Pure,
                code!(span=> __ad::member_of::<#key, _, _>(__cx)),
                &[Some(whole)],
            )
        })
    }

    /// The float that was put at `path` in a twin that never changes. `like` is a twin of its type.
    fn source_of(&mut self, twin: Var, path: &[usize], like: Var, span: Span, locals: &mut Locals) -> Option<Operand> {
        if self.vars()[twin].mutable || locals.written.contains(&twin) || locals.escaped.contains(&twin) {
            return None;
        }
        if let Some(fields) = self.made.get(&twin) {
            let (key, rest) = path.split_first()?;
            let &(_, field) = fields.iter().find(|(own, _)| own == key)?;
            let is_float = self.ty(field.twin.unwrap_or(field.primal)) == Ty::Float
                && field.twin.is_none_or(|twin| !self.program.vars[twin].mutable);
            return if rest.is_empty() {
                is_float.then_some(field)
            } else {
                self.source_of(field.twin?, rest, like, span, locals)
            };
        }
        if let Some(&original) = locals.copies.get(&twin) {
            return self.source_of(original, path, like, span, locals);
        }
        let address = *locals.loads.get(&twin)?;
        if let Some((outer, start)) = locals.parts.get(&address).cloned() {
            return self.source_of(outer, &[&start, path].concat(), like, span, locals);
        }
        let part = (twin, path.to_vec());
        if !locals.loaded.contains_key(&part) {
            let (region, float) = self.region(|this| {
                let address = path
                    .iter()
                    .fold(address, |whole, &index| this.step(span, Step::Field { index, follows: false }, whole, &[]));
                this.mirror(span, like, Op::Load, [address])
            });
            locals.extra.entry(twin).or_default().extend(region.stmts);
            locals.loaded.insert(part.clone(), float);
        }
        Some(Operand { primal: like, twin: locals.loaded.get(&part).copied() })
    }
}
