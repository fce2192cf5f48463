//! The constants that differ between `f64` and `f32`.
//!
//! Polynomials are listed from the constant term up. Each minimises the largest relative error of
//! the function that it helps to form: it was fitted by Lawson's reweighted least squares on 300
//! Chebyshev points, with residuals in 200-bit arithmetic. Its coefficients were rounded to the
//! format one at a time, lowest first, refitting the rest each time. The fits reach a little beyond
//! the intervals stated, as far as rounding can carry a reduced argument.

// The leading part of a split constant is close to that constant by design.
#![allow(clippy::approx_constant)]

/// A float format's layout and approximations. `f32` constants are held exactly as `f64`.
pub(crate) struct Format {
    pub fraction_bits: u32,
    pub bias: f64,
    pub min_positive: f64,
    /// Beyond this size `e^x` is zero or infinite, even when halved.
    pub exp_limit: f64,
    /// `ln 2` as a sum. The first part is short, so that its product with an exponent is exact.
    pub ln_2: [f64; 2],
    /// `log10 e` as a sum.
    pub log10_e: [f64; 2],
    /// `1 / 12` as a sum.
    pub twelfth: [f64; 2],
    /// For levels with FMA, where every part can have full precision.
    pub fused_quarter_turn: QuarterTurn,
    /// For levels without: all parts but the last are short, so their multiples are exact.
    pub plain_quarter_turn: QuarterTurn,
    /// `e^r = 1 + r + r² P(r)` for `|r| ≤ ln 2 / 2`.
    pub exp: &'static [f64],
    /// `2 atanh(t / 2) = t + t³ P(t²)` for `|t| ≤ 6 - 4√2`.
    pub atanh: &'static [f64],
    /// `2 atanh(t / 2) = t + t³ / 12 + t⁵ P(t²)` there, beyond working precision.
    pub atanh_tail: &'static [f64],
    /// `sin r = r + r³ P(r²)` for `|r| ≤ π / 4`.
    pub sin: &'static [f64],
    /// `cos r = 1 - r² / 2 + r⁴ P(r²)` for `|r| ≤ π / 4`.
    pub cos: &'static [f64],
}

/// `π / 2` as a sum.
pub(crate) struct QuarterTurn {
    pub parts: &'static [f64],
    /// The largest angle that the parts reduce accurately.
    pub limit: f64,
}

impl Format {
    /// The least float whose spacing is one.
    #[inline(always)]
    pub fn whole(&self) -> f64 {
        (1u64 << self.fraction_bits) as f64
    }

    /// Adding this rounds a small float to a whole number, and leaves that in the sum's low bits.
    #[inline(always)]
    pub fn rounder(&self) -> f64 {
        1.5 * self.whole()
    }
}

pub(crate) const DOUBLE: Format = Format {
    fraction_bits: 52,
    bias: 1023.0,
    min_positive: f64::MIN_POSITIVE,
    exp_limit: 750.0,
    ln_2: [0.6931471805598903, 5.497923018708371e-14],
    log10_e: [0.4342944819032518, 1.098319650216765e-17],
    twelfth: [0.08333333333333333, 4.625929269271485e-18],
    fused_quarter_turn: QuarterTurn {
        parts: &[1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33],
        limit: 1e12,
    },
    plain_quarter_turn: QuarterTurn {
        parts: &[1.5707963267341256, 6.077094383272197e-11, 6.12323399667708e-17, -9.403137205957857e-27],
        limit: 1e6,
    },
    // Relative error 2^-55.6.
    exp: &[
        0.5000000000000006,
        0.1666666666666664,
        0.041666666666575716,
        0.00833333333336467,
        0.0013888888931630227,
        0.00019841269761920144,
        2.480150528811417e-05,
        2.7557375838128884e-06,
        2.7626024642228135e-07,
        2.5062318018740745e-08,
    ],
    // Relative error 2^-59.5.
    atanh: &[
        0.08333333333333419,
        0.012499999999815556,
        0.002232142870587545,
        0.00043402731351511596,
        8.878696724377744e-05,
        1.8693695958411803e-05,
        4.515920128259714e-06,
    ],
    // Relative error 2^-73.5.
    atanh_tail: &[
        0.012499999999999994,
        0.0022321428571440522,
        0.0004340277776909898,
        8.877841233259263e-05,
        1.877997838488121e-05,
        4.069906692403978e-06,
        8.907818200134443e-07,
        2.285547975100385e-07,
    ],
    // Relative error 2^-57.9.
    sin: &[
        -0.1666666666666663,
        0.00833333333332184,
        -0.00019841269829358533,
        2.7557313538518422e-06,
        -2.5050734390275217e-08,
        1.5895433368026082e-10,
    ],
    // Relative error 2^-63.9.
    cos: &[
        0.041666666666666595,
        -0.0013888888888873307,
        2.4801587288965264e-05,
        -2.7557314203100907e-07,
        2.0875703143985416e-09,
        -1.1358617303807407e-11,
    ],
};

pub(crate) const SINGLE: Format = Format {
    fraction_bits: 23,
    bias: 127.0,
    min_positive: f32::MIN_POSITIVE as f64,
    exp_limit: 105.0,
    ln_2: [0.693145751953125, 1.428606765330187e-06],
    log10_e: [0.4342944920063019, -1.0103049952192578e-08],
    twelfth: [0.0833333358168602, -2.4835269396561444e-09],
    fused_quarter_turn: QuarterTurn {
        parts: &[1.5707963705062866, -4.371138828673793e-08, -1.7151245100058819e-15],
        limit: 1e5,
    },
    plain_quarter_turn: QuarterTurn {
        parts: &[
            1.57080078125,
            -4.410743713378906e-06,
            -4.371395334601402e-08,
            2.5650592760939617e-12,
            -1.7151245100058819e-15,
        ],
        limit: 6e3,
    },
    // Relative error 2^-26.1.
    exp: &[0.4999999701976776, 0.1666654646396637, 0.04166743531823158, 0.00836627185344696, 0.0013870690017938614],
    // Relative error 2^-30.2.
    atanh: &[0.08333346992731094, 0.012492990121245384, 0.0023337076418101788],
    // Relative error 2^-36.8.
    atanh_tail: &[0.01250004768371582, 0.002230241196230054, 0.0004574172489810735],
    // Relative error 2^-27.8.
    sin: &[-0.16666653752326965, 0.008332106284797192, -0.00019507846445776522],
    // Relative error 2^-32.7.
    cos: &[0.04166664555668831, -0.0013887297827750444, 2.443008816044312e-05],
};
