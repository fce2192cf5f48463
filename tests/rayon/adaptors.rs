//! The adaptors that only parallel iterators have.

use rayon::prelude::*;

use crate::support::weigh;

programs! {
    fn chunks(x) { x.par_iter().map(|v| v.exp()).chunks(3).map(|group| weigh(&group).sin()).sum() }

    fn chunks_of_references(x) {
        let mut y = x.to_vec();
        y.par_iter_mut().chunks(4).for_each(|group| for v in group { *v = v.sin(); });
        y.par_iter().chunks(2).map(|pair| pair[0] * pair[pair.len() - 1]).sum()
    }

    fn fold_chunks(x) {
        let sums: Vec<f64> = x.par_iter().fold_chunks(5, || 0.5, |a, v| 0.9 * a + v).collect();
        weigh(&sums) + x.par_iter().fold_chunks_with(2, weigh(x), |a, v| a * v).sum::<f64>()
    }

    fn interleave(x) {
        let short = &x[..x.len() / 3];
        let a: Vec<f64> = x.par_iter().interleave(short).copied().collect();
        let b: Vec<f64> = short.par_iter().map(|v| v * v).interleave(vec![0.5; 9]).collect();
        let c: Vec<f64> = x.par_iter().interleave_shortest(short.par_iter().rev()).copied().collect();
        weigh(&a) + weigh(&b) * weigh(&c)
    }

    fn intersperse(x) {
        let a: Vec<f64> = x.par_iter().map(|v| v * v).intersperse(weigh(x)).collect();
        weigh(&a) + weigh(&x.par_iter().intersperse(&0.5).copied().collect::<Vec<_>>())
    }

    fn update(x) { x.par_iter().map(|&v| [v, 1.0]).update(|p| p[1] = p[0].sin()).map(|p| p[0] * p[1]).sum() }

    fn positions(x) { x.par_iter().positions(|&v| v > 0.2).map(|k| x[k] * x[k / 2]).sum() }

    fn map_init(x) {
        let all: Vec<f64> = x
            .par_iter()
            .map_init(|| vec![0.0; 2], |scratch, &v| { scratch[0] = v; scratch[1] = v.sin(); weigh(scratch) })
            .zip(x.par_iter().map_with(weigh(x), |scale, v| *scale * v))
            .map(|(a, b)| a * b)
            .collect();
        let positive = x.par_iter().filter(|v| **v > 0.0);
        weigh(&all) + positive.map_init(|| 0.0, |held, v| { *held = v.exp(); *held }).sum::<f64>()
    }

    fn take_any(x) {
        let positive = x.par_iter().filter(|v| **v > 0.0);
        positive.take_any(5).map(|v| v * v).sum::<f64>() + x.par_iter().skip_any(3).sum::<f64>()
    } == x.iter().filter(|v| **v > 0.0).take(5).map(|v| v * v).sum::<f64>() + x.iter().skip(3).sum::<f64>();

    fn take_any_while(x) {
        x.par_iter().take_any_while(|v| **v > -0.5).sum::<f64>()
            * x.par_iter().copied().skip_any_while(|v| *v < 0.9).sum::<f64>()
    } == x.iter().take_while(|v| **v > -0.5).sum::<f64>() * x.iter().skip_while(|v| **v < 0.9).sum::<f64>();

    fn while_some(x) { x.par_iter().map(|v| (*v > -0.5).then(|| v.exp())).while_some().sum() }
    == x.iter().map_while(|v| (*v > -0.5).then(|| v.exp())).sum();

    fn flat_map(x) {
        let all: Vec<f64> = x.par_chunks(7).flat_map(|part| part.par_iter().map(move |v| v * part[0])).collect();
        weigh(&all)
    }

    fn hints(x) { x.par_iter().with_max_len(4).by_uniform_blocks(100).panic_fuse().map(|v| v * v).sum() }
}
