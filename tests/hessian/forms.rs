//! The arguments and the results of `hessian_vector`, and its promises.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use rayon_ad::{Differentiable, Flat, differentiate, zero_shadow};

use crate::support::{assert_decided, panic_message};

#[derive(Clone, Differentiable)]
struct Chain {
    lengths: Vec<f64>,
    stiffness: f32,
    #[passive]
    rest: f64,
    ends: Option<[f64; 2]>,
}

#[differentiate(hessian)]
impl Chain {
    fn energy(&self, load: f64) -> f64 {
        let stretch: f64 = self.lengths.iter().map(|length| (length - self.rest).powi(2)).sum();
        f64::from(self.stiffness) * stretch + load * self.ends.map_or(0.0, |[a, b]| a * b)
    }
}

#[test]
fn a_method_gives_shadows_of_its_receiver() {
    let chain = Chain { lengths: vec![2.0, 4.0], stiffness: 0.5, rest: 1.0, ends: Some([3.0, 5.0]) };
    let mut direction = zero_shadow(&chain);
    direction.copy_from_flat(&[1.0, 0.0, 2.0, 1.0, 0.0]);
    let (value, gradient, product) = chain.energy_hessian_vector(&direction, 7.0, 1.0);
    assert_eq!((value, gradient), chain.energy_gradient(7.0));
    assert_eq!(product.to_flat(), [5.0, 12.0, 2.0, 5.0, 10.0, 5.0]);
    assert_decided(chain.energy_check(7.0));
}

#[test]
fn parameters_may_be_moved_nested_or_passive() {
    #[differentiate(hessian, passive(scale))]
    fn f(mut own: Vec<f64>, rows: &[Vec<f64>], scale: f64, n: i32, pair: (f64, [f64; 2])) -> f64 {
        own[0] *= rows[1][0];
        own.push(pair.1[1]);
        scale * own[0].powi(n) + own[1] * pair.0
    }
    let (rows, rows_d) = ([vec![], vec![3.0]], [vec![], vec![0.0]]);
    let (value, _, product) =
        f::hessian_vector(vec![2.0], vec![1.0], &rows, &rows_d, 0.5, 2, (1.0, [4.0, 5.0]), (1.0, [0.0; 2]));
    assert_eq!((value, product), (23.0, (vec![9.0], vec![vec![], vec![12.0]], (0.0, [0.0, 1.0]))));
}

#[differentiate(hessian, passive(calls))]
fn counted(x: &[f64], y: &[f64], calls: &AtomicUsize) -> f64 {
    let term = |(x, y): (&f64, &f64)| {
        calls.fetch_add(1, Ordering::Relaxed);
        x * y * y
    };
    x.par_iter().zip(y).map(term).sum()
}

#[test]
fn effects_happen_once_and_an_argument_may_be_given_twice() {
    let (x, ones, calls) = (vec![2.0; 1000], vec![1.0; 1000], AtomicUsize::new(0));
    let (_, _, product) = counted::hessian_vector(&x, &ones, &x, &ones, &calls);
    assert_eq!((product, calls.into_inner()), ((vec![4.0; 1000], vec![8.0; 1000]), 1000));
}

#[test]
fn a_direction_of_the_wrong_shape_panics_before_the_function_runs() {
    let calls = AtomicUsize::new(0);
    let message = panic_message(|| counted::hessian_vector(&[1.0], &[1.0], &[1.0], &[1.0, 2.0], &calls));
    assert_eq!((message.as_str(), calls.into_inner()), ("`y` has length 1, but its shadow has length 2", 0));
}

#[test]
fn an_empty_input_has_an_empty_product() {
    let (value, gradient, product) = counted::hessian_vector(&[], &[], &[], &[], &AtomicUsize::new(0));
    assert_eq!((value, gradient.flat_len(), product.flat_len()), (0.0, 0, 0));
}

#[test]
fn the_analyses_can_be_off() {
    #[differentiate(hessian, analyses = "off")]
    fn f(x: &[f64]) -> f64 {
        let mut state = x[0];
        while state < 20.0 {
            state = state * x[1] + x.par_iter().map(|x| (x / state).exp()).sum::<f64>();
        }
        state
    }
    assert_decided(f::check(&[0.7, 1.3]));
}
