//! Copies, moves and temporaries, and passive values that travel with differentiated ones.

#![allow(clippy::unnecessary_cast)]

use std::collections::HashMap;

use crate::programs::{X, Y};

#[derive(Clone, Default)]
pub struct Tally(Vec<usize>);

impl Tally {
    fn insert(&mut self, at: usize, count: usize) {
        self.0.push(at + count);
    }
    fn first(&self) -> usize {
        self.0[0]
    }
    fn clear(&mut self) {
        self.0 = vec![1];
    }
}

programs!(
    fn squash(p: &mut [f64; 2]) -> f64 {
        p[0] = p[0].sin();
        p[0] * p[1]
    }
    #[check([0.7, 1.3])]
    fn callee_changes_a_clone(p: [f64; 2]) -> f64 {
        let changed = squash(&mut p.clone());
        changed + p[0]
    }

    fn halve(v: &mut f64) -> f64 {
        *v *= 0.5;
        *v
    }
    #[check(0.7)]
    fn callee_changes_a_temporary(a: f64) -> f64 {
        let b = a * a;
        halve(&mut { b }) * b
    }

    #[check([0.7, 1.3])]
    fn loop_changes_a_clone(p: [f64; 2]) -> f64 {
        let mut total = 0.0;
        for v in p.clone().iter_mut() {
            *v *= *v;
            total += *v;
        }
        total * p[0]
    }

    #[check(&X)]
    fn closure_result_is_changed(x: &[f64]) -> f64 {
        let origin = [x[0], x[1]];
        let start = || origin;
        let mut total = 0.0;
        for v in &mut start() {
            *v *= 2.0;
            total += *v;
        }
        total * origin[0]
    }

    #[options(passive(tally))]
    fn counted(v: f64, tally: &mut Tally) -> f64 {
        tally.insert(1, 1);
        v * v
    }
    #[check(&X)]
    fn passive_struct_is_lent_to_a_callee(x: &[f64]) -> f64 {
        let mut tally = Tally::default();
        let a = counted(x[0], &mut tally);
        let b = x[tally.first()];
        tally.clear();
        tally.insert(0, 1);
        a * b * x[tally.0[0]]
    }

    #[options(passive(cache))]
    fn cached(v: f64, cache: &mut HashMap<usize, f64>) -> f64 {
        v * *cache.entry(1).or_insert(2.0)
    }
    #[check(&X)]
    fn passive_map_is_lent_to_a_callee(x: &[f64]) -> f64 {
        let mut cache = HashMap::new();
        let a = cached(x[0], &mut cache);
        cache.insert(2, 3.0);
        a * a * cache[&1] * cache.get(&2).unwrap()
    }

    fn ranking(x: &[f64]) -> Vec<usize> {
        let mut order: Vec<usize> = (0..x.len()).collect();
        order.sort_by(|&i, &j| x[i].total_cmp(&x[j]));
        order
    }
    #[check(&X)]
    fn callee_returns_indices(x: &[f64]) -> f64 {
        let mut order = ranking(x);
        let mut total = x[order[0]] * x[order[1] + 1];
        order.truncate(3);
        order.sort();
        for (k, &i) in order.iter().enumerate() {
            total += x[i] * x[k];
        }
        total * x[*order.iter().max().unwrap()] * order.iter().sum::<usize>() as f64
    }

    fn solve(x: f64) -> (f64, usize, bool) {
        (x * x, 3, true)
    }
    #[check(&X)]
    fn callee_returns_a_count(x: &[f64]) -> f64 {
        let (value, mut count, converged) = solve(x[0]);
        count += 1;
        let mut total = 0.0;
        for i in 0..count.min(5) {
            if converged {
                total += x[i] * value.powi(count as i32);
            }
        }
        total * x[count - 1] * x[..count][count / 2]
    }

    fn halves(x: &[f64]) -> (&[f64], &[f64]) {
        x.split_at(x.len() / 2)
    }
    fn doubled(x: &[f64]) -> Vec<Vec<f64>> {
        vec![x.to_vec(), x.to_vec()]
    }
    #[check(&X)]
    fn results_of_unknown_type_are_copied(x: &[f64]) -> f64 {
        let (low, high) = halves(x);
        let (mut a, mut b, rows) = (low.to_owned(), high.to_vec(), doubled(x));
        let (mut c, mut d) = (rows[0].clone(), rows.clone());
        a[0] *= b[0];
        b[0] = 0.0;
        c[1] *= a[0];
        d[1][2] *= c[1];
        low[0] * high[0] + rows[0][1] * rows[1][2] + d[1][2] + b[0] + rows.last().cloned().unwrap()[3]
    }

    #[check(&X)]
    fn results_of_unknown_type_are_changed(x: &[f64]) -> Vec<f64> {
        let mut row = doubled(x).pop().unwrap();
        row.extend_from_slice(halves(x).0);
        row.iter_mut().for_each(|v| *v *= x[0]);
        row.sort_by(f64::total_cmp);
        row.reverse();
        row[0] = *row.last().unwrap() + row.iter().sum::<f64>();
        row
    }

    #[check(&X)]
    fn partial_moves(x: &[f64]) -> f64 {
        let mut pair = (x.to_vec(), x[0], vec![x[1]]);
        let mut moved = pair.0;
        moved[0] *= pair.1;
        pair.0 = vec![moved[0] * moved[1]];
        let (first, _, ref last) = pair;
        let kept = last[0];
        drop(moved);
        first[0] * kept * pair.2[0]
    }

    fn keep_larger<'a>(best: &mut &'a f64, candidate: &'a f64) {
        if candidate > *best {
            *best = candidate;
        }
    }
    #[check(&X)]
    fn callee_retargets_a_reference(x: &[f64]) -> f64 {
        let (mut best, mut total) = (&x[0], 0.0);
        for v in x {
            keep_larger(&mut best, v);
            total += best * v;
        }
        total
    }

    fn renew(u: &mut Vec<f64>) {
        *u = u.iter().map(|v| v.sin() * u[0]).collect();
    }
    #[check(&X)]
    fn callee_replaces_a_vector_in_a_loop(x: &[f64]) -> f64 {
        let (mut u, mut total) = (x.to_vec(), 0.0);
        for i in 0..3 {
            total += u[i];
            renew(&mut u);
            total *= u[i];
        }
        total
    }

    #[check(&X)]
    fn iterators_over_temporaries(x: &[f64]) -> f64 {
        let row = |i: usize| x[2 * i..][..2].iter();
        let total: f64 = (0..3)
            .flat_map(|i| {
                let scaled = vec![x[i] * x[i], x[i]];
                scaled.into_iter().rev()
            })
            .product();
        total + row(1).zip(row(2)).map(|(a, b)| a * b).sum::<f64>()
    }

    #[check(&X)]
    fn unusual_ranges(x: &[f64]) -> f64 {
        let mut total = 0.0;
        for byte in 254..=u8::MAX {
            total += x[0] * f64::from(byte);
        }
        for (k, v) in (1..).step_by(2).zip(x) {
            total += v.powi(k);
        }
        for k in (-2..2_i64).rev().skip(1) {
            total += x[1] * k as f64;
        }
        for k in 0..u128::MAX {
            if k == 2 {
                break;
            }
            total *= x[2];
        }
        for k in x.len()..2 {
            total += x[k];
        }
        total
    }

    #[check(&X)]
    fn ranges_of_characters(x: &[f64]) -> f64 {
        ('a'..='c').zip(x).map(|(c, v)| v * v * f64::from(c as u8)).sum()
    }

    #[check(&X)]
    fn passive_collections_of_known_type(x: &[f64]) -> f64 {
        let names: Vec<String> = vec!["ab".into(), "c".into()];
        let maybe: Option<usize> = Some(2);
        let mut total = maybe.map(|i| x[i]).unwrap_or(0.0);
        for (name, v) in names.iter().zip(x) {
            total += v * name.bytes().map(|b| f64::from(b) * v).sum::<f64>();
        }
        for (i, part) in "1.5,2".split(',').enumerate() {
            total *= x[i] * part.parse::<f64>().unwrap();
        }
        total
    }

    #[check(&X)]
    fn passive_sets_are_iterated(x: &[f64]) -> f64 {
        let weights = std::collections::BTreeMap::from([(1usize, 0.5), (3, 1.5)]);
        weights.iter().map(|(&i, w)| w * x[i] * x[i]).sum::<f64>()
            + weights.values().rev().zip(x).map(|(w, v)| w * v).sum::<f64>()
    }

    #[check(&X, &Y)]
    fn iterator_direction_is_chosen_by_a_branch(x: &[f64], y: &[f64]) -> f64 {
        let source = if x[0] > 0.0 { x } else { y };
        let [a, b] = [x, y].map(|v| v.iter().sum::<f64>());
        source.iter().map(|v| v * a).sum::<f64>() * b
    }

    #[check(&X)]
    fn passive_closure_reads_a_length(x: &[f64]) -> f64 {
        let mut v = x.to_vec();
        let wrap = |i: usize| i % x.len();
        let last = v.len() - 1;
        v[wrap(7)] *= v[last];
        let indices: Vec<usize> = (0..8).map(wrap).collect();
        v[indices[7]]
    }

    #[check(&X)]
    fn unused_results_and_variables(x: &[f64]) -> f64 {
        let _ = x[0].sqrt();
        let _unused = x.iter().map(|v| v * v).collect::<Vec<_>>();
        let mut v = x.to_vec();
        v.pop();
        let _ = v.remove(0);
        v[0] * v[3]
    }

    #[check(&X)]
    fn temporary_is_borrowed_mutably(x: &[f64]) -> f64 {
        let a = x[0];
        let copy = &mut { a };
        *copy *= x[1];
        let other = &mut (a as f64);
        *other *= x[2];
        let third = &mut a.clone();
        *third *= x[3];
        a + *copy + *other + *third
    }

    #[check([0.7, 1.3])]
    fn clone_of_an_array_is_changed_in_place(mut p: [f64; 2]) -> f64 {
        p[0] *= 2.0;
        p.clone().swap(0, 1);
        { p }.reverse();
        p[0] * p[1].sin()
    }

    #[check(&X)]
    fn temporary_with_a_reference(x: &[f64]) -> f64 {
        let pair = (x[0], &x[1]);
        let copy = &mut { pair };
        copy.0 *= 2.0;
        let c = copy.0;
        c * pair.0 * pair.1
    }
);
