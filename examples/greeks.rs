//! The Greeks of a call on a basket, by Monte Carlo: all of them from one adjoint, and each by bumping its input
//! and pricing again.
//!
//! Run it with `--release`. It draws to the path on the command line, or to `target/greeks.svg`.

mod common;

use std::path::Path;
use std::time::Instant;

use common::{COLOURS, Canvas, Drawn, font};
use plotters::prelude::*;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand_distr::{Distribution, StandardNormal};
use rayon::prelude::*;
use rayon_ad::{Differentiable, Flat, differentiate};

/// The option is on the mean price of the assets, after so many years.
pub const MATURITY: f64 = 2.0;
/// What its holder may pay for that.
pub const STRIKE: f64 = 100.0;

/// A price that follows a geometric Brownian motion.
#[derive(Clone, Differentiable)]
pub struct Asset {
    /// The price today.
    pub spot: f64,
    /// The standard deviation of a year's return.
    pub volatility: f64,
    /// The correlation of its return with the whole market's.
    pub loading: f64,
}

/// Everything that the option's price has a Greek for.
#[derive(Clone, Differentiable)]
pub struct Market {
    /// What is in the basket.
    pub assets: Vec<Asset>,
    /// The rate of interest.
    pub rate: f64,
}

/// The discounted mean payoff. A path has one normal draw for the market, and then one for each asset.
#[differentiate(adjoint, wrt(market))]
pub fn price(market: &Market, draws: &[f64]) -> f64 {
    let count = market.assets.len();
    let (mut drift, mut common, mut own) = (Vec::new(), Vec::new(), Vec::new());
    for asset in &market.assets {
        let spread = asset.volatility * MATURITY.sqrt();
        drift.push(asset.spot.ln() + market.rate * MATURITY - 0.5 * spread * spread);
        common.push(spread * asset.loading);
        own.push(spread * (1.0 - asset.loading * asset.loading).sqrt());
    }
    let payoffs = draws.par_chunks_exact(count + 1).map(|path| {
        let basket: f64 = (0..count).map(|k| (drift[k] + common[k] * path[0] + own[k] * path[k + 1]).exp()).sum();
        (basket / count as f64 - STRIKE).max(0.0)
    });
    (-market.rate * MATURITY).exp() * payoffs.sum::<f64>() / (draws.len() / (count + 1)) as f64
}

/// A market of `count` assets, and the draws of its paths.
pub fn scenario(count: usize, paths: usize) -> (Market, Vec<f64>) {
    let asset = |k: usize| {
        let (a, b) = ((k as f64 * 2.4).sin(), (k as f64 * 1.1).cos());
        Asset { spot: 100.0 + 15.0 * a, volatility: 0.25 - 0.1 * b, loading: 0.55 + 0.3 * a * b }
    };
    let draws = StandardNormal.sample_iter(StdRng::seed_from_u64(1)).take(paths * (count + 1)).collect();
    (Market { assets: (0..count).map(asset).collect(), rate: 0.03 }, draws)
}

/// Central differences, with each input moved by the fraction `bump` and the same draws every time.
pub fn bumped(market: &Market, draws: &[f64], bump: f64) -> Vec<f64> {
    let inputs = market.to_flat();
    let price_with = |input: usize, factor: f64| {
        let (mut market, mut moved) = (market.clone(), inputs.clone());
        moved[input] *= factor;
        market.copy_from_flat(&moved);
        price(&market, draws)
    };
    let slope = |input| (price_with(input, 1.0 + bump) - price_with(input, 1.0 - bump)) / (2.0 * bump * inputs[input]);
    (0..inputs.len()).map(slope).collect()
}

/// The largest relative difference between a bumped Greek and the exact derivative of the same estimate.
pub fn error_of_bumping(market: &Market, draws: &[f64], bump: f64) -> f64 {
    let exact = price::gradient(market, draws).1.to_flat();
    bumped(market, draws, bump)
        .iter()
        .zip(exact)
        .map(|(bumped, exact)| (bumped / exact - 1.0).abs())
        .fold(0.0, f64::max)
}

/// The fastest of `runs`, in milliseconds.
fn time<R>(runs: usize, work: impl Fn() -> R) -> f64 {
    let once = |_| {
        let start = Instant::now();
        std::hint::black_box(work());
        1e3 * start.elapsed().as_secs_f64()
    };
    (0..runs).map(once).fold(f64::INFINITY, f64::min)
}

/// Prints the Greeks of a small basket, and draws what bumping costs in accuracy and in time.
pub fn study(paths: usize, largest_basket: usize, picture: &Path) -> Drawn {
    let (market, draws) = scenario(4, paths);
    let ((value, greeks), by_bumping) = (price::gradient(&market, &draws), bumped(&market, &draws, 0.01));
    println!("{paths} paths price the call on 4 assets at {value:.4}\n\n{:28} {:>10} {:>10}", "", "adjoint", "1% bump");
    for ((name, exact), bumped) in
        price::problem(&market, &draws).input_names().iter().zip(greeks.to_flat()).zip(by_bumping)
    {
        println!("{name:28} {exact:10.6} {bumped:10.6}");
    }

    println!("\n  bump  worst error of a bumped Greek");
    let errors =
        (1..=13).map(|digits| 0.1_f64.powi(digits)).map(|bump| (bump, error_of_bumping(&market, &draws, bump)));
    let errors = Vec::from_iter(errors.inspect(|(bump, error)| println!("{bump:6.0e}  {error:.1e}")));

    println!("\nGreeks  price, ms  adjoint, ms  bumping, ms");
    let mut times = Vec::new();
    for count in (0..=largest_basket.ilog2()).map(|doublings| 1 << doublings) {
        let (market, draws) = scenario(count, paths);
        let alone = time(5, || price(&market, &draws));
        let (adjoint, bumping) =
            (time(5, || price::gradient(&market, &draws)), time(1, || bumped(&market, &draws, 0.01)));
        println!("{:6}  {alone:9.2}  {adjoint:11.2}  {bumping:11.1}", market.flat_len());
        times.push((market.flat_len() as f64, [adjoint, bumping, alone]));
    }
    common::picture(picture, (880, 360), |canvas| {
        let (left, right) = canvas.split_horizontally(440);
        draw_errors(&left, &errors)?;
        draw_times(&right, &times)
    })
}

fn draw_errors(canvas: &Canvas, errors: &[(f64, f64)]) -> Drawn {
    let mut chart = common::chart(canvas, "How far bumping is from the adjoint")
        .build_cartesian_2d((5e-14..0.2).log_scale(), (1e-10..10.0).log_scale())?;
    let power = |tick: &f64| format!("{tick:.0e}");
    common::axes(&mut chart.configure_mesh(), "relative bump", "worst relative error")
        .x_labels(7)
        .x_label_formatter(&power)
        .y_label_formatter(&power)
        .draw()?;
    let line = LineSeries::new(errors.iter().copied(), COLOURS[1].filled().stroke_width(2));
    chart.draw_series(line.point_size(3))?;
    Ok(())
}

fn draw_times(canvas: &Canvas, times: &[(f64, [f64; 3])]) -> Drawn {
    let all = || times.iter().flat_map(|(_, each)| *each);
    let (least, most) = (all().fold(f64::INFINITY, f64::min), all().fold(0.0, f64::max));
    let mut chart = common::chart(canvas, "The time for all the Greeks")
        .build_cartesian_2d((3.0..1.3 * times[times.len() - 1].0).log_scale(), (0.5 * least..2.0 * most).log_scale())?;
    let plain = |tick: &f64| format!("{}", *tick as f32);
    common::axes(&mut chart.configure_mesh(), "Greeks", "milliseconds")
        .x_labels(4)
        .x_label_formatter(&plain)
        .y_label_formatter(&plain)
        .draw()?;
    for (method, name) in ["one adjoint", "bump and revalue", "the price alone"].into_iter().enumerate() {
        let style = COLOURS[method].filled().stroke_width(2);
        let line = LineSeries::new(times.iter().map(|(greeks, each)| (*greeks, each[method])), style);
        chart.draw_series(line.point_size(3))?.label(name).legend(move |(x, y)| Circle::new((x + 10, y), 4, style));
    }
    Ok(chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft).label_font(font(15)).draw()?)
}

fn main() -> Drawn {
    study(if cfg!(debug_assertions) { 5000 } else { 100_000 }, 64, &common::picture_path("greeks"))
}
