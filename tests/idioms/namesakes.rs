//! The user's own variants, functions and methods, under names that mean something else elsewhere.

use std::ops::Index;

use rayon_ad::{Differentiable, differentiate};

#[derive(Differentiable)]
enum Estimate {
    Ok(f64),
    Err(f64),
}

#[test]
fn an_enum_has_a_variant_named_err() {
    #[differentiate(adjoint)]
    fn size(estimate: &Estimate) -> f64 {
        match estimate {
            Estimate::Ok(value) => *value,
            Estimate::Err(error) => error * error,
        }
    }

    #[differentiate(adjoint)]
    fn both(x: f64) -> f64 {
        size(&Estimate::Ok(x)) + size(&Estimate::Err(x))
    }
    assert_eq!(both::gradient(3.0), (12.0, 7.0));
}

#[derive(Differentiable)]
struct Pair(f64, f64);

#[test]
#[allow(non_snake_case)]
fn a_function_is_named_like_a_constructor() {
    #[differentiate(adjoint)]
    fn Mix(a: f64, b: f64) -> Pair {
        Pair(a * b, a - b)
    }

    #[differentiate(adjoint)]
    fn total(x: f64) -> f64 {
        let mixed = Mix(x, 2.0 * x);
        mixed.0 + mixed.1
    }
    assert_eq!(total::gradient(3.0), (15.0, 11.0));
}

/// Its index passes over a ghost cell.
#[derive(Differentiable)]
struct Padded(Vec<f64>);

#[differentiate(adjoint)]
impl Index<usize> for Padded {
    type Output = f64;

    fn index(&self, at: usize) -> &f64 {
        &self.0[at + 1]
    }
}

#[differentiate(adjoint)]
impl Padded {
    fn uget(&self, at: usize) -> &f64 {
        &self.0[at]
    }
}

#[test]
fn a_method_is_named_like_unchecked_indexing() {
    #[differentiate(adjoint)]
    fn edge(padded: &Padded) -> f64 {
        padded.uget(0) * padded[0]
    }
    assert_eq!(edge::gradient(&Padded(vec![2.0, 3.0])).1.0, [3.0, 2.0]);
}

mod constants {
    pub mod steel {
        const E: f64 = 200.0;

        pub fn stiffness() -> f64 {
            E
        }
    }

    pub mod growth {
        use std::f64::consts::*;

        use super::steel::*;

        pub struct Order<const N: usize>;

        impl Order<1> {
            pub const WEIGHT: f64 = 1.0;
        }

        impl Order<2> {
            pub const WEIGHT: f64 = 0.5;
        }

        #[rayon_ad::differentiate(adjoint)]
        pub fn grown(x: f64) -> f64 {
            x * E
        }

        #[rayon_ad::differentiate(adjoint)]
        pub fn weighted(x: f64) -> f64 {
            x * Order::<2>::WEIGHT
        }

        pub fn others() -> f64 {
            stiffness() * Order::<1>::WEIGHT
        }
    }
}

#[test]
fn a_callee_keeps_its_own_constants() {
    use constants::growth::{grown, others, weighted};

    #[differentiate(adjoint)]
    fn both(x: f64, y: f64) -> f64 {
        grown(x) + weighted(y)
    }
    assert_eq!(both::gradient(others(), 1.0).1, (std::f64::consts::E, 0.5));
}

/// Its methods pass over a ghost cell too.
#[derive(Differentiable)]
struct Interior(Vec<f64>);

#[differentiate(adjoint)]
impl std::ops::Deref for Interior {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.0
    }
}

mod elsewhere {
    #[rayon_ad::differentiate(adjoint)]
    impl super::Interior {
        pub fn first(&self) -> Option<&f64> {
            self.0.get(1)
        }
    }
}

#[test]
fn a_wrapper_hides_a_method_from_another_module() {
    #[differentiate(adjoint)]
    fn edge(interior: &Interior) -> f64 {
        interior.first().unwrap() * 2.0
    }
    assert_eq!(edge::gradient(&Interior(vec![2.0, 3.0])).1.0, [0.0, 2.0]);
}

#[derive(Clone, Copy, Differentiable)]
struct Cell<T> {
    density: T,
    momentum: T,
}

#[derive(Differentiable)]
struct Mesh {
    first: Cell<f64>,
}

#[test]
fn a_struct_is_named_like_one_of_std() {
    #[differentiate(adjoint)]
    fn outflow(mesh: &Mesh, last: &Cell<f64>) -> f64 {
        // It reads a field again, to put it in another struct.
        let flux = |cell: &Cell<f64>| {
            let speed = cell.momentum / cell.density;
            Cell { density: cell.momentum, momentum: cell.momentum * speed }
        };
        let (left, right) = (flux(&mesh.first), flux(last));
        (right.density - left.density) * (right.momentum - left.momentum)
    }
    outflow::check(&Mesh { first: Cell { density: 1.2, momentum: 0.3 } }, &Cell { density: 0.9, momentum: -0.7 });
}

#[test]
fn functions_are_named_like_those_of_std() {
    #[derive(Differentiable)]
    struct Arc {
        length: f64,
    }

    #[differentiate(adjoint)]
    impl Arc {
        fn new(radius: f64) -> Self {
            Self { length: 3.0 * radius }
        }
    }

    #[differentiate(adjoint)]
    fn drop(time: f64) -> f64 {
        5.0 * time * time
    }

    #[differentiate(adjoint)]
    fn path(x: f64) -> f64 {
        Arc::new(x).length + drop(x)
    }
    assert_eq!(path::gradient(2.0), (26.0, 23.0));
}

#[derive(Differentiable)]
struct Samples(Vec<f64>);

#[differentiate(adjoint)]
impl<'s> IntoIterator for &'s Samples {
    type Item = &'s f64;
    type IntoIter = std::slice::Iter<'s, f64>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

mod collections {
    use rayon_ad::differentiate;

    #[differentiate(adjoint)]
    impl super::Samples {
        pub fn extend(&mut self, by: f64) {
            self.0[1] *= by;
        }

        pub fn fold(&self, start: f64, f: impl Fn(f64, f64) -> f64) -> f64 {
            f(start, self.0[1])
        }
    }

    #[differentiate(adjoint)]
    pub trait FirstTwo {
        fn product(&self) -> f64;
    }

    #[differentiate(adjoint)]
    impl FirstTwo for Vec<f64> {
        fn product(&self) -> f64 {
            self[0] * self[1]
        }
    }
}

#[test]
fn collections_have_methods_named_like_those_of_iterators() {
    use collections::FirstTwo;

    #[differentiate(adjoint)]
    fn total(x: &[f64]) -> f64 {
        let mut samples = Samples(x.to_vec());
        samples.extend(x[2]);
        samples.fold(0.0, |sum, next| sum + next) + x.to_vec().product()
    }
    assert_eq!(total::gradient(&[2.0, 3.0, 5.0]), (21.0, vec![3.0, 7.0, 3.0]));
}
