//! Which parameters of an epidemic decide the load on hospitals, and which are most worth measuring better.
//!
//! It draws to the path on the command line, or to `target/epidemic.svg`. The parameters are those of no real disease.

mod common;

use std::array;
use std::path::Path;

use common::{COLOURS, Canvas, Drawn, font};
use plotters::prelude::*;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand_distr::{Distribution, StandardNormal};
use rayon::prelude::*;
use rayon_ad::problem::{Response, Sensitivity};
use rayon_ad::{Differentiable, Flat, differentiate};

const PEOPLE: f64 = 1e6;

/// A disease, and what is done about it. Times are in days.
#[derive(Clone, Differentiable)]
pub struct Model {
    /// The people that one infects in a day, if all are susceptible.
    pub transmission: f64,
    /// The time from infection to being infectious.
    pub latent_days: f64,
    /// The time for which one stays so.
    pub infectious_days: f64,
    /// The share of them who go to hospital.
    pub admitted: f64,
    /// The time that they spend there.
    pub hospital_days: f64,
    /// The share of those who die.
    pub fatality: f64,
    /// The people who are infected at the start.
    pub first_cases: f64,
    /// When distancing begins.
    pub distancing_day: f64,
    /// The share of contacts that it stops.
    pub distancing: f64,
}

/// The best estimates.
pub const MODEL: Model = Model {
    transmission: 0.42,
    latent_days: 3.0,
    infectious_days: 6.0,
    admitted: 0.03,
    hospital_days: 9.0,
    fatality: 0.15,
    first_cases: 20.0,
    distancing_day: 45.0,
    distancing: 0.3,
};

/// Their standard deviations, as fractions of them.
const ERRORS: [(&str, f64); 9] = [
    ("self.transmission", 0.02),
    ("self.latent_days", 0.08),
    ("self.infectious_days", 0.03),
    ("self.admitted", 0.15),
    ("self.hospital_days", 0.1),
    ("self.fatality", 0.2),
    ("self.first_cases", 0.25),
    ("self.distancing_day", 0.02),
    ("self.distancing", 0.1),
];

/// How an epidemic went.
#[derive(Differentiable)]
pub struct Outcome {
    /// The most people in hospital on one day.
    pub peak_beds: f64,
    /// The dead.
    pub deaths: f64,
    /// The people in hospital on each day.
    pub beds: Vec<f64>,
}

/// The susceptible, the exposed, the infectious, those in hospital and the dead.
type State = [f64; 5];

#[differentiate]
fn moved(state: State, rates: State, by: f64) -> State {
    array::from_fn(|k| state[k] + by * rates[k])
}

#[differentiate]
impl Model {
    fn rates(&self, state: State, day: f64) -> State {
        let [susceptible, exposed, infectious, in_hospital, _] = state;
        let contacts = 1.0 - self.distancing * 0.5 * (1.0 + ((day - self.distancing_day) / 3.0).tanh());
        let infections = self.transmission * contacts * infectious * susceptible / PEOPLE;
        let (onsets, ends) = (exposed / self.latent_days, infectious / self.infectious_days);
        let discharges = in_hospital / self.hospital_days;
        [-infections, infections - onsets, onsets - ends, self.admitted * ends - discharges, self.fatality * discharges]
    }

    /// Runs it by the Runge-Kutta method, a day at a time.
    pub fn run(&self, days: usize) -> Outcome {
        let mut state = [PEOPLE - self.first_cases, self.first_cases, 0.0, 0.0, 0.0];
        let (mut beds, mut peak_beds) = (Vec::new(), 0.0_f64);
        for day in 0..days {
            let day = day as f64;
            let a = self.rates(state, day);
            let b = self.rates(moved(state, a, 0.5), day + 0.5);
            let c = self.rates(moved(state, b, 0.5), day + 0.5);
            let d = self.rates(moved(state, c, 1.0), day + 1.0);
            state = array::from_fn(|k| state[k] + (a[k] + 2.0 * (b[k] + c[k]) + d[k]) / 6.0);
            beds.push(state[3]);
            peak_beds = peak_beds.max(state[3]);
        }
        Outcome { peak_beds, deaths: state[4], beds }
    }
}

/// The report on every output, with the parameters' uncertainties.
pub fn report(model: &Model, days: usize) -> Sensitivity {
    let report = model.run_problem(days).sensitivity();
    ERRORS.iter().fold(report, |report, &(name, fraction)| report.relative_uncertainty(name, fraction))
}

/// The standard deviation of the peak, from runs with parameters drawn at random.
pub fn sampled_uncertainty(samples: u64, days: usize) -> f64 {
    let peak = |seed| {
        let (mut model, draws) = (MODEL, StandardNormal.sample_iter(StdRng::seed_from_u64(seed)));
        let errors = ERRORS.iter().zip(draws).map(|((_, fraction), draw): (_, f64)| fraction * draw);
        model.copy_from_flat(&Vec::from_iter(
            MODEL.to_flat().iter().zip(errors).map(|(best, error)| best * (1.0 + error)),
        ));
        model.run(days).peak_beds
    };
    let peaks: Vec<f64> = (0..samples).into_par_iter().map(peak).collect();
    let mean = peaks.iter().sum::<f64>() / samples as f64;
    (peaks.iter().map(|peak| (peak - mean).powi(2)).sum::<f64>() / (samples - 1) as f64).sqrt()
}

/// Prints the rankings, compares the uncertainty with that of up to `samples` random runs, and draws.
pub fn study(days: usize, samples: u64, picture: &Path) -> Drawn {
    let report = report(&MODEL, days);
    let peak = &report["result.peak_beds"];
    println!("{peak}\n{}", report["result.deaths"]);
    println!("the peak's uncertainty is {:.0} to first order, and by sampling:", peak.uncertainty);
    for samples in (1..=samples.ilog10()).map(|digits| 10_u64.pow(digits)) {
        println!("  {:5.0} from {samples} runs", sampled_uncertainty(samples, days));
    }
    let beds = Vec::from_iter(report.responses().iter().filter(|response| response.name.starts_with("result.beds")));
    common::picture(picture, (900, 340), |canvas| {
        let (left, right) = canvas.split_horizontally(400);
        draw_beds(&left, &beds)?;
        draw_ranking(&right, peak)
    })
}

fn draw_beds(canvas: &Canvas, beds: &[&Response]) -> Drawn {
    let edge = |side: f64| beds.iter().enumerate().map(move |(day, it)| (day as f64, it.value + side * it.uncertainty));
    let highest = edge(1.0).map(|(_, beds)| beds).fold(0.0, f64::max);
    let mut chart = common::chart(canvas, "People in hospital, ± one deviation")
        .build_cartesian_2d(0.0..beds.len() as f64, 0.0..1.05 * highest)?;
    let whole = |tick: &f64| format!("{tick:.0}");
    common::axes(&mut chart.configure_mesh(), "day", "").x_label_formatter(&whole).y_label_formatter(&whole).draw()?;
    chart.draw_series([Polygon::new(Vec::from_iter(edge(1.0).chain(edge(-1.0).rev())), COLOURS[0].mix(0.2))])?;
    chart.draw_series(LineSeries::new(edge(0.0), COLOURS[0].stroke_width(2)))?;
    Ok(())
}

fn draw_ranking(canvas: &Canvas, peak: &Response) -> Drawn {
    let (effects, count) = (&peak.effects, peak.effects.len());
    let longest = effects[0].elasticity.abs();
    let mut chart = common::chart(canvas, "What moves the peak")
        .y_label_area_size(115)
        .build_cartesian_2d(-0.7 * longest..1.7 * longest, -0.5..count as f64 - 0.5)?;
    let name = |height: &f64| effects[count - 1 - height.round() as usize].name.replace("self.", "");
    common::axes(&mut chart.configure_mesh(), "elasticity: % for each % of the parameter", "")
        .disable_y_mesh()
        .y_labels(count)
        .y_label_formatter(&name)
        .draw()?;
    for (height, effect) in effects.iter().rev().enumerate().map(|(height, effect)| (height as f64, effect)) {
        let colour = COLOURS[usize::from(effect.elasticity > 0.0)];
        chart.draw_series([Rectangle::new(
            [(0.0, height - 0.35), (effect.elasticity, height + 0.35)],
            colour.filled(),
        )])?;
        let share = Text::new(format!("{:.0}% of variance", 100.0 * effect.share), (6, -5), font(13));
        chart.draw_series([EmptyElement::at((effect.elasticity.max(0.0), height)) + share])?;
    }
    Ok(())
}

fn main() -> Drawn {
    study(240, 10_000, &common::picture_path("epidemic"))
}
