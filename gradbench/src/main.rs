//! A GradBench tool: it answers the messages on standard input, one line of JSON for each.

mod problems;
mod protocol;
mod request;

use std::io::{stdin, stdout};
use std::process::ExitCode;

fn main() -> ExitCode {
    match protocol::serve(stdin().lock(), stdout().lock()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
