//! `quote!` for generated code.

/// Code that stands for nothing of the user's in particular. Its local names are hidden from theirs.
macro_rules! own_code {
    ($($tokens:tt)*) => {
        $crate::ir::code!(::proc_macro2::Span::call_site()=> $($tokens)*)
    };
}

pub(crate) use own_code;
