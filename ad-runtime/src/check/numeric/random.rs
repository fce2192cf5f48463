//! Seeded random numbers that are the same on every platform.

/// The SplitMix64 generator.
pub struct Random(pub u64);

impl Random {
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits = self.0;
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    }

    pub fn coin(&mut self) -> bool {
        self.bits() & 1 == 1
    }

    /// Between 0.25 and 1, so that nothing that it multiplies drops out. It is exact in `f32`.
    pub fn weight(&mut self) -> f64 {
        let fraction = (self.bits() >> 44) as f64 / f64::from(1 << 20);
        0.25 + 0.75 * fraction
    }

    pub fn signed_weight(&mut self) -> f64 {
        let sign = if self.coin() { 1.0 } else { -1.0 };
        sign * self.weight()
    }
}
