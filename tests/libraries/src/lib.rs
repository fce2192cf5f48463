//! Tests of `rayon-ad` with every library's feature on.
