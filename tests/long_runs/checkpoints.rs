//! Checkpointed loops of many shapes. A tangent runs the loop as it stands, so `check` compares each
//! adjoint with derivatives that involve no checkpoint, as well as with finite differences.

use rayon::prelude::*;
use rayon_ad::{Differentiable, differentiate};

use crate::outcomes::assert_decided;
use crate::threads::on_threads;
use crate::{assert_close, wavy};

#[differentiate]
fn diffuse(next: &mut [f64], u: &[f64], k: &[f64]) {
    let n = u.len();
    next.par_iter_mut().enumerate().for_each(|(i, next)| {
        let (left, right) = (u[(i + n - 1) % n], u[(i + 1) % n]);
        *next = u[i] + 0.2 * k[i] * (left - 2.0 * u[i] + right) + 0.01 * u[i].sin();
    });
}

#[differentiate]
fn heat(start: &[f64], k: &[f64], steps: usize) -> f64 {
    let (mut u, mut next, mut loss) = (start.to_vec(), vec![0.0; start.len()], 0.0);
    #[checkpoint(snapshots = 3)]
    for step in 0..steps {
        diffuse(&mut next, &u, k);
        std::mem::swap(&mut u, &mut next);
        loss += u.par_iter().map(|u| u * u).sum::<f64>() / (1 + step) as f64;
    }
    loss + u[0]
}

#[differentiate(adjoint)]
fn heat_without(start: &[f64], k: &[f64], steps: usize) -> f64 {
    let (mut u, mut next, mut loss) = (start.to_vec(), vec![0.0; start.len()], 0.0);
    for step in 0..steps {
        diffuse(&mut next, &u, k);
        std::mem::swap(&mut u, &mut next);
        loss += u.par_iter().map(|u| u * u).sum::<f64>() / (1 + step) as f64;
    }
    loss + u[0]
}

#[test]
fn parallel_steps_give_the_same_gradient_at_any_thread_count() {
    on_threads(1, || assert_decided(heat::check(&wavy(7, 1.0), &wavy(7, 0.8), 11)));
    let (start, k) = (wavy(6000, 1.0), wavy(6000, 0.8));
    let (value, gradient) = heat::gradient(&start, &k, 13);
    let (plain_value, plain) = heat_without::gradient(&start, &k, 13);
    assert_close(&[value], &[plain_value], 1e-14);
    assert_close(&gradient.0, &plain.0, 1e-14);
    assert_close(&gradient.1, &plain.1, 1e-14);
    for threads in [1, 3] {
        assert_eq!(on_threads(threads, || heat::gradient(&start, &k, 13)), (value, gradient.clone()));
    }
}

#[derive(Clone)]
struct Random(u64);

impl Random {
    fn next(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 11) as f64 / (1u64 << 53) as f64 - 0.5
    }
}

#[differentiate(tangent, adjoint, passive(random))]
fn walk(x: &mut [f64], drift: f64, random: &mut Random) -> f64 {
    let (mut time, mut own) = (0.0, Random(7));
    let scaled = |noise: f64| noise * 0.5;
    #[checkpoint(snapshots = 2)]
    while time < 3.0 {
        let dt = 0.2 + 0.1 * own.next();
        for x in x.iter_mut() {
            *x += drift * x.cos() * dt + *x * scaled(random.next());
        }
        time += dt;
    }
    x[0] * time + own.next()
}

#[test]
fn random_generators_are_part_of_the_state() {
    assert_decided(walk::check(&mut wavy(3, 1.0), 0.4, &mut Random(1)));
    let (mut plain, mut swept) = (Random(1), Random(1));
    let value = walk(&mut wavy(3, 1.0), 0.4, &mut plain);
    assert_eq!(walk::adjoint(&mut wavy(3, 1.0), &mut [0.0; 3], 0.4, &mut 0.0, &mut swept, 1.0), value);
    assert_eq!(plain.0, swept.0);
}

#[differentiate(tangent, adjoint)]
fn jumps(x: &[f64], limit: f64) -> Vec<f64> {
    let (mut previous, mut current, mut history, mut count) = (x.to_vec(), x.to_vec(), Vec::new(), 0_u32);
    #[checkpoint(snapshots = 3)]
    'time: loop {
        count += 1;
        let next: Vec<f64> = current.iter().zip(&previous).map(|(a, b)| a + 0.2 * (a * b).sin().abs()).collect();
        previous = current;
        current = next;
        if count % 3 == 0 {
            continue;
        }
        for value in &current {
            if *value > limit {
                history.push(value * limit);
                break 'time;
            }
        }
        history.push(current[0] * previous[1]);
    }
    #[checkpoint(snapshots = 2)]
    for k in 1.. {
        current[1] *= history[k].cos();
        if k == 3 {
            break;
        }
    }
    history.extend(current);
    history
}

#[test]
fn steps_move_grow_and_jump() {
    assert_decided(jumps::check(&wavy(3, 0.9), 2.2));
}

#[differentiate(tangent, adjoint, passive(weights))]
fn items(out: &mut [f64], data: &[f64], weights: &[f32], x: f64) -> f64 {
    let (mut y, mut first) = (x, 1);
    #[checkpoint(snapshots = 2)]
    for (k, (row, datum)) in out.chunks_mut(2).zip(&data[first..]).enumerate().skip(1) {
        first += k;
        y = (y * datum).sin() + row[1];
        row[0] *= y;
    }
    #[checkpoint(snapshots = 2)]
    for &weight in weights {
        y = y.cos() * f64::from(weight);
    }
    let evens = (0..first).step_by(2);
    #[checkpoint(snapshots = 2)]
    for k in evens {
        y = y.sin() + 0.1 * k as f64 * x;
    }
    let factors = vec![x, 2.0 * x, 0.5];
    #[checkpoint(snapshots = 2)]
    for factor in factors {
        y = (y * factor).cos();
    }
    #[checkpoint(snapshots = 2)]
    for _ in 3..first.min(2) {
        y *= 2.0;
    }
    y
}

#[test]
fn a_loop_may_run_over_collections() {
    assert_decided(items::check(&mut wavy(10, 1.0), &wavy(7, 0.5), &[0.5, 1.5, 0.7], 0.8));
}

#[derive(Clone, Differentiable)]
struct Particle {
    at: [f64; 2],
    mass: f32,
}

#[derive(Clone, Differentiable)]
struct Swarm {
    particles: Vec<Particle>,
    pull: f64,
    last: Option<f64>,
    #[passive]
    random: Random,
}

#[differentiate(tangent, adjoint)]
impl Swarm {
    fn step(&mut self, field: &[f64]) {
        let (pull, noise) = (self.pull, self.random.next());
        for particle in &mut self.particles {
            let [x, y] = particle.at;
            particle.at = [x + pull * (y * field[0]).sin(), y - field[1] * x * f64::from(particle.mass) + noise];
        }
        self.last = Some(self.last.unwrap_or(0.0) + self.particles[0].at[0]);
    }

    fn run(&mut self, field: &[f64], steps: usize) {
        #[checkpoint(snapshots = 2)]
        for _ in 0..steps {
            self.step(field);
        }
    }
}

#[differentiate(tangent, adjoint)]
fn twice(p: &[f64]) -> f64 {
    let particles = p.iter().map(|&p| Particle { at: [p, p * p], mass: 0.25_f32 }).collect();
    let mut swarm = Swarm { particles, pull: p[0], last: None, random: Random(3) };
    let mut field = vec![p[1], p[2]];
    for _ in 0..2 {
        swarm.run(&field, 5);
        field[0] = 0.5 * field[0] * field[1];
    }
    drop(field);
    swarm.last.unwrap() + swarm.particles[2].at[1]
}

#[test]
fn a_method_is_reversed_after_its_caller_has_changed_the_inputs() {
    assert_decided(twice::check(&wavy(3, 0.6)));
}

#[differentiate(tangent, adjoint)]
fn nested<T: num_traits::Float + Send + Sync>(k: &[T], starts: &[T]) -> T {
    let each = starts.par_iter().map(|&start| {
        let mut y = start;
        #[checkpoint(snapshots = 2)]
        for outer in 0..4 {
            let gain = y.cos();
            #[checkpoint(snapshots = 2)]
            for inner in 0..outer + 2 {
                y = (y * gain + k[inner]).sin();
            }
        }
        y
    });
    each.reduce(T::zero, |a, b| a + b)
}

#[test]
fn loops_nest_in_each_other_and_in_parallel_loops() {
    on_threads(1, || assert_decided(nested::check(&wavy(5, 0.4), &wavy(3, 1.0))));
    let (k, starts) = (wavy(5, 0.4), wavy(200, 1.0));
    let (_, gradient) = nested::gradient(&k, &starts);
    let (_, slope) = nested::tangent(&k, &[0.0, 1.0, 0.0, 0.0, 0.0], &starts, &[0.0; 200]);
    assert_close(&[gradient.0[1]], &[slope], 1e-13);
    assert_eq!(on_threads(3, || nested::gradient(&k, &starts)).1, gradient);
}

#[differentiate(tangent, adjoint)]
fn grown(u: Vec<f64>, rate: f64, most: f64) -> Result<Vec<f64>, Box<dyn std::error::Error>> {
    if u[0] > most {
        return Err("too large".into());
    }
    Ok(u.iter().map(|u| u + rate * u.sin().abs()).collect())
}

#[differentiate(tangent, adjoint, passive(most))]
fn escapes(x: &[f64], enough: f64, most: f64) -> Result<f64, Box<dyn std::error::Error>> {
    let mut u = x.to_vec();
    for round in 0..2 {
        'rounds: {
            #[checkpoint(snapshots = 2)]
            for step in 0..9 {
                u = grown(u, 0.1 * x[1], most)?;
                if u[0] > enough {
                    return Ok(u[1] * enough);
                }
                if step == 6 && round == 0 {
                    break 'rounds;
                }
            }
            u[1] *= u[0];
        }
    }
    let mut y = u[1];
    let last = {
        #[checkpoint(snapshots = 2)]
        loop {
            y = 0.7 * y * x[0].cos();
            if y < 0.01 {
                break y * u[0];
            }
        }
    };
    Ok(last + y)
}

#[test]
fn a_step_may_leave_more_than_its_loop() {
    let x = [0.5, 0.9];
    for enough in [0.1, 0.7, 1.2, 9.0] {
        let (mut x_b, mut enough_b) = ([0.0; 2], 0.0);
        let value = escapes::adjoint(&x, &mut x_b, enough, &mut enough_b, 9.0, Some(1.0)).unwrap();
        let (_, slope) = escapes::tangent(&x, &[1.0, 0.3], enough, 0.7, 9.0);
        assert_eq!(value, escapes(&x, enough, 9.0).unwrap());
        assert_close(&[x_b[0] + 0.3 * x_b[1] + 0.7 * enough_b], &[slope.unwrap()], 1e-13);
    }
    let failed = escapes::adjoint(&x, &mut [0.0; 2], 9.0, &mut 0.0, 0.8, None);
    assert_eq!(failed.unwrap_err().to_string(), "too large");
}

/// It cannot be copied as a whole.
#[derive(Differentiable)]
struct Rod {
    u: Vec<f64>,
    stiffness: Vec<f64>,
    damping: f64,
    #[passive]
    log: std::sync::Mutex<Vec<usize>>,
    #[passive]
    steps: usize,
}

#[differentiate(tangent, adjoint)]
impl Rod {
    fn relax(&mut self) {
        let stiffness = &self.stiffness;
        #[checkpoint(snapshots = 2)]
        for _ in 0..self.steps {
            self.u = self.u.iter().zip(stiffness).map(|(u, k)| u - self.damping * (k * u).sin()).collect();
            self.steps -= 1;
        }
        self.log.lock().unwrap().push(self.steps);
    }
}

#[derive(Clone, Differentiable)]
struct Borrowed<'a> {
    gains: &'a [f64],
}

#[differentiate(tangent, adjoint)]
impl Borrowed<'_> {
    #[inline(never)]
    fn gain(&self, k: usize) -> f64 {
        self.gains[k % self.gains.len()]
    }

    fn response(&self, start: f64) -> f64 {
        let mut y = start;
        #[checkpoint(snapshots = 2)]
        for k in 0..5 {
            y = (y * self.gains[k % 3]).sin();
        }
        y
    }
}

#[differentiate(tangent, adjoint)]
fn rod(x: &[f64]) -> f64 {
    let mut rod = Rod { u: x.to_vec(), stiffness: x.to_vec(), damping: 0.1 * x[0], log: Default::default(), steps: 7 };
    rod.relax();
    assert_eq!(rod.steps, 0);
    Borrowed { gains: x }.response(rod.u[1])
}

#[differentiate(adjoint)]
fn amplified(model: &Borrowed<'_>) -> f64 {
    let mut y = 1.0;
    #[checkpoint(snapshots = 2)]
    for k in 0..3 {
        y *= model.gain(k);
    }
    y
}

#[test]
fn a_loop_copies_only_the_fields_that_it_names_and_borrows_the_inputs_of_a_form() {
    assert_decided(rod::check(&wavy(3, 0.8)));
    assert_eq!(amplified::gradient(&Borrowed { gains: &[2.0, 3.0] }).1.gains, [12.0, 4.0]);
}

#[test]
fn a_pullback_runs_the_loop_again_for_each_seed() {
    let (start, k) = (wavy(7, 1.0), wavy(7, 0.8));
    let ((_, expected), (_, mut pullback)) = (heat::gradient(&start, &k, 11), heat::pullback(&start, &k, 11));
    drop((start, k));
    for _ in 0..2 {
        assert_close(&pullback.pull(1.0).1, &expected.1, 1e-14);
    }
}

#[derive(rayon_ad::Differentiable)]
struct Labelled {
    #[passive]
    name: &'static str,
    rate: f64,
}

fn length_of(text: &'static str) -> f64 {
    text.len() as f64
}

#[differentiate(adjoint)]
fn labelled(model: &Labelled, label: &'static str, log: &mut Vec<&'static str>) -> f64 {
    let (mut x, is_fast) = (1.0, model.rate > 1.0);
    let pace = if is_fast { "fast" } else { "slow" };
    let mut phase: &'static str = "a";
    #[checkpoint(snapshots = 2)]
    for _ in 0..2 {
        x *= model.rate * length_of(phase);
        log.extend([label, model.name]);
        #[checkpoint(snapshots = 1)]
        for _ in 0..1 {
            x *= length_of(pace);
        }
        phase = "bc";
    }
    x
}

#[test]
fn a_step_may_keep_a_static_reference() {
    let mut log = Vec::new();
    let (value, gradient) = labelled::gradient(&Labelled { name: "model", rate: 3.0 }, "step", &mut log);
    assert_eq!((value, gradient.rate, log), (288.0, 192.0, vec!["step", "model", "step", "model"]));
}
