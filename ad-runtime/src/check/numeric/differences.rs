//! Quick finite differences, which stop as soon as smaller steps seem not to help.

use super::ladder::{self, Extrapolation, SAFETY, WINDOW};
use super::probes::Probe;
use super::subject::Subject;

/// An error this many times the best one so far means that noise has taken over.
const PAST_THE_BEST: f64 = 16.0;

/// The best extrapolation along `probe` for each of `outputs`, where there is one.
pub fn along(subject: &Subject, probe: &Probe, outputs: &[usize]) -> Vec<Option<Extrapolation>> {
    let mut bests = vec![None; outputs.len()];
    for scale in probe.scales() {
        let is_open = |&slot: &usize| {
            let epsilon = probe.epsilon_with(subject, outputs[slot]);
            !bests[slot].is_some_and(|best: Extrapolation| best.is_precise(epsilon))
        };
        let mut open: Vec<usize> = (0..outputs.len()).filter(is_open).collect();
        let mut rungs = ladder::rungs(subject, probe, scale);
        let mut window = Vec::new();
        while !open.is_empty()
            && let Some(rung) = rungs.next()
        {
            window.push(rung);
            if window.len() < WINDOW {
                continue;
            }
            open.retain(|&slot| {
                let output = outputs[slot];
                let latest = Extrapolation::new(subject, probe, &window, output, output);
                bests[slot] = ladder::better(bests[slot], latest);
                !latest.zip(bests[slot]).is_some_and(is_finished)
            });
            window.remove(0);
        }
    }
    bests
}

fn is_finished((latest, best): (Extrapolation, Extrapolation)) -> bool {
    let error = latest.estimate.error;
    let is_down_to_rounding = error <= 2.0 * SAFETY * latest.rounding;
    let is_past_the_best =
        best.estimate.is_sharp() && latest.step < best.step && error > PAST_THE_BEST * best.estimate.error;
    is_down_to_rounding || is_past_the_best
}
