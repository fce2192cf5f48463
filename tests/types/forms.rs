//! The public forms on structs, whose `Vec`s they use in place.

use rayon_ad::{Differentiable, differentiate, zero_shadow, zero_vector_shadow};

use crate::support::{X, assert_close, assert_decided, panic_message, wave};

#[derive(Differentiable, Clone)]
struct Settings {
    a: f64,
    v: Vec<f64>,
}
impl Default for Settings {
    fn default() -> Self {
        Settings { a: 3.0, v: vec![1.0; 4] }
    }
}

#[differentiate]
fn defaults(x: &[f64]) -> f64 {
    let mut s = Settings { a: x[0], ..Default::default() };
    s.v[2] = x[1];
    let t = std::mem::take(&mut s);
    s.v[3] *= x[2];
    t.a * t.v[2] * s.v[3] + s.a
}

#[test]
fn a_default_is_passive() {
    assert_decided(defaults::check(&X));
}

#[derive(Differentiable, Clone, Copy, PartialEq, PartialOrd)]
struct Metres(f64);

#[differentiate]
impl Metres {
    fn max(&self, o: &Metres) -> Metres {
        Metres(self.0 * o.0)
    }

    fn len(&self) -> f64 {
        self.0 * 2.0
    }

    fn round(self) -> f64 {
        self.0 * 3.0
    }

    fn iter(&self) -> f64 {
        self.0
    }

    fn get(&self, i: usize) -> f64 {
        self.0 * i as f64
    }
}

#[differentiate]
fn lookalikes(x: &[f64]) -> f64 {
    let m = Metres(x[0]);
    m.max(&Metres(x[1])).len() + m.round() * m.iter() + m.get(2)
}

#[test]
fn methods_may_be_named_like_those_of_std() {
    assert_decided(lookalikes::check(&X));
}

#[derive(Differentiable, Clone)]
struct Borrowing<'a> {
    v: &'a [f64],
    k: f64,
}

#[differentiate]
fn scale(s: &mut Borrowing, x: f64) -> f64 {
    s.k *= x * s.v[0];
    s.k + s.v[1]
}

#[test]
fn a_mutable_struct_holds_a_slice() {
    let mut s = Borrowing { v: &X, k: 2.0 };
    let mut b = zero_shadow(&s);
    b.k = 1.0;
    let mut xb = 0.0;
    scale::adjoint(&mut s, &mut b, 3.0, &mut xb, 1.0);
    assert_close(&[b.k, b.v[0], b.v[1], xb], &[4.2, 12.0, 1.0, 2.8]);
}

#[derive(Differentiable, Clone)]
struct State {
    u: Vec<f64>,
    v: Vec<f64>,
    w: Vec<Vec<f64>>,
    k: f64,
}

#[differentiate]
fn shuffle(s: &mut State, o: &mut Vec<f64>) -> Vec<f64> {
    for i in 0..3 {
        s.v[i] = s.k * s.u[i] * s.v[2 - i];
    }
    std::mem::swap(&mut s.u, &mut s.v);
    std::mem::swap(o, &mut s.v);
    s.w.swap(0, 1);
    s.k *= o[0];
    let l = s.u.pop().unwrap();
    s.u.push(l * l);
    std::mem::replace(&mut s.w[0], o.iter().map(|a| a * a).collect())
}

#[test]
fn parameters_exchange_their_vecs() {
    let t = State { u: X[..3].to_vec(), v: X[3..].to_vec(), w: vec![wave(3, 0.3), wave(3, 1.0)], k: 1.3 };
    assert_decided(shuffle::check(&mut t.clone(), &mut wave(3, 2.0)));
}

#[differentiate]
fn by_value(mut s: State) -> State {
    s.u[0] = s.v[1] * s.u[0];
    s.v.push(s.k);
    s
}

#[test]
fn a_struct_is_moved_in_and_out() {
    let t = State { u: X[..3].to_vec(), v: X[3..].to_vec(), w: vec![wave(3, 0.3), wave(3, 1.0)], k: 1.3 };
    assert_decided(by_value::check(t));
}

#[derive(Differentiable)]
struct Spring {
    stiffness: f64,
    lengths: Vec<f64>,
    #[passive]
    rest: f64,
}

impl Clone for Spring {
    fn clone(&self) -> Self {
        Self { stiffness: self.stiffness, lengths: self.lengths.clone(), rest: 1.0 }
    }
}

#[differentiate]
impl Spring {
    fn energy(&self) -> f64 {
        let copy = self.clone();
        copy.lengths.iter().map(|length| 0.5 * copy.stiffness * (length - self.rest).powi(2)).sum()
    }

    fn stretch(&mut self, by: f64) {
        self.lengths.iter_mut().for_each(|length| *length *= by * self.stiffness);
    }
}

fn spring() -> Spring {
    Spring { stiffness: 2.0, lengths: vec![2.0, 4.0], rest: 1.0 }
}

#[test]
fn every_form_of_a_method_that_reads() {
    let (spring, mut one, mut two) = (spring(), zero_shadow(&spring()), zero_vector_shadow::<2, _>(&spring()));
    (one.stiffness, two.lengths[1]) = (1.0, [1.0, -1.0]);
    assert_eq!(spring.energy_tangent(&one), (10.0, 5.0));
    assert_eq!(spring.energy_tangent_vector(&two), (10.0, [6.0, -6.0]));
    // Adjoints are added to.
    spring.energy_adjoint(&mut one, 1.0);
    spring.energy_adjoint_vector(&mut two, [1.0, 2.0]);
    assert_eq!((one.stiffness, one.lengths), (6.0, vec![2.0, 6.0]));
    assert_eq!((two.stiffness, two.lengths), ([5.0, 10.0], vec![[2.0, 4.0], [7.0, 11.0]]));
    assert_eq!(spring.energy_gradient().1.stiffness, 5.0);
}

#[test]
fn every_form_of_a_method_that_changes() {
    let (mut one, mut two) = (zero_shadow(&spring()), zero_vector_shadow::<2, _>(&spring()));
    one.lengths[0] = 1.0;
    spring().stretch_tangent(&mut one, 3.0, 1.0);
    spring().stretch_tangent_vector(&mut two, 3.0, [1.0, 0.5]);
    assert_eq!((&one.lengths[..], &two.lengths[..]), (&[10.0, 8.0][..], &[[4.0, 2.0], [8.0, 4.0]][..]));
    let (mut by_b, mut by_bv) = (0.0, [0.0; 2]);
    spring().stretch_adjoint(&mut one, 3.0, &mut by_b);
    spring().stretch_adjoint_vector(&mut two, 3.0, &mut by_bv);
    assert_eq!((one.stiffness, one.lengths, by_b), (156.0, vec![60.0, 48.0], 104.0));
    assert_eq!((two.stiffness, two.lengths[1], by_bv), ([120.0, 60.0], [48.0, 24.0], [80.0, 40.0]));
}

#[test]
fn a_misshapen_field_is_named() {
    let mut shadow = zero_shadow(&spring());
    shadow.lengths.pop();
    let message = panic_message(|| spring().energy_tangent(&shadow));
    assert_eq!(message, "`self.lengths` has length 2, but its shadow has length 1");
}
