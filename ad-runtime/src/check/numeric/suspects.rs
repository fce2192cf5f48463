//! Finds the outputs whose derivatives along a probe a form may have wrong.

use approx::abs_diff_eq;

use super::ladder::Estimate;
use super::probes::{Element, Probe};
use super::subject::{FlatForm, Product, Subject};

/// How many outputs are followed up, for each form and probe.
const MOST_TANGENT_SUSPECTS: usize = 8;
/// Fewer, since each takes a bisection to find.
const MOST_ADJOINT_SUSPECTS: usize = 3;
/// The smallest seed, relative to the largest. Much less would underflow in `f32`.
const SMALLEST_SEED: f64 = 1e-20;

/// The derivative of one output along a probe, as a form should give it.
#[derive(Clone, Copy)]
pub struct Expectation {
    output: usize,
    slope: f64,
    allowed: f64,
}

impl Expectation {
    /// `None` if the estimate says nothing.
    pub fn new(subject: &Subject, probe: &Probe, output: usize, it: Estimate) -> Option<Self> {
        let allowed = it.error + tolerance_of_sum(subject, probe, output) * it.slope.abs();
        allowed.is_finite().then_some(Self { output, slope: it.slope, allowed })
    }
}

/// The relative error to accept in a sum over `probe`, if an error in one term is still to show.
pub fn tolerance_of_sum(subject: &Subject, probe: &Probe, output: usize) -> f64 {
    let epsilon = probe.epsilon_with(subject, output);
    (subject.tolerance(epsilon) / probe.elements.len() as f64).max(16.0 * epsilon)
}

/// An output, and the lane of the form in which its derivative looks wrong.
#[derive(Clone, Copy)]
pub struct Suspect {
    pub output: usize,
    pub lane: usize,
}

/// The outputs at which a tangent is furthest from what is expected, the worst first.
pub fn of_tangent(tangents: &Product, lanes: usize, expected: &[Expectation]) -> Vec<Suspect> {
    let mut suspects = Vec::new();
    for it in expected {
        let found = |lane| tangents.get(it.output, lane);
        let is_off = |&lane: &usize| !abs_diff_eq!(found(lane), it.slope, epsilon = it.allowed);
        if let Some(lane) = (0..lanes).find(is_off) {
            let excess = ((found(lane) - it.slope) / it.allowed).abs();
            let output = it.output;
            suspects.push((excess, Suspect { output, lane }));
        }
    }
    suspects.sort_by(|a, b| b.0.total_cmp(&a.0));
    let worst = suspects.into_iter().take(MOST_TANGENT_SUSPECTS);
    worst.map(|(_, suspect)| suspect).collect()
}

/// The outputs that break the dot-product identity `seed · expected = adjoint(seed) · probe`.
pub fn of_adjoint(subject: &Subject, form: &FlatForm, probe: &Probe, expected: &[Expectation]) -> Vec<Suspect> {
    let adjoint_of = |terms: &[Term]| {
        let seed: Vec<Element> = terms.iter().map(|term| term.seed).collect();
        subject.apply(form, subject.as_given(), &seed)
    };
    let difference = |adjoints: &Product, terms: &[Term], lane| {
        let expected: f64 = terms.iter().map(|term| term.expected).sum();
        adjoints.dot(&probe.elements, lane) - expected
    };

    let mut terms = balanced_terms(subject, expected);
    let mut suspects = Vec::new();
    while !terms.is_empty() && suspects.len() < MOST_ADJOINT_SUSPECTS {
        let adjoints = adjoint_of(&terms);
        // The seeds have random signs, so the errors add in quadrature.
        let allowed = terms.iter().map(|term| term.allowed).fold(0.0, f64::hypot);
        let mut differences = (0..form.lanes).map(|it| (it, difference(&adjoints, &terms, it)));
        let Some((lane, whole)) =
            differences.find(|(_, difference)| !abs_diff_eq!(*difference, 0.0, epsilon = allowed))
        else {
            break;
        };
        let worst = bisect(&terms, whole, |part| difference(&adjoint_of(part), part, lane));
        let output = terms.swap_remove(worst).seed.index;
        suspects.push(Suspect { output, lane });
    }
    suspects
}

/// One output's part in the dot product.
struct Term {
    seed: Element,
    expected: f64,
    allowed: f64,
}

/// Seeds each output in inverse proportion to its allowed error, so that none drowns another.
fn balanced_terms(subject: &Subject, expected: &[Expectation]) -> Vec<Term> {
    let errors = || expected.iter().map(|it| it.allowed).filter(|it| *it > 0.0);
    let smallest = errors().reduce(f64::min).unwrap_or(1.0);
    let unit = smallest.max(SMALLEST_SEED * errors().fold(0.0, f64::max));
    let mut random = subject.random();
    let term = |it: &Expectation| {
        let weight = random.signed_weight() * unit / it.allowed.max(unit);
        let index = it.output;
        Term { seed: Element { index, weight }, expected: weight * it.slope, allowed: weight.abs() * it.allowed }
    };
    expected.iter().map(term).collect()
}

/// The index of an item with a large share of `whole`, which is the sum of `measure` over them all.
pub fn bisect<T>(items: &[T], mut whole: f64, measure: impl Fn(&[T]) -> f64) -> usize {
    let mut range = 0..items.len();
    while range.len() > 1 {
        let middle = range.start.midpoint(range.end);
        let first_half = measure(&items[range.start..middle]);
        let second_half = whole - first_half;
        (range, whole) = if !first_half.is_finite() || first_half.abs() >= second_half.abs() {
            (range.start..middle, first_half)
        } else {
            (middle..range.end, second_half)
        };
    }
    range.start
}
