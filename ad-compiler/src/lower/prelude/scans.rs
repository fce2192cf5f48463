//! The functions of `rayon_ad::scan` that take an operator, and the free functions of rayon.
//!
//! `pack` and `scatter_add` are not here: the runtime has their sweeps, which a call finds by name.

pub(super) const SCANS: super::Table = &[
    (
        "__ad::inclusive",
        "|values, op| {
            let values = &values[..];
            if values.is_empty() { Vec::new() } else { __ad::prefixes(values[0].clone(), &values[1..], op) }
        }",
    ),
    (
        "__ad::exclusive",
        "|values, start, op| {
            let values = &values[..];
            if values.is_empty() { Vec::new() } else { __ad::prefixes(start, &values[..values.len() - 1], op) }
        }",
    ),
    // As the runtime's function of this name.
    (
        "__ad::prefixes",
        "|first, rest, op| {
            let size: usize = __ad::Chunks::scan_block(rest.len());
            let all_but_last: usize = rest.len().saturating_sub(1) / size * size;
            let blocks = __ad_parallel!(rest[..all_but_last].par_chunks_exact(size));
            let totals = blocks
                .map(|block| block[1..].iter().cloned().fold(block[0].clone(), |a, b| __ad_combine!(op, a, b)))
                .collect::<Vec<_>>();
            let mut carries = vec![first.clone()];
            for total in totals {
                let carry = op(carries[carries.len() - 1].clone(), total);
                carries.push(carry);
            }
            let blocks = __ad_parallel!(rest.par_chunks(size));
            let placed = blocks.zip(carries).enumerate().map(|(number, __item)| (1 + number * size, __item));
            __ad_segments!(rest.len() + 1, placed, |(block, mut carry)| {
                block.iter().map(|value| { carry = __ad_combine!(op, carry.clone(), value.clone()); carry.clone() })
            }, first)
        }",
    ),
    ("__ad::groups", super::GROUPS),
    ("__ad::passing", super::PASSING),
    ("Vec::from_par_iter", "|items| { let items = __ad_parallel!(items); items.collect::<Vec<_>>() }"),
    ("rayon::scope", "|body| __ad_tasks!(scope)"),
    ("rayon::scope_fifo", "|body| __ad_tasks!(scope_fifo)"),
    ("rayon::in_place_scope", "|body| __ad_tasks!(in_place_scope)"),
    ("rayon::in_place_scope_fifo", "|body| __ad_tasks!(in_place_scope_fifo)"),
    ("rayon::spawn", "|body| __ad_tasks!(spawn)"),
    ("rayon::spawn_fifo", "|body| __ad_tasks!(spawn_fifo)"),
    ("rayon::broadcast", "|body| __ad_tasks!(broadcast)"),
    ("rayon::spawn_broadcast", "|body| __ad_tasks!(spawn_broadcast)"),
    ("rayon::join_context", "|a, b| __ad_tasks!(join_context)"),
];
