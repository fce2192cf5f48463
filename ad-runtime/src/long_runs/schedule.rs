//! Which states to keep. Every choice depends on counts alone, so processes that run the same
//! number of steps run the same ones again, in the same order.

/// How many of `steps` to pass over before the next snapshot, if `slots` states can be kept, the
/// current one included. This is Griewank's binomial schedule, which runs the fewest steps again.
pub(super) fn binomial_advance(steps: usize, slots: usize) -> usize {
    let (steps, slots) = (steps as u128, slots.min(steps) as u128);
    // With each step repeated at most `r` times, `slots` states reach `C(slots + r, r)` steps.
    let (mut repeats, mut reach, mut reach_with_one_less) = (0, 1, 1);
    loop {
        let further = reach * (slots + repeats + 1) / (repeats + 1);
        if further >= steps {
            return reach.min(steps - reach_with_one_less).max(1) as usize;
        }
        repeats += 1;
        (reach, reach_with_one_less) = (further, reach_with_one_less * (slots - 1 + repeats) / repeats);
    }
}

/// The schedule of Wang, Moin and Iaccarino, for a number of steps that is not known in advance.
/// Wherever the loop ends, no step is repeated more often than the binomial schedule's most repeated one.
pub(super) struct Online {
    slots: usize,
    /// How often each kept state has been replaced by a later one, and last the same for the current state.
    levels: Vec<usize>,
}

/// What to do with the current state before the step that changes it.
#[derive(Debug, PartialEq)]
pub(super) enum Decision {
    Keep,
    /// Keeps it, and drops the state that is at this position among those kept.
    Replace(usize),
    Pass,
}

impl Online {
    pub(super) fn new(slots: usize) -> Self {
        Self { slots, levels: vec![usize::MAX] }
    }

    pub(super) fn next(&mut self) -> Decision {
        if self.levels.len() <= self.slots {
            self.levels.push(0);
            return Decision::Keep;
        }
        // A state is dispensable if a later one has a higher level. The latest such is the first dip.
        match self.levels.windows(2).rposition(|pair| pair[0] < pair[1]) {
            Some(position) => {
                self.levels.remove(position);
                self.levels.push(0);
                Decision::Replace(position)
            }
            None => {
                self.levels[self.slots] += 1;
                Decision::Pass
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn advances(steps: usize, slots: usize) -> usize {
        if steps == 1 {
            return 0;
        }
        let first = binomial_advance(steps, slots);
        first + advances(steps - first, slots - 1) + advances(first, slots)
    }

    #[test]
    fn the_binomial_schedule_is_the_best_of_all() {
        const MOST: usize = 120;
        let mut best: Vec<_> = (0..=MOST).map(|steps| steps * steps.saturating_sub(1) / 2).collect();
        for slots in 1..=9 {
            (1..=MOST).for_each(|steps| assert_eq!(advances(steps, slots), best[steps], "{steps} in {slots}"));
            let with_fewer = best.clone();
            for steps in 2..=MOST {
                best[steps] = (1..steps).map(|first| first + with_fewer[steps - first] + best[first]).min().unwrap();
            }
        }
    }

    #[test]
    fn huge_counts_do_not_overflow() {
        assert_eq!(binomial_advance(10, usize::MAX), 1);
        assert!(binomial_advance(usize::MAX, 40) < usize::MAX);
        assert_eq!(binomial_advance(usize::MAX, usize::MAX), 1);
    }
}
