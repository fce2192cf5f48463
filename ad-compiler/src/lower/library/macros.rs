//! The libraries' macros, written out again as the calls that they stand for.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Macro, Pat, Token};

use crate::declarations::library::{self, Library};
use crate::ir::{Effect, code};
use crate::lower::macros::macro_name;
use crate::lower::{Lowerer, Node, Value};
use crate::ty::Ty;

/// Whether a macro of this name only makes a library's value.
pub(in crate::lower) fn is_macro(name: &str) -> bool {
    library::of_macro(name).is_some() || name == "s" && Library::Ndarray.is_on()
}

/// The expressions between the commas, for each part between the semicolons.
fn rows(invocation: &Macro) -> Option<Vec<Vec<Expr>>> {
    let row = |input: ParseStream| {
        let mut row = vec![input.parse()?];
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() && !input.peek(Token![;]) {
            row.push(input.parse()?);
        }
        Ok(row)
    };
    let all = |input: ParseStream| Punctuated::<_, Token![;]>::parse_terminated_with(input, row);
    Some(all.parse2(invocation.tokens.clone()).ok()?.into_iter().collect())
}

/// `azip!((index i, a in x, &b in y) body)` as a `Zip`.
fn zipped(invocation: &Macro, method: TokenStream) -> Option<Expr> {
    let span = invocation.path.span();
    let parser = |input: ParseStream| {
        let (list, mut patterns, mut producers);
        syn::parenthesized!(list in input);
        (patterns, producers) = (Vec::new(), Vec::<Expr>::new());
        while !list.is_empty() {
            if list.fork().parse::<syn::Ident>().is_ok_and(|word| word == "index") && !list.peek2(Token![in]) {
                list.parse::<syn::Ident>()?;
            }
            patterns.push(Pat::parse_single(&list)?);
            if list.parse::<Option<Token![in]>>()?.is_some() {
                producers.push(list.parse()?);
            }
            list.parse::<Option<Token![,]>>()?;
        }
        Ok((patterns, producers, input.parse::<Expr>()?))
    };
    let (patterns, producers, body) = parser.parse2(invocation.tokens.clone()).ok()?;
    let ((first, rest), start) = (
        producers.split_first()?,
        if patterns.len() > producers.len() { code!(span=> indexed) } else { code!(span=> from) },
    );
    syn::parse2(
        code!(span=> __ad::library::ndarray::Zip::#start(#first) #(.and(#rest))* .#method(|#(#patterns),*| #body)),
    )
    .ok()
}

/// `concatenate![axis, a, b]` or `stack![axis, a, b]` as the function of that name.
fn joined(invocation: &Macro) -> Option<Expr> {
    let (span, function, rows) = (invocation.path.span(), &invocation.path.segments.last()?.ident, rows(invocation)?);
    let (axis, parts) = rows.first()?.split_first()?;
    syn::parse2(code!(span=> __ad::library::ndarray::#function(#axis, &[#(__ad::library::ndarray::ArrayView::from(&(#parts))),*]).unwrap())).ok()
}

/// The number of axes of an `array!`.
fn depth(rows: &[Vec<Expr>]) -> usize {
    std::iter::successors(rows.iter().flatten().next(), |expr| {
        if let Expr::Array(inner) = expr { inner.elems.first() } else { None }
    })
    .count()
}

/// How a literal is made from `all`, the array of its elements.
fn literal(name: &str, rows: &[Vec<Expr>]) -> Option<String> {
    let (height, width) =
        if name.ends_with("matrix") { (rows.len(), rows.first()?.len()) } else { (rows.first()?.len(), 1) };
    let depth = depth(rows);
    let (rule, made) = match name {
        "array" => ("InOrder", format!("ndarray::Array{depth}::from(all.to_vec())")),
        "matrix" | "vector" => ("ByRows", format!("nalgebra::SMatrix::<_, {height}, {width}>::from_row_slice(&all)")),
        "dmatrix" => ("ByRows", format!("nalgebra::DMatrix::from_row_slice({height}, {width}, &all)")),
        "dvector" => ("InOrder", "nalgebra::DVector::from_row_slice(&all)".to_owned()),
        _ => ("InOrder", "nalgebra::Point::from(all)".to_owned()),
    };
    Some(format!("|all| __ad_rule!({rule}, __ad::library::{made}, all)"))
}

impl<'a> Lowerer<'a, '_> {
    /// The type that a library's macro makes.
    pub(in crate::lower) fn macro_result(&self, invocation: &Macro) -> Option<Ty> {
        let name = macro_name(invocation);
        if name != "s" {
            let rank = (name == "array").then(|| rows(invocation)).flatten().map(|rows| depth(&rows));
            return library::of_macro(&name).map(|mut made| {
                made.rank = rank;
                made.ty()
            });
        }
        let tokens: Vec<_> = invocation.tokens.clone().into_iter().collect();
        let is = |token: &TokenTree, wanted| matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted);
        let kept = tokens.split(|token| is(token, ',')).filter(|entry| !entry.is_empty()).map(|entry| {
            let is_index =
                syn::parse2(entry.iter().cloned().collect()).is_ok_and(|index| self.type_of(&index) == Ty::Int);
            let is_range = entry.windows(2).any(|pair| pair.iter().all(|token| is(token, '.')));
            (is_index || is_range).then_some(usize::from(is_range))
        });
        kept.sum::<Option<usize>>().filter(|_| Library::Ndarray.is_on()).map(library::slicing)
    }

    /// Lowers a macro that involves differentiated values, if it is a library's.
    pub(in crate::lower) fn library_macro(&mut self, invocation: &'a Macro) -> Option<Value<'a>> {
        let (name, span) = (macro_name(invocation), invocation.path.span());
        let rewritten = match name.as_str() {
            "s" if Library::Ndarray.is_on() => {
                let slicing = self.read_only(&syn::parse_quote!(#invocation));
                return Some(Value::passive(self.compute(
                    span,
                    Ty::Unknown,
                    Effect::Writes,
                    code!(span=> __ad::library::for_ndarray::slicing(#slicing)),
                )));
            }
            "azip" if Library::Ndarray.is_on() => {
                self.parsed(invocation, || zipped(invocation, code!(span=> for_each)))
            }
            "par_azip" if Library::Ndarray.is_on() => {
                self.parsed(invocation, || zipped(invocation, code!(span=> par_for_each)))
            }
            "concatenate" | "stack" if Library::Ndarray.is_on() => self.parsed(invocation, || joined(invocation)),
            _ => {
                let (made, rows) = (library::Dense::of(&self.macro_result(invocation)?)?, rows(invocation)?);
                let (definition, elements) =
                    (literal(&name, &rows)?, rows.iter().flatten().map(ToTokens::to_token_stream));
                let all = self.parsed(invocation, || syn::parse2(code!(span=> [#(#elements),*])).ok())?;
                let all = self.expr(all);
                let value = self.expand(Node::of(invocation), &definition, vec![all], span);
                return Some(self.with_hint(value, made.holding(Ty::Float).ty(), span));
            }
        };
        Some(self.expr(rewritten?))
    }
}
