//! Variables, and what is known about each.

use std::collections::HashMap;
use std::ops::{Index, IndexMut};

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};

use crate::ty::Ty;

const PLACEHOLDER: &str = "__ad_var";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Var(usize);

impl Var {
    /// The variable that an identifier in a [`Template`](super::Template) stands for.
    pub(crate) fn behind(ident: &Ident) -> Option<Self> {
        ident.to_string().strip_prefix(PLACEHOLDER)?.trim_end_matches('_').parse().ok().map(Self)
    }

    /// A hole for the variable where the user mentions it.
    pub(crate) fn placeholder(self, span: Span) -> Ident {
        Ident::new(&format!("{PLACEHOLDER}{}_", self.0), span)
    }

    /// Whether the hole came from [`Self::placeholder`], and so has a span of the user's.
    pub(crate) fn is_placed(hole: &Ident) -> bool {
        hole.to_string().ends_with('_')
    }
}

impl ToTokens for Var {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        Ident::new(&format!("{PLACEHOLDER}{}", self.0), Span::call_site()).to_tokens(tokens);
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Role {
    /// One of the user's values.
    Value,
    /// A constant, which is written out wherever it is used.
    Literal(TokenStream),
    Twin,
    Adjoint,
    /// Something of the runtime's that is `Copy` and borrows nothing.
    Helper,
}

#[derive(Clone, Debug)]
pub(crate) struct VarInfo {
    /// The user's name for it, or for the value that it is the twin or adjoint of.
    pub(crate) name: String,
    pub(crate) role: Role,
    /// For a twin or an adjoint, the type of the value.
    pub(crate) ty: Ty,
    pub(crate) mutable: bool,
    /// Whether it still lacks a name of the user's.
    pub(crate) temporary: bool,
    pub(crate) annotation: Option<TokenStream>,
    /// The user's own hygiene, where it is bound by a pattern that only their edition of Rust may allow.
    pub(crate) hygiene: Option<Span>,
    /// Whether it is a task's twin of an array that other tasks may add to anywhere.
    pub(crate) is_scattered: bool,
    /// Whether it is the address of the cell of a variable that is declared inside a loop.
    pub(crate) is_slot: bool,
    /// Whether it is an address in a cell that each sweep has a copy of.
    pub(crate) is_local: bool,
    /// Whether it is a buffer, or a window of values, with an element for each lane of a block.
    pub(crate) is_lane_array: bool,
    /// Whether it is the tangent of a partial derivative, and so the factor of a second-order term.
    pub(crate) is_change: bool,
    /// Whether it is a tangent, or leads to some, in an adjoint that is in planes. It has no reverse.
    pub(crate) is_tangent: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Vars {
    infos: Vec<VarInfo>,
    literals: HashMap<String, Var>,
    /// How often each name has been given out.
    names: HashMap<String, usize>,
}

impl Vars {
    pub(crate) fn len(&self) -> usize {
        self.infos.len()
    }

    fn push(&mut self, name: String, role: Role, ty: Ty) -> Var {
        self.infos.push(VarInfo {
            name,
            role,
            ty,
            mutable: false,
            temporary: false,
            annotation: None,
            hygiene: None,
            is_scattered: false,
            is_slot: false,
            is_local: false,
            is_lane_array: false,
            is_change: false,
            is_tangent: false,
        });
        Var(self.infos.len() - 1)
    }

    fn numbered(&mut self, name: &str) -> String {
        let count = self.names.entry(name.to_owned()).or_default();
        *count += 1;
        if *count == 1 { name.to_owned() } else { format!("{name}_{count}") }
    }

    /// Its name without the number that tells it from others of that name.
    pub(crate) fn written_name(&self, var: Var) -> &str {
        let name = self[var].name.as_str();
        let is_numbered = |&(stem, number): &(&str, &str)| {
            !self.names.contains_key(name) && self.names.contains_key(stem) && number.parse::<usize>().is_ok()
        };
        name.rsplit_once('_').filter(is_numbered).map_or(name, |(stem, _)| stem)
    }

    pub(crate) fn named(&mut self, name: &str, role: Role, ty: Ty) -> Var {
        let name = self.numbered(name);
        self.push(name, role, ty)
    }

    pub(crate) fn rename(&mut self, var: Var, name: &str) {
        self[var].name = self.numbered(name);
        self[var].temporary = false;
    }

    pub(crate) fn temporary(&mut self, name: &str, ty: Ty) -> Var {
        let var = self.named(name, Role::Value, ty);
        self[var].temporary = true;
        var
    }

    pub(crate) fn lane_array(&mut self, name: &str, ty: Ty) -> Var {
        let var = self.named(name, Role::Value, ty);
        self[var].is_lane_array = true;
        var
    }

    pub(crate) fn index(&mut self, name: &str) -> Var {
        self.named(name, Role::Value, Ty::Int)
    }

    pub(crate) fn helper(&mut self, name: &str) -> Var {
        self.named(name, Role::Helper, Ty::Other)
    }

    /// A variable with the name and the type of `other`.
    pub(crate) fn like(&mut self, other: Var, role: Role) -> Var {
        let var = self.push(self[other].name.clone(), role, self[other].ty.clone());
        self[var].temporary = self[other].temporary;
        var
    }

    /// Another variable that is the same in every way.
    pub(crate) fn duplicate(&mut self, other: Var) -> Var {
        self.infos.push(self[other].clone());
        Var(self.infos.len() - 1)
    }

    /// Its value, if it is an integer literal of moderate size.
    pub(crate) fn integer(&self, var: Var) -> Option<i64> {
        let Role::Literal(tokens) = &self[var].role else { return None };
        syn::parse_str::<syn::LitInt>(&tokens.to_string().replace(['(', ')', ' '], ""))
            .ok()?
            .base10_parse::<i32>()
            .ok()
            .map(i64::from)
    }

    pub(crate) fn mutable(&mut self, var: Var) -> Var {
        self[var].mutable = true;
        var
    }

    pub(crate) fn literal(&mut self, tokens: TokenStream, ty: Ty) -> Var {
        let text = tokens.to_string();
        if let Some(&var) = self.literals.get(&text) {
            return var;
        }
        let var = self.push("constant".to_owned(), Role::Literal(tokens), ty);
        self.literals.insert(text, var);
        var
    }

    pub(crate) fn count(&mut self, value: usize) -> Var {
        self.literal(quote!(#value), Ty::Int)
    }

    pub(crate) fn boolean(&mut self, value: bool) -> Var {
        self.literal(quote!(#value), Ty::Bool)
    }

    /// The twin of any passive value.
    pub(crate) fn passive(&mut self) -> Var {
        self.literal(quote!(__ad::Passive), Ty::Other)
    }

    pub(crate) fn is_literal(&self, var: Var) -> bool {
        matches!(self[var].role, Role::Literal(_))
    }

    pub(crate) fn is_twin(&self, var: Var) -> bool {
        matches!(self[var].role, Role::Twin)
    }

    /// Whether it is the twin or the adjoint of a float.
    pub(crate) fn is_derivative(&self, var: Var) -> bool {
        matches!(self[var].role, Role::Twin | Role::Adjoint) && self[var].ty == Ty::Float
    }

    /// Whether code that is handed it cannot change it, nor anything differentiated through it.
    pub(crate) fn is_read_only(&self, var: Var) -> bool {
        let info = &self[var];
        !info.mutable
            && (!matches!(info.role, Role::Value)
                || info.ty.is_flat()
                || matches!(info.ty, Ty::Ref { mutable: false, .. }))
    }

    /// Whether a copy of it can outlive the user's borrows.
    pub(crate) fn can_be_saved(&self, var: Var) -> bool {
        let info = &self[var];
        !matches!(info.role, Role::Value) || info.ty.is_number() || info.ty == Ty::Bool
    }
}

impl Index<Var> for Vars {
    type Output = VarInfo;

    fn index(&self, var: Var) -> &VarInfo {
        &self.infos[var.0]
    }
}

impl IndexMut<Var> for Vars {
    fn index_mut(&mut self, var: Var) -> &mut VarInfo {
        &mut self.infos[var.0]
    }
}
