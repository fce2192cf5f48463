//! Programs whose meaning rests on the order in which values are read and overwritten.

#![allow(clippy::ptr_arg)]

use crate::programs::{X, Y};

programs!(
    #[check(&X)]
    fn mutable_loop_counters(x: &[f64]) -> f64 {
        let mut total = 0.0;
        for (mut k, v) in x.iter().enumerate() {
            k = (k + 2) % x.len();
            total += v * x[k];
        }
        for mut i in 0..3 {
            total *= x[i];
            i += 2;
            total += x[i];
        }
        total
    }

    #[check(&X)]
    fn operands_change_each_other(x: &[f64]) -> f64 {
        let (mut a, mut i) = (x[0], 0);
        let b = a * {
            a = a.sin();
            a
        };
        a += {
            a *= x[1];
            b
        };
        let mut v = x.to_vec();
        v[{
            i += 1;
            i
        }] = v[{
            i += 1;
            i
        }] * a;
        v[i] *= {
            i += 1;
            v[i]
        };
        v[1] + v[2] * v[3] + a
    }

    #[check(&X)]
    fn row_index_changes_in_column_index(x: &[f64]) -> f64 {
        let m = [[x[0], x[1]], [x[2], x[3]]];
        let mut i = 0;
        m[i][{
            i += 1;
            i
        }] * x[4]
    }

    #[check(&X)]
    fn receiver_is_read_before_arguments(x: &[f64]) -> f64 {
        let mut best = Some(x[0]);
        best.unwrap_or({
            best = Some(x[1]);
            x[2]
        }) * best.unwrap()
    }

    #[check(&X, &Y)]
    fn reference_retargeted_in_a_loop(x: &[f64], y: &[f64]) -> f64 {
        let (mut from, mut best, mut total) = (x, &0.0, 0.0);
        for i in 0..6 {
            total += from[i] * best;
            if from[i] > *best {
                best = &from[i];
            }
            from = if i % 2 == 0 { y } else { x };
        }
        total
    }

    #[check(&X)]
    fn stack_reuses_its_cells(x: &[f64]) -> f64 {
        let (mut stack, mut total) = (vec![1.0], 0.0);
        for &v in x {
            stack.push(v * stack[stack.len() - 1]);
            if v < 0.0 {
                total += stack.pop().unwrap() * stack.pop().unwrap();
                stack.push(2.0);
            }
        }
        total + stack.iter().product::<f64>()
    }

    #[check(X.to_vec(), [0.3, 0.8], 1.1)]
    fn parameters_by_value_are_overwritten(mut v: Vec<f64>, mut p: [f64; 2], mut a: f64) -> f64 {
        v[0] = v[1] * a;
        p[1] = p[0] * v[0];
        a = p[1].sin();
        v.push(a);
        v.swap(2, 6);
        v[2] * v[6] + p[1]
    }

    #[check(&mut X.to_vec(), &mut Y.to_vec())]
    fn parameters_trade_buffers(u: &mut Vec<f64>, v: &mut Vec<f64>) {
        for _ in 0..3 {
            for i in 0..u.len() {
                v[i] += u[i].sin();
            }
            std::mem::swap(u, v);
        }
    }

    #[check(&mut vec![X.to_vec(), Y.to_vec()])]
    fn rows_of_a_parameter_are_replaced(m: &mut Vec<Vec<f64>>) {
        m.swap(0, 1);
        m[0] = m[0].iter().zip(&m[1]).map(|(a, b)| a * b).collect();
        m[1][2] *= m[0][1];
    }

    #[check(&X)]
    fn activity_arrives_late_in_a_loop(x: &[f64]) -> f64 {
        let (mut a, mut b, mut c) = (1.0, 2.0, 3.0);
        for v in x {
            a = a * 0.5 + b;
            b = c * c * 0.1;
            c = *v;
        }
        a
    }

    #[check(&X)]
    fn values_outlive_their_pass(x: &[f64]) -> f64 {
        let (mut rows, mut previous) = (Vec::new(), [0.0; 2]);
        for v in x {
            let mut row = [previous[1], *v];
            let cell = &mut row[0];
            *cell = (*cell * v).cos();
            previous = row;
            if *v < 0.0 {
                continue;
            }
            rows.push(row);
        }
        rows.iter().map(|r| r[0] * r[1]).sum()
    }

    #[check(&X)]
    fn vec_of_copies_and_empty_repeat(x: &[f64]) -> f64 {
        let mut m = vec![x[..2].to_vec(); 3];
        m[0][0] *= x[2];
        let mut n = m.clone();
        n[1][1] = n[0][0] * m[1][1];
        m[1][0] = 0.0;
        n[1][0] * n[1][1] + m[2][0] * m[1][1]
    }

    #[check(&X)]
    fn clamp_of_untyped_values(x: &[f64]) -> f64 {
        let parts = pair(x[0], x[2]);
        parts.0.clamp(parts.1, parts.1 * parts.1) + parts.0.abs()
    }
    fn pair(a: f64, b: f64) -> (f64, f64) {
        (a * b, b)
    }
);
