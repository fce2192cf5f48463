//! The methods of slices, arrays and `Vec`s.

use crate::programs::{X, Y};

programs!(
    #[check(&X)]
    fn reading_parts(x: &[f64]) -> [f64; 5] {
        let ((head, tail), (last, front)) = (x.split_first().unwrap(), x.split_last().unwrap());
        let (low, high) = x.split_at(2);
        [
            x.first().unwrap() * x.last().unwrap(),
            head * tail[1] + last * front[1],
            low[1] * high[1],
            x.get(9).copied().unwrap_or(1.0) * x.get(2).unwrap_or(&0.0),
            x[1..][..=2][2] * x[..][0],
        ]
    }

    #[check(&X)]
    fn ranges_as_values(x: &[f64]) -> f64 {
        let inner = 1..x.len() - 1;
        x[inner.clone()][0] * x.get(2..4).unwrap()[1] + inner.map(|i| x[i] * x[i]).sum::<f64>()
    }

    #[check(&mut X.clone())]
    fn writing_parts(x: &mut [f64]) {
        *x.first_mut().unwrap() *= x[1];
        *x.last_mut().unwrap() *= x[0];
        if let Some(v) = x.get_mut(2) {
            *v = v.sin();
        }
        let (head, tail) = x.split_first_mut().unwrap();
        let (last, middle) = tail.split_last_mut().unwrap();
        let (low, high) = middle.split_at_mut(2);
        low[1] *= *head * high[0];
        high[1] += *last * low[0];
    }

    #[check(&mut X.clone(), &Y)]
    fn filling_and_copying(x: &mut [f64], y: &[f64]) {
        let mut next = x[0];
        x[..2].fill(y[0] * next);
        x[2..4].copy_from_slice(&y[3..5]);
        x.copy_within(1..4, 2);
        x[..1].clone_from_slice(&y[5..]);
        x[4..].fill_with(|| {
            next *= y[1];
            next
        });
        x[1..2].fill(0.0);
    }

    #[check(&mut X.clone(), &mut Y.clone())]
    fn permutations(x: &mut [f64], y: &mut [f64]) {
        x.swap(0, 4);
        x.swap(1, 1);
        x[1..].reverse();
        x.rotate_left(2);
        y.rotate_right(1);
        x[..2].swap_with_slice(&mut y[3..5]);
    }

    #[check(&X)]
    fn sorting(x: &[f64]) -> (Vec<f64>, f64) {
        let mut sorted = x.to_vec();
        sorted.sort_by(|a, b| a.partial_cmp(b).unwrap());
        sorted[..3].sort_unstable_by(|a, b| b.total_cmp(a));
        sorted[2..].sort_by_key(|v| (v.abs() * 7.3) as i64);
        let mut pairs: Vec<_> = x.iter().map(|v| (v.cos(), *v)).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        (sorted, pairs[0].0 * pairs[1].1)
    }

    #[check(&X)]
    fn sorting_indices(x: &[f64]) -> f64 {
        let mut order: Vec<usize> = (0..x.len()).collect();
        order.sort_by(|&i, &j| x[i].total_cmp(&x[j]));
        x[order[0]] * x[order[1]]
    }

    #[check(&[0.1, 0.5, 1.2, 2.0], &Y, 0.9)]
    fn interpolation(knots: &[f64], values: &[f64], t: f64) -> f64 {
        let i = knots.partition_point(|&knot| knot < t);
        assert_eq!(knots.binary_search_by(|knot| knot.total_cmp(&t)), Err(i));
        assert!(knots.is_sorted() && !knots.contains(&t));
        values[i - 1] + (values[i] - values[i - 1]) * (t - knots[i - 1]) / (knots[i] - knots[i - 1])
    }

    #[check(&X, &Y)]
    fn joining(x: &[f64], y: &[f64]) -> Vec<f64> {
        let mut all = [x, &y[..2]].concat();
        all.extend_from_slice(&x[..2].repeat(2));
        all.extend(y);
        all.extend([x[0] * y[0], 1.0]);
        all.append(&mut Vec::from(&y[4..]));
        all.as_mut_slice()[0] *= all.as_slice()[1];
        all
    }

    #[check(&X)]
    fn inserting_and_removing(x: &[f64]) -> Vec<f64> {
        let mut v = x.to_owned();
        v.insert(1, x[0] * x[5]);
        let (a, b) = (v.remove(3), v.swap_remove(0));
        v.resize(7, a * b);
        let mut tail = v.split_off(4);
        tail.resize_with(4, || a.sin());
        v.truncate(3);
        v.extend(tail.drain(1..));
        v.retain(|value| *value > -1.0);
        v
    }

    #[check(&X)]
    fn retaining_and_deduplicating(x: &[f64]) -> Vec<f64> {
        let mut v = x.to_vec();
        v.retain_mut(|value| {
            *value *= x[0];
            *value > 0.0
        });
        v.dedup_by(|a, b| (*a - *b).abs() < 0.9);
        v
    }

    #[check([0.7, -1.3, 2.1])]
    fn array_methods(p: [f64; 3]) -> [f64; 3] {
        let (squares, sines) = (p.map(|v| v * v), p.map(f64::sin));
        let picked = [2, 0, 1].map(|i| squares[i]);
        std::array::from_fn(|i| picked[i] * sines.as_slice()[i])
    }

    #[check(&X)]
    fn slice_into_an_array(x: &[f64]) -> f64 {
        let p: [f64; 3] = x[..3].try_into().unwrap();
        p[0] * p[2]
    }

    #[check(&X)]
    fn conversions_into_vectors(x: &[f64]) -> Vec<f64> {
        let (mut a, b): (Vec<f64>, Vec<f64>) = (x.into(), [x[0] * x[1], x[2]].into());
        a[0] *= b[0];
        a
    }

    #[check(&X)]
    fn cloning_in_place(x: &[f64]) -> Vec<f64> {
        let (mut old, mut new) = (vec![0.0; 6], x.to_vec());
        for _ in 0..2 {
            old.clone_from(&new);
            new[0] = old[1] * old[0];
        }
        new
    }

    #[check(&X)]
    fn sort_of_references_and_rows(x: &[f64]) -> f64 {
        let mut refs: Vec<&f64> = x.iter().collect();
        refs.sort_by(|a, b| a.total_cmp(b));
        let mut rows: Vec<Vec<f64>> = x.chunks(2).map(|c| c.to_vec()).collect();
        rows.sort_by(|a, b| a[1].total_cmp(&b[1]));
        rows.retain(|r| r[0] > 0.0);
        rows.insert(0, vec![*refs[0]]);
        let r = rows.remove(1);
        rows.rotate_left(1);
        refs[1] * r[0] * rows[0][1] * rows.concat()[2]
    }

    #[check(&X)]
    fn sorting_by_keys(x: &[f64]) -> Vec<f64> {
        let mut v = x.to_vec();
        v.sort_by_cached_key(|v| (v * 7.3) as i64);
        v[1..].sort_unstable_by_key(|v| (v.abs() * 7.3) as i64);
        v.rchunks_exact_mut(4).for_each(|c| c[0] *= c[3]);
        v
    }
);
