//! std's and rayon's functions, each defined once in the Rust that the compiler differentiates.
//!
//! A definition is a closure. It is inlined where the function is called, with the receiver as its
//! first argument: a place for a method of a collection, and an iterator for a method of one.
//! `return` leaves the user's function. An `__item` must be used
//! just once, and in return a tuple bound to it is never built. The `__ad_*!` macros are in `intrinsics.rs`.

mod iterators;
pub(super) mod libraries;
mod scans;

use std::rc::Rc;

use proc_macro2::Span;
use syn::Expr;

use super::scope::Closure;
use super::{Lowerer, Node, Value};
use crate::ir::{generated, respan};
pub(super) use iterators::*;

/// Names, separated by spaces, and their definition. Its parameters tell how many arguments it takes.
type Table = &'static [(&'static str, &'static str)];

const FUNCTIONS: Table = &[
    ("mem::swap", "|a, b| __ad_exchange!(::core::mem::swap(&mut *a, &mut *b), *a, *b)"),
    ("mem::replace", "|place, value| { let mut held = value; ::core::mem::swap(&mut *place, &mut held); held }"),
    ("mem::take", "|place| ::core::mem::replace(place, Default::default())"),
    ("hint::black_box", "|value| value"),
    ("Vec::from", "|values| values.to_vec()"),
    ("Vec::from_iter", "|items| items.into_iter().collect::<Vec<_>>()"),
    ("iter::repeat_with", "|f| (0usize..).map(|_| f())"),
    ("iter::from_fn", "|f| (0usize..).map_while(|_| f())"),
    (
        "iter::successors",
        "|first, f| {
        let mut next = first;
        (0usize..).map_while(|_| next.take().map(|current| { next = f(&current); current }))
    }",
    ),
    ("iter::once", "|value| [value].into_iter()"),
    ("iter::repeat", "|value| (0usize..).map(|_| value.clone())"),
    ("iter::repeat_n", "|value, count| (0usize..count).map(|_| value.clone())"),
    ("iter::zip", "|a, b| a.into_iter().zip(b)"),
];

pub(super) const SLICES: Table = &[
    ("as_slice", "|this| &this[..]"),
    ("as_mut_slice", "|this| &mut this[..]"),
    ("first", "|this| this.get(0)"),
    ("first_mut", "|this| this.get_mut(0)"),
    ("last", "|this| this.get(this.len().wrapping_sub(1))"),
    ("last_mut", "|this| this.get_mut(this.len().wrapping_sub(1))"),
    ("get", "|this, at| if __ad_primal!(this[..].get(at.clone()).is_some()) { Some(&this[at]) } else { None }"),
    ("get_mut", "|this, at| if __ad_primal!(this[..].get(at.clone()).is_some()) { Some(&mut this[at]) } else { None }"),
    ("split_first", "|this| if this.is_empty() { None } else { Some((&this[0], &this[1..])) }"),
    (
        "split_last",
        "|this| if this.is_empty() { None } else { let end = this.len() - 1; Some((&this[end], &this[..end])) }",
    ),
    (
        "split_first_mut",
        "|this| if this.is_empty() { None } else { let (head, rest) = this.split_at_mut(1); Some((&mut head[0], rest)) }",
    ),
    (
        "split_last_mut",
        "|this| if this.is_empty() { None } else { let (rest, tail) = this.split_at_mut(this.len() - 1); Some((&mut tail[0], rest)) }",
    ),
    ("split_at", "|this, mid| (&this[..mid], &this[mid..])"),
    (
        "split_at_mut",
        "|this, mid| {
        let (low, high) = __ad_primal!(this.split_at_mut(mid));
        (__ad_paired!(low, &mut this[..mid]), __ad_paired!(high, &mut this[mid..]))
    }",
    ),
    ("swap", "|this, a: usize, b: usize| __ad_exchange!(this.swap(a, b), this[a], this[b])"),
    ("fill", "|this, value| for element in this[..].iter_mut() { *element = value.clone(); }"),
    ("fill_with", "|this, f| for element in this[..].iter_mut() { *element = f(); }"),
    (
        "copy_from_slice clone_from_slice",
        "|this, source| {
        assert_eq!(this.len(), source.len(), \"the source and the destination have different lengths\");
        for (to, from) in this[..].iter_mut().zip(source[..].iter()) { *to = from.clone(); }
    }",
    ),
    (
        "swap_with_slice",
        "|this, other| {
        assert_eq!(this.len(), other.len(), \"the two slices have different lengths\");
        for (a, b) in this[..].iter_mut().zip(other[..].iter_mut()) { ::core::mem::swap(a, b); }
    }",
    ),
    (
        "copy_within",
        "|this, range, to: usize| { let held = this[range].to_vec(); this[to..to + held.len()].copy_from_slice(&held); }",
    ),
    ("reverse", "|this| { let len = this.len(); for k in 0..len / 2 { this.swap(k, len - 1 - k); } }"),
    ("rotate_left", "|this, mid: usize| { this[..mid].reverse(); this[mid..].reverse(); this.reverse(); }"),
    ("rotate_right", "|this, count: usize| this.rotate_left(this.len() - count)"),
    ("try_into", "|this| {
        let len = __ad::Length::inferred();
        match __ad_primal!(len.check(&this[..])) { Ok(()) => Ok(__ad_array!(len, this.to_vec())), Err(error) => Err(error) }
    }"),
    ("concat", "|this| this.iter().flat_map(|part| part.iter().cloned()).collect::<Vec<_>>()"),
    ("repeat", "|this, times: usize| (0..times).flat_map(|_| this.iter().cloned()).collect::<Vec<_>>()"),
];

const VECS: Table = &[
    (
        "pop",
        "|this| if this.is_empty() { None } else {
        let end = this.len() - 1;
        let last = __ad_paired!(__ad_primal!(this.pop().unwrap()), this[end]);
        this.truncate(end);
        Some(last)
    }",
    ),
    ("clone_from", "|this, source| this = (*source).clone()"),
    (
        "retain_mut",
        "|this, keep| {
        let mut kept = 0;
        for at in 0..this.len() { if keep(&mut this[at]) { this.swap(kept, at); kept += 1; } }
        this.truncate(kept);
    }",
    ),
    (
        "dedup_by",
        "|this, same| {
        let mut kept = this.len().min(1);
        for at in 1..this.len() {
            let (done, rest) = this.split_at_mut(at);
            if !same(&mut rest[0], &mut done[kept - 1]) { this.swap(kept, at); kept += 1; }
        }
        this.truncate(kept);
    }",
    ),
    ("clear", "|this| this.truncate(0)"),
    ("insert", "|this, at: usize, value| { this.push(value); this[at..].rotate_right(1); }"),
    ("remove", "|this, at: usize| { this[at..].rotate_left(1); this.pop().unwrap() }"),
    ("swap_remove", "|this, at: usize| { this.swap(at, this.len() - 1); this.pop().unwrap() }"),
    ("resize", "|this, len: usize, value| this.resize_with(len, || value.clone())"),
    ("resize_with", "|this, len: usize, f| { this.truncate(len); for _ in this.len()..len { this.push(f()); } }"),
    ("extend_from_slice", "|this, source| for value in source[..].iter() { this.push(value.clone()); }"),
    ("append", "|this, other| for value in ::core::mem::take(other) { this.push(value); }"),
    ("split_off", "|this, at: usize| { let tail = this[at..].to_vec(); this.truncate(at); tail }"),
    (
        "drain",
        "|this, range| {
        let (start, len) = __ad_primal!(__ad::drained(&this[..], range));
        this[start..].rotate_left(len);
        this.split_off(this.len() - len).into_iter()
    }",
    ),
    ("retain", "|this, keep| this.retain_mut(|value| keep(&*value))"),
];

const OPTIONALS: Table = &[
    (
        "map",
        "|this, f| __ad_same!(__ad::rejoin, match __ad_same!(__ad::split, this) { Ok(value) => Ok(f(value)), Err(rest) => Err(rest) })",
    ),
    (
        "and_then",
        "|this, f| match __ad_same!(__ad::split, this) { Ok(value) => f(value), Err(rest) => __ad::propagate(rest) }",
    ),
    ("unwrap_or", "|this, other| match __ad_same!(__ad::split, this) { Ok(value) => value, Err(_) => other }"),
    ("unwrap_or_default", "|this| this.unwrap_or(Default::default())"),
    ("map_or", "|this, other, f| match __ad_same!(__ad::split, this) { Ok(value) => f(value), Err(_) => other }"),
    ("is_some_and is_ok_and", "|this, f| this.map_or(false, f)"),
    ("is_none_or", "|this, f| this.map_or(true, f)"),
    ("or", "|this, other| match this { Some(value) => Some(value), None => other }"),
    (
        "filter",
        "|this, keep| match this { Some(value) => if keep(&value) { Some(value) } else { None }, None => None }",
    ),
    ("zip", "|this, other| match (this, other) { (Some(a), Some(b)) => Some((a, b)), _ => None }"),
    ("flatten", "|this| this.and_then(|inner| inner)"),
    ("copied cloned", "|this| this.map(|value| value.clone())"),
    ("as_ref", "|this| match &this { Some(value) => Some(value), None => None }"),
    ("as_deref", "|this| match &this { Some(value) => Some(&**value), None => None }"),
    ("as_deref_mut", "|this| match &mut this { Some(value) => Some(&mut **value), None => None }"),
    ("get_or_insert", "|this, value| { if this.is_none() { this = Some(value); } this.as_mut().unwrap() }"),
    ("get_or_insert_with", "|this, f| { if this.is_none() { this = Some(f()); } this.as_mut().unwrap() }"),
    ("as_mut", "|this| match &mut this { Some(value) => Some(value), None => None }"),
    ("take", "|this| ::core::mem::replace(&mut this, None)"),
    ("replace", "|this, value| ::core::mem::replace(&mut this, Some(value))"),
    ("then", "|this, f| if this { Some(f()) } else { None }"),
    ("then_some", "|this, value| if this { Some(value) } else { None }"),
];

/// `Option` and `Result` differ in whether the fallback takes the error.
pub(super) const FALLBACKS: Table = &[
    ("unwrap_or_else/0", "|this, f| match this { Some(value) => value, None => f() }"),
    ("unwrap_or_else/1", "|this, f| match this { Ok(value) => value, Err(error) => f(error) }"),
    ("or_else/0", "|this, f| match this { Some(value) => Some(value), None => f() }"),
    ("or_else/1", "|this, f| match this { Ok(value) => Ok(value), Err(error) => f(error) }"),
    ("map_or_else/0", "|this, other, f| match this { Some(value) => f(value), None => other() }"),
    ("map_or_else/1", "|this, other, f| match this { Ok(value) => f(value), Err(error) => other(error) }"),
];

const FLOATS: Table = &[("sin_cos", "|this| (this.sin(), this.cos())")];

pub(super) const QUESTION_MARK: &str =
    "|this| match __ad_same!(__ad::split, this) { Ok(value) => value, Err(rest) => return __ad::propagate(rest) }";
pub(super) const ENSURE: &str = "|outcome| if let Err(error) = outcome { return Err(error); }";
pub(super) const BAIL: &str = "|outcome| return Err(outcome.unwrap_err())";
pub(super) const AROUND: &str = "|this, rank: usize| {
    let (low, rest) = this.split_at_mut(rank);
    let (nth, high) = rest.split_at_mut(1);
    (low, &mut nth[0], high)
}";
pub(super) const EXTEND: &str = "|this, items| for __item in items { this.push(__item); }";
pub(super) const VEC_OF_COPIES: &str = "|value, len| (0usize..len).map(|_| value.clone()).collect::<Vec<_>>()";
pub(super) const VEC_OF_ARRAY: &str = "|array| array.into_iter().collect::<Vec<_>>()";

/// Looks `name` up among the definitions of `parameters` parameters.
pub(super) fn find(table: Table, name: &str, parameters: usize) -> Option<&'static str> {
    let takes = |definition: &str| definition.split('|').nth(1).map(|list| list.split(',').count());
    let named = table.iter().filter(|(names, _)| names.split(' ').any(|known| known == name));
    named.map(|&(_, definition)| definition).find(|definition| takes(definition) == Some(parameters))
}

pub(super) fn function(owner: &str, name: &str, arguments: usize) -> Option<&'static str> {
    [FUNCTIONS, scans::SCANS].into_iter().find_map(|table| find(table, &format!("{owner}::{name}"), arguments))
}

pub(super) fn method(name: &str, arguments: usize) -> Option<&'static str> {
    [SLICES, VECS, OPTIONALS, FLOATS].into_iter().find_map(|table| find(table, name, arguments + 1))
}

impl<'a> Lowerer<'a, '_> {
    /// The closure `definition`, for the call at `node`. Errors in it point at the call.
    pub(super) fn definition(&mut self, node: Node, definition: &str, span: Span) -> Value<'a> {
        let arena = self.arena;
        let closure = *self.facts.expansions.entry((node, definition.to_owned())).or_insert_with(|| {
            let tokens = definition.parse().map(|tokens| respan(tokens, generated(span)));
            arena.alloc(tokens.ok().and_then(|tokens| syn::parse2(tokens).ok()).expect("the prelude is valid Rust"))
        });
        match closure {
            Expr::Closure(syntax) => Value::Closure(Rc::new(Closure::new(syntax, Vec::new(), true))),
            _ => Value::Never,
        }
    }

    /// Inlines `definition` for the call at `node`.
    pub(super) fn expand(&mut self, node: Node, definition: &str, arguments: Vec<Value<'a>>, span: Span) -> Value<'a> {
        match self.definition(node, definition, span) {
            Value::Closure(closure) => self.inline(&closure, arguments, false),
            other => other,
        }
    }

    pub(super) fn question_mark(&mut self, node: Node, value: Value<'a>, span: Span) -> Value<'a> {
        self.expand(node, QUESTION_MARK, vec![value], span)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_definition_is_a_closure() {
        for (name, definition) in [FUNCTIONS, SLICES, VECS, OPTIONALS, FALLBACKS, FLOATS, SEQUENTIAL, PARALLEL]
            .into_iter()
            .chain([PARALLEL_ADAPTORS, scans::SCANS])
            .chain(libraries::TABLES)
            .flatten()
        {
            assert!(matches!(syn::parse_str(&definition.replace("REST ", "")), Ok(Expr::Closure(_))), "{name}");
        }
    }
}
