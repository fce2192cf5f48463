//! The mistakes that hand-written derivatives have, and how each is reported.

use ad_runtime::check::{Check, Failure, in_out, input};

use crate::support::{assert_blames, assert_confirmed, double, scattered, single};

/// A factor that is `1 + error` at the index `wrong`, and 1 elsewhere.
fn off_at(wrong: usize, error: f64) -> impl Fn(usize) -> f64 {
    move |index| if index == wrong { 1.0 + error } else { 1.0 }
}

#[test]
#[should_panic(expected = "`tangent` has the wrong derivative of `result` with respect to `p[1]`\n  \
                           tangent: 4.0\n  finite differences: 3.0")]
fn a_failure_names_the_place_and_shows_both_values() {
    Check::new(input("p", &[3.0_f64, 4.0]), |p| p[0] * p[1])
        .tangent(|p, p_d| (p[0] * p[1], p_d[0] * p[1] + p[1] * p_d[1]))
        .assert();
}

#[test]
fn one_term_among_100_000() {
    let factor = off_at(61_803, 1e-3);
    let outcome = double::sum(&scattered(100_000), |_, x| x.exp(), |i, x| factor(i) * x.exp());
    assert_blames(outcome, "tangent", "result", "x[61803]");
}

#[test]
fn one_output_among_100_000_in_an_adjoint() {
    let factor = off_at(31_415, 1e-3);
    let x: Vec<f64> = scattered(100_000).iter().map(|x| 1.0 + x).collect();
    let outcome = double::map_adjoint(&x, |_, x| x * x, |i, x| factor(i) * 2.0 * x);
    assert_blames(outcome, "adjoint", "x[31415]", "x[31415]");
}

#[test]
fn one_output_among_many_in_single_precision() {
    let factor = off_at(777, 0.1);
    let x: Vec<f32> = scattered(2_000).iter().map(|&x| x as f32).collect();
    let outcome = single::map_adjoint(&x, |_, x| x * x, |i, x| factor(i) as f32 * 2.0 * x);
    assert_blames(outcome, "adjoint", "x[777]", "x[777]");
}

#[test]
fn a_small_component_beside_huge_ones() {
    let weight = |i| if i == 1 { 1e-2 } else { 1e5 };
    let factor = off_at(1, 1e-3);
    let slope = |i, x: f64| factor(i) * weight(i) * x.cos();
    let outcome = double::sum(&[0.5, 0.6, 0.7], |i, x| weight(i) * x.sin(), slope);
    assert_blames(outcome, "tangent", "result", "x[1]");
}

#[test]
fn a_small_output_beside_many_huge_ones() {
    let weight = |i| if i == 123 { 1e-9 } else { 1e9 };
    let factor = off_at(123, 1e-3);
    let slope = |i, x: f64| factor(i) * weight(i) * x.cos();
    let outcome = double::map_adjoint(&scattered(1_000), |i, x| weight(i) * x.sin(), slope);
    assert_blames(outcome, "adjoint", "x[123]", "x[123]");
}

#[test]
fn a_tiny_input_among_many_large_ones() {
    let mut x: Vec<f64> = scattered(1_000).iter().map(|x| 1e6 * (1.0 + x)).collect();
    x[500] = 1e-8;
    let factor = off_at(500, 1e-3);
    let outcome = double::sum(&x, |_, x| x.ln(), |i, x| factor(i) / x);
    assert_blames(outcome, "tangent", "result", "x[500]");
}

#[test]
fn an_error_that_shows_only_in_many_inputs_together() {
    let x: Vec<f32> = scattered(10_000).iter().map(|&x| 1.0 + x as f32).collect();
    let outcome = single::sum(&x, |_, x| x * x, |_, x| 2.1 * x);
    assert_blames(outcome, "tangent", "result", "x");
}

#[test]
fn the_dot_product_identity_sees_what_finite_differences_cannot() {
    let outcome = Check::new(input("a", &1.0_f64), |a| 1e20 + *a)
        .tangent(|a, a_d| (1e20 + *a, *a_d))
        .adjoint(|a, a_b, value_b| {
            *a_b += 1.001 * value_b;
            1e20 + *a
        })
        .run();
    let message = outcome.unwrap_err().to_string();
    assert_eq!(
        message,
        "`adjoint` and `tangent` disagree on the derivative of `result` with respect to `a`\n  \
         adjoint: 1.001\n  tangent: 1.0"
    );
}

#[test]
fn an_output_adjoint_that_is_not_cleared() {
    let parameters = (in_out("x", &5.0_f64), input("y", &2.0_f64));
    let outcome = Check::new(parameters, |(x, y)| *x = 3.0 * *y)
        .adjoint(|(x, y), (x_b, y_b), ()| {
            *y_b += 3.0 * *x_b;
            *x = 3.0 * *y;
        })
        .run();
    assert!(outcome.clone().unwrap_err().to_string().contains("leave zero"));
    assert_blames(outcome, "adjoint", "x", "x");
}

#[test]
fn an_adjoint_that_overwrites() {
    let outcome = Check::new(input("v", &[2.0_f64, 3.0]), |v| 1e30 * (v[0] + v[1]))
        .adjoint(|v, v_b, value_b| {
            v_b[0] += 1e30 * value_b;
            v_b[1] = 1e30 * value_b;
            1e30 * (v[0] + v[1])
        })
        .run();
    assert!(matches!(&outcome, Err(Failure::Accumulation { input, .. }) if input == "v[1]"), "{outcome:?}");
}

#[test]
fn a_tangent_that_heeds_only_the_first_seed() {
    let outcome = Check::new(input("v", &[1.0_f64; 16]), |v| v.iter().sum::<f64>())
        .tangent(|v, v_d| {
            let first = v_d.iter().find(|seed| **seed != 0.0);
            (v.iter().sum(), first.copied().unwrap_or(0.0))
        })
        .run();
    assert!(matches!(outcome, Err(Failure::Linearity { .. })), "{outcome:?}");
}

#[test]
fn a_tangent_that_ignores_its_seed() {
    let outcome = Check::new(input("a", &0.5_f64), |a| a.sin()).tangent(|a, _| (a.sin(), a.cos())).run();
    assert!(matches!(outcome, Err(Failure::Linearity { .. })), "{outcome:?}");
}

#[test]
fn lanes_that_are_swapped() {
    let outcome = Check::new(input("a", &2.0_f64), |a| 3.0 * *a)
        .tangent_vector(|a, [first, second, third]| (3.0 * *a, [3.0 * *first, 3.0 * *third, 3.0 * *second]))
        .run();
    assert_blames(outcome, "tangent_vector[1]", "result", "a");
}

#[test]
fn a_mut_parameter_that_is_left_as_it_was() {
    let outcome = Check::new(in_out("x", &[1.0_f64, 2.0]), |x| x[1] *= 4.0).adjoint(|_, x_b, ()| x_b[1] *= 4.0).run();
    assert_eq!(
        outcome.unwrap_err().to_string(),
        "`adjoint` does not compute the function's `x[1]`\n  adjoint: 2.0\n  function: 8.0"
    );
}

#[test]
fn a_wrong_integer_in_the_result() {
    let outcome = Check::new(input("a", &2.0_f64), |a| (*a, 7_usize)).tangent(|a, a_d| ((*a, 8), (*a_d, ()))).run();
    assert!(matches!(&outcome, Err(Failure::Value { output, .. }) if output == "result.1"), "{outcome:?}");
}

#[test]
fn a_tangent_of_the_wrong_length() {
    let outcome = Check::new(input("a", &2.0_f64), |a| vec![*a; 2]).tangent(|a, a_d| (vec![*a; 2], vec![*a_d])).run();
    assert_eq!(outcome.unwrap_err().to_string(), "after `tangent`, `result` has length 2, but its shadow has length 1");
}

#[test]
fn a_check_that_would_check_nothing_is_refused() {
    let no_forms = Check::new(input("a", &1.0_f64), |a| *a).run();
    assert!(matches!(no_forms, Err(Failure::Setup(_))), "{no_forms:?}");

    let undeclared_output = Check::new(input("a", &1.0_f64), |a| *a *= 2.0).tangent(|a, _| *a *= 2.0).run();
    assert!(undeclared_output.unwrap_err().to_string().contains("`in_out`"));
}

#[test]
fn a_tolerance_admits_an_approximate_derivative() {
    let check = || Check::new(input("a", &1.0_f64), |a| a.exp()).tangent(|a, a_d| (a.exp(), 1.0001 * a.exp() * *a_d));
    assert_blames(check().run(), "tangent", "result", "a");
    assert_confirmed(check().tolerance(1e-3).run());
}

#[test]
fn a_seed_gives_the_same_outcome_every_time() {
    let run = |seed| {
        Check::new(input("x", &scattered(500)), |x| x.iter().sum::<f64>())
            .tangent(|x, x_d| (x.iter().sum(), 2.0 * x_d.iter().sum::<f64>()))
            .seed(seed)
            .run()
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}
