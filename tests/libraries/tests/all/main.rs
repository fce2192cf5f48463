//! Each method of the libraries, against finite differences and the dot-product identity.

mod arrays;
mod bulk;
mod complex;
mod forms;
mod generic;
mod geometry;
mod lending;
mod lines;
mod locks;
mod matrices;
#[path = "../../../common/outcomes.rs"]
#[expect(dead_code, reason = "these tests use only part of it")]
mod outcomes;
mod own_macros;
mod programs;
mod solvers;
mod statistics;
#[path = "../../../common/threads.rs"]
mod threads;
mod traversals;

/// Declares a test for each function, which checks its forms on the arguments after `=>`.
#[macro_export]
macro_rules! checked {
    ($($name:ident($($argument:expr),*);)*) => {
        mod checks {
            use super::*;
            $(
                #[test]
                fn $name() {
                    super::$name::check($($argument),*);
                }
            )*
        }
    };
}

/// Distinct numbers between 0.3 and 1.3, in no order.
fn scrambled(k: usize) -> f64 {
    0.3 + ((k * k + 3 * k + 1) as f64 * 0.618_033_988_749_895).fract()
}
