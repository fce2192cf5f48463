//! A whole program: a random signature, its derived body, and the calls that the harness makes.

use crate::derive::Deriver;
use crate::grammar::Grammar;
use crate::harness::check::FIELDS;
use crate::print;
use crate::scope::{Names, Scope};

const SIZES: [usize; 6] = [8, 12, 18, 25, 35, 50];
const LANES: [usize; 6] = [1, 2, 3, 4, 5, 8];

#[derive(Clone, Copy)]
struct Parameter {
    name: &'static str,
    ty: &'static str,
    /// How the grammar sees it.
    variable: &'static str,
    /// The argument for it or its tangent, with `_` for the harness's slice.
    argument: &'static str,
    percent_present: usize,
}

const PARAMETERS: [Parameter; 6] = [
    Parameter { name: "z", ty: "&[Real]", variable: "v:z", argument: "_", percent_present: 50 },
    Parameter { name: "w", ty: "&mut [Real]", variable: "+v:w +out:w[0]", argument: "_", percent_present: 30 },
    Parameter { name: "x", ty: "&[Real]", variable: "v:x", argument: "_", percent_present: 100 },
    Parameter { name: "y", ty: "&mut [Real]", variable: "+v:y +out:y[0]", argument: "_", percent_present: 65 },
    Parameter { name: "m", ty: "&mut Real", variable: "+f:*m +out:*m", argument: "&mut _[0]", percent_present: 30 },
    Parameter { name: "a", ty: "Real", variable: "f:a", argument: "_[0]", percent_present: 100 },
];

impl Parameter {
    fn is_mutable(&self) -> bool {
        self.ty.starts_with("&mut")
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Value,
    Tangent,
    Adjoint,
}

struct Signature {
    parameters: Vec<Parameter>,
    /// An input that `wrt` leaves out.
    passive: Option<&'static str>,
    has_result: bool,
}

impl Signature {
    fn random(deriver: &mut Deriver) -> Self {
        let random = &mut deriver.random;
        let parameters: Vec<_> = PARAMETERS.into_iter().filter(|p| random.below(100) < p.percent_present).collect();
        let passive = parameters.get(random.below(12)).filter(|p| !p.is_mutable()).map(|p| p.name);
        let has_result = random.below(5) > 0 || !parameters.iter().any(Parameter::is_mutable);
        Self { parameters, passive, has_result }
    }

    fn active(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| self.passive != Some(parameter.name))
    }

    fn define(&self, deriver: &mut Deriver) -> Option<String> {
        let list = |part: fn(&Parameter) -> String| self.parameters.iter().map(part).collect::<String>();
        let (result, body) = if self.has_result { ("-> Real", "FloatBody") } else { ("", "UnitBody") };
        let scope = Scope::default().inside(false, &(list(|p| format!("{} ", p.variable)) + "i:n"), &Names::new());
        let size = SIZES[deriver.random.below(SIZES.len())];
        let body = deriver.derive(body, &scope, size)?.text;
        let inputs: Vec<_> = self.active().filter(|p| !p.is_mutable()).map(|p| p.name).collect();
        let wrt = self.passive.map(|_| format!("wrt({}), ", inputs.join(", "))).unwrap_or_default();
        let options = deriver.derive("Options", &scope, 0)?.text;
        let parameters = list(|p| format!("{}: {}, ", p.name, p.ty));
        Some(format!("«#[differentiate({wrt}{options})]¦» fn entry({parameters}n: usize) {result} {{ {body} }}"))
    }

    /// A closure that calls `function` on the harness's flat arrays. `shadows` is the second of them.
    fn caller(&self, function: &str, mode: Mode, shadows: &str) -> String {
        let mut arguments = String::new();
        for Parameter { name, argument, .. } in &self.parameters {
            arguments += &format!("{}, ", argument.replace('_', name));
            if mode != Mode::Value && self.passive != Some(name) {
                let borrow = if mode == Mode::Adjoint && *argument == "_[0]" { "&mut " } else { "" };
                arguments += &format!("{borrow}{}, ", argument.replace('_', &format!("{name}_d")));
            }
        }
        let (target, seed) = match mode {
            _ if !self.has_result => ("", ""),
            Mode::Value => ("result[0] = ", ""),
            Mode::Tangent => ("(result[0], result_d[0]) = ", ""),
            Mode::Adjoint => ("result[0] = ", ", result_d[0]"),
        };
        let split =
            |suffix, flat| format!("let [{}{suffix}] = shape.split({flat});", FIELDS.join(&format!("{suffix}, ")));
        let (parameter, split_shadows) =
            if mode == Mode::Value { ("", String::new()) } else { (", shadows", split("_d", shadows)) };
        let call = format!("{target}{function}({arguments}shape.n{seed});");
        format!("|shape, values{parameter}| {{ {} {split_shadows} {call} }}", split("", "values"))
    }
}

/// The text of two modules, which are kept apart so that an error shows which of them is at fault.
pub struct Program {
    pub annotated: String,
    pub reference: String,
}

impl Program {
    pub fn generate(grammar: &Grammar, seed: u64) -> Self {
        let mut deriver = Deriver::new(grammar, seed);
        let signature = Signature::random(&mut deriver);
        let entry = signature.define(&mut deriver).expect("the parameters are enough for some body");
        let lanes = LANES[deriver.random.below(LANES.len())];
        let functions: String = deriver.callees.iter().map(|(_, text)| format!("{text}\n\n")).chain([entry]).collect();

        let mut fields = format!("function: {},\n", signature.caller("entry", Mode::Value, ""));
        for (form, mode) in [("tangent", Mode::Tangent), ("adjoint", Mode::Adjoint)] {
            let in_lanes = format!("shadows.as_chunks_mut::<{lanes}>().0");
            for (form, shadows) in [(form.to_owned(), "shadows"), (format!("{form}_vector"), &in_lanes)] {
                fields += &format!("{form}: {},\n", signature.caller(&format!("entry::{form}"), mode, shadows));
            }
        }
        let active: Vec<_> = signature.active().map(|parameter| parameter.name).collect();
        let annotated = format!(
            "use harness::passive::*;\nuse rayon::prelude::*;\nuse rayon_ad::{{detach, differentiate, scan::*}};\n\n{}\n\n\
             #[rustfmt::skip]\npub const PROGRAM: harness::check::Program = harness::check::Program {{\n\
             {fields}reference: crate::reference_{seed}::RUN, lanes: {lanes}, active: &{active:?} }};\n",
            print::on_floats(&functions),
        );
        let reference = format!(
            "use harness::dual::*;\nuse harness::passive::*;\nuse harness::sequential::*;\n\n{}\n\n\
             pub const RUN: fn(&harness::check::Shape, &mut [Dual]) = {};\n",
            print::on_duals(&functions),
            signature.caller("entry", Mode::Value, ""),
        );
        Self { annotated, reference }
    }
}
