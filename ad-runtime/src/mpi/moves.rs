//! The ways that floats move between ranks, each after a check of the headers. Few floats travel with the header.

use std::time::Duration;

use mpi::Rank;

use super::communicator::Turns;
use super::header::Header;
use super::wire::{Layout, Link};
use super::{job, watch};
use crate::scalar::Scalar;

/// The most floats that travel with a collective's header, and with that of a message, which then has 4,000 bytes.
const SUMMED_WITH_HEADER: usize = 14;
const SENT_WITH_HEADER: usize = 500 - Header::WORDS;

/// Where there is no root, every rank gets the result.
#[derive(Clone, Copy)]
pub(super) enum Move {
    /// From the root's output to the others'. It has no input.
    Broadcast(Rank),
    Sum(Option<Rank>),
    Scatter(Rank),
    Gather(Option<Rank>),
    SumAndScatter,
    SendReceive {
        to: Option<Rank>,
        from: Option<Rank>,
    },
}

/// Values, or their derivatives in `width` directions.
pub(super) struct Load<'f, F> {
    pub(super) input: &'f [F],
    pub(super) output: &'f mut [F],
    pub(super) width: usize,
}

impl<F> Load<'_, F> {
    /// The lengths of the input and of the output, not counting directions.
    fn lengths(&self) -> [usize; 2] {
        [self.input.len(), self.output.len()].map(|len| len / self.width)
    }
}

/// One rank's side of an exchange.
#[derive(Clone, Copy)]
pub(super) struct Exchange {
    pub(super) link: Link,
    pub(super) header: Header,
    /// In a reverse sweep, the turn of the call that what it receives must belong to.
    pub(super) awaited: u32,
}

impl Exchange {
    /// Makes it the reverse of the call that had these turns. What that has received, it sends back.
    pub(super) fn reversing(self, Turns { sent, received }: Turns) -> Self {
        Self { header: self.header.reversing(received), awaited: sent, ..self }
    }

    /// Moves each of `loads`, which have the same lengths but for their directions.
    pub(super) fn perform<F: Scalar>(self, way: Move, loads: &mut [Load<'_, F>]) {
        let (link, [input, output]) = (self.link, loads[0].lengths());
        match way {
            Move::Broadcast(root) => self.with(Some(root), Some(output)).broadcast(root, loads),
            Move::Sum(root) => {
                assert!(
                    !self.holds(root) || input == output,
                    "on rank {}, {} has {input} floats to add up but room for {output} sums: their lengths must be the same",
                    link.rank,
                    self.header.name()
                );
                self.with(root, Some(input)).sum(root, loads);
            }
            Move::Scatter(root) => self.in_parts(Some(root), [output, input], loads, |load, layout| {
                link.scatter(load.input, layout, load.output, root);
            }),
            Move::Gather(root) => self.in_parts(root, [input, output], loads, |load, layout| {
                link.gather(load.input, load.output, layout, root);
            }),
            Move::SumAndScatter => self.in_parts(None, [output, input], loads, |load, layout| {
                link.sum_and_scatter(load.input, layout, load.output);
            }),
            Move::SendReceive { to, from } => self.send_receive(to, from, loads),
        }
    }

    /// Whether this rank gets what goes to `root`.
    pub(super) fn holds(self, root: Option<Rank>) -> bool {
        root.is_none_or(|root| root == self.link.rank)
    }

    fn require_rank(self, rank: Option<Rank>) {
        if let Some(rank) = rank.filter(|rank| !(0..self.link.size).contains(rank)) {
            panic!(
                "{} is given the rank {rank}, but its communicator has {} ranks",
                self.header.name(),
                self.link.size
            );
        }
    }

    fn with(self, root: Option<Rank>, length: Option<usize>) -> Self {
        self.require_rank(root);
        Self { header: self.header.with(root, length), ..self }
    }

    /// Checks that every rank has this header, and returns the sums of a few `terms`. The message has one size for
    /// every collective, so that ranks which are in different ones still meet.
    pub(super) fn agree(self, terms: impl Iterator<Item = f64>) -> [f64; SUMMED_WITH_HEADER] {
        let (Self { link, header, .. }, hash) = (self, self.header.hash());
        // Adding a negative zero changes no float.
        let [mut own, mut sums] = [[-0.0; 2 + SUMMED_WITH_HEADER]; 2];
        own.iter_mut().zip(hash.into_iter().chain(terms)).for_each(|(place, term)| *place = term);
        watch::wait(link.begin_sum(&own, &mut sums), &header);
        if sums[..2] != hash.map(|half| half * f64::from(link.size)) {
            self.report_mismatch();
        }
        watch::start(link);
        std::array::from_fn(|k| sums[2 + k])
    }

    #[cold]
    fn report_mismatch(self) -> ! {
        let all = self.link.collect(self.header.words(), None);
        let other = all.iter().position(|words| *words != all[0]).unwrap_or_default();
        if self.link.rank > 0 {
            // The first rank's report ends the job, and one is enough.
            std::thread::sleep(Duration::from_secs(5));
        }
        Header::refuse([0, other].map(|rank| (rank as Rank, Header::from_words(all[rank]))))
    }

    fn broadcast<F: Scalar>(self, root: Rank, loads: &mut [Load<'_, F>]) {
        let is_small = loads.iter().map(|load| load.output.len()).sum::<usize>() <= SUMMED_WITH_HEADER;
        let is_sent = is_small && self.link.rank == root;
        let sums = self.agree(loads.iter().filter(|_| is_sent).flat_map(|load| widened(load.output)));
        if is_small {
            fill_outputs(loads, sums);
        } else {
            loads.iter_mut().for_each(|load| self.link.broadcast(load.output, root));
        }
    }

    fn sum<F: Scalar>(self, root: Option<Rank>, loads: &mut [Load<'_, F>]) {
        let is_small = loads.iter().map(|load| load.input.len()).sum::<usize>() <= SUMMED_WITH_HEADER;
        let sums = self.agree(loads.iter().filter(|_| is_small).flat_map(|load| widened(load.input)));
        if !is_small {
            loads.iter_mut().for_each(|load| self.link.sum(load.input, load.output, root));
        } else if self.holds(root) {
            fill_outputs(loads, sums);
        }
    }

    /// An exchange between a `whole`, at the root or else at every rank, and each rank's `part` of it.
    fn in_parts<F: Scalar>(
        self,
        root: Option<Rank>,
        [part, whole]: [usize; 2],
        loads: &mut [Load<'_, F>],
        transfer: impl Fn(&mut Load<'_, F>, &Layout),
    ) {
        self.with(root, None).agree(std::iter::empty());
        let lengths = Vec::from_iter(self.link.collect([part as f64], root).into_iter().map(|[len]| len as usize));
        let total = lengths.iter().sum::<usize>();
        if self.holds(root) && total != whole {
            job::fail(format_args!(
                "the ranks do not match: {} has a whole of {whole} floats here, but the lengths of the ranks' parts \
                 add up to {total}: {lengths:?}",
                self.header.name()
            ));
        }
        loads.iter_mut().for_each(|load| transfer(load, &Layout::new(&lengths, load.width)));
    }

    /// Each load of a large message follows its header. The sending of that header ends only when it is being
    /// received, so the watch sees every wait that may never end.
    fn send_receive<F: Scalar>(self, to: Option<Rank>, from: Option<Rank>, loads: &mut [Load<'_, F>]) {
        [to, from].into_iter().for_each(|rank| self.require_rank(rank));
        let (link, width) = (self.link, loads.iter().map(|load| load.width).sum::<usize>());
        let [(sent, sends_few), (wanted, wants_few)] =
            loads[0].lengths().map(|len| (self.header.with(None, Some(len)), len * width <= SENT_WITH_HEADER));
        let wanted = wanted.reversing(self.awaited);
        let mut outgoing = Vec::with_capacity(Header::WORDS + SENT_WITH_HEADER);
        outgoing.extend(sent.words());
        loads.iter().filter(|_| sends_few && to.is_some()).for_each(|load| outgoing.extend(widened(load.input)));
        let sending = to.map(|to| (to, link.send(&outgoing, to, !sends_few)));
        let inputs = loads.iter().filter(|_| !sends_few).map(|load| load.input);
        let mut transfers = Vec::from_iter(inputs.filter_map(|input| Some(link.send(input, to?, false))));
        if let Some(from) = from {
            let mut incoming = [0.0; Header::WORDS + SENT_WITH_HEADER];
            watch::wait(link.receive(&mut incoming, from), &format_args!("{wanted}, for a message from rank {from}"));
            let (&words, floats) = incoming.split_first_chunk().expect("there is room for a header");
            if words != wanted.words() {
                Header::refuse([(from, Header::from_words(words)), (link.rank, wanted)]);
            }
            if wants_few {
                fill_outputs(loads, floats.iter().copied());
            } else {
                transfers.extend(loads.iter_mut().map(|load| link.receive(load.output, from)));
            }
        }
        if let Some((to, header)) = sending {
            watch::wait(header, &format_args!("{sent}, for rank {to} to receive it"));
        }
    }
}

fn widened<F: Scalar>(floats: &[F]) -> impl Iterator<Item = f64> {
    floats.iter().map(|float| float.into_f64())
}

fn fill_outputs<F: Scalar>(loads: &mut [Load<'_, F>], floats: impl IntoIterator<Item = f64>) {
    let mut floats = floats.into_iter();
    for load in loads {
        load.output.iter_mut().zip(&mut floats).for_each(|(place, float)| *place = F::from_f64(float));
    }
}
