//! Whole sessions with the tool, as an eval would hold them.

use serde_json::{Value, json};
use std::f64::consts::{LN_2, TAU};
use std::io::Write;
use std::process::{Command, Stdio};

fn session(lines: &str) -> Vec<Value> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rayon-ad-gradbench"));
    let mut tool = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    tool.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
    let output = tool.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn evaluate(module: &str, function: &str, input: &Value) -> Value {
    let message = json!({ "id": 7, "kind": "evaluate", "module": module, "function": function, "input": input });
    let [response] = session(&message.to_string()).try_into().unwrap();
    assert_eq!(response["id"], 7);
    response
}

fn is_close(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-12,
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_close(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| is_close(a, b))
        }
        _ => false,
    }
}

#[track_caller]
fn assert_output(module: &str, function: &str, input: &Value, expected: Value) {
    let response = evaluate(module, function, input);
    assert!(response["success"] == true && is_close(&response["output"], &expected), "{response} is not {expected}");
}

#[track_caller]
fn assert_error(module: &str, function: &str, input: &Value, expected: &str) {
    let response = evaluate(module, function, input);
    assert!(response["success"] == false && response["error"].as_str().unwrap().contains(expected), "{response}");
}

fn with(mut input: Value, pointer: &str, value: Value) -> Value {
    *input.pointer_mut(pointer).unwrap() = value;
    input
}

#[test]
fn every_message_gets_one_response_and_errors_do_not_end_the_session() {
    let responses = session(
        r#"{"id": 0, "kind": "start", "eval": "hello"}
        {"id": 1, "kind": "define", "module": "hello"}
        {"id": 2, "kind": "define", "module": "goodbye"}
        not JSON
        [4]
        {"id": 5, "kind": "evaluate", "module": "hello"}

        {"id": 6, "kind": "evaluate", "module": "hello", "function": "double", "input": 3}
        {"id": 7, "kind": "analysis", "of": 6, "valid": true}"#,
    );
    let column = |field: &str| responses.iter().map(|response| response[field].clone()).collect::<Value>();
    assert_eq!(column("id"), json!([0, 1, 2, null, null, 5, 6, 7]));
    assert_eq!(column("success"), json!([null, true, false, false, false, false, true, null]));
    assert_eq!(responses[0]["tool"], "rayon-ad");
    assert_eq!(responses[5]["error"], "bad message: missing field `function`");
    assert_eq!(responses[6]["output"], 6.0);
}

#[test]
fn each_run_has_a_timing() {
    let times = |input| -> Vec<u64> {
        let response = evaluate("lse", "gradient", &input);
        let timings = response["timings"].as_array().unwrap();
        assert!(timings.iter().all(|timing| timing["name"] == "evaluate"));
        timings.iter().map(|timing| timing["nanoseconds"].as_u64().unwrap()).collect()
    };
    assert_eq!(times(json!({ "x": [1], "min_runs": 3, "min_seconds": 0 })).len(), 3);
    assert!(times(json!({ "x": [1], "min_runs": 1, "min_seconds": 0.002 })).iter().sum::<u64>() >= 2_000_000);
}

#[test]
fn hello() {
    assert_output("hello", "square", &json!(3), json!(9));
    assert_error("hello", "cube", &json!(3), "this module has `square` and `double`");
    assert_error("hello", "square", &json!("three"), "expected f64");
    assert_error("hello", "square", &json!(1e200), "an infinity or a NaN");
}

#[test]
fn lse() {
    let input = json!({ "x": [1000, 1000] });
    assert_output("lse", "primal", &input, json!(1000.0 + LN_2));
    assert_output("lse", "gradient", &input, json!([0.5, 0.5]));
    assert_error("lse", "primal", &json!({ "x": [] }), "`x` is empty");
    assert_error("lse", "primal", &json!({}), "missing field `x`");
}

#[test]
fn kmeans() {
    // The step leads each centroid to the mean of its points.
    let input = json!({ "centroids": [[0, 0], [10, 10]], "points": [[1, 2], [3, 0], [9, 10]] });
    assert_output("kmeans", "cost", &input, json!(15));
    assert_output("kmeans", "dir", &input, json!([[-2, -1], [1, 0]]));
    assert_error("kmeans", "dir", &with(input.clone(), "/points/2", json!([0, 0])), "an infinity or a NaN");
    assert_error("kmeans", "cost", &with(input.clone(), "/points/1", json!([3])), "`points[1]` has length 1");
    assert_error("kmeans", "cost", &with(input, "/centroids", json!([])), "there must be a centroid");
}

#[test]
fn llsq() {
    // The residuals at -1, 0 and 1 are 0, -1 and -2.
    let input = json!({ "x": [1, 2], "n": 3 });
    assert_output("llsq", "primal", &input, json!(2.5));
    assert_output("llsq", "gradient", &input, json!([3, 2]));
    assert_error("llsq", "primal", &with(input, "/n", json!(1)), "at least 2");
}

#[test]
fn ode() {
    // The solution is a cubic, which the method follows exactly.
    let input = json!({ "x": [1, 2, 3], "s": 2 });
    assert_output("ode", "primal", &input, json!([2, 4, 8]));
    assert_output("ode", "gradient", &input, json!([8, 4, 8.0 / 3.0]));
    assert_error("ode", "primal", &with(input, "/s", json!(0)), "at least 1");
}

#[test]
fn det() {
    let input = json!({ "A": [1, 2, 3, 4, 5, 6, 7, 8, 10], "ell": 3 });
    assert_output("det", "primal", &input, json!(-3));
    assert_output("det", "gradient", &input, json!([2, 2, -3, 4, -11, 6, -3, 6, -3]));
    assert_output("det", "gradient", &json!({ "A": [5], "ell": 1 }), json!([1]));
    assert_error("det", "primal", &with(input, "/ell", json!(2)), "`A` has length 9, but must have length 4");
}

#[test]
fn gmm() {
    // One standard normal, whose precision has the prior density exp(-p / 2) / 2.
    let input = json!({
        "d": 1, "k": 1, "n": 1, "x": [[2]], "m": 0, "gamma": 1, "alpha": [0.3], "mu": [[0]], "q": [[0]], "l": [[]],
    });
    assert_output("gmm", "objective", &input, json!(-2.0 - 0.5 * TAU.ln() - 0.5 - LN_2));
    assert_output("gmm", "jacobian", &input, json!({ "alpha": [0], "mu": [[2]], "q": [[-4]], "l": [[]] }));
    assert_error("gmm", "jacobian", &with(input, "/mu/0", json!([0, 0])), "`mu[0]` has length 2");
}

#[test]
fn lstm() {
    // Every gate is half open and the state stays zero, so the one score is 0 and its probability 1/3.
    let input = json!({
        "main_params": [[0, 0, 0, 0], [0, 0, 0, 0]], "extra_params": [[1], [1], [0]],
        "state": [[0], [0]], "sequence": [[1], [1]],
    });
    assert_output("lstm", "objective", &input, json!(3.0_f64.ln()));
    assert_output("lstm", "jacobian", &input, json!([0, 0, 0, 0, 0, 0, 0, -1.0 / 6.0, 0, 0, -2.0 / 3.0]));
    assert_error("lstm", "jacobian", &with(input, "/state", json!([[0]])), "`state` has length 1");
}

#[test]
fn ba() {
    // A camera at the origin, with a focal length of 2, sees the point at (2, 0).
    let input = json!({
        "n": 2, "m": 3, "p": 10, "cam": [0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0], "x": [1, 0, 1], "w": 1, "feat": [1, 3],
    });
    let errors =
        json!({ "reproj_error": { "elements": [1, -3], "repeated": 10 }, "w_err": { "element": 0, "repeated": 10 } });
    assert_output("ba", "objective", &input, errors);

    let rows: Vec<_> = (0..20).map(|row| 15 * row).chain(300..=310).collect();
    let row = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 22, 23, 24, 31];
    let cols = [&row[..], &row, &[40]].concat();
    let by_u = [0, 4, 0, -2, 0, 2, 1, 1, 0, 2, 2, 2, 0, -2, 1];
    let by_v = [-2, 0, 2, 0, -2, 0, 0, 0, 1, 0, 0, 0, 2, 0, -3];
    let vals = [&by_u[..], &by_v, &[-2]].concat();
    assert_output("ba", "jacobian", &input, json!({ "rows": rows, "cols": cols, "vals": vals }));
    assert_error("ba", "jacobian", &with(input, "/n", json!(0)), "must be from 1");
}

#[test]
fn ht() {
    // A hand at rest, with one triangle that is fixed to its wrist.
    let identities = [[[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]; 21];
    let weights: Vec<_> = (0..21).map(|bone| u8::from(bone == 0)).collect();
    let model = json!({
        "parents": (-1..20).collect::<Vec<_>>(), "base_relatives": identities, "inverse_base_absolutes": identities,
        "base_positions": [[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1]], "weights": [weights, weights, weights],
        "triangles": [[0, 1, 2]], "is_mirrored": false,
    });
    let data = json!({ "model": model, "correspondences": [0], "points": [[1, 2, 3]] });
    let on_vertex = json!({ "theta": vec![0; 26], "us": [], "data": data });
    let on_triangle = with(on_vertex.clone(), "/us", json!([[1, 0]]));
    let by_pose =
        [[0, 0, 0, -1, 0, 0], [0, 0, -1, 0, -1, 0], [0, 1, 0, 0, 0, -1]].map(|row| [&row[..], &[0; 20]].concat());
    let by_place = [[-1, 0], [0, -1], [1, 1]];
    let by_both: Vec<_> = (0..3).map(|row| [&by_place[row][..], &by_pose[row]].concat()).collect();
    assert_output("ht", "objective", &on_vertex, json!([0, 2, 3]));
    assert_output("ht", "jacobian", &on_vertex, json!(by_pose));
    assert_output("ht", "jacobian", &on_triangle, json!(by_both));
    assert_error("ht", "jacobian", &with(on_triangle, "/data/correspondences/0", json!(1)), "names a triangle");
}
