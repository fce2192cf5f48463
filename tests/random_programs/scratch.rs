//! The crate that programs are built and run in.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use crate::program::Program;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
const LONGEST_RUN: Duration = Duration::from_secs(120);
/// Refusals by design that the grammar cannot steer clear of, as they follow the compiler's analyses.
const FAIR_REFUSALS: [&str; 1] = ["this iterator would have to run ahead of its use"];

pub enum Outcome {
    /// The forms match the reference at this many points, which may be none.
    Agrees(usize),
    Refused,
    Fails(String),
}

pub struct Scratch {
    root: PathBuf,
    release: bool,
}

fn write(path: &Path, text: &str) {
    fs::write(path, text).unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
}

impl Scratch {
    pub fn create(release: bool) -> Self {
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("random_programs");
        fs::create_dir_all(root.join("src")).expect("a scratch directory");
        let harness = Path::new(PROJECT).join("tests/random_programs/harness/mod.rs");
        let manifest = format!(
            "[workspace]\n\
             [package]\nname = \"batch\"\nedition = \"2024\"\n\
             [lib]\nname = \"harness\"\npath = {harness:?}\n\
             [dependencies]\nrayon = \"1\"\nrayon-ad = {{ path = {PROJECT:?} }}\n\
             [profile.dev]\ndebug = false\nincremental = false\n"
        );
        write(&root.join("Cargo.toml"), &manifest);
        fs::copy(Path::new(PROJECT).join("Cargo.lock"), root.join("Cargo.lock")).expect("the project's lock file");
        Self { root, release }
    }

    pub fn file(&self, module: &str, seed: u64) -> PathBuf {
        self.root.join(format!("src/{module}_{seed}.rs"))
    }

    pub fn add(&self, seed: u64, program: &Program) {
        let annotated = self.file("program", seed);
        write(&annotated, &program.annotated);
        write(&self.file("reference", seed), &program.reference);
        // Layout only helps the reader of a failure, so rustfmt may be missing.
        let _ = Command::new("rustfmt").args(["--edition", "2024"]).arg(annotated).output();
    }

    /// Builds the programs together and runs each, leaving out those that do not compile.
    pub fn test(&self, seeds: &[u64]) -> BTreeMap<u64, Outcome> {
        if seeds.is_empty() {
            return BTreeMap::new();
        }
        let Err(messages) = self.build(seeds) else {
            return seeds.iter().map(|&seed| (seed, self.run(seed))).collect();
        };
        let mut outcomes: BTreeMap<_, _> =
            seeds.iter().filter_map(|&seed| Some((seed, compile_outcome(seed, &messages)?))).collect();
        if !outcomes.is_empty() {
            let others: Vec<_> = seeds.iter().copied().filter(|seed| !outcomes.contains_key(seed)).collect();
            outcomes.extend(self.test(&others));
        } else if let [seed] = seeds {
            outcomes.insert(*seed, Outcome::Fails(messages));
        } else {
            // The messages name no program, as when rustc crashes.
            assert!(self.build(&[]).is_ok(), "the scratch crate does not build even when empty:\n{messages}");
            outcomes.extend(seeds.chunks(seeds.len().div_ceil(2)).flat_map(|half| self.test(half)));
        }
        outcomes
    }

    fn build(&self, seeds: &[u64]) -> Result<(), String> {
        let list = |item: fn(&u64) -> String| seeds.iter().map(item).collect::<String>();
        let modules = list(|seed| format!("mod program_{seed};\nmod reference_{seed};\n"));
        let programs = list(|seed| format!("({seed}, program_{seed}::PROGRAM), "));
        let main = format!("fn main() -> std::process::ExitCode {{ harness::run(&[{programs}]) }}");
        write(&self.root.join("src/main.rs"), &format!("#![allow(warnings)]\n{modules}{main}\n"));
        let output = Command::new(env!("CARGO"))
            .args(["build", "--offline", "--quiet", "--message-format=short", "--target-dir=target"])
            .args(self.release.then_some("--release"))
            .current_dir(&self.root)
            .output()
            .expect("cargo starts");
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
    }

    fn run(&self, seed: u64) -> Outcome {
        let [progress, errors] = ["stdout", "stderr"].map(|name| self.root.join(name));
        let create = |path| File::create(path).expect("a file for a program's output");
        let mut child =
            Command::new(self.root.join(if self.release { "target/release/batch" } else { "target/debug/batch" }))
                .arg(seed.to_string())
                .stdout(create(&progress))
                .stderr(create(&errors))
                .spawn()
                .expect("the batch starts");
        let started = Instant::now();
        let status = loop {
            match child.try_wait().expect("a program's status") {
                Some(status) => break status,
                None if started.elapsed() > LONGEST_RUN => child.kill().expect("a program that hangs can be ended"),
                None => std::thread::sleep(Duration::from_millis(2)),
            }
        };
        let [progress, errors] = [progress, errors].map(|path| fs::read_to_string(path).unwrap_or_default());
        let last = progress.lines().last().unwrap_or_default();
        match last.parse() {
            Ok(points) if status.success() => Outcome::Agrees(points),
            _ => Outcome::Fails(format!("{last} ({status}): {}", errors.trim())),
        }
    }
}

/// What the errors in a program amount to, if it has any. One in its reference is the grammar's fault.
fn compile_outcome(seed: u64, messages: &str) -> Option<Outcome> {
    ["reference", "program"].into_iter().find_map(|module| {
        let file = format!("{module}_{seed}.rs:");
        let errors: Vec<_> = messages.lines().filter(|line| line.contains(&file)).take(2).collect();
        let first = errors.first()?;
        let is_fair = FAIR_REFUSALS.iter().any(|refusal| first.contains(refusal));
        Some(if is_fair { Outcome::Refused } else { Outcome::Fails(errors.join("\n")) })
    })
}
