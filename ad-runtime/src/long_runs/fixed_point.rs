//! `#[fixed_point]`: the derivative of the state that a loop converges to.
//!
//! Let `G` be a step that takes no exit, and `H` one that takes the exit which the loop did. Once the
//! loop has ended, `G` is linearised where it ended, and that linear map is iterated until the
//! derivatives settle. `H` then leads from the start of a step to the loop's result.
//!
//! `G` always runs twice at a time, so that buffers which a step exchanges come back to their places.
//! What it never changes, such as a boundary value, keeps its derivative, which so reaches the value
//! from before the loop. An adjoint that stays on anything else shows that the result depends on the
//! path to it, which is not kept, and is reported.

use std::cell::RefCell;

use super::cells::Cells;
use super::fates::{Fate, History, all, largest};
use super::settling::{Scale, Settling};
use super::stepper::{Back, State, Stepper};
use super::variables::{Exit, Step, Variables};
use crate::context::{Context, Erased};
use crate::custom::later;
use crate::custom::rule::Surroundings;
use crate::directions::Directions;
use crate::mode::{Adjoint, Mode, Tangent};
use crate::twin::Passive;

/// What is known of a fixed-point loop before it runs.
pub struct Convergence {
    /// The file, the line and the column of its attribute.
    pub position: &'static str,
    /// The relative error that is allowed in the derivatives.
    pub tolerance: Option<f64>,
    /// The most steps that the derivatives may take.
    pub max_iterations: Option<usize>,
    /// The most steps that the loop runs.
    pub length: Option<usize>,
    /// Whether it has a `break`.
    pub may_leave: bool,
}

const MAX_ITERATIONS: usize = 100_000;
/// How many rounding errors an adjoint may gather over all its iterations.
const GATHERED_ROUNDINGS: f64 = 1e3;

/// The rounding error of each precision, and its default tolerance.
const DOUBLE: (f64, f64) = (f64::EPSILON, 1e-10);
const SINGLE: (f64, f64) = (f32::EPSILON as f64, 1e-5);

/// A loop that has converged.
struct Solution<M, B> {
    stepper: Stepper<M, B>,
    /// The state that `G` is linearised at, and the number of the step.
    anchor: State,
    index: usize,
    /// The exit that `H` takes, unless the loop ran out of items.
    exit: Option<Exit>,
    /// The floats of the result, and those of the anchor.
    result: Vec<Fate>,
    anchored: Vec<Fate>,
    /// How many floats `H` gives.
    limit_len: usize,
    epsilon: f64,
    tolerance: f64,
    max_iterations: usize,
}

impl<M: Mode, B> Solution<M, B> {
    /// Runs the loop, shows `at_end` its result, and checks that it is a fixed point. The stepper is
    /// left a few steps further on.
    fn find(mut stepper: Stepper<M, B>, plan: &Convergence, at_end: &mut dyn FnMut(&mut Stepper<M, B>)) -> Self {
        let (location, entry) = (stepper.location, stepper.floats());
        let (mut steps, mut early, mut exit) = (0, None, None);
        while exit.is_none() && plan.length != Some(steps) {
            exit = Self::advance(&mut stepper, steps, Exit::Free);
            early.get_or_insert_with(|| stepper.floats());
            // A step that found no item has not run.
            steps += usize::from(exit != Some(Exit::Free));
        }
        let exit = exit.filter(|&exit| exit != Exit::Free);
        assert!(
            exit.is_some() || steps > 0 && !plan.may_leave,
            "the fixed-point loop at {location} did not converge: it ran out after {steps} iterations"
        );
        let (index, result, mut cells) = (steps - 1, stepper.floats(), Cells::default());
        stepper.list(&mut cells);
        at_end(&mut stepper);
        let (epsilon, tolerance) = if cells.0.iter().any(|run| run.is_f32()) { SINGLE } else { DOUBLE };
        let tolerance = plan.tolerance.unwrap_or(tolerance);
        assert!(tolerance > 0.0 && tolerance < 1.0, "the tolerance of the loop at {location} must be between 0 and 1");

        let mut anchor = None;
        let beyond = [false, true, false].map(|is_anchor| {
            Self::advance(&mut stepper, index, Exit::Never);
            anchor = anchor.take().or_else(|| is_anchor.then(|| stepper.snapshot(None)));
            stepper.floats()
        });
        let (anchor, early) = anchor.zip(early).expect("those steps have run");
        let history = History { entry, early, result, beyond, slack: tolerance.sqrt(), epsilon };
        let anchored = history.of_fixed_point(location, steps);

        let limit = if let Some(exit) = exit {
            stepper.restore(&anchor);
            stepper.renew();
            stepper.run(index, exit);
            stepper.floats()
        } else {
            history.fixed().clone()
        };
        let (result, max_iterations) = (history.of_result(&limit), plan.max_iterations.unwrap_or(MAX_ITERATIONS));
        Self {
            stepper,
            anchor,
            index,
            exit,
            result,
            anchored,
            limit_len: all(&limit).count(),
            epsilon,
            tolerance,
            max_iterations,
        }
    }

    /// Runs a step that will not be reversed. Tangents go along.
    fn advance(stepper: &mut Stepper<M, B>, index: usize, exit: Exit) -> Option<Exit> {
        if !M::TANGENT {
            stepper.renew();
        }
        stepper.run(index, exit).0
    }

    /// Puts the state at the anchor, and lists its new cells.
    fn start(&mut self, cells: &mut Cells) {
        self.stepper.restore(&self.anchor);
        self.stepper.renew();
        self.stepper.list(cells);
    }

    /// Applies `twice` to `derivatives` until they settle.
    fn iterate(
        &mut self,
        what: &str,
        scale: Scale,
        derivatives: &mut Vec<f64>,
        mut twice: impl FnMut(&mut Self, &[f64], &mut Vec<f64>),
    ) {
        let (location, mut next) = (self.stepper.location, Vec::new());
        let mut settling = Settling::new(M::Directions::COUNT, scale, self.tolerance, self.epsilon);
        for _ in 0..self.max_iterations.div_ceil(2) {
            twice(self, derivatives, &mut next);
            std::mem::swap(derivatives, &mut next);
            match settling.has_settled(&next, derivatives) {
                Some(true) => return,
                Some(false) => {}
                None => panic!(
                    "the {what} of the fixed-point loop at {location} did not converge: it became infinite or NaN, \
                     so the iteration does not contract there"
                ),
            }
        }
        panic!(
            "the {what} of the fixed-point loop at {location} did not converge in {} iterations: \
             raise its `max_iterations` or its `tolerance`",
            self.max_iterations
        );
    }
}

/// The derivatives of the float at `position`.
fn lanes<D: Directions>(position: usize) -> std::ops::Range<usize> {
    position * D::COUNT..(position + 1) * D::COUNT
}

/// The tangent of a fixed-point loop.
pub fn fixed_point_tangent<D: Directions, List>(
    variables: Variables<Tangent<D>, List>,
    plan: Convergence,
    step: impl Step<Tangent<D>, List, ()>,
    cx: &mut Context<Tangent<D>>,
) -> ((), Passive, ()) {
    (
        (),
        Passive,
        tangent(
            Stepper::new(variables, step, plan.position, Surroundings::of_loop(cx).with_fixed_point(plan.position)),
            &plan,
            cx,
        ),
    )
}

fn tangent<D: Directions>(mut stepper: Stepper<Tangent<D>, ()>, plan: &Convergence, cx: &mut Context<Tangent<D>>) {
    let (mut cells, mut exit, mut tangents) = (Cells::default(), Cells::default(), Vec::new());
    stepper.users_cells().read(&mut tangents);
    stepper.renew();
    stepper.list(&mut cells);
    cells.write(&tangents);
    let mut solution = Solution::find(stepper, plan, &mut |stepper| {
        stepper.list(&mut cells);
        cells.read(&mut tangents);
        exit = stepper.write_back(cx);
    });

    // The tangents that came along are the first guess, and stand for any float that has not converged.
    let mut limit = vec![0.0; solution.anchored.len() * D::COUNT];
    for (position, fate) in solution.result.iter().enumerate() {
        if let Some(limit) = fate.converged.and_then(|at| limit.get_mut(lanes::<D>(at))) {
            limit.copy_from_slice(&tangents[lanes::<D>(position)]);
        }
    }
    let mut apply = |solution: &mut Solution<_, _>, exits: &[Exit], old: &[f64], new: &mut Vec<f64>| {
        solution.start(&mut cells);
        cells.write(old);
        exits.iter().for_each(|&exit| _ = solution.stepper.run(solution.index, exit));
        solution.stepper.list(&mut cells);
        cells.read(new);
    };
    solution.iterate("tangent", Scale::Derivatives, &mut limit, |solution, old, new| {
        apply(solution, &[Exit::Never; 2], old, new);
    });
    if let Some(taken) = solution.exit {
        apply(&mut solution, &[taken], &limit.clone(), &mut limit);
    }
    for (position, fate) in solution.result.iter().enumerate() {
        fate.converged.inspect(|&at| tangents[lanes::<D>(position)].copy_from_slice(&limit[lanes::<D>(at)]));
    }
    exit.write(&tangents);
}

/// The forward sweep of a fixed-point loop.
pub fn fixed_point_adjoint<D: Directions, List>(
    variables: Variables<Adjoint<D>, List>,
    plan: Convergence,
    step: impl Step<Adjoint<D>, List, Back<D>>,
    cx: &mut Context<Adjoint<D>>,
) -> ((), Passive, Erased<Adjoint<D>, (), ()>) {
    (
        (),
        Passive,
        forward(
            Stepper::new(variables, step, plan.position, Surroundings::of_loop(cx).with_fixed_point(plan.position)),
            &plan,
            cx,
        ),
    )
}

fn forward<D: Directions>(
    mut stepper: Stepper<Adjoint<D>, Back<D>>,
    plan: &Convergence,
    cx: &mut Context<Adjoint<D>>,
) -> Erased<Adjoint<D>, (), ()> {
    let (entry, floats, mut exit) = (stepper.users_cells(), all(&stepper.floats()).count(), Cells::default());
    let solution = RefCell::new(Solution::find(stepper, plan, &mut |stepper| exit = stepper.write_back(cx)));
    later(cx, move |cx, ()| {
        let (solution, mut seeds) = (&mut *solution.borrow_mut(), Vec::new());
        let mut adjoints = vec![0.0; floats * D::COUNT];
        solution.stepper.require_constants();
        exit.take(&mut seeds);
        solution.reverse(&seeds, &mut adjoints);
        entry.add(cx, &adjoints);
        solution.stepper.finish(cx);
    })
}

impl<D: Directions> Solution<Adjoint<D>, Back<D>> {
    /// The transpose of steps from the anchor that take these `exits`.
    fn pull<const N: usize>(&mut self, exits: [Exit; N], seeds: &[f64], adjoints: &mut Vec<f64>) {
        let [mut start, mut end] = <[Cells; 2]>::default();
        self.start(&mut start);
        let backs = exits.map(|exit| self.stepper.run(self.index, exit).1);
        self.stepper.list(&mut end);
        end.write(seeds);
        backs.into_iter().rev().for_each(|back| self.stepper.pull(back));
        start.read(adjoints);
    }

    /// Turns the `seeds` of the result into the adjoints of the state on `entry`, and of the constants.
    fn reverse(&mut self, seeds: &[f64], entry: &mut [f64]) {
        let location = self.stepper.location;
        let mut hand_back = |at: usize, adjoints: &[f64]| {
            entry[lanes::<D>(at)].iter_mut().zip(adjoints).for_each(|(sum, term)| *sum += term);
        };
        let mut adjoints = vec![0.0; self.limit_len * D::COUNT];
        for (fate, seeds) in self.result.iter().zip(seeds.chunks_exact(D::COUNT)) {
            match (fate.converged, fate.unchanged) {
                (Some(at), _) => adjoints[lanes::<D>(at)].copy_from_slice(seeds),
                (None, Some(at)) => hand_back(at, seeds),
                (None, None) => assert!(
                    seeds.iter().all(|&seed| seed == 0.0),
                    "the fixed-point loop at {location} did not converge in `{}`, which the result depends on",
                    fate.name
                ),
            }
        }
        if let Some(exit) = self.exit {
            self.pull([exit], &adjoints.clone(), &mut adjoints);
        }

        let (slack, negligible) = (self.tolerance.sqrt(), self.tolerance.sqrt().min(1e3 * self.tolerance));
        let (mut peaks, mut previous) = (vec![0.0_f64; self.anchored.len() * D::COUNT], Vec::new());
        self.iterate("adjoint", Scale::Changes, &mut adjoints, |this, old, new| {
            peaks.iter_mut().zip(old).for_each(|(peak, own)| *peak = peak.max(own.abs()));
            old.clone_into(&mut previous);
            this.pull([Exit::Never; 2], old, new);
        });
        let moved = || self.anchored.iter().enumerate().filter(|(_, fate)| fate.unchanged.is_none());
        let highest: Vec<_> =
            (0..D::COUNT).map(|lane| largest(moved().map(|(at, _)| peaks[at * D::COUNT + lane]))).collect();
        // An adjoint that has neither faded nor is still changing has come to stay, whatever its units. But so has the
        // rounding that a singular system collects.
        let staying = Vec::from_iter(adjoints.iter().zip(&previous).enumerate().map(|(k, (&own, previous))| {
            let faded = (negligible * peaks[k]).max(GATHERED_ROUNDINGS * self.epsilon * highest[k % D::COUNT]);
            if own.abs() > faded && (own - previous).abs() <= slack * own.abs() { own } else { 0.0 }
        }));
        for (at, fate) in moved() {
            assert!(
                lanes::<D>(at).zip(&highest).all(|(k, top)| staying[k] == 0.0 && adjoints[k].abs() <= negligible * top),
                "`{}` is no fixed point of the loop at {location}, since it depends on where the iteration \
                 starts or on the way that it takes: mark the loop `#[checkpoint(..)]` instead",
                fate.name
            );
        }
        for (fate, own) in self.anchored.iter().zip(adjoints.chunks_exact(D::COUNT)) {
            fate.unchanged.inspect(|&at| hand_back(at, own));
        }
        self.require_no_drift(&staying, negligible);
    }

    /// A sum whose terms are all zero has not changed, but its derivative grows with every step. The adjoint that is
    /// `staying` on a true constant gives the others nothing.
    fn require_no_drift(&mut self, staying: &[f64], negligible: f64) {
        let before = self.stepper.constants_adjoints();
        self.pull([Exit::Never; 2], staying, &mut Vec::new());
        let after = self.stepper.constants_adjoints();
        let is_steady = |lane: usize| {
            let pairs = || before.iter().zip(&after).skip(lane).step_by(D::COUNT);
            let sizes = pairs().map(|(_, &after)| after).chain(staying.iter().copied().skip(lane).step_by(D::COUNT));
            let rounding = 64.0 * self.epsilon * largest(sizes);
            !pairs().any(|(before, after)| (after - before).abs() > rounding.max(negligible * after.abs()))
        };
        assert!(
            (0..D::COUNT).all(is_steady),
            "the adjoint of the fixed-point loop at {} did not converge: it grows with every iteration",
            self.stepper.location
        );
    }
}
