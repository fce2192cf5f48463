//! The two spellings of one derived text.
//!
//! `«a¦b»` is `a` on floats and `b` in the reference, and `‹a›` is a passive float in both.

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Floats,
    Reference,
}

pub fn on_floats(text: &str) -> String {
    choose(text, Side::Floats).replace(['‹', '›'], "").replace("Real", "f64")
}

/// Rayon's methods become std's, so that the reference depends on neither threads nor chunks.
pub fn on_duals(text: &str) -> String {
    let text = choose(text, Side::Reference);
    text.replace('‹', "constant(").replace('›', ")").replace("Real", "Dual").replace("par_", "")
}

fn choose(text: &str, side: Side) -> String {
    let (mut printed, mut open) = (String::new(), Vec::new());
    for character in text.chars() {
        match character {
            '«' => open.push(Side::Floats),
            '¦' => *open.last_mut().expect("`¦` inside `«»`") = Side::Reference,
            '»' => drop(open.pop()),
            _ if open.iter().all(|&branch| branch == side) => printed.push(character),
            _ => {}
        }
    }
    printed
}
