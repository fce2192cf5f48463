//! The crate's own `macro_rules!`, which must mean in the forms what they do to rustc.

use rayon_ad::differentiate;

#[macro_use]
mod shared;

/// Checks that the function and its gradient give this value and this slope at 2.
macro_rules! assert_at_two {
    ($function:ident, $value:expr, $slope:expr) => {
        assert_eq!(($function(2.0), $function::gradient(2.0)), ($value, ($value, $slope)))
    };
}

macro_rules! scaled {
    ($x:expr) => {
        2.0 * $x
    };
}

#[differentiate(adjoint)]
fn before_the_second(x: f64) -> f64 {
    scaled!(x)
}

#[cfg(not(any()))]
macro_rules! scaled {
    ($x:expr) => {
        5.0 * $x
    };
}

#[cfg(any())]
macro_rules! scaled {
    ($x:expr) => {
        6.0 * $x
    };
}

mod apart {
    macro_rules! scaled {
        ($x:expr) => {
            7.0 * $x
        };
    }
    pub(super) use scaled as sevenfold;
}

#[test]
fn the_last_definition_in_scope_is_taken() {
    #[differentiate(adjoint)]
    fn around_an_inner_one(x: f64) -> f64 {
        let first = scaled!(x);
        let second = {
            macro_rules! scaled {
                ($x:expr) => {
                    100.0 * $x
                };
            }
            scaled!(x)
        };
        first + second + scaled!(x) + cubed!(x)
    }
    assert_at_two!(before_the_second, 4.0, 2.0);
    assert_at_two!(around_an_inner_one, 228.0, 122.0);
}

#[test]
fn paths_and_imports_are_followed() {
    use apart::sevenfold as renamed;

    #[differentiate(adjoint)]
    fn by_paths(x: f64) -> f64 {
        renamed!(x) + apart::sevenfold!(x) + crate::tripled!(x)
    }
    assert_at_two!(by_paths, 34.0, 17.0);
}

mod namesakes {
    use itertools::izip;
    use rayon_ad::differentiate;

    #[differentiate(adjoint)]
    fn theirs(x: f64) -> f64 {
        izip!([x], [3.0]).map(|(a, b)| a * b).sum()
    }

    macro_rules! vec {
        ($($x:expr),*) => { Vec::from([$(2.0 * $x),*]) };
    }

    #[differentiate(adjoint)]
    fn ours(x: f64) -> f64 {
        vec![x, 3.0].iter().product()
    }

    #[test]
    fn a_well_known_name_may_be_ours() {
        assert_at_two!(theirs, 6.0, 3.0);
        assert_at_two!(ours, 24.0, 12.0);
    }
}

#[test]
#[allow(non_snake_case)]
fn variables_and_labels_are_the_macros_own() {
    macro_rules! heated {
        ($x:expr) => {{
            let T = 10.0;
            T * $x
        }};
    }
    macro_rules! twice {
        ($body:block) => {
            'outer: for k in 0.. {
                if k == 2 {
                    break 'outer;
                }
                $body
            }
        };
    }
    macro_rules! sum {
        ($k:ident in $range:expr => $term:expr) => {
            $range.map(|$k| $term).sum::<f64>()
        };
    }
    macro_rules! series {
        ($x:expr) => { sum!(k in 0..3 => $x * k as f64) };
    }

    #[differentiate(adjoint)]
    fn f(T: f64) -> f64 {
        let (mut total, k) = (heated!(T), T * T);
        'outer: for pass in 0..5 {
            twice!({
                if pass == 1 {
                    break 'outer;
                }
                total += T;
            });
        }
        total + series!(k)
    }
    assert_at_two!(f, 36.0, 24.0);
}

#[test]
fn fragments_stay_whole() {
    macro_rules! square {
        ($x:literal) => {
            $x.powi(2)
        };
        ($x:expr) => {
            $x * $x
        };
    }
    macro_rules! apply {
        ($a:expr, $op:tt, $b:expr) => { square!($a) $op -square!($b) };
    }
    macro_rules! copy {
        ($x:expr) => {{ $x }};
    }
    macro_rules! double {
        ($x:ident) => {
            $x *= 2.0
        };
    }

    #[differentiate(adjoint)]
    fn f(x: f64) -> f64 {
        let mut pair = [x, 1.0];
        copy!(pair).reverse();
        pair[1] = 3.0;
        let mut cfg = pair[0];
        double! { cfg }
        -cfg * square!(-2.0_f64) + apply!(x + 1.0, -, 2.0_f64)
    }
    assert_at_two!(f, -3.0, -2.0);
}

#[derive(rayon_ad::Differentiable)]
struct Length(f64);

macro_rules! with_volume {
    ($owner:ty) => {
        #[differentiate(adjoint)]
        impl $owner {
            fn volume(&self) -> f64 {
                cubed!(self.0)
            }
        }
    };
}

with_volume!(Length);

#[test]
fn an_impl_that_a_macro_wrote_has_macros_too() {
    assert_eq!(Length(2.0).volume_gradient().1.0, 12.0);
}
