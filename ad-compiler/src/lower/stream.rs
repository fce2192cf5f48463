//! Iterators at compile time.
//!
//! An iterator whose length is known before it runs is *indexed*: its item number `k` can be made
//! directly, so `zip`, `rev` and `skip` are arithmetic on `k` and one counted loop drives the whole
//! chain. Any other iterator pushes each item into the code of whatever follows it.

use std::rc::Rc;

use proc_macro2::Span;

use super::activity::Activation;
use super::pattern::{BindingMode, Part};
use super::place::Place;
use super::{Lowerer, Node, Value};
use crate::ir::{Effect, LoopKind, Stmt, Var, code};
use crate::ty::Ty;

#[derive(Clone)]
pub(super) struct Stream<'a> {
    pub(super) kind: Kind<'a>,
    /// The length, if it is indexed.
    pub(super) len: Option<Var>,
    pub(super) is_parallel: bool,
    /// Whether making an item may have an effect, so that none can be passed over.
    pub(super) has_effects: bool,
    pub(super) is_endless: bool,
    /// Whether its own closure changes a variable.
    pub(super) has_state: bool,
    /// Whether the context shows that its items are floats.
    pub(super) has_floats: bool,
    pub(super) span: Span,
}

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "a stream is made once, and then shared")]
pub(super) enum Kind<'a> {
    Range(Var),
    Elements(Elements),
    Slices {
        elements: Elements,
        slicing: Slicing,
        size: Var,
    },
    /// A passive iterator, in this variable.
    Foreign(Var),
    Optional(Place),
    Adapted(Node, Rc<Stream<'a>>, Adaptor<'a>),
    Zip(Vec<Rc<Stream<'a>>>),
    Chain([Rc<Stream<'a>>; 2]),
    /// One task's share of a parallel iterator.
    Chunk(Rc<Stream<'a>>, Share),
    /// An indexed iterator in a `mut` variable, and the variable that counts the items taken.
    Resumable(Rc<Stream<'a>>, Var),
}

/// The indices that one task runs.
#[derive(Clone, Copy)]
pub(super) struct Share {
    pub(super) start: Var,
    pub(super) end: Var,
    pub(super) kind: LoopKind,
}

#[derive(Clone)]
pub(super) struct Elements {
    /// The runtime's `Items`.
    pub(super) items: Var,
    pub(super) len: Var,
    /// An element's type and how it is handed out, with the address of all the elements.
    pub(super) part: Part,
    pub(super) origins: Vec<Activation>,
    pub(super) name: String,
}

#[derive(Clone, Copy)]
pub(super) enum Slicing {
    Chunks {
        exact: bool,
        from_end: bool,
    },
    Windows,
    /// At the starts and ends in a `Vec`, which takes the place of the size.
    Runs,
}

#[derive(Clone)]
pub(super) enum Adaptor<'a> {
    Map(Value<'a>),
    /// A map whose function also takes a state, which `start` makes for each task.
    MapInit {
        start: Value<'a>,
        f: Value<'a>,
    },
    Inspect(Value<'a>),
    /// Copies out of an item that is known to be a reference.
    Dereference,
    /// Gives the items of a passive iterator their twins.
    Paired(super::iterators::Pairing),
    /// The same for the parts of a library's arrays.
    Found(super::library::Wholes),
    Enumerate,
    Reverse,
    Cycle,
    Skip(Var),
    Take(Var),
    StepBy(Var),
    Filter(Value<'a>),
    FilterMap {
        f: Value<'a>,
        stops: bool,
    },
    FlatMap(Value<'a>),
    TakeWhile(Value<'a>),
    SkipWhile(Value<'a>),
    Scan {
        start: Value<'a>,
        f: Value<'a>,
    },
}

impl<'a> Adaptor<'a> {
    pub(super) fn function(&self) -> Option<&Value<'a>> {
        match self {
            Self::Map(f)
            | Self::Inspect(f)
            | Self::Filter(f)
            | Self::FlatMap(f)
            | Self::TakeWhile(f)
            | Self::SkipWhile(f) => Some(f),
            Self::FilterMap { f, .. } | Self::Scan { f, .. } | Self::MapInit { f, .. } => Some(f),
            _ => None,
        }
    }

    fn is_stateless(&self) -> bool {
        matches!(
            self,
            Self::Map(_)
                | Self::Paired(_)
                | Self::Found(_)
                | Self::Inspect(_)
                | Self::Dereference
                | Self::Filter(_)
                | Self::FilterMap { stops: false, .. }
        )
    }
}

/// Replaces the iterator at the bottom of a chain, if it can.
type Rebase<'r, 'a, 'f> = &'r mut dyn FnMut(&mut Lowerer<'a, 'f>, &Rc<Stream<'a>>) -> Option<Rc<Stream<'a>>>;

/// The code that takes each item.
pub(super) type Sink<'s, 'a, 'f> = &'s mut dyn FnMut(&mut Lowerer<'a, 'f>, Value<'a>);

impl<'a> Stream<'a> {
    pub(super) fn new(kind: Kind<'a>, len: Option<Var>, span: Span) -> Self {
        let inner = match &kind {
            Kind::Adapted(_, inner, _) | Kind::Chunk(inner, _) | Kind::Resumable(inner, _) => {
                std::slice::from_ref(inner)
            }
            Kind::Zip(parts) => parts,
            Kind::Chain(parts) => parts,
            _ => &[],
        };
        let is_parallel = inner.iter().any(|inner| inner.is_parallel) && !matches!(kind, Kind::Chunk(..));
        let has_effects = inner.iter().any(|inner| inner.has_effects) || matches!(kind, Kind::Resumable(..));
        let is_endless = match &kind {
            Kind::Adapted(_, _, Adaptor::Take(_)) => false,
            Kind::Adapted(_, _, Adaptor::Cycle) => true,
            Kind::Zip(parts) => parts.iter().all(|part| part.is_endless),
            _ => inner.iter().any(|inner| inner.is_endless),
        };
        let has_floats = matches!(&kind, Kind::Chunk(whole, _) if whole.has_floats);
        Self { kind, len, is_parallel, has_effects, is_endless, has_state: false, has_floats, span }
    }

    /// The length of the indexed iterator that it is built on, whose indices tasks share out.
    pub(super) fn base_len(&self) -> Option<Var> {
        self.len.or_else(|| if let Kind::Adapted(_, inner, _) = &self.kind { inner.base_len() } else { None })
    }

    /// Whether running it again gives the same items. A stream is only a description, so it is its own clone.
    pub(super) fn can_be_repeated(&self) -> bool {
        let is_repeatable = match &self.kind {
            Kind::Range(_) | Kind::Slices { .. } => true,
            Kind::Elements(elements) => matches!(elements.part.mode, BindingMode::Borrow { .. }),
            Kind::Adapted(_, inner, _) => inner.can_be_repeated(),
            Kind::Zip(parts) => parts.iter().all(|part| part.can_be_repeated()),
            Kind::Chain(parts) => parts.iter().all(|part| part.can_be_repeated()),
            _ => false,
        };
        is_repeatable && !self.has_state
    }

    /// Whether it has a `map_init` whose state is yet to be made.
    fn awaits_state(&self) -> bool {
        match &self.kind {
            Kind::Adapted(_, inner, adaptor) => matches!(adaptor, Adaptor::MapInit { .. }) || inner.awaits_state(),
            Kind::Zip(parts) => parts.iter().any(|part| part.awaits_state()),
            Kind::Chain(parts) => parts.iter().any(|part| part.awaits_state()),
            _ => false,
        }
    }

    /// Whether it can be asked for one item at a time.
    pub(super) fn can_be_pulled(&self) -> bool {
        self.len.is_some() || self.resumes()
    }

    /// Whether it goes on from where it was left.
    fn resumes(&self) -> bool {
        match &self.kind {
            Kind::Adapted(_, inner, adaptor) => adaptor.is_stateless() && inner.resumes(),
            kind => matches!(kind, Kind::Foreign(_) | Kind::Resumable(..)),
        }
    }
}

impl<'a, 'f> Lowerer<'a, 'f> {
    pub(super) fn adapted(
        &mut self,
        node: Node,
        mut inner: Rc<Stream<'a>>,
        adaptor: Adaptor<'a>,
        span: Span,
    ) -> Rc<Stream<'a>> {
        if matches!(adaptor, Adaptor::Reverse) && inner.len.is_none() {
            if let Some(reversed) = self.rebuilt(&inner, &mut |this, base| {
                base.len.map(|_| this.adapted(node, base.clone(), Adaptor::Reverse, span))
            }) {
                return reversed;
            }
            inner = self.buffered(node, inner, span);
        }
        let may_pass_over = inner.is_parallel || !inner.has_effects;
        let len = inner.len.and_then(|len| match adaptor {
            Adaptor::Map(_)
            | Adaptor::MapInit { .. }
            | Adaptor::Paired(_)
            | Adaptor::Found(_)
            | Adaptor::Inspect(_)
            | Adaptor::Dereference
            | Adaptor::Enumerate
            | Adaptor::Reverse => Some(len),
            Adaptor::Cycle => Some(self.count(span, "len", code!(span=> #len.saturating_mul(usize::MAX)))),
            Adaptor::Take(count) => Some(self.count(span, "len", code!(span=> #len.min(#count)))),
            Adaptor::Skip(count) if may_pass_over => {
                Some(self.count(span, "len", code!(span=> #len.saturating_sub(#count))))
            }
            Adaptor::StepBy(step) if may_pass_over => Some(self.count(span, "len", code!(span=> #len.div_ceil(#step)))),
            _ => None,
        });
        let has_effects =
            matches!(adaptor, Adaptor::MapInit { .. }) || adaptor.function().is_some_and(|f| !self.is_pure(f));
        let has_state = matches!(adaptor.function(), Some(Value::Closure(closure)) if self.survey_closure(closure, false, false).may_store);
        let stream = Stream::new(Kind::Adapted(node, inner, adaptor), len, span);
        Rc::new(Stream { has_effects: stream.has_effects || has_effects, has_state, ..stream })
    }

    pub(super) fn dereferenced(&mut self, stream: Rc<Stream<'a>>) -> Rc<Stream<'a>> {
        let span = stream.span;
        self.adapted(Node::of(&*stream), stream, Adaptor::Dereference, span)
    }

    fn is_pure(&self, function: &Value<'a>) -> bool {
        match function {
            Value::Closure(closure) => !self.survey_closure(closure, false, false).has_effects,
            Value::Path(path) => {
                super::call::owner_and_name(path).is_some_and(|(owner, _)| Ty::named(&owner).is_number())
            }
            _ => false,
        }
    }

    /// The same adaptors on another base, if each of them treats every item alike.
    fn rebuilt(&mut self, stream: &Rc<Stream<'a>>, change: Rebase<'_, 'a, 'f>) -> Option<Rc<Stream<'a>>> {
        match &stream.kind {
            Kind::Adapted(node, inner, adaptor) if stream.len.is_none() && adaptor.is_stateless() => {
                let inner = self.rebuilt(inner, change)?;
                Some(self.adapted(*node, inner, adaptor.clone(), stream.span))
            }
            _ => change(self, stream),
        }
    }

    /// The same items, collected first, so that they are indexed.
    pub(super) fn buffered(&mut self, node: Node, stream: Rc<Stream<'a>>, span: Span) -> Rc<Stream<'a>> {
        if !stream.is_parallel && (stream.has_effects || stream.is_endless) {
            self.refuse_at(
                span,
                "to be differentiated, this iterator would have to run ahead of its use, and it may be endless or have effects",
                "`.collect()` it into a `Vec` first, or write a loop with an index",
            );
        }
        let all = self.collect(node, &stream, span);
        self.stream_of(all, false, span)
    }

    /// The same items, collected first if they are not indexed.
    pub(super) fn indexed(&mut self, node: Node, stream: Rc<Stream<'a>>, span: Span) -> Rc<Stream<'a>> {
        if stream.len.is_some() {
            return stream;
        }
        let is_parallel = stream.is_parallel;
        Rc::new(Stream { is_parallel, ..Stream::clone(&self.buffered(node, stream, span)) })
    }

    /// Makes the state of each `map_init`, for the loop over `share`, whose iterations then depend on each other.
    pub(super) fn started(&mut self, stream: &Stream<'a>, share: Share) -> (Stream<'a>, Share) {
        let is_linked = share.kind == LoopKind::Elementwise && stream.awaits_state();
        (self.with_state(stream), Share { kind: if is_linked { LoopKind::Chunk } else { share.kind }, ..share })
    }

    fn with_state(&mut self, stream: &Stream<'a>) -> Stream<'a> {
        let mut part = |part: &Rc<Stream<'a>>| Rc::new(self.with_state(part));
        let kind = match &stream.kind {
            kind if !stream.awaits_state() => kind.clone(),
            Kind::Adapted(node, inner, Adaptor::MapInit { start, f }) => {
                let inner = part(inner);
                let step = self.expand(*node, super::prelude::TASK_STATE, vec![start.clone(), f.clone()], stream.span);
                Kind::Adapted(*node, inner, Adaptor::Map(step))
            }
            Kind::Adapted(node, inner, adaptor) => Kind::Adapted(*node, part(inner), adaptor.clone()),
            Kind::Zip(parts) => Kind::Zip(parts.iter().map(part).collect()),
            Kind::Chain(parts) => Kind::Chain(parts.each_ref().map(part)),
            kind => kind.clone(),
        };
        Stream { kind, ..stream.clone() }
    }

    pub(super) fn zipped(&mut self, mut parts: Vec<Rc<Stream<'a>>>, span: Span) -> Rc<Stream<'a>> {
        // One part can push its items. The others must be pulled.
        let pushed = parts.iter().position(|part| !part.can_be_pulled());
        // So must that one, where it could show that an earlier part was not asked first.
        let is_seen =
            |position: usize| !parts[position].has_effects && parts[..position].iter().any(|part| part.has_effects);
        let first_pulled = pushed
            .map_or(usize::MAX, |position| position + usize::from(!is_seen(position) || parts[position].is_endless));
        let rest = parts.iter_mut().skip(first_pulled);
        rest.filter(|part| !part.can_be_pulled()).for_each(|part| *part = self.resumable(part.clone()));
        let lens: Option<Vec<_>> = parts.iter().map(|part| part.len).collect();
        let len = lens.and_then(|lens| {
            let (first, rest) = lens.split_first()?;
            Some(self.count(span, "len", code!(span=> #first #(.min(#rest))*)))
        });
        Rc::new(Stream::new(Kind::Zip(parts), len, span))
    }

    pub(super) fn chained(&mut self, node: Node, mut parts: [Rc<Stream<'a>>; 2], span: Span) -> Rc<Stream<'a>> {
        let is_parallel = parts[0].is_parallel;
        for part in parts.iter_mut().filter(|part| is_parallel && part.len.is_none()) {
            *part = self.buffered(node, part.clone(), span);
        }
        let len =
            parts[0].len.zip(parts[1].len).map(|(a, b)| self.count(span, "len", code!(span=> #a.saturating_add(#b))));
        Rc::new(Stream { is_parallel, ..Stream::new(Kind::Chain(parts), len, span) })
    }

    /// An iterator in a `mut` variable goes on from where it was left.
    pub(super) fn resumable(&mut self, stream: Rc<Stream<'a>>) -> Rc<Stream<'a>> {
        let span = stream.span;
        if stream.is_parallel {
            return stream;
        }
        let mut resume = |this: &mut Self, base: &Rc<Stream<'a>>| match base.kind {
            Kind::Foreign(_) | Kind::Resumable(..) => Some(base.clone()),
            _ => base
                .len
                .map(|_| Rc::new(Stream::new(Kind::Resumable(base.clone(), this.counter("taken", span)), None, span))),
        };
        self.rebuilt(&stream, &mut resume).unwrap_or_else(|| {
            let buffered = self.buffered(Self::node_of(&stream), stream.clone(), span);
            resume(self, &buffered).unwrap_or(buffered)
        })
    }

    /// A node for the statements that are made for a stream, the same in every pass.
    pub(super) fn node_of(stream: &Stream) -> Node {
        match &stream.kind {
            Kind::Adapted(node, ..) => *node,
            Kind::Zip(parts) => Self::node_of(&parts[0]),
            Kind::Chain(parts) => Self::node_of(&parts[0]),
            _ => Node::NONE,
        }
    }

    pub(super) fn counter(&mut self, name: &str, span: Span) -> Var {
        let counter = self.vars().index(name);
        self.emit(Stmt::plain(span, [counter], Effect::Writes, code!(span=> 0usize)));
        self.vars().mutable(counter)
    }
}
