//! rayon's adaptors and consumers. `__ad_chunks!` gives each chunk's result, in order.
//!
//! Where rayon may give any of several results, these give the one that a sequential iterator would.

use crate::lower::prelude::Table;

/// The adaptors that are made of others.
pub(in crate::lower) const PARALLEL_ADAPTORS: Table = &[
    ("fold", "|this, start, f| __ad_parallel!(__ad_chunks!(this, |chunk| chunk.fold(start(), f)))"),
    ("fold_with", "|this, start, f| this.fold(|| start.clone(), f)"),
    ("try_fold", "|this, start, f| __ad_parallel!(__ad_chunks!(this, |chunk| chunk.try_fold(start(), f)))"),
    ("try_fold_with", "|this, start, f| this.try_fold(|| start.clone(), f)"),
    ("map_with", "|this, start, f| this.map_init(|| start.clone(), f)"),
    ("update", "|this, f| this.map(|mut next| { f(&mut next); next })"),
    (
        "positions",
        "|this, test| this.enumerate().filter_map(|(at, __item)| if test(__item) { Some(at) } else { None })",
    ),
    ("chunks", "|this, size| __ad::groups(this, size, |group| group.collect::<Vec<_>>())"),
    ("fold_chunks", "|this, size, start, f| __ad::groups(this, size, |group| group.fold(start(), f))"),
    ("fold_chunks_with", "|this, size, start, f| this.fold_chunks(size, || start.clone(), f)"),
    (
        "interleave",
        "|this, other| {
            let (own, others): (usize, usize) = (this.len(), other.len());
            let pairs = own.min(others);
            (0..own + others).into_par_iter().map(|k| {
                let at = if k < 2 * pairs { k / 2 } else { k - pairs };
                let is_own = if k < 2 * pairs { k % 2 == 0 } else { own > others };
                if is_own { __ad_item!(this, at) } else { __ad_item!(other, at) }
            })
        }",
    ),
    (
        "interleave_shortest",
        "|this, other| this.take(other.len().saturating_add(1)).interleave(other.take(this.len()))",
    ),
    (
        "intersperse",
        "|this, between| {
            let all = __ad_indexed!(this);
            let len: usize = all.len();
            (0..(2 * len).saturating_sub(1))
                .into_par_iter()
                .map(|k| if k % 2 == 0 { __ad_item!(all, k / 2) } else { (&between).clone() })
        }",
    ),
    ("take_any", "|this, count| { let all = __ad_indexed!(this); all.take(count) }"),
    ("skip_any", "|this, count| { let all = __ad_indexed!(this); all.skip(count) }"),
    ("take_any_while", "|this, test| { let (all, passed) = __ad::passing(this, test); all.take(passed) }"),
    ("skip_any_while", "|this, test| { let (all, passed) = __ad::passing(this, test); all.skip(passed) }"),
    ("while_some", "|this| this.take_any_while(|next| next.is_some()).map(|next| next.unwrap())"),
];

pub(in crate::lower) const PARALLEL: Table = &[
    (
        "reduce",
        "|this, start, f| {
            __ad_chunks!(this, |chunk| chunk.fold(start(), |a, b| __ad_combine!(f, a, b)))
                .into_iter().fold(start(), f)
        }",
    ),
    (
        "reduce_with",
        "|this, f| {
            __ad_chunks!(this, |chunk| chunk.reduce(|a, b| __ad_combine!(f, a, b)))
                .into_iter().filter_map(|part| part).reduce(f)
        }",
    ),
    (
        "try_reduce",
        "|this, start, f| {
            let step = __ad_closure!(|so_far, next| next.and_then(|next| f(so_far, next)));
            __ad_chunks!(this, |chunk| chunk.try_fold(start(), step)).into_iter().try_fold(start(), step)
        }",
    ),
    ("try_reduce_with", "|this, f| this.reduce_with(|a, b| a.and_then(|a| b.and_then(|b| f(a, b))))"),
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
        "find find_first find_any",
        "|this, test| __ad_chunks!(this, |chunk| chunk.find(test)).into_iter().find_map(|found| found)",
    ),
    (
        "find_last",
        "|this, test| __ad_chunks!(this, |chunk| chunk.filter(test).last()).into_iter().rev().find_map(|found| found)",
    ),
    ("find_map_first find_map_any", "|this, f| this.filter_map(f).find_first(|_| true)"),
    ("find_map_last", "|this, f| this.filter_map(f).find_last(|_| true)"),
    ("position position_first position_any", "|this, test| this.positions(test).find_first(|_| true)"),
    ("position_last", "|this, test| this.positions(test).find_last(|_| true)"),
    ("collect_into_vec", "|this, target| *target = this.collect::<Vec<_>>()"),
    ("unzip_into_vecs", "|this, left, right| { let (a, b) = this.unzip(); *left = a; *right = b; }"),
    (
        "try_for_each",
        "|this, f| __ad_chunks!(this, |chunk| chunk.try_for_each(f)).into_iter().try_for_each(|outcome| outcome)",
    ),
    ("try_for_each_init", "|this, start, f| this.map_init(start, f).try_for_each(|outcome| outcome)"),
    ("try_for_each_with", "|this, start, f| this.map_with(start, f).try_for_each(|outcome| outcome)"),
    ("for_each_init", "|this, start, f| this.map_init(start, f).for_each(|_| {})"),
    ("for_each_with", "|this, start, f| this.map_with(start, f).for_each(|_| {})"),
];

/// What the definitions above call as `__ad::..`, each with a stream among its arguments.
pub(in crate::lower) const GROUPS: &str = "|this, size, each| {
    let (len, size): (usize, usize) = (this.len(), __ad::positive(size));
    (0..len.div_ceil(size)).into_par_iter().map(|k| each(__ad_serial!(this.skip(k * size).take(size))))
}";
/// All the items, and how many pass the test before one fails it.
pub(in crate::lower) const PASSING: &str = "|this, test| {
    let all = this.collect::<Vec<_>>();
    let lent = __ad_parallel!(&all);
    let passed: usize = lent.position_first(|next| !test(next)).unwrap_or(all.len());
    (__ad_parallel!(all), passed)
}";

/// `reduce` after `fold`: few items, each of which may be large, so they are merged in two levels.
pub(in crate::lower) const MERGE_FOLDS: &str =
    "|this, start, f| this.fold_chunks(8, start, f).collect::<Vec<_>>().into_iter().fold(start(), f)";
/// Most items lose to a running extreme, and those then cost the adjoint one saved flag.
pub(in crate::lower) const RUNNING_MAX: &str = "|a, b, f| if b < a { a } else { f(a, b) }";
pub(in crate::lower) const RUNNING_MIN: &str = "|a, b, f| if b > a { a } else { f(a, b) }";
pub(in crate::lower) const TASK_STATE: &str =
    "|start, f| { let mut state = start(); __ad_closure!(|__item| f(&mut state, __item)) }";
pub(in crate::lower) const OF_CHUNKS: &str = "|this, each| __ad_chunks!(this, each)";
pub(in crate::lower) const PUSH_ALL_CHUNKS: &str =
    "|this| __ad_concat!(__ad_chunks!(this, |chunk| chunk.collect::<Vec<_>>()))";
pub(in crate::lower) const CONCAT: &str = "|parts| {
    let ranges: Vec<(usize, usize)> = __ad_primal!(__ad::Steps::ranges(&parts, 0));
    let len: usize = ranges.last().map_or(0, |range| range.1);
    let starts = __ad_parallel!(ranges);
    __ad_segments!(len, starts.map(|(start, _)| start).zip(parts), |part| part)
}";
pub(in crate::lower) const PARTITION_CHUNKS: &str = "|this, test, partition| {
    let (yes, no) = __ad_chunks!(this, |chunk| partition(chunk, test)).into_iter().unzip();
    (__ad_concat!(yes), __ad_concat!(no))
}";
/// Its closure gives a pair of `Option`s, in place of an `Either`.
pub(in crate::lower) const PARTITION_MAP: &str = "|this, f| {
    let (left, right) = __ad_chunks!(this, |chunk| {
        let (mut left, mut right) = (Vec::new(), Vec::new());
        for __item in chunk {
            let (a, b) = f(__item);
            if let Some(a) = a { left.push(a); }
            if let Some(b) = b { right.push(b); }
        }
        (left, right)
    }).into_iter().unzip();
    (__ad_concat!(left), __ad_concat!(right))
}";
pub(in crate::lower) const TRY_COLLECT_CHUNKS: &str = "|this| {
    let mut all = this.map(|next| __ad_same!(__ad::split, next)).collect::<Vec<_>>();
    __ad_same!(__ad::rejoin, match __ad_primal!(all.iter().position(::core::result::Result::is_err)) {
        Some(at) => Err(__ad_primal!(all.swap_remove(at).err().unwrap())),
        None => {
            let all = __ad_parallel!(all);
            Ok(all.map(|next| match next { Ok(value) => value, Err(_) => unreachable!() }).collect::<Vec<_>>())
        }
    })
}";
pub(in crate::lower) const DRAIN: &str = "|this, range| {
    let (start, len): (usize, usize) = __ad_primal!(__ad::drained(&this[..], range));
    let leaving = __ad_parallel!(&this[start..start + len]);
    let drained = leaving.cloned().collect::<Vec<_>>();
    for k in start + len..this.len() { this.swap(k - len, k); }
    this.truncate(this.len() - len);
    __ad_parallel!(drained)
}";
/// Each element is read once, so its adjoint can be added in place as if it were borrowed by `&mut`.
pub(in crate::lower) const PERMUTE: &str = "|this, order| if __ad_primal!(__ad::Collector::can_lift(&this[..])) {
    let (slots, order) = (__ad_parallel!(&mut this[..]), __ad_parallel!(order));
    let sorted = order
        .map(|from| {
            let slot = __ad_item!(slots, from);
            __ad_paired!(__ad_primal!(__ad::Collector::lift(&mut *slot)), *slot)
        })
        .collect::<Vec<_>>();
    let slots = __ad_parallel!(&mut this[..]);
    slots.zip(sorted).for_each(|(slot, value)| *slot = value);
} else {
    let swaps: Vec<(usize, usize)> =
        __ad::sorting_swaps(&order, |sorted| sorted.iter_mut().for_each(|(k, from)| *k = **from));
    for (a, b) in swaps { this.swap(a, b); }
}";

/// The functions of `rayon::iter`.
pub(in crate::lower) const PARALLEL_SOURCES: Table = &[
    ("once", "|value| __ad_parallel!([value])"),
    ("repeat", "|value| { let all = __ad_parallel!(0usize..); all.map(|_| (&value).clone()) }"),
    ("repeat_n repeatn", "|value, count| { let all = __ad_parallel!(0usize..count); all.map(|_| (&value).clone()) }"),
];
