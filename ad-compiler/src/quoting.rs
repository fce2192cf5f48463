//! Helpers for making code, and for going through it.

use proc_macro2::{Group, TokenStream, TokenTree};
use syn::PatIdent;
use syn::visit::Visit;

/// Code that stands for nothing of the user's in particular. Its local names are hidden from theirs.
macro_rules! own_code {
    ($($tokens:tt)*) => {
        $crate::ir::code!(::proc_macro2::Span::call_site()=> $($tokens)*)
    };
}

pub(crate) use own_code;

/// The group with other contents.
pub(crate) fn regrouped(group: &Group, tokens: TokenStream) -> TokenTree {
    let mut copy = Group::new(group.delimiter(), tokens);
    copy.set_span(group.span());
    copy.into()
}

/// The names in the patterns of whatever `visit` shows to its finder.
pub(crate) fn bindings<'s>(visit: impl FnOnce(&mut dyn Visit<'s>)) -> Vec<&'s PatIdent> {
    struct Finder<'s>(Vec<&'s PatIdent>);

    impl<'s> Visit<'s> for Finder<'s> {
        fn visit_pat_ident(&mut self, pattern: &'s PatIdent) {
            self.0.push(pattern);
            syn::visit::visit_pat_ident(self, pattern);
        }
    }

    let mut finder = Finder(Vec::new());
    visit(&mut finder);
    finder.0
}
