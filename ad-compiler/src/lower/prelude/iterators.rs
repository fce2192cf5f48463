//! What uses up an iterator, sequential or parallel.

mod parallel;

use super::{Table, find};
pub(in crate::lower) use parallel::*;

/// Consumers of sequential iterators.
pub(super) const SEQUENTIAL: Table = &[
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
    ("next_if", "|this, test| if this.peek().is_some_and(test) { this.next() } else { None }"),
    ("next_back", "|this| this.rev().next()"),
    ("nth", "|this, n| this.skip(n).next()"),
    ("find", "|this, test| this.filter(test).next()"),
    ("rfind", "|this, test| this.rev().find(test)"),
    ("rposition", "|this, test| this.enumerate().rev().find_map(|(at, next)| if test(next) { Some(at) } else { None })"),
    ("find_map", "|this, f| this.filter_map(f).next()"),
    ("position", "|this, test| 'found: { for (at, __item) in this.enumerate() { if test(__item) { break 'found Some(at); } } None }"),
    ("any", "|this, test| 'found: { for __item in this { if test(__item) { break 'found true; } } false }"),
    ("all", "|this, test| !this.any(|__item| !test(__item))"),
    ("try_for_each", "|this, f| this.try_fold((), |(), __item| f(__item))"),
    ("try_fold", "|this, start, f| __ad_same!(__ad::rejoin, 'tried: {
        let mut folded = start;
        for __item in this {
            folded = match __ad_same!(__ad::split, f(folded, __item)) { Ok(value) => value, Err(rest) => break 'tried Err(rest) };
        }
        Ok(folded)
    })"),
];

pub(in crate::lower) const PAYLOAD: &str = "|Ok(payload)| payload";
pub(in crate::lower) const SCANNER: &str =
    "|start, f| { let mut state = start; __ad_closure!(|__item| f(&mut state, __item)) }";
pub(in crate::lower) const PARTITION_INTO_VALUES: &str = "|this, test| {
    let (mut yes, mut no) = (Vec::new(), Vec::new());
    for next in this { if test(&next) { yes.extend(Some(next)); } else { no.extend(Some(next)); } }
    (yes, no)
}";
pub(in crate::lower) const PUSH_ALL: &str =
    "|this| { let mut all = Vec::new(); for __item in this { all.push(__item); } all }";
pub(in crate::lower) const PUSH_PAIRS: &str = "|this| {
    let (mut left, mut right) = (Vec::new(), Vec::new());
    for (a, b) in this { left.push(a); right.push(b); }
    (left, right)
}";
pub(in crate::lower) const PARTITION: &str = "|this, test| {
    let (mut yes, mut no) = (Vec::new(), Vec::new());
    for next in this { if test(&next) { yes.push(next); } else { no.push(next); } }
    (yes, no)
}";
pub(in crate::lower) const FLATTEN: &str = "|parts| parts.into_iter().flatten().collect::<Vec<_>>()";
pub(in crate::lower) const TRY_SUM: &str = "|this| {
    let terms = __ad_serial!(this);
    terms.try_fold(-0.0, |mut sum, next| next.map(|term| { sum += term; sum }))
}";
pub(in crate::lower) const TRY_PRODUCT: &str = "|this| {
    let factors = __ad_serial!(this);
    factors.try_fold(1.0, |mut product, next| next.map(|factor| { product *= factor; product }))
}";
pub(in crate::lower) const TRY_COLLECT: &str =
    "|this| this.try_fold(Vec::new(), |mut all, next| next.map(|value| { all.push(value); all }))";
pub(in crate::lower) const APPLY_SWAPS: &str = "|this, swaps| for (a, b) in swaps { this.swap(a, b); }";

pub(in crate::lower) fn consumer(name: &str, arguments: usize, parallel: bool) -> Option<&'static str> {
    let tables: &[Table] = if parallel { &[PARALLEL, PARALLEL_ADAPTORS] } else { &[SEQUENTIAL] };
    tables.iter().find_map(|table| find(table, name, arguments + 1))
}
