//! The function and its forms, as maps between flat lists.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::probes::Element;
use super::random::Random;
use crate::check::DIRECTIONS;
use crate::check::flat::{Layout, Reading};

/// Each lane of a vector form gets the same seed times one of these. One call then tests every
/// lane, and lanes that are swapped or mixed come out with the wrong factor.
const LANE_GAINS: [f64; DIRECTIONS] = [1.0, -0.5, 4.0];

/// The choices that the user can make.
#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub tolerance: Option<f64>,
    pub seed: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Tangent,
    Adjoint,
}

pub struct Form<Run> {
    pub name: &'static str,
    pub mode: Mode,
    pub lanes: usize,
    pub run: Run,
}

pub type FlatForm<'a> = Form<Box<dyn Fn(&Call) -> Reading + 'a>>;

impl FlatForm<'_> {
    pub fn lane_name(&self, lane: usize) -> String {
        match self.lanes {
            1 => self.name.to_owned(),
            _ => format!("{}[{lane}]", self.name),
        }
    }
}

/// The arguments of one call of a form.
pub struct Call<'a> {
    pub point: &'a [f64],
    /// What the shadows of the parameters hold on entry.
    pub shadows: &'a [f64],
    pub value_b: &'a [f64],
    pub with_layout: bool,
}

/// Where to call a form, and what to multiply its seeds by.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub point: &'a [f64],
    pub gain: f64,
}

/// The function under test, at the user's arguments.
pub struct Subject<'a> {
    pub point: Vec<f64>,
    pub inputs: Layout,
    /// The `&mut` parameters on return, then the result.
    pub values: Vec<f64>,
    pub outputs: Layout,
    function: &'a dyn Fn(&[f64]) -> Vec<f64>,
    settings: Settings,
}

impl<'a> Subject<'a> {
    pub(in crate::check) fn new(
        inputs: Reading,
        outputs: Reading,
        function: &'a dyn Fn(&[f64]) -> Vec<f64>,
        settings: Settings,
    ) -> Self {
        Self {
            point: inputs.values,
            inputs: inputs.layout,
            values: outputs.values,
            outputs: outputs.layout,
            function,
            settings,
        }
    }

    pub fn random(&self) -> Random {
        Random(self.settings.seed)
    }

    /// The relative error to accept where floats have this machine epsilon.
    pub fn tolerance(&self, epsilon: f64) -> f64 {
        self.settings.tolerance.unwrap_or(4.0 * epsilon.sqrt())
    }

    /// The trial that changes nothing.
    pub fn as_given(&self) -> Trial<'_> {
        Trial { point: &self.point, gain: 1.0 }
    }

    /// The outputs at `point`. They are NaN if it is outside the function's domain, which shows
    /// as a panic or as outputs of another shape.
    pub fn evaluate(&self, point: &[f64]) -> Vec<f64> {
        unless_it_panics(|| (self.function)(point))
            .filter(|values| values.len() == self.values.len())
            .unwrap_or_else(|| vec![f64::NAN; self.values.len()])
    }

    /// The values that a form's seeds belong to, and the layout of those its answers belong to.
    pub(super) fn ends(&self, form: &FlatForm) -> (&[f64], &Layout) {
        match form.mode {
            Mode::Tangent => (&self.point, &self.outputs),
            Mode::Adjoint => (&self.values, &self.inputs),
        }
    }

    /// Calls `form` with a seed in each lane of each input (tangent) or output (adjoint).
    ///
    /// The adjoints of the parameters that are only inputs start from `start`, or from zero.
    pub(super) fn call(
        &self,
        form: &FlatForm,
        point: &[f64],
        seeds: &[f64],
        start: Option<&[f64]>,
        with_layout: bool,
    ) -> Reading {
        let mut call = Call { point, shadows: seeds, value_b: &[], with_layout };
        if form.mode == Mode::Tangent {
            return (form.run)(&call);
        }
        let mut shadows = start.map_or_else(|| vec![0.0; point.len() * form.lanes], Vec::from);
        let mut rest = seeds;
        for parameter in self.inputs.parameters.iter().filter(|it| it.is_output) {
            let floats = &parameter.floats;
            let (own, later) = rest.split_at(floats.len() * form.lanes);
            shadows[floats.start * form.lanes..floats.end * form.lanes].copy_from_slice(own);
            rest = later;
        }
        (call.shadows, call.value_b) = (&shadows, rest);
        (form.run)(&call)
    }

    /// Multiplies a sparse `seed` by the Jacobian (tangent) or its transpose (adjoint).
    pub fn apply(&self, form: &FlatForm, trial: Trial, seed: &[Element]) -> Product {
        let lanes = form.lanes;
        let gains = LANE_GAINS.map(|gain| gain * trial.gain);
        let mut seeds = vec![0.0; self.ends(form).0.len() * lanes];
        for element in seed {
            for lane in 0..lanes {
                seeds[element.index * lanes + lane] = element.weight * gains[lane];
            }
        }
        let reading = self.call(form, trial.point, &seeds, None, false);
        Product { derivatives: reading.derivatives, lanes, gains }
    }
}

/// Runs the user's code at a point that the check chose, which it may rightly refuse.
///
/// Every call has its own copy of the arguments, so a panic leaves nothing half changed.
pub fn unless_it_panics<T>(run: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(run)).ok()
}

/// The answer of [`Subject::apply`], once for each lane.
pub struct Product {
    derivatives: Vec<f64>,
    lanes: usize,
    gains: [f64; DIRECTIONS],
}

impl Product {
    /// NaN for an output that the form did not produce this time.
    pub fn get(&self, index: usize, lane: usize) -> f64 {
        match self.derivatives.get(index * self.lanes + lane) {
            Some(derivative) => derivative / self.gains[lane],
            None => f64::NAN,
        }
    }

    /// The dot product with a sparse vector.
    pub fn dot(&self, elements: &[Element], lane: usize) -> f64 {
        let terms = elements.iter();
        terms.map(|it| it.weight * self.get(it.index, lane)).sum()
    }
}
