//! The directions that derivatives are checked along.

use std::collections::BTreeMap;

use super::subject::Subject;

/// A parameter with more floats than this is probed in groups.
const MOST_SINGLES: usize = 128;
/// So is one whose floats, times the floats that each call copies, are more than this.
const MOST_COPIED: usize = 200_000;
/// The binary orders of magnitude that a group spans, unless that makes too many groups.
const GROUP_SPAN: f64 = 10.0;
const MOST_GROUPS: f64 = 6.0;

/// An entry of a sparse vector.
#[derive(Clone, Copy)]
pub struct Element {
    pub index: usize,
    pub weight: f64,
}

/// A direction among the inputs of one parameter. No weight is larger than 1.
#[derive(Clone)]
pub struct Probe {
    pub parameter: &'static str,
    pub elements: Vec<Element>,
    /// The largest absolute value among those inputs.
    pub magnitude: f64,
    /// The distance over which the function is first supposed to change.
    pub scale: f64,
    /// The machine epsilon of the inputs.
    pub epsilon: f64,
}

impl Probe {
    /// The scales to take steps at, in order. A small input may be added to large ones, and then
    /// steps of its own size are lost in rounding.
    pub fn scales(&self) -> impl Iterator<Item = f64> + use<> {
        let is_ordinary = self.scale >= 0.25 && (self.magnitude > 0.0 || self.scale <= 4.0);
        std::iter::once(self.scale).chain((!is_ordinary).then_some(1.0))
    }

    /// The machine epsilon of a derivative of `output` along this probe.
    pub fn epsilon_with(&self, subject: &Subject, output: usize) -> f64 {
        self.epsilon.max(subject.outputs.epsilons[output])
    }

    /// The point one `step` along the probe.
    pub fn moved(&self, subject: &Subject, step: f64) -> Vec<f64> {
        let mut point = subject.point.clone();
        for element in &self.elements {
            point[element.index] += step * element.weight;
        }
        point
    }

    /// The same direction, among some of its inputs.
    pub fn part(&self, elements: &[Element]) -> Self {
        Self { elements: elements.to_vec(), ..*self }
    }

    /// The name of the only input, or else of the parameter.
    pub fn label(&self, subject: &Subject) -> String {
        match self.elements[..] {
            [only] => subject.inputs.label(only.index),
            _ => self.parameter.to_owned(),
        }
    }
}

/// Probes that between them move every finite input.
pub fn cover(subject: &Subject) -> Vec<Probe> {
    let copied_per_call = subject.point.len() + subject.values.len();
    let mut probes = Vec::new();
    for parameter in &subject.inputs.parameters {
        let floats = parameter.floats.clone();
        let inputs: Vec<usize> = floats.filter(|&it| subject.point[it].is_finite()).collect();
        let groups = if inputs.len() <= MOST_SINGLES.min(MOST_COPIED / copied_per_call.max(1)) {
            inputs.iter().map(|&input| vec![input]).collect()
        } else {
            group_by_magnitude(subject, &inputs)
        };
        let largest = magnitude(subject, &inputs);
        let scale_of_zeros = if largest > 0.0 { largest } else { 1.0 };
        for group in groups {
            probes.push(along(subject, parameter.name, &group, scale_of_zeros));
        }
    }
    probes
}

/// The probe that moves only `input`, which is one of those that `group` moves.
pub fn single(subject: &Subject, group: &Probe, input: usize) -> Probe {
    along(subject, group.parameter, &[input], group.scale)
}

/// Moves each input in proportion to its size and away from zero. Then no step changes a sign, and
/// an error that all the inputs share adds up where random signs would cancel it.
fn along(subject: &Subject, parameter: &'static str, inputs: &[usize], scale_of_zeros: f64) -> Probe {
    let magnitude = magnitude(subject, inputs);
    let mut random = subject.random();
    let element = |&index: &usize| {
        let weight = match inputs {
            [_] => 1.0,
            _ if magnitude == 0.0 => random.weight(),
            _ => random.weight() * subject.point[index] / magnitude,
        };
        Element { index, weight }
    };
    Probe {
        parameter,
        elements: inputs.iter().map(element).collect(),
        magnitude,
        scale: if magnitude > 0.0 { magnitude } else { scale_of_zeros },
        epsilon: subject.inputs.epsilons[inputs[0]],
    }
}

/// Sorts inputs into groups that one step size suits: of one type, and zero or of similar size.
fn group_by_magnitude(subject: &Subject, inputs: &[usize]) -> Vec<Vec<usize>> {
    let top = magnitude(subject, inputs).log2();
    let depth = |input: usize| {
        let size = subject.point[input].abs();
        (size > 0.0).then(|| top - size.log2())
    };
    let deepest = inputs.iter().filter_map(|&it| depth(it)).fold(0.0, f64::max);
    let span = GROUP_SPAN.max(deepest / MOST_GROUPS);
    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    for &input in inputs {
        let band = depth(input).map(|depth| (depth / span) as usize);
        let float_type = subject.inputs.epsilons[input].to_bits();
        groups.entry((float_type, band)).or_default().push(input);
    }
    groups.into_values().collect()
}

fn magnitude(subject: &Subject, inputs: &[usize]) -> f64 {
    let sizes = inputs.iter().map(|&input| subject.point[input].abs());
    sizes.fold(0.0, f64::max)
}
