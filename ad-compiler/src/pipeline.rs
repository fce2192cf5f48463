//! The order of the stages that turn one function into its differentiated programs.

use syn::Error;

use crate::adjoint::{self, Adjoint, Sweeps};
use crate::ir::{self, Op, Program, Var};
use crate::options::Options;
use crate::signature::Signature;
use crate::{lower, passes, schedule};

/// The differentiated code of one function.
pub(crate) struct Bodies {
    pub(crate) tangent: Option<Program>,
    /// The adjoint as a callee, whose reverse sweep runs later.
    pub(crate) split: Option<Adjoint>,
    /// The adjoint with both sweeps together, if that can be faster.
    pub(crate) joint: Option<Adjoint>,
    /// The text of `PLANS`.
    pub(crate) plans: String,
}

pub(crate) fn bodies(signature: &Signature, options: &Options) -> Result<Bodies, Vec<Error>> {
    let mut program = lower::lower(signature)?;
    passes::prepare(&mut program, options);
    let plans = if options.plans { adjoint::report(&program, options) } else { String::new() };
    let mut outcomes = Vec::new();
    let tangent = options.tangent.then(|| {
        let mut program = program.clone();
        if !options.plain {
            passes::hoist_task_invariants(&mut program);
        }
        outcomes.push(schedule::schedule(&mut program, options, true));
        program
    });
    let mut adjoint = |sweeps| {
        let mut adjoint = adjoint::adjoint(program.clone(), sweeps, options);
        outcomes.push(schedule::schedule(&mut adjoint.program, options, false));
        adjoint
    };
    let has_loops = program.body.any(&|stmt| matches!(stmt.op, Op::Loop { .. } | Op::Forever | Op::Parallel { .. }));
    let split = options.adjoint.then(|| adjoint(Sweeps::Split));
    let joint = (options.adjoint && has_loops && signature.has_flat_outputs()).then(|| adjoint(Sweeps::Joint));
    // The last is the one that the public adjoint runs, if there is one.
    let mut errors = outcomes.last().map(|outcome| outcome.errors(options)).unwrap_or_default();
    let adjoints = split.iter().chain(&joint).map(|Adjoint { program, seed }| (program, Some(*seed)));
    errors.extend(
        tangent
            .iter()
            .map(|program| (program, None))
            .chain(adjoints)
            .find_map(|(program, seed)| internal_error(program, seed, signature)),
    );
    if errors.is_empty() { Ok(Bodies { tangent, split, joint, plans }) } else { Err(errors) }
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
