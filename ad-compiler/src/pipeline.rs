//! The order of the stages that turn one function into its differentiated programs.

use syn::Error;

use crate::adjoint::{self, Adjoint, Sweeps};
use crate::ir::{self, Op, Program, Shape, Var};
use crate::options::Options;
use crate::signature::{Signature, Site};
use crate::{lower, passes, schedule};

/// The differentiated code of one function.
pub(crate) struct Bodies {
    pub(crate) tangent: Option<Program>,
    /// The adjoint as a callee, whose reverse sweep runs later.
    pub(crate) split: Option<Adjoint>,
    /// The adjoint with both sweeps together, if that can be faster.
    pub(crate) joint: Option<Adjoint>,
    /// With `hessian`, those two again for second derivatives.
    pub(crate) second_split: Option<Adjoint>,
    pub(crate) second_joint: Option<Adjoint>,
    /// The text of `PLANS`.
    pub(crate) plans: String,
}

impl Bodies {
    /// Whether `second_joint` is a first-order adjoint, with three twins for each parameter.
    pub(crate) fn is_in_planes(&self) -> bool {
        let count = |adjoint: &Option<Adjoint>| adjoint.as_ref().map(|adjoint| adjoint.program.parameters.len());
        count(&self.second_joint) > count(&self.second_split)
    }

    /// The program that a caller runs.
    pub(crate) fn program(&self, is_tangent: bool, is_second: bool) -> Option<&Program> {
        let split = if is_second { &self.second_split } else { &self.split };
        if is_tangent { self.tangent.as_ref() } else { split.as_ref().map(|split| &split.program) }
    }
}

pub(crate) fn bodies(signature: &Signature, options: &Options) -> Result<Bodies, Vec<Error>> {
    let mut program = lower::lower(signature)?;

    let (mut second_split, mut second_joint) = (None, None);
    let is_of_trait = matches!(signature.home.site, Site::TraitImpl(..));
    if options.hessian {
        // The options that insist on a schedule are about the other forms.
        let (mut curved, options) =
            (program.clone(), &Options { split: None, parallel_directions: None, ..options.clone() });
        adjoint::keep_first_order(&mut program);
        passes::prepare(&mut curved, options);
        second_split = Some(scheduled_adjoint(&curved, Sweeps::Split, options).0);
        if signature.has_flat_outputs() && signature.has_gradient() && !is_of_trait {
            second_joint = second_order_joint(signature, &curved, options);
        }
    }

    let options = &Options { hessian: false, ..options.clone() };
    passes::prepare(&mut program, options);
    let plans = if options.plans { adjoint::report(&program, options) } else { String::new() };
    let mut outcomes = Vec::new();
    let tangent = options.tangent.then(|| {
        let mut program = without_seeds(&program);
        if !options.plain {
            passes::hoist_task_invariants(&mut program);
        }
        outcomes.push(schedule::schedule(&mut program, options, true).errors(options));
        program
    });
    let mut adjoint = |sweeps| {
        let (adjoint, errors) = scheduled_adjoint(&program, sweeps, options);
        outcomes.push(errors);
        adjoint
    };
    let split = options.adjoint.then(|| adjoint(Sweeps::Split));
    // The methods of a trait are mostly called by other annotated code, and a second adjoint takes time to compile.
    let has_tasks = program.body.any(&|stmt| matches!(stmt.op, Op::Parallel { .. }));
    let joint = (options.adjoint
        && has_loops(&program)
        && signature.has_flat_outputs()
        && (!is_of_trait || has_tasks && !options.may_have_effects()))
    .then(|| adjoint(Sweeps::Joint));
    // The last is the one that the public adjoint runs, if there is one.
    let mut errors = outcomes.pop().unwrap_or_default();
    let adjoints = [&split, &joint, &second_split, &second_joint].into_iter().flatten();
    errors.extend(
        tangent
            .iter()
            .map(|program| (program, None))
            .chain(adjoints.map(|Adjoint { program, seed }| (program, Some(*seed))))
            .find_map(|(program, seed)| internal_error(program, seed, signature)),
    );
    if errors.is_empty() {
        Ok(Bodies { tangent, split, joint, second_split, second_joint, plans })
    } else {
        Err(errors)
    }
}

fn without_seeds(program: &Program) -> Program {
    let mut program = program.clone();
    program.body.stmts.retain(|stmt| !matches!(stmt.op, Op::Plain(_, _, Shape::Seeds)));
    program
}

fn has_loops(program: &Program) -> bool {
    program.body.any(&|stmt| matches!(stmt.op, Op::Loop { .. } | Op::Forever | Op::Parallel { .. } | Op::Versions(_)))
}

/// What `hessian_vector` runs, if there are loops. It is in planes if it can be, which no call may remain for.
fn second_order_joint(signature: &Signature, program: &Program, options: &Options) -> Option<Adjoint> {
    let without_calls = || {
        program.body.any(&|stmt| matches!(stmt.op, Op::Call(_))).then_some(())?;
        let options = &Options { inlines_freely: true, ..options.clone() };
        let mut program = lower::lower(&signature.with_options(options)).ok()?;
        passes::prepare(&mut program, options);
        adjoint::in_planes(&program)
    };
    let planes = adjoint::in_planes(program).or_else(without_calls);
    let options = &Options { hessian: planes.is_none(), ..options.clone() };
    let program = planes.as_ref().unwrap_or(program);
    has_loops(program).then(|| scheduled_adjoint(program, Sweeps::Joint, options).0)
}

/// Also returns the errors of the options that insist on a schedule which it lacks.
fn scheduled_adjoint(program: &Program, sweeps: Sweeps, options: &Options) -> (Adjoint, Vec<Error>) {
    let mut adjoint = adjoint::adjoint(
        if sweeps == Sweeps::Joint { program.clone() } else { without_seeds(program) },
        sweeps,
        options,
    );
    let errors = schedule::schedule(&mut adjoint.program, options, false).errors(options);
    (adjoint, errors)
}

fn internal_error(program: &Program, seed: Option<Var>, signature: &Signature) -> Option<Error> {
    let given: Vec<_> = program
        .parameters
        .iter()
        .flat_map(|parameter| [Some(parameter.primal), parameter.twin])
        .chain([seed])
        .flatten()
        .collect();
    let fault = ir::verify(&program.vars, &program.body, &given).err()?;
    Some(Error::new(
        signature.function.sig.ident.span(),
        format!(
            "rayon-ad could not differentiate this function, through a fault of its own: {fault}\nplease report it"
        ),
    ))
}
