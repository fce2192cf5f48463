//! Times the model loop under each schedule, over few and many iterations and directions.
//! Each column but the first is a time divided by that of the default.

mod common;

use rayon::prelude::*;
use rayon_ad::differentiate;

macro_rules! schedules {
    ($($name:ident($($option:tt)*),)*) => {
        $(
            #[differentiate($($option)*)]
            fn $name(x: &mut [f64], y: &[f64], z: &[f64]) {
                x.par_iter_mut().enumerate().for_each(|(i, x)| {
                    let tmp = z[i].sin();
                    *x = y[i] * tmp;
                });
            }
        )*

        const NAMES: &[&str] = &[$(stringify!($name)),*];

        fn times<const N: usize>(data: &mut Data<N>, adjoint: bool) -> Vec<f64> {
            common::fastest(data, &[$(&|Data { x, y, z, shadows: [x_s, y_s, z_s] }| match adjoint {
                true => $name::adjoint_vector(x, x_s, y, y_s, z, z_s),
                false => $name::tangent_vector(x, x_s, y, y_s, z, z_s),
            }),*])
        }
    };
}

schedules! {
    default(),
    simd(directions = "simd"),
    parallel(directions = "parallel"),
    split(sections = "split"),
    split_parallel(sections = "split", directions = "parallel"),
    prefetch(prefetch = true),
    parallel_prefetch(directions = "parallel", prefetch = true),
    split_prefetch(sections = "split", prefetch = true),
}

struct Data<const N: usize> {
    x: Vec<f64>,
    y: Vec<f64>,
    z: Vec<f64>,
    shadows: [Box<[[f64; N]]>; 3],
}

fn row<const N: usize>(iterations: usize) {
    let [x, y, z] = [1, 2, 3].map(|seed| common::numbers(iterations, seed));
    let shadows = [4, 5, 6].map(|seed| common::numbers(iterations * N, seed).as_chunks().0.into());
    let mut data = Data::<N> { x, y, z, shadows };
    for (form, adjoint) in [("tangent", false), ("adjoint", true)] {
        let times = times(&mut data, adjoint);
        // Only an adjoint has sections.
        let ratios = NAMES.iter().zip(&times).skip(1).map(|(name, time)| match name.contains("split") && !adjoint {
            true => String::new(),
            false => format!("{:.2}", time / times[0]),
        });
        println!(
            "| {form} | {iterations} | {N} | {:.1} | {} |",
            times[0] * 1e6,
            ratios.collect::<Vec<_>>().join(" | ")
        );
    }
}

fn main() {
    println!("| form | iterations | directions | default, µs | {} |", NAMES[1..].join(" | "));
    println!("|{}", " --- |".repeat(NAMES.len() + 3));
    row::<1>(1_000);
    row::<1>(4_000_000);
    row::<8>(1_000);
    row::<8>(1_000_000);
    row::<256>(16);
    row::<256>(30_000);
    row::<131_072>(1);
    row::<131_072>(64);
    row::<524_288>(1);
    row::<2_097_152>(1);
}
