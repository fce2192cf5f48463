//! Code that receives no differentiated value is left as it is written.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Mutex;

use rayon_ad::detach;

use crate::programs::{X, Y};

#[derive(Clone)]
pub struct Generator(u64);

impl Generator {
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    fn fill(&mut self, values: &mut [f64]) {
        values.fill_with(|| self.uniform());
    }
}

#[derive(Clone, Copy)]
pub enum Boundary {
    Periodic,
    Fixed(f64),
    Robin { gain: f64 },
}

#[derive(Clone)]
pub struct Mesh {
    spacing: f64,
    edges: Vec<(usize, usize)>,
    weights: Vec<f64>,
    boundary: Boundary,
}

impl Mesh {
    fn ring(boundary: Boundary) -> Self {
        Self { spacing: 0.5, edges: (0..6).map(|i| (i, (i + 1) % 6)).collect(), weights: Y.to_vec(), boundary }
    }

    fn len(&self) -> usize {
        self.edges.len()
    }

    fn max(&self) -> f64 {
        2.4
    }

    fn get(&self, i: usize) -> f64 {
        self.weights[i]
    }

    fn iter(&self) -> impl Iterator<Item = usize> {
        self.edges.iter().map(|edge| edge.1)
    }

    fn neighbours(&self, i: usize) -> impl Iterator<Item = usize> {
        self.edges.iter().filter(move |edge| edge.0 == i).map(|edge| edge.1)
    }
}

/// Counts the scopes that it has been dropped from.
struct Scope<'a>(&'a Cell<f64>);

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() + 1.0);
    }
}

programs!(
    #[check(0.3, &mut Generator(7))]
    #[options(passive(generator))]
    fn random_walk(volatility: f64, generator: &mut Generator) -> f64 {
        let mut price = 1.0;
        while generator.uniform() < 0.95 {
            price *= (volatility * (generator.uniform() - 0.5)).exp();
        }
        price * volatility
    }

    #[check(&X)]
    fn buffer_is_filled_before_it_is_differentiated(x: &[f64]) -> f64 {
        let (mut generator, mut noise) = (Generator(1), vec![0.0; 6]);
        generator.fill(&mut noise);
        for i in 0..6 {
            noise[i] *= x[i] * x[(generator.uniform() * 6.0) as usize];
        }
        noise.iter().sum()
    }

    #[check(&X)]
    fn passive_buffer_is_refilled(x: &[f64]) -> f64 {
        let (mut generator, mut noise, mut total) = (Generator(1), [0.0; 6], 0.0);
        for _ in 0..3 {
            generator.fill(&mut noise);
            total += x.iter().zip(&noise).map(|(x, n)| x * x * n).sum::<f64>();
        }
        total
    }

    #[check(&X, &Mesh::ring(Boundary::Periodic))]
    #[check(&X, &Mesh::ring(Boundary::Fixed(0.4)))]
    #[check(&X, &Mesh::ring(Boundary::Robin { gain: 0.4 }))]
    #[options(wrt(u))]
    fn fields_and_variants(u: &[f64], mesh: &Mesh) -> f64 {
        let Mesh { spacing, weights, .. } = mesh;
        let ghost = match mesh.boundary {
            Boundary::Periodic => u[5],
            Boundary::Fixed(value) => value,
            Boundary::Robin { gain } => gain * u[0],
        };
        let mut energy = ghost * ghost / spacing;
        for (&(i, j), weight) in mesh.edges.iter().zip(weights) {
            energy += weight * (u[i] - u[j]).powi(2) / mesh.spacing;
        }
        energy + mesh.weights.iter().enumerate().map(|(i, w)| w * u[i]).sum::<f64>()
    }

    #[check(&X, &Mesh::ring(Boundary::Periodic))]
    #[options(passive(mesh))]
    fn methods_named_like_those_of_std(u: &[f64], mesh: &Mesh) -> f64 {
        let mut total = mesh.iter().map(|j| u[j] * mesh.get(j)).sum::<f64>() / mesh.max();
        for i in 0..mesh.len() {
            total += mesh.neighbours(i).map(|j| u[i] * u[j]).sum::<f64>();
        }
        total * mesh.get(u[2] as usize)
    }

    #[check(&X, "CHOH")]
    fn maps_and_strings(x: &[f64], formula: &str) -> f64 {
        let masses = HashMap::from([('C', 12.0), ('H', 1.0), ('O', 16.0)]);
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        let mut total = 0.0;
        for (i, element) in formula.chars().enumerate() {
            total += masses[&element] * x[i] * masses.get(&'H').copied().unwrap_or(0.0);
            *counts.entry(element.to_lowercase().to_string()).or_default() += 1;
        }
        for (name, &count) in &counts {
            total *= match name.as_str() {
                "h" => x[count],
                _ => 1.0,
            };
        }
        total
    }

    #[check(&X)]
    fn breadth_first_search(x: &[f64]) -> f64 {
        let (mut queue, mut seen, mut total) = (VecDeque::from([0usize]), HashSet::new(), 1.0);
        while let Some(node) = queue.pop_front() {
            if !seen.insert(node) {
                continue;
            }
            total = total * x[node] + 1.0;
            queue.extend([(node + 2) % 6, (x[node].abs() * 2.1) as usize]);
        }
        total
    }

    #[check(&X)]
    fn cells_change_between_reads(x: &[f64]) -> f64 {
        let (scale, log, mut total) = (Cell::new(1.0), RefCell::new(vec![2.0]), 0.0);
        for v in x {
            total += v * v * scale.get() * log.borrow()[0];
            scale.set(scale.get() + 0.5);
            log.borrow_mut()[0] *= 0.9;
        }
        total
    }

    #[check(&X)]
    fn locks_are_released_in_time(x: &[f64]) -> f64 {
        let (shared, mut total) = (Mutex::new(1.5), 0.0);
        for v in x {
            {
                let mut held = shared.try_lock().unwrap();
                *held += 1.0;
                total += *held * v;
            }
            total += v * v * *shared.try_lock().unwrap();
            total *= 0.1 * *shared.try_lock().unwrap();
        }
        total
    }

    #[check(0.7)]
    fn values_are_dropped_at_the_end_of_their_block(x: f64) -> f64 {
        let dropped = Cell::new(0.0);
        let y = {
            let timer = Scope(&dropped);
            x * (1.0 + timer.0.get())
        };
        let z = {
            let _span = Scope(&dropped);
            y * dropped.get()
        };
        z * dropped.get()
    }

    #[check(&X, &|t| t.cos())]
    #[options(wrt(x))]
    fn passive_function_parameter(x: &[f64], forcing: &dyn Fn(f64) -> f64) -> f64 {
        let table: Box<[f64]> = (0..6).map(|i| forcing(f64::from(i))).collect();
        x.iter().zip(table.iter()).map(|(x, f)| x * x * f * forcing(0.5)).sum()
    }

    #[check(&X)]
    fn derivative_ends_in_control_decisions(x: &[f64]) -> f64 {
        let steps = (detach(x[2]) * 2.1).ceil() as usize;
        let bits = detach(x[0]).to_bits() >> 63;
        (0..steps).map(|i| x[i] * x[i].floor() + x[i].signum() * x[i].round() * x[0]).sum::<f64>() + bits as f64
    }

    #[check(0.7)]
    fn guard_is_used_with_a_differentiated_index(x: f64) -> f64 {
        let m = Mutex::new(vec![1.0, 2.0]);
        let y = x * m.try_lock().unwrap()[x as usize];
        y * m.try_lock().unwrap()[(x * 2.0) as usize] * x
    }

    #[check(0.7)]
    fn refcell_in_a_condition(x: f64) -> f64 {
        let m = RefCell::new(1.0);
        if x < *m.borrow() {
            *m.borrow_mut() = 3.0;
        }
        let y = x * *m.borrow();
        *m.borrow_mut() += 1.0;
        y * x
    }

    #[check(0.7)]
    fn wildcard_drops_at_once(x: f64) -> f64 {
        let c = Cell::new(1.0);
        let _ = Scope(&c);
        let y = x * c.get();
        let f = |t: f64| {
            let _tick = Scope(&c);
            t * c.get()
        };
        f(y) * f(x)
    }
);
