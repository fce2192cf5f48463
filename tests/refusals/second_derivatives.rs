use rayon_ad::{Changed, Differentiable, differentiate};

#[derive(Clone, Copy, Differentiable)]
struct Length(f64);

// With the analyses off, a callee is not compiled into its caller.
mod first_order {
    use super::*;

    #[differentiate(analyses = "off")]
    pub fn square(x: f64) -> f64 { x * x }

    #[differentiate(analyses = "off")]
    impl Length {
        pub fn area(&self) -> f64 { self.0 * self.0 }
    }

    #[differentiate(analyses = "off")]
    impl std::ops::Mul for Length {
        type Output = f64;
        fn mul(self, other: Self) -> f64 { self.0 * other.0 }
    }

    #[differentiate(analyses = "off")]
    pub trait Shape {
        fn volume(&self) -> f64;
    }
}

#[differentiate(adjoint, hessian)]
fn callees(length: Length, shape: &dyn first_order::Shape) -> f64 {
    let by_function = first_order::square(length.0);
    let by_method = length.area();
    let by_operator = length * length;
    let by_object = shape.volume();
    by_function + by_method + by_operator + by_object
}

#[differentiate(hessian)]
trait Energy {
    fn energy(&self) -> f64;
}

#[differentiate]
impl Energy for Length {
    fn energy(&self) -> f64 { self.0 * self.0 }
}

#[differentiate(partials = slope, hessian)]
fn plain_partials(x: f64) -> f64 { x.exp() }

fn slope(_: f64, value: f64) -> f64 { value }

#[differentiate(adjoint = doubled, hessian)]
fn one_rule(x: &mut f64) { *x *= 2.0 }

#[differentiate(tangent = doubled, adjoint = doubled, hessian)]
fn in_place(x: &mut f64) { *x *= 2.0 }

fn doubled(_: Changed<f64>, shadow: &mut f64) { *shadow *= 2.0 }

fn main() {}
