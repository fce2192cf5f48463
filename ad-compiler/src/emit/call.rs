//! How a call reaches the derivative of its callee.

use proc_macro2::{Ident, TokenStream};
use quote::format_ident;

use crate::ir::{Callee, Stmt, Vars, code, generated};

/// The longest argument list that `ad_runtime::fallback` has a stand-in for.
const MOST_FALLBACK_ARGUMENTS: usize = 12;

/// `#[differentiate]` declares a type with the function's name, which `use` then imports in
/// place of the stand-in. The stand-in takes only passive twins, and calls the function itself.
pub(super) fn call(
    Callee(path): &Callee,
    stmt: &Stmt,
    mut args: Vec<TokenStream>,
    vars: &Vars,
    is_tangent: bool,
) -> TokenStream {
    let (span, count) = (stmt.span, stmt.args.len() / 2);

    for (arg, &var) in args.iter_mut().zip(&stmt.args[..count]) {
        // The stand-in would move a `&mut`, where a function with a written signature reborrows it.
        let ty = &vars[var].ty;
        if ty.is_mutable_ref() && !ty.has_floats() {
            *arg = code!(span=> &mut *#arg);
        }
    }
    let (mut owner, values) = (path.clone(), &args[..count]);
    let generics = owner.segments.last_mut().map(|last| std::mem::take(&mut last.arguments));
    let form = Ident::new(if is_tangent { "__tangent" } else { "__forward" }, generated(span));
    match generics {
        Some(syn::PathArguments::AngleBracketed(generics)) => {
            let generics = generics.args.iter().filter(|generic| !matches!(generic, syn::GenericArgument::Lifetime(_)));
            code!(span=> #owner::#form::<#(#generics,)* _>(__cx, #(#args),*))
        }
        _ if count > MOST_FALLBACK_ARGUMENTS => code!(span=> #owner::#form(__cx, #(#args),*)),
        _ => {
            let stand_in = format_ident!("Takes{count}", span = generated(span));
            code!(span=> {
                use __ad::fallback::#stand_in as __callee;
                {
                    use #owner as __callee;
                    let __function = #path;
                    if __callee::__is(&__function) { __callee::#form(__cx, #(#args),*) } else { __callee::__KIND.#form(__function(#(#values),*)) }
                }
            })
        }
    }
}
