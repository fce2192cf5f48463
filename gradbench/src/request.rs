//! What every problem does with an `evaluate` message: read the input, check it, and time a function.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::hint::black_box;
use std::time::{Duration, Instant};

/// The name of a function, and its input.
pub struct Request {
    pub function: String,
    pub input: Value,
}

/// A function's output, and the time of each run.
pub struct Evaluation {
    pub output: Value,
    pub times: Vec<Duration>,
}

/// An evaluation, or the text of an error response.
pub type Outcome = Result<Evaluation, String>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Runs {
    min_runs: usize,
    min_seconds: f64,
}

impl Request {
    pub fn read<'a, T: Deserialize<'a>>(&'a self) -> Result<T, String> {
        T::deserialize(&self.input).map_err(|error| format!("bad input: {error}"))
    }

    /// Runs `compute` as often and as long as the input asks, and at least once.
    pub fn time<T: Serialize>(&self, compute: impl Fn() -> T) -> Outcome {
        self.time_and_encode(compute, |result| result)
    }

    /// As `time`, for a result that must be reshaped for the protocol. `encode` is not timed.
    pub fn time_and_encode<T, U: Serialize>(&self, compute: impl Fn() -> T, encode: impl FnOnce(T) -> U) -> Outcome {
        let runs: Runs = if self.input.is_object() { self.read()? } else { Runs::default() };
        let mut times = Vec::new();
        let mut total = Duration::ZERO;
        let result = loop {
            let start = Instant::now();
            let result = black_box(black_box(&compute)());
            let time = start.elapsed();
            times.push(time);
            total += time;
            if times.len() >= runs.min_runs && total.as_secs_f64() >= runs.min_seconds {
                break result;
            }
        };
        let output = serde_json::to_value(encode(result)).map_err(|error| error.to_string())?;
        require(is_finite(&output), "the result holds an infinity or a NaN, which JSON cannot express")?;
        Ok(Evaluation { output, times })
    }

    pub fn unknown_function(&self, known: [&str; 2]) -> Outcome {
        Err(format!("no function `{}`: this module has `{}` and `{}`", self.function, known[0], known[1]))
    }
}

/// serde_json writes a float that is not finite as `null`.
fn is_finite(output: &Value) -> bool {
    match output {
        Value::Array(items) => items.iter().all(is_finite),
        Value::Object(fields) => fields.values().all(is_finite),
        other => !other.is_null(),
    }
}

pub fn require(holds: bool, error: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(error.to_owned()) }
}

pub fn require_length<T>(name: &str, items: &[T], length: usize) -> Result<(), String> {
    require(items.len() == length, &format!("`{name}` has length {}, but must have length {length}", items.len()))
}

pub fn require_shape(name: &str, matrix: &[Vec<f64>], rows: usize, columns: usize) -> Result<(), String> {
    require_length(name, matrix, rows)?;
    matrix.iter().enumerate().try_for_each(|(i, row)| require_length(&format!("{name}[{i}]"), row, columns))
}
