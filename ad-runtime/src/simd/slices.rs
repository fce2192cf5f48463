//! What a block kernel reads and writes.

use super::lanes::MAX_LEN;
use crate::scalar::Scalar;

/// Slices of one length for a rule with `A` arguments and `P` partials.
///
/// Kernels take this by reference: copying it from call to call is a large part of a short block's
/// time.
pub(super) struct Slices<'a, F, const A: usize, const P: usize> {
    pub arguments: [&'a [F]; A],
    pub value: &'a mut [F],
    pub partials: [&'a mut [F]; P],
}

impl<'a, F: Scalar, const A: usize, const P: usize> Slices<'a, F, A, P> {
    #[inline]
    #[track_caller]
    pub fn new(arguments: [&'a [F]; A], value: &'a mut [F], partials: [&'a mut [F]; P]) -> Self {
        let len = value.len();
        assert!(
            arguments.iter().all(|argument| argument.len() == len)
                && partials.iter().all(|partial| partial.len() == len),
            "the slices of a block kernel differ in length",
        );
        Self { arguments, value, partials }
    }

    /// Runs `kernel` on the elements after the last multiple of `len`, padded to that length, so
    /// that they go through the same instructions as the others.
    #[inline(never)]
    pub fn pad_rest(&mut self, len: usize, kernel: &dyn Fn(&mut Slices<F, A, P>)) {
        let rest = self.value.len() % len;
        let done = self.value.len() - rest;
        // One is an ordinary argument of every rule, so the padding takes no slow path.
        let mut arguments = [[F::one(); MAX_LEN]; A];
        let (mut value, mut partials) = ([F::ZERO; MAX_LEN], [[F::ZERO; MAX_LEN]; P]);
        for (padded, argument) in arguments.iter_mut().zip(self.arguments) {
            padded[..rest].copy_from_slice(&argument[done..]);
        }
        kernel(&mut Slices {
            arguments: arguments.each_ref().map(|padded| &padded[..len]),
            value: &mut value[..len],
            partials: partials.each_mut().map(|padded| &mut padded[..len]),
        });
        self.value[done..].copy_from_slice(&value[..rest]);
        for (partial, padded) in self.partials.iter_mut().zip(&partials) {
            partial[done..].copy_from_slice(&padded[..rest]);
        }
    }
}
