//! Each call: its values, its tangents, and the dot-product identity across ranks, in all four forms.

use rayon_ad::mpi::collective::SystemOperation;
use rayon_ad::mpi::topology::SimpleCommunicator;
use rayon_ad::mpi::traits::{Communicator, CommunicatorCollectives};
use rayon_ad::{differentiate, mpi};

use crate::floats::assert_close;
use crate::launch::{noise, on, on_up_to};

#[derive(Clone, Copy)]
enum Call {
    Broadcast,
    Scatter,
    Gather,
    AllGather,
    ReduceSum,
    AllReduceSum,
    Sum,
    Shift,
    Ring,
}

#[differentiate(passive(call))]
fn make(comm: &SimpleCommunicator, call: Call, root: i32, x: &[f64], y: &mut [f64]) {
    let (rank, size) = (comm.rank(), comm.size());
    match call {
        Call::Broadcast => mpi::broadcast(comm, root, y),
        Call::Scatter => mpi::scatter(comm, root, x, y),
        Call::Gather => mpi::gather(comm, root, x, y),
        Call::AllGather => mpi::all_gather(comm, x, y),
        Call::ReduceSum => mpi::reduce_sum(comm, root, x, y),
        Call::AllReduceSum => mpi::all_reduce_sum(comm, x, y),
        Call::Sum => y[0] = mpi::sum(comm, x[0]),
        Call::Shift => {
            mpi::send_receive(comm, x, (rank + 1 < size).then_some(rank + 1), y, (rank > 0).then_some(rank - 1))
        }
        Call::Ring => mpi::send_receive(comm, x, Some((rank + 1) % size), y, Some((rank + size - 1) % size)),
    }
}

/// A call on `size` ranks, worked out without MPI.
struct Case {
    call: Call,
    size: i32,
    root: i32,
    scale: usize,
}

impl Case {
    /// The parts are uneven, and the second is empty.
    fn part(&self, rank: i32) -> usize {
        [2, 0, 3, 1][rank as usize] * self.scale
    }

    fn start(&self, rank: i32) -> usize {
        (0..rank).map(|rank| self.part(rank)).sum()
    }

    fn lengths(&self, rank: i32) -> [usize; 2] {
        let (part, whole) = (self.part(rank), self.start(self.size));
        // What is not the root's has a length too, and must be left alone.
        let at_root = if rank == self.root { whole } else { 2 };
        match self.call {
            Call::Scatter => [at_root, part],
            Call::Gather => [part, at_root],
            Call::AllGather => [part, whole],
            Call::Sum => [1, 1],
            Call::Ring => [part, self.part((rank + self.size - 1) % self.size)],
            _ => [self.scale; 2],
        }
    }

    /// The input and the output that a rank starts with.
    fn data(&self, rank: i32, stream: i32) -> [Vec<f64>; 2] {
        [0, 1].map(|k| noise(100 * stream + 10 * k + rank, self.lengths(rank)[k as usize]))
    }

    fn expected(&self, rank: i32, stream: i32) -> Vec<f64> {
        let (x, y) = (|rank| self.data(rank, stream)[0].clone(), |rank| self.data(rank, stream)[1].clone());
        let add = |sums: Vec<f64>, terms: Vec<f64>| sums.iter().zip(terms).map(|(sum, term)| sum + term).collect();
        match self.call {
            Call::Gather | Call::ReduceSum if rank != self.root => y(rank),
            Call::Shift if rank == 0 => y(rank),
            Call::Broadcast => y(self.root),
            Call::Scatter => x(self.root)[self.start(rank)..self.start(rank + 1)].to_vec(),
            Call::Gather | Call::AllGather => (0..self.size).flat_map(x).collect(),
            Call::ReduceSum | Call::AllReduceSum | Call::Sum => (0..self.size).map(x).reduce(add).unwrap(),
            Call::Shift | Call::Ring => x((rank + self.size - 1) % self.size),
        }
    }

    fn check(&self, comm: &SimpleCommunicator) {
        let (&Self { call, root, .. }, rank) = (self, comm.rank());
        let ([x, y], value) = (self.data(rank, 0), self.expected(rank, 0));
        let run = |form: &mut dyn FnMut(&mut [f64])| {
            let mut y = y.clone();
            form(&mut y);
            assert_close(&y, &value);
        };
        run(&mut |y| make(comm, call, root, &x, y));

        let (tangents, seeds) = ([1, 2, 3].map(|k| self.data(rank, k)), [4, 5, 6].map(|k| self.data(rank, k)));
        let [x_dv, mut y_dv] = widened(&tangents);
        let [mut x_bv, mut y_bv] = widened(&seeds);
        run(&mut |y| make::tangent_vector(comm, call, root, &x, &x_dv, y, &mut y_dv));
        run(&mut |y| make::adjoint_vector(comm, call, root, &x, &mut x_bv, y, &mut y_bv));

        for (lane, ([x_d, y_d], [earlier, seed])) in tangents.iter().zip(&seeds).enumerate() {
            let (mut result_d, mut x_b, mut y_b) = (y_d.clone(), earlier.clone(), seed.clone());
            run(&mut |y| make::tangent(comm, call, root, &x, x_d, y, &mut result_d));
            run(&mut |y| make::adjoint(comm, call, root, &x, &mut x_b, y, &mut y_b));
            assert_close(&result_d, &self.expected(rank, lane as i32 + 1));
            for (wide, narrow) in [(&y_dv, &result_d), (&x_bv, &x_b), (&y_bv, &y_b)] {
                assert_close(&Vec::from_iter(wide.iter().map(|lanes| lanes[lane])), narrow);
            }
            let own = [dot(seed, &result_d), dot(&x_b, x_d) - dot(earlier, x_d) + dot(&y_b, y_d)];
            let mut totals = [0.0; 2];
            comm.all_reduce_into(&own, &mut totals, SystemOperation::sum());
            assert_close(&totals[..1], &totals[1..]);
        }
    }
}

fn widened(directions: &[[Vec<f64>; 2]; 3]) -> [Vec<[f64; 3]>; 2] {
    [0, 1].map(|k| (0..directions[0][k].len()).map(|i| directions.each_ref().map(|own| own[k][i])).collect())
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The scales lie on both sides of what travels with a header.
fn check(call: Call) {
    on_up_to(4, |comm| {
        for (scale, root) in [(0, 0), (1, 0), (4, comm.size() - 1), (14, 0), (123, comm.size() / 2), (600, 0)] {
            Case { call, size: comm.size(), root, scale }.check(comm);
        }
    });
}

macro_rules! tests {
    ($($name:ident: $call:ident;)*) => {$(
        #[test]
        fn $name() {
            check(Call::$call);
        }
    )*};
}

tests! {
    broadcast: Broadcast;
    scatter: Scatter;
    gather: Gather;
    all_gather: AllGather;
    reduce_sum: ReduceSum;
    all_reduce_sum: AllReduceSum;
    sum: Sum;
    send_receive_along_a_line: Shift;
    send_receive_around_a_ring: Ring;
}

#[differentiate]
fn spread(comm: &SimpleCommunicator, x: f64) -> f64 {
    3.0 * mpi::max(comm, x) - mpi::min(comm, x)
}

#[test]
fn extremes_share_ties_and_pass_over_nan() {
    on(4, |comm| {
        let rank = comm.rank() as usize;
        let (x, slope) = ([5.0, f64::NAN, -1.0, 5.0][rank], [1.5, 0.0, -1.0, 1.5][rank]);
        assert_eq!(spread(comm, x), 16.0);
        assert_eq!(spread::gradient(comm, x), (16.0, slope));
        assert_eq!(spread::tangent_vector(comm, x, [1.0, rank as f64]), (16.0, [2.0, 2.5]));
        assert!(mpi::max(comm, f64::NAN).is_nan());
        mpi::barrier(comm);
    });
}

#[differentiate]
fn moments<T: num_traits::Float + rayon_ad::GenericFloat>(
    comm: &impl Communicator,
    points: &[[T; 2]],
    total: usize,
) -> T {
    let mut all = vec![[T::zero(); 2]; total];
    mpi::all_gather(comm, points, &mut all);
    let mut own = T::zero();
    for (a, b) in points.iter().zip(&all) {
        own += a[0] * b[1];
    }
    mpi::sum(comm, own)
}

#[test]
fn single_precision_and_arrays_of_floats() {
    on_up_to(3, |comm| {
        let (len, size) = (20, comm.size() as f32);
        let (value, gradient) = moments::gradient(comm, &vec![[2.0_f32, 3.0]; len], len * comm.size() as usize);
        assert_eq!(value, 120.0 * size);
        assert_eq!(gradient, vec![[3.0, if comm.rank() == 0 { 2.0 * size } else { 0.0 }]; len]);
    });
}
