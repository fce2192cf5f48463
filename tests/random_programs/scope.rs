//! What a piece of a program may name, and how: enough of the borrow checker to write valid Rust.

use std::collections::HashMap;

/// Where `break` and `return` go. A template names one to require it, which prints nothing.
const UNNAMED_TARGETS: [&str; 5] = ["to_loop", "to_unit", "to_float", "to_option", "to_result"];

/// The identifiers that one use of a rule has given to the names in its template.
pub type Names = HashMap<String, Variable>;

#[derive(Clone)]
pub struct Variable {
    pub kind: String,
    /// The identifier that is borrowed when the variable is.
    pub root: String,
    /// The expression for it, such as `t3.0` or `(*f4)`.
    pub place: String,
    pub is_mutable: bool,
}

/// The kind of a name in a template is the name without its digits.
pub fn kind_of(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit())
}

impl Variable {
    pub fn new(kind: &str, identifier: &str) -> Self {
        Self { kind: kind.to_owned(), root: identifier.to_owned(), place: identifier.to_owned(), is_mutable: false }
    }

    /// Reads `[+][kind:][*]name[.field]`. A name that the template has not used stands for itself.
    fn parse(text: &str, names: &Names) -> Self {
        let (is_mutable, text) = text.strip_prefix('+').map_or((false, text), |rest| (true, rest));
        let (kind, place) = text.split_once(':').map_or((None, text), |(kind, place)| (Some(kind), place));
        let name = place.trim_start_matches('*').split(['.', '[']).next().unwrap_or(place);
        let root = names.get(name).map_or(name, |variable| &variable.root);
        let place = if UNNAMED_TARGETS.contains(&name) { String::new() } else { place.replacen(name, root, 1) };
        let place = if place.starts_with('*') { format!("({place})") } else { place };
        Self { place, is_mutable, ..Self::new(kind.unwrap_or(kind_of(name)), root) }
    }

    pub fn parse_all(list: &str, names: &Names) -> Vec<Self> {
        list.split_whitespace().map(|text| Self::parse(text, names)).collect()
    }

    fn is_jump_target(&self) -> bool {
        self.kind.starts_with("to_")
    }

    /// A `Vec` serves wherever a slice does.
    fn serves_as(&self, kind: &str) -> bool {
        self.kind == kind || (self.kind == "u" && kind == "v")
    }
}

pub struct Access {
    pub root: String,
    pub writes: bool,
}

#[derive(Clone, Default)]
pub struct Scope(Vec<Variable>);

impl Scope {
    /// The variables that fit, oldest first.
    pub fn candidates(&self, kind: &str, writes: bool) -> Vec<&Variable> {
        self.0.iter().filter(|variable| variable.serves_as(kind) && (variable.is_mutable || !writes)).collect()
    }

    pub fn declare(&mut self, variables: &[Variable]) {
        self.0.retain(|old| variables.iter().all(|new| new.root != old.root));
        self.0.extend_from_slice(variables);
    }

    /// Leaves what is still allowed while the borrow for `access` lasts.
    pub fn hold(&mut self, access: &Access) {
        self.0.retain(|variable| !access.writes || variable.root != access.root);
        self.0.iter_mut().for_each(|variable| variable.is_mutable &= variable.root != access.root);
    }

    /// The scope of a hole, given the list in its angle brackets.
    pub fn inside(&self, is_closure: bool, changes: &str, names: &Names) -> Self {
        let mut inner = self.clone();
        inner.0.retain(|variable| !(is_closure && variable.is_jump_target()));
        let mut added = Vec::new();
        for change in changes.split_whitespace() {
            match change.strip_prefix('-') {
                Some("mut") => inner.0.iter_mut().for_each(|variable| variable.is_mutable = false),
                Some(kind) => inner.0.retain(|variable| variable.kind != kind),
                None => added.push(Variable::parse(change, names)),
            }
        }
        inner.declare(&added);
        inner
    }
}
