//! Compares the forms of one program with its reference.

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::dual::{self, Dual};
use super::passive::take_calls;
use super::random::Random;

/// The floats of a point lie in one flat array, in these fields. A program may leave some alone.
pub const FIELDS: [&str; 7] = ["x", "z", "y", "w", "a", "m", "result"];
/// The lengths of the four slices at each point. The longer ones give rayon loops several chunks.
const SLICE_LENGTHS: [[usize; 4]; 6] =
    [[3, 3, 3, 3], [5, 2, 4, 6], [1, 2, 1, 1], [4, 7, 6, 2], [70, 67, 70, 41], [2500, 2500, 2500, 2437]];
const THREADS: [usize; 3] = [1, 2, 7];
const LEAST_DIRECTIONS: usize = 2;
const TOLERANCE: f64 = 1e-8;
/// A point is ill-conditioned if a relative change this small moves the results by the tolerance.
const NUDGE: f64 = 1e-12;

pub struct Shape {
    lengths: [usize; 7],
    /// The value of the integer parameter.
    pub n: usize,
}

impl Shape {
    pub fn split<'a, T>(&self, mut flat: &'a mut [T]) -> [&'a mut [T]; 7] {
        self.lengths.map(|length| flat.split_off_mut(..length).expect("a float for each element"))
    }

    fn elements(&self) -> impl Iterator<Item = (&'static str, usize)> {
        FIELDS.into_iter().zip(self.lengths).flat_map(|(field, length)| (0..length).map(move |at| (field, at)))
    }
}

/// Takes the values and their shadows, with the directions of one float side by side.
pub type Form = fn(&Shape, &mut [f64], &mut [f64]);

pub struct Program {
    pub reference: fn(&Shape, &mut [Dual]),
    pub function: fn(&Shape, &mut [f64]),
    pub tangent: Form,
    pub adjoint: Form,
    pub tangent_vector: Form,
    pub adjoint_vector: Form,
    pub lanes: usize,
    /// The fields that are differentiated inputs.
    pub active: &'static [&'static str],
}

/// A point, and what the reference makes of it.
struct Expectation {
    shape: Shape,
    start: Vec<f64>,
    directions: Vec<Vec<f64>>,
    /// The final state for each direction.
    ends: Vec<Vec<Dual>>,
    calls: usize,
}

type Verdict = Result<(), String>;

fn is_close(found: f64, expected: f64, scale: f64) -> bool {
    (found - expected).abs() <= TOLERANCE * (1.0 + scale.abs())
}

fn run_reference(program: &Program, shape: &Shape, start: &[f64], direction: &[f64]) -> Option<Vec<Dual>> {
    let mut state: Vec<_> = start.iter().zip(direction).map(|(&value, &slope)| Dual { value, slope }).collect();
    take_calls();
    dual::attempt(shape.lengths[0], || (program.reference)(shape, &mut state)).then_some(state)
}

impl Expectation {
    fn new(program: &Program, [x, z, y, w]: [usize; 4], random: &mut Random) -> Option<Self> {
        let shape = Shape { lengths: [x, z, y, w, 1, 1, 1], n: random.below(5) };
        let start: Vec<_> = shape.elements().map(|_| random.between(-1.5, 1.5)).collect();
        let mut slope = |(field, _)| if program.active.contains(&field) { random.between(-1.0, 1.0) } else { 0.0 };
        let directions: Vec<Vec<_>> =
            (0..program.lanes.max(LEAST_DIRECTIONS)).map(|_| shape.elements().map(&mut slope).collect()).collect();
        let ends = directions.iter().map(|direction| run_reference(program, &shape, &start, direction));
        let ends: Vec<_> = ends.collect::<Option<_>>()?;
        let calls = take_calls();
        let nudged: Vec<_> = start.iter().map(|value| value * (1.0 + random.between(-NUDGE, NUDGE))).collect();
        let nearby = run_reference(program, &shape, &nudged, &directions[0])?;
        let stays = |(a, b): (&Dual, &Dual)| is_close(a.value, b.value, b.value) && is_close(a.slope, b.slope, b.slope);
        nearby.iter().zip(&ends[0]).all(stays).then_some(Self { shape, start, directions, ends, calls })
    }

    fn compare(&self, what: &str, found: &[f64], expected: impl Iterator<Item = f64>) -> Verdict {
        let mut pairs = self.shape.elements().zip(found).zip(expected);
        match pairs.find(|&((_, &found), expected)| !is_close(found, expected, expected)) {
            Some((((field, at), found), expected)) => {
                Err(format!("{what} of {field}[{at}] is {found}, not {expected}"))
            }
            None => Ok(()),
        }
    }

    /// Runs `call` from the start, and checks the values that it leaves and its effects.
    fn run(&self, call: impl FnOnce(&mut [f64])) -> Result<Vec<f64>, String> {
        let mut values = self.start.clone();
        take_calls();
        call(&mut values);
        self.compare("the value", &values, self.ends[0].iter().map(|end| end.value))?;
        match take_calls() {
            calls if calls == self.calls => Ok(values),
            calls => Err(format!("{calls} passive calls, not {}", self.calls)),
        }
    }

    /// The final shadows of each lane, which must have the same bits in every pool.
    fn run_form(&self, form: Form, lanes: &[Vec<f64>], pools: &[ThreadPool]) -> Result<Vec<Vec<f64>>, String> {
        let (mut first_bits, mut shadows) = (None, Vec::new());
        for pool in pools {
            shadows = (0..self.start.len()).flat_map(|at| lanes.iter().map(move |lane| lane[at])).collect();
            let values = self.run(|values| pool.install(|| form(&self.shape, values, &mut shadows)))?;
            let bits: Vec<_> = values.iter().chain(&shadows).map(|float| float.to_bits()).collect();
            if *first_bits.get_or_insert_with(|| bits.clone()) != bits {
                return Err(format!("the bits change with {} threads", pool.current_num_threads()));
            }
        }
        Ok((0..lanes.len()).map(|lane| shadows.iter().skip(lane).step_by(lanes.len()).copied().collect()).collect())
    }

    fn check_tangent(&self, form: Form, lanes: usize, pools: &[ThreadPool]) -> Verdict {
        let found = self.run_form(form, &self.directions[..lanes], pools)?;
        let mut lanes = found.iter().zip(&self.ends);
        lanes.try_for_each(|(found, ends)| self.compare("the tangent", found, ends.iter().map(|end| end.slope)))
    }

    /// Seen as a map from the whole state to itself, a program keeps the product of adjoints and
    /// tangents. Inputs pass through that map, so this also shows that their adjoints are added to.
    fn check_adjoint(&self, form: Form, lanes: usize, pools: &[ThreadPool], random: &mut Random) -> Verdict {
        let seeds: Vec<Vec<_>> =
            (0..lanes).map(|_| self.start.iter().map(|_| random.between(-1.0, 1.0)).collect()).collect();
        for (seed, adjoints) in seeds.iter().zip(self.run_form(form, &seeds, pools)?) {
            for (direction, ends) in self.directions.iter().zip(&self.ends) {
                let found: f64 = adjoints.iter().zip(direction).map(|(adjoint, slope)| adjoint * slope).sum();
                let terms = seed.iter().zip(ends).map(|(seed, end)| seed * end.slope);
                let expected = terms.clone().sum();
                if !is_close(found, expected, terms.map(f64::abs).sum()) {
                    return Err(format!("the adjoints give a directional derivative of {found}, not {expected}"));
                }
            }
        }
        Ok(())
    }

    fn check(&self, program: &Program, pools: &[ThreadPool], random: &mut Random) -> Verdict {
        // Announced first, so that a crash can be placed too.
        let announce = |form| println!("{form}, with lengths {:?} and n = {}", &self.shape.lengths[..4], self.shape.n);
        announce("the function");
        self.run(|values| (program.function)(&self.shape, values))?;
        announce("tangent");
        self.check_tangent(program.tangent, 1, pools)?;
        announce("adjoint");
        self.check_adjoint(program.adjoint, 1, pools, random)?;
        announce("tangent_vector");
        self.check_tangent(program.tangent_vector, program.lanes, pools)?;
        announce("adjoint_vector");
        self.check_adjoint(program.adjoint_vector, program.lanes, pools, random)
    }
}

/// The number of points that were fit for a comparison, all of which passed.
pub fn check(program: &Program, seed: u64) -> Result<usize, String> {
    let pools = THREADS.map(|threads| ThreadPoolBuilder::new().num_threads(threads).build().expect("a pool"));
    let (mut random, mut compared) = (Random(seed), 0);
    for lengths in SLICE_LENGTHS {
        println!("the reference");
        if let Some(expectation) = Expectation::new(program, lengths, &mut random) {
            expectation.check(program, &pools, &mut random)?;
            compared += 1;
        }
    }
    Ok(compared)
}
