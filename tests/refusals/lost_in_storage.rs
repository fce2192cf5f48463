//! A differentiated value is stored where no shadow follows it.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use rayon_ad::differentiate;

#[differentiate(passive(work, last))]
fn passive_parameters(v: &[f64], work: &mut [f64], last: &mut f64) -> f64 {
    work.par_iter_mut().zip(v).for_each(|(w, v)| *w = v.exp());
    *last = v[0];
    work[0] * *last
}

#[differentiate(passive(work))]
fn copied_to_a_passive_parameter(v: &[f64], work: &mut [f64]) -> f64 {
    work.copy_from_slice(v);
    work[0]
}

struct Statistics {
    mean: f64,
}

#[differentiate]
fn field(a: f64) -> f64 {
    let mut statistics = Statistics { mean: 0.0 };
    statistics.mean = a;
    statistics.mean
}

#[differentiate]
fn hash_map(a: f64) -> f64 {
    let mut groups: HashMap<usize, f64> = HashMap::new();
    *groups.entry(0).or_insert(0.0) += a;
    groups[&0]
}

#[differentiate]
fn mutex(v: &[f64]) -> f64 {
    let total = Mutex::new(0.0);
    v.par_iter().for_each(|v| *total.lock().unwrap() += v * v);
    total.into_inner().unwrap()
}

#[differentiate]
fn cell_and_box(a: f64) -> f64 {
    let cell = Cell::new(0.0);
    cell.set(a);
    cell.get() * *Box::new(a)
}

thread_local! {
    static SCRATCH: RefCell<f64> = const { RefCell::new(0.0) };
}

#[differentiate]
fn thread_local(a: f64) -> f64 {
    SCRATCH.with(|scratch| *scratch.borrow_mut() = a);
    SCRATCH.with_borrow(|scratch| *scratch)
}

static mut LAST: f64 = 0.0;

#[differentiate]
fn mutable_static(a: f64) -> f64 {
    unsafe {
        LAST = a;
        LAST
    }
}

#[differentiate]
fn bits(a: f64) -> f64 {
    let atomic = AtomicU64::new(a.to_bits());
    f64::from_bits(atomic.load(Ordering::Relaxed)) + f64::from_le_bytes(a.to_le_bytes())
}

#[differentiate]
fn pointers(v: &[f64], a: f64) -> f64 {
    let (first, second) = (v.as_ptr(), &a as *const f64);
    unsafe { *first * *second }
}

#[differentiate]
fn channel(a: f64) -> f64 {
    let (sender, receiver) = std::sync::mpsc::channel();
    sender.send(a).unwrap();
    receiver.recv().unwrap()
}

#[differentiate]
fn error_side_of_a_result(a: f64) -> f64 {
    let outcome: Result<f64, f64> = Err(a * a);
    match outcome {
        Ok(value) | Err(value) => value,
    }
}

#[differentiate]
fn deque(v: &[f64]) -> f64 {
    let window: VecDeque<f64> = v.iter().copied().collect();
    window[0]
}

fn main() {}
