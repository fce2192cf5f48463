//! A reverse that owns what it needs, where the tape holds only what can be copied.
#![allow(unsafe_code)]

use crate::context::{Context, Erased, erase};

/// Keeps `reverse` as long as the store. It may run any number of times.
pub fn later<M, Seed, Adjoints, Reverse>(cx: &mut Context<M>, reverse: Reverse) -> Erased<M, Seed, Adjoints>
where
    Reverse: Fn(&mut Context<M>, Seed) -> Adjoints + Send + 'static,
{
    let kept = vec![reverse];
    let place = kept.as_ptr();
    cx.store.kept.push(Box::new(kept));
    // SAFETY: a store outlives its reverse sweeps, which run one at a time, and only this pullback has the address.
    erase(cx, move |cx: &mut Context<M>, seed| unsafe { &*place }(cx, seed))
}
