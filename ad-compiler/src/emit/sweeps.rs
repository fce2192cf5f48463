//! The hidden functions that hold the differentiated code, for any number of directions `__D`.
//! Each takes the user's arguments and the context, and then a twin for each argument.

use proc_macro2::{Span, TokenStream};
use quote::quote;

use super::body::{Writer, widened};
use super::types::Mode;
use super::{Emitter, Member, call, imports, runtime};
use crate::adjoint::Adjoint;
use crate::generics;
use crate::ir::{Op, Program, Stmt, Var};
use crate::quoting::own_code;
use crate::signature::{Kind, Site};

/// The most pullbacks of other functions that one holds inline.
const MOST_INLINE_CALLS: usize = 8;

/// A sweep's code, and the names that it has for its parameters.
pub(super) struct Written {
    pub(super) values: Vec<TokenStream>,
    pub(super) twins: Vec<TokenStream>,
    pub(super) seed: Option<TokenStream>,
    pub(super) body: TokenStream,
}

/// `seed` is that of a joint adjoint.
pub(super) fn write(mut writer: Writer, program: &Program, seed: Option<Var>) -> Written {
    let span = Span::call_site();
    let values = program.parameters.iter().map(|parameter| writer.spell(parameter.primal, span)).collect();
    let twins = program
        .parameters
        .iter()
        .map(|parameter| parameter.twin.map_or_else(|| quote!(_), |twin| writer.spell(twin, span)))
        .collect();
    let seed = seed.map(|seed| writer.spell(seed, span));
    let stmts = writer.statements(&program.body);
    let results: Vec<_> = program.body.results.iter().map(|&result| writer.spell(result, span)).collect();
    let results = match &results[..] {
        [value, adjoints @ ..] if seed.is_some() => quote!((#value, (#(#adjoints,)*))),
        [value, twin] => quote!((#value, #twin, ())),
        _ => quote!((#(#results),*)),
    };
    let (items, body) = (&program.items, widened(&program.body, quote!(#stmts #results)));
    Written { values, twins, seed, body: quote!(#items #body) }
}

impl Emitter<'_> {
    pub(super) fn sweeps(&self) -> Vec<Member> {
        let mut sweeps = Vec::from(Mode::BOTH.map(|mode| self.sweep(mode)));
        if let Some(Adjoint { program, seed }) = self.bodies.and_then(|bodies| bodies.joint.as_ref()) {
            let (result, adjoints) = (&self.result_type, self.adjoint_types());
            let written = write(Writer::new(program, self.names.clone(), false), program, Some(*seed));
            sweeps.push(self.member(
                "adjoint",
                Mode::Adjoint,
                [quote!((#result, #adjoints)), quote!()],
                Some((Some(program), written)),
            ));
        }
        sweeps
    }

    fn program(&self, mode: Mode) -> Option<&Program> {
        let bodies = self.bodies?;
        if mode == Mode::Tangent { bodies.tangent.as_ref() } else { bodies.split.as_ref().map(|split| &split.program) }
    }

    fn sweep(&self, mode: Mode) -> Member {
        let written = self.program(mode).map(|program| {
            let mut writer = Writer::new(program, self.names.clone(), mode == Mode::Tangent);
            (writer.erases, writer.seed_type) = (self.erases(), self.seed_type());
            (Some(program), write(writer, program, None))
        });
        let written = written.or_else(|| Some((None, self.ruled(mode)?)));
        let (result, twin) = (self.swept_result(mode), self.result_twin(mode));
        let pullbacks = [Some(TokenStream::new()), None]
            .map(|captures| if mode == Mode::Tangent { quote!(()) } else { self.pullback_type(captures) });
        self.member(mode.role(), mode, pullbacks.map(|pullback| quote!((#result, #twin, #pullback))), written)
    }

    /// Whether the pullback is a function pointer, with what it saved on the tape. An unnamed one can be
    /// inlined into its caller's, but cannot be part of its own type, nor mention a type that borrows.
    pub(super) fn erases(&self) -> bool {
        let (signature, program) = (self.signature, self.program(Mode::Adjoint));
        if program.is_none() && self.options.rule.partials.is_none() {
            return true;
        }
        let stmts = program.map_or(&[][..], |program| &program.body.stmts);
        let all = generics::merged(&signature.home.generics, &self.generics);
        let is_float = |param: &syn::TypeParam| signature.types.generic_floats().any(|float| param.ident == float);
        let is_abstract = signature.parameters.iter().any(|parameter| {
            generics::anonymous_parts(parameter.written).0 || matches!(parameter.kind, Kind::Closure(_))
        });
        // Recursion needs a branch or a loop. Through an operator, it needs one in that operator's impl.
        let counts = |stmt: &Stmt| matches!(&stmt.op, Op::Call(callee) if !callee.is_operator() || matches!(signature.home.site, Site::Keyed));
        let may_recurse = stmts.iter().any(|stmt| stmt.regions.iter().any(|region| region.any(&counts)));
        matches!(signature.home.site, Site::Trait(_) | Site::TraitImpl(..))
            || !all.type_params().all(is_float)
            || is_abstract
            || signature.home.own.as_ref().is_some_and(|own| generics::set_lifetimes(&mut own.clone(), "'_", false))
            || may_recurse
            || stmts.iter().filter(|stmt| counts(stmt)).count() > MOST_INLINE_CALLS
    }

    /// `captures` are the type parameters that an unnamed one may mention, besides the function's own.
    pub(super) fn pullback_type(&self, captures: Option<TokenStream>) -> TokenStream {
        let (runtime, mode, seed, adjoints) =
            (runtime(Span::call_site()), Mode::Adjoint, self.seed_type(), self.adjoint_types());
        if self.erases() {
            return own_code!(#runtime::Erased<#mode, #seed, #adjoints>);
        }
        let all = generics::merged(&self.signature.home.generics, &self.generics);
        let own = generics::arguments(&all);
        let captures = captures.map(|others| own_code!(+ use<#(#own,)* #others __D>));
        own_code!(impl ::core::ops::FnOnce(&mut #runtime::Context<#mode>, #seed) -> #adjoints + ::core::marker::Copy #captures)
    }

    /// The bound on the directions. It cannot be met in a mode that was not asked for.
    pub(super) fn directions(&self, mode: Mode) -> TokenStream {
        let runtime = runtime(Span::call_site());
        let missing = match mode {
            Mode::Tangent => (!self.options.tangent).then(|| own_code!(+ #runtime::calls::free::TangentWasRequested)),
            Mode::Adjoint => (!self.options.adjoint).then(|| own_code!(+ #runtime::calls::free::AdjointWasRequested)),
        };
        own_code!(__D: #runtime::Directions #missing)
    }

    /// The arguments of a sweep, or its parameters, in their order.
    pub(super) fn in_order(&self, values: &[TokenStream], context: TokenStream, twins: &[TokenStream]) -> TokenStream {
        if self.stands_alone() {
            quote!(#context, #(#values,)* #(#twins,)*)
        } else {
            quote!(#(#values,)* #context, #(#twins,)*)
        }
    }

    /// `returns` is the result as an impl and as a trait write it.
    fn member(
        &self,
        role: &str,
        mode: Mode,
        returns: [TokenStream; 2],
        written: Option<(Option<&Program>, Written)>,
    ) -> Member {
        let (runtime, unnamed) = (runtime(Span::call_site()), vec![quote!(_); self.parameter_types.len()]);
        let fallbacks = written.as_ref().and_then(|(program, _)| program.map(call::fallbacks));
        let unwritten = || Written {
            values: unnamed.clone(),
            twins: unnamed.clone(),
            seed: None,
            body: own_code!(::core::unreachable!()),
        };
        let Written { values, twins, seed, body } = written.map_or_else(unwritten, |(_, written)| written);

        let (types, generics) = self.swept_signature(mode);
        let (values, receive) = self.declare(&values, &types);
        let twins: Vec<_> = twins.iter().zip(self.twin_types(mode)).map(|(name, ty)| quote!(#name: #ty)).collect();
        let parameters = self.in_order(&values, own_code!(__cx: &mut #runtime::Context<#mode>), &twins);
        let seed = seed.map(|name| (name, self.seed_type())).map(|(name, ty)| quote!(#name: #ty));
        let (name, [declared, _, predicates], directions, imports) =
            (self.hidden(role), Self::generic_lists(&generics), self.directions(mode), imports());
        let [head, declared_head] = returns
            .map(|returns| own_code!(fn #name<#declared #directions>(#parameters #seed) -> #returns where #predicates));
        Member {
            declared_head: Some(declared_head),
            ..Member::new(own_code!(#[doc(hidden)] #[inline]), head, quote!(#imports #fallbacks #receive #body))
        }
    }
}
