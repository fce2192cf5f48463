//! `rayon::join` and `ThreadPool::install`.

use rayon::prelude::*;

use crate::support::pool;

type Row = Vec<f64>;

compared! {
    fn descend(v: &mut [f64], table: &[f64], gain: f64) -> f64 {
        if v.len() <= 40 {
            v.iter_mut().enumerate().for_each(|(i, v)| *v = (*v * gain + table[i % table.len()]).sin());
            return v.iter().sum::<f64>() / 40.0;
        }
        let (left, right) = v.split_at_mut(v.len() / 3);
        let (a, b) = rayon::join(|| descend(left, table, gain), || descend(right, table, gain));
        right[0] += a * b;
        0.4 * a + 0.6 * b
    }

    #[lengths(3, 2000)]
    fn recursion_on_disjoint_halves(x: &[f64]) -> f64 {
        let mut v = x.to_vec();
        descend(&mut v, x, x[1]) + v.iter().map(|v| v * v).sum::<f64>()
    }

    #[lengths(1, 5000)]
    fn recursion_on_shared_halves(x: &[f64]) -> f64 {
        if x.len() <= 300 {
            return x.iter().map(|v| v * x[0]).sum();
        }
        let middle = x.len() / 2;
        let (a, b) = rayon::join(|| recursion_on_shared_halves(&x[..middle]), || recursion_on_shared_halves(&x[middle..]));
        a + b + (a * b / 1e4).sin()
    }

    fn scale(v: &mut [f64], by: &[f64]) {
        v.par_iter_mut().zip(by).for_each(|(v, by)| *v *= by + *v);
    }

    #[lengths(20_000)]
    fn two_vectors_and_loops_inside(x: &[f64]) -> f64 {
        let (mut a, mut b): (Row, Row) = (x.to_vec(), x.to_vec());
        rayon::join(|| scale(&mut a, x), || scale(&mut b, &x[1..]));
        let (aa, ab) = rayon::join(|| a.iter().map(|a| a * a).sum::<f64>(), || a.iter().zip(&b).map(|(a, b)| a * b).sum::<f64>());
        aa * ab / 1e4
    }

    #[lengths(2000)]
    fn fields_of_one_variable(x: &[f64]) -> f64 {
        let mut all = (x.to_vec(), x.to_vec(), x.to_vec());
        rayon::join(|| scale(&mut all.0, x), || scale(&mut all.1, x));
        rayon::join(|| scale(&mut all.0, &all.2), || scale(&mut all.1, &all.2));
        all.0.iter().zip(&all.1).map(|(a, b)| a * b).sum()
    }

    #[lengths(2000)]
    fn owner_on_one_side_and_borrower_on_the_other(x: &[f64]) -> f64 {
        let owner = x.to_vec();
        let mut holder = (0.0, &owner);
        let (own, ()) = rayon::join(|| owner.iter().map(|v| v * v).sum::<f64>(), || holder.1.iter().for_each(|v| holder.0 += v.sin()));
        own * holder.0
    }

    #[lengths(4)]
    fn floats_that_are_changed_read_and_returned(x: &[f64]) -> f64 {
        let (mut a, mut b, both) = (x[0], x[1], x[2] * x[3]);
        let mut sum = 0.0;
        for _ in 0..3 {
            let (same, made) = rayon::join(
                || {
                    a = (a * both).sin();
                    both
                },
                || {
                    b += both * b;
                    vec![b, both]
                },
            );
            sum += same * made[0] + made[1];
        }
        sum + a * b
    }

    #[lengths(500)]
    fn forks_inside_a_parallel_loop(x: &[f64]) -> f64 {
        let pair = |i: usize| rayon::join(|| x[i] * x[0], || &x[i / 2]);
        (0..x.len()).into_par_iter().map(pair).map(|(a, b)| a * b).sum()
    }

    #[lengths(20_000)]
    fn pool_that_is_dropped_before_the_reverse(x: &[f64]) -> f64 {
        let (own, gain) = (pool(3), x[0]);
        let mut v = x.to_vec();
        let total = own.install(|| {
            scale(&mut v, x);
            v.par_iter().map(|v| (gain * v).sin()).sum::<f64>()
        });
        drop(own);
        total * v[1]
    }
}

mod imported {
    use rayon::join;

    #[rayon_ad::differentiate(adjoint)]
    fn product(a: f64, b: f64) -> f64 {
        let (square, cube) = join(|| a * a, || b * b * b);
        square * cube
    }

    #[test]
    fn join_is_known_by_its_import() {
        assert_eq!(product::gradient(3.0, 2.0), (72.0, (48.0, 108.0)));
    }
}
