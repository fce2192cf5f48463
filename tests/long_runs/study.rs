//! The conductivity study, on a coarse plate.

#[path = "../../examples/conductivity.rs"]
#[allow(dead_code, reason = "its `main` is not run")]
mod conductivity;

use conductivity::{Experiment, distance, study};

#[test]
fn the_sensors_reveal_both_patches() {
    let picture = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("conductivity.svg");
    let (found, truth) = (study(12, 12, &picture).unwrap(), Experiment::new(12).truth());
    assert!(*found.misfits.last().unwrap() < 2.0, "{:?}", found.misfits);
    assert!(distance(&found.conductivity, &truth) < 0.3 * distance(&[1.0; 144], &truth));
    assert!(std::fs::read_to_string(picture).unwrap().matches("<rect").count() > 2 * 144);
}
