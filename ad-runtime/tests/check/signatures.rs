//! Each kind of parameter and result can be checked.

use ad_runtime::check::{Check, Failure, copy, in_out, input};
use rayon::prelude::*;

use crate::support::{assert_blames, assert_confirmed};

#[test]
fn nested_references() {
    fn corners(rows: &[&[f64]]) -> f64 {
        rows[0][0] * rows[1][2]
    }
    let (top, bottom) = (vec![1.0, 2.0], vec![3.0, 4.0, 5.0]);
    let rows: &[&[f64]] = &[&top, &bottom];
    let run = |column: usize| {
        Check::new(input("rows", rows), |rows| corners(rows))
            .adjoint(|rows, rows_b, value_b| {
                rows_b[0][0] += value_b * rows[1][2];
                rows_b[1][column] += value_b * rows[0][0];
                corners(rows)
            })
            .run()
    };
    assert_confirmed(run(2));
    assert_blames(run(1), "adjoint", "result", "rows[1][1]");
}

#[test]
fn nested_mutable_references() {
    let mut row = [1.0_f64, 2.0];
    let rows: &mut [&mut [f64]] = &mut [&mut row];
    let outcome = Check::new(in_out("rows", rows), |rows| rows[0][1] *= 3.0)
        .tangent(|rows, rows_d| {
            rows[0][1] *= 3.0;
            rows_d[0][1] *= 3.0;
        })
        .run();
    assert_confirmed(outcome);
    assert_eq!(row, [1.0, 2.0]);
}

#[test]
fn options_tuples_boxes_and_strings() {
    fn shifted(bias: Option<&[f64]>, (scale, index, _): (Box<f64>, usize, &str)) -> f64 {
        bias.map_or(0.0, |bias| bias[index]) + *scale
    }
    for bias in [None, Some(&[0.5, 0.25][..])] {
        let parameters = (input("bias", &bias), input("pick", &(Box::new(2.0), 1, "name")));
        let outcome = Check::new(parameters, |(bias, pick)| shifted(copy(bias), copy(pick)))
            .tangent(|(bias, pick), (bias_d, pick_d)| {
                let value_d = shifted(bias_d.as_deref(), (pick_d.0.clone(), pick.1, ""));
                (shifted(copy(bias), copy(pick)), value_d)
            })
            .run();
        assert_confirmed(outcome);
    }
}

#[test]
fn a_result_whose_error_is_near() {
    struct Negative;
    let root = |a: f64| {
        if a < 1.0 { Err(Negative) } else { Ok((a - 1.0).sqrt()) }
    };
    for a in [0.5, 1.001] {
        let outcome = Check::new(input("a", &a), |a| root(*a))
            .tangent(|a, a_d| (root(*a), root(*a).ok().map(|root| 0.5 * *a_d / root)))
            .adjoint(|a, a_b, value_b| {
                *a_b += value_b.zip(root(*a).ok()).map_or(0.0, |(seed, root)| 0.5 * seed / root);
                root(*a)
            })
            .run();
        assert_confirmed(outcome);
    }
}

#[test]
fn an_integer_result() {
    let outcome = Check::new(input("a", &2.5_f64), |a| *a as usize)
        .tangent(|a, _| (*a as usize, ()))
        .adjoint(|a, _, ()| *a as usize)
        .run();
    assert_confirmed(outcome);
}

#[test]
fn a_vec_that_grows_is_checked_in_its_tangent_only() {
    let grow = |v: &mut Vec<f64>| v.push(2.0 * v[0]);
    let check = || Check::new(in_out("v", &vec![1.5]), grow).adjoint(|_, _, ()| panic!("a shadow cannot follow"));
    assert!(matches!(check().run(), Err(Failure::Setup(_))));

    let with_tangent = |factor: f64| {
        check()
            .tangent(move |v, v_d| {
                grow(v);
                v_d.push(factor * v_d[0]);
            })
            .run()
    };
    assert_eq!(with_tangent(2.0).unwrap().undecided, ["no adjoint can be checked, because `v` changes shape"]);
    assert_blames(with_tangent(3.0), "tangent", "v[1]", "v[0]");
}

#[test]
fn more_than_eight_parameters() {
    let one = |name| input(name, &1.0_f64);
    let eight = ["a", "b", "c", "d", "e", "f", "g", "h"].map(one);
    let parameters = (<(_, _, _, _, _, _, _, _)>::from(eight), (one("i"), one("j")));
    let outcome = Check::new(parameters, |(eight, (_, j))| eight.7 * *j)
        .tangent(|(eight, (_, j)), (eight_d, _)| (eight.7 * *j, eight_d.7 * *j))
        .run();
    assert_blames(outcome, "tangent", "result", "j");
}

#[test]
fn a_parallel_sum_with_cancellation() {
    let energy = |u: &[f64]| -> f64 {
        let squares = u.par_windows(2).map(|pair| (pair[1] - pair[0]).powi(2));
        squares.sum()
    };
    let u: Vec<f64> = (0..3_000).map(|i| 300.0 + (1e-3 * f64::from(i)).sin()).collect();
    let outcome = Check::new(input("u", &u), |u| energy(u))
        .adjoint(|u, u_b, value_b| {
            for i in 1..u.len() {
                let flow = 2.0 * (u[i] - u[i - 1]) * value_b;
                u_b[i] += flow;
                u_b[i - 1] -= flow;
            }
            energy(u)
        })
        .run();
    assert_confirmed(outcome);
}

#[test]
fn an_infinite_input_is_left_alone() {
    let outcome =
        Check::new(input("v", &[2.0, f64::INFINITY]), |v| v[0].min(v[1])).tangent(|v, v_d| (v[0], v_d[0])).run();
    assert_confirmed(outcome);
}
