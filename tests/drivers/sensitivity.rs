//! Sensitivity reports, on power laws, whose elasticities are their exponents.

use approx::assert_relative_eq;
use rayon_ad::problem::Sensitivity;
use rayon_ad::{Differentiable, differentiate};

use crate::outcomes::panic_message;

#[derive(Differentiable)]
struct Pipe {
    radius: f64,
    length: f64,
}

#[differentiate]
fn flow(pipe: &Pipe, pressures: [f64; 2]) -> f64 {
    pipe.radius.powi(4) * (pressures[0] - pressures[1]) / pipe.length
}

fn report(pressures: [f64; 2]) -> Sensitivity {
    flow::problem(&Pipe { radius: 2.0, length: 8.0 }, pressures).sensitivity()
}

#[test]
fn inputs_are_ranked_by_elasticity() {
    let report = report([30.0, 10.0]);
    let ranked =
        Vec::from_iter(report["result"].effects.iter().map(|effect| (effect.name.as_str(), effect.elasticity)));
    assert_eq!(ranked, [("pipe.radius", 4.0), ("pressures[0]", 1.5), ("pipe.length", -1.0), ("pressures[1]", -0.5)]);
    assert_eq!((report["result"].value, report["result"]["pipe.length"].derivative), (40.0, -5.0));
}

#[test]
fn uncertainties_add_in_quadrature_and_print() {
    let report = report([30.0, 10.0]).relative_uncertainty("pipe.radius", 0.025).uncertainty("pressures", 1.0);
    assert_relative_eq!(report["result"].uncertainty, 24.0_f64.sqrt());
    let table = "\
result = 40.00 ± 4.899
  input         value  derivative  elasticity  uncertainty  variance
  pipe.radius   2.000       80.00       4.000      0.05000     66.7%
  pressures[0]  30.00       2.000       1.500        1.000     16.7%
  pipe.length   8.000      -5.000      -1.000            0      0.0%
  pressures[1]  10.00      -2.000     -0.5000        1.000     16.7%
";
    assert_eq!(report.to_string(), table);
    // An error that both gauges share leaves their difference alone.
    assert_relative_eq!(report.correlation("pressures[1]", "pressures[0]", 1.0)["result"].uncertainty, 4.0);
}

#[test]
fn an_output_of_zero_is_still_ranked() {
    let report = report([10.0, 10.0]);
    let first = &report["result"].effects[0];
    assert!(first.name == "pressures[0]" && first.elasticity.is_nan());
}

#[differentiate]
fn moments(x: &[f64]) -> (f64, f64) {
    (x.iter().sum(), x.iter().map(|x| x * x).sum())
}

#[test]
fn each_output_has_a_table_and_long_ones_are_cut() {
    let report = moments::problem(&[1.0; 25]).sensitivity().uncertainty("x", 1.0);
    assert_eq!((report["result.0"].uncertainty, report["result.1"].uncertainty), (5.0, 10.0));
    assert_eq!(report.to_string().matches("and 5 more, with 20.0% of the variance").count(), 2);
    assert_eq!(format!("{report:#}").matches("x[24]").count(), 2);
}

#[test]
fn mistakes_are_named() {
    let report = || report([30.0, 10.0]);
    let known = "there are `pipe.radius`, `pipe.length`, `pressures[0]`, `pressures[1]`";
    assert_eq!(
        panic_message(|| report().uncertainty("pipe.rad", 1.0)),
        format!("no input is named `pipe.rad`: {known}")
    );
    assert!(panic_message(|| report().uncertainty("pipe", -1.0)).contains("finite and not negative"));
    assert!(panic_message(|| report().correlation("pipe", "pressures[0]", 0.5)).contains("`pipe` has 2"));
    assert!(panic_message(|| report().correlation("pipe.radius", "pipe.length", 2.0)).contains("from -1 to 1"));
    assert_eq!(panic_message(|| report()["flow"].value), "no output is named `flow`: there are `result`");
}
