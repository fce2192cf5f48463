use rayon_ad::differentiate;

#[differentiate(adjoint)]
fn misspelt(mut x: f64) -> f64 {
    #[checkpoint]
    for _ in 0..3 {}
    #[checkpoint(snapshots = 0)]
    for _ in 0..3 {}
    #[fixed_point(tol = 1e-9)]
    for _ in 0..3 {}
    #[checkpoint(snapshots = 2)]
    #[fixed_point]
    for _ in 0..3 {}
    #[checkpoint(snapshots = 2)]
    (0..3).for_each(|_| x *= x);
    x
}

#[differentiate(adjoint)]
fn filtered(mut x: f64) -> f64 {
    #[checkpoint(snapshots = 2)]
    for k in (0..9).filter(|k| k % 2 == 0) {
        x *= f64::from(k);
    }
    x
}

#[differentiate(adjoint)]
fn swaps_references(a: &mut [f64], b: &mut [f64]) {
    let (mut old, mut new) = (&mut a[..], &mut b[..]);
    #[checkpoint(snapshots = 2)]
    for _ in 0..9 {
        new[0] = old[0].sin();
        std::mem::swap(&mut old, &mut new);
    }
}

#[differentiate(adjoint)]
fn given_a_closure(rate: impl Fn(f64) -> f64, mut x: f64) -> f64 {
    #[checkpoint(snapshots = 2)]
    for _ in 0..9 {
        x += rate(x);
    }
    x
}

#[differentiate(adjoint)]
fn exits(mut x: f64, limits: &[Option<u32>]) -> f64 {
    #[fixed_point]
    loop {
        x = x.cos();
        if x > 2.0 {
            return x;
        }
        if let Some(_) = limits[0] {
            break;
        }
    }
    x
}

#[differentiate(hessian)]
fn second(mut x: f64) -> f64 {
    #[checkpoint(snapshots = 2)]
    for _ in 0..9 {
        x = x.sin();
    }
    x
}

struct Counter(u32);

impl Counter {
    fn next(&mut self) -> f64 {
        self.0 += 1;
        self.0.into()
    }

    fn now(&self) -> f64 {
        self.0.into()
    }
}

#[differentiate(adjoint)]
fn uncopyable(mut x: f64) -> f64 {
    let (mut counter, other) = (Counter(0), Counter(1));
    #[checkpoint(snapshots = 2)]
    for _ in 0..9 {
        x *= counter.next() + other.now();
    }
    x
}

#[differentiate(adjoint)]
fn counted_in_a_cell(mut x: f64) -> f64 {
    let steps = std::cell::Cell::new(0.0);
    #[checkpoint(snapshots = 2)]
    while x > 1.0 {
        x = x.sqrt() - 0.1;
        steps.set(steps.get() + 1.0);
    }
    x * steps.get()
}

fn main() {}
