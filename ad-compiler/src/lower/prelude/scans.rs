//! The functions of `rayon_ad::scan`.

pub(super) const SCANS: super::Table = &[];
