//! GradBench's messages and our responses.

use crate::problems;
use crate::request::Request;
use serde::Deserialize;
use serde_json::{Value, json};
use std::io::{self, BufRead, Write};

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Message {
    Start,
    Define {
        module: String,
    },
    Evaluate {
        module: String,
        function: String,
        input: Value,
    },
    #[serde(other)]
    Other,
}

/// Answers each line of `messages` until they end. A bad message gets an error response, and the session goes on.
pub fn serve(messages: impl BufRead, mut responses: impl Write) -> io::Result<()> {
    for line in messages.split(b'\n') {
        let line = line?;
        if !line.trim_ascii().is_empty() {
            responses.write_all(format!("{}\n", respond(&line)).as_bytes())?;
            responses.flush()?;
        }
    }
    Ok(())
}

fn respond(line: &[u8]) -> Value {
    let (id, answer) = match serde_json::from_slice::<Value>(line) {
        Ok(message) => (message["id"].clone(), answer(message)),
        Err(error) => (Value::Null, Err(format!("the message is not JSON: {error}"))),
    };
    let mut response = answer.unwrap_or_else(|error| json!({ "success": false, "error": error }));
    response["id"] = id;
    response
}

fn answer(message: Value) -> Result<Value, String> {
    match serde_json::from_value(message).map_err(|error| format!("bad message: {error}"))? {
        Message::Start => Ok(json!({ "tool": "rayon-ad", "config": { "threads": rayon::current_num_threads() } })),
        Message::Define { module } => problems::find(&module).map(|_| json!({ "success": true })),
        Message::Evaluate { module, function, input } => {
            let evaluation = problems::find(&module)?(&Request { function, input })?;
            let timings =
                evaluation.times.iter().map(|time| json!({ "name": "evaluate", "nanoseconds": time.as_nanos() }));
            Ok(json!({ "success": true, "output": evaluation.output, "timings": timings.collect::<Value>() }))
        }
        Message::Other => Ok(json!({})),
    }
}
