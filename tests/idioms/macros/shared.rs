//! A file of macros for the rest of the crate.

macro_rules! cubed {
    ($x:expr) => {
        $x * $x * $x
    };
}

#[macro_export]
#[doc(hidden)]
macro_rules! tripled {
    ($x:expr) => {
        3.0 * $x
    };
}
