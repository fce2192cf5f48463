//! Which threads run the forms. Work that must be concurrent waits for its partners, so no test times anything.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex};
use std::thread;
use std::time::Duration;

use rayon::ThreadPool;
use rayon::prelude::*;
use rayon_ad::differentiate;

use crate::support::{pool, values};

/// Lets nobody go on until `size` threads have come.
pub struct Meeting {
    size: usize,
    arrived: Mutex<usize>,
    complete: Condvar,
}

impl Meeting {
    fn of(size: usize) -> Self {
        Self { size, arrived: Mutex::new(0), complete: Condvar::new() }
    }

    fn attend(&self) {
        let mut arrived = self.arrived.lock().unwrap();
        *arrived += 1;
        self.complete.notify_all();
        let waited = self.complete.wait_timeout_while(arrived, Duration::from_secs(30), |arrived| *arrived < self.size);
        assert!(!waited.unwrap().1.timed_out(), "the work did not run side by side");
    }
}

macro_rules! in_every_form {
    ($f:ident, $x:expr, $passive:expr) => {{
        let (x, len) = ($x, $x.len());
        $f::tangent(x, x, $passive);
        $f::tangent_vector(x, &vec![[1.0; 2]; len], $passive);
        $f::adjoint(x, &mut vec![0.0; len], $passive, 1.0);
        $f::adjoint_vector(x, &mut vec![[0.0; 2]; len], $passive, [1.0; 2]);
    }};
}

#[test]
fn eight_long_iterations_use_eight_threads() {
    #[differentiate(passive(meeting))]
    fn slow(x: f64, meeting: &Meeting) -> f64 {
        meeting.attend();
        x * x
    }
    #[differentiate(passive(meeting))]
    fn f(x: &[f64], meeting: &Meeting) -> f64 {
        x.par_iter().map(|&x| slow(x, meeting)).sum()
    }
    pool(8).install(|| in_every_form!(f, &values(8, 0.0), &Meeting::of(8)));
}

#[test]
fn recursive_joins_run_side_by_side() {
    #[differentiate(passive(meeting))]
    fn halve(v: &mut [f64], meeting: &Meeting) {
        if let [only] = v {
            meeting.attend();
            *only *= *only;
        } else {
            let (left, right) = v.split_at_mut(v.len() / 2);
            rayon::join(|| halve(left, meeting), || halve(right, meeting));
        }
    }
    #[differentiate(passive(meeting))]
    fn f(x: &[f64], meeting: &Meeting) -> f64 {
        let mut v = x.to_vec();
        halve(&mut v, meeting);
        v.iter().sum()
    }
    pool(4).install(|| in_every_form!(f, &values(4, 0.0), &Meeting::of(4)));
}

#[test]
fn install_runs_in_its_pool() {
    struct Settings {
        pool: ThreadPool,
    }
    #[differentiate(passive(settings))]
    fn f(x: &[f64], settings: &Settings) -> f64 {
        settings.pool.install(|| {
            assert_eq!((rayon::current_num_threads(), rayon::current_thread_index().is_some()), (5, true));
            x.par_iter().map(|x| x * x).sum::<f64>()
        })
    }
    let settings = Settings { pool: pool(5) };
    in_every_form!(f, &values(9, 0.0), &settings);
    assert_eq!(f::gradient(&[1.0, 2.0], &settings), (5.0, vec![2.0, 4.0]));
}

#[test]
fn a_small_loop_stays_on_the_calling_thread() {
    /// Notes who reads it. Indexing has no effects as far as the macro knows.
    struct Watched(Mutex<HashSet<thread::ThreadId>>);
    impl std::ops::Index<usize> for Watched {
        type Output = f64;
        fn index(&self, _: usize) -> &f64 {
            self.0.lock().unwrap().insert(thread::current().id());
            &2.0
        }
    }
    #[differentiate(passive(watched))]
    fn f(x: &[f64], watched: &Watched) -> f64 {
        (0..x.len()).into_par_iter().map(|i| x[i] * watched[i]).sum()
    }
    let watched = Watched(Mutex::default());
    pool(4).install(|| in_every_form!(f, &values(500, 0.0), &watched));
    assert_eq!(watched.0.into_inner().unwrap().len(), 1);
}

#[test]
fn a_panic_reaches_the_caller_and_the_next_call_works() {
    #[differentiate]
    fn f(x: &[f64], picks: &[usize]) -> f64 {
        let gather = |picks: &[usize]| picks.par_iter().map(|&pick| x[pick] * x[pick]).sum::<f64>();
        let (a, b) = rayon::join(|| gather(&picks[..1]), || gather(&picks[1..]));
        a + b
    }
    let (x, mut picks) = (values(50_000, 0.0), Vec::from_iter(0..50_000));
    pool(3).install(|| {
        picks[40_000] = 77_777;
        let calls: [&dyn Fn(); 2] = [&|| _ = f::tangent(&x, &x, &picks), &|| _ = f::gradient(&x, &picks)];
        for call in calls {
            let payload = catch_unwind(AssertUnwindSafe(call)).unwrap_err();
            assert!(payload.downcast::<String>().unwrap().contains("the index is 77777"));
        }
        picks[40_000] = 40_000;
        assert_eq!(f::gradient(&x, &picks).1, Vec::from_iter(x.iter().map(|x| 2.0 * x)));
    });
}
