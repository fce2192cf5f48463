//! The hidden functions that hold the differentiated code, for any number of directions `__D`.
//! Each takes the user's arguments and the context, and then a twin for each argument.

use proc_macro2::{Span, TokenStream};
use quote::quote;

use super::body::{Writer, widened};
use super::types::Mode;
use super::{Emitter, Member, call, imports, runtime};
use crate::adjoint::Adjoint;
use crate::generics::{self, Yielding};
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
    Written { values, twins, seed, body: widened(&program.body, quote!(#stmts #results)) }
}

impl Emitter<'_> {
    pub(super) fn sweeps(&self) -> Vec<Member> {
        let mut sweeps = Vec::from(Mode::BOTH.map(|mode| self.sweep(mode)));
        let joints =
            self.bodies.into_iter().flat_map(|bodies| [("adjoint", &bodies.joint), ("hessian", &bodies.second_joint)]);
        for (role, joint) in joints {
            let Some(Adjoint { program, seed }) = joint else { continue };
            let (result, own) = (&self.result_type, self.adjoint_list());
            let planes = own.iter().chain(&own).cloned().chain(std::iter::repeat(quote!(())));
            let each = planes.take(program.parameters.len());
            let adjoints = quote!((#(#each,)*));
            let mut writer = Writer::new(program, self.names.clone(), false);
            writer.is_second = role == "hessian";
            let written = write(writer, program, Some(*seed));
            sweeps.push(self.member(
                role,
                Mode::Adjoint,
                [quote!((#result, #adjoints)), quote!()],
                Some((Some(program), written)),
            ));
        }
        sweeps.extend(self.joint_of_trait());
        sweeps
    }

    /// A trait's forms ask each `impl` whether it has a joint adjoint. By default it has none.
    fn joint_of_trait(&self) -> Vec<Member> {
        let (name, hidden) = (self.hidden("is_joint"), own_code!(#[doc(hidden)] #[inline(always)]));
        let answer = |is_joint: bool| {
            Member::new(hidden, own_code!(fn #name() -> bool where Self: ::core::marker::Sized), quote!(#is_joint))
        };
        match self.signature.home.site {
            Site::Trait(_) if !self.has_opaque_result() => {
                let (result, adjoints, unnamed) =
                    (&self.result_type, self.adjoint_types(), vec![quote!(_); self.parameter_types.len()]);
                let body = own_code!(::core::unreachable!());
                let written = Written { values: unnamed.clone(), twins: unnamed, seed: Some(quote!(_)), body };
                let returns = [quote!((#result, #adjoints)), quote!()];
                vec![answer(false), self.member("adjoint", Mode::Adjoint, returns, Some((None, written)))]
            }
            Site::TraitImpl(..) if self.bodies.is_some_and(|bodies| bodies.joint.is_some()) => vec![answer(true)],
            _ => Vec::new(),
        }
    }

    fn program(&self, mode: Mode) -> Option<&Program> {
        self.bodies?.program(mode == Mode::Tangent, false)
    }

    /// The code of the sweep that callers run, in one order.
    fn written(&self, mode: Mode, is_second: bool) -> Option<Written> {
        let program = self.bodies?.program(mode == Mode::Tangent, is_second)?;
        let mut writer = Writer::new(program, self.names.clone(), mode == Mode::Tangent);
        (writer.erases, writer.is_second, writer.seed_type) = (self.erases(), is_second, self.seed_type());
        Some(write(writer, program, None))
    }

    /// A forward sweep that has a body for each order, so that first derivatives pay nothing for `hessian`.
    fn by_order(&self) -> Option<Written> {
        let second = self.written(Mode::Adjoint, true)?;
        // Two bodies would return two types. The second-order one is right in any directions.
        if self.has_opaque_result() {
            return Some(second);
        }
        let (mode, seed) = (Mode::Adjoint, self.seed_type());
        let (first_body, second_body) = (self.written(mode, false)?.body, &second.body);
        let choose = |first, second| own_code!(if const { __ad::is_second::<__D>() } { #second } else { #first });
        let body = if self.erases() {
            choose(first_body, second_body.clone())
        } else {
            let results = choose(
                own_code!(__ad::second::of_first::<__D, _, _, _, _>({ #first_body })),
                own_code!(__ad::second::of_second::<__D, _, _, _, _>({ #second_body })),
            );
            own_code!(
                let (__value, __twin, __back) = #results;
                (__value, __twin, __ad::once(#[inline(always)] move |__cx: &mut __ad::Context<#mode>, __seed: #seed| __ad::pull(__cx, __back, __seed)))
            )
        };
        Some(Written { body, ..second })
    }

    fn sweep(&self, mode: Mode) -> Member {
        let written =
            if mode == Mode::Adjoint && self.options.hessian { self.by_order() } else { self.written(mode, false) };
        let written = written.map(|written| (self.program(mode), written));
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

    /// The bound on the directions. It cannot be met in a mode or an order that was not asked for.
    pub(super) fn directions(&self, mode: Mode) -> TokenStream {
        let runtime = runtime(Span::call_site());
        let missing = match mode {
            Mode::Tangent => (!self.options.tangent).then(|| own_code!(+ #runtime::calls::free::TangentWasRequested)),
            Mode::Adjoint => (!self.options.adjoint).then(|| own_code!(+ #runtime::calls::free::AdjointWasRequested)),
        };
        let order = self.order(mode);
        own_code!(__D: #order #missing)
    }

    /// The trait of the directions that a sweep can serve.
    pub(super) fn order(&self, mode: Mode) -> TokenStream {
        let runtime = runtime(Span::call_site());
        let is_first = mode == Mode::Adjoint && self.options.adjoint && !self.options.hessian;
        match self.options.rule.flat {
            _ if !is_first => own_code!(#runtime::Directions),
            Some(_) => own_code!(#runtime::custom::FlatOrder),
            None => own_code!(#runtime::FirstOrder),
        }
    }

    /// The arguments of a sweep, or its parameters, in their order.
    pub(super) fn in_order(&self, values: &[TokenStream], context: TokenStream, twins: &[TokenStream]) -> TokenStream {
        if self.stands_alone() {
            quote!(#context, #(#values,)* #(#twins,)*)
        } else {
            quote!(#(#values,)* #context, #(#twins,)*)
        }
    }

    /// The body of a sweep that never runs. A result that is known only by its traits still needs a type.
    fn unwritten(&self, mode: Mode) -> TokenStream {
        let value = match &self.signature.result_kind {
            Kind::Data => return own_code!(::core::unreachable!()),
            Kind::Closure(callable) => {
                let (inputs, output) = mode.swept(callable);
                own_code!(__ad::calls::never::<fn(#(#inputs),*) -> #output>())
            }
            Kind::Iterator(Yielding { is_parallel: true, .. }) => {
                own_code!(__ad::IntoParallelIterator::into_par_iter(::std::vec::Vec::new()))
            }
            Kind::Iterator(_) => own_code!(::core::iter::empty()),
        };
        own_code!((#value, __ad::calls::never(), __ad::calls::never()))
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
        let program = written.as_ref().and_then(|&(program, _)| program);
        let (fallbacks, items) = (program.map(call::fallbacks), program.map(|program| &program.items));
        let unwritten =
            || Written { values: unnamed.clone(), twins: unnamed.clone(), seed: None, body: self.unwritten(mode) };
        let Written { values, twins, seed, body } = written.map_or_else(unwritten, |(_, written)| written);

        let (types, generics) = self.swept_signature(mode);
        let (values, receive) = self.declare(&values[..types.len()], &types);
        // Only an adjoint that is in planes has more twins than values.
        let planes = [mode, mode, Mode::Tangent].into_iter().flat_map(|mode| self.twin_types(mode));
        let twins: Vec<_> = twins.iter().zip(planes).map(|(name, ty)| quote!(#name: #ty)).collect();
        let parameters = self.in_order(&values, own_code!(__cx: &mut #runtime::Context<#mode>), &twins);
        let seed = seed.map(|name| (name, self.seed_type())).map(|(name, ty)| quote!(#name: #ty));
        let (name, [declared, _, predicates], directions, imports) =
            (self.hidden(role), Self::generic_lists(&generics), self.directions(mode), imports());
        let [head, declared_head] = returns
            .map(|returns| own_code!(fn #name<#declared #directions>(#parameters #seed) -> #returns where #predicates));
        Member {
            declared_head: Some(declared_head),
            ..Member::new(own_code!(#[doc(hidden)] #[inline]), head, quote!(#imports #fallbacks #items #receive #body))
        }
    }
}
