//! A reverse that owns what it needs, where the tape holds only what can be copied.
#![allow(unsafe_code)]

use crate::context::{Context, Erased, erase};

/// Keeps `reverse` until its turn comes, or until the call ends if it never does.
pub fn later<M, Seed, Adjoints, Reverse>(cx: &mut Context<M>, reverse: Reverse) -> Erased<M, Seed, Adjoints>
where
    Reverse: FnOnce(&mut Context<M>, Seed) -> Adjoints + Send + 'static,
{
    let mut kept = vec![Some(reverse)];
    let place = kept.as_mut_ptr();
    cx.store.kept.push(Box::new(kept));
    erase(cx, move |cx: &mut Context<M>, seed| {
        // SAFETY: a store outlives its reverse sweep, and only this pullback has the address.
        let reverse = unsafe { (*place).take() };
        reverse.expect("a pullback runs once")(cx, seed)
    })
}
