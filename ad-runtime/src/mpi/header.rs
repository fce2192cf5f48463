//! What a rank tells the others before any data moves.

use std::fmt::{self, Display};
use std::hash::{DefaultHasher, Hasher};

use mpi::Rank;

use super::job;
use crate::custom::rule::Surroundings;

/// Declares an enum that a header holds by its number, with the text of each variant.
macro_rules! numbered {
    ($(#[$doc:meta])* $Name:ident { $($Variant:ident: $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq)]
        pub(super) enum $Name { $($Variant,)* }

        impl $Name {
            pub(super) fn text(number: usize) -> &'static str {
                [$($text),*].get(number).copied().unwrap_or("something unknown")
            }
        }
    };
}

numbered!(
    /// The function that is called.
    Name {
        Broadcast: "`broadcast`",
        Scatter: "`scatter`",
        Gather: "`gather`",
        AllGather: "`all_gather`",
        ReduceSum: "`reduce_sum`",
        AllReduceSum: "`all_reduce_sum`",
        Sum: "`sum`",
        SendReceive: "`send_receive`",
        Max: "`max`",
        Min: "`min`",
        Barrier: "`barrier`",
        Seeds: "the comparison of seeds that ends a forward sweep",
    }
);

numbered!(
    /// The code that calls it.
    Pass {
        Plain: "code that is not differentiated",
        Tangent: "a tangent",
        Forward: "the forward sweep of an adjoint",
        Reverse: "a reverse sweep",
    }
);

/// Its numbers are floats, so that it can share a message with them. Zero stands for none where one is added.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Header {
    /// The [`Name`], the [`Pass`] and the bytes of a float, a byte for each, and then three for the turn.
    kind: f64,
    directions: f64,
    root_plus_one: f64,
    /// How many floats each rank must have, not counting directions.
    length_plus_one: f64,
    step: f64,
    steps_plus_one: f64,
    snapshots: f64,
    outer_loops: f64,
}

impl Header {
    pub(super) const WORDS: usize = 8;

    pub(super) fn new<F>(name: Name, pass: Pass, directions: usize, surroundings: &Surroundings) -> Self {
        let mut words = [0.0; Self::WORDS];
        words[..2].copy_from_slice(
            &[name as usize | (pass as usize) << 8 | size_of::<F>() << 16, directions].map(|n| n as f64),
        );
        let header = Self::from_words(words);
        surroundings.checkpoints.map_or(header, |replay| Self {
            step: replay.step as f64,
            steps_plus_one: plus_one(replay.steps),
            snapshots: replay.snapshots as f64,
            outer_loops: replay.outer as f64,
            ..header
        })
    }

    pub(super) fn with(self, root: Option<Rank>, length: Option<usize>) -> Self {
        Self { root_plus_one: plus_one(root.map(|root| root as usize)), length_plus_one: plus_one(length), ..self }
    }

    /// The header of the reverse of the forward call that had this number.
    pub(super) fn reversing(self, turn: u32) -> Self {
        Self { kind: (self.kind as u64 & 0xff_ffff | u64::from(turn & 0xff_ffff) << 24) as f64, ..self }
    }

    pub(super) fn words(self) -> [f64; Self::WORDS] {
        let Self { kind, directions, root_plus_one, length_plus_one, step, steps_plus_one, snapshots, outer_loops } =
            self;
        [kind, directions, root_plus_one, length_plus_one, step, steps_plus_one, snapshots, outer_loops]
    }

    pub(super) fn from_words(words: [f64; Self::WORDS]) -> Self {
        let [kind, directions, root_plus_one, length_plus_one, step, steps_plus_one, snapshots, outer_loops] = words;
        Self { kind, directions, root_plus_one, length_plus_one, step, steps_plus_one, snapshots, outer_loops }
    }

    /// Two integers of 28 bits, whose sums over the ranks are exact.
    pub(super) fn hash(self) -> [f64; 2] {
        let mut hasher = DefaultHasher::new();
        self.words().iter().for_each(|word| hasher.write_u64(word.to_bits()));
        [0, 32].map(|shift| (hasher.finish() >> shift & 0xfff_ffff) as f64)
    }

    fn byte(self, position: usize) -> usize {
        (self.kind as u64 >> (8 * position)) as usize & 0xff
    }

    pub(super) fn name(self) -> &'static str {
        Name::text(self.byte(0))
    }

    /// Ends the job, because two ranks have different headers.
    pub(super) fn refuse([(rank, own), (other_rank, other)]: [(Rank, Self); 2]) -> ! {
        let is_plain = |header: Self| header.byte(1) == Pass::Plain as usize;
        let cure = if own.byte(0) != other.byte(0) {
            "every rank must make matching calls, in the same order"
        } else if is_plain(own) != is_plain(other) {
            "every rank must call the same form. If they do, one has reached this call through a function without \
             `#[differentiate]`, or through one of another crate that it gave nothing differentiated: annotate that, \
             or call it from a function with `#[differentiate(effects)]` whose arguments are the same on every rank"
        } else if own.byte(1) != other.byte(1) || own.directions != other.directions {
            "every rank must call the same form, with the same number of directions"
        } else if own.words()[4..] != other.words()[4..] {
            "a checkpointed loop that communicates must have the same steps and `snapshots` on every rank"
        } else if own.length_plus_one != other.length_plus_one {
            "their lengths must be the same"
        } else if own.kind != other.kind && own.byte(2) == other.byte(2) {
            "they are reversing different calls: every rank must pull its pullbacks in the same order, and a function \
             whose loop reaches this call through an operator, a closure or another crate needs \
             `#[differentiate(effects)]`"
        } else {
            "their roots and their float types must be the same"
        };
        job::fail(format_args!(
            "the ranks do not match:\n  rank {rank} is in {own}\n  rank {other_rank} is in {other}\n{cure}"
        ))
    }
}

fn plus_one(number: Option<usize>) -> f64 {
    number.map_or(0.0, |number| number as f64 + 1.0)
}

impl Display for Header {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())?;
        if self.byte(0) >= Name::Barrier as usize {
            return Ok(());
        }
        let length =
            if self.length_plus_one > 0.0 { format!("{} ", self.length_plus_one - 1.0) } else { String::new() };
        write!(formatter, " of {length}f{}", 8 * self.byte(2))?;
        if self.root_plus_one > 0.0 {
            write!(formatter, " with root {}", self.root_plus_one - 1.0)?;
        }
        write!(formatter, ", in {}", Pass::text(self.byte(1)))?;
        if self.directions > 1.0 {
            write!(formatter, " with {} directions", self.directions)?;
        }
        if self.snapshots > 0.0 {
            let steps =
                if self.steps_plus_one > 0.0 { format!(" of {}", self.steps_plus_one - 1.0) } else { String::new() };
            write!(formatter, ", at step {}{steps} of a loop with {} snapshots", self.step, self.snapshots)?;
        }
        Ok(())
    }
}
