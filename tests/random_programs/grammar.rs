//! Reads the rules in `grammar/`, whose notation `grammar/README.md` describes.

use std::collections::HashMap;

const FILES: [&str; 6] = [
    include_str!("grammar/expressions.txt"),
    include_str!("grammar/statements.txt"),
    include_str!("grammar/collections.txt"),
    include_str!("grammar/iterators.txt"),
    include_str!("grammar/parallel.txt"),
    include_str!("grammar/functions.txt"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Sigil {
    /// `$`
    Plain,
    /// `@`
    Held,
    /// `~`
    Open,
    /// `#`
    Fresh,
}

pub enum Piece {
    Text(String),
    Variable { sigil: Sigil, name: String },
    Hole { sigil: Sigil, symbol: String, changes: String },
}

pub struct Rule {
    pub weight: usize,
    /// Whether it may be chosen when the size has run out.
    pub is_leaf: bool,
    pub pieces: Vec<Piece>,
    /// The variables that it declares for the statements after it.
    pub declares: String,
}

pub struct Grammar(HashMap<&'static str, Vec<Rule>>);

impl Grammar {
    pub fn load() -> Self {
        let mut symbols = HashMap::<_, Vec<_>>::new();
        for file in FILES {
            for section in file.split("\n[").skip(1) {
                let (symbol, rules) = section.split_once("]\n").expect("a section's heading");
                let rules = rules.replace("\n    ", " ");
                let lines = rules.lines().filter(|line| !line.is_empty() && !line.starts_with("//"));
                symbols.entry(symbol).or_default().extend(lines.map(Rule::parse));
            }
        }
        Self(symbols)
    }

    pub fn rules(&self, symbol: &str) -> &[Rule] {
        self.0.get(symbol).unwrap_or_else(|| panic!("the grammar has no [{symbol}]"))
    }
}

impl Rule {
    fn parse(line: &str) -> Self {
        let (head, rest) = line.split_once(' ').expect("a weight and a template");
        let (template, declares) = rest.split_once(" ==> ").unwrap_or((rest, ""));
        let weight = head.trim_end_matches('.').parse().unwrap_or_else(|_| panic!("no weight in `{line}`"));
        Self { weight, is_leaf: head.ends_with('.'), pieces: parse_template(template), declares: declares.to_owned() }
    }
}

fn parse_template(mut rest: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    while let Some(at) = rest.find(['$', '@', '~', '#']) {
        let (mark, after) = rest[at..].split_at(1);
        let length = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len());
        let name = after[..length].to_owned();
        pieces.push(Piece::Text(rest[..at].to_owned()));
        rest = &after[length..];
        let sigil = match mark {
            "$" => Sigil::Plain,
            "@" => Sigil::Held,
            "~" => Sigil::Open,
            _ => Sigil::Fresh,
        };
        pieces.push(if name.is_empty() {
            Piece::Text(mark.to_owned())
        } else if name.starts_with(char::is_uppercase) {
            let changes;
            (changes, rest) = rest.strip_prefix('<').and_then(|list| list.split_once('>')).unwrap_or(("", rest));
            Piece::Hole { sigil, symbol: name, changes: changes.to_owned() }
        } else {
            Piece::Variable { sigil, name }
        });
    }
    pieces.push(Piece::Text(rest.to_owned()));
    pieces
}
