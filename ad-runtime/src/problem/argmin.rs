//! A [`Problem`] as argmin takes it. The parameter is a `Vec<f64>` of the inputs.

mod algebra;

use std::sync::{Mutex, OnceLock, PoisonError};

use argmin::core::{CostFunction, Error, Executor, Gradient, Hessian, IterState, Jacobian, Operator, Solver};

use super::flat::{self, Survey};
use super::sweeps::{Sweeps, UNSEEDED};
use super::{Forms, HasHessian, Matrix, Mode, Problem};
use crate::directions::One;
use crate::shadow::Differentiable;

/// What a problem keeps from one evaluation to the next.
pub(super) struct Memory<F: Forms> {
    /// It is kept if the outputs have one shape at every point.
    survey: OnceLock<Survey<F::Result>>,
    /// Solvers ask for the cost and the gradient at a point one after the other, and one adjoint gives both.
    latest: Mutex<Option<Evaluation>>,
}

impl<F: Forms> Default for Memory<F> {
    fn default() -> Self {
        Self { survey: OnceLock::new(), latest: Mutex::default() }
    }
}

struct Evaluation {
    point: Vec<f64>,
    cost: f64,
    gradient: Vec<f64>,
}

type State<G, J, H, R> = IterState<Vec<f64>, G, J, H, R, f64>;

impl<F: Forms<Result: Send + Sync> + Sync> Problem<F> {
    /// An executor for `solver` that starts at [`point`](Self::point).
    pub fn executor<'p, S, G, J, H, R>(&'p self, solver: S) -> Executor<&'p Self, S, State<G, J, H, R>>
    where
        S: Solver<&'p Self, State<G, J, H, R>>,
    {
        Executor::new(self, solver).configure(|state| state.param(self.point()))
    }

    /// Gives `work` all the floats of the arguments at `point`, and the shape that the outputs have there.
    fn at<T>(
        &self,
        point: &[f64],
        work: impl FnOnce(&[f64], &Survey<F::Result>) -> Result<T, String>,
    ) -> Result<T, Error> {
        let outcome = || {
            if let Some(survey) = self.memory.survey.get() {
                return work(&self.with_the_rest(&survey.inputs, point)?, survey);
            }
            let floats = self.with_the_rest(&self.inputs()?, point)?;
            let survey = self.survey(&floats)?;
            let is_fixed = F::Result::FIXED_SHAPE && survey.inputs.output_lengths.is_empty();
            if is_fixed { work(&floats, self.memory.survey.get_or_init(|| survey)) } else { work(&floats, &survey) }
        };
        outcome().map_err(Error::msg)
    }

    /// The scalar adjoint, so that a program which only minimises compiles no other form.
    fn adjoints<'s>(&'s self, floats: &'s [f64], survey: &'s Survey<F::Result>) -> Sweeps<'s> {
        survey.sweeps(Mode::Reverse, 1, |block| {
            flat::adjoint::<F, One>(&self.forms, floats, &survey.result, block, F::adjoint)
        })
    }

    fn tangents<'s>(&'s self, floats: &'s [f64], survey: &'s Survey<F::Result>) -> Sweeps<'s> {
        survey.sweeps(Mode::Forward, 1, |block| flat::tangent::<F, One>(&self.forms, floats, block, F::tangent))
    }

    fn evaluate(&self, point: &[f64]) -> Result<Evaluation, Error> {
        self.at(point, |floats, survey| {
            let count = survey.outputs.len();
            if count != 1 {
                return Err(format!("a cost is one float, but the function has {count} outputs here"));
            }
            let (values, gradient) = match self.choose(survey, || Mode::Reverse) {
                Mode::Reverse => {
                    let reading = self.adjoints(floats, survey).single(&[0]);
                    (reading.values, reading.derivatives)
                }
                Mode::Forward => {
                    let (values, jacobian) = self.tangents(floats, survey).dense(Mode::Forward);
                    (values, jacobian.into_vec())
                }
            };
            Ok(Evaluation { point: point.to_vec(), cost: survey.outputs.gather(values, 1)[0], gradient })
        })
    }

    fn evaluated<T>(&self, point: &[f64], read: impl FnOnce(&Evaluation) -> T) -> Result<T, Error> {
        let latest = || self.memory.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let bits = |float: &f64| float.to_bits();
        if let Some(known) = latest().as_ref().filter(|known| known.point.iter().map(bits).eq(point.iter().map(bits))) {
            return Ok(read(known));
        }
        let evaluation = self.evaluate(point)?;
        Ok(read(latest().insert(evaluation)))
    }

    /// They come from a form with no seed, whose bits do not depend on the threads as the function's do.
    fn outputs_at(&self, point: &[f64]) -> Result<Vec<f64>, Error> {
        self.at(point, |floats, survey| {
            let sweeps = match self.choose(survey, || Mode::Forward) {
                Mode::Forward => self.tangents(floats, survey),
                Mode::Reverse => self.adjoints(floats, survey),
            };
            Ok(survey.outputs.gather(sweeps.single(&vec![UNSEEDED; sweeps.seeded.len()]).values, 1))
        })
    }
}

macro_rules! implement {
    ($($Problem:ty),*) => {$(
        impl<F: Forms<Result: Send + Sync> + Sync> CostFunction for $Problem {
            type Param = Vec<f64>;
            type Output = f64;

            fn cost(&self, point: &Vec<f64>) -> Result<f64, Error> {
                self.evaluated(point, |evaluation| evaluation.cost)
            }
        }

        impl<F: Forms<Result: Send + Sync> + Sync> Gradient for $Problem {
            type Param = Vec<f64>;
            type Gradient = Vec<f64>;

            fn gradient(&self, point: &Vec<f64>) -> Result<Vec<f64>, Error> {
                self.evaluated(point, |evaluation| evaluation.gradient.clone())
            }
        }

        impl<F: Forms<Result: Send + Sync, Order: HasHessian> + Sync> Hessian for $Problem {
            type Param = Vec<f64>;
            type Hessian = Matrix;

            fn hessian(&self, point: &Vec<f64>) -> Result<Matrix, Error> {
                self.at(point, |floats, _| self.dense_hessian(floats))
            }
        }

        impl<F: Forms<Result: Send + Sync> + Sync> Operator for $Problem {
            type Param = Vec<f64>;
            type Output = Vec<f64>;

            fn apply(&self, point: &Vec<f64>) -> Result<Vec<f64>, Error> {
                self.outputs_at(point)
            }
        }

        impl<F: Forms<Result: Send + Sync> + Sync> Jacobian for $Problem {
            type Param = Vec<f64>;
            type Jacobian = Matrix;

            fn jacobian(&self, point: &Vec<f64>) -> Result<Matrix, Error> {
                self.at(point, |floats, survey| Ok(self.dense(floats, survey).1))
            }
        }
    )*};
}

implement!(Problem<F>, &Problem<F>);
