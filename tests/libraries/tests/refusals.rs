//! What the libraries' features cannot differentiate is a compile error that says so.
//!
//! After changing a message, run `TRYBUILD=overwrite cargo test -p libraries --test refusals` and read the diff.

#[test]
fn refusals_have_the_recorded_messages() {
    trybuild::TestCases::new().compile_fail("tests/refusals/*.rs");
}
