//! Shadows of the wrong shape, and panics of the function itself, reach the caller.

use rayon::prelude::*;
use rayon_ad::differentiate;

use crate::support::{LEN, on_threads, panic_message};

#[differentiate]
fn product(out: &mut [f64], left: &[f64], right: &[f64]) {
    out.par_iter_mut().enumerate().for_each(|(i, out)| *out = left[i] * right[i].sin());
}

#[track_caller]
fn assert_mentions(message: &str, words: &[&str]) {
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}

#[test]
fn shadow_of_the_wrong_length_panics_before_anything_is_written() {
    let (mut out, mut out_s, mut out_sv, v) = ([7.0; 3], [8.0; 3], [[9.0; 2]; 3], [1.0; 3]);
    let messages = [
        panic_message(|| product::tangent(&mut out, &mut out_s, &v, &v, &v, &[1.0; 5])),
        panic_message(|| product::adjoint(&mut out, &mut out_s, &v, &mut [0.0; 3], &v, &mut [0.0; 5])),
        panic_message(|| product::tangent_vector(&mut out, &mut out_sv, &v, &[[1.0; 2]; 3], &v, &[[1.0; 2]; 5])),
        panic_message(|| {
            product::adjoint_vector(&mut out, &mut out_sv, &v, &mut [[0.0; 2]; 3], &v, &mut [[0.0; 2]; 5]);
        }),
    ];
    for message in messages {
        assert_mentions(&message, &["right", "3", "5"]);
    }
    assert_eq!((out, out_s, out_sv), ([7.0; 3], [8.0; 3], [[9.0; 2]; 3]));
}

#[test]
fn nested_shadow_of_the_wrong_shape_is_located() {
    #[differentiate]
    fn f(rows: &[Vec<f64>], scale: Option<f64>) -> f64 {
        rows[0][0] * scale.unwrap_or(1.0)
    }
    let rows = [vec![1.0], vec![1.0; 4]];
    assert_mentions(&panic_message(|| f::tangent(&rows, &[vec![1.0], vec![1.0; 2]], None, None)), &["rows", "4", "2"]);
    assert_mentions(&panic_message(|| f::tangent(&rows, &rows, Some(1.0), None)), &["scale"]);
}

#[test]
fn seed_must_have_the_shape_of_the_result() {
    #[differentiate(adjoint)]
    fn f(v: &[f64]) -> Vec<f64> {
        v.par_iter().map(|v| v * v).collect()
    }
    let mut v_b = [0.0; 3];
    assert_mentions(&panic_message(|| f::adjoint(&[1.0; 3], &mut v_b, vec![1.0; 2])), &["value", "3", "2"]);
    assert_eq!(v_b, [0.0; 3]);
}

#[test]
fn index_out_of_bounds_reaches_the_caller() {
    let (long, short) = ([1.0; LEN], [1.0; LEN - 1]);
    let expected = panic_message(|| product(&mut { long }, &long, &short));
    let (long_v, short_v) = ([[1.0; 3]; LEN], [[1.0; 3]; LEN - 1]);
    let messages = [
        panic_message(|| product::tangent(&mut { long }, &mut { long }, &long, &long, &short, &short)),
        panic_message(|| product::adjoint(&mut { long }, &mut { long }, &long, &mut { long }, &short, &mut { short })),
        panic_message(|| product::tangent_vector(&mut { long }, &mut { long_v }, &long, &long_v, &short, &short_v)),
        panic_message(|| {
            product::adjoint_vector(&mut { long }, &mut { long_v }, &long, &mut { long_v }, &short, &mut { short_v });
        }),
    ];
    assert_eq!(messages, [(); 4].map(|()| expected.clone()));
}

#[test]
fn gather_out_of_bounds_reaches_the_caller_of_split_sections() {
    #[differentiate(adjoint, sections = "split")]
    fn f(y: &[f64], z: &[f64], picks: &[usize]) -> f64 {
        picks.par_iter().map(|&pick| y[pick] + z[pick]).sum()
    }
    for (y, z) in [(&[1.0; 2][..], &[1.0; 9][..]), (&[1.0; 9], &[1.0; 2])] {
        assert_mentions(&panic_message(|| f::gradient(y, z, &[0, 1, 5])), &["out of bounds", "2", "5"]);
    }
}

#[test]
fn zip_eq_of_unequal_lengths_panics() {
    #[differentiate]
    fn f(y: &[f64], z: &[f64]) -> f64 {
        y.par_iter().zip_eq(z).map(|(y, z)| y * z).sum()
    }
    assert_mentions(&panic_message(|| f::gradient(&[1.0; 2], &[1.0; 3])), &["length"]);
}

#[test]
fn panic_in_a_loop_body_reaches_the_caller_and_the_pool_carries_on() {
    #[differentiate]
    fn f(v: &[f64]) -> f64 {
        let roots = v.par_iter().enumerate().map(|(i, &v)| {
            assert!(v >= 0.0, "element {i} is {v}");
            v.sqrt()
        });
        roots.sum()
    }
    let fine = vec![4.0; 50_000];
    let mut faulty = fine.clone();
    faulty[40_000] = -1.0;
    for threads in [1, 4] {
        on_threads(threads, || {
            assert_eq!(panic_message(|| f::gradient(&faulty)), "element 40000 is -1");
            assert_eq!(panic_message(|| f::tangent(&faulty, &fine)), "element 40000 is -1");
            assert!(f::gradient(&fine) == (100_000.0, vec![0.25; 50_000]));
        });
    }
}

#[test]
fn output_that_outgrows_its_adjoint_panics() {
    #[differentiate]
    fn f(history: &mut Vec<f64>, a: f64) {
        history.push(a * a);
    }
    let (mut history, mut history_d) = (vec![1.0], vec![0.0]);
    f::tangent(&mut history, &mut history_d, 3.0, 1.0);
    assert_eq!(history_d, [0.0, 6.0]);
    assert_mentions(&panic_message(|| f::adjoint(&mut history, &mut history_d, 3.0, &mut 0.0)), &["history", "2", "3"]);
}
