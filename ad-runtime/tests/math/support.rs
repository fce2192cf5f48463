//! Seeded samples, distances between floats, and the block kernels as data.

use ad_runtime::scalar::Scalar;
use ad_runtime::simd::{self, Level, block};

/// Makes a test for each float type out of each generic function.
macro_rules! for_both_floats {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn in_f64() {
                super::$test::<f64>();
            }

            #[test]
            fn in_f32() {
                super::$test::<f32>();
            }
        }
    )*};
}
pub(crate) use for_both_floats;

/// Chooses between a value for `f64` and one for `f32`.
pub fn by_type<F, T>(double: T, single: T) -> T {
    if size_of::<F>() == 8 { double } else { single }
}

pub fn at_each_level(mut test: impl FnMut(Level)) {
    for level in Level::available() {
        let _limit = simd::limit(level);
        test(level);
    }
}

/// A linear congruential generator, read from its high bits.
pub struct Random(pub u64);

impl Random {
    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        low + (high - low) * ((self.0 >> 11) as f64 / (1u64 << 53) as f64)
    }

    /// A float of either sign, with its binary exponent uniform in `low..high`.
    pub fn scaled(&mut self, low: f64, high: f64) -> f64 {
        let size = self.uniform(1.0, 2.0) * self.uniform(low, high).floor().exp2();
        size.copysign(self.uniform(-1.0, 1.0))
    }

    /// A finite float of any size, subnormals included.
    pub fn any<F>(&mut self) -> f64 {
        let (low, high) = by_type::<F, _>((-1074.0, 1024.0), (-149.0, 128.0));
        self.scaled(low, high)
    }
}

/// The edges of the format and of the functions' ranges, with their neighbours and negatives.
pub fn special_values<F: Scalar>() -> Vec<F> {
    let (least, greatest) = (F::ZERO.next_up(), F::max_value());
    let mut values = vec![F::nan(), F::infinity(), greatest, F::min_positive_value()];
    values.extend([0.0, 0.5, 1.0, 2.0, 3.0].map(F::from_f64));
    values.extend([F::epsilon().recip(), F::SQRT_2(), F::FRAC_PI_2()]);
    values.extend([least.ln(), least.log2(), greatest.ln(), greatest.log2()]);
    values.push(greatest.ln() + F::LN_2());
    let neighbours = values.into_iter().flat_map(|x| [x.next_down(), x, x.next_up()]);
    neighbours.flat_map(|x| [x, -x]).collect()
}

/// How many floats apart `a` and `b` are. Opposite signs, even of zeros, are infinitely far apart,
/// and so are a NaN and a number.
pub fn ulps<F: Scalar>(a: F, b: F) -> u64 {
    let bits = |x: F| {
        let x = x.into_f64();
        by_type::<F, _>(x.to_bits(), (x as f32).to_bits().into())
    };
    if a.is_nan() && b.is_nan() {
        0
    } else if a.is_nan() || b.is_nan() || a.is_sign_negative() != b.is_sign_negative() {
        u64::MAX
    } else {
        bits(a).abs_diff(bits(b))
    }
}

pub type UnaryKernel<F> = fn(&[F], &mut [F], &mut [F]);

/// The value and the partial of each element.
pub fn apply<F: Scalar>(kernel: UnaryKernel<F>, x: &[F]) -> Vec<[F; 2]> {
    let (mut value, mut partial) = (vec![F::nan(); x.len()], vec![F::nan(); x.len()]);
    kernel(x, &mut value, &mut partial);
    value.into_iter().zip(partial).map(Into::into).collect()
}

/// The value and both partials of each power, once `powf_base` is seen to agree with `powf`.
pub fn apply_powf<F: Scalar>(pairs: &[(F, F)]) -> Vec<[F; 3]> {
    let (x, y): (Vec<F>, Vec<F>) = pairs.iter().copied().unzip();
    let [mut value, mut in_x, mut in_y, mut base_value, mut base_in_x] =
        std::array::from_fn(|_| vec![F::nan(); x.len()]);
    block::powf(&x, &y, &mut value, &mut in_x, &mut in_y);
    block::powf_base(&x, &y, &mut base_value, &mut base_in_x);
    for (i, pair) in pairs.iter().enumerate() {
        let distances = [ulps(value[i], base_value[i]), ulps(in_x[i], base_in_x[i])];
        assert_eq!(distances, [0, 0], "powf and powf_base differ at {pair:?}");
    }
    (0..x.len()).map(|i| [value[i], in_x[i], in_y[i]]).collect()
}
