//! Comparing the states of a fixed-point loop, to tell what has become of each float.

/// The name and the floats of each variable of the state.
pub(super) type Floats = Vec<(&'static str, Vec<f64>)>;

/// What is known of one float of the loop's result.
#[derive(Clone, Copy)]
pub(super) struct Fate {
    pub(super) name: &'static str,
    /// Its position in the state before the loop, if it has the value that it had there.
    pub(super) unchanged: Option<usize>,
    /// Its position in the fixed point, if it has the value that the loop's exit gives it there. A spare buffer
    /// or the size of the last correction may not.
    pub(super) converged: Option<usize>,
}

/// The states that a loop has been seen in.
pub(super) struct History {
    pub(super) entry: Floats,
    /// After its first step. Before that, an error may stand at any large value.
    pub(super) early: Floats,
    pub(super) result: Floats,
    /// After one, two and three more steps.
    pub(super) beyond: [Floats; 3],
    /// The relative change that a step may make.
    pub(super) slack: f64,
    /// The rounding error of one operation.
    pub(super) epsilon: f64,
}

pub(super) fn all(floats: &Floats) -> impl Iterator<Item = f64> {
    floats.iter().flat_map(|(_, own)| own).copied()
}

pub(super) fn largest(floats: impl Iterator<Item = f64>) -> f64 {
    floats.map(f64::abs).filter(|float| float.is_finite()).fold(0.0, f64::max)
}

/// For each of `floats`, its variable, its value, and the position and the value that it has in `other`.
fn matched<'f>(
    floats: &'f Floats,
    other: &'f Floats,
) -> impl Iterator<Item = (&'static str, f64, Option<(usize, f64)>)> {
    let starts = other.iter().scan(0, |start, (_, own)| Some(std::mem::replace(start, *start + own.len())));
    floats.iter().zip(other).zip(starts).flat_map(|(((name, own), (_, other)), start)| {
        own.iter()
            .enumerate()
            .map(move |(k, &float)| (*name, float, (own.len() == other.len()).then(|| (start + k, other[k]))))
    })
}

impl History {
    /// The state that is taken for the fixed point.
    pub(super) fn fixed(&self) -> &Floats {
        &self.beyond[1]
    }

    /// The size of one variable. Only the floats that have moved count.
    fn scale(&self, variable: usize) -> f64 {
        let fixed = &self.fixed()[variable].1;
        let pairs = [&self.early, &self.result, &self.beyond[2]].into_iter().flat_map(|state| {
            let floats = &state[variable].1;
            floats.iter().enumerate().map(|(k, &own)| [own, if floats.len() == fixed.len() { fixed[k] } else { 0.0 }])
        });
        largest(pairs.filter(|[own, fixed]| own != fixed).flatten())
    }

    fn rounding(&self) -> f64 {
        64.0 * self.epsilon * largest(all(self.fixed()))
    }

    /// How far any float may be from its limit.
    fn allowed(&self) -> f64 {
        (self.slack * largest((0..self.result.len()).map(|variable| self.scale(variable)))).max(self.rounding())
    }

    /// Whether a variable still moves by its own scale, however small that is beside the others'. One that is on its
    /// way to zero always does, and so does not count.
    fn lags(&self, variable: usize) -> bool {
        let [first, second, third] = self.beyond.each_ref().map(|state| &state[variable].1);
        let change = largest(second.iter().zip(third).map(|(before, after)| after - before));
        let sizes = [first, second, third].map(|floats| largest(floats.iter().copied()));
        // Aitken's estimate of the limit, as a fraction of the second size.
        let [before, _, after] = sizes.map(|size| size / sizes[1]);
        let vanishes = after < 1.0 && ((before * after - 1.0) / (before - 2.0 + after)).abs() <= 0.5;
        change > (self.slack * self.scale(variable)).max(self.rounding()) && !vanishes
    }

    fn fates(&self, floats: &Floats, limit: &Floats) -> Vec<Fate> {
        let (allowed, each) = (self.allowed(), matched(floats, &self.entry).zip(matched(floats, limit)));
        Vec::from_iter(each.map(|((name, float, before), (_, _, limit))| Fate {
            name,
            unchanged: before.filter(|(_, before)| before.to_bits() == float.to_bits()).map(|(at, _)| at),
            converged: limit.filter(|&(_, limit)| (limit - float).abs() <= allowed).map(|(at, _)| at),
        }))
    }

    /// The fates of the floats of the fixed point, after checking that it is one.
    pub(super) fn of_fixed_point(&self, location: &str, steps: usize) -> Vec<Fate> {
        let [_, fixed, further] = &self.beyond;
        for (fate, (_, float, fixed)) in self.fates(further, fixed).iter().zip(matched(further, fixed)) {
            let is_constant = fate.unchanged.is_some() && !float.is_finite();
            assert!(
                fate.converged.is_some() || is_constant,
                "the fixed-point loop at {location} did not converge: after its {steps} iterations, one more takes \
                 a float of `{}` from {} to {float:e}, where {:.1e} is allowed: \
                 iterate further, raise its `tolerance`, or leave what is no part of the fixed point out of the loop",
                fate.name,
                fixed.map_or_else(|| "nothing".to_owned(), |(_, fixed)| format!("{fixed:e}")),
                self.allowed(),
            );
        }
        let fates = self.fates(fixed, further);
        assert!(fates.len() == all(further).count(), "the state of the fixed-point loop at {location} keeps shrinking");
        fates
    }

    /// Those of the result's, where the loop's exit leads from the fixed point to `limit`. A variable that lags is no
    /// fault unless it is used, since it may be a mere residual.
    pub(super) fn of_result(&self, limit: &Floats) -> Vec<Fate> {
        let mut fates = self.fates(&self.result, limit);
        let variables = self.result.iter().enumerate();
        let lagging = variables.flat_map(|(variable, (_, own))| std::iter::repeat_n(self.lags(variable), own.len()));
        for (fate, lags) in fates.iter_mut().zip(lagging) {
            fate.converged.take_if(|_| lags && fate.unchanged.is_none());
        }
        fates
    }
}
