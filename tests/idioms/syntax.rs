//! Forms of Rust, and methods of std.

use rayon::prelude::*;
use rayon_ad::{Differentiable, detach, differentiate};

use crate::{X, Y, squares};

#[test]
fn statements_and_arms_follow_their_cfg() {
    #[differentiate]
    fn chosen(x: &[f64]) -> f64 {
        #[cfg(test)]
        let terms = x.par_iter();
        #[cfg(not(test))]
        let terms = x.iter().skip(1);
        let sum: f64 = terms.sum();
        match x.len() {
            #[cfg(not(test))]
            2 => 0.0,
            0 => 1.0,
            _ => sum * sum,
        }
    }
    assert_eq!(chosen::gradient(&[1.0, 2.0]), (9.0, vec![6.0, 6.0]));
}

#[test]
#[allow(unsafe_code)]
fn unchecked_indexing_is_checked() {
    #[differentiate(adjoint)]
    fn scale(x: &[f64], out: &mut [f64]) {
        assert_eq!(x.len(), out.len());
        // SAFETY: the lengths are equal.
        out.par_iter_mut().enumerate().for_each(|(i, out)| unsafe { *out *= x.get_unchecked(i).sin() + squares(x) });
    }
    scale::check(&X, &mut Y.clone());
}

#[test]
fn a_match_chooses_a_closure() {
    #[differentiate(passive(leak))]
    fn activate(x: &[f64], gain: f64, leak: Option<f64>) -> f64 {
        let f: Box<dyn Fn(f64) -> f64 + Sync> = match leak {
            Some(leak) => Box::new(move |x| if x > 0.0 { x } else { leak * gain * x }),
            None => Box::new(f64::tanh),
        };
        x.par_iter().map(|&x| f(x * gain)).sum()
    }
    activate::check(&X, 1.2, Some(0.1));
    activate::check(&X, 1.2, None);
}

#[test]
fn slices_are_regrouped_selected_and_boxed() {
    #[differentiate]
    fn regroup(x: &[f64], pairs: &mut [[f64; 2]]) -> f64 {
        let (fours, rest) = x.as_chunks::<4>();
        pairs.as_flattened_mut()[1] *= x.chunks_exact(4).remainder()[0];
        let mut boxed: Box<[f64]> = x.iter().map(|x| x.sin()).collect();
        let median = *boxed.select_nth_unstable_by(2, f64::total_cmp).1;
        fours.par_iter().map(|four| four[3] * rest[1]).sum::<f64>() * median + squares(pairs.as_flattened())
    }
    regroup::check(&X, &mut [[1.0, 2.0], [3.0, 0.5]]);
}

#[derive(Differentiable)]
struct Buffers {
    input: Vec<f64>,
    output: Vec<f64>,
    width: usize,
}

#[test]
fn a_parallel_loop_captures_no_more_than_the_function_does() {
    #[differentiate(adjoint)]
    fn fill(buffers: &mut Buffers, other: &mut [f64], is_squared: bool) {
        let weights: &[f64] = if is_squared { &other.iter().map(|x| x * x).collect::<Vec<_>>() } else { &Y };
        buffers.output.par_chunks_mut(buffers.width).enumerate().for_each(|(i, row)| {
            assert_eq!(row.len(), buffers.width);
            row[0] = buffers.input[i] * weights[i] * squares(other);
        });
    }
    fill::check(&mut Buffers { input: X.to_vec(), output: Y.to_vec(), width: 2 }, &mut Y.clone(), true);
}

#[derive(Differentiable)]
struct Narrow {
    a: f32,
    b: f32,
}

#[test]
fn a_literal_in_a_closure_has_its_fields_type() {
    #[inline(never)]
    #[differentiate(adjoint)]
    fn product(x: f32, make: impl Fn(f32) -> Narrow) -> f32 {
        let made = make(x);
        made.a * made.b
    }

    #[differentiate(adjoint)]
    fn doubled(x: f32) -> f32 {
        product(x, |b| Narrow { a: 2.0, b })
    }
    assert_eq!(doubled::gradient(3.0), (6.0, 2.0));
}

#[test]
fn a_plain_solver_takes_a_detached_closure() {
    fn bisect(f: impl Fn(f64) -> f64, high: &mut f64) -> f64 {
        let mut low = 0.0;
        for _ in 0..60 {
            let middle = f64::midpoint(low, *high);
            *(if f(middle) < 0.0 { &mut low } else { &mut *high }) = middle;
        }
        low
    }

    #[differentiate(adjoint)]
    fn cube_root(a: f64) -> f64 {
        let residual = |x: f64| x * x * x - a;
        let root = bisect(detach(|x: f64| residual(x)), &mut 10.0);
        root - residual(root) / (3.0 * root * root)
    }
    cube_root::check(8.0);
}

#[test]
fn an_iterator_shows_what_is_left_of_it() {
    #[differentiate(adjoint)]
    fn runs(x: &[f64]) -> f64 {
        let (mut items, mut total) = (x.iter().map(|x| x * 2.0).peekable(), 0.0);
        while let Some(mut run) = items.next() {
            while let Some(next) = items.next_if(|next| *next < 0.0) {
                run *= next;
            }
            total += items.peek().map_or(1.0, |next| next.sin()) * run * (items.len() + 1) as f64;
        }
        total
    }
    runs::check(&X);
}

#[test]
fn a_zip_takes_one_more_from_its_first_part() {
    struct Counter(f64);

    impl Counter {
        fn get(&mut self) -> f64 {
            self.0 += 1.0;
            self.0
        }
    }

    #[differentiate(adjoint)]
    fn weighted(x: &[f64]) -> f64 {
        let (mut counter, mut total) = (Counter(0.0), 0.0);
        for (k, (weight, x)) in std::iter::repeat_with(|| counter.get()).zip(x).enumerate() {
            total += weight * x * k as f64;
        }
        total += (0..4).map(|k| counter.get() * x[k]).skip(2).sum::<f64>();
        let mut items = x.iter();
        for (a, b) in items.by_ref().zip(x.iter().filter(|x| **x < 0.0)) {
            total += a * b;
        }
        total * counter.get() * items.next().unwrap()
    }
    weighted::check(&X);
}

#[test]
fn a_vector_meets_a_slice() {
    #[differentiate(adjoint)]
    fn first_two(x: &[f64], is_squared: bool) -> f64 {
        let squared: Vec<f64> = x.iter().map(|x| x * x).collect();
        let chosen = if is_squared { &squared } else { x };
        chosen[0] * chosen[1]
    }
    first_two::check(&X, true);
    first_two::check(&X, false);
}

#[test]
fn operators_are_called_by_name() {
    use std::ops::{Div, Mul, Neg, Sub};

    #[differentiate(adjoint)]
    fn named(a: f64, b: f64) -> f64 {
        a.sub(b).mul(a).neg().div(&b)
    }
    assert_eq!(named::gradient(3.0, 2.0), (-1.5, (-2.0, 2.25)));
}

#[test]
fn a_borrowing_struct_has_an_annotated_trait() {
    #[differentiate(adjoint)]
    trait Energy {
        fn energy(&self, stiffness: f64) -> f64;
    }

    #[derive(Differentiable)]
    struct Springs<'x>(&'x [f64]);

    #[differentiate(adjoint)]
    impl Energy for Springs<'_> {
        fn energy(&self, stiffness: f64) -> f64 {
            stiffness * squares(self.0)
        }
    }

    #[differentiate(adjoint)]
    fn total(x: &[f64]) -> f64 {
        Springs(&x[1..]).energy(x[0])
    }
    total::check(&X);
}

#[test]
fn whatever_lends_a_slice_is_one() {
    #[differentiate(adjoint, passive(weights))]
    fn weighted<V: AsRef<[f64]> + Sync>(x: V, weights: impl AsRef<[f64]>) -> f64 {
        x.as_ref().par_iter().zip(weights.as_ref()).map(|(x, weight)| weight * x * x).sum()
    }

    #[differentiate(adjoint)]
    fn three_ways(x: &[f64]) -> f64 {
        weighted(x, Y) * weighted([x[1], 2.0], Y) + weighted(x[2..].to_vec(), vec![3.0])
    }
    assert_eq!(weighted::gradient(&[3.0], vec![2.0]), (18.0, vec![12.0]));
    three_ways::check(&X);
}

#[derive(Clone, Copy, Differentiable)]
struct Charge(f64);

#[differentiate(adjoint)]
impl std::ops::AddAssign for Charge {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

#[test]
fn only_floats_are_updated_from_the_right() {
    fn draw(state: &mut usize) -> usize {
        *state += 1;
        *state
    }

    #[differentiate(adjoint)]
    fn tally(x: &[f64]) -> f64 {
        let (mut state, mut floats, mut charges) = (0, [0.0; 6], [Charge(0.0); 6]);
        floats[draw(&mut state)] += x[draw(&mut state)];
        charges[draw(&mut state)] += Charge(x[draw(&mut state)]);
        charges[state] += Charge(x[draw(&mut state)]);
        (0..6).map(|k| (floats[k] + charges[k].0) * k as f64).sum()
    }
    assert_eq!(tally::gradient(&X).1, [0.0, 2.0, 0.0, 0.0, 3.0, 4.0]);
}

#[test]
fn a_zip_takes_no_more_from_its_last_part() {
    #[differentiate(adjoint)]
    fn discounted(x: &[f64]) -> f64 {
        let (mut factor, mut total) = (1.0, 0.0);
        let factors = std::iter::from_fn(|| {
            factor *= x[0];
            Some(factor)
        });
        for (x, factor) in x.iter().zip(factors) {
            total += x * factor;
        }
        total * factor
    }
    discounted::check(&X);
}

#[test]
fn a_long_body_is_not_cut_inside_a_borrow() {
    macro_rules! four_times {
        ($step:expr) => {
            $step;
            $step;
            $step;
            $step
        };
    }

    #[differentiate(tangent)]
    fn shifted(mut x: f64) -> f64 {
        let mut last = 0.5;
        four_times!({
            four_times!({
                four_times!(x = (std::mem::replace(&mut last, x) * x).cos());
            });
        });
        x + last
    }
    shifted::check(0.7);
}
