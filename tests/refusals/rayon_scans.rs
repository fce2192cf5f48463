use rayon_ad::differentiate;

mod scan {
    pub fn inclusive_scan<T: Clone>(values: &[T], _: impl Fn(T, T) -> T) -> Vec<T> {
        values.to_vec()
    }
}

use scan::inclusive_scan;

#[differentiate(tangent)]
fn by_name(x: &[f64]) -> Vec<f64> {
    inclusive_scan(x, |a, b| a + b)
}

#[differentiate(tangent)]
fn by_module(x: &[f64]) -> Vec<f64> {
    scan::inclusive_scan(x, |a, b| a + b)
}

#[differentiate(tangent)]
fn by_path(x: &[f64]) -> Vec<f64> {
    crate::scan::inclusive_scan(x, |a, b| a + b)
}

fn pack(values: &[f64], _: &[bool]) -> (Vec<f64>, Vec<f64>) {
    (values.iter().map(|v| v * v).collect(), Vec::new())
}

#[differentiate(tangent)]
fn plain_pack(x: &[f64]) -> f64 {
    pack(x, &[true]).0[0]
}

fn main() {}
