//! Overwriting, updating in place, and references held in locals.

#![allow(clippy::useless_vec)]

use std::mem;

use crate::programs::{X, Y};

programs!(
    #[check(&mut X.clone(), 1.3)]
    fn compound_assignments(x: &mut [f64], mut a: f64) -> f64 {
        x[0] += a;
        x[1] -= x[0];
        x[2] *= x[2];
        x[3] /= a;
        x[5] %= a;
        x[4] += x[4];
        a *= a;
        a -= x[1];
        a /= x[2];
        a %= 0.4;
        a
    }

    #[check(&mut X.clone(), &mut 0.4)]
    fn overwritten_outputs(x: &mut [f64], norm: &mut f64) {
        x[0] = 0.0;
        x[1] = x[2] * *norm;
        x[2] = x[1].sin();
        *norm = 0.0;
        for v in x.iter() {
            *norm += v * v;
        }
        *norm = norm.sqrt();
        for v in x {
            *v /= *norm;
        }
    }

    #[check(&mut X.clone())]
    fn gauss_seidel(u: &mut [f64]) {
        for _ in 0..3 {
            for i in 1..u.len() - 1 {
                u[i] = 0.5 * (u[i - 1] + u[i + 1]) + 0.1 * u[i] * u[i];
            }
        }
    }

    #[check(&X)]
    fn double_buffering(initial: &[f64]) -> Vec<f64> {
        let n = initial.len();
        let mut u = initial.to_vec();
        let mut next = vec![0.0; n];
        for _ in 0..3 {
            for i in 0..n {
                next[i] = u[i] + 0.1 * u[(i + 1) % n] * u[(i + n - 1) % n];
            }
            mem::swap(&mut u, &mut next);
        }
        u
    }

    #[check(&mut X.clone(), &mut Y.clone())]
    fn swapping_references(a: &mut [f64], b: &mut [f64]) {
        let (mut from, mut to) = (a, b);
        for _ in 0..3 {
            for i in 0..6 {
                to[i] *= from[5 - i];
            }
            mem::swap(&mut from, &mut to);
        }
    }

    #[check(&mut X.clone())]
    fn swap_replace_and_take(x: &mut [f64]) -> f64 {
        let mut held = 2.0;
        mem::swap(&mut held, &mut x[0]);
        let old = mem::replace(&mut x[1], held * held);
        let taken = std::mem::take(&mut x[2]);
        let mut rows = [vec![old, taken], vec![held]];
        let row = mem::take(&mut rows[0]);
        row[0] * row[1] + rows[1][0] * rows[0].len() as f64
    }

    #[check(0.7, 1.2)]
    #[check(1.2, 0.7)]
    fn reference_chosen_at_run_time(mut a: f64, b: f64) -> f64 {
        let mut c = 3.0;
        let target = if a < b { &mut a } else { &mut c };
        *target *= b.sin();
        let larger = if a > c { &a } else { &c };
        larger * a + c
    }

    #[check(&X)]
    fn histogram_through_references(x: &[f64]) -> (f64, f64) {
        let (mut gains, mut losses) = (0.0, 0.0);
        for v in x {
            *(if *v > 0.0 { &mut gains } else { &mut losses }) += v * v;
        }
        (gains, losses)
    }

    #[check(&mut X.clone())]
    fn cursor_walks_a_slice(x: &mut [f64]) {
        let (mut rest, mut carry) = (x, 1.0);
        while let [head, tail @ ..] = rest {
            *head *= carry;
            carry = *head;
            rest = tail;
        }
    }

    #[check(&mut [[4.0, 1.0, 0.5], [5.0, 3.0, 0.2], [0.3, 7.0, 2.0]], &mut [1.0, 2.0, 3.0])]
    fn gaussian_elimination(a: &mut [[f64; 3]; 3], b: &mut [f64; 3]) {
        for k in 0..3 {
            let pivot = (k..3).max_by(|&i, &j| a[i][k].abs().total_cmp(&a[j][k].abs())).unwrap();
            a.swap(k, pivot);
            b.swap(k, pivot);
            let (upper, lower) = a.split_at_mut(k + 1);
            for (offset, row) in lower.iter_mut().enumerate() {
                let factor = row[k] / upper[k][k];
                for j in k + 1..3 {
                    row[j] -= factor * upper[k][j];
                }
                b[k + 1 + offset] -= factor * b[k];
            }
        }
        for k in (0..3).rev() {
            b[k] = (b[k] - (k + 1..3).map(|j| a[k][j] * b[j]).sum::<f64>()) / a[k][k];
        }
    }

    #[check(&X)]
    fn tuples_and_arrays_are_copied(x: &[f64]) -> ([f64; 2], (f64, usize)) {
        let mut p = [x[0]; 2];
        let q = p;
        p[1] *= x[1];
        let mut t = (p, 0.0, 3usize);
        let u = t;
        t.0[0] = t.0[1] * q[1];
        t.1 += u.0[0] * x[t.2];
        t.2 += 1;
        (t.0, (t.1, t.2))
    }

    #[check(&X, &Y)]
    fn nested_vectors(x: &[f64], y: &[f64]) -> Vec<Vec<f64>> {
        let mut table = vec![vec![0.0; y.len()]; x.len()];
        for (i, row) in table.iter_mut().enumerate() {
            for (j, cell) in row.iter_mut().enumerate() {
                *cell = x[i] * y[j];
            }
        }
        let mut ragged: Vec<Vec<f64>> = Vec::new();
        for i in 0..3 {
            ragged.push(Vec::new());
            for j in 0..=i {
                ragged[i].push(table[i][j] * table[j][i]);
            }
        }
        ragged.last_mut().unwrap().push(x[0]);
        ragged
    }

    #[check(&X)]
    fn vector_replaced_in_each_pass(x: &[f64]) -> f64 {
        let mut level = x.to_vec();
        while level.len() > 1 {
            level = level.chunks(2).map(|pair| pair.iter().product::<f64>().sin()).collect();
        }
        level[0]
    }

    #[check(&X)]
    fn scratch_is_cleared_and_refilled(x: &[f64]) -> f64 {
        let (mut scratch, mut total) = (Vec::with_capacity(6), 0.0);
        for i in 1..4 {
            scratch.clear();
            scratch.extend(x.iter().take(i).map(|v| v * total + v));
            total += scratch.iter().map(|v| v * v).sum::<f64>().sqrt();
        }
        total
    }

    #[check(&X, &Y)]
    fn collections_of_references(x: &[f64], y: &[f64]) -> f64 {
        let (mut a, mut b) = (x[0], 1.0);
        for cell in [&mut a, &mut b] {
            *cell *= y[0];
        }
        let rows = vec![x, y, &x[2..]];
        let picked: Vec<&f64> = rows.iter().map(|row| &row[1]).collect();
        picked[0] * picked[1] * picked[2] + a * b
    }

    #[check(&[1.0, 2.0, 0.5], 0.1)]
    fn runge_kutta(start: &[f64; 3], dt: f64) -> [f64; 3] {
        let slope = |s: [f64; 3]| [10.0 * (s[1] - s[0]), s[0] * (2.8 - s[2]) - s[1], s[0] * s[1] - s[2]];
        let mut s = *start;
        for _ in 0..3 {
            let k1 = slope(s);
            let k2 = slope(std::array::from_fn(|i| s[i] + 0.5 * dt * k1[i]));
            s.iter_mut().zip(k2).for_each(|(s, k)| *s += dt * k);
        }
        s
    }
);
