//! Patterns that bind differentiated values.

use crate::programs::X;

programs!(
    #[check(&X)]
    #[check(&X[..2])]
    #[check(&X[..1])]
    #[check(&[])]
    fn slice_patterns(x: &[f64]) -> f64 {
        match x {
            [] => 0.0,
            [only] => only.exp(),
            &[a, b] => a / b,
            [first, middle @ .., last] => first * last + middle[1] * middle[0],
        }
    }

    #[check(&[(0.7, [0.2, 1.1], 3), (-0.4, [1.5, 0.6], 2)])]
    fn nested_patterns(terms: &[(f64, [f64; 2], i32)]) -> f64 {
        let mut total = 0.0;
        for &(weight, [a, b], power) in terms {
            total += weight * (a + b).powi(power);
        }
        for (weight, [a, _], ..) in terms {
            total *= weight + a;
        }
        let whole @ (first, ..) = terms[0];
        total + first * whole.1[1]
    }

    #[check(&mut (0.7, [0.2, 1.1]))]
    fn patterns_that_borrow(state: &mut (f64, [f64; 2])) {
        let (time, [position, speed]) = state;
        *position += *speed * *time;
        let (ref mut time, ref rest) = *state;
        *time *= rest[0];
    }

    #[check(Some(0.7), None)]
    #[check(None, Some(0.4))]
    #[check(Some(0.7), Some(0.4))]
    #[check(None, None)]
    fn or_patterns(a: Option<f64>, b: Option<f64>) -> f64 {
        match (a, b) {
            (Some(a), Some(b)) if a > b => a * b,
            (Some(v), _) | (_, Some(v)) => v.sin(),
            (None, None) => 0.0,
        }
    }

    #[check((0.7, 1.2), [0.3, -0.8, 1.9])]
    fn destructuring_assignment(pair: (f64, f64), point: [f64; 3]) -> f64 {
        let ((mut a, mut b), [mut p, mut q, r]) = (pair, point);
        for _ in 0..3 {
            (a, b) = (b * p, a + q);
            [p, q] = [q * r, p];
        }
        (a, _) = (a * b).sin_cos();
        a + p * q
    }

    #[check(&X)]
    fn matches_and_float_ranges(x: &[f64]) -> f64 {
        let mut total = 0.0;
        for &v in x {
            if matches!(v, 0.0..1.0) || (1.5..2.0).contains(&v) {
                total += v * v;
            }
            total += match v {
                ..0.0 => v.exp(),
                small @ 0.0..1.0 => small.sqrt(),
                large => large.ln(),
            };
        }
        total
    }
);
