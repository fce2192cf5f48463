//! What an [`Op::Call`](super::Op::Call) calls.

use std::rc::Rc;

use proc_macro2::{Ident, TokenStream};

use super::Var;
use crate::generics::Callable;
use crate::pipeline::Bodies;

/// The call's values are its arguments, and then every other variable that the code here mentions.
/// Each of those has a passive twin.
#[derive(Clone)]
pub(crate) struct Callee {
    pub(crate) target: Target,
    /// The call's arguments as they were when it was made, which the code here names.
    pub(crate) mentions: Vec<Var>,
    pub(crate) arguments: Vec<Argument>,
    /// Its pullback gives an adjoint for these of the twins.
    pub(crate) pulled: std::ops::Range<usize>,
}

#[derive(Clone)]
pub(crate) enum Target {
    Free(syn::Path),
    /// `Type::function`. The witnesses are those of the twins that the arguments came with.
    Associated {
        path: syn::ExprPath,
        is_of_trait: bool,
        witnesses: TokenStream,
    },
    /// The first twin is the receiver's.
    Method {
        name: Ident,
        turbofish: Option<syn::AngleBracketedGenericArguments>,
        stand_in_generics: TokenStream,
        gates: Var,
        receiver: Receiver,
    },
    /// The name of its trait, and the user's own expression. With a place, it assigns to that.
    Operator {
        name: &'static str,
        plain: TokenStream,
        place: Option<TokenStream>,
    },
    /// A function of the type that it returns, and the user's own expression.
    OfResult {
        name: &'static str,
        plain: TokenStream,
    },
    /// A library's function: the runtime's gate for its rule, and the user's own call.
    Ruled {
        gate: TokenStream,
        plain: TokenStream,
    },
    /// A closure in this place, which is a sweep. The first twin is that of its captures.
    Closure(TokenStream),
    /// Nothing: the result is the first argument, a closure, and the first twin.
    Identity,
}

/// The place that a method is called on, and the ways to pass it that rustc may be shown.
#[derive(Clone)]
pub(crate) struct Receiver {
    pub(crate) tokens: TokenStream,
    pub(crate) root: Option<Var>,
    pub(crate) may_change: bool,
    pub(crate) may_move: bool,
}

#[derive(Clone)]
pub(crate) enum Argument {
    /// Its code.
    Value(TokenStream),
    /// A closure, as a sweep.
    Closure(Rc<Lambda>),
    /// The code for a closure that is already a sweep: a parameter, or what a call returned.
    Swept(TokenStream),
}

impl Argument {
    pub(crate) fn is_sweep(&self) -> bool {
        !matches!(self, Self::Value(_))
    }
}

/// A closure that has been differentiated as a function of its captures and its parameters.
pub(crate) struct Lambda {
    pub(crate) function: syn::ItemFn,
    pub(crate) bodies: Bodies,
    /// Any `&` or `&mut` before it.
    pub(crate) prefix: TokenStream,
    pub(crate) is_move: bool,
    /// The code for each capture, and whether it has a twin.
    pub(crate) captures: Vec<(TokenStream, bool)>,
    /// The witness of the type of the captures' twins, if any has one.
    pub(crate) witness: Option<Var>,
    /// The written types of its parameters.
    pub(crate) written: Vec<Option<syn::Type>>,
    /// Its whole type, where no callee's bound will give it.
    pub(crate) callable: Option<Callable>,
}

impl Callee {
    pub(crate) fn is_operator(&self) -> bool {
        matches!(self.target, Target::Operator { .. })
    }
}
