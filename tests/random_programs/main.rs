//! Random programs, with all four forms of each checked against dual numbers.
//!
//! One quick, fixed batch runs by default. For more:
//!
//! ```text
//! RANDOM_PROGRAMS_FIRST=1000 RANDOM_PROGRAMS_COUNT=2000 RANDOM_PROGRAMS_RELEASE=1 \
//!     cargo test --test random_programs -- --nocapture
//! ```
//!
//! A seed names the same program for as long as the generator and `grammar/` stay as they are.
//! `harness/` is the library of the scratch crate in which the programs are built.

mod derive;
mod grammar;
#[expect(dead_code, reason = "most of it is for the scratch crate")]
mod harness;
mod print;
mod program;
mod scope;
mod scratch;

use grammar::Grammar;
use program::Program;
use scratch::{Outcome, Scratch};

const DEFAULT_COUNT: u64 = 24;
const PROGRAMS_PER_BUILD: usize = 24;

fn setting(name: &str, default: u64) -> u64 {
    let name = format!("RANDOM_PROGRAMS_{name}");
    std::env::var(&name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
fn every_form_agrees_with_dual_numbers() {
    let first = setting("FIRST", 0);
    let seeds: Vec<_> = (first..first + setting("COUNT", DEFAULT_COUNT)).collect();
    let (grammar, scratch) = (Grammar::load(), Scratch::create(setting("RELEASE", 0) != 0));
    let (mut failed, mut refused, mut compared, mut points) = (Vec::new(), 0, 0, 0);
    for batch in seeds.chunks(PROGRAMS_PER_BUILD) {
        batch.iter().for_each(|&seed| scratch.add(seed, &Program::generate(&grammar, seed)));
        for (seed, outcome) in scratch.test(batch) {
            match outcome {
                Outcome::Agrees(count) => (compared, points) = (compared + usize::from(count > 0), points + count),
                Outcome::Refused => refused += 1,
                Outcome::Fails(reason) => {
                    println!("seed {seed} fails, in {}\n{reason}\n", scratch.file("program", seed).display());
                    failed.push(seed);
                }
            }
        }
        println!(
            "to seed {}: {compared} programs agree at {points} points, {refused} are refused, {} fail",
            batch[batch.len() - 1],
            failed.len()
        );
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
    assert!(2 * compared >= seeds.len(), "most programs were never compared");
}
