//! What uses up an iterator, sequential or parallel.

use super::{Table, find};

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
pub(super) const PARALLEL: Table = &[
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

pub(in crate::lower) const PAYLOAD: &str = "|Ok(payload)| payload";
pub(in crate::lower) const SCANNER: &str =
    "|start, f| { let mut state = start; __ad_closure!(|__item| f(&mut state, __item)) }";
pub(in crate::lower) const PARTITION_INTO_VALUES: &str = "|this, test| {
    let (yes, no) = this.partition(test);
    let (mut left, mut right) = (Vec::new(), Vec::new());
    left.extend(yes);
    right.extend(no);
    (left, right)
}";
pub(in crate::lower) const PUSH_ALL: &str =
    "|this| { let mut all = Vec::new(); for __item in this { all.push(__item); } all }";
pub(in crate::lower) const PUSH_ALL_CHUNKS: &str =
    "|this| __ad_chunks!(this, |chunk| chunk.collect::<Vec<_>>()).into_iter().flatten().collect::<Vec<_>>()";
pub(in crate::lower) const PRODUCT_OF_CHUNKS: &str =
    "|this| __ad_chunks!(this, |chunk| chunk.product()).into_iter().product()";
pub(in crate::lower) const PRODUCT_OF_FLOAT_CHUNKS: &str = "|this| {
    let parts = __ad_chunks!(this, |chunk| { let mut part = 1.0; for next in chunk { part *= next; } part });
    let mut product = 1.0;
    for part in parts { product *= part; }
    product
}";
pub(in crate::lower) const TRY_COLLECT: &str =
    "|this| this.try_fold(Vec::new(), |mut all, next| next.map(|value| { all.push(value); all }))";
pub(in crate::lower) const APPLY_SWAPS: &str = "|this, swaps| for (a, b) in swaps { this.swap(a, b); }";

pub(in crate::lower) fn consumer(name: &str, arguments: usize, parallel: bool) -> Option<&'static str> {
    find(if parallel { PARALLEL } else { SEQUENTIAL }, name, arguments + 1)
}
