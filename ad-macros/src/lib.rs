//! The procedural macros of `rayon-ad`. Depend on that crate, not on this one.

use proc_macro::TokenStream;

/// Gives a function its tangent, adjoint and vector forms.
#[proc_macro_attribute]
pub fn differentiate(options: TokenStream, item: TokenStream) -> TokenStream {
    ad_compiler::differentiate(options.into(), item.into()).into()
}
