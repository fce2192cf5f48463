//! The check itself, on flat lists of `f64`.
//!
//! A cheap, tight comparison finds suspects, and only a careful one blames. So a false suspicion
//! costs time but is never a false alarm.
//!
//! | step | suspects with | blames with |
//! | --- | --- | --- |
//! | `promises`: values, accumulation, linearity | one call | `noise` |
//! | `search`: derivatives along each of `probes` | `differences`, `suspects` | `claim`, by `evidence` and `noise` |

mod claim;
mod differences;
mod evidence;
mod ladder;
mod noise;
mod probes;
mod promises;
mod random;
mod search;
mod subject;
mod suspects;

use super::flat::Reading;
use super::{Failure, Report};

pub(super) use subject::{Call, FlatForm, Form, Mode, Settings, Subject};

/// Checks `forms`. `afterwards` is every parameter as the function left it.
pub(super) fn check(subject: &Subject, afterwards: &Reading, mut forms: Vec<FlatForm>) -> Result<Report, Failure> {
    let mut report = Report::default();
    let reshaped = promises::check_roles(subject, afterwards)?;
    if forms.is_empty() {
        let advice = "there is nothing to check: add a `tangent` or an `adjoint`";
        return Err(Failure::Setup(advice.to_owned()));
    }
    if let Some(parameter) = reshaped
        && forms.iter().any(|form| form.mode == Mode::Adjoint)
    {
        // One shadow cannot hold a seed of the final shape and pass for one of the first.
        let note = format!("no adjoint can be checked, because `{parameter}` changes shape");
        forms.retain(|form| form.mode == Mode::Tangent);
        if forms.is_empty() {
            return Err(Failure::Setup(note));
        }
        report.undecided.push(note);
    }

    for form in &forms {
        promises::check_values(subject, form)?;
        promises::check_scaling(subject, form)?;
    }
    report.undecided.extend(search::check(subject, &forms)?);
    for form in &forms {
        if form.mode == Mode::Adjoint {
            promises::check_accumulation(subject, form)?;
        }
        promises::check_addition(subject, form)?;
    }
    Ok(report)
}
