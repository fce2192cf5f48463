//! `f::SOURCE`.

use proc_macro2::TokenStream;
use syn::visit_mut::VisitMut;

/// Lays out generated items for reading.
pub(super) fn format(items: &TokenStream) -> String {
    /// Writes the runtime's path as the bodies do.
    struct Abbreviator;

    impl VisitMut for Abbreviator {
        fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
            let before = ty.path.segments.len();
            syn::visit_mut::visit_type_path_mut(self, ty);
            ty.qself.iter_mut().for_each(|qself| qself.position -= before - ty.path.segments.len());
        }

        // A qualified path counts its segments, and only those of types are worth the trouble.
        fn visit_expr_path_mut(&mut self, expr: &mut syn::ExprPath) {
            if expr.qself.is_none() {
                self.visit_path_mut(&mut expr.path);
            }
        }

        fn visit_path_mut(&mut self, path: &mut syn::Path) {
            syn::visit_mut::visit_path_mut(self, path);
            if path.segments.len() > 2 && path.segments[1].ident == "__private" {
                let rest = path.segments.iter().skip(2);
                *path = syn::parse_quote!(__ad #(::#rest)*);
            }
        }
    }

    let Ok(mut file) = syn::parse2(items.clone()) else { return items.to_string() };
    Abbreviator.visit_file_mut(&mut file);
    prettyplease::unparse(&file)
}
