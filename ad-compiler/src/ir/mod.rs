//! The intermediate form: nested regions of statements, one operation to a statement.
//!
//! The front end writes the user's own operations as [`Op::Plain`], each beside the *linear*
//! statements that mirror it on twins. That is already the tangent. The adjoint is its transpose.

mod access;
mod addresses;
mod callee;
mod template;
mod vars;
mod verify;

use std::collections::{BTreeSet, HashMap};

use proc_macro2::{Span, TokenStream};

pub(crate) use access::{Access, AccessKind, is_comparison, only_expression, variable};
pub(crate) use addresses::Addresses;
pub(crate) use callee::*;
pub(crate) use template::{Template, code, generated, respan};
pub(crate) use vars::{Role, Var, Vars};
pub(crate) use verify::verify;

/// How many arrays of each kind the runtime's `isolate` takes.
pub(crate) const MOST_ISOLATED: usize = 8;

/// The file, the line and the column of the user's code at `span`, for a message at run time.
pub(crate) fn position(span: Span) -> String {
    format!("{}:{}:{}", span.file(), span.start().line, span.start().column + 1)
}

/// A value and, if it may carry a derivative, its twin.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub(crate) primal: Var,
    pub(crate) twin: Option<Var>,
}

/// One function.
#[derive(Clone)]
pub(crate) struct Program {
    pub(crate) vars: Vars,
    /// Items declared at the top of the function, which both sweeps can see.
    pub(crate) items: TokenStream,
    pub(crate) parameters: Vec<Operand>,
    /// Its results are the value and its twin.
    pub(crate) body: Region,
    /// For each twin whose address is taken, the variable that holds the address.
    pub(crate) slots: HashMap<Var, Var>,
    /// Arrays that a loop takes by `&mut` or by value, with the `Items` whose type confirms it, if one must.
    pub(crate) exclusive: HashMap<Var, Option<Var>>,
    /// Chunks of an array, and their number. Chunks with different numbers do not overlap.
    pub(crate) chunk_numbers: HashMap<Var, Var>,
    /// Whether it invokes a macro that could hide a `break` or a `continue`.
    pub(crate) has_unknown_macros: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Region {
    /// Variables that the enclosing statement defines: a loop's index, or a pattern's bindings.
    pub(crate) params: Vec<Var>,
    pub(crate) stmts: Vec<Stmt>,
    pub(crate) results: Vec<Var>,
}

#[derive(Clone)]
pub(crate) struct Stmt {
    pub(crate) outs: Vec<Var>,
    pub(crate) op: Op,
    pub(crate) args: Vec<Var>,
    pub(crate) regions: Vec<Region>,
    /// The user's code that it came from.
    pub(crate) span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Label(pub(crate) usize);

/// Each variant's note gives its arguments and, after the arrow, what it defines.
#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "a box would save little, and keep patterns from looking inside a call")]
pub(crate) enum Op {
    /// A Rust expression, with no reverse.
    Plain(Template, Effect, Shape),
    /// A whole Rust statement, with no reverse: a `let` with a pattern, an item or a macro.
    Verbatim(Template),
    /// A float method with a rule: `operands -> value, partials`.
    Math(&'static str),
    /// A variable that is assigned later.
    Declare,
    /// `target, value`.
    Assign,

    /// One step of a place expression, on addresses: `address, keys -> address`.
    Address(Step),
    /// `-> address` of a cell for a local variable.
    Slot,
    /// The same on the stack: `perhaps a witness -> address`.
    Cell,
    /// `address -> twin`.
    Load,
    /// `address, twin`.
    Store,
    /// `address, derivative`.
    AddTo,
    /// Reads adjoints: `address -> adjoint`.
    Peek,
    /// Zeroes adjoints: `address`.
    Clear,
    /// Both of the above.
    Take,
    /// `twin -> twin`.
    Copy,
    /// The twin that a task uses for one that it captured: `twin, task, sharing, is whole -> twin`.
    Share,
    /// An element of a shared array, as an address that is the task's alone: `elements, home, index -> address`.
    Scatter,
    /// `target, derivative`.
    Accumulate,
    /// A sum of terms, each of which takes a derivative and perhaps a factor from the arguments.
    Combine(Vec<Term>),
    /// The twin of a float with no derivative: `float -> twin`.
    Zero,
    /// An adjoint with nothing in it yet: `witness -> adjoint`.
    ZeroAdjoint,
    /// A cast between floats: `derivative, witness of its type, witness of the target -> derivative`.
    Convert,
    /// `parts -> whole`.
    Pack(Aggregate),
    /// `whole -> parts`.
    Unpack(Aggregate),
    /// A function of `ad_runtime::operations`, whose last `twins` arguments are twins: `-> twin, pullback`.
    Operation {
        call: Template,
        twins: usize,
        kind: OperationKind,
    },
    /// A function of the user's: `values, twins -> value, twin, pullback`.
    Call(Callee),
    /// A reverse sweep that runs later: `-> pullback`. The region takes the seed and gives the adjoints.
    Reverse,
    /// Puts values on the tape: `witness, values`.
    Save,
    /// Takes them off again: `witness -> values`.
    Recall,
    /// Room for what each iteration of a loop saves: `start, end -> column`.
    Column,
    /// `column, index, values`.
    Put,
    /// `column, index -> values`.
    Get,
    /// Cells that may be used without further tests: `elements, first, length, perhaps home -> elements`.
    Window,
    /// `pullback, seed -> adjoints`.
    Pull,

    /// `condition`, and two regions.
    If,
    /// The template holds the scrutinee and then each arm's pattern, each in parentheses.
    Match(Template),
    /// Two regions that do the same, of which the first is for this version and the second for all others.
    Versions(Version),
    /// A scope, which `Break` may leave.
    Block(Option<Label>),
    Break(Label),
    /// `start, end`, and a region that takes the index.
    Loop {
        descending: bool,
        kind: LoopKind,
    },
    /// A loop that only `Break` leaves.
    Forever,
    /// `chunks -> sums`. The region takes a task, and its results are that task's terms.
    Parallel {
        phase: Phase,
        sections: usize,
    },

    /// `rayon::join`. Each of two regions takes a task, and their results are what it defines. The
    /// reverse takes whether they may run side by side.
    Fork {
        phase: Phase,
        /// The user's variables that have twins, each with its twin.
        variables: Vec<(Var, Var)>,
    },
    /// Runs the region in a thread pool: `-> its results`.
    Install {
        pool: Template,
        /// Whether the reverse sweep can see the items that `pool` names.
        is_in_scope: bool,
    },
    /// `start, end, width`, and a region that takes the first index and the length of a block.
    /// A second region may give, for an iteration, indices that must move by one within each block.
    Blocks {
        descending: bool,
    },
    /// `schedule, addresses added to`. In the region, linear statements act on a tile of directions.
    Directions,
    /// Runs the region with the best SIMD instructions that the machine has, whose level it may take:
    /// `-> its results`.
    Dispatch,
    /// The same for a region that takes its arguments anew, which do not overlap. It writes the first few.
    Isolate {
        written: usize,
    },
    /// Runs the region in a closure: `-> its results`.
    Closure,
}

/// One of the programs that are made from a function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Version {
    Tangent,
    /// The adjoint whose reverse sweep runs while the parameters last.
    Joint,
}

/// What may be done with a [`Op::Plain`] statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    /// Pure, and needed only by derivatives, so it goes if nothing uses it.
    Derived,
    /// Cheap, and a function of its arguments' values. It may panic.
    Pure,
    /// It reads memory that something could change.
    Reads,
    /// It must run exactly once, in its place.
    Writes,
}

/// What the analyses of indices recognise in a [`Op::Plain`] statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    Other,
    /// `a, b -> a + b`, on integers.
    Sum,
    /// `a, b -> a - b`, on integers.
    Difference,
    /// `a -> a as isize`, or as another integer that is wide enough for an index.
    Cast,
    /// `k, skipped -> k`, or one more from `skipped` on.
    Skip,
    /// `range, k ->` its integer number `k`.
    Nth,
    /// `start, size, total ->` where a chunk ends, which is sooner for the last.
    ChunkEnd,
    /// It begins with `slice[index]`, the first two arguments.
    Element,
    /// `target, term`: adds to a float.
    AddAssign,
    /// Any other assignment, as opposed to code that may take any time.
    Write,
    /// It marks the pullback of a function that takes a short time.
    Brief,
    /// It tells a loop's estimate the type of a pullback: `witness, pullback`.
    Callee,
    /// It puts seeds in an output's cells, or keeps them there, which only a joint adjoint must do.
    Seeds,
    /// It reads one lane of a block's buffer.
    Lane,
    /// The first or the last statement of an iteration that frees the columns it has made.
    Mark,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Deref,
    /// `follows` says that it may pass through an address in memory.
    Field {
        index: usize,
        follows: bool,
    },
    Elements {
        follows: bool,
    },
    Index,
    Slice {
        start: bool,
        end: bool,
        inclusive: bool,
    },
}

impl Step {
    /// Whether it reads an address from memory, which only the forward sweep may do.
    pub(crate) fn follows_links(self) -> bool {
        matches!(self, Self::Deref | Self::Field { follows: true, .. } | Self::Elements { follows: true })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    Plus,
    Minus,
    /// Times the next argument, with zero beating infinity.
    Scaled,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Aggregate {
    Tuple,
    Array,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum OperationKind {
    /// It only makes its result.
    Pure,
    /// It also uses the tape, so its reverse must run if it has.
    Taped,
    /// It changes cells.
    Mutating,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LoopKind {
    Sequential,
    /// A sequential loop whose iterations could run in any order, except for sums and for the effects of calls.
    Independent,
    /// The iterations of a block, which LLVM is meant to vectorise.
    Lanes,
    /// A task's share of a parallel loop, with state that passes from one iteration to the next.
    Chunk,
    /// The same with no such state, except for sums.
    Elementwise,
}

impl LoopKind {
    pub(crate) fn is_parallel(self) -> bool {
        matches!(self, Self::Chunk | Self::Elementwise)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Phase {
    /// Nothing is kept for later: a tangent, or both sweeps fused.
    Whole,
    Forward,
    Reverse,
}

impl Stmt {
    pub(crate) fn new(span: Span, outs: impl Into<Vec<Var>>, op: Op, args: impl Into<Vec<Var>>) -> Self {
        Self { outs: outs.into(), op, args: args.into(), regions: Vec::new(), span }
    }

    pub(crate) fn plain(span: Span, outs: impl Into<Vec<Var>>, effect: Effect, tokens: TokenStream) -> Self {
        let (template, args) = Template::new(tokens, &[]);
        Self::new(span, outs, Op::Plain(template, effect, Shape::Other), args)
    }

    pub(crate) fn shaped(mut self, new: Shape) -> Self {
        if let Op::Plain(_, _, shape) = &mut self.op {
            *shape = new;
        }
        self
    }

    pub(crate) fn with(mut self, region: Region) -> Self {
        self.regions.push(region);
        self
    }

    /// Visits this statement and all inside it, outer ones first.
    pub(crate) fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        visit(self);
        self.regions.iter().for_each(|region| region.walk(visit));
    }

    pub(crate) fn any(&self, test: &impl Fn(&Stmt) -> bool) -> bool {
        test(self) || self.regions.iter().any(|region| region.any(test))
    }

    /// Every variable that it or anything inside it reads or changes.
    pub(crate) fn each_use(&self, visit: &mut impl FnMut(Var)) {
        self.walk(&mut |stmt| {
            let results = stmt.regions.iter().flat_map(|region| &region.results);
            stmt.args.iter().chain(results).for_each(|&var| visit(var));
        });
    }

    pub(crate) fn rename_uses(&mut self, new: &impl Fn(Var) -> Var) {
        self.args.iter_mut().for_each(|arg| *arg = new(*arg));
        self.regions.iter_mut().for_each(|region| region.rename_uses(new));
    }

    /// Whether a `Break` inside it can leave it.
    pub(crate) fn is_open(&self) -> bool {
        let (mut targets, mut open) = (Vec::new(), false);
        self.walk(&mut |stmt| match stmt.op {
            Op::Block(Some(label)) => targets.push(label),
            Op::Break(label) => open |= !targets.contains(&label),
            _ => {}
        });
        open
    }

    /// Whether it neither defines nor changes anything, as a check or a tie between types does.
    pub(crate) fn only_looks(&self) -> bool {
        matches!(self.op, Op::Plain(_, Effect::Reads, _)) && self.outs.is_empty()
    }

    /// The variable that it changes, as opposed to defines.
    pub(crate) fn target(&self) -> Option<Var> {
        matches!(self.op, Op::Assign | Op::Accumulate).then(|| self.args[0])
    }
}

/// The derivative and the factor of each term of an [`Op::Combine`].
pub(crate) fn terms<'a>(terms: &'a [Term], args: &'a [Var]) -> impl Iterator<Item = (Term, &'a [Var])> {
    terms.iter().scan(args, |rest, &term| {
        let own = rest.split_off(..if term == Term::Scaled { 2 } else { 1 })?;
        Some((term, own))
    })
}

impl Region {
    pub(crate) fn of(stmts: Vec<Stmt>) -> Self {
        Self { stmts, ..Self::default() }
    }

    pub(crate) fn taking(mut self, params: impl Into<Vec<Var>>) -> Self {
        self.params = params.into();
        self
    }

    pub(crate) fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        self.stmts.iter().for_each(|stmt| stmt.walk(visit));
    }

    pub(crate) fn any(&self, test: &impl Fn(&Stmt) -> bool) -> bool {
        self.stmts.iter().any(|stmt| stmt.any(test))
    }

    /// Visits this region and all inside it, inner ones first.
    pub(crate) fn each_region(&mut self, visit: &mut impl FnMut(&mut Region)) {
        self.stmts.iter_mut().flat_map(|stmt| &mut stmt.regions).for_each(|region| region.each_region(visit));
        visit(self);
    }

    pub(crate) fn rename_uses(&mut self, new: &impl Fn(Var) -> Var) {
        self.stmts.iter_mut().for_each(|stmt| stmt.rename_uses(new));
        self.results.iter_mut().for_each(|result| *result = new(*result));
    }

    /// Every variable that is defined in it, at any depth.
    pub(crate) fn defined(&self) -> BTreeSet<Var> {
        let mut defined: BTreeSet<_> = self.params.iter().copied().collect();
        self.walk(&mut |stmt| {
            defined.extend(stmt.outs.iter().chain(stmt.regions.iter().flat_map(|region| &region.params)))
        });
        defined
    }

    /// The variables that it uses from outside.
    pub(crate) fn free(&self) -> BTreeSet<Var> {
        let mut free = free_variables(&self.stmts, &self.results);
        self.params.iter().for_each(|param| _ = free.remove(param));
        free
    }
}

/// The variables that `stmts`, and then `results`, use before `stmts` define them.
pub(crate) fn free_variables(stmts: &[Stmt], results: &[Var]) -> BTreeSet<Var> {
    let mut free: BTreeSet<_> = results.iter().copied().collect();
    for stmt in stmts.iter().rev() {
        stmt.outs.iter().for_each(|out| _ = free.remove(out));
        free.extend(&stmt.args);
        stmt.regions.iter().for_each(|region| free.extend(region.free()));
    }
    free
}
