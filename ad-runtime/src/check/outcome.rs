//! What a check tells its caller.

use std::fmt::{self, Display};

/// What a check that found nothing wrong was able to do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// What could be neither confirmed nor refuted, such as a slope at a kink, a sentence each.
    pub undecided: Vec<String>,
}

/// Why a check failed.
///
/// Inputs and outputs are named as in Rust, like `p[3][1]`; the returned value is `result`.
/// A vector form is named with the direction that failed, like `tangent_vector[2]`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Failure {
    /// A form does not compute what the function does.
    Value {
        /// The form at fault.
        form: String,
        /// The output that differs.
        output: String,
        /// What the form gives, as text since it may be an integer, a length or a variant.
        found: String,
        /// What the function gives.
        expected: String,
    },
    /// A derivative differs from finite differences, or from that of another form.
    Derivative {
        /// The form at fault.
        form: String,
        /// The form that it was compared with, or `None` for finite differences.
        other_form: Option<&'static str>,
        /// The output that is differentiated.
        output: String,
        /// The input that it is differentiated by, or the parameter if `elements` is above 1.
        input: String,
        /// How many inputs moved together: 1, unless no error shows in one alone.
        elements: usize,
        /// The derivative that the form gives.
        found: f64,
        /// The derivative that it was compared with.
        expected: f64,
        /// How far `expected` may be from the truth.
        uncertainty: f64,
    },
    /// An adjoint does not add to what the adjoint of an input held on entry.
    Accumulation {
        /// The form at fault.
        form: String,
        /// The input whose adjoint is wrong.
        input: String,
        /// What that adjoint holds on return.
        found: f64,
        /// What it held on entry, plus what the form gives when it starts from zero.
        expected: f64,
    },
    /// A form's answer does not follow when its seeds are scaled or added.
    Linearity {
        /// The form at fault.
        form: String,
        /// The output of a tangent, or the input of an adjoint, whose shadow is wrong.
        place: String,
        /// The answer to the scaled or added seeds.
        found: f64,
        /// What its answers to the original seeds predict.
        expected: f64,
    },
    /// A form returns with a shadow that does not have its value's shape.
    Shape {
        /// The form at fault.
        form: String,
        /// The place and both shapes.
        mismatch: String,
    },
    /// The check cannot be made as it was written. The text says what to change.
    Setup(String),
}

impl Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value { form, output, found, expected } => write!(
                formatter,
                "`{form}` does not compute the function's `{output}`\n  \
                 {form}: {found}\n  function: {expected}"
            ),
            Self::Derivative { form, other_form, output, input, elements, found, expected, uncertainty } => {
                match other_form {
                    Some(other) => write!(formatter, "`{form}` and `{other}` disagree on the")?,
                    None => write!(formatter, "`{form}` has the wrong")?,
                }
                write!(formatter, " derivative of `{output}` ")?;
                match elements {
                    1 => write!(formatter, "with respect to `{input}`")?,
                    _ => write!(formatter, "along {elements} elements of `{input}` at once")?,
                }
                write!(formatter, "\n  {form}: {found:?}\n  ")?;
                match other_form {
                    Some(other) => write!(formatter, "{other}: {expected:?}")?,
                    None => write!(formatter, "finite differences: {expected:?} ± {uncertainty:.1e}")?,
                }
                if input == output {
                    write!(
                        formatter,
                        "\n  note: the shadow of a `&mut` parameter is replaced, not added to; \
                         an adjoint must leave zero where the value was overwritten"
                    )?;
                }
                Ok(())
            }
            Self::Accumulation { form, input, found, expected } => write!(
                formatter,
                "`{form}` does not add to the adjoint of `{input}`\n  \
                 on return: {found:?}\n  on entry, plus the derivative: {expected:?}"
            ),
            Self::Linearity { form, place, found, expected } => write!(
                formatter,
                "`{form}` is not linear in its seeds, at the shadow of `{place}`\n  \
                 {form}: {found:?}\n  predicted from other seeds: {expected:?}"
            ),
            Self::Shape { form, mismatch } => write!(formatter, "after `{form}`, {mismatch}"),
            Self::Setup(advice) => formatter.write_str(advice),
        }
    }
}

impl std::error::Error for Failure {}
