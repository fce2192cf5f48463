//! The communicators that the calls take, and how a reverse sweep holds on to one.
//!
//! Invariant: the attribute under [`key`] is an `Arc<Standing>`, which the communicator owns until it is freed.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use mpi::topology::SimpleCommunicator;
use mpi::traits::{AsRaw, Communicator, Group};
use mpi::{Rank, ffi};

use super::job;
use super::wire::{Link, ask};
use crate::long_runs::{Keeper, Kept, Owner};

/// What the calls take as a communicator: any of the `mpi` crate's own, or a [`SharedCommunicator`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a communicator",
    note = "pass one `&` to a `SimpleCommunicator`, a `CartesianCommunicator` or a `SharedCommunicator`"
)]
pub trait Ranks {
    #[doc(hidden)]
    fn __handle(&self) -> Handle<'_>;
}

/// A borrowed communicator.
#[doc(hidden)]
pub struct Handle<'c> {
    raw: ffi::MPI_Comm,
    owner: Option<&'c SharedCommunicator>,
}

#[diagnostic::do_not_recommend]
impl<C: Communicator + ?Sized> Ranks for C {
    fn __handle(&self) -> Handle<'_> {
        Handle { raw: self.as_raw(), owner: None }
    }
}

impl Ranks for SharedCommunicator {
    fn __handle(&self) -> Handle<'_> {
        Handle { raw: self.0.0.as_raw(), owner: Some(self) }
    }
}

impl Handle<'_> {
    pub(super) fn link(&self) -> Link {
        job::require_mpi();
        // SAFETY: MPI runs, and the communicator is borrowed.
        let is_between_groups = ask(|flag| unsafe { ffi::MPI_Comm_test_inter(self.raw, flag) }) != 0;
        assert!(!is_between_groups, "an intercommunicator has no differentiable calls: `merge` it first");
        Link::new(self.raw)
    }

    pub(super) fn hold(&self) -> Held {
        let link = self.link();
        Held { link, standing: Standing::of(link), _owner: self.owner.cloned() }
    }
}

/// A communicator that is `Clone`, `Send` and `Sync`, for a struct that rayon loops or checkpoints use.
///
/// It derefs to the `mpi` crate's own, which is freed with the last clone. A reverse sweep keeps one.
#[derive(Clone)]
pub struct SharedCommunicator(Arc<Anywhere>);

/// Lets a communicator go to other threads.
struct Anywhere(SimpleCommunicator);

// SAFETY: a handle means the same on any thread. Which threads may call MPI is a matter of the threading level, which
// the `mpi` crate leaves to its user: `SimpleCommunicator::world()` works on any.
unsafe impl Send for Anywhere {}
// SAFETY: the same.
unsafe impl Sync for Anywhere {}

impl From<SimpleCommunicator> for SharedCommunicator {
    fn from(communicator: SimpleCommunicator) -> Self {
        Self(Arc::new(Anywhere(communicator)))
    }
}

impl Deref for SharedCommunicator {
    type Target = SimpleCommunicator;

    fn deref(&self) -> &SimpleCommunicator {
        &self.0.0
    }
}

impl std::fmt::Debug for SharedCommunicator {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("SharedCommunicator").finish_non_exhaustive()
    }
}

/// A communicator that a reverse sweep will need, after the borrow of it has ended.
#[derive(Clone)]
pub(super) struct Held {
    link: Link,
    standing: Arc<Standing>,
    _owner: Option<SharedCommunicator>,
}

impl Held {
    fn require_alive(&self) {
        assert!(
            !self.standing.is_freed.load(Ordering::Relaxed),
            "the reverse sweep needs a communicator that has been freed: \
             make it outside the function and keep it until then, or make it a `SharedCommunicator`"
        );
    }

    pub(super) fn link(&self) -> Link {
        self.require_alive();
        job::require_mpi();
        self.link
    }

    pub(super) fn id(&self) -> usize {
        Arc::as_ptr(&self.standing).addr()
    }

    /// Counts a call of a forward sweep that every rank makes.
    pub(super) fn count_collective(&self) -> Turns {
        let turn = self.count(Channel::All);
        Turns { sent: turn, received: turn }
    }

    /// Counts the messages of one that only some do.
    pub(super) fn count_messages(&self, to: Option<Rank>, from: Option<Rank>) -> Turns {
        let count = |channel: Option<Channel>| channel.map_or(0, |channel| self.count(channel));
        Turns { sent: count(to.map(Channel::To)), received: count(from.map(Channel::From)) }
    }

    fn count(&self, channel: Channel) -> u32 {
        let mut calls = self.standing.calls.lock().unwrap_or_else(PoisonError::into_inner);
        let count = calls.entry(channel).or_default();
        *count = count.wrapping_add(1);
        *count
    }

    /// Whether this rank is the first of the communicator's in the world.
    pub(super) fn is_first(&self) -> bool {
        self.standing.is_first
    }
}

/// Lets a marked loop keep one of the `mpi` crate's communicators, which cannot be cloned. See [`Keeper`].
#[expect(missing_docs, reason = "each stands in for the method of its name that would clone")]
pub trait KeepCommunicator<C> {
    fn input(&self) -> Kept<C>;

    fn borrowing(&self) -> Kept<C> {
        self.input()
    }

    fn other(&self) -> Kept<C> {
        self.input()
    }
}

impl<C: Communicator> KeepCommunicator<C> for Keeper<'_, C> {
    fn input(&self) -> Kept<C> {
        let mut bytes = vec![MaybeUninit::<u128>::uninit(); size_of::<C>().div_ceil(size_of::<u128>())];
        let copy = bytes.as_mut_ptr().cast::<C>();
        // SAFETY: the trait is sealed, and each of its types is only a handle. The copy is never dropped.
        unsafe { copy.copy_from_nonoverlapping(self.0, 1) };
        Kept::owned_by(copy, Copied { _bytes: bytes, held: self.0.__handle().hold() })
    }
}

/// A copy of a communicator, which is good until the original is freed.
struct Copied {
    _bytes: Vec<MaybeUninit<u128>>,
    held: Held,
}

impl Owner for Copied {
    fn require_alive(&self) {
        self.held.require_alive();
    }
}

/// The numbers of a forward call among those with the same ranks. Its reverse quotes them, since a rank that took two
/// calls of one kind in another order than the rest would get the wrong adjoints with the right header.
#[derive(Clone, Copy)]
pub(super) struct Turns {
    pub(super) sent: u32,
    pub(super) received: u32,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Channel {
    All,
    To(Rank),
    From(Rank),
}

struct Standing {
    is_freed: AtomicBool,
    is_first: bool,
    /// How many calls of forward sweeps there have been.
    calls: Mutex<BTreeMap<Channel, u32>>,
}

impl Standing {
    fn of(link: Link) -> Arc<Self> {
        let mut known = ptr::null::<Self>();
        // SAFETY: the communicator is alive, and the attribute is as the invariant says.
        unsafe {
            if ask(|found| ffi::MPI_Comm_get_attr(link.raw, key(), (&raw mut known).cast(), found)) == 0 {
                known = Arc::into_raw(Arc::new(Self {
                    is_freed: false.into(),
                    is_first: is_first(link),
                    calls: Mutex::default(),
                }));
                ffi::MPI_Comm_set_attr(link.raw, key(), known.cast_mut().cast());
            }
            Arc::increment_strong_count(known);
            Arc::from_raw(known)
        }
    }
}

fn is_first(link: Link) -> bool {
    let (world, ranks) = (SimpleCommunicator::world().group(), Vec::from_iter(0..link.size));
    let mut in_world = ranks.clone();
    // SAFETY: the communicator is alive, and there is room for each of its ranks.
    unsafe {
        let mut group = ffi::RSMPI_GROUP_NULL;
        ffi::MPI_Comm_group(link.raw, &raw mut group);
        ffi::MPI_Group_translate_ranks(group, link.size, ranks.as_ptr(), world.as_raw(), in_world.as_mut_ptr());
        ffi::MPI_Group_free(&raw mut group);
    }
    in_world.into_iter().filter(|&rank| rank >= 0).min() == world.rank()
}

fn key() -> c_int {
    unsafe extern "C" fn freed(_: ffi::MPI_Comm, _: c_int, standing: *mut c_void, _: *mut c_void) -> c_int {
        // SAFETY: by the invariant.
        unsafe { Arc::from_raw(standing.cast::<Standing>()) }.is_freed.store(true, Ordering::Relaxed);
        0
    }
    static KEY: OnceLock<c_int> = OnceLock::new();
    *KEY.get_or_init(|| new_key(freed))
}

/// The key of an attribute that duplicates do not inherit. MPI calls `freed` when its communicator is.
pub(super) fn new_key(freed: unsafe extern "C" fn(ffi::MPI_Comm, c_int, *mut c_void, *mut c_void) -> c_int) -> c_int {
    unsafe extern "C" fn not_copied(
        _: ffi::MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        is_copied: *mut c_int,
    ) -> c_int {
        // SAFETY: MPI gives room for the answer.
        unsafe { is_copied.write(0) };
        0
    }
    // SAFETY: MPI runs.
    ask(|key| unsafe { ffi::MPI_Comm_create_keyval(Some(not_copied), Some(freed), key, ptr::null_mut()) })
}
