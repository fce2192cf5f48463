//! std's and rayon's functions, each defined once in the Rust that the compiler differentiates.
//!
//! A definition is a closure. It is inlined where the function is called, with the receiver as its
//! first argument: a place for a method of a collection, and an iterator for a method of one.
//! `return` leaves the user's function. An `__item` must be used
//! just once, and in return a tuple bound to it is never built. The `__ad_*!` macros are in `intrinsics.rs`.

use std::rc::Rc;

use proc_macro2::Span;
use syn::Expr;

use super::scope::Closure;
use super::{Lowerer, Node, Value};
use crate::ir::{generated, respan};

/// Names, separated by spaces, and their definition. Its parameters tell how many arguments it takes.
type Table = &'static [(&'static str, &'static str)];

const FUNCTIONS: Table = &[
    ("mem::swap", "|a, b| __ad_exchange!(::core::mem::swap(&mut *a, &mut *b), *a, *b)"),
    ("mem::replace", "|place, value| { let mut held = value; ::core::mem::swap(&mut *place, &mut held); held }"),
    ("mem::take", "|place| ::core::mem::replace(place, Default::default())"),
    (
        "array::from_fn",
        "|f| { let len = __ad::Length::inferred(); __ad_array!(len, (0..len.get()).map(f).collect::<Vec<_>>()) }",
    ),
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
    ("rayon::join", "|a, b| (a(), b())"),
];

const SLICES: Table = &[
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

/// Consumers of sequential iterators.
const SEQUENTIAL: Table = &[
    ("for_each", "|this, f| for __item in this { f(__item); }"),
    ("fold", "|this, start, f| { let mut folded = start; for __item in this { folded = f(folded, __item); } folded }"),
    ("rfold", "|this, start, f| this.rev().fold(start, f)"),
    ("reduce", "|this, f| this.fold(None, |so_far, next| match so_far {
        Some(so_far) => { __ad_primal!(__ad::same_type(&so_far, &next)); Some(f(so_far, next)) }
        None => Some(next),
    })"),
    ("min_by", "|this, compare| this.reduce(|a, b| if compare(&a, &b).is_gt() { b } else { a })"),
    ("max_by", "|this, compare| this.reduce(|a, b| if compare(&a, &b).is_gt() { a } else { b })"),
    ("min_by_key", "|this, key| this.map(|next| (key(&next), next)).min_by(|a, b| Ord::cmp(&a.0, &b.0)).map(|(_, best)| best)"),
    ("max_by_key", "|this, key| this.map(|next| (key(&next), next)).max_by(|a, b| Ord::cmp(&a.0, &b.0)).map(|(_, best)| best)"),
    ("count", "|this| { let mut count = 0usize; for _ in this { count += 1; } count }"),
    ("last", "|this| this.fold(None, |_, __item| Some(__item))"),
    ("next", "|this| 'found: { for __item in this { break 'found Some(__item); } None }"),
    ("next_back", "|this| this.rev().next()"),
    ("nth", "|this, n| this.skip(n).next()"),
    ("find", "|this, test| this.filter(test).next()"),
    ("rfind", "|this, test| this.rev().find(test)"),
    ("rposition", "|this, test| this.enumerate().rev().find_map(|(at, next)| if test(next) { Some(at) } else { None })"),
    ("find_map", "|this, f| this.filter_map(f).next()"),
    ("position", "|this, test| 'found: { for (at, __item) in this.enumerate() { if test(__item) { break 'found Some(at); } } None }"),
    ("any", "|this, test| 'found: { for __item in this { if test(__item) { break 'found true; } } false }"),
    ("all", "|this, test| !this.any(|__item| !test(__item))"),
    ("unzip", "|this| { let (mut left, mut right) = (Vec::new(), Vec::new()); for (a, b) in this { left.push(a); right.push(b); } (left, right) }"),
    ("partition", "|this, test| {
        let (mut yes, mut no) = (Vec::new(), Vec::new());
        for next in this { if test(&next) { yes.push(next); } else { no.push(next); } }
        (yes, no)
    }"),
    ("try_for_each", "|this, f| this.try_fold((), |(), __item| f(__item))"),
    ("try_fold", "|this, start, f| __ad_same!(__ad::rejoin, 'tried: {
        let mut folded = start;
        for __item in this {
            folded = match __ad_same!(__ad::split, f(folded, __item)) { Ok(value) => value, Err(rest) => break 'tried Err(rest) };
        }
        Ok(folded)
    })"),
];

/// Consumers of parallel iterators. `__ad_chunks!` gives each chunk's result, in order.
const PARALLEL: Table = &[
    ("fold", "|this, start, f| __ad_chunks!(this, |chunk| chunk.fold(start(), f)).into_par_iter()"),
    ("fold_with", "|this, start, f| this.fold(|| start.clone(), f)"),
    ("reduce", "|this, start, f| __ad_chunks!(this, |chunk| chunk.fold(start(), f)).into_iter().fold(start(), f)"),
    (
        "reduce_with",
        "|this, f| __ad_chunks!(this, |chunk| chunk.reduce(f)).into_iter().filter_map(|part| part).reduce(f)",
    ),
    ("min_by", "|this, compare| this.reduce_with(|a, b| if compare(&a, &b).is_gt() { b } else { a })"),
    ("max_by", "|this, compare| this.reduce_with(|a, b| if compare(&a, &b).is_gt() { a } else { b })"),
    (
        "min_by_key",
        "|this, key| this.map(|next| (key(&next), next)).min_by(|a, b| Ord::cmp(&a.0, &b.0)).map(|(_, best)| best)",
    ),
    (
        "max_by_key",
        "|this, key| this.map(|next| (key(&next), next)).max_by(|a, b| Ord::cmp(&a.0, &b.0)).map(|(_, best)| best)",
    ),
    ("count", "|this| __ad_chunks!(this, |chunk| chunk.count()).into_iter().sum::<usize>()"),
    ("any", "|this, test| __ad_chunks!(this, |chunk| chunk.any(test)).contains(&true)"),
    ("all", "|this, test| !this.any(|__item| !test(__item))"),
    (
        "find_first find_any",
        "|this, test| __ad_chunks!(this, |chunk| chunk.find(test)).into_iter().find_map(|found| found)",
    ),
    ("unzip", "|this| this.collect::<Vec<_>>().into_iter().unzip()"),
    ("partition", "|this, test| this.collect::<Vec<_>>().into_iter().partition(test)"),
    ("collect_into_vec", "|this, target| *target = this.collect::<Vec<_>>()"),
    (
        "try_for_each",
        "|this, f| __ad_chunks!(this, |chunk| chunk.try_for_each(f)).into_iter().try_for_each(|outcome| outcome)",
    ),
    (
        "for_each_init",
        "|this, start, f| { __ad_chunks!(this, |chunk| { let mut state = start(); for __item in chunk { f(&mut state, __item); } }); }",
    ),
    ("for_each_with", "|this, start, f| this.for_each_init(|| start.clone(), f)"),
    (
        "map_init",
        "|this, start, f| __ad_chunks!(this, |chunk| {
        let mut state = start();
        chunk.map(|__item| f(&mut state, __item)).collect::<Vec<_>>()
    }).into_iter().flatten().collect::<Vec<_>>().into_par_iter()",
    ),
    ("map_with", "|this, start, f| this.map_init(|| start.clone(), f)"),
];

pub(super) const QUESTION_MARK: &str =
    "|this| match __ad_same!(__ad::split, this) { Ok(value) => value, Err(rest) => return __ad::propagate(rest) }";
pub(super) const ARRAY_MAP: &str = "|this, f| { let len = __ad_primal!(__ad::Length::of(&this)); __ad_array!(len, this.into_iter().map(f).collect::<Vec<_>>()) }";
pub(super) const PAYLOAD: &str = "|Ok(payload)| payload";
pub(super) const SCANNER: &str = "|start, f| { let mut state = start; __ad_closure!(|__item| f(&mut state, __item)) }";
pub(super) const ENSURE: &str = "|outcome| if let Err(error) = outcome { return Err(error); }";
pub(super) const BAIL: &str = "|outcome| return Err(outcome.unwrap_err())";
pub(super) const PARTITION_INTO_VALUES: &str = "|this, test| {
    let (yes, no) = this.partition(test);
    let (mut left, mut right) = (Vec::new(), Vec::new());
    left.extend(yes);
    right.extend(no);
    (left, right)
}";
pub(super) const EXTEND: &str = "|this, items| for __item in items { this.push(__item); }";
pub(super) const PUSH_ALL: &str = "|this| { let mut all = Vec::new(); for __item in this { all.push(__item); } all }";
pub(super) const PUSH_ALL_CHUNKS: &str =
    "|this| __ad_chunks!(this, |chunk| chunk.collect::<Vec<_>>()).into_iter().flatten().collect::<Vec<_>>()";
pub(super) const PRODUCT_OF_CHUNKS: &str = "|this| __ad_chunks!(this, |chunk| chunk.product()).into_iter().product()";
pub(super) const PRODUCT_OF_FLOAT_CHUNKS: &str = "|this| {
    let parts = __ad_chunks!(this, |chunk| { let mut part = 1.0; for next in chunk { part *= next; } part });
    let mut product = 1.0;
    for part in parts { product *= part; }
    product
}";
pub(super) const TRY_COLLECT: &str =
    "|this| this.try_fold(Vec::new(), |mut all, next| next.map(|value| { all.push(value); all }))";
pub(super) const VEC_OF_COPIES: &str = "|value, len| (0usize..len).map(|_| value.clone()).collect::<Vec<_>>()";
pub(super) const VEC_OF_ARRAY: &str = "|array| array.into_iter().collect::<Vec<_>>()";
pub(super) const APPLY_SWAPS: &str = "|this, swaps| for (a, b) in swaps { this.swap(a, b); }";

/// Looks `name` up among the definitions of `parameters` parameters.
pub(super) fn find(table: Table, name: &str, parameters: usize) -> Option<&'static str> {
    let takes = |definition: &str| definition.split('|').nth(1).map(|list| list.split(',').count());
    let named = table.iter().filter(|(names, _)| names.split(' ').any(|known| known == name));
    named.map(|&(_, definition)| definition).find(|definition| takes(definition) == Some(parameters))
}

pub(super) fn function(owner: &str, name: &str, arguments: usize) -> Option<&'static str> {
    find(FUNCTIONS, &format!("{owner}::{name}"), arguments)
}

pub(super) fn method(name: &str, arguments: usize) -> Option<&'static str> {
    [SLICES, VECS, OPTIONALS, FLOATS].into_iter().find_map(|table| find(table, name, arguments + 1))
}

pub(super) fn consumer(name: &str, arguments: usize, parallel: bool) -> Option<&'static str> {
    find(if parallel { PARALLEL } else { SEQUENTIAL }, name, arguments + 1)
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
            Expr::Closure(syntax) => {
                Value::Closure(Rc::new(Closure { syntax, captured: Vec::new(), is_in_prelude: true }))
            }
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
        for (name, definition) in
            [FUNCTIONS, SLICES, VECS, OPTIONALS, FALLBACKS, FLOATS, SEQUENTIAL, PARALLEL].into_iter().flatten()
        {
            assert!(matches!(syn::parse_str(definition), Ok(Expr::Closure(_))), "{name}");
        }
    }
}
