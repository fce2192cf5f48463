//! Generated code neither clashes with the user's names nor depends on what is in scope.

use rayon::prelude::*;
use rayon_ad::differentiate;

use crate::support::{arrays, assert_decided};

#[test]
fn raw_identifiers() {
    #[differentiate(wrt(r#in, r#type))]
    fn r#fn(r#in: &[f64], r#type: f64, r#ref: f64) -> f64 {
        let r#loop = r#type * r#ref;
        r#in.par_iter().map(|r#move| r#move * r#loop).sum()
    }
    assert_eq!(r#fn::gradient(&[2.0], 3.0, 5.0), (30.0, (vec![15.0], 10.0)));
    assert_decided(r#fn::check(&[2.0], 3.0, 5.0));
}

#[test]
fn parameters_named_like_shadows() {
    #[differentiate]
    fn f(x: f64, x_d: f64, x_b: &[f64], x_dv: f64, x_bv: f64, value_b: f64, cx: &mut [f64]) -> f64 {
        cx.par_iter_mut().zip(x_b).for_each(|(cx, x_b)| *cx = x * x_d.sin() * x_b);
        let value = x_dv * x_bv.exp();
        let value_d = value * value_b;
        value_d * cx[0]
    }
    assert_decided(f::check(0.3, 0.4, &[0.5, 0.6], 0.7, 0.8, 0.9, &mut [1.0, 1.1]));
}

#[test]
fn locals_named_like_the_schedules() {
    #[differentiate]
    fn f(chunks: &mut [f64], tape: &[f64], block: f64, tile: usize) {
        let (directions, task, __ad) = (block * 2.0, tile as f64, 3.0);
        chunks.par_iter_mut().enumerate().for_each(|(index, lane)| {
            let tmp = tape[index].sin();
            let (tmp_d, tmp_b, t1, t_1) = (tmp * directions, tmp + task, tmp * __ad, tmp * tmp);
            *lane = tmp_d * tmp_b + t1 * t_1;
        });
    }
    let [mut x, y] = arrays();
    assert_decided(f::check(&mut x, &y, 0.7, 2));
}

#[test]
fn parameter_named_like_its_function() {
    #[differentiate]
    fn energy(energy: f64, mass: f64) -> f64 {
        energy * mass
    }
    assert_decided(energy::check(2.0, 3.0));
}

#[test]
fn functions_named_like_forms() {
    #[differentiate]
    fn tangent(a: f64) -> f64 {
        a.tan()
    }
    #[differentiate]
    fn check(a: f64) -> f64 {
        tangent(a) * a
    }
    assert_decided(check::check(0.5));
}

#[test]
fn constants_and_types_named_like_generated_ones() {
    const N: usize = 2;
    const D: f64 = 0.5;
    type M = f64;
    #[differentiate]
    fn f(v: &[M; N]) -> [M; N] {
        [v[0] * D, v[N - 1] * v[0] * N as M]
    }
    assert_decided(f::check(&[2.0, 3.0]));
}

#[test]
fn unicode_names() {
    #[differentiate]
    fn größe(länge: f64) -> f64 {
        let fläche = länge * länge;
        fläche * länge
    }
    assert_eq!(größe::gradient(2.0), (8.0, 12.0));
}

#[test]
fn private_modules_and_paths() {
    mod outer {
        const SCALE: f64 = 3.0;

        #[rayon_ad::differentiate]
        fn square(a: f64) -> f64 {
            a * a
        }

        pub(super) mod inner {
            use super::square as renamed;

            #[rayon_ad::differentiate]
            pub(crate) fn f(a: f64) -> f64 {
                super::square(a) * super::SCALE + renamed(a) + self::twice(a)
            }

            #[rayon_ad::differentiate]
            fn twice(a: f64) -> f64 {
                a + a
            }
        }
    }
    use outer::inner::f;
    assert_eq!(f::gradient(2.0), (20.0, 18.0));
}

#[test]
fn public_function_with_a_private_helper_and_type() {
    mod model {
        struct Table([f64; 2]);

        fn table() -> Table {
            Table([2.0, 3.0])
        }

        #[rayon_ad::differentiate(passive(table))]
        fn weigh(a: f64, table: &Table) -> f64 {
            a * table.0[1]
        }

        #[rayon_ad::differentiate]
        pub fn f(a: f64) -> f64 {
            weigh(a * a, &table())
        }
    }
    assert_eq!(model::f::gradient(2.0), (12.0, 12.0));
}

#[test]
fn lowercase_items_named_like_generated_locals() {
    #[allow(non_upper_case_globals)]
    const cx: f64 = 2.0;
    fn a_d() -> f64 {
        3.0
    }
    #[differentiate]
    fn f(a: f64) -> f64 {
        a * cx * a_d()
    }
    assert_eq!(f::tangent(1.0, 1.0), (6.0, 6.0));
}

#[test]
fn items_inside_the_annotated_function() {
    #[differentiate]
    fn f(a: f64) -> f64 {
        use std::f64::consts::E;
        fn weight(n: u32) -> f64 {
            f64::from(n)
        }
        #[differentiate]
        fn cube(a: f64) -> f64 {
            a * a * a
        }
        cube(a) * weight(2) + E.floor()
    }
    assert_eq!(f::gradient(2.0), (18.0, 24.0));
}

#[test]
fn prelude_names_mean_something_else() {
    #[allow(dead_code)]
    mod model {
        use rayon::prelude::*;

        struct Option;
        struct Vec;
        struct Some;
        struct None;
        struct Result;
        trait Clone {}
        trait Default {}
        trait Send {}
        mod core {}
        mod std {}
        fn drop() {}

        #[rayon_ad::differentiate]
        pub fn f(x: &mut [f64], y: &[f64]) -> f64 {
            x.par_iter_mut().enumerate().for_each(|(i, x)| *x *= y[i].sin());
            x.par_iter().map(|x| x * x).sum()
        }
    }
    let [mut x, y] = arrays();
    assert_decided(model::f::check(&mut x, &y));
}
