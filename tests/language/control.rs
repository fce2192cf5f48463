//! Branches, loops and jumps.

#![allow(clippy::manual_checked_ops)]

use crate::programs::{X, Y};

programs!(
    #[check(-0.4)]
    #[check(0.6)]
    #[check(2.5)]
    fn piecewise(x: f64) -> f64 {
        let y = if x < 0.0 {
            -x * x
        } else if x < 1.0 {
            1.0
        } else {
            x.ln()
        };
        y * x
    }

    #[check(0.7, 0)]
    #[check(0.7, 2)]
    #[check(0.7, 5)]
    #[check(-0.7, 9)]
    #[check(0.7, 9)]
    fn match_on_an_order(x: f64, order: u32) -> f64 {
        match order {
            0 => 1.0,
            1 | 2 => x * x,
            n @ 3..=6 => x.powi(n as i32),
            _ if x < 0.0 => x.exp(),
            _ => return x.sin(),
        }
    }

    #[check(2.0)]
    fn newton_iteration(a: f64) -> f64 {
        let (mut root, mut steps) = (a, 0);
        loop {
            let next = 0.5 * (root + a / root);
            steps += 1;
            if (next - root).abs() < 1e-14 || steps > 50 {
                break next;
            }
            root = next;
        }
    }

    #[check(0.9, 0.3)]
    fn while_with_continue(mut x: f64, rate: f64) -> f64 {
        let mut step = 0;
        while step < 9 && x > 0.05 {
            step += 1;
            if step % 3 == 0 {
                continue;
            }
            x -= rate * x * x;
        }
        x
    }

    #[check(&X, &Y)]
    #[check(&Y, &X)]
    #[check(&X[..2], &Y)]
    fn exits_from_three_loops(x: &[f64], y: &[f64]) -> f64 {
        let mut total = 0.1;
        'rows: for a in x {
            total = (total * a).sin();
            'columns: for b in y {
                for k in 0..3 {
                    total += a * b * 0.1;
                    if a * b < -1.0 {
                        continue 'rows;
                    }
                    if *b > 2.0 && k == 1 {
                        break 'columns;
                    }
                    if a * b > 2.3 && k == 2 {
                        break 'rows;
                    }
                    if *b < -1.0 {
                        return total * total;
                    }
                    total *= 0.9 + a * 0.01;
                }
                total = total.cos();
            }
            total *= a;
        }
        total
    }

    #[check(0.7)]
    #[check(-0.7)]
    fn blocks_as_values(x: f64) -> f64 {
        let x = {
            let x = x * 2.0;
            x.sin() + x
        };
        let limited = 'limit: {
            if x < 0.0 {
                break 'limit x * 0.1;
            }
            x.sqrt()
        };
        limited * x
    }

    #[check(&X)]
    fn short_circuits_with_effects(x: &[f64]) -> f64 {
        let mut total = 1.0;
        for &v in x {
            let is_large = v > 0.0 && {
                total *= v;
                total > 1.0
            } || {
                total += v * v;
                false
            };
            if !is_large {
                total -= 0.2 * v;
            }
        }
        total
    }

    #[check(&X, 1)]
    #[check(&X, 2)]
    #[check(&X, 9)]
    fn let_chains_and_let_else(x: &[f64], at: usize) -> f64 {
        let Some(&first) = x.get(at) else { return x[0].exp() };
        if let Some(next) = x.get(at + 1)
            && first > 0.0
            && let Some(last) = x.last()
        {
            first * next * last
        } else {
            first.sin()
        }
    }

    #[check(&X)]
    fn while_let_on_a_stack(x: &[f64]) -> f64 {
        let (mut pending, mut total) = (x.to_vec(), 0.0);
        while let Some(v) = pending.pop() {
            if v > 1.0 {
                pending.push(v * 0.5);
            } else {
                total = total * 0.5 + v * v;
            }
        }
        total
    }

    #[check(0.7)]
    #[check(-0.7)]
    fn initialised_on_each_path(x: f64) -> f64 {
        let (scale, shift);
        let mut sign: f64;
        if x > 0.0 {
            scale = x.sqrt();
            shift = 1.0;
            sign = 1.0;
        } else {
            scale = 2.0;
            shift = x * x;
            sign = x;
        }
        sign *= 2.0;
        sign * (scale * x + shift)
    }

    #[check(&X)]
    #[check(&[])]
    fn ranges_of_every_kind(x: &[f64]) -> f64 {
        let (n, mut total) = (x.len(), 0.5_f64);
        for i in (0..n).rev() {
            total = total * 0.5 + x[i] * total.cos();
        }
        for i in (1..=n).step_by(2) {
            total *= x[i - 1];
        }
        for offset in -1i32..=1 {
            if n > 2 {
                total += x[(1 + offset) as usize] * f64::from(offset);
            }
        }
        for i in 2.. {
            if i >= n {
                break;
            }
            total += x[i].powi(2);
        }
        total
    }

    #[check(&mut [1.0; 6], &X)]
    fn early_return_of_nothing(out: &mut [f64], x: &[f64]) {
        for i in 0..x.len() {
            if x[i] > 2.0 {
                return;
            }
            out[i] *= x[i];
        }
        out[0] = 0.0;
    }

    #[check(&X)]
    fn match_on_an_ordering(x: &[f64]) -> f64 {
        use std::cmp::Ordering;
        let mut total = 0.0;
        for pair in x.windows(2) {
            total += match pair[0].partial_cmp(&pair[1]) {
                Some(Ordering::Less) => pair[0] * pair[1],
                Some(Ordering::Greater) => continue,
                Some(Ordering::Equal) | None => unreachable!("the values are distinct"),
            };
        }
        total
    }

    #[check(&X)]
    fn loop_breaks_with_a_vector(x: &[f64]) -> f64 {
        let mut k = 0;
        let found = loop {
            let mut trial = x[k..].to_vec();
            trial[0] *= trial[1];
            if trial[0] > 0.0 {
                break trial;
            }
            k += 1;
        };
        found[0] * found[1]
    }

    #[check(&X)]
    fn jumps_from_inside_expressions(x: &[f64]) -> f64 {
        let mut total = 0.5;
        for &v in x {
            total = total * v.sin()
                + (if v < -1.0 { continue } else { v }) * [total, if v < 0.0 { break } else { v * total }][1];
        }
        total
    }

    #[check(&X)]
    fn loop_condition_has_effects(x: &[f64]) -> f64 {
        let (mut a, mut i) = (x[0], 0);
        while {
            a = a.sin() * x[i] + 0.5;
            i += 1;
            i < 4
        } {
            if i == 2 {
                continue;
            }
            a *= a;
        }
        a
    }

    #[check(&X)]
    fn short_circuit_skips_a_panic(x: &[f64]) -> f64 {
        let (mut t, d) = (0.0, 0usize);
        for i in 0..8usize {
            if i < 6 && x[i] > 0.0 {
                t += x[i] * x[0];
            }
            if d != 0 {
                t += x[i / d] * x[d - 1];
            }
        }
        for _ in 0..d {
            t += x[9];
        }
        t
    }
);
