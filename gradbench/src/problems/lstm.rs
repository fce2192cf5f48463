//! The loss of a stack of LSTM layers, with diagonal weights, that predicts each item of a sequence from those before.

use crate::request::{Outcome, Request, require, require_shape};
use rayon_ad::{Differentiable, differentiate};
use serde::Deserialize;

#[derive(Clone, Deserialize, Differentiable)]
struct Network {
    /// Two rows for each layer: weights, then biases. A row has the forget, input and output gates, then the update.
    #[serde(rename = "main_params")]
    layers: Vec<Vec<f64>>,
    /// Three rows: the input's weights, the output's weights and the output's biases.
    #[serde(rename = "extra_params")]
    ends: Vec<Vec<f64>>,
}

/// `start` has two rows for each layer: its hidden state, then its cells.
#[differentiate(wrt(network))]
fn loss(network: &Network, start: &[Vec<f64>], sequence: &[Vec<f64>]) -> f64 {
    let width = sequence[0].len();
    let mut state = start.to_vec();
    let mut signal = vec![0.0; width];
    let mut total = 0.0;
    for pair in sequence.windows(2) {
        for i in 0..width {
            signal[i] = pair[0][i] * network.ends[0][i];
        }
        for layer in (0..state.len()).step_by(2) {
            let (weight, bias) = (&network.layers[layer], &network.layers[layer + 1]);
            for i in 0..width {
                let gate = |gate: usize, x: f64| x * weight[gate * width + i] + bias[gate * width + i];
                let hidden = state[layer][i];
                let kept = sigmoid(gate(0, signal[i])) * state[layer + 1][i];
                let cell = kept + sigmoid(gate(1, hidden)) * gate(3, hidden).tanh();
                signal[i] = sigmoid(gate(2, signal[i])) * cell.tanh();
                state[layer][i] = signal[i];
                state[layer + 1][i] = cell;
            }
        }
        for (i, signal) in signal.iter_mut().enumerate() {
            *signal = *signal * network.ends[1][i] + network.ends[2][i];
        }
        // The problem's softmax has this 2 in its denominator.
        let log_scale = (2.0 + signal.iter().map(|score| score.exp()).sum::<f64>()).ln();
        total += signal.iter().zip(&pair[1]).map(|(score, next)| next * (log_scale - score)).sum::<f64>();
    }
    total / (width * (sequence.len() - 1)) as f64
}

#[differentiate]
fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

#[derive(Deserialize)]
struct Data {
    state: Vec<Vec<f64>>,
    sequence: Vec<Vec<f64>>,
}

pub fn evaluate(request: &Request) -> Outcome {
    let network: Network = request.read()?;
    let Data { state, sequence } = request.read()?;
    require(sequence.len() >= 2 && !sequence[0].is_empty(), "`sequence` needs at least two rows and one column")?;
    let (rows, width) = (network.layers.len(), sequence[0].len());
    require(rows.is_multiple_of(2), "`main_params` needs two rows for each layer")?;
    require_shape("main_params", &network.layers, rows, 4 * width)?;
    require_shape("extra_params", &network.ends, 3, width)?;
    require_shape("state", &state, rows, width)?;
    require_shape("sequence", &sequence, sequence.len(), width)?;
    match request.function.as_str() {
        "objective" => request.time(|| loss(&network, &state, &sequence)),
        "jacobian" => request.time(|| {
            let (_, by) = loss::gradient(&network, &state, &sequence);
            [by.layers.concat(), by.ends.concat()].concat()
        }),
        _ => request.unknown_function(["objective", "jacobian"]),
    }
}

#[test]
fn derivatives_match_finite_differences() {
    use super::sample_rows;
    let network = Network { layers: sample_rows(0, 4, 12), ends: sample_rows(1, 3, 3) };
    loss::check(&network, &sample_rows(2, 4, 3), &sample_rows(3, 5, 3));
}
