//! The library of the scratch crate. It is compiled once, however many batches follow.

pub mod check;
pub mod dual;
pub mod passive;
pub mod random;
pub mod sequential;

use std::process::ExitCode;

/// Checks the program whose seed is the process's argument, and ends by printing the number of
/// points compared. One process for each program keeps a crash from hiding the others.
pub fn run(programs: &[(u64, check::Program)]) -> ExitCode {
    let seed = std::env::args().nth(1).and_then(|seed| seed.parse().ok()).expect("a seed as the argument");
    let (_, program) = programs.iter().find(|(known, _)| *known == seed).expect("a seed of this batch");
    match check::check(program, seed) {
        Ok(compared) => {
            println!("{compared}");
            ExitCode::SUCCESS
        }
        Err(difference) => {
            eprintln!("{difference}");
            ExitCode::FAILURE
        }
    }
}
