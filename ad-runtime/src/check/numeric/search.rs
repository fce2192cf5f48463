//! Compares every form's derivatives along every probe, and traces a difference to one input.

use std::collections::VecDeque;

use super::differences;
use super::evidence::{self, Evidence};
use super::ladder::Estimate;
use super::noise::{Comparison, WIDE_REACH, first_real_difference};
use super::probes::{self, Element, Probe};
use super::subject::{FlatForm, Mode, Product, Subject, Trial};
use super::suspects::{self, Expectation, Suspect};
use crate::check::Failure;

/// An error bar above this fraction of the slope leaves a derivative undecided.
const BLURRED: f64 = 0.05;
/// How often a group is halved so that one undecided input does not hide the others.
const MOST_SPLITS: usize = 6;

/// Checks all the derivatives, and returns a note on each that could not be decided.
pub fn check(subject: &Subject, forms: &[FlatForm]) -> Result<Vec<String>, Failure> {
    let (outputs, not_finite): (Vec<usize>, Vec<usize>) =
        (0..subject.values.len()).partition(|&output| subject.values[output].is_finite());
    let mut notes = Vec::new();
    if !not_finite.is_empty() {
        let outputs = name_outputs(subject, &not_finite);
        notes.push(format!(
            "no derivative of {outputs} is checked: the value is not finite"
        ));
    }

    let mut pending = VecDeque::from(probes::cover(subject));
    let mut splits = 0;
    while let Some(probe) = pending.pop_front() {
        let undecided = check_along(subject, forms, &probe, &outputs)?;
        if undecided.is_empty() {
            continue;
        }
        let inputs = probe.elements.len();
        if inputs > outputs.len() && splits < MOST_SPLITS {
            splits += 1;
            let halves = probe.elements.chunks(inputs.div_ceil(2));
            pending.extend(halves.map(|half| match half {
                [only] => probes::single(subject, &probe, only.index),
                _ => probe.part(half),
            }));
        } else {
            notes.push(describe_undecided(subject, &probe, &undecided));
        }
    }
    Ok(notes)
}

/// Returns the outputs that finite differences leave undecided.
fn check_along(
    subject: &Subject,
    forms: &[FlatForm],
    probe: &Probe,
    outputs: &[usize],
) -> Result<Vec<usize>, Failure> {
    let tangents: Vec<Option<Product>> = (forms.iter())
        .map(|form| {
            let is_tangent = form.mode == Mode::Tangent;
            is_tangent.then(|| subject.apply(form, subject.as_given(), &probe.elements))
        })
        .collect();
    let suspects_against = |estimates: &mut dyn Iterator<Item = Estimate>| {
        let expected: Vec<Expectation> = (outputs.iter().zip(estimates))
            .filter_map(|(&output, it)| Expectation::new(subject, probe, output, it))
            .collect();
        let mut claims = Vec::new();
        for (form, tangents) in forms.iter().zip(&tangents) {
            let suspects = match tangents {
                Some(tangents) => suspects::of_tangent(tangents, form.lanes, &expected),
                None => suspects::of_adjoint(subject, form, probe, &expected),
            };
            claims.extend(suspects.into_iter().map(|it| Claim::new(subject, form, it)));
        }
        claims
    };

    let bests = differences::along(subject, probe, outputs);
    let mut estimates = bests
        .iter()
        .map(|it| it.map_or(Estimate::UNKNOWN, |it| it.estimate));
    let claims = suspects_against(&mut estimates);
    let suspected: Vec<usize> = claims.iter().map(|claim| claim.output).collect();
    for (claim, evidence) in claims
        .iter()
        .zip(evidence::gather(subject, probe, &suspected))
    {
        claim.judge_by_differences(probe, &evidence)?;
    }

    // Forms agree with each other far more closely than finite differences can show.
    let first_tangent = (forms.iter().zip(&tangents)).find_map(|(a, b)| Some((a, b.as_ref()?)));
    if let Some((tangent, product)) = first_tangent {
        let mut estimates = outputs.iter().map(|&output| Estimate {
            slope: product.get(output, 0),
            error: 0.0,
        });
        for claim in suspects_against(&mut estimates) {
            claim.judge_by_form(probe, tangent)?;
        }
    }

    let blurred = (outputs.iter().zip(bests))
        .filter(|(_, best)| best.is_none_or(|best| best.blur() > BLURRED));
    Ok(blurred.map(|(&output, _)| output).collect())
}

/// What one lane of one form says about the derivatives of one output.
struct Claim<'a> {
    subject: &'a Subject<'a>,
    form: &'a FlatForm<'a>,
    output: usize,
    lane: usize,
}

impl<'a> Claim<'a> {
    fn new(subject: &'a Subject, form: &'a FlatForm, Suspect { output, lane }: Suspect) -> Self {
        Self {
            subject,
            form,
            output,
            lane,
        }
    }

    fn slope(&self, trial: Trial, direction: &[Element]) -> f64 {
        let apply = |seed| self.subject.apply(self.form, trial, seed);
        let output = [Element {
            index: self.output,
            weight: 1.0,
        }];
        match self.form.mode {
            Mode::Tangent => apply(direction).get(self.output, self.lane),
            Mode::Adjoint => apply(&output).dot(direction, self.lane),
        }
    }

    fn judge_by_differences(&self, probe: &Probe, evidence: &Evidence) -> Result<(), Failure> {
        let subject = self.subject;
        let tight = suspects::tolerance_of_sum(subject, probe, self.output);
        let Some(whole) = self.refute(probe, evidence, tight) else {
            return Ok(());
        };
        if probe.elements.len() == 1 {
            return Err(self.failure(probe, None, whole));
        }

        let single = self.worst_input(probe, whole, |part| {
            let best = differences::along(subject, &probe.part(part), &[self.output])[0];
            best.map_or(f64::NAN, |best| best.estimate.slope)
        });
        let evidence_alone = evidence::gather(subject, &single, &[self.output]);
        self.judge_by_differences(&single, &evidence_alone[0])?;

        // An error that is spread over many inputs can be lost in the noise at each of them. But
        // kinks can cancel each other's gaps, and a large sum can round small terms away whole.
        let epsilon = probe.epsilon_with(subject, self.output);
        let size = subject.values[self.output].abs() / probe.scale;
        let loose = Comparison {
            absolute: whole.absolute + probe.elements.len() as f64 * epsilon * size,
            relative: subject.tolerance(epsilon),
            ..whole
        };
        if evidence.has_kink || loose.holds() {
            return Ok(());
        }
        Err(self.failure(probe, None, whole))
    }

    fn refute(&self, probe: &Probe, evidence: &Evidence, relative: f64) -> Option<Comparison> {
        let subject = self.subject;
        let found = self.slope(subject.as_given(), &probe.elements);
        // Zero times NaN spreads from an output that is not finite, unless the form prevents it.
        if !found.is_finite() && !subject.values.iter().all(|value| value.is_finite()) {
            return None;
        }
        let estimate = evidence.against(found)?;
        // The estimate stays where it is, so the inputs may move only a little.
        let reach = probe.epsilon_with(subject, self.output).powf(0.75);
        let difference = first_real_difference(subject, reach, |trial| {
            vec![Comparison {
                found: self.slope(trial, &probe.elements),
                expected: estimate.slope,
                absolute: estimate.error,
                relative,
            }]
        });
        difference.map(|(_, comparison)| comparison)
    }

    fn judge_by_form(&self, probe: &Probe, tangent: &FlatForm) -> Result<(), Failure> {
        let subject = self.subject;
        let other = Claim {
            form: tangent,
            lane: 0,
            ..*self
        };
        let difference = first_real_difference(subject, WIDE_REACH, |trial| {
            vec![Comparison {
                found: self.slope(trial, &probe.elements),
                expected: other.slope(trial, &probe.elements),
                absolute: 0.0,
                relative: suspects::tolerance_of_sum(subject, probe, self.output),
            }]
        });
        // What is not finite has been judged by finite differences, as far as it can be.
        let Some((_, whole)) = difference.filter(|(_, it)| it.difference().is_finite()) else {
            return Ok(());
        };
        if probe.elements.len() == 1 {
            return Err(self.failure(probe, Some(tangent.name), whole));
        }
        let single = self.worst_input(probe, whole, |part| other.slope(subject.as_given(), part));
        self.judge_by_form(&single, tangent)
    }

    /// The probe along the input that has a large share of the difference `whole`.
    fn worst_input(
        &self,
        probe: &Probe,
        whole: Comparison,
        expected: impl Fn(&[Element]) -> f64,
    ) -> Probe {
        let worst = suspects::bisect(&probe.elements, whole.difference(), |part| {
            self.slope(self.subject.as_given(), part) - expected(part)
        });
        probes::single(self.subject, probe, probe.elements[worst].index)
    }

    fn failure(&self, probe: &Probe, other_form: Option<&'static str>, it: Comparison) -> Failure {
        Failure::Derivative {
            form: self.form.lane_name(self.lane),
            other_form,
            output: self.subject.outputs.label(self.output),
            input: probe.label(self.subject),
            elements: probe.elements.len(),
            found: it.found,
            expected: it.expected,
            uncertainty: it.absolute,
        }
    }
}

fn describe_undecided(subject: &Subject, probe: &Probe, outputs: &[usize]) -> String {
    let inputs = match probe.elements.len() {
        1 => format!("`{}`", probe.label(subject)),
        count => format!("{count} elements of `{}`", probe.parameter),
    };
    format!(
        "finite differences cannot settle the derivative of {} with respect to {inputs}: \
         there is a kink, a jump or an edge of the domain at this point, or too much noise",
        name_outputs(subject, outputs)
    )
}

fn name_outputs(subject: &Subject, outputs: &[usize]) -> String {
    let first = subject.outputs.label(outputs[0]);
    match outputs.len() - 1 {
        0 => format!("`{first}`"),
        more => format!("`{first}` and {more} more"),
    }
}
