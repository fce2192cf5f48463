//! Communication that annotated functions can differentiate, and all of the `mpi` crate beside it.
//!
//! Every rank of the communicator makes each call but [`send_receive()`], in the same order and in the same form. A
//! buffer is a float, an array, a slice or a `Vec` of floats, or of arrays of floats. Ranks that do not match end the
//! job with a message, and so does a panic that one of them does not catch.

use ad_macros::differentiate;
use ad_runtime::custom::rule::{Element, Floats, Sweep};
pub use ad_runtime::mpi::binding::*;
use ad_runtime::mpi::{Call, Extreme};
pub use ad_runtime::mpi::{Ranks, SharedCommunicator, barrier, initialize};
use ad_runtime::twin::GenericFloat;

/// Defines a function that is one `Call` from an `input` to an `output`, with its two rules.
macro_rules! linear {
    ($(
        $(#[$doc:meta])*
        fn $name:ident / $tangent:ident / $adjoint:ident [$($generics:tt)*] (
            $comm:ident $(, $root:ident)?; $input:ident: &$Input:ty $(, $to:ident)?; $output:ident: &mut $Output:ty $(, $from:ident)?
        ): $F:ty = $call:expr;
    )*) => {$(
        $(#[$doc])*
        #[differentiate(tangent = $tangent, adjoint = $adjoint, flat, effects, passive($comm $(, $root)? $(, $to)? $(, $from)?))]
        pub fn $name<C: Ranks + ?Sized, $($generics)*>(
            $comm: &C, $($root: Rank,)? $input: &$Input, $($to: Option<Rank>,)? $output: &mut $Output, $($from: Option<Rank>)?
        ) {
            $call.run($comm, $input.floats(), $output.floats_mut());
        }

        #[allow(clippy::too_many_arguments)]
        fn $tangent<C: Ranks + ?Sized, $($generics)*>(
            sweep: &Sweep, $comm: &C, $($root: Rank,)?
            $input: &$Input, input_d: &[$F], $($to: Option<Rank>,)?
            $output: &mut $Output, output_d: &mut [$F], $($from: Option<Rank>)?
        ) {
            $call.tangent(sweep, $comm, [$input.floats(), input_d], [$output.floats_mut(), output_d]);
        }

        fn $adjoint<C: Ranks + ?Sized, $($generics)*>(
            sweep: &Sweep, $comm: &C, $($root: Rank,)?
            $input: &$Input, $($to: Option<Rank>,)? $output: &mut $Output, $($from: Option<Rank>)?
        ) -> ((), impl Fn(&mut [$F], &mut [$F]) + Send + 'static) {
            let transpose = $call.forward(sweep, $comm, $input.floats(), $output.floats_mut());
            ((), move |input_b, output_b| transpose.run(input_b, output_b))
        }
    )*};
}

linear! {
    /// Cuts the root's `whole` into consecutive parts, and gives each rank its own, in the order of the ranks.
    ///
    /// The length of each rank's `part` says how much it gets, and they must add up to that of the whole. On the other
    /// ranks `whole` is ignored, and may be `&[]`.
    fn scatter / scatter_tangent / scatter_adjoint [T: Element] (comm, root; whole: &[T]; part: &mut [T]): T::Float
        = Call::Scatter { root };

    /// Joins each rank's `part`, in the order of the ranks, in the root's `whole`.
    ///
    /// The parts may have any lengths that add up to that of the whole. On the other ranks `whole` is left as it is.
    fn gather / gather_tangent / gather_adjoint [T: Element] (comm, root; part: &[T]; whole: &mut [T]): T::Float
        = Call::Gather { root };

    /// [`gather()`], with every rank as a root.
    fn all_gather / all_gather_tangent / all_gather_adjoint [T: Element] (comm; part: &[T]; whole: &mut [T]): T::Float
        = Call::AllGather;

    /// Adds up the ranks' `terms`, float by float, in the root's `sums`. On the other ranks `sums` is left as it is.
    fn reduce_sum / reduce_sum_tangent / reduce_sum_adjoint [A: Floats + ?Sized, B: Floats<Float = A::Float> + ?Sized]
        (comm, root; terms: &A; sums: &mut B): A::Float = Call::ReduceSum { root };

    /// [`reduce_sum()`], with every rank as a root.
    fn all_reduce_sum / all_reduce_sum_tangent / all_reduce_sum_adjoint
        [A: Floats + ?Sized, B: Floats<Float = A::Float> + ?Sized] (comm; terms: &A; sums: &mut B): A::Float
        = Call::AllReduceSum;

    /// Sends `sent` to the rank `to`, and meanwhile receives into `received` from the rank `from`.
    ///
    /// Only those ranks take part. With `None` for `to` nothing is sent, and with `None` for `from`, `received` is left
    /// as it is. A message must have the length of the buffer that receives it.
    fn send_receive / send_receive_tangent / send_receive_adjoint
        [A: Floats + ?Sized, B: Floats<Float = A::Float> + ?Sized] (comm; sent: &A, to; received: &mut B, from): A::Float
        = Call::SendReceive { to, from };
}

/// Copies the root's `buffer` to every other rank's, which must have the same length.
#[differentiate(tangent = broadcast_tangent, adjoint = broadcast_adjoint, flat, effects, passive(comm, root))]
pub fn broadcast<C: Ranks + ?Sized, B: Floats + ?Sized>(comm: &C, root: Rank, buffer: &mut B) {
    Call::Broadcast { root }.run(comm, &[], buffer.floats_mut());
}

fn broadcast_tangent<C: Ranks + ?Sized, B: Floats + ?Sized>(
    sweep: &Sweep,
    comm: &C,
    root: Rank,
    buffer: &mut B,
    buffer_d: &mut [B::Float],
) {
    Call::Broadcast { root }.tangent(sweep, comm, [&[], &[]], [buffer.floats_mut(), buffer_d]);
}

fn broadcast_adjoint<C: Ranks + ?Sized, B: Floats + ?Sized>(
    sweep: &Sweep,
    comm: &C,
    root: Rank,
    buffer: &mut B,
) -> ((), impl Fn(&mut [B::Float]) + Send + 'static) {
    let transpose = Call::Broadcast { root }.forward(sweep, comm, &[], buffer.floats_mut());
    ((), move |buffer_b| transpose.run(&mut [], buffer_b))
}

/// The sum of the ranks' floats, on every rank: [`all_reduce_sum()`] for one float.
#[differentiate(tangent = sum_tangent, adjoint = sum_adjoint, flat, effects, passive(comm), float(F))]
pub fn sum<C: Ranks + ?Sized, F: GenericFloat>(comm: &C, term: F) -> F {
    let mut sum = [term];
    Call::Sum.run(comm, &[term], &mut sum);
    sum[0]
}

fn sum_tangent<C: Ranks + ?Sized, F: GenericFloat>(
    sweep: &Sweep,
    comm: &C,
    term: F,
    term_d: &[F],
    sum_d: &mut [F],
) -> F {
    let mut sum = [term];
    Call::Sum.tangent(sweep, comm, [&[term], term_d], [&mut sum, sum_d]);
    sum[0]
}

fn sum_adjoint<C: Ranks + ?Sized, F: GenericFloat>(
    sweep: &Sweep,
    comm: &C,
    term: F,
) -> (F, impl Fn(&mut [F], &mut [F]) + Send + 'static) {
    let mut sum = [term];
    let transpose = Call::Sum.forward(sweep, comm, &[term], &mut sum);
    (sum[0], move |term_b, sum_b| transpose.run(term_b, sum_b))
}

macro_rules! extreme {
    ($($(#[$doc:meta])* fn $name:ident / $tangent:ident / $adjoint:ident = $extreme:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// Ranks that tie for it share its derivative evenly. It is NaN only if every rank's is.
        #[differentiate(tangent = $tangent, adjoint = $adjoint, flat, effects, passive(comm), float(F))]
        pub fn $name<C: Ranks + ?Sized, F: GenericFloat>(comm: &C, own: F) -> F {
            $extreme.run(comm, own)
        }

        fn $tangent<C: Ranks + ?Sized, F: GenericFloat>(sweep: &Sweep, comm: &C, own: F, own_d: &[F], value_d: &mut [F]) -> F {
            $extreme.tangent(sweep, comm, own, own_d, value_d)
        }

        fn $adjoint<C: Ranks + ?Sized, F: GenericFloat>(sweep: &Sweep, comm: &C, own: F) -> (F, impl Fn(&mut [F], &[F]) + Send + 'static) {
            $extreme.forward(sweep, comm, own)
        }
    )*};
}

extreme! {
    /// The largest of the ranks' floats, on every rank.
    fn max / max_tangent / max_adjoint = Extreme::Max;
    /// The smallest of the ranks' floats, on every rank.
    fn min / min_tangent / min_adjoint = Extreme::Min;
}
