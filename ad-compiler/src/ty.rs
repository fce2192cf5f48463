//! What the macro can tell about a type from syntax alone.
//!
//! Nothing depends on knowing: an `Unknown` value is handled through traits, and rustc decides.
//! Knowing only makes the generated code leaner, and rustc still checks it.

use std::rc::Rc;

use syn::{GenericArgument, PathArguments, Type};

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
}

const INTEGERS: [&str; 12] = ["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];

/// A type that is known to be unable to carry a derivative, and what to use instead.
pub(crate) fn unsupported(written: &Type) -> Option<(String, &'static str)> {
    match written {
        Type::Group(syn::TypeGroup { elem, .. })
        | Type::Paren(syn::TypeParen { elem, .. })
        | Type::Reference(syn::TypeReference { elem, .. }) => unsupported(elem),
        Type::Ptr(_) => Some(("a raw pointer".to_owned(), "a reference or a slice")),
        Type::FnPtr(_) => Some(("a function pointer".to_owned(), "a call of an annotated function by its name")),
        Type::Path(path) => {
            let name = path.path.segments.last()?.ident.to_string();
            let instead = match name.as_str() {
                "VecDeque" | "LinkedList" | "BinaryHeap" | "HashMap" | "BTreeMap" | "HashSet" | "BTreeSet" => "a `Vec`",
                "Box" | "Rc" | "Arc" | "Cow" | "Cell" | "RefCell" | "Mutex" | "RwLock" => {
                    "the value itself, a `Vec` or a reference"
                }
                _ => return None,
            };
            Some((format!("a `{name}`"), instead))
        }
        _ => None,
    }
}

impl Ty {
    pub(crate) fn of(written: &Type) -> Self {
        let inner = |ty| Rc::new(Self::of(ty));
        match written {
            Type::Group(group) => Self::of(&group.elem),
            Type::Paren(paren) => Self::of(&paren.elem),
            Type::Reference(reference) => Self::of(&reference.elem).borrowed(reference.mutability.is_some()),
            Type::Slice(slice) => Self::Slice(inner(&slice.elem)),
            Type::Array(array) => Self::Array(inner(&array.elem)),
            Type::Tuple(tuple) => Self::Tuple(tuple.elems.iter().map(Self::of).collect()),
            Type::Path(path) if path.qself.is_none() => {
                let Some(last) = path.path.segments.last() else { return Self::Unknown };
                let first_argument = match &last.arguments {
                    PathArguments::AngleBracketed(arguments) => arguments.args.first(),
                    _ => None,
                };
                match (last.ident.to_string().as_str(), first_argument) {
                    (name, None) => Self::named(name),
                    ("Vec", Some(GenericArgument::Type(element))) => Self::Vec(inner(element)),
                    ("Option" | "Result", Some(GenericArgument::Type(payload))) => Self::Optional(inner(payload)),
                    _ => Self::Unknown,
                }
            }
            _ => Self::Unknown,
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

    fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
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

    pub(crate) fn is_number(&self) -> bool {
        matches!(self, Self::Float | Self::Int)
    }

    pub(crate) fn is_mutable_ref(&self) -> bool {
        matches!(self, Self::Ref { mutable: true, .. })
    }

    /// Whether it certainly holds no float.
    pub(crate) fn is_inert(&self) -> bool {
        !self.any(&|part| matches!(part, Self::Float | Self::Unknown))
    }

    /// Whether it certainly holds a float.
    pub(crate) fn has_floats(&self) -> bool {
        self.any(&|part| *part == Self::Float)
    }

    pub(crate) fn is_known(&self) -> bool {
        !self.any(&|part| *part == Self::Unknown)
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
        !self.any(&|part| matches!(part, Self::Unknown | Self::Ref { .. } | Self::Vec(_) | Self::Optional(_)))
    }

    /// Whether it may hold floats inline, and so has an adjoint of its own.
    pub(crate) fn may_have_adjoint(&self) -> bool {
        match self {
            Self::Unknown | Self::Float => true,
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
