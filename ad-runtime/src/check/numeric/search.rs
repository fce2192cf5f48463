//! Compares every form's derivatives along every probe.

use std::collections::{BTreeSet, VecDeque};

use super::claim::Claim;
use super::ladder::Estimate;
use super::probes::{self, Probe};
use super::subject::{FlatForm, Mode, Product, Subject};
use super::suspects::{self, Expectation};
use super::{differences, evidence};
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
        notes.push(format!("no derivative of {outputs} is checked: the value is not finite"));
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
fn check_along(subject: &Subject, forms: &[FlatForm], probe: &Probe, outputs: &[usize]) -> Result<Vec<usize>, Failure> {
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
    let mut estimates = bests.iter().map(|it| it.map_or(Estimate::UNKNOWN, |it| it.estimate));
    let claims = suspects_against(&mut estimates);
    let blurred = (outputs.iter().zip(&bests)).filter(|(_, best)| best.is_none_or(|best| best.blur() > BLURRED));
    let mut undecided: BTreeSet<usize> = blurred.map(|(&output, _)| output).collect();
    let suspected: Vec<usize> = claims.iter().map(|claim| claim.output).collect();
    for (claim, evidence) in claims.iter().zip(evidence::gather(subject, probe, &suspected)) {
        claim.judge_by_differences(probe, &evidence)?;
        if evidence.is_ambiguous() {
            undecided.insert(claim.output);
        }
    }

    // Forms agree with each other far more closely than finite differences can show.
    let first_tangent = (forms.iter().zip(&tangents)).find_map(|(a, b)| Some((a, b.as_ref()?)));
    if let Some((tangent, product)) = first_tangent {
        let mut estimates = outputs.iter().map(|&output| Estimate { slope: product.get(output, 0), error: 0.0 });
        for claim in suspects_against(&mut estimates) {
            claim.judge_by_form(probe, tangent)?;
        }
    }

    Ok(Vec::from_iter(undecided))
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
