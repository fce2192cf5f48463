//! What cannot be differentiated is a compile error that points at the cause and gives a way out.
//!
//! After changing a message, run `TRYBUILD=overwrite cargo test --test refusals` and read the diff.

#[test]
fn refusals_have_the_recorded_messages() {
    trybuild::TestCases::new().compile_fail("tests/refusals/*.rs");
}
