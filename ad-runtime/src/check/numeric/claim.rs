//! Decides whether a suspect derivative is wrong, and traces the error to one input.

use super::differences;
use super::evidence::{self, Evidence};
use super::ladder::{Extrapolation, SAFETY};
use super::noise::{self, Comparison, WIDE_REACH, first_real_difference};
use super::probes::{self, Element, Probe};
use super::subject::{FlatForm, Mode, Subject, Trial, unless_it_panics};
use super::suspects::{self, Suspect};
use crate::check::Failure;

/// What one lane of one form says about the derivatives of one output.
pub struct Claim<'a> {
    subject: &'a Subject<'a>,
    form: &'a FlatForm<'a>,
    pub output: usize,
    lane: usize,
}

impl<'a> Claim<'a> {
    pub fn new(subject: &'a Subject, form: &'a FlatForm, Suspect { output, lane }: Suspect) -> Self {
        Self { subject, form, output, lane }
    }

    fn slope(&self, trial: Trial, direction: &[Element]) -> f64 {
        let apply = |seed| self.subject.apply(self.form, trial, seed);
        let output = [Element { index: self.output, weight: 1.0 }];
        match self.form.mode {
            Mode::Tangent => apply(direction).get(self.output, self.lane),
            Mode::Adjoint => apply(&output).dot(direction, self.lane),
        }
    }

    /// Blames the form if finite differences refute its derivative along `probe`.
    pub fn judge_by_differences(&self, probe: &Probe, evidence: &Evidence) -> Result<(), Failure> {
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
        let Extrapolation { estimate, step, .. } = evidence.against(found)?;
        if probe.magnitude > 0.0 && step > probe.magnitude && self.bends_within(probe, step, found) {
            return None;
        }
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

    /// Whether the form's slope, `found` at the point, is quite another one `step` away.
    ///
    /// A step larger than the input jumps over any detail at the input's own scale.
    fn bends_within(&self, probe: &Probe, step: f64, found: f64) -> bool {
        let slope_at = |step| {
            let point = &probe.moved(self.subject, step);
            unless_it_panics(|| self.slope(Trial { point, gain: 1.0 }, &probe.elements))
        };
        let sides = slope_at(step).zip(slope_at(-step));
        sides.is_some_and(|(ahead, behind)| (ahead + behind - 2.0 * found).abs() > found.abs())
    }

    /// Blames the form if its derivative along `probe` is not that of `tangent`.
    pub fn judge_by_form(&self, probe: &Probe, tangent: &FlatForm) -> Result<(), Failure> {
        let subject = self.subject;
        let other = Claim { form: tangent, lane: 0, ..*self };
        // One mode can round a term away every time where the other keeps it.
        let epsilon = probe.epsilon_with(subject, self.output);
        let negligible = SAFETY * noise::of_function(subject, &[self.output], epsilon)[0] / probe.scale;
        let difference = first_real_difference(subject, WIDE_REACH, |trial| {
            vec![Comparison {
                found: self.slope(trial, &probe.elements),
                expected: other.slope(trial, &probe.elements),
                absolute: negligible,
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
    fn worst_input(&self, probe: &Probe, whole: Comparison, expected: impl Fn(&[Element]) -> f64) -> Probe {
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
