//! What every form promises besides its derivatives.

use super::noise::{Comparison, WIDE_REACH, first_real_difference};
use super::subject::{FlatForm, Subject, Trial};
use crate::check::Failure;
use crate::check::flat::Reading;

/// A mistake in linearity is gross, while a large seed can round a small one away every time.
const NEARLY_LINEAR: f64 = 0.01;

/// Refuses a function that writes to an `input`, since that output would go unchecked.
///
/// Returns the name of a `&mut` parameter that changes shape, if one does.
pub(super) fn check_roles(subject: &Subject, afterwards: &Reading) -> Result<Option<&'static str>, Failure> {
    let mut reshaped = None;
    let parameters = subject.inputs.parameters.iter();
    for (before, after) in parameters.zip(&afterwards.layout.parameters) {
        let old = &subject.point[before.floats.clone()];
        let new = &afterwards.values[after.floats.clone()];
        let name = before.name;
        if before.is_output {
            if !subject.inputs.has_same_places(before, &afterwards.layout, after) {
                reshaped = reshaped.or(Some(name));
            }
        } else if !old.iter().map(|x| x.to_bits()).eq(new.iter().map(|x| x.to_bits())) {
            return Err(Failure::Setup(format!(
                "the function changes `{name}`: declare it with `in_out`, not `input`"
            )));
        }
    }
    Ok(reshaped)
}

/// The form returns the function's value, and leaves its `&mut` parameters as the function does.
pub fn check_values(subject: &Subject, form: &FlatForm) -> Result<(), Failure> {
    let seeds = dense_seeds(subject, form);
    let failure = |output, found, expected| Failure::Value { form: form.name.to_owned(), output, found, expected };

    let reading = subject.call(form, &subject.point, &seeds, None, true);
    if let Some((output, found, expected)) = reading.layout.first_discrete_difference(&subject.outputs) {
        return Err(failure(output, found.to_owned(), expected.to_owned()));
    }
    if let Some(mismatch) = reading.misshapen {
        let form = form.name.to_owned();
        return Err(Failure::Shape { form, mismatch });
    }

    let difference = first_real_difference(subject, WIDE_REACH, |trial| {
        let found = subject.call(form, trial.point, &seeds, None, false).values;
        let expected = subject.evaluate(trial.point);
        compare_all(subject, &found, &expected, &subject.outputs.epsilons, 1)
    });
    difference.map_or(Ok(()), |(output, it)| {
        let (found, expected) = (format!("{:?}", it.found), format!("{:?}", it.expected));
        Err(failure(subject.outputs.label(output), found, expected))
    })
}

/// An adjoint adds to the adjoints of its inputs.
pub fn check_accumulation(subject: &Subject, form: &FlatForm) -> Result<(), Failure> {
    let seeds = dense_seeds(subject, form);
    let from_zero = subject.call(form, &subject.point, &seeds, None, false);
    let mut start = vec![0.0; from_zero.derivatives.len()];
    let mut random = subject.random();
    for parameter in subject.inputs.parameters.iter().filter(|it| !it.is_output) {
        for slot in parameter.floats.start * form.lanes..parameter.floats.end * form.lanes {
            // Of the size of what is added to it, so that neither hides the other.
            let added = from_zero.derivatives[slot];
            start[slot] = random.weight() * if added.is_normal() { added } else { 1.0 };
        }
    }

    let difference = first_real_difference(subject, WIDE_REACH, |trial| {
        let seeds = scaled(&seeds, trial.gain);
        let run = |start| subject.call(form, trial.point, &seeds, start, false);
        let expected = added(&run(None).derivatives, &start);
        let found = run(Some(&start)).derivatives;
        compare_all(subject, &found, &expected, &subject.inputs.epsilons, form.lanes)
    });
    difference.map_or(Ok(()), |(slot, it)| {
        Err(Failure::Accumulation {
            form: form.lane_name(slot % form.lanes),
            input: subject.inputs.label(slot / form.lanes),
            found: it.found,
            expected: it.expected,
        })
    })
}

/// Scaling the seeds scales the answer. A form that ignores its seed fails here.
///
/// The factor is a power of two, so that both calls round alike.
pub fn check_scaling(subject: &Subject, form: &FlatForm) -> Result<(), Failure> {
    const FACTOR: f64 = -2.0;
    let seeds = dense_seeds(subject, form);
    check_linear(subject, form, |trial| {
        let run = |seeds: &[f64]| subject.call(form, trial.point, seeds, None, false).derivatives;
        (run(&scaled(&seeds, FACTOR)), scaled(&run(&seeds), FACTOR))
    })
}

/// Adding seeds adds the answers, which is what lets a few seeds speak for all.
///
/// Each lane is split differently, so this also finds a lane that depends on another's zeros.
pub fn check_addition(subject: &Subject, form: &FlatForm) -> Result<(), Failure> {
    let mut first = dense_seeds(subject, form);
    let mut second = vec![0.0; first.len()];
    let mut random = subject.random();
    for (first, second) in first.iter_mut().zip(&mut second) {
        if random.coin() {
            std::mem::swap(first, second);
        }
    }
    check_linear(subject, form, |trial| {
        let run = |seeds: &[f64]| {
            let reading = subject.call(form, trial.point, &scaled(seeds, trial.gain), None, false);
            scaled(&reading.derivatives, trial.gain.recip())
        };
        (run(&added(&first, &second)), added(&run(&first), &run(&second)))
    })
}

/// Compares a form's answer with the one that linearity predicts.
fn check_linear(
    subject: &Subject,
    form: &FlatForm,
    answer_and_prediction: impl Fn(Trial) -> (Vec<f64>, Vec<f64>),
) -> Result<(), Failure> {
    let (_, answers) = subject.ends(form);
    let difference = first_real_difference(subject, WIDE_REACH, |trial| {
        let (found, expected) = answer_and_prediction(trial);
        let mut comparisons = compare_all(subject, &found, &expected, &answers.epsilons, form.lanes);
        for comparison in &mut comparisons {
            comparison.relative = comparison.relative.max(NEARLY_LINEAR);
            // Overflow and infinities of both signs follow no such rule.
            if !comparison.difference().is_finite() {
                comparison.found = comparison.expected;
            }
        }
        comparisons
    });
    difference.map_or(Ok(()), |(slot, it)| {
        Err(Failure::Linearity {
            form: form.lane_name(slot % form.lanes),
            place: answers.label(slot / form.lanes),
            found: it.found,
            expected: it.expected,
        })
    })
}

/// A random seed in every lane of every finite input (tangent) or output (adjoint).
fn dense_seeds(subject: &Subject, form: &FlatForm) -> Vec<f64> {
    let mut random = subject.random();
    let mut seeds = Vec::new();
    for value in subject.ends(form).0 {
        let mask = if value.is_finite() { 1.0 } else { 0.0 };
        seeds.extend((0..form.lanes).map(|_| mask * random.signed_weight()));
    }
    seeds
}

fn compare_all(subject: &Subject, found: &[f64], expected: &[f64], epsilons: &[f64], lanes: usize) -> Vec<Comparison> {
    // A long sum in another order can be off by a steady amount, which does not look like noise.
    let terms = subject.point.len().max(subject.values.len()) as f64;
    let pairs = found.iter().zip(expected).take(epsilons.len() * lanes);
    let comparisons = pairs.enumerate().map(|(slot, (&found, &expected))| {
        let epsilon = epsilons[slot / lanes];
        Comparison { found, expected, absolute: 0.0, relative: subject.tolerance(epsilon) + (terms * epsilon).min(0.1) }
    });
    comparisons.collect()
}

fn scaled(values: &[f64], factor: f64) -> Vec<f64> {
    values.iter().map(|value| value * factor).collect()
}

fn added(first: &[f64], second: &[f64]) -> Vec<f64> {
    first.iter().zip(second).map(|(a, b)| a + b).collect()
}
