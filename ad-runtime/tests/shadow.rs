//! Shadow types, and the checks of their shapes.

use ad_runtime::directions::{Many, One};
use ad_runtime::shadow::{check_shape, check_slice_shape, zero_shadow, zero_vector_shadow};

#[test]
fn zero_shadows_mirror_their_values() {
    assert_eq!(zero_shadow(&[1.0_f64, 2.0][..]), vec![0.0, 0.0]);
    assert_eq!(zero_shadow(&(1.0_f32, 7_usize, "text")), (0.0, (), ()));
    assert_eq!(zero_shadow(&Some(&[1.0_f64][..])), Some(vec![0.0]));
    assert_eq!(zero_shadow(&Box::new([1.0_f64; 2])), Box::new([0.0; 2]));
    assert_eq!(zero_shadow(&Err::<f64, _>(std::fmt::Error)), None);
    assert_eq!(zero_shadow(&vec![vec![1.0_f64], vec![]]), [vec![0.0], vec![]]);
}

#[test]
fn vector_shadows_have_an_array_for_each_float() {
    let shadow = zero_vector_shadow::<2, _>(&(1.0_f64, vec![1.0_f32]));
    assert_eq!(shadow, ([0.0; 2], vec![[0.0; 2]]));
}

#[test]
#[should_panic(expected = "`x` has length 2, but its shadow has length 1")]
fn a_short_shadow_is_refused() {
    check_slice_shape::<f64, Many<3>>("x", &[1.0, 2.0], &[[0.0; 3]]);
}

#[test]
#[should_panic(expected = "`rows[1].1` has length 1, but its shadow has length 0")]
fn a_nested_mismatch_is_named_by_its_path() {
    let rows = [(1.0_f64, vec![]), (2.0, vec![3.0_f64])];
    check_slice_shape::<_, One>("rows", &rows, &[(0.0, vec![]), (0.0, vec![])]);
}

#[test]
#[should_panic(expected = "`bias` is `Some`, but its shadow is `None`")]
fn a_missing_option_is_refused() {
    check_shape::<_, One>("bias", &Some(1.0_f64), &None);
}

#[test]
#[should_panic(expected = "`fit` is `Err`, but its shadow is `Some`")]
fn an_error_has_no_shadow() {
    check_shape::<Result<f64, ()>, One>("fit", &Err(()), &Some(0.0));
}
