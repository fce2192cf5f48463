//! The attribute that keeps the user's lints off generated code.

use proc_macro2::TokenStream;

use crate::declarations::forbidden_lints;
use crate::quoting::own_code;

const LINTS: &str = "deprecated missing_copy_implementations missing_debug_implementations missing_docs \
    refining_impl_trait trivial_casts trivial_numeric_casts unconditional_panic unreachable_pub unused_qualifications \
    unused_results warnings";

/// Groups of lints, and those of their members that generated code may raise.
const GROUPS: [(&str, &str); 2] = [
    ("nonstandard_style", "non_camel_case_types non_snake_case non_upper_case_globals"),
    (
        "unused",
        "dead_code path_statements redundant_semicolons unreachable_code unreachable_patterns unused_assignments \
        unused_attributes unused_braces unused_imports unused_labels unused_macro_rules unused_macros unused_must_use \
        unused_mut unused_parens unused_unsafe unused_variables",
    ),
];

const OF_CLIPPY: &str = "clippy::all clippy::nursery clippy::pedantic clippy::restriction";

/// It names no lint that the crate forbids, nor any group that has one.
pub(crate) fn lints() -> TokenStream {
    let forbidden = forbidden_lints();
    let is_forbidden = |lint: &str| forbidden.iter().any(|known| known == lint);
    let groups = GROUPS.map(|(group, members)| if members.split(' ').any(is_forbidden) { members } else { group });
    let of_clippy = (!forbidden.iter().any(|lint| lint.starts_with("clippy::"))).then_some(OF_CLIPPY);
    let names = groups.into_iter().chain([LINTS]).chain(of_clippy).flat_map(str::split_whitespace);
    let allowed = names.filter(|lint| !is_forbidden(lint)).filter_map(|lint| lint.parse::<TokenStream>().ok());
    own_code!(#[allow(#(#allowed),*)])
}
