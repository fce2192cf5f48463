//! Names that shadow each other, std's, or those of generated code.

#![allow(non_snake_case)]

use crate::programs::X;

programs!(
    #[check(&X)]
    fn inner_label_shadows_nothing_of_the_prelude(x: &[f64]) -> f64 {
        let mut total = 1.0;
        'found: for v in x {
            if let Some(w) = x.iter().find(|w| *w > v) {
                if *w > 2.0 {
                    continue 'found;
                }
                total *= w * v;
            }
            total += v;
        }
        total
    }

    #[check(&X)]
    fn shadowed_variable_is_differentiated_late(x: &[f64]) -> f64 {
        let mut total = 1.0;
        let mut add = |v: f64| total += v;
        let mut total = 2.0;
        add(x[0]);
        {
            let mut total = total;
            total *= x[1];
            add(total);
        }
        total *= x[2];
        total
    }

    #[check(0.7)]
    fn names_that_generated_code_uses(cx: f64) -> f64 {
        let (t, k, value, this, cx_d, cx_b, r#type, len) = (cx * cx, 2, cx, [cx; 3], 1.5, cx.sin(), cx, 2.0);
        let (T, N) = (t * len, this[k]);
        this.iter().fold(T * N, |f, item| f * item + value * cx_d * cx_b * r#type)
    }

    #[check(&X)]
    fn lazy_adaptor_sees_shadowed_variable(x: &[f64]) -> f64 {
        let a = x[0];
        let scaled = x.iter().map(|v| v * a);
        let a = x[1];
        scaled.sum::<f64>() * a
    }
);
