//! Derivatives by name, ranked as elasticities, and what the inputs' uncertainties do to the outputs.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Index;
use std::sync::OnceLock;

use super::Matrix;
use super::names::after;

/// A table shows so many inputs, unless it is printed with `{:#}`.
const SHOWN: usize = 20;

/// How much each input matters to each output, to first order.
///
/// Index it by an output's name, and that by an input's: `report["result"]["rates.recovery"]`. It prints a table
/// for each output, with the 20 inputs that rank highest, or with `{:#}` all of them.
#[derive(Clone, Debug)]
pub struct Sensitivity {
    /// They are worked out when they are first read.
    responses: OnceLock<Vec<Response>>,
    inputs: (Vec<String>, Vec<f64>),
    outputs: (Vec<String>, Vec<f64>),
    jacobian: Matrix,
    uncertainties: Vec<f64>,
    correlations: BTreeMap<(usize, usize), f64>,
}

/// One output, and what it depends on.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Response {
    /// As in `result.peak`.
    pub name: String,
    /// Its value.
    pub value: f64,
    /// The standard deviation that the inputs' uncertainties give it.
    pub uncertainty: f64,
    /// The inputs, from the largest elasticity to the smallest, whatever its sign.
    pub effects: Vec<Effect>,
}

/// What one input does to one output.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Effect {
    /// As in `rates.contact[2]`.
    pub name: String,
    /// The input's value.
    pub value: f64,
    /// The output's derivative with respect to it.
    pub derivative: f64,
    /// The percent by which the output changes for one percent of the input. It is NaN if the output is zero.
    pub elasticity: f64,
    /// The input's standard deviation.
    pub uncertainty: f64,
    /// Its share of the output's variance. The shares add up to one, and a correlation can make one negative.
    pub share: f64,
}

impl Sensitivity {
    /// Each side has its names and its values.
    pub(super) fn new(inputs: (Vec<String>, Vec<f64>), outputs: (Vec<String>, Vec<f64>), jacobian: Matrix) -> Self {
        let (uncertainties, correlations) = (vec![0.0; inputs.0.len()], BTreeMap::new());
        Self { responses: OnceLock::new(), inputs, outputs, jacobian, uncertainties, correlations }
    }

    /// The outputs, in their order.
    pub fn responses(&self) -> &[Response] {
        self.responses.get_or_init(|| (0..self.outputs.0.len()).map(|output| self.response(output)).collect())
    }

    /// Gives each float of the input `name` this standard deviation, independently of the others.
    ///
    /// # Panics
    ///
    /// If no input has that name, or `deviation` is negative or not finite.
    #[must_use]
    #[track_caller]
    pub fn uncertainty(self, name: &str, deviation: f64) -> Self {
        self.with_uncertainty(name, deviation, |_| 1.0)
    }

    /// As [`uncertainty`](Self::uncertainty), for a standard deviation that is this `fraction` of each value.
    #[must_use]
    #[track_caller]
    pub fn relative_uncertainty(self, name: &str, fraction: f64) -> Self {
        self.with_uncertainty(name, fraction, f64::abs)
    }

    /// Correlates the errors of two floats.
    ///
    /// If several correlations contradict each other so that a variance is negative, its uncertainty is NaN.
    ///
    /// # Panics
    ///
    /// Unless the names are those of two different floats, and `coefficient` is from -1 to 1.
    #[must_use]
    #[track_caller]
    pub fn correlation(mut self, first: &str, second: &str, coefficient: f64) -> Self {
        assert!((-1.0..=1.0).contains(&coefficient), "a correlation is from -1 to 1, but this is {coefficient}");
        let (a, b) = (self.named(first), self.named(second));
        let ([a], [b]) = (&a[..], &b[..]) else {
            panic!("a correlation is between two floats, but `{first}` has {} and `{second}` {}", a.len(), b.len())
        };
        assert!(a != b, "`{first}` cannot be correlated with itself");
        self.correlations.insert((*a.min(b), *a.max(b)), coefficient);
        Self { responses: OnceLock::new(), ..self }
    }

    #[track_caller]
    fn with_uncertainty(mut self, name: &str, size: f64, unit: fn(f64) -> f64) -> Self {
        assert!(size.is_finite() && size >= 0.0, "the uncertainty of `{name}` must be finite and not negative: {size}");
        for input in self.named(name) {
            self.uncertainties[input] = size * unit(self.inputs.1[input]);
        }
        Self { responses: OnceLock::new(), ..self }
    }

    /// The inputs that are `name` or its parts.
    #[track_caller]
    fn named(&self, name: &str) -> Vec<usize> {
        let names = &self.inputs.0;
        let found = Vec::from_iter((0..names.len()).filter(|&input| after(&names[input], name).is_some()));
        if found.is_empty() {
            unknown("input", name, names.iter());
        }
        found
    }

    fn response(&self, output: usize) -> Response {
        let (derivatives, value) = (self.jacobian.row(output), self.outputs.1[output]);
        let spreads = Vec::from_iter(derivatives.iter().zip(&self.uncertainties).map(|(&a, &b)| times(a, b)));
        let mut parts = Vec::from_iter(spreads.iter().map(|spread| spread * spread));
        for (&(a, b), &coefficient) in &self.correlations {
            let covariance = times(coefficient, times(spreads[a], spreads[b]));
            parts[a] += covariance;
            parts[b] += covariance;
        }
        // Errors that cancel exactly may leave a variance that rounding has made negative.
        let rounding = 4.0 * f64::EPSILON * spreads.iter().map(|spread| spread * spread).sum::<f64>();
        let variance = Some(parts.iter().sum::<f64>()).filter(|sum| !(-rounding..=0.0).contains(sum)).unwrap_or(0.0);

        let (names, values) = &self.inputs;
        let effect = |input: usize| Effect {
            name: names[input].clone(),
            value: values[input],
            derivative: derivatives[input],
            elasticity: if value == 0.0 { f64::NAN } else { times(derivatives[input], values[input]) / value + 0.0 },
            uncertainty: self.uncertainties[input],
            share: if variance == 0.0 { 0.0 } else { parts[input] / variance },
        };
        // This is the order of the elasticities, and is there when they are not.
        let size = |effect: &Effect| times(effect.derivative, effect.value).abs();
        let mut effects = Vec::from_iter((0..names.len()).map(effect));
        effects.sort_by(|a, b| size(b).total_cmp(&size(a)));
        Response { name: self.outputs.0[output].clone(), value, uncertainty: variance.sqrt(), effects }
    }
}

/// As in the chain rule, zero times anything is zero.
fn times(a: f64, b: f64) -> f64 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

#[track_caller]
fn unknown<'n>(what: &str, name: &str, known: impl ExactSizeIterator<Item = &'n String>) -> ! {
    let more = if known.len() > SHOWN { " and more" } else { "" };
    let known = Vec::from_iter(known.take(SHOWN).map(String::as_str)).join("`, `");
    panic!("no {what} is named `{name}`: there are `{known}`{more}")
}

impl Index<&str> for Sensitivity {
    type Output = Response;

    #[track_caller]
    fn index(&self, name: &str) -> &Response {
        let Some(response) = self.responses().iter().find(|response| response.name == name) else {
            unknown("output", name, self.outputs.0.iter())
        };
        response
    }
}

impl Index<&str> for Response {
    type Output = Effect;

    #[track_caller]
    fn index(&self, name: &str) -> &Effect {
        let Some(effect) = self.effects.iter().find(|effect| effect.name == name) else {
            unknown("input", name, self.effects.iter().map(|effect| &effect.name))
        };
        effect
    }
}

impl fmt::Display for Sensitivity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.responses().iter().enumerate().try_for_each(|(position, response)| {
            formatter.write_str(if position > 0 { "\n" } else { "" })?;
            fmt::Display::fmt(response, formatter)
        })
    }
}

impl fmt::Display for Response {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_uncertain = self.effects.iter().any(|effect| effect.uncertainty > 0.0);
        let error = if is_uncertain { format!(" ± {}", figure(self.uncertainty)) } else { String::new() };
        writeln!(formatter, "{} = {}{error}", self.name, figure(self.value))?;

        let shown = self.effects.iter().take(if formatter.alternate() { usize::MAX } else { SHOWN });
        let mut table =
            vec![["input", "value", "derivative", "elasticity", "uncertainty", "variance"].map(String::from)];
        table.extend(shown.map(|effect| {
            let [a, b, c, d] = [effect.value, effect.derivative, effect.elasticity, effect.uncertainty].map(figure);
            [effect.name.clone(), a, b, c, d, format!("{:.1}%", 100.0 * effect.share)]
        }));
        let width = |column: usize| table.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths = Vec::from_iter((0..if is_uncertain { 6 } else { 4 }).map(width));
        for row in &table {
            write!(formatter, "  {:<1$}", row[0], widths[0])?;
            row.iter().zip(&widths).skip(1).try_for_each(|(cell, &width)| write!(formatter, "  {cell:>width$}"))?;
            writeln!(formatter)?;
        }
        match &self.effects[table.len() - 1..] {
            [] => Ok(()),
            rest if is_uncertain => {
                let share = 100.0 * rest.iter().map(|effect| effect.share).sum::<f64>();
                writeln!(formatter, "  and {} more, with {share:.1}% of the variance", rest.len())
            }
            rest => writeln!(formatter, "  and {} more", rest.len()),
        }
    }
}

/// Four significant digits.
fn figure(number: f64) -> String {
    let scientific = format!("{number:.3e}");
    match scientific.parse().map_or(f64::NAN, f64::abs) {
        0.0 => "0".to_owned(),
        size @ 1e-3..1e5 => format!("{number:.*}", (3.0 - size.log10().floor()).max(0.0) as usize),
        _ => scientific,
    }
}
