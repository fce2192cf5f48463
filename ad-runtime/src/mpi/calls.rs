//! What each call moves in the function and in a tangent, and what its transpose moves.
//!
//! | call | transpose |
//! | --- | --- |
//! | broadcast | sum at the root |
//! | scatter | gather |
//! | all-gather | sum, and scatter |
//! | sum at every rank | the same |
//! | send and receive | the same, the other way |

use mpi::Rank;

use super::communicator::{Held, Ranks, Turns};
use super::header::{Header, Name, Pass};
use super::job;
use super::moves::{Exchange, Load, Move};
use super::wire::Link;
use crate::custom::Scratch;
use crate::custom::rule::{Peers, Spread, Surroundings, Sweep};
use crate::scalar::Scalar;

/// A linear map from the ranks' inputs to their outputs.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "each is the function of its name")]
pub enum Call {
    Broadcast { root: Rank },
    Scatter { root: Rank },
    Gather { root: Rank },
    AllGather,
    ReduceSum { root: Rank },
    AllReduceSum,
    Sum,
    SendReceive { to: Option<Rank>, from: Option<Rank> },
}

/// Begins an exchange, unless each rank could repeat it a different number of times.
fn begin<F>(link: Link, name: Name, pass: Pass, directions: usize) -> Exchange {
    let surroundings = Surroundings::current();
    let header = Header::new::<F>(name, pass, directions, &surroundings);
    if let Some(position) = surroundings.fixed_point.filter(|_| link.size > 1) {
        job::fail(format_args!(
            "the fixed-point loop at {position} calls {}, but each rank would decide alone when its derivatives have \
             converged: mark the loop `#[checkpoint(..)]` instead",
            header.name()
        ));
    }
    if surroundings.is_probed && link.size > 1 {
        job::fail(format_args!(
            "`check` and `problem` cannot run a function that calls {} on several ranks, since each would vary its own \
             arguments alone: run `check` on one rank, or with `SimpleCommunicator::self_comm()`",
            header.name()
        ));
    }
    assert!(
        !surroundings.is_probed || rayon::current_thread_index().is_none() || rayon::current_num_threads() == 1,
        "`problem` cannot run a function that calls {}, since its runs share the communicator and go side by side: \
         call the forms yourself",
        header.name()
    );
    Exchange { link, header, awaited: 0 }
}

impl Call {
    fn parts(self) -> (Name, Move) {
        match self {
            Self::Broadcast { root } => (Name::Broadcast, Move::Broadcast(root)),
            Self::Scatter { root } => (Name::Scatter, Move::Scatter(root)),
            Self::Gather { root } => (Name::Gather, Move::Gather(Some(root))),
            Self::AllGather => (Name::AllGather, Move::Gather(None)),
            Self::ReduceSum { root } => (Name::ReduceSum, Move::Sum(Some(root))),
            Self::AllReduceSum => (Name::AllReduceSum, Move::Sum(None)),
            Self::Sum => (Name::Sum, Move::Sum(None)),
            Self::SendReceive { to, from } => (Name::SendReceive, Move::SendReceive { to, from }),
        }
    }

    fn perform<F: Scalar>(self, link: Link, pass: Pass, directions: usize, loads: &mut [Load<'_, F>]) {
        let (name, way) = self.parts();
        begin::<F>(link, name, pass, directions).perform(way, loads);
    }

    /// The function itself.
    pub fn run<F: Scalar>(self, ranks: &(impl Ranks + ?Sized), input: &[F], output: &mut [F]) {
        self.perform(ranks.__handle().link(), Pass::Plain, 0, &mut [Load { input, output, width: 1 }]);
    }

    /// The function and its tangent. Each pair has the values and then the tangents.
    pub fn tangent<F: Scalar>(
        self,
        sweep: &Sweep,
        ranks: &(impl Ranks + ?Sized),
        [input, input_d]: [&[F]; 2],
        [output, output_d]: [&mut [F]; 2],
    ) {
        let width = sweep.directions();
        let loads = &mut [Load { input, output, width: 1 }, Load { input: input_d, output: output_d, width }];
        self.perform(ranks.__handle().link(), Pass::Tangent, width, loads);
    }

    /// The function, in the forward sweep of an adjoint.
    pub fn forward<F: Scalar>(
        self,
        sweep: &Sweep,
        ranks: &(impl Ranks + ?Sized),
        input: &[F],
        output: &mut [F],
    ) -> Transpose {
        let (held, directions) = (ranks.__handle().hold(), sweep.directions());
        self.perform(held.link(), Pass::Forward, directions, &mut [Load { input, output, width: 1 }]);
        match self {
            // Only two ranks take part, and nothing that it makes is held by all.
            Self::SendReceive { .. } => {}
            Self::Gather { root } | Self::ReduceSum { root } => share_result(sweep, &held, Some(root), Spread::Parts),
            Self::Scatter { .. } => share_result(sweep, &held, None, Spread::Parts),
            _ => share_result(sweep, &held, None, Spread::Copies),
        }
        let turns = match self {
            Self::SendReceive { to, from } => held.count_messages(to, from),
            _ => held.count_collective(),
        };
        Transpose { call: self, held, directions, turns }
    }
}

/// The reverse of a [`Call`].
pub struct Transpose {
    call: Call,
    held: Held,
    directions: usize,
    turns: Turns,
}

impl Transpose {
    /// Sets the adjoints of the input, which are zero, and takes those of the output where it was overwritten.
    pub fn run<F: Scalar>(&self, input_b: &mut [F], output_b: &mut [F]) {
        let ((name, way), width) = (self.call.parts(), self.directions);
        let exchange = begin::<F>(self.held.link(), name, Pass::Reverse, width).reversing(self.turns);
        let perform = |way, input: &[F], output: &mut [F]| exchange.perform(way, &mut [Load { input, output, width }]);
        let was_overwritten = match way {
            Move::Broadcast(root) => !exchange.holds(Some(root)),
            Move::Sum(root) | Move::Gather(root) => exchange.holds(root),
            Move::SendReceive { from, .. } => from.is_some(),
            Move::Scatter(_) | Move::SumAndScatter => true,
        };
        match way {
            Move::Broadcast(root) if was_overwritten => perform(Move::Sum(Some(root)), output_b, &mut []),
            Move::Broadcast(root) => perform(Move::Sum(Some(root)), &Scratch::copy_of(output_b), output_b),
            Move::Sum(Some(root)) => {
                if was_overwritten {
                    input_b.copy_from_slice(output_b);
                }
                perform(Move::Broadcast(root), &[], input_b);
            }
            Move::Sum(None) => perform(way, output_b, input_b),
            Move::Scatter(root) => perform(Move::Gather(Some(root)), output_b, input_b),
            Move::Gather(Some(root)) => perform(Move::Scatter(root), output_b, input_b),
            Move::Gather(None) => perform(Move::SumAndScatter, output_b, input_b),
            Move::SumAndScatter => perform(Move::Gather(None), output_b, input_b),
            Move::SendReceive { to, from } => perform(Move::SendReceive { to: from, from: to }, output_b, input_b),
        }
        if was_overwritten {
            output_b.fill(F::ZERO);
        }
    }
}

/// The ranks of a communicator, as those that hold the result of a form.
struct Holders {
    held: Held,
    leads: bool,
    spread: Spread,
}

/// What has just been sent to a `root` is known only there, so that rank leads.
fn share_result(sweep: &Sweep, held: &Held, root: Option<Rank>, spread: Spread) {
    let Link { rank, size, .. } = held.link();
    let leads = root.map_or(held.is_first(), |root| root == rank);
    sweep.share_result(Holders { held: held.clone(), leads, spread: if size > 1 { spread } else { Spread::Alone } });
}

impl Peers for Holders {
    fn id(&self) -> usize {
        self.held.id()
    }

    fn leads(&self) -> bool {
        self.leads
    }

    fn spread(&self) -> Spread {
        self.spread
    }

    fn sum(&self, floats: &mut [f64]) {
        let exchange = begin::<f64>(self.held.link(), Name::Seeds, Pass::Plain, 0);
        let own = floats.to_vec();
        exchange.perform(Move::Sum(None), &mut [Load { input: &own, output: floats, width: 1 }]);
    }
}

/// Waits until every rank has called it.
pub fn barrier<C: Ranks + ?Sized>(comm: &C) {
    begin::<f64>(comm.__handle().link(), Name::Barrier, Pass::Plain, 0).agree(std::iter::empty());
}

/// The largest or the smallest of the ranks' floats. Those that tie for it share its derivative evenly.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "each is the function of its name")]
pub enum Extreme {
    Max,
    Min,
}

impl Extreme {
    fn begin<F>(self, link: Link, pass: Pass, directions: usize) -> Exchange {
        begin::<F>(link, if let Self::Max = self { Name::Max } else { Name::Min }, pass, directions)
    }

    /// Passes over a NaN, as `f64::max` does. MPI's own maximum might give the ranks different results for one.
    fn find<F: Scalar>(self, exchange: Exchange, own: F) -> F {
        exchange.agree(std::iter::empty());
        let (sign, own) = (if let Self::Max = self { 1.0 } else { -1.0 }, own.into_f64());
        let [most, numbers] = exchange.link.maxima([f64::NEG_INFINITY.max(sign * own), f64::from(!own.is_nan())]);
        F::from_f64(if numbers > 0.0 { sign * most } else { f64::NAN })
    }

    /// The function itself.
    pub fn run<F: Scalar>(self, ranks: &(impl Ranks + ?Sized), own: F) -> F {
        self.find(self.begin::<F>(ranks.__handle().link(), Pass::Plain, 0), own)
    }

    /// The function and its tangent.
    pub fn tangent<F: Scalar>(
        self,
        sweep: &Sweep,
        ranks: &(impl Ranks + ?Sized),
        own: F,
        own_d: &[F],
        value_d: &mut [F],
    ) -> F {
        let exchange = self.begin::<F>(ranks.__handle().link(), Pass::Tangent, sweep.directions());
        let value = self.find(exchange, own);
        if own == value {
            value_d.copy_from_slice(own_d);
        }
        value_d.copy_from_slice(&per_tie(exchange, own == value, value_d));
        value
    }

    /// The function, and its reverse, which takes the adjoints of the argument and of the result.
    pub fn forward<F: Scalar, R: Ranks + ?Sized>(
        self,
        sweep: &Sweep,
        ranks: &R,
        own: F,
    ) -> (F, impl Fn(&mut [F], &[F]) + Send + use<F, R> + 'static) {
        let (held, directions) = (ranks.__handle().hold(), sweep.directions());
        let value = self.find(self.begin::<F>(held.link(), Pass::Forward, directions), own);
        share_result(sweep, &held, None, Spread::Copies);
        let turns = held.count_collective();
        (value, move |own_b, value_b| {
            let exchange = self.begin::<F>(held.link(), Pass::Reverse, directions).reversing(turns);
            let share = per_tie(exchange, own == value, value_b);
            if own == value {
                own_b.copy_from_slice(&share);
            }
        })
    }
}

/// The sums of `terms` over the ranks, divided by the number of ranks that tie.
fn per_tie<F: Scalar>(exchange: Exchange, ties: bool, terms: &[F]) -> Vec<F> {
    let input = &[terms, &[F::from_f64(f64::from(ties))]].concat();
    let mut sums = input.clone();
    exchange.perform(Move::Sum(None), &mut [Load { input, output: &mut sums, width: 1 }]);
    let ties = F::from_f64(sums[terms.len()].into_f64().max(1.0));
    sums[..terms.len()].iter().map(|&sum| sum / ties).collect()
}
