//! How generated code and `cargo check` grow with the size of a function, in all four forms.

use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

/// A function of `statements` statements: arithmetic, with a branch, a store and a loop in every ten.
fn function(statements: usize) -> String {
    let mut body = String::from("let mut w = x.to_vec(); let mut s = 0.0; let t0 = x[0];\n");
    for k in 1..statements - 3 {
        let (last, at) = (format!("t{}", k - 1), k % 4);
        body += &match k % 10 {
            3 => format!("let t{k} = if {last} > 0.5 {{ {last} * x[{at}] }} else {{ {last}.exp() }};\n"),
            6 => format!("let t{k} = {{ w[{at}] = {last} * w[0]; {last} + s }};\n"),
            9 => format!("let t{k} = {{ for v in &w {{ s += v * {last}; }} s.tanh() }};\n"),
            _ => format!("let t{k} = ({last} * x[{at}] + 0.5).sin() / 1.5;\n"),
        };
    }
    format!("pub fn f(x: &[f64]) -> f64 {{\n{body} t{} + s }}", statements - 4)
}

/// The fastest of three runs of `cargo check` on a crate that holds `source`.
fn check(scratch: &Path, source: &str) -> f64 {
    let run = |round: usize| {
        fs::write(scratch.join("lib.rs"), format!("{source}\n// {round}")).expect("the scratch folder is writable");
        let start = Instant::now();
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["check", "--quiet", "--offline"]).current_dir(scratch).env("CARGO_INCREMENTAL", "0");
        assert!(cargo.status().expect("cargo runs").success(), "the function compiles");
        start.elapsed().as_secs_f64()
    };
    (0..3).map(run).fold(f64::INFINITY, f64::min)
}

fn main() {
    let (project, scratch) =
        (Path::new(env!("CARGO_MANIFEST_DIR")), Path::new(env!("CARGO_TARGET_TMPDIR")).join("compile-time"));
    let manifest = format!(
        "[workspace]\n[package]\nname = \"scratch\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n\
         [dependencies]\nrayon-ad = {{ path = {project:?} }}\n"
    );
    fs::create_dir_all(&scratch)
        .and_then(|()| fs::write(scratch.join("Cargo.toml"), manifest))
        .and_then(|()| fs::copy(project.join("Cargo.lock"), scratch.join("Cargo.lock")))
        .expect("the scratch folder is writable");
    println!("| statements | generated, kB | per statement | added to `cargo check`, s | per statement, ms |");
    println!("| --- | --- | --- | --- | --- |");
    for statements in [100, 200, 500, 1000] {
        let source = function(statements);
        let generated = ad_compiler::differentiate(Default::default(), source.parse().expect("it is Rust"));
        let (size, count) = (generated.to_string().len() as f64 / 1e3, statements as f64);
        let added = check(&scratch, &format!("#[rayon_ad::differentiate] {source}")) - check(&scratch, &source);
        println!("| {statements} | {size:.0} | {:.2} | {added:.2} | {:.1} |", size / count, 1e3 * added / count);
    }
}
