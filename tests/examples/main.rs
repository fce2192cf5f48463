//! The examples' derivatives, checked by finite differences, and what each example sets out to show.

#![allow(dead_code, clippy::duplicate_mod, reason = "each example has a `main` and a `common` of its own")]

#[path = "../../examples/convolution.rs"]
mod convolution;
#[path = "../../examples/epidemic.rs"]
mod epidemic;
#[path = "../common/floats.rs"]
mod floats;
#[path = "../../examples/greeks.rs"]
mod greeks;
#[path = "../../examples/heat.rs"]
mod heat;
#[path = "../../examples/line_of_sight.rs"]
mod line_of_sight;
#[path = "../../examples/matrices.rs"]
mod matrices;
#[path = "../../examples/pattern_match.rs"]
mod pattern_match;
#[path = "../../examples/sobel.rs"]
mod sobel;
#[path = "../../examples/tour.rs"]
mod tour;

mod studies;

use approx::assert_abs_diff_eq;
use floats::samples;

#[test]
fn matrices() {
    let (a, b) = (samples(16, 0.1), samples(16, 0.7));
    matrices::add::check(&mut [0.0; 16], &a, &b);
    matrices::multiply::check(&mut [0.0; 16], &a, &b, 4);
    matrices::norm::check(&a, &b, 4);
    let mut product = [9.0; 4];
    matrices::multiply(&mut product, &[1.0, 2.0, 3.0, 4.0], &[0.0, 1.0, 1.0, 0.0], 2);
    assert_eq!(product, [2.0, 1.0, 4.0, 3.0]);
}

#[test]
fn heat() {
    let start = samples(49, 0.1);
    heat::sensor::check(&start, 7, 0.2, 25);
    // A uniform rise of the start raises the sensor by as much.
    let (_, (weights, _)) = heat::sensor::gradient(&start, 7, 0.2, 25);
    assert_abs_diff_eq!(weights.iter().sum::<f64>(), 1.0, epsilon = 1e-12);
}

#[test]
fn convolution() {
    let shifted: [&[f64]; 5] = [&[1.0], &[0.0, 1.0, 2.0], &[1.0, 1.0, 2.0], &[2.0, 1.0, 2.0], &[3.0, 1.0, 2.0]];
    for (edge, shifted) in convolution::EDGES.into_iter().zip(shifted) {
        assert_eq!(convolution::convolve(&[1.0, 2.0, 3.0], &[0.0, 0.0, 1.0], edge), shifted);
        let (signal, hidden) = (samples(12, 0.1), samples(5, 0.4));
        convolution::convolve::check(&signal, &hidden, edge);
        convolution::loss::check(&samples(5, 2.0), &signal, &convolution::convolve(&signal, &hidden, edge), edge);
        assert_abs_diff_eq!(convolution::learn(&hidden, edge)[..], hidden[..], epsilon = 1e-6);
    }
}

#[test]
fn sobel() {
    sobel::edges::check(&samples(36, 0.1), 6);
    sobel::total_strength::check(&sobel::scene(12), 12);
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("sobel.png");
    sobel::draw(&path, 32).unwrap();
    let picture = png::Decoder::new(std::io::Cursor::new(std::fs::read(path).unwrap())).read_info().unwrap();
    assert_eq!(picture.info().size(), (96, 32));
}

#[test]
fn line_of_sight() {
    line_of_sight::margins::check(&line_of_sight::TERRAIN, 100.0);
    let margins = line_of_sight::margins(&line_of_sight::TERRAIN, 100.0);
    assert_eq!((1..10).filter(|point| margins[point - 1] > 0.0).collect::<Vec<_>>(), [1, 2, 5, 8]);
}

#[test]
fn tour() {
    tour::shortest_tour::check(&tour::CITIES[..6]);
    let (length, gradient) = tour::shortest_tour::gradient(&[[0.0, 0.0], [1.0, 1.0], [1.0, 0.0], [0.0, 1.0]]);
    assert_eq!((length, gradient), (4.0, vec![[-1.0, -1.0], [1.0, 1.0], [1.0, -1.0], [-1.0, 1.0]]));
}

#[test]
fn pattern_match() {
    let signal = pattern_match::signal(20);
    pattern_match::occurrences::check(&pattern_match::GUESS, &signal, 0.5);
    let found = pattern_match::refine(pattern_match::GUESS, &signal, 0.5);
    assert_abs_diff_eq!(found[..], pattern_match::MOTIF[..], epsilon = 0.05);
    assert_abs_diff_eq!(pattern_match::occurrences(&found, &signal, 0.5), 20.0, epsilon = 1.0);
}
