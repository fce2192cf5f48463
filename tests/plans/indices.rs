//! The ways to spell an index that the analyses see through, and look-alikes that they must not mistake.

use std::ops::{Index, IndexMut};

use rayon::prelude::*;

const SIDES: [(isize, isize); 4] = [(0, 1), (1, 0), (0, -1), (-1, 0)];

/// The macro cannot tell what type it gives.
fn hidden<T>(value: T) -> T {
    value
}

fn flat(i: usize, j: usize, width: usize) -> usize {
    i * width + j
}

struct Ring {
    len: usize,
}

impl Ring {
    fn after(&self, i: usize, steps: isize) -> usize {
        (i as isize + steps).rem_euclid(self.len as isize) as usize
    }
}

#[derive(rayon_ad::Differentiable)]
struct Grid {
    width: usize,
    cells: Vec<f64>,
}

#[rayon_ad::differentiate]
impl Index<(usize, usize)> for Grid {
    type Output = f64;

    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        assert!(j < self.width);
        &self.cells[i * self.width + j]
    }
}

impl IndexMut<(usize, usize)> for Grid {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        assert!(j < self.width);
        &mut self.cells[i * self.width + j]
    }
}

fn rows_of(n: usize) -> Vec<Vec<f64>> {
    vec![vec![0.25; n]; n]
}

/// The helpers are lowered in place, which the comparisons below could not show.
#[test]
fn helpers_are_seen_through() {
    #[rayon_ad::differentiate(adjoint, plans, passive(ring))]
    fn by_helpers(x: &[f64], y: &[f64], ring: &Ring) -> f64 {
        (0..ring.len).into_par_iter().map(|i| x[flat(1, i, ring.len)] * y[ring.after(i, 0)]).sum()
    }
    assert!(by_helpers::PLANS.contains("`x`: own element"), "{}", by_helpers::PLANS);
}

#[test]
fn a_namesake_of_a_helper_is_not_taken_for_it() {
    fn flat(i: usize, j: usize, width: usize) -> usize {
        j * width + i
    }
    #[rayon_ad::differentiate(adjoint)]
    fn outer(x: &[f64]) -> f64 {
        x[flat(0, 1, 2)]
    }
    #[rayon_ad::differentiate(adjoint)]
    fn inner(x: &[f64]) -> f64 {
        fn flat(i: usize, j: usize, _: usize) -> usize {
            i * j
        }
        x[flat(0, 1, 2)]
    }
    assert_eq!(outer::gradient(&[1.0; 3]).1, [0.0, 0.0, 1.0]);
    assert_eq!(inner::gradient(&[1.0; 3]).1, [1.0, 0.0, 0.0]);
}

compared! {
    #[lengths(4, 9, 900)]
    fn a_grid_with_its_own_index(x: &[f64]) -> f64 {
        let n = x.len().isqrt();
        let (u, mut v) = (Grid { width: n, cells: x.to_vec() }, Grid { width: n, cells: vec![1.0; n * n] });
        for i in 1..n {
            for j in 1..n {
                v[(i, j)] *= u[(i - 1, j)] + u[(i, j - 1)] * v[(i, j - 1)];
            }
        }
        (0..n).into_par_iter().map(|i| (0..n).map(|j| v[(i, j)] * u[(j, i)]).sum::<f64>()).sum()
    }

    #[lengths(1, 2, 9, 140)]
    fn all_pairs_but_one(x: &[f64]) -> f64 {
        let energy = |i: usize| {
            let (mut energy, mut pulls) = (0.0, vec![0.5; x.len()]);
            for j in 1..x.len() {
                if j == i {
                    continue;
                }
                let apart = x[i] - x[j];
                pulls[j] = (-(apart - (0.7 * apart).round()).powi(2)).exp();
            }
            for (j, (other, pull)) in x.iter().zip(&pulls).enumerate() {
                if i != j {
                    energy += pull / (1.0 + (x[i] - other).powi(2) + other.floor().abs());
                }
            }
            energy + (2..x.len() / 2).filter(|&j| j != i).map(|j| x[j] * x[i]).sum::<f64>() * pulls[i]
        };
        (0..x.len()).into_par_iter().map(energy).sum()
    }


    #[lengths(9, 400)]
    fn indices_from_helpers(x: &[f64]) -> f64 {
        let n = x.len().isqrt();
        let ring = Ring { len: n };
        let term = |i: usize, j: usize| x[flat(i, ring.after(j, -1), n)] * x[flat(ring.after(i, 1), j, n)].powi(2);
        (0..n).into_par_iter().map(|i| (0..n).map(|j| term(i, j)).sum::<f64>()).sum()
    }

    #[lengths(4, 9, 900)]
    fn a_grid_of_vecs_over_time(x: &[f64]) -> f64 {
        let n = x.len().isqrt();
        let mut u: Vec<Vec<f64>> = x.chunks(n).map(|row| row.to_vec()).collect();
        let mut next = rows_of(n);
        for _ in 0..3 {
            next.par_iter_mut().enumerate().skip(1).for_each(|(i, row)| {
                for j in 1..n - 1 {
                    row[j] = u[i][j] * (u[i - 1][j] + u[i][j + 1] - u[i][j - 1]);
                }
            });
            std::mem::swap(&mut u, &mut next);
        }
        u.iter().map(|row| row.iter().map(|v| v * v).sum::<f64>()).sum()
    }

    #[lengths(4, 900)]
    fn rows_written_in_turn(x: &[f64]) -> f64 {
        let n = x.len().isqrt();
        let (mut u, mut v) = (rows_of(n), rows_of(n));
        for i in 0..n {
            for j in 0..n {
                u[i][j] += x[i * n + j];
                v[n - 1 - i][j] = x[j] * x[i];
            }
            // Each of these needs the element before it.
            for j in 1..n {
                u[i][j] -= 0.5 * u[i][j - 1] * v[n - 1 - i][j];
            }
            for j in 1..n {
                v[n - 1 - i][j] = v[n - 1 - i][j - 1].sin() + u[i][j];
            }
        }
        (0..n).map(|i| (0..n).map(|j| u[i][j] * v[j][i]).sum::<f64>()).sum()
    }


    #[lengths(2, 9, 129, 700)]
    fn wrapping_by_branches(x: &[f64]) -> f64 {
        let n = x.len();
        let term = |i: usize| {
            let (left, right) = (if i == 0 { n - 1 } else { i - 1 }, if i + 1 == n { 0 } else { i + 1 });
            x[left] * x[i] * (x[right] + 0.5)
        };
        (0..n).into_par_iter().map(term).sum()
    }

    #[lengths(60, 400)]
    fn a_jump_in_the_middle_of_a_block(x: &[f64]) -> f64 {
        let (n, mut sum) = (x.len(), 0.0);
        for i in 0..n - 1 {
            let (odd, late) = (if i == 37 { n - 1 } else { i }, if n - i < 20 { 3 } else { i + 1 });
            let early = if 11 >= i { n - 2 } else { i };
            sum += x[odd] * x[late] * (x[early] + x[i]);
        }
        sum
    }

    #[lengths(9, 144, 2_500)]
    fn signed_offsets(x: &[f64]) -> f64 {
        let n = x.len().isqrt();
        let row = |i: usize| {
            let mut sum = 0.0;
            for j in 1..n - 1 {
                let (mut around, mut beside) = (0.0, 0.0);
                for up in -1isize..=1 {
                    for left in -1..=0 {
                        around += x[(i as isize + up) as usize * n + (j as i32 + left) as usize];
                    }
                }
                for (up, left) in SIDES {
                    beside += (up + 2) as f64 * x[(i as isize + up) as usize * n + (j as isize + left) as usize];
                }
                sum += around * beside;
            }
            sum
        };
        (1..n - 1).into_par_iter().map(row).sum()
    }

    #[lengths(300, 900)]
    fn a_cast_that_wraps(x: &[f64]) -> f64 {
        (0..x.len()).into_par_iter().map(|i| x[i as u8 as usize] * x[i]).sum()
    }

    #[lengths(9, 900)]
    fn neighbours_written_out(x: &[f64]) -> f64 {
        let (n, mut sum) = (hidden(x.len().isqrt()), 0.0);
        for i in 0..n {
            for j in 1..n - 1 {
                for (a, b) in [(i, j - 1), (i, j + 1), (n - 1 - i, j)] {
                    sum += (x[a * n + b] - x[i * n + j]).powi(2) * b as f64;
                }
                for (weight, &b) in [j + 1, j - 1].iter().rev().enumerate() {
                    sum += weight as f64 * x[i * n + b];
                }
            }
        }
        sum
    }

    #[lengths(3, 4, 130, 600)]
    fn windows_under_a_branch(x: &[f64]) -> f64 {
        let flux = |w: &[f64]| if w[1] > 0.0 { w[1] * (w[1] - w[0]) } else { w[1] * (w[2] - w[w.len() - 2]) };
        x.par_windows(3).map(flux).map(|flux| flux * flux).sum()
    }

    #[lengths(5, 7, 8, 250, 3_001)]
    fn a_short_last_chunk(x: &[f64]) -> f64 {
        let score = |row: &[f64]| row.iter().zip(x).map(|(a, b)| a * b).sum::<f64>().sin() * row.len() as f64;
        x.par_chunks(7).map(score).sum::<f64>() + x.chunks(4).skip(1).map(|row| row[row.len() - 1].exp()).sum::<f64>()
    }

    #[lengths(12, 300)]
    fn repeated_reads_and_math(x: &[f64]) -> f64 {
        let (mut changing, mut sum) = (x.to_vec(), 0.0);
        for i in 0..x.len() / 3 - 1 {
            let along = |axis: usize| x[3 * i + 3 + axis] - x[3 * i + axis];
            let before = changing[i].sin();
            changing[i] *= along(0).exp() + along(1) * along(0).exp();
            sum += before * changing[i].sin() + if x[i] > 0.0 { along(2) / along(2).cosh() } else { along(2) };
        }
        sum
    }

    #[lengths(40)]
    fn one_shift_at_two_types(x: &[f64]) -> f64 {
        let narrow = |bits: u8| f64::from(bits);
        (0..x.len()).map(|i| x[1 << (i % 4)] * narrow(1 << (i % 4)) * x[i]).sum()
    }
}
