//! Saved values grow with the work done.

use approx::assert_relative_eq;

const STEPS: i32 = 10_000_000;

programs!(
    fn compound_interest(rate: f64, steps: i32) -> f64 {
        let (mut balance, mut step) = (1.0, 0);
        while step < steps {
            if step % 2 == 0 {
                balance *= 1.0 + rate;
            } else {
                balance = credited(balance, rate);
            }
            step += 1;
        }
        balance
    }

    fn credited(balance: f64, rate: f64) -> f64 {
        balance + balance * rate
    }
);

#[test]
fn ten_million_steps() {
    let rate = 1e-7_f64;
    let slope = f64::from(STEPS) * (1.0 + rate).powi(STEPS - 1);
    for computed in [
        analyses_on::compound_interest::gradient(rate, STEPS).1,
        analyses_off::compound_interest::gradient(rate, STEPS).1,
        analyses_on::compound_interest::tangent(rate, 1.0, STEPS).1,
        analyses_off::compound_interest::tangent(rate, 1.0, STEPS).1,
    ] {
        assert_relative_eq!(computed, slope, max_relative = 1e-8);
    }
}
