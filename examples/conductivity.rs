//! Recovering a plate's conductivity from a few temperature sensors.
//!
//! The rim of the plate is heated and cooled in a pattern that travels round it. L-BFGS then looks for
//! the conductivity of every cell that gives the same readings. Each gradient is one adjoint of the
//! whole experiment, which keeps 24 states of the plate and not thousands.
//!
//! It draws to the path on the command line, or to `target/conductivity.svg`.

mod common;

use std::error::Error;
use std::f64::consts::TAU;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use argmin::core::observers::{Observe, ObserverMode};
use argmin::core::{KV, State};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use common::{COLOURS, Canvas, Drawn};
use plotters::prelude::*;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand_distr::{Distribution, StandardNormal};
use rayon::prelude::*;
use rayon_ad::differentiate;

/// The conductivity lies between these, which keeps the steps stable whatever the optimiser tries.
const LEAST: f64 = 0.2;
const MOST: f64 = 3.0;

/// The standard deviation of a reading. The rim's temperature swings between -1 and 1.
const NOISE: f64 = 0.002;
const READINGS: usize = 60;
const DURATION: f64 = 0.3;

/// How much a rough conductivity costs, beside the misfit.
const SMOOTHING: f64 = 8.0;

/// A square plate of side 1, its heaters and its sensors.
#[derive(Clone)]
pub struct Experiment {
    /// The cells along one side.
    side: usize,
    /// Each cell of the rim, and its angle from the centre.
    rim: Vec<(usize, f64)>,
    /// The cell of each sensor.
    sensors: Vec<usize>,
    steps_per_reading: usize,
}

impl Experiment {
    /// With `side` by `side` cells, and five by five sensors.
    pub fn new(side: usize) -> Self {
        let is_on_rim = |&cell: &usize| [cell % side, cell / side].iter().any(|&at| at == 0 || at == side - 1);
        let angle = |(x, y): (f64, f64)| (y - 0.5).atan2(x - 0.5);
        let rim = (0..side * side).filter(is_on_rim).map(|cell| (cell, angle(centre(cell, side)))).collect();
        let line = |k: usize| (k + 1) * side / 6;
        let sensors = (0..25).map(|k| line(k / 5) * side + line(k % 5)).collect();
        let stable_steps = DURATION * 4.0 * MOST * (side * side) as f64;
        Self { side, rim, sensors, steps_per_reading: (stable_steps / READINGS as f64).ceil() as usize }
    }

    fn steps(&self) -> usize {
        READINGS * self.steps_per_reading
    }

    /// The conductivity that is to be found: one patch that conducts well, and one that insulates.
    pub fn truth(&self) -> Vec<f64> {
        let each = (0..self.side * self.side).map(|cell| {
            let (x, y) = centre(cell, self.side);
            let patch = |at_x: f64, at_y: f64| (-((x - at_x).powi(2) + (y - at_y).powi(2)) / 0.025).exp();
            1.0 + 1.3 * patch(0.34, 0.64) - 0.65 * patch(0.66, 0.36)
        });
        each.collect()
    }
}

fn centre(cell: usize, side: usize) -> (f64, f64) {
    (((cell % side) as f64 + 0.5) / side as f64, ((cell / side) as f64 + 0.5) / side as f64)
}

/// The temperature of the rim at `angle`: two waves that go round it in opposite ways.
fn heater(angle: f64, time: f64) -> f64 {
    let phase = TAU * time / DURATION;
    0.6 * (angle - 2.0 * phase).cos() + 0.4 * (2.0 * angle + 3.0 * phase).cos()
}

/// One explicit step of the heat equation inside the rim. `k` has the time step and the cell size in it.
#[differentiate(adjoint)]
fn diffuse(next: &mut [f64], u: &[f64], k: &[f64], side: usize) {
    next.par_chunks_mut(side).enumerate().skip(1).take(side - 2).for_each(|(row, next)| {
        for (column, next) in next.iter_mut().enumerate().take(side - 1).skip(1) {
            let at = row * side + column;
            let inflow = |from: usize| 0.5 * (k[at] + k[from]) * (u[from] - u[at]);
            *next = u[at] + inflow(at - 1) + inflow(at + 1) + inflow(at - side) + inflow(at + side);
        }
    });
}

/// What the sensors read, one time after another.
#[differentiate(adjoint, wrt(conductivity))]
pub fn readings(conductivity: &[f64], experiment: &Experiment) -> Vec<f64> {
    let (side, dt) = (experiment.side, DURATION / experiment.steps() as f64);
    let k: Vec<f64> = conductivity.iter().map(|k| k * dt * (side * side) as f64).collect();
    let (mut u, mut next, mut readings) = (vec![0.0; side * side], vec![0.0; side * side], Vec::new());
    #[checkpoint(snapshots = 24)]
    for step in 1..=experiment.steps() {
        if step % 8 == 1 {
            for &(cell, angle) in &experiment.rim {
                u[cell] = heater(angle, step as f64 * dt);
                next[cell] = u[cell];
            }
        }
        diffuse(&mut next, &u, &k, side);
        std::mem::swap(&mut u, &mut next);
        if step % experiment.steps_per_reading == 0 {
            readings.extend(experiment.sensors.iter().map(|&cell| u[cell]));
        }
    }
    readings
}

/// The conductivity that the optimiser's unknowns stand for. Zero stands for 1.
#[differentiate(adjoint)]
pub fn conductivity(unknowns: &[f64]) -> Vec<f64> {
    let odds = (MOST - 1.0) / (1.0 - LEAST);
    unknowns.iter().map(|unknown| LEAST + (MOST - LEAST) / (1.0 + odds * (-unknown).exp())).collect()
}

/// The mean square error of the readings in units of their noise, and a little for roughness.
#[differentiate(adjoint, wrt(unknowns))]
pub fn misfit(unknowns: &[f64], experiment: &Experiment, measured: &[f64]) -> f64 {
    let computed = readings(&conductivity(unknowns), experiment);
    let errors: f64 = computed.iter().zip(measured).map(|(own, measured)| ((own - measured) / NOISE).powi(2)).sum();
    let (side, mut roughness) = (experiment.side, 0.0);
    for row in 1..side {
        for at in row * side + 1..(row + 1) * side {
            roughness += (unknowns[at] - unknowns[at - 1]).powi(2) + (unknowns[at] - unknowns[at - side]).powi(2);
        }
    }
    (errors + SMOOTHING * roughness) / measured.len() as f64
}

/// Prints the misfit now and then, and keeps it for the picture.
#[derive(Clone, Default)]
struct Progress(Arc<Mutex<Vec<f64>>>);

impl<S: State<Float = f64>> Observe<S> for Progress {
    fn observe_iter(&mut self, state: &S, _: &KV) -> Result<(), argmin::core::Error> {
        let mut misfits = self.0.lock().expect("no observer has panicked");
        misfits.push(state.get_cost());
        if misfits.len().is_multiple_of(10) {
            println!("  iteration {:3}: misfit {:8.3}", misfits.len(), state.get_cost());
        }
        Ok(())
    }
}

/// What the search has found.
pub struct Recovered {
    /// The conductivity of each cell.
    pub conductivity: Vec<f64>,
    /// The misfit after each iteration. Noise alone makes it about 1.
    pub misfits: Vec<f64>,
}

/// Measures the true plate with noisy sensors, and searches from a uniform one.
pub fn recover(experiment: &Experiment, iterations: u64) -> Result<Recovered, Box<dyn Error>> {
    let noise = StandardNormal.sample_iter(StdRng::seed_from_u64(1));
    let exact = readings(&experiment.truth(), experiment);
    let measured = Vec::from_iter(exact.iter().zip(noise).map(|(exact, noise): (_, f64)| exact + NOISE * noise));

    let (uniform, progress) = (vec![0.0; experiment.side.pow(2)], Progress::default());
    let problem = misfit::problem(&uniform, experiment, &measured);
    let search = problem.executor(LBFGS::new(MoreThuenteLineSearch::new(), 10));
    let fit = search
        .configure(|state| state.max_iters(iterations))
        .add_observer(progress.clone(), ObserverMode::Always)
        .run()?;
    let best = fit.state.best_param.ok_or("the search has no result")?;
    let misfits = progress.0.lock().expect("no observer has panicked").clone();
    Ok(Recovered { conductivity: conductivity(&best), misfits })
}

/// The root mean square of the difference between two conductivities.
pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    (a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / a.len() as f64).sqrt()
}

fn colour(conductivity: f64) -> RGBColor {
    ViridisRGB::get_color_normalized(conductivity.clamp(0.3, 2.3), 0.3, 2.3)
}

fn draw_plate(canvas: &Canvas, caption: &str, conductivity: &[f64], experiment: &Experiment) -> Drawn {
    let (side, half) = (experiment.side, 0.5 / experiment.side as f64);
    let mut chart = common::chart(canvas, caption)
        .x_label_area_size(0)
        .y_label_area_size(0)
        .build_cartesian_2d(0.0..1.0, 0.0..1.0)?;
    chart.draw_series(conductivity.iter().enumerate().map(|(cell, &k)| {
        let (x, y) = centre(cell, side);
        Rectangle::new([(x - half, y - half), (x + half, y + half)], colour(k).filled())
    }))?;
    chart.draw_series(experiment.sensors.iter().map(|&cell| Circle::new(centre(cell, side), 3, WHITE.filled())))?;
    Ok(())
}

fn draw_scale(canvas: &Canvas) -> Drawn {
    let mut chart =
        common::chart(canvas, " ").x_label_area_size(0).y_label_area_size(30).build_cartesian_2d(0.0..1.0, 0.3..2.3)?;
    common::axes(&mut chart.configure_mesh(), "", "").disable_mesh().y_labels(5).draw()?;
    let band = |k: f64| Rectangle::new([(0.0, k), (1.0, k + 0.04)], colour(k + 0.02).filled());
    chart.draw_series((0..50).map(|k| band(0.3 + 0.04 * f64::from(k))))?;
    Ok(())
}

fn draw_misfits(canvas: &Canvas, misfits: &[f64]) -> Drawn {
    let range = (0.5..1.5 * misfits.iter().fold(1.0_f64, |most, &misfit| most.max(misfit))).log_scale();
    let mut chart =
        common::chart(canvas, "Misfit (noise alone gives 1)").build_cartesian_2d(0.0..misfits.len() as f64, range)?;
    common::axes(&mut chart.configure_mesh(), "L-BFGS iteration", "")
        .x_labels(6)
        .x_label_formatter(&|iteration| iteration.to_string())
        .y_label_formatter(&|misfit| misfit.to_string())
        .draw()?;
    chart
        .draw_series(LineSeries::new((1..).map(f64::from).zip(misfits.iter().copied()), COLOURS[0].stroke_width(2)))?;
    Ok(())
}

/// Runs the search, says how close it came, and draws.
pub fn study(side: usize, iterations: u64, picture: &Path) -> Result<Recovered, Box<dyn Error>> {
    let (experiment, start) = (Experiment::new(side), Instant::now());
    println!("{} unknowns, {} sensors, {} time steps", side * side, experiment.sensors.len(), experiment.steps());
    let (found, truth) = (recover(&experiment, iterations)?, experiment.truth());
    let [before, after] = [&vec![1.0; truth.len()], &found.conductivity].map(|guess| distance(guess, &truth));
    println!("the error in the conductivity fell from {before:.3} to {after:.3} in {:.1?}", start.elapsed());
    common::picture(picture, (1000, 340), |canvas| {
        let panels = canvas.split_by_breakpoints([310, 620, 700], [0; 0]);
        draw_plate(&panels[0], "True conductivity, and the sensors", &truth, &experiment)?;
        draw_plate(&panels[1], "Recovered", &found.conductivity, &experiment)?;
        draw_scale(&panels[2])?;
        draw_misfits(&panels[3], &found.misfits)
    })?;
    Ok(found)
}

fn main() -> Drawn {
    study(42, 50, &common::picture_path("conductivity")).map(drop)
}
