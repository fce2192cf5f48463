//! The calls of the MPI library, on slices.
//!
//! Invariants: a [`Link`] is used only while MPI runs and its communicator has not been freed. The ranks have compared
//! headers before each blocking call, so their counts agree.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ptr;

use mpi::{Rank, ffi};

use super::job;
use crate::scalar::Scalar;

/// The tag of the messages between two ranks: the largest that every MPI library allows.
const TAG: c_int = 32767;

/// A communicator, which it does not own.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub(super) raw: ffi::MPI_Comm,
    pub(super) rank: Rank,
    pub(super) size: Rank,
}

// SAFETY: it is only a handle, and each exchange checks that its thread may call MPI.
unsafe impl Send for Link {}

/// The answer of a call that writes one integer.
pub(super) fn ask(call: impl FnOnce(*mut c_int) -> c_int) -> c_int {
    let mut answer = 0;
    call(&raw mut answer);
    answer
}

fn datatype<F: Scalar>() -> ffi::MPI_Datatype {
    // SAFETY: they are constants.
    unsafe { if size_of::<F>() == 4 { ffi::RSMPI_FLOAT } else { ffi::RSMPI_DOUBLE } }
}

fn count(len: usize) -> c_int {
    c_int::try_from(len).unwrap_or_else(|_| {
        job::fail(format_args!("{len} floats are more than MPI can send at once: send them in parts"))
    })
}

fn start<F>(floats: &[F]) -> *const c_void {
    floats.as_ptr().cast()
}

fn start_mut<F>(floats: &mut [F]) -> *mut c_void {
    floats.as_mut_ptr().cast()
}

/// Where each rank's part lies in a whole.
pub(super) struct Layout {
    counts: Vec<c_int>,
    starts: Vec<c_int>,
    len: usize,
}

impl Layout {
    /// Consecutive parts, with `width` floats for each of the `lengths`.
    pub(super) fn new(lengths: &[usize], width: usize) -> Self {
        let mut layout = Self { counts: Vec::new(), starts: Vec::new(), len: 0 };
        for length in lengths {
            layout.counts.push(count(length * width));
            layout.starts.push(count(layout.len));
            layout.len += length * width;
        }
        layout
    }
}

/// A transfer that has begun. It borrows its buffer, and waits for its end when it is dropped.
pub(super) struct Pending<'b>(ffi::MPI_Request, PhantomData<&'b mut ()>);

impl Pending<'_> {
    fn begin(call: impl FnOnce(*mut ffi::MPI_Request) -> c_int) -> Self {
        // SAFETY: it is a constant.
        let mut request = unsafe { ffi::RSMPI_REQUEST_NULL };
        call(&raw mut request);
        Self(request, PhantomData)
    }

    pub(super) fn has_ended(&mut self) -> bool {
        // SAFETY: the request is active or null, and its buffer is still borrowed.
        ask(|flag| unsafe { ffi::MPI_Test(&raw mut self.0, flag, ffi::RSMPI_STATUS_IGNORE) }) != 0
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        // SAFETY: as in `has_ended`.
        unsafe { ffi::MPI_Wait(&raw mut self.0, ffi::RSMPI_STATUS_IGNORE) };
    }
}

impl Link {
    pub(super) fn new(raw: ffi::MPI_Comm) -> Self {
        // SAFETY: by the invariants.
        let (rank, size) = unsafe { (ask(|to| ffi::MPI_Comm_rank(raw, to)), ask(|to| ffi::MPI_Comm_size(raw, to))) };
        Self { raw, rank, size }
    }

    /// A communicator of the same ranks, which is never freed.
    pub(super) fn duplicate(self) -> Self {
        let mut raw = self.raw;
        // SAFETY: by the invariants.
        unsafe { ffi::MPI_Comm_dup(self.raw, &raw mut raw) };
        Self { raw, ..self }
    }

    /// If it `waits_for_receiver`, it does not end before the matching receive has begun.
    pub(super) fn send<F: Scalar>(self, floats: &[F], to: Rank, waits_for_receiver: bool) -> Pending<'_> {
        let send = if waits_for_receiver { ffi::MPI_Issend } else { ffi::MPI_Isend };
        // SAFETY: by the invariants, and the result borrows the floats.
        Pending::begin(|it| unsafe { send(start(floats), count(floats.len()), datatype::<F>(), to, TAG, self.raw, it) })
    }

    /// The message may be shorter than `floats`.
    pub(super) fn receive<F: Scalar>(self, floats: &mut [F], from: Rank) -> Pending<'_> {
        let len = count(floats.len());
        // SAFETY: as in `send`.
        Pending::begin(|it| unsafe { ffi::MPI_Irecv(start_mut(floats), len, datatype::<F>(), from, TAG, self.raw, it) })
    }

    pub(super) fn begin_sum<'b, const N: usize>(self, terms: &'b [f64; N], sums: &'b mut [f64; N]) -> Pending<'b> {
        // SAFETY: as in `send`.
        Pending::begin(|it| unsafe {
            ffi::MPI_Iallreduce(
                start(terms),
                start_mut(sums),
                count(N),
                ffi::RSMPI_DOUBLE,
                ffi::RSMPI_SUM,
                self.raw,
                it,
            )
        })
    }

    pub(super) fn broadcast<F: Scalar>(self, floats: &mut [F], root: Rank) {
        // SAFETY: by the invariants.
        unsafe { ffi::MPI_Bcast(start_mut(floats), count(floats.len()), datatype::<F>(), root, self.raw) };
    }

    /// Gives the sums to the `root`, or else to every rank.
    pub(super) fn sum<F: Scalar>(self, terms: &[F], sums: &mut [F], root: Option<Rank>) {
        assert!(root.is_some_and(|root| root != self.rank) || sums.len() == terms.len());
        let (len, terms, sums, float) = (count(terms.len()), start(terms), start_mut(sums), datatype::<F>());
        // SAFETY: by the invariants, and the sums have room where they are written.
        unsafe {
            match root {
                _ if len == 0 => 0,
                Some(root) => ffi::MPI_Reduce(terms, sums, len, float, ffi::RSMPI_SUM, root, self.raw),
                None => ffi::MPI_Allreduce(terms, sums, len, float, ffi::RSMPI_SUM, self.raw),
            }
        };
    }

    pub(super) fn maxima<const N: usize>(self, own: [f64; N]) -> [f64; N] {
        let mut maxima = own;
        // SAFETY: by the invariants.
        unsafe {
            ffi::MPI_Allreduce(
                start(&own),
                start_mut(&mut maxima),
                count(N),
                ffi::RSMPI_DOUBLE,
                ffi::RSMPI_MAX,
                self.raw,
            )
        };
        maxima
    }

    /// Gives every rank's floats to the `root`, or else to every rank. Any other gets none.
    pub(super) fn collect<const N: usize>(self, own: [f64; N], root: Option<Rank>) -> Vec<[f64; N]> {
        let mut all = vec![[0.0; N]; if root.is_none_or(|root| root == self.rank) { self.size as usize } else { 0 }];
        let (from, to, len, float) = (start(&own), start_mut(&mut all), count(N), datatype::<f64>());
        // SAFETY: by the invariants, and there is room for each rank where they are written.
        unsafe {
            match root {
                Some(root) => ffi::MPI_Gather(from, len, float, to, len, float, root, self.raw),
                None => ffi::MPI_Allgather(from, len, float, to, len, float, self.raw),
            }
        };
        all
    }

    /// The counts and the starts of a `layout`, which must be that of `whole` if this rank has the whole.
    fn parts<F>(self, layout: &Layout, whole: &[F], root: Option<Rank>) -> [*const c_int; 2] {
        let fits = layout.len == whole.len() && layout.counts.len() == self.size as usize;
        assert!(fits || root.is_some_and(|root| root != self.rank));
        [layout.counts.as_ptr(), layout.starts.as_ptr()]
    }

    pub(super) fn scatter<F: Scalar>(self, whole: &[F], layout: &Layout, part: &mut [F], root: Rank) {
        let ([counts, starts], len, float) =
            (self.parts(layout, whole, Some(root)), count(part.len()), datatype::<F>());
        // SAFETY: by the invariants, and the layout fits the whole.
        unsafe { ffi::MPI_Scatterv(start(whole), counts, starts, float, start_mut(part), len, float, root, self.raw) };
    }

    /// Gives the whole to the `root`, or else to every rank.
    pub(super) fn gather<F: Scalar>(self, part: &[F], whole: &mut [F], layout: &Layout, root: Option<Rank>) {
        let ([counts, starts], len, float) = (self.parts(layout, whole, root), count(part.len()), datatype::<F>());
        let (part, whole) = (start(part), start_mut(whole));
        // SAFETY: as in `scatter`.
        unsafe {
            match root {
                Some(root) => ffi::MPI_Gatherv(part, len, float, whole, counts, starts, float, root, self.raw),
                None if layout.len == 0 => 0,
                None => ffi::MPI_Allgatherv(part, len, float, whole, counts, starts, float, self.raw),
            }
        };
    }

    /// Gives each rank its part of the sum of the wholes.
    pub(super) fn sum_and_scatter<F: Scalar>(self, whole: &[F], layout: &Layout, part: &mut [F]) {
        let [counts, _] = self.parts(layout, whole, None);
        assert!(layout.counts[self.rank as usize] == count(part.len()));
        let part = if part.is_empty() { ptr::null_mut() } else { start_mut(part) };
        if !whole.is_empty() {
            // SAFETY: as in `scatter`, and the part has room for this rank's count.
            unsafe { ffi::MPI_Reduce_scatter(start(whole), part, counts, datatype::<F>(), ffi::RSMPI_SUM, self.raw) };
        }
    }
}
