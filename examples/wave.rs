//! One rayon loop, differentiated in four forms, compared with finite differences and timed.
//!
//! Run it with `cargo run --release --example wave`.

use std::process::ExitCode;
use std::time::Instant;

use rayon::prelude::*;
use rayon_ad::differentiate;

#[differentiate(tangent, adjoint, vector)]
fn wave(x: &mut [f64], y: &[f64], z: &[f64]) {
    x.par_iter_mut().enumerate().for_each(|(i, x)| {
        let tmp = z[i].sin();
        *x = y[i] * tmp;
    });
}

const LEN: usize = 500_000;
const TOLERANCE: f64 = 1e-8;

fn main() -> ExitCode {
    let y: Vec<f64> = (0..LEN).map(|i| 2.0 + (i as f64).cos()).collect();
    let z: Vec<f64> = (0..LEN).map(|i| 0.25 + i as f64 / LEN as f64).collect();
    let mut x = vec![0.0; LEN];

    // `x[i]` depends on `y[i]` and `z[i]` alone, so one difference gives a slope for every `i`.
    let (by_y, by_z) = (slopes(&y, &z, [1.0, 0.0]), slopes(&y, &z, [0.0, 1.0]));

    // A tangent carries a change of the inputs forwards: here, of each `z[i]` by 1.
    let (mut x_d, y_d, z_d) = (vec![0.0; LEN], vec![0.0; LEN], vec![1.0; LEN]);
    wave::tangent(&mut x, &mut x_d, &y, &y_d, &z, &z_d);
    let tangent = (error(&x_d, &by_z), time(|| wave::tangent(&mut x, &mut x_d, &y, &y_d, &z, &z_d)));

    // An adjoint carries weights of the outputs backwards, to all inputs at once.
    let (mut x_b, mut y_b, mut z_b) = (vec![1.0; LEN], vec![0.0; LEN], vec![0.0; LEN]);
    wave::adjoint(&mut x, &mut x_b, &y, &mut y_b, &z, &mut z_b);
    let adjoint = (
        error(y_b.iter().chain(&z_b), by_y.iter().chain(&by_z)),
        time(|| wave::adjoint(&mut x, &mut x_b, &y, &mut y_b, &z, &mut z_b)),
    );

    // The vector forms take any number of directions in one pass. Here, one moves `y` and one `z`.
    let (mut x_dv, y_dv, z_dv) = (vec![[0.0; 2]; LEN], vec![[1.0, 0.0]; LEN], vec![[0.0, 1.0]; LEN]);
    wave::tangent_vector(&mut x, &mut x_dv, &y, &y_dv, &z, &z_dv);
    let tangent_vector = (
        error(x_dv.as_flattened(), by_y.iter().zip(&by_z).flat_map(|(by_y, by_z)| [by_y, by_z])),
        time(|| wave::tangent_vector(&mut x, &mut x_dv, &y, &y_dv, &z, &z_dv)),
    );

    let weights = [1.0, -2.0];
    let (mut x_bv, mut y_bv, mut z_bv) = (vec![weights; LEN], vec![[0.0; 2]; LEN], vec![[0.0; 2]; LEN]);
    wave::adjoint_vector(&mut x, &mut x_bv, &y, &mut y_bv, &z, &mut z_bv);
    let weighted: Vec<f64> = by_y.iter().chain(&by_z).flat_map(|slope| weights.map(|weight| weight * slope)).collect();
    let adjoint_vector = (
        error(y_bv.iter().chain(&z_bv).flatten(), &weighted),
        time(|| wave::adjoint_vector(&mut x, &mut x_bv, &y, &mut y_bv, &z, &mut z_bv)),
    );

    let forms = [
        ("wave::tangent", tangent),
        ("wave::adjoint", adjoint),
        ("wave::tangent_vector", tangent_vector),
        ("wave::adjoint_vector", adjoint_vector),
    ];
    report(time(|| wave(&mut x, &y, &z)), &forms)
}

fn report(function_time: f64, forms: &[(&str, (f64, f64))]) -> ExitCode {
    println!("x[i] = y[i] * sin(z[i]), {LEN} elements, {} threads\n", rayon::current_num_threads());
    println!("{:<20} {:>22} {:>10} {:>12}", "", "largest relative error", "time (ms)", "time / wave");
    println!("{:<20} {:>22} {function_time:>10.2}", "wave", "");
    for (name, (error, time)) in forms {
        println!("{name:<20} {error:>22.1e} {time:>10.2} {:>12.2}", time / function_time);
    }
    println!("\nEach form also computes x. Its sines use SIMD, so it can be faster than the function.");
    if forms.iter().all(|(_, (error, _))| *error <= TOLERANCE) {
        println!("All four forms agree with finite differences to {TOLERANCE:.0e}.");
        ExitCode::SUCCESS
    } else {
        eprintln!("A form differs from finite differences by more than {TOLERANCE:.0e}.");
        ExitCode::FAILURE
    }
}

/// Central differences of `wave`, as every `y[i]` moves by `y_d` and every `z[i]` by `z_d`.
fn slopes(y: &[f64], z: &[f64], [y_d, z_d]: [f64; 2]) -> Vec<f64> {
    const STEP: f64 = 1e-5;
    let [above, below] = [STEP, -STEP].map(|step| {
        let moved = |values: &[f64], by: f64| values.iter().map(|value| value + step * by).collect::<Vec<_>>();
        let mut x = vec![0.0; LEN];
        wave(&mut x, &moved(y, y_d), &moved(z, z_d));
        x
    });
    above.iter().zip(below).map(|(above, below)| (above - below) / (2.0 * STEP)).collect()
}

/// The largest relative error. `f64::max` would hide a NaN, so this uses the total order.
fn error<'a>(found: impl IntoIterator<Item = &'a f64>, expected: impl IntoIterator<Item = &'a f64>) -> f64 {
    let errors = found.into_iter().zip(expected).map(|(found, expected)| (found / expected - 1.0).abs());
    errors.max_by(f64::total_cmp).unwrap_or(0.0)
}

/// The best of several runs, in milliseconds.
fn time(mut run: impl FnMut()) -> f64 {
    let times = (0..20).map(|_| {
        let start = Instant::now();
        run();
        1e3 * start.elapsed().as_secs_f64()
    });
    times.fold(f64::INFINITY, f64::min)
}
