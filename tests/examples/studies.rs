//! The worked studies, at small sizes, against closed forms.

use std::path::Path;

use approx::assert_relative_eq;

use crate::epidemic::{self, MODEL, Model};
use crate::greeks::{self, MATURITY, STRIKE};

/// The picture that `study` draws.
fn drawn(name: &str, study: impl FnOnce(&Path) -> Result<(), Box<dyn std::error::Error>>) -> String {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    study(&path).unwrap();
    std::fs::read_to_string(path).unwrap()
}

fn density(x: f64) -> f64 {
    (-0.5 * x * x).exp() / std::f64::consts::TAU.sqrt()
}

/// The normal distribution, by the midpoint rule.
fn below(x: f64) -> f64 {
    0.5 + (0..1000).map(|step| density((f64::from(step) + 0.5) * x / 1000.0) * x / 1000.0).sum::<f64>()
}

#[test]
fn a_basket_of_one_has_the_greeks_of_black_and_scholes() {
    let (market, draws) = greeks::scenario(1, 50_000);
    let (asset, (price, found)) = (&market.assets[0], greeks::price::gradient(&market, &draws));
    let (spread, discounted) = (asset.volatility * MATURITY.sqrt(), STRIKE * (-market.rate * MATURITY).exp());
    let d1 = (asset.spot / discounted).ln() / spread + 0.5 * spread;
    let exercised = discounted * below(d1 - spread);
    let exact = [
        asset.spot * below(d1) - exercised,
        below(d1),
        asset.spot * density(d1) * MATURITY.sqrt(),
        MATURITY * exercised,
    ];
    let found = [price, found.assets[0].spot, found.assets[0].volatility, found.rate];
    assert_relative_eq!(found[..], exact[..], max_relative = 0.03);
}

#[test]
fn bumping_agrees_with_the_adjoint_only_at_the_right_size() {
    let (market, draws) = greeks::scenario(3, 1000);
    let [large, right, small] = [0.1, 1e-6, 1e-13].map(|bump| greeks::error_of_bumping(&market, &draws, bump));
    assert!(right < 1e-6 && large > 1e-3 && small > 1e-3, "{large:e} {right:e} {small:e}");
    assert!(drawn("greeks.svg", |path| greeks::study(100, 2, path)).contains("bump and revalue"));
}

#[test]
fn the_deaths_follow_the_final_size_relation() {
    let model = Model { distancing: 0.0, ..MODEL };
    // The share that is ever infected solves `z = 1 - exp(-r z)`.
    let r = model.transmission * model.infectious_days;
    let z = (0..100).fold(1.0, |z: f64, _| 1.0 - (-r * z).exp());
    let report = model.run_problem(400).of(["result.deaths"]).sensitivity();
    let by_r = r * (1.0 - z) / (1.0 - r * (1.0 - z));
    let names = ["transmission", "infectious_days", "latent_days", "admitted", "fatality"];
    let found = names.map(|name| report["result.deaths"][&format!("self.{name}")].elasticity);
    assert_relative_eq!(found[..], [by_r, by_r, 0.0, 1.0, 1.0][..], epsilon = 1e-3);
}

#[test]
fn the_peak_is_ranked_and_its_uncertainty_is_that_of_sampling() {
    let peak = &epidemic::report(&MODEL, 160)["result.peak_beds"];
    assert_eq!([&peak.effects[0].name, &peak.effects[8].name], ["self.transmission", "self.fatality"]);
    assert_relative_eq!(peak.uncertainty, epidemic::sampled_uncertainty(400, 160), max_relative = 0.1);
    assert!(drawn("epidemic.svg", |path| epidemic::study(160, 10, path)).contains("infectious_days"));
}
