//! The options of `#[differentiate]` that choose forms, parameters and names, and `f::gradient`.

use rayon::prelude::*;
use rayon_ad::differentiate;

use crate::support::{arrays, assert_decided};

#[test]
fn one_mode_alone() {
    #[differentiate(tangent)]
    fn forward(a: f64) -> f64 {
        a * a
    }
    #[differentiate(adjoint)]
    fn reverse(a: f64) -> f64 {
        a * a
    }
    assert_eq!(forward::tangent(3.0, 2.0), (9.0, 12.0));
    let mut a_b = 0.0;
    assert_eq!((reverse::adjoint(3.0, &mut a_b, 2.0), a_b), (9.0, 12.0));
    assert_decided(forward::check(3.0));
    assert_decided(reverse::check(3.0));
}

#[test]
fn vector_adds_to_the_modes_named_or_to_both() {
    #[differentiate(tangent, vector)]
    fn forward(a: f64) -> f64 {
        a * a
    }
    #[differentiate(vector, adjoint)]
    fn reverse(a: f64) -> f64 {
        a * a
    }
    #[differentiate(vector)]
    fn both(a: f64) -> f64 {
        a * a
    }
    assert_eq!(forward::tangent_vector(3.0, [1.0, 2.0]), (9.0, [6.0, 12.0]));
    assert_eq!(both::tangent_vector(3.0, [1.0]), (9.0, [6.0]));
    let mut a_bv = [0.0; 2];
    reverse::adjoint_vector(3.0, &mut a_bv, [1.0, 2.0]);
    both::adjoint_vector(3.0, &mut a_bv, [1.0, 0.0]);
    assert_eq!(a_bv, [12.0, 12.0]);
}

#[test]
fn wrt_leaves_other_inputs_passive_and_outputs_differentiated() {
    #[differentiate(wrt(z))]
    fn f(x: &mut [f64], y: &[f64], z: &[f64], a: f64) {
        x.par_iter_mut().enumerate().for_each(|(i, x)| *x += a * y[i].sqrt() * z[i]);
    }
    let (mut x_b, mut z_b) = ([1.0], [0.0]);
    f::adjoint(&mut [1.0], &mut x_b, &[4.0], &[5.0], &mut z_b, 3.0);
    assert_eq!((x_b, z_b), ([1.0], [6.0]));
    let [mut x, y, z] = arrays();
    assert_decided(f::check(&mut x, &y, &z, 3.0));
}

#[test]
fn passive_covers_mutable_parameters() {
    #[differentiate(passive(weights, time))]
    fn f(v: &[f64], weights: &mut [f64], time: &mut f64) -> f64 {
        *time += 1.0;
        let now = *time;
        let total = weights.par_iter_mut().zip(v).map(|(w, v)| {
            *w *= now;
            *w * v
        });
        let total: f64 = total.sum();
        weights[0] = 0.0;
        total
    }
    let (mut weights, mut time) = ([3.0, 4.0], 1.0);
    assert_eq!(f::gradient(&[1.0, 2.0], &mut weights, &mut time), (22.0, vec![6.0, 8.0]));
    assert_eq!((weights, time), ([0.0, 8.0], 2.0));
    assert_decided(f::check(&[1.0, 2.0], &mut weights, &mut time));
}

#[test]
fn passive_data_may_go_where_a_callee_takes_differentiated_data() {
    #[differentiate]
    fn dot(a: &[f64], b: &[f64]) -> f64 {
        a.par_iter().zip(b).map(|(a, b)| a * b).sum()
    }
    #[differentiate(passive(weights))]
    fn f(v: &[f64], weights: &[f64]) -> f64 {
        dot(v, weights) + dot(weights, weights) * dot(&[1.0, 0.0], v)
    }
    assert_eq!(f::gradient(&[1.0, 2.0], &[3.0, 4.0]), (36.0, vec![28.0, 4.0]));
    assert_decided(f::check(&[1.0, 2.0], &[3.0, 4.0]));
}

#[test]
fn name_moves_the_forms_out_of_a_modules_way() {
    mod heat {
        #[rayon_ad::differentiate(name = heat_forms)]
        pub fn heat(a: f64) -> f64 {
            a * a
        }
    }
    use heat::{heat, heat_forms};
    assert_eq!(heat_forms::gradient(3.0), (heat(3.0), 6.0));
    assert_decided(heat_forms::check(3.0));
}

#[test]
fn gradient_is_an_owned_shadow_or_a_tuple_of_them() {
    #[differentiate(adjoint)]
    fn squared_norm(v: &[f32]) -> f32 {
        v.par_iter().map(|v| v * v).sum()
    }
    #[differentiate(adjoint)]
    fn several(v: &[f64], power: i32, a: f64, p: &[f64; 2], rows: &[[f64; 2]]) -> f64 {
        v[1] * a.powi(power) + p[0] * rows[0][1]
    }
    assert_eq!(squared_norm::gradient(&[3.0, 4.0]), (25.0, vec![6.0, 8.0]));
    assert_eq!(squared_norm::gradient(&[]), (0.0, vec![]));
    let (value, gradient) = several::gradient(&[1.0, 2.0], 2, 3.0, &[4.0, 5.0], &[[6.0, 7.0]]);
    assert_eq!((value, gradient), (46.0, (vec![0.0, 9.0], 12.0, [7.0, 0.0], vec![[0.0, 4.0]])));
}

#[test]
fn forms_are_right_without_the_analyses() {
    #[differentiate(analyses = "off")]
    fn f(x: &mut [f64], y: &[f64], a: f64) -> f64 {
        x.par_iter_mut().enumerate().for_each(|(i, x)| *x *= (a.exp() * y[i]).sin());
        x.par_iter().map(|x| x * x).sum()
    }
    let [mut x, y] = arrays();
    assert_decided(f::check(&mut x, &y, 0.3));
}
