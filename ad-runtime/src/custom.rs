//! Derivatives that users write by hand.
