//! Programs in which a derivative could be read from the wrong place, or at the wrong time.

#![allow(clippy::eq_op, clippy::mut_range_bound)]

use rayon::prelude::*;

use crate::programs::{X, Y, wave};

programs!(
    #[check(&X)]
    fn passive_data_changes_after_it_is_read(x: &[f64]) -> f64 {
        let (mut weights, mut order, mut total) = (vec![1.0, 2.0, 3.0], vec![2usize, 0, 1], 0.0);
        for _ in 0..3 {
            for (w, &i) in weights.iter().zip(&order) {
                total += w * x[i] * x[i];
            }
            let view = &weights[..];
            for i in 0..3 {
                total += view[i] * x[order[i] + 1];
            }
            weights.rotate_left(1);
            weights[0] *= 2.0;
            order.reverse();
        }
        total
    }

    #[check(&X, &mut Y.clone(), &mut [2, 0, 1])]
    #[options(passive(w))]
    fn passive_parameter_changes_after_it_is_read(x: &[f64], w: &mut [f64], order: &mut [usize]) -> f64 {
        let total: f64 = (0..3).into_par_iter().map(|i| w[i] * x[order[i]].powi(2)).sum();
        w[0] = 9.0;
        order.swap(0, 1);
        let mut more = 0.0;
        for i in 0..3 {
            more += w[i] * x[order[i]];
            w[i] += 1.0;
            order[i] += 1;
        }
        total * more
    }

    #[check(&X)]
    fn bound_changes_inside_the_loop(x: &[f64]) -> f64 {
        let (mut n, mut start, mut v, mut total) = (4, 1, x.to_vec(), 1.0);
        for i in start..n {
            n -= 1;
            start += 1;
            total *= x[i] + x[n] * x[start];
        }
        for i in 0..v.len() {
            v.insert(0, v[i] * total);
        }
        v[0] * v[7]
    }

    #[check(&mut X.clone())]
    fn parallel_update_then_overwrite(x: &mut [f64]) -> f64 {
        let first = x[0];
        x.par_iter_mut().for_each(|v| *v = v.sin() * first);
        let total: f64 = x.par_iter().map(|v| v * v).sum();
        x[1] = 0.0;
        total + first
    }

    #[check(&X, 0.7)]
    fn scale_changes_after_a_parallel_sum(x: &[f64], mut a: f64) -> f64 {
        let mut w = 2.0;
        let total: f64 = x.par_iter().map(|v| (v * a * w).sin()).sum();
        w += 1.0;
        a += total;
        a -= total * w;
        a += total;
        a
    }

    #[check(&X)]
    fn parallel_sum_added_to_a_borrowed_variable(x: &[f64]) -> f64 {
        let mut a = x[0];
        let r = &mut a;
        *r *= x[1];
        let total: f64 = x
            .par_iter()
            .map(|v| {
                let b = &a;
                v * b
            })
            .sum();
        a += total;
        a
    }

    #[check(&X)]
    fn parallel_loop_reads_locals_by_reference(x: &[f64]) -> f64 {
        let (mut p, mut total) = ([x[0], x[1]], 0.0);
        for k in 0..3 {
            total += (0..6)
                .into_par_iter()
                .map(|i| {
                    let mut q = p;
                    q[i % 2] *= x[i];
                    if i == k {
                        return q[0];
                    }
                    q[0] * q[1]
                })
                .sum::<f64>();
            p[k % 2] = total.sin();
        }
        total
    }

    #[check(&mut [X.to_vec(), Y.to_vec()])]
    fn tasks_replace_their_rows(rows: &mut [Vec<f64>]) {
        rows.par_iter_mut().for_each(|row| {
            *row = row.iter().map(|v| v * row[0]).collect();
            row[1] *= row[2];
        });
    }

    #[check(&X)]
    fn rows_are_replaced_between_reads(x: &[f64]) -> f64 {
        let (mut rows, mut total) = (vec![x[..2].to_vec(), x[2..].to_vec()], 0.0);
        for k in 0..4 {
            total += rows[0][1] * rows[1][0];
            if k % 2 == 0 {
                rows.swap(0, 1);
            } else {
                rows[0] = vec![total, x[k]];
            }
            total *= rows[0][1];
        }
        total
    }

    #[check(&X)]
    fn option_of_a_vector_is_replaced(x: &[f64]) -> f64 {
        let (mut cache, mut total): (Option<Vec<f64>>, _) = (None, 0.0);
        for &v in x {
            if let Some(old) = &cache {
                total += old[0] * old[1];
            }
            cache = if v > 0.0 { Some(vec![v, total + 1.0]) } else { None };
        }
        total
    }

    #[check(&X)]
    fn copy_is_taken_before_a_borrow(x: &[f64]) -> f64 {
        let mut total = 0.0;
        for v in x {
            let mut a = *v;
            let before = a;
            let r = &mut a;
            *r = r.sin();
            let frozen = &before;
            a *= frozen;
            let again = &a;
            total += again * before;
        }
        total
    }

    #[check(&X)]
    fn rebound_variable_keeps_its_borrowed_history(x: &[f64]) -> f64 {
        let mut a = x[0];
        let mut scale = |t: f64| a *= t;
        scale(x[1]);
        scale(2.0);
        a = a.sin();
        let read = || a * x[2];
        let b = read();
        a = 1.0;
        for v in x {
            a += b * v * a.cos();
        }
        a
    }

    #[check(&X)]
    fn passive_reference_meets_a_differentiated_one(x: &[f64]) -> f64 {
        let (mut a, mut b, mut c) = (x[0], 1.0, 2.0);
        let mut target = &mut b;
        for (i, v) in x.iter().enumerate() {
            *target *= v;
            if i == 1 {
                target = &mut a;
            } else if i == 3 {
                target = &mut c;
            }
        }
        a * b + c
    }

    #[check(&X)]
    fn passive_view_is_differentiated_through_its_items(x: &[f64]) -> f64 {
        let mut grid = vec![1.0; 6];
        let (left, right) = grid.split_at_mut(3);
        let cells: Vec<&mut f64> = left.iter_mut().collect();
        for (cell, v) in cells.into_iter().zip(x) {
            *cell *= v;
        }
        right.copy_from_slice(left);
        grid.iter().product()
    }

    #[check(&X)]
    fn exact_zero_hides_an_infinite_slope(x: &[f64]) -> f64 {
        let zero = x[0] - x[0];
        let unused = zero.sqrt() / zero;
        if unused.is_nan() { x[1] * x[2] } else { unused }
    }

    #[check(&X)]
    fn vector_by_value_is_changed_in_a_loop(x: &[f64]) -> f64 {
        let mut total = 0.0;
        for mut row in vec![x[..2].to_vec(); 2] {
            row[0] *= total + 1.0;
            total += row[0] * row[1];
        }
        for mut p in [[x[0], x[1]]; 2] {
            p[0] *= total;
            total += p[0] * p[1];
        }
        total
    }

    #[check(&X)]
    fn extension_by_a_copy_of_itself(x: &[f64]) -> f64 {
        let mut v = x.to_vec();
        v.extend(v.clone());
        v.resize(14, v[1]);
        v[6] *= v[13];
        v[6] + v[0]
    }

    #[check(&X)]
    fn fill_value_is_an_element(x: &[f64]) -> f64 {
        let mut v = [x[0], x[1], x[2]];
        let mut w = v;
        w.fill(v[1] * v[0]);
        v = [v[2], v[0], w[1]];
        v[0] * v[1] * v[2]
    }

    #[check(&X)]
    fn closure_declares_a_late_variable_twice(x: &[f64]) -> f64 {
        let poly = |t: f64| {
            let mut value = 0.0;
            for c in [1.0, 2.0] {
                value = value * t + c;
            }
            value
        };
        poly(poly(2.0) * x[0]) + poly(poly(x[1]))
    }

    #[check(&X)]
    fn iterator_over_a_buffer_that_is_differentiated_later(x: &[f64]) -> f64 {
        let mut v = vec![1.0; 6];
        let mut total = 0.0;
        for _ in 0..2 {
            let peek = |i: usize| v[i];
            total += peek(0) * x[1];
            let all = v.iter();
            total += all.sum::<f64>();
            v[0] = total;
        }
        total
    }

    #[check(&wave(70, 0.1))]
    fn long_loop_stops_before_the_end_of_its_data(x: &[f64]) -> f64 {
        let mut total = 0.0;
        for i in 0..100 {
            total += x[i].exp() * x[i + 1].sin();
            if i == 68 {
                break;
            }
        }
        for i in 0..70 {
            if i > 0 {
                total += x[i - 1].exp() * x[i];
            }
        }
        total
    }

    #[check(&wave(70, 0.1), &mut wave(70, 0.1))]
    #[options(passive(p))]
    fn passive_recurrence(x: &[f64], p: &mut [f64]) -> f64 {
        let (mut total, mut phase) = (0.0, 0.1_f64);
        for i in 1..x.len() {
            p[i] = p[i - 1].cos();
            phase = phase.cos();
            total += (x[i] * p[i] + phase).sin();
        }
        total
    }
);
