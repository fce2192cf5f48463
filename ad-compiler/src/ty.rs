//! What the macro can tell about a type from syntax alone.
//!
//! Nothing depends on knowing: an `Unknown` value is handled through traits, and rustc decides.
//! Knowing only makes the generated code leaner, and rustc still checks it.

use std::rc::Rc;

use syn::{GenericArgument, PathArguments, Type};

use crate::declarations::Scope;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Ty {
    #[default]
    Unknown,
    Float,
    Int,
    Bool,
    /// Text, and whatever else is known to hold no float.
    Other,
    Ref {
        mutable: bool,
        to: Rc<Ty>,
    },
    Slice(Rc<Ty>),
    Array(Rc<Ty>),
    Vec(Rc<Ty>),
    Tuple(Rc<[Ty]>),
    /// An `Option` or a `Result`, and its payload.
    Optional(Rc<Ty>),
    /// A type whose declaration may tell more. Only the front end sees these: to passes it is `Unknown`.
    Named(Rc<Nominal>),
}

/// A struct, an enum, or something known by its trait.
pub(crate) struct Nominal {
    pub(crate) name: String,
    pub(crate) origin: Origin,
    pub(crate) arguments: Vec<Ty>,
}

#[derive(PartialEq)]
pub(crate) enum Origin {
    Declared(Scope),
    Crate(String),
}

impl Nominal {
    pub(crate) fn is_of(&self, library: &str) -> bool {
        matches!(&self.origin, Origin::Crate(own) if own == library)
    }
}

impl PartialEq for Nominal {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.origin == other.origin
    }
}

impl std::fmt::Debug for Nominal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.name)
    }
}

pub(crate) fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        Type::Paren(paren) => ungrouped(&paren.elem),
        other => other,
    }
}

/// The last segment of the path that the type is, or refers to.
pub(crate) fn last_name(ty: &Type) -> Option<String> {
    match ungrouped(ty) {
        Type::Reference(reference) => last_name(&reference.elem),
        Type::Path(path) => path.path.segments.last().map(|last| last.ident.to_string()),
        _ => None,
    }
}

const INTEGERS: [&str; 12] = ["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];

/// The collections of std that have no twin.
pub(crate) const OTHER_COLLECTIONS: [&str; 7] =
    ["BTreeMap", "BTreeSet", "BinaryHeap", "HashMap", "HashSet", "LinkedList", "VecDeque"];

/// A type that is known to be unable to carry a derivative, and what to use instead.
pub(crate) fn unsupported(written: &Type) -> Option<(String, &'static str)> {
    match written {
        Type::Group(syn::TypeGroup { elem, .. })
        | Type::Paren(syn::TypeParen { elem, .. })
        | Type::Reference(syn::TypeReference { elem, .. }) => unsupported(elem),
        Type::Ptr(_) => Some(("a raw pointer".to_owned(), "a reference or a slice")),
        Type::Path(path) => {
            let name = path.path.segments.last().filter(|last| !last.arguments.is_none())?.ident.to_string();
            let instead = match name.as_str() {
                name if OTHER_COLLECTIONS.contains(&name) => "a `Vec`",
                "Cow" | "Cell" | "RefCell" | "Mutex" | "RwLock" => "the value itself, a `Vec` or a reference",
                "Rc" | "Arc" => {
                    return match crate::declarations::type_arguments(&path.path).next()? {
                        Type::TraitObject(_) => Some((format!("an `{name}<dyn ..>`"), "a `Box` or a reference")),
                        target => unsupported(target),
                    };
                }
                _ => return None,
            };
            Some((format!("a `{name}`"), instead))
        }
        _ => None,
    }
}

impl Ty {
    /// What the type's own syntax shows.
    pub(crate) fn of(written: &Type) -> Self {
        Self::read(written, &|_| Self::Unknown)
    }

    /// The same, with `named` for the parts that are not std's.
    pub(crate) fn read(written: &Type, named: &dyn Fn(&Type) -> Self) -> Self {
        let inner = |ty| Rc::new(Self::read(ty, named));
        match ungrouped(written) {
            Type::Reference(reference) => Self::read(&reference.elem, named).borrowed(reference.mutability.is_some()),
            Type::Slice(slice) => Self::Slice(inner(&slice.elem)),
            Type::Array(array) => Self::Array(inner(&array.elem)),
            Type::Tuple(tuple) => Self::Tuple(tuple.elems.iter().map(|part| Self::read(part, named)).collect()),
            whole @ Type::Path(path)
                if path.qself.is_none()
                    && let Some(last) = path.path.segments.last() =>
            {
                let first_argument = match &last.arguments {
                    PathArguments::AngleBracketed(arguments) => arguments.args.first(),
                    _ => None,
                };
                match (last.ident.to_string().as_str(), first_argument) {
                    (name, None) if Self::named(name) != Self::Unknown => Self::named(name),
                    ("Vec", Some(GenericArgument::Type(element))) => Self::Vec(inner(element)),
                    ("Option" | "Result", Some(GenericArgument::Type(payload))) => Self::Optional(inner(payload)),
                    _ => named(whole),
                }
            }
            other => named(other),
        }
    }

    /// The type with this name and no arguments.
    pub(crate) fn named(name: &str) -> Self {
        match name {
            "f32" | "f64" => Self::Float,
            "bool" => Self::Bool,
            "str" | "String" | "char" => Self::Other,
            _ if INTEGERS.contains(&name) => Self::Int,
            _ => Self::Unknown,
        }
    }

    pub(crate) fn unit() -> Self {
        Self::Tuple(Rc::new([]))
    }

    pub(crate) fn borrowed(self, mutable: bool) -> Self {
        Self::Ref { mutable, to: Rc::new(self) }
    }

    /// The type of a twin that is the address of a cell.
    pub(crate) fn address() -> Self {
        Self::Unknown.borrowed(false)
    }

    /// The type behind one reference, if there is one.
    pub(crate) fn pointee(&self) -> &Self {
        if let Self::Ref { to, .. } = self { to } else { self }
    }

    /// The type behind all references.
    pub(crate) fn peeled(&self) -> &Self {
        match self {
            Self::Ref { to, .. } => to.peeled(),
            other => other,
        }
    }

    /// The element type, if this is or refers to a slice, an array or a `Vec`.
    pub(crate) fn element(&self) -> Option<&Self> {
        match self.peeled() {
            Self::Slice(element) | Self::Array(element) | Self::Vec(element) => Some(element),
            _ => None,
        }
    }

    /// The type of a tuple's field, or of the payload as field 0.
    pub(crate) fn field(&self, index: usize) -> Self {
        match self.peeled() {
            Self::Tuple(fields) => fields.get(index).cloned().unwrap_or_default(),
            Self::Optional(payload) => Self::clone(payload),
            _ => Self::Unknown,
        }
    }

    pub(crate) fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Ref { to: part, .. }
                | Self::Slice(part)
                | Self::Array(part)
                | Self::Vec(part)
                | Self::Optional(part) => part.any(test),
                Self::Tuple(parts) => parts.iter().any(|part| part.any(test)),
                _ => false,
            }
    }

    /// Whether it may be anything at all, as far as twins go.
    pub(crate) fn is_opaque(&self) -> bool {
        matches!(self, Self::Unknown | Self::Named(_))
    }

    /// The type behind all references and boxes.
    pub(crate) fn unboxed(&self) -> &Self {
        self.peeled().boxed().map_or(self.peeled(), Self::unboxed)
    }

    /// The type that std calls `name`.
    pub(crate) fn of_std(name: &str, arguments: Vec<Self>) -> Self {
        Self::of_crate("std", name, arguments)
    }

    pub(crate) fn of_crate(library: &str, name: &str, arguments: Vec<Self>) -> Self {
        Self::Named(Rc::new(Nominal { name: name.to_owned(), origin: Origin::Crate(library.to_owned()), arguments }))
    }

    /// The type of its items, if it is an `impl Iterator`.
    pub(crate) fn yielded(&self) -> Option<&Self> {
        let Self::Named(named) = self else { return None };
        named.arguments.first().filter(|_| named.name == "Iterator" && named.is_of("std"))
    }

    /// Whether it is `a..b`, of integers.
    pub(crate) fn is_range(&self) -> bool {
        matches!(self, Self::Named(named) if named.name == "Range" && (named.is_of("std") || named.is_of("core")) && named.arguments == [Self::Int])
    }

    /// What it holds, if it is a `Box`, an `Rc` or an `Arc`.
    pub(crate) fn boxed(&self) -> Option<&Self> {
        let Self::Named(named) = self else { return None };
        named.arguments.first().filter(|_| ["Box", "Rc", "Arc"].contains(&named.name.as_str()) && named.is_of("std"))
    }

    /// Whether it is a `Box`, out of which alone a value can be moved.
    pub(crate) fn is_box(&self) -> bool {
        matches!(self, Self::Named(named) if named.name == "Box" && named.is_of("std"))
    }

    /// What it holds, if it is crossbeam's `CachePadded`.
    pub(crate) fn padded(&self) -> Option<&Self> {
        let Self::Named(named) = self else { return None };
        let is_padded = named.name == "CachePadded" && (named.is_of("crossbeam") || named.is_of("crossbeam_utils"));
        named.arguments.first().filter(|_| is_padded)
    }

    /// The type with `Unknown` for each part that `hides`.
    fn hiding(&self, hides: &impl Fn(&Self) -> bool) -> Self {
        let inner = |part: &Rc<Self>| Rc::new(part.hiding(hides));
        match self {
            _ if hides(self) => Self::Unknown,
            Self::Ref { mutable, to } => Self::Ref { mutable: *mutable, to: inner(to) },
            Self::Slice(part) => Self::Slice(inner(part)),
            Self::Array(part) => Self::Array(inner(part)),
            Self::Vec(part) => Self::Vec(inner(part)),
            Self::Optional(part) => Self::Optional(inner(part)),
            Self::Tuple(parts) => Self::Tuple(parts.iter().map(|part| part.hiding(hides)).collect()),
            other => other.clone(),
        }
    }

    pub(crate) fn without_names(&self) -> Self {
        self.hiding(&Self::is_opaque)
    }

    /// `ad_runtime::hint` can confirm tuples of up to four fields.
    pub(crate) fn without_long_tuples(&self) -> Self {
        self.hiding(&|part| matches!(part, Self::Tuple(parts) if parts.len() > 4))
    }

    pub(crate) fn without_inert_parts(&self) -> Self {
        self.hiding(&|part| matches!(part, Self::Int | Self::Bool | Self::Other))
    }

    /// Whether no field or element that is read through an immutable variable of this type can change.
    pub(crate) fn is_steady(&self) -> bool {
        self.is_frozen() || matches!(self, Self::Ref { mutable: false, to } if matches!(**to, Self::Named(_)))
    }

    pub(crate) fn is_number(&self) -> bool {
        matches!(self, Self::Float | Self::Int)
    }

    pub(crate) fn is_mutable_ref(&self) -> bool {
        matches!(self, Self::Ref { mutable: true, .. })
    }

    /// Whether it certainly holds no float.
    pub(crate) fn is_inert(&self) -> bool {
        !self.any(&|part| *part == Self::Float || part.is_opaque())
    }

    /// Whether it certainly holds a float.
    pub(crate) fn has_floats(&self) -> bool {
        self.any(&|part| *part == Self::Float)
    }

    pub(crate) fn is_known(&self) -> bool {
        !self.any(&Self::is_opaque)
    }

    pub(crate) fn has_refs(&self) -> bool {
        self.any(&|part| matches!(part, Self::Ref { .. }))
    }

    pub(crate) fn has_mutable_refs(&self) -> bool {
        self.any(&Self::is_mutable_ref)
    }

    /// Whether nothing can change what is read through an immutable variable of this type.
    pub(crate) fn is_frozen(&self) -> bool {
        self.is_known() && !self.has_mutable_refs()
    }

    /// Whether it certainly consists of numbers alone, held inline.
    pub(crate) fn is_flat(&self) -> bool {
        !self.any(&|part| {
            matches!(part, Self::Unknown | Self::Named(_) | Self::Ref { .. } | Self::Vec(_) | Self::Optional(_))
        })
    }

    /// Whether it may hold floats inline, and so has an adjoint of its own.
    pub(crate) fn may_have_adjoint(&self) -> bool {
        match self {
            Self::Unknown | Self::Named(_) | Self::Float => true,
            // Their adjoints are never `()`, even when there is no float in them.
            Self::Array(_) | Self::Optional(_) => true,
            Self::Tuple(parts) => !parts.is_empty(),
            _ => false,
        }
    }

    /// What two descriptions of one type say together.
    pub(crate) fn merge(&self, other: &Self) -> Self {
        let both = |a: &Rc<Self>, b: &Rc<Self>| Rc::new(a.merge(b));
        match (self, other) {
            (Self::Unknown, known) => known.clone(),
            (Self::Vec(a), Self::Vec(b)) => Self::Vec(both(a, b)),
            (Self::Array(a), Self::Array(b)) => Self::Array(both(a, b)),
            (Self::Optional(a), Self::Optional(b)) => Self::Optional(both(a, b)),
            (Self::Tuple(a), Self::Tuple(b)) => Self::Tuple(a.iter().zip(&**b).map(|(a, b)| a.merge(b)).collect()),
            (known, _) => known.clone(),
        }
    }
}
