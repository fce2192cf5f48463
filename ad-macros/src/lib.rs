//! The procedural macros of `rayon-ad`. Depend on that crate, not on this one.

use proc_macro::TokenStream;

/// Gives a function its tangent, adjoint and vector forms. On an `impl`, a trait or an inline module,
/// it covers each function inside.
#[proc_macro_attribute]
pub fn differentiate(options: TokenStream, item: TokenStream) -> TokenStream {
    ad_compiler::differentiate(options.into(), item.into()).into()
}

/// Gives a struct or an enum a shadow with the same fields. `#[passive]` leaves a field out.
#[proc_macro_derive(Differentiable, attributes(passive))]
pub fn derive_differentiable(item: TokenStream) -> TokenStream {
    ad_compiler::derive_differentiable(item.into()).into()
}
