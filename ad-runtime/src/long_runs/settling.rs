//! Telling when an iteration of derivatives has converged.

/// The slowest contraction that is allowed for. A slower one is only less accurate.
const LEAST_GAIN: f64 = 1e-3;

/// What a change is measured against.
#[derive(Clone, Copy)]
pub(super) enum Scale {
    /// The largest derivative that has ever changed. Those that stay put may be of any size.
    Derivatives,
    /// The largest change there has been.
    Changes,
}

#[derive(Clone, Copy, Default)]
struct Direction {
    scale: f64,
    /// The largest change in the latest iteration.
    change: f64,
}

pub(super) struct Settling {
    directions: Vec<Direction>,
    scale: Scale,
    tolerance: f64,
    /// The rounding error of one operation.
    epsilon: f64,
}

impl Settling {
    pub(super) fn new(directions: usize, scale: Scale, tolerance: f64, epsilon: f64) -> Self {
        Self { directions: vec![Direction::default(); directions], scale, tolerance, epsilon }
    }

    /// Whether the iteration that turned `old` into `new` was the last that is needed, or `None` if
    /// it has diverged. The direction index runs fastest.
    pub(super) fn has_settled(&mut self, old: &[f64], new: &[f64]) -> Option<bool> {
        let (count, mut has_settled) = (self.directions.len(), true);
        for (lane, direction) in self.directions.iter_mut().enumerate() {
            let (mut change, mut moving, mut largest) = (0.0_f64, 0.0_f64, 0.0_f64);
            for (&old, &new) in old.iter().zip(new).skip(lane).step_by(count) {
                let is_same = old == new || old.to_bits() == new.to_bits();
                if !is_same && !new.is_finite() {
                    return None;
                }
                if !is_same {
                    (change, moving) = (change.max((new - old).abs()), moving.max(new.abs()));
                }
                largest = largest.max(new.abs());
            }
            if change.is_infinite() {
                has_settled = false;
                continue;
            }
            direction.scale = direction.scale.max(if let Scale::Changes = self.scale { change } else { moving });
            let allowed = self.tolerance * direction.scale;
            let previous = std::mem::replace(&mut direction.change, change);
            has_settled &= if change < previous {
                // The changes to come are a geometric series.
                change <= allowed * (1.0 - change / previous).max(LEAST_GAIN)
            } else {
                // What no longer shrinks may be rounding.
                change == 0.0 || previous > 0.0 && change <= allowed.max(4.0 * self.epsilon * largest)
            };
        }
        Some(has_settled)
    }
}
