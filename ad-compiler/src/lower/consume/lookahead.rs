//! Iterators that show an item more than once: `peekable`, and itertools' `tuple_windows` and `tuple_combinations`.
//!
//! Nothing holds on to the item. It is made again, which is the same if making it has no effect.

use std::rc::Rc;

use syn::ExprMethodCall;

use crate::ir::{Effect, code};
use crate::lower::infer::turbofish;
use crate::lower::stream::{Adaptor, Kind, Stream};
use crate::lower::{Lowerer, Node, Value};
use crate::ty::Ty;

const COPIES: &str = "|this| { let all = this.collect::<Vec<_>>(); __ad_serial!(all.iter().cloned()) }";
const PEEK: &str = "|rest| { let peeked = rest.next(); peeked.as_ref() }";
const PAIRS: &str = "|this| this.enumerate().flat_map(|(at, a)| this.skip(at + 1).map(|b| ((&a).clone(), b)))";

/// The definition of `tuple_windows` for tuples of this length.
fn windows(len: usize) -> String {
    let zips = String::from_iter((1..len).map(|at| format!(".zip(this.skip({at}))")));
    let nested = (1..len).fold("part_0".to_owned(), |earlier, at| format!("({earlier}, part_{at})"));
    let flat = String::from_iter((0..len).map(|at| format!("part_{at},")));
    format!("|this| this{zips}.map(|{nested}| ({flat}))")
}

fn can_be_made_again(stream: &Stream) -> bool {
    stream.len.is_some() && stream.can_be_repeated() && !stream.has_effects
}

impl<'a> Lowerer<'a, '_> {
    /// Lowers `call` if it is one of those methods, or asks about what is left of an iterator in a `mut` variable.
    pub(super) fn look_ahead(
        &mut self,
        node: Node,
        stream: &Rc<Stream<'a>>,
        call: &ExprMethodCall,
    ) -> Option<Value<'a>> {
        let span = call.method.span();
        let tuple = if let Some(syn::Type::Tuple(tuple)) = turbofish(call) { Some(tuple.elems.len()) } else { None };
        let definition = match (call.method.to_string().as_str(), &stream.kind, tuple) {
            ("peekable", ..) if can_be_made_again(stream) => return Some(Value::Stream(stream.clone())),
            ("peek", Kind::Resumable(whole, taken), _) if can_be_made_again(whole) => {
                let taken = self.compute(span, Ty::Int, Effect::Reads, code!(span=> #taken));
                let rest = self.adapted(node, whole.clone(), Adaptor::Skip(taken), span);
                return Some(self.expand(node, PEEK, vec![Value::Stream(rest)], span));
            }
            ("len", Kind::Resumable(whole, taken), _) if let Some(len) = whole.len => {
                return Some(Value::passive(self.compute(span, Ty::Int, Effect::Reads, code!(span=> #len - #taken))));
            }
            ("len" | "size_hint" | "nth_back" | "peek" | "peek_mut" | "next_if_eq", ..)
                if stream.has_effects && stream.len.is_none() =>
            {
                let what = format!("`{}` has no derivative for this iterator", call.method);
                return Some(self.refuse_at(span, &what, "`.collect()` the values into a `Vec`, and index that"));
            }
            ("tuple_windows", _, Some(len)) => windows(len),
            ("tuple_combinations", _, Some(2)) => PAIRS.to_owned(),
            _ => return None,
        };
        (!stream.has_effects && !stream.is_endless).then_some(())?;
        let mut items = Value::Stream(stream.clone());
        if !can_be_made_again(stream) {
            items = self.expand(node, COPIES, vec![items], span);
        }
        Some(self.expand(node, &definition, vec![items], span))
    }
}
