//! The front end: from the user's syntax to the IR.
//!
//! An expression that mentions no differentiated variable is copied as written. Any other is taken
//! apart into single operations, each mirrored on twins. Closures and iterators exist only here:
//! closures are inlined where they are called, and iterator chains become loops.
//!
//! Some things are learned only after the code that they affect, such as that a buffer of zeros
//! will receive differentiated values. They are noted as [`Facts`], and lowering starts again.

mod activity;
mod arithmetic;
mod arrays;
mod builder;
mod call;
mod choice;
mod chosen;
mod consume;
mod control;
mod drive;
mod effects;
mod effort;
mod expr;
mod fork;
mod hints;
mod infer;
mod inline;
mod intrinsics;
mod iterators;
mod lambda;
mod library;
mod macros;
mod marked;
mod method;
mod normal;
mod outputs;
mod overloaded;
mod parallel;
mod pattern;
mod place;
mod prelude;
mod records;
mod resolve;
mod respell;
mod scope;
mod sort;
mod source;
mod special;
mod statement;
mod steady;
mod stream;
mod watch;
mod wrappers;

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Error, Expr, Item};
use typed_arena::Arena;

use crate::declarations::Types;
use crate::generics;
use crate::ir::{Operand, Program, Region, Role, Stmt, Var, Vars};
use crate::options::Options;
use crate::signature::{Kind, Signature};
use crate::ty::Ty;

pub(crate) use arithmetic::compound;
pub(crate) use expr::span_of;
pub(crate) use lambda::Captures;
pub(crate) use macros::{ends_derivatives, is_followed_macro};
pub(crate) use place::is_place;
pub(crate) use respell::respell;

use activity::Activation;
use control::Target;
use place::Place;
use scope::{Binding, Closure, Scope};
use stream::Stream;

/// The most times that lowering starts again.
const MOST_PASSES: usize = 200;

/// A node of syntax, by its address, which is the same in every pass.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node(usize);

impl Node {
    /// For definitions from the prelude about which nothing is ever learned.
    const NONE: Self = Self(0);

    fn of<T>(node: &T) -> Self {
        Self(std::ptr::from_ref(node).addr())
    }
}

/// What earlier passes have learned.
#[derive(Default)]
struct Facts<'a> {
    /// Variables that need a twin from some point on.
    activations: HashSet<Activation>,
    /// Closures and iterators that must be inlined, though they capture nothing differentiated.
    inlined: HashSet<Node>,
    /// Sums and products whose items turned out not to be floats.
    not_floats: HashSet<Node>,
    /// Operations on values of unknown type whose results turned out to be floats.
    floats: HashSet<Node>,
    /// Calls of `map` that turned out to be on arrays.
    arrays: HashSet<Node>,
    /// Each use of a definition from the prelude, parsed once so that its nodes stay put.
    expansions: HashMap<(Node, String), &'a Expr>,
}

impl Facts<'_> {
    fn len(&self) -> usize {
        self.activations.len() + self.inlined.len() + self.not_floats.len() + self.floats.len() + self.arrays.len()
    }
}

/// What an expression stands for while it is being lowered.
#[derive(Clone)]
enum Value<'a> {
    Operand(Operand),
    /// A tuple that has not been built, and may never need to be.
    Tuple(Vec<Value<'a>>),
    Closure(Rc<Closure<'a>>),
    /// The path of a function or a constant.
    Path(&'a Expr),
    Stream(Rc<Stream<'a>>),
    /// The receiver of a method, which may be read, borrowed or changed.
    Place(Place),
    /// Control never gets here.
    Never,
}

impl Value<'_> {
    fn unit() -> Self {
        Self::Tuple(Vec::new())
    }

    fn passive(primal: Var) -> Self {
        Self::Operand(Operand { primal, twin: None })
    }
}

/// A region under construction.
struct OpenRegion {
    id: usize,
    stmts: Vec<Stmt>,
    /// Whether it declares items, whose scope must end where the user's does.
    keeps_scope: bool,
    /// Its passive variables that may do something when they are dropped.
    droppable: Vec<Var>,
}

struct Lowerer<'a, 'f> {
    arena: &'a Arena<Expr>,
    facts: &'f mut Facts<'a>,
    errors: Vec<Error>,
    options: Options,
    types: Types,
    has_used_hint: Cell<bool>,
    /// By their results, the operations that may be on floats.
    undecided: HashMap<Var, hints::Undecided>,
    /// The reads of fields that can be made before the loops that they are in.
    steady: HashMap<Var, steady::Read>,
    /// Inside an elementwise parallel loop, its first variable. The loop can change no earlier one.
    first_in_task: Option<Var>,
    inlining: inline::Inlining,
    /// The twins of struct expressions, and what was put in each field.
    made: HashMap<Var, Vec<(usize, Operand)>>,
    /// What each closure among the parameters returns.
    closure_results: HashMap<Var, Ty>,
    program: Program,
    regions: Vec<OpenRegion>,
    /// A source of numbers for regions and labels.
    serial: usize,
    bindings: Vec<Binding<'a>>,
    scope: Scope,
    /// Where `break`, `continue` and `return` can go, innermost last.
    targets: Vec<Target>,
    /// For each of the user's blocks that is being lowered, its current statement.
    statements: Vec<Node>,
    /// The activations that this pass has found.
    activated: HashSet<Activation>,
    /// The variables that each passive `&mut` may point into.
    origins: HashMap<Var, Vec<Activation>>,
    /// The passive variables that could have been inlined, and their patterns.
    inlinable: HashMap<Var, Node>,
    /// The passive variables that hold iterators, and whether each is parallel.
    iterators: HashMap<Var, bool>,
    /// The expressions whose values `flat_map` loops over.
    wanted_as_iterators: HashSet<Node>,
    /// The closure that the function returns.
    wanted_inline: HashSet<Node>,
    /// Pointers that are coerced to a written type before they meet other values.
    coerced: HashMap<Node, &'a syn::Type>,
    /// The type that the context expects of an expression.
    expected: HashMap<Node, Ty>,
    /// How many closures are being inlined, one inside another.
    depth: usize,
    /// The functions that are declared inside this one, and have no attribute that could give them a derivative.
    plain_functions: HashSet<String>,
    /// Whether a variable has been seen to have elements, and the calls of `map` that involve it.
    array_evidence: HashMap<Var, (bool, Vec<Node>)>,
    /// Passive variables of unknown type that have been used as numbers, and so have no `Drop`.
    numbers: HashSet<Var>,
    /// For the results of passive calls, the variables that were lent to the call by `&mut`.
    lent: HashMap<Var, Vec<Activation>>,
    /// Whether the code being lowered is the prelude's, and not the user's.
    is_in_prelude: bool,
    /// Whether an item is in scope that the reverse sweep cannot see.
    has_inner_items: bool,
    /// In a step of a marked loop: its exits, and the references to what its driver keeps for it.
    exits: marked::Exits,
    kept_for_steps: HashSet<Var>,
    statics: marked::Statics,
    /// The parameters that are shared references, and whether what each refers to has a lifetime.
    inputs: HashMap<Var, bool>,
}

pub(crate) fn lower(signature: &Signature) -> Result<Program, Vec<Error>> {
    let arena = Arena::new();
    let mut facts = Facts::default();
    for _ in 0..MOST_PASSES {
        let known = facts.len();
        let (program, errors) = Lowerer::new(&arena, &mut facts, signature).function(signature);
        if facts.len() == known || program.vars.len() > builder::MOST_VARIABLES {
            return if errors.is_empty() { Ok(program) } else { Err(errors) };
        }
    }
    let message = format!(
        "derivatives pass backwards through more than {MOST_PASSES} variables in turn, which is the limit\n\
         split the function into smaller annotated functions"
    );
    Err(vec![Error::new(signature.function.sig.ident.span(), message)])
}

impl<'a, 'f> Lowerer<'a, 'f> {
    fn new(arena: &'a Arena<Expr>, facts: &'f mut Facts<'a>, signature: &Signature) -> Self {
        let program = Program {
            vars: Vars::default(),
            items: TokenStream::new(),
            parameters: Vec::new(),
            body: Region::default(),
            slots: HashMap::new(),
            exclusive: HashMap::new(),
            chunk_numbers: HashMap::new(),
            has_unknown_macros: false,
        };
        Self {
            arena,
            facts,
            errors: Vec::new(),
            options: signature.options.clone(),
            types: signature.types.clone(),
            has_used_hint: Cell::new(false),
            undecided: HashMap::new(),
            steady: HashMap::new(),
            first_in_task: None,
            closure_results: HashMap::new(),
            inlining: Default::default(),
            made: HashMap::new(),
            program,
            regions: Vec::new(),
            serial: 0,
            bindings: Vec::new(),
            scope: Scope::default(),
            targets: Vec::new(),
            statements: Vec::new(),
            activated: HashSet::new(),
            origins: HashMap::new(),
            inlinable: HashMap::new(),
            wanted_as_iterators: HashSet::new(),
            iterators: HashMap::new(),
            wanted_inline: HashSet::new(),
            coerced: HashMap::new(),
            expected: HashMap::new(),
            depth: 0,
            plain_functions: HashSet::new(),
            array_evidence: HashMap::new(),

            numbers: HashSet::new(),
            lent: HashMap::new(),
            is_in_prelude: false,
            has_inner_items: false,
            exits: Default::default(),
            kept_for_steps: HashSet::new(),
            statics: marked::Statics::of(signature.function),
            inputs: HashMap::new(),
        }
    }

    fn function(mut self, signature: &Signature<'a>) -> (Program, Vec<Error>) {
        let block = &*signature.function.block;
        let span = signature.result.map_or_else(|| signature.function.sig.ident.span(), Spanned::span);
        // These declare nothing.
        let mut checks = TokenStream::new();
        for stmt in &block.stmts {
            match stmt {
                syn::Stmt::Item(Item::Macro(_)) => {}
                syn::Stmt::Item(Item::Verbatim(check)) => check.to_tokens(&mut checks),
                syn::Stmt::Item(item) => {
                    item.to_tokens(&mut self.program.items);
                    if let Item::Fn(inner) = item
                        && inner.attrs.is_empty()
                    {
                        self.plain_functions.insert(inner.sig.ident.to_string());
                    }
                }
                _ => {}
            }
        }
        let (mut body, result) = self.region(|this| this.body(signature, block, span));
        body.results = result.into();
        self.program.body = body;
        overloaded::restrict_captured_receivers(&mut self.program.body, &self.program.vars);
        self.hoist_steady_reads();
        self.keep_fields_in_registers();
        self.index_by_lines();
        signature.seeding.set(self.place_seeds(signature));
        if self.options.watch {
            self.watch_derivatives();
        }
        self.forget_names();
        self.program.items.extend(checks);
        (self.program, self.errors)
    }

    /// Lowers the statements, and returns the result and its twin.
    fn body(&mut self, signature: &Signature<'a>, block: &'a syn::Block, span: proc_macro2::Span) -> [Var; 2] {
        let is_data = matches!(signature.result_kind, Kind::Data);
        let ty = signature.result.map(|result| self.types.of(result)).filter(|_| is_data);
        let ty = ty.or_else(|| (is_data && signature.captures.is_none()).then(Ty::unit)).unwrap_or_default();
        let written = signature.result.filter(|_| is_data).map(ToTokens::to_token_stream);
        let value = self.returning(span, ty.clone(), written.clone(), |this| {
            this.statements.push(Node::of(block));
            this.bind_parameters(signature);
            if let Some(captures @ Captures { step: Some(step), .. }) = &signature.captures {
                return this.step_body(captures, step);
            }
            if let Some(syn::Stmt::Expr(tail, None)) = block.stmts.last() {
                this.expect(tail, ty.clone());
                signature.result.inspect(|result| this.coerce_objects(tail, result));
                this.wanted_inline
                    .extend(matches!(signature.result_kind, Kind::Closure(_)).then(|| Node::of(expr::bare(tail))));
            }
            let value = this.statements_of(block);
            // Nothing of the user's runs after the function's own scope.
            this.current().droppable.clear();
            value
        });
        if let Kind::Closure(callable) = &signature.result_kind {
            let closure = self.returned_closure(value, callable, span);
            return [closure.primal, self.fitted_twin(closure, span)];
        }
        if let Kind::Iterator(_) = signature.result_kind {
            let items = if let Value::Stream(stream) = &value {
                self.passed_iterator(stream, span)
            } else {
                self.materialise(value, span)
            };
            return [items.primal, self.fitted_twin(items, span)];
        }
        let mut value = self.materialise(value, span);
        if let Some(written) = written.or_else(|| (ty == Ty::unit()).then(|| quote::quote!(()))) {
            value = self.ascribe(value, ty, written, span);
        }
        [value.primal, self.canonical_twin(value, span)]
    }

    fn bind_parameters(&mut self, signature: &Signature<'a>) {
        for (position, parameter) in signature.parameters.iter().enumerate() {
            let ty = match (&signature.captures, &parameter.kind) {
                (Some(captures), _) => captures.types[position].clone(),
                (None, Kind::Data) => self.types.of(parameter.written),
                _ => Ty::Unknown,
            };
            let name = syn::ext::IdentExt::unraw(&parameter.name).to_string();
            let primal = self.vars().named(&name, Role::Value, ty);
            let twin = parameter.has_twin.then(|| self.vars().like(primal, Role::Twin));
            self.program.parameters.push(Operand { primal, twin });
            if let syn::Type::Reference(syn::TypeReference { mutability: None, elem, .. }) =
                crate::ty::ungrouped(parameter.written)
            {
                let own = signature.home.own.as_ref().filter(|_| generics::mentions(elem, "Self"));
                let borrows =
                    own.into_iter().chain([&**elem]).any(|ty| generics::set_lifetimes(&mut ty.clone(), "'_", false));
                self.inputs.insert(primal, borrows);
            }
            if let Kind::Closure(callable) = &parameter.kind {
                self.closure_results.insert(primal, self.types.of(&callable.output));
            }
        }
        let captured = match &signature.captures {
            Some(Captures { step: Some(_), .. }) => return,
            Some(captures) => self.bind_captures(captures, &mut Self::captured_parameter),
            None => 0,
        };
        for (parameter, Operand { primal, twin }) in
            signature.parameters.iter().zip(self.program.parameters.clone()).skip(captured)
        {
            let value = match &parameter.kind {
                Kind::Iterator(yielding) if twin.is_some() => {
                    self.received_iterator(Operand { primal, twin }, yielding, parameter.name.span())
                }
                _ => Value::Operand(self.paired(primal, twin)),
            };
            self.bind(parameter.pattern, value, Some(0));
        }
    }
}
