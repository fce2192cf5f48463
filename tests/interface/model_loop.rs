//! The model loop, `x[i] = y[i] * sin(z[i])`, in all four forms against its closed form.

/// The same tests for each float type.
macro_rules! model_loop_tests {
    ($module:ident, $float:ty) => {
        mod $module {
            use approx::assert_relative_eq;
            use rayon::prelude::*;
            use rayon_ad::differentiate;
            use rayon_ad::simd::{self, Level};

            use crate::support::{assert_decided, bits, on_threads, values};

            type Float = $float;
            const TOLERANCE: Float = 16.0 * Float::EPSILON;

            #[differentiate(tangent, adjoint, vector)]
            fn wave(x: &mut [$float], y: &[$float], z: &[$float]) {
                x.par_iter_mut().enumerate().for_each(|(i, x)| {
                    let tmp = z[i].sin();
                    *x = y[i] * tmp;
                });
            }

            /// `x`, `y` and `z`, or their shadows with the direction index running fastest.
            type Arrays = [Vec<Float>; 3];

            fn arrays(len: usize, first_stream: u8) -> Arrays {
                [0, 1, 2].map(|k| values(len, first_stream + k).into_iter().map(|v| v as Float).collect())
            }

            /// `x` and the shadows, after the tangent and after the adjoint.
            type Outcome = [(Vec<Float>, Arrays); 2];

            fn outcome(len: usize, width: usize, forms: [fn(&mut Arrays, &mut Arrays); 2]) -> Outcome {
                forms.map(|form| {
                    let (mut values, mut shadows) = (arrays(len, 0), arrays(len * width, 3));
                    form(&mut values, &mut shadows);
                    let [x, ..] = values;
                    (x, shadows)
                })
            }

            fn scalar_forms(len: usize) -> Outcome {
                outcome(
                    len,
                    1,
                    [
                        |[x, y, z], [x_d, y_d, z_d]| wave::tangent(x, x_d, y, y_d, z, z_d),
                        |[x, y, z], [x_b, y_b, z_b]| wave::adjoint(x, x_b, y, y_b, z, z_b),
                    ],
                )
            }

            fn vector_forms<const N: usize>(len: usize) -> Outcome {
                outcome(
                    len,
                    N,
                    [
                        |[x, y, z], shadows| {
                            let [x_dv, y_dv, z_dv] = shadows.each_mut().map(|shadow| shadow.as_chunks_mut::<N>().0);
                            wave::tangent_vector(x, x_dv, y, y_dv, z, z_dv);
                        },
                        |[x, y, z], shadows| {
                            let [x_bv, y_bv, z_bv] = shadows.each_mut().map(|shadow| shadow.as_chunks_mut::<N>().0);
                            wave::adjoint_vector(x, x_bv, y, y_bv, z, z_bv);
                        },
                    ],
                )
            }

            fn assert_closed_form([(x_after_tangent, tangents), (x_after_adjoint, adjoints)]: Outcome) {
                let ([_, y, z], seeds) = (arrays(x_after_tangent.len(), 0), arrays(tangents[0].len(), 3));
                for k in 0..seeds[0].len() {
                    let i = k / (seeds[0].len() / y.len());
                    let (by_y, by_z) = (z[i].sin(), y[i] * z[i].cos());
                    let [x_seed, y_seed, z_seed] = seeds.each_ref().map(|seed| seed[k]);
                    let comparisons = [
                        (x_after_tangent[i], y[i] * by_y),
                        (x_after_adjoint[i], y[i] * by_y),
                        (tangents[0][k], by_y * y_seed + by_z * z_seed),
                        (adjoints[1][k], y_seed + by_y * x_seed),
                        (adjoints[2][k], z_seed + by_z * x_seed),
                    ];
                    for (found, expected) in comparisons {
                        assert_relative_eq!(found, expected, max_relative = TOLERANCE);
                    }
                    assert_eq!(adjoints[0][k], 0.0);
                }
            }

            #[test]
            fn short_loops_match_the_closed_form_at_every_level() {
                for level in Level::available() {
                    let _limit = simd::limit(level);
                    for len in [0, 1, 127, 129] {
                        assert_closed_form(scalar_forms(len));
                        assert_closed_form(vector_forms::<1>(len));
                        assert_closed_form(vector_forms::<3>(len));
                        assert_closed_form(vector_forms::<8>(len));
                        assert_closed_form(vector_forms::<9>(len));
                        assert_closed_form(vector_forms::<17>(len));
                        assert_closed_form(vector_forms::<1000>(len));
                    }
                }
            }

            #[test]
            fn long_loops_match_the_closed_form() {
                assert_closed_form(scalar_forms(100_000));
                assert_closed_form(vector_forms::<9>(100_000));
            }

            #[test]
            fn forms_pass_the_gradient_check() {
                for len in [0, 1, 129] {
                    let [mut x, y, z] = arrays(len, 0);
                    assert_decided(wave::check(&mut x, &y, &z));
                }
            }

            #[test]
            fn tangent_and_adjoint_satisfy_the_dot_product_identity() {
                let dot = |a: &[Float], b: &[Float]| a.iter().zip(b).map(|(&a, &b)| a as f64 * b as f64).sum::<f64>();
                let ([mut x, y, z], [mut x_b, y_d, z_d]) = (arrays(1000, 0), arrays(1000, 3));
                let [mut x_d, mut y_b, mut z_b] = [(); 3].map(|()| vec![0.0; 1000]);
                wave::tangent(&mut x, &mut x_d, &y, &y_d, &z, &z_d);
                let at_outputs = dot(&x_d, &x_b);
                wave::adjoint(&mut x, &mut x_b, &y, &mut y_b, &z, &mut z_b);
                let at_inputs = dot(&y_d, &y_b) + dot(&z_d, &z_b);
                assert_relative_eq!(at_outputs, at_inputs, max_relative = 4.0 * TOLERANCE as f64);
            }

            #[test]
            fn bits_do_not_depend_on_the_thread_count() {
                let all_bits = || {
                    let outcomes = [scalar_forms(100_000), vector_forms::<9>(10_000), vector_forms::<1000>(3)];
                    let outcomes = outcomes.into_iter().flatten();
                    outcomes.map(|(x, shadows)| (bits(&x), bits(&shadows.concat()))).collect::<Vec<_>>()
                };
                for level in Level::available() {
                    let _limit = simd::limit(level);
                    let [one, two, seven] = [1, 2, 7].map(|count| on_threads(count, all_bits));
                    assert!(one == two && one == seven, "the bits differ at {level:?}");
                }
            }
        }
    };
}

model_loop_tests!(double, f64);
model_loop_tests!(single, f32);
