//! Derives random text from the grammar. It holds both spellings of a program; see `print.rs`.

use crate::grammar::{Grammar, Piece, Rule, Sigil};
use crate::harness::random::Random;
use crate::scope::{Access, Names, Scope, Variable, kind_of};

const MOST_CALLEES: usize = 2;
const CALLEE_SIZE: usize = 10;

#[derive(Default)]
pub struct Fragment {
    pub text: String,
    accesses: Vec<Access>,
    declared: Vec<Variable>,
}

pub struct Deriver<'g> {
    grammar: &'g Grammar,
    pub random: Random,
    identifiers: usize,
    /// The annotated functions that are finished, with their text.
    pub callees: Vec<(Variable, String)>,
    unfinished_callees: usize,
}

impl<'g> Deriver<'g> {
    pub fn new(grammar: &'g Grammar, seed: u64) -> Self {
        Self { grammar, random: Random(seed), identifiers: 0, callees: Vec::new(), unfinished_callees: 0 }
    }

    /// Derives `symbol` by about `size` rules that are not leaves. It fails if variables are lacking.
    pub fn derive(&mut self, symbol: &str, scope: &Scope, size: usize) -> Option<Fragment> {
        let text = match symbol {
            "Digits" => format!("{:.3}", self.random.between(0.2, 1.4)),
            "Live" => return Some(self.live_terms(scope)),
            _ => return self.derive_by_rule(symbol, scope, size, &Names::new()),
        };
        Some(Fragment { text, ..Fragment::default() })
    }

    fn derive_by_rule(&mut self, symbol: &str, scope: &Scope, size: usize, names: &Names) -> Option<Fragment> {
        let rules = self.grammar.rules(symbol);
        let has_leaves = rules.iter().any(|rule| rule.is_leaf);
        let is_allowed = |rule: &&Rule| rule.is_leaf || size > 0 || !has_leaves;
        // Leaves grow rarer with the size, which they would waste.
        let odds = |rule: &Rule| rule.weight * if rule.is_leaf { 2 } else { 1 + size.min(7) };
        let mut urn: Vec<_> = rules.iter().filter(is_allowed).flat_map(|rule| vec![rule; odds(rule)]).collect();
        while !urn.is_empty() {
            let (rule, callees) = (urn[self.random.below(urn.len())], self.callees.len());
            if let Some(fragment) = self.apply(rule, scope.clone(), size, names.clone()) {
                return Some(fragment);
            }
            self.callees.truncate(callees);
            urn.retain(|other| !std::ptr::eq(*other, rule));
        }
        None
    }

    fn apply(&mut self, rule: &Rule, mut scope: Scope, size: usize, mut names: Names) -> Option<Fragment> {
        let mut sizes = self.share_out(rule, size).into_iter();
        let mut whole = Fragment::default();
        for piece in &rule.pieces {
            match piece {
                Piece::Text(text) => whole.text += text,
                Piece::Variable { sigil, name } => {
                    if !names.contains_key(name) {
                        let variable = self.variable(*sigil, kind_of(name), &mut scope, &mut whole.accesses)?;
                        names.insert(name.clone(), variable);
                    }
                    whole.text += &names[name].place;
                }
                Piece::Hole { sigil, symbol, changes } => {
                    let inner = scope.inside(*sigil == Sigil::Held, changes, &names);
                    let part = self.derive(symbol, &inner, sizes.next()?)?;
                    if *sigil == Sigil::Held {
                        part.accesses.iter().for_each(|access| scope.hold(access));
                    } else if *sigil == Sigil::Open {
                        scope.declare(&part.declared);
                        whole.declared.retain(|old| part.declared.iter().all(|new| new.root != old.root));
                        whole.declared.extend(part.declared);
                    }
                    whole.text += &part.text;
                    whole.accesses.extend(part.accesses);
                }
            }
        }
        whole.declared.extend(Variable::parse_all(&rule.declares, &names));
        Some(whole)
    }

    /// The size of each hole. Those that cannot grow get none, and statements get the most.
    fn share_out(&mut self, rule: &Rule, size: usize) -> Vec<usize> {
        let appetites = rule.pieces.iter().filter_map(|piece| match piece {
            Piece::Hole { symbol, .. } => Some(match symbol.as_str() {
                "Digits" | "Live" => 0,
                "Stmt" | "Stmts" | "Valued" | "Body" => 4,
                _ => usize::from(self.grammar.rules(symbol).iter().any(|rule| !rule.is_leaf)),
            }),
            _ => None,
        });
        let appetites: Vec<_> = appetites.collect();
        let urn: Vec<_> = appetites.iter().enumerate().flat_map(|(hole, &appetite)| vec![hole; appetite]).collect();
        let mut sizes = vec![0; appetites.len()];
        // A rule that only names another symbol adds nothing to the program.
        let only_delegates =
            matches!(&rule.pieces[..], [Piece::Text(a), _, Piece::Text(b)] if a.is_empty() && b.is_empty());
        if !urn.is_empty() {
            (usize::from(!only_delegates)..size).for_each(|_| sizes[urn[self.random.below(urn.len())]] += 1);
        }
        sizes
    }

    fn variable(
        &mut self,
        sigil: Sigil,
        kind: &str,
        scope: &mut Scope,
        accesses: &mut Vec<Access>,
    ) -> Option<Variable> {
        if sigil == Sigil::Fresh {
            return Some(self.fresh(kind));
        }
        if kind.starts_with("fn_") {
            return self.callee(kind);
        }
        if kind == "shadowed" {
            return self.choose(&scope.candidates("f", false)).map(|variable| Variable::new("f", &variable.root));
        }
        let writes = sigil != Sigil::Plain;
        let variable = self.choose(&scope.candidates(kind, writes))?;
        let access = Access { root: variable.root.clone(), writes };
        if sigil != Sigil::Open {
            scope.hold(&access);
        }
        accesses.push(access);
        Some(variable)
    }

    /// Favours recent variables, so that values flow on instead of dying.
    fn choose(&mut self, candidates: &[&Variable]) -> Option<Variable> {
        let count = candidates.len();
        (count > 0).then(|| candidates[self.random.below(count).max(self.random.below(count))].clone())
    }

    fn fresh(&mut self, kind: &str) -> Variable {
        self.identifiers += 1;
        Variable::new(kind, &format!("{kind}{}", self.identifiers))
    }

    fn callee(&mut self, kind: &str) -> Option<Variable> {
        if let Some((known, _)) = self.callees.iter().find(|(callee, _)| callee.kind == kind) {
            return Some(known.clone());
        }
        if self.callees.len() + self.unfinished_callees >= MOST_CALLEES {
            return None;
        }
        let callee = self.fresh(kind);
        self.unfinished_callees += 1;
        let names = Names::from([("self".to_owned(), callee.clone())]);
        let definition = self.derive_by_rule(kind, &Scope::default(), CALLEE_SIZE, &names);
        self.unfinished_callees -= 1;
        self.callees.push((callee.clone(), definition?.text));
        Some(callee)
    }

    /// Terms that carry most local variables into a result, so that a fault in them shows.
    fn live_terms(&mut self, scope: &Scope) -> Fragment {
        let mut terms = Fragment::default();
        for kind in ["f", "v", "g", "o"] {
            for variable in scope.candidates(kind, false) {
                let is_parameter = kind_of(&variable.root) == variable.root;
                if !is_parameter && self.random.below(8) > 0 {
                    let names = Names::from([(kind.to_owned(), variable.clone())]);
                    let term = self.derive_by_rule(&format!("live_{kind}"), scope, 0, &names);
                    terms.text.extend(term.map(|term| format!(" + {}", term.text)));
                    terms.accesses.push(Access { root: variable.root.clone(), writes: false });
                }
            }
        }
        terms
    }
}
