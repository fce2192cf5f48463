//! The `source` option: a reader can find the textbook statements in the generated code.

use rayon::prelude::*;
use rayon_ad::differentiate;

use crate::support::assert_decided;

#[differentiate(source)]
fn wave(x: &mut [f64], y: &[f64], z: &[f64]) {
    x.par_iter_mut().enumerate().for_each(|(i, x)| {
        let tmp = z[i].sin();
        *x = y[i] * tmp;
    });
}

/// Each statement is given as the pieces of one line, in order, so that temporaries may be renamed.
#[track_caller]
fn assert_has_statements(statements: &[&[&str]]) {
    let mut lines = wave::SOURCE.lines();
    for pieces in statements {
        let is_statement =
            |line: &str| pieces.iter().try_fold(line, |rest, piece| Some(rest.split_once(piece)?.1)).is_some();
        assert!(lines.any(is_statement), "no {pieces:?} after the statements before it, in\n{}", wave::SOURCE);
    }
}

#[test]
fn tangent_statements_can_be_found() {
    assert_has_statements(&[
        &["let tmp ="],
        &["let tmp_d = z", "_d * sin_slope"],
        &["store(x", "y", "_d * tmp + tmp_d * y"],
    ]);
}

#[test]
fn adjoint_statements_can_be_found() {
    assert_has_statements(&[
        &["_b = ", "take(x"],
        &["let y", "_b = ", "_b * tmp"],
        &["let tmp_b = ", "_b * y"],
        &["add_to(", "y", "_b)"],
        &["let z", "_b = tmp_b * sin_slope"],
        &["add_to(", "z", "_b)"],
    ]);
}

#[test]
fn source_is_formatted_and_has_every_form() {
    assert!(wave::SOURCE.lines().all(|line| line.trim().len() <= 120));
    assert_has_statements(&[&["fn tangent("], &["fn tangent_vector<"], &["fn adjoint("], &["fn adjoint_vector<"]]);
    assert_decided(wave::check(&mut [0.0], &[1.0], &[2.0]));
}
