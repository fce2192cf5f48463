//! The types of ndarray, nalgebra and num-complex.
//!
//! These are hints like any other: they choose a way to lower a call, and rustc checks it.

mod generic;
mod results;
pub(crate) mod versions;

use super::is_among;
use crate::ty::{Origin, Ty};
pub(super) use generic::stored_element;
pub(crate) use generic::{part_of_array, spell_array_reference};
pub(crate) use results::{operator, rank_of_shape, slicing};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Library {
    Ndarray,
    Nalgebra,
    Complex,
}

/// What sort of value of its library something is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    Owned,
    /// An owned matrix whose type gives its size.
    Fixed,
    View,
    ViewMut,
    /// Any of those, indexed by the number of an element in the library's order.
    Listed,
    Point,
    Rotation,
    Unit,
    Quaternion,
    /// A unit quaternion or a unit complex number.
    Turn,
    Translation,
    Isometry,
    /// LU or QR.
    Decomposition,
    Cholesky,
}

const FORMS: [Form; 14] = [
    Form::Owned,
    Form::Fixed,
    Form::View,
    Form::ViewMut,
    Form::Listed,
    Form::Point,
    Form::Rotation,
    Form::Unit,
    Form::Quaternion,
    Form::Turn,
    Form::Translation,
    Form::Isometry,
    Form::Decomposition,
    Form::Cholesky,
];

impl Form {
    /// Whether it moves what it multiplies, and is no matrix.
    fn is_motion(self) -> bool {
        matches!(self, Self::Turn | Self::Translation | Self::Isometry)
    }
}

/// A type of one of the libraries.
#[derive(Clone)]
pub(crate) struct Dense {
    pub(crate) library: Library,
    pub(crate) form: Form,
    /// The number of axes of an ndarray, or the dimension of a rotation.
    pub(crate) rank: Option<usize>,
    element: Ty,
}

impl Library {
    const ALL: [Self; 3] = [Self::Ndarray, Self::Nalgebra, Self::Complex];

    fn name(self) -> &'static str {
        ["ndarray", "nalgebra", "num_complex"][self as usize]
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        // nalgebra's own manual has it renamed so, which a manifest or an `extern crate` may do out of sight.
        Self::ALL.into_iter().find(|&library| library.name() == name || library == Self::Nalgebra && name == "na")
    }

    /// The feature of rayon-ad that it needs.
    pub(crate) fn feature(self) -> String {
        self.name().replace('_', "-")
    }

    pub(crate) fn is_on(self) -> bool {
        [cfg!(feature = "ndarray"), cfg!(feature = "nalgebra"), cfg!(feature = "num-complex")][self as usize]
    }

    pub(crate) fn any_is_on() -> bool {
        Self::ALL.into_iter().any(Self::is_on)
    }

    /// The form of its type of this name.
    fn form(self, name: &str) -> Option<Form> {
        // `Matrix2x3`, `MatrixXx3` and `Matrix3xX` are all a `Matrix`.
        let stem = name.split(|c: char| c.is_ascii_digit() || c == 'X').next().unwrap_or_default();
        let (stem, form) = [("ViewMut", Form::ViewMut), ("View", Form::View)]
            .into_iter()
            .find_map(|(ending, form)| Some((stem.trim_end_matches('D').strip_suffix(ending)?, form)))
            .unwrap_or((stem, Form::Owned));

        let bare = stem.trim_start_matches("Row").trim_start_matches(['D', 'S', 'O']);
        match (self, stem) {
            (Self::Ndarray, "Array" | "ArrayD" | "ArrayBase") | (Self::Complex, "Complex") => Some(form),
            (Self::Nalgebra, "Point" | "OPoint") => Some(Form::Point),
            (Self::Nalgebra, "Rotation") => Some(Form::Rotation),
            (Self::Nalgebra, "Unit" | "UnitVector") => Some(Form::Unit),
            (Self::Nalgebra, "Quaternion") => Some(Form::Quaternion),
            (Self::Nalgebra, "UnitQuaternion" | "UnitComplex") => Some(Form::Turn),
            (Self::Nalgebra, "Translation") => Some(Form::Translation),
            (Self::Nalgebra, "Isometry") => Some(Form::Isometry),
            (Self::Nalgebra, "LU" | "QR") => Some(Form::Decomposition),
            (Self::Nalgebra, "Cholesky") => Some(Form::Cholesky),
            (Self::Nalgebra, _) if ["Matrix", "Vector"].contains(&bare) => {
                let is_fixed = form == Form::Owned
                    && !name.contains('X')
                    && (name.ends_with(|c: char| c.is_ascii_digit())
                        || name.trim_start_matches("Row").starts_with('S'));
                Some(if is_fixed { Form::Fixed } else { form })
            }

            _ => None,
        }
    }
}

/// Whether a glob import from `library` brings in `name`.
pub(super) fn exports(library: &str, name: &str) -> bool {
    let functions =
        ["arr1", "arr2", "aview1", "concatenate", "stack", "center", "convert", "distance", "distance_squared"];
    let is_dimension = library == "ndarray" && name.starts_with("Ix") && name.len() > 2;
    is_dimension
        || Library::named(library).is_some_and(|library| library.form(name).is_some() || functions.contains(&name))
}

/// Whether a type of this name has a lifetime that users tend to leave out.
pub(crate) fn is_view(name: &str) -> bool {
    Library::ALL.iter().any(|library| matches!(library.form(name), Some(Form::View | Form::ViewMut)))
}

/// The type `name` of the crate `owner`. With no owner, it is that of any library that is turned on.
pub(super) fn named(owner: Option<&str>, name: &str, arguments: &[Ty]) -> Option<Ty> {
    let has_it = |library: &Library| match owner {
        Some(owner) => {
            Library::named(owner) == Some(*library)
                || *library == Library::Complex && ["num", "nalgebra", "na"].contains(&owner)
        }
        // These are as likely to be the user's own.
        None => {
            library.is_on()
                && !is_among(name, "Array Isometry Matrix Point Quaternion Rotation Translation Unit Vector")
        }
    };
    let (library, form) =
        Library::ALL.into_iter().filter(has_it).find_map(|library| Some((library, library.form(name)?)))?;
    let inner = arguments.first().and_then(Dense::of).filter(|_| name == "Unit");
    let is_turn =
        inner.as_ref().is_some_and(|inner| inner.form == Form::Quaternion || inner.library == Library::Complex);
    let form = if is_turn { Form::Turn } else { form };
    let digit = |name: &str| name.chars().last()?.to_digit(10).map(|digit| digit as usize);
    let rank = digit(name)
        .or_else(|| if let Some(Ty::Named(dimension)) = arguments.get(1) { digit(&dimension.name) } else { None });
    let element = match arguments.first() {
        None if library == Library::Complex => Ty::Float,
        _ if name == "Unit" => inner.map(|inner| inner.element).unwrap_or_default(),
        Some(Ty::Named(storage)) if name == "ArrayBase" && storage.is_of("ndarray") => {
            storage.arguments.first().map(|element| element.pointee().clone()).unwrap_or_default()
        }
        written => written.filter(|_| name != "ArrayBase").cloned().unwrap_or_default(),
    };
    Some(Dense { library, form, rank, element }.ty())
}

/// The type that a macro of this name makes.
pub(crate) fn of_macro(name: &str) -> Option<Dense> {
    let (library, form) = match name {
        "array" | "concatenate" | "stack" => (Library::Ndarray, Form::Owned),
        "matrix" | "vector" => (Library::Nalgebra, Form::Fixed),
        "dmatrix" | "dvector" => (Library::Nalgebra, Form::Owned),
        "point" => (Library::Nalgebra, Form::Point),
        _ => return None,
    };
    library.is_on().then(|| Dense::new(library, form))
}

impl Dense {
    pub(crate) fn new(library: Library, form: Form) -> Self {
        Self { library, form, rank: None, element: Ty::Unknown }
    }

    /// What the type is, or refers to.
    pub(crate) fn of(ty: &Ty) -> Option<Self> {
        let Ty::Named(named) = ty.unboxed() else { return None };
        let Origin::Crate(owner) = &named.origin else { return None };
        let (form, rank) = named.name.split_once(' ')?;
        let form = FORMS.into_iter().find(|known| format!("{known:?}") == form)?;
        Some(Self {
            library: Library::named(owner)?,
            form,
            rank: rank.parse().ok(),
            element: named.arguments.first()?.clone(),
        })
    }

    pub(crate) fn ty(&self) -> Ty {
        let rank = self.rank.map(|rank| rank.to_string()).unwrap_or_default();
        Ty::of_crate(self.library.name(), &format!("{:?} {rank}", self.form), vec![self.element.clone()])
    }

    /// The type of an element, without any part that would have to be confirmed.
    pub(crate) fn element(&self) -> Ty {
        self.element.without_inert_parts()
    }

    /// Whether its type gives its size.
    pub(crate) fn is_inline(&self) -> bool {
        self.library == Library::Complex
            || self.form.is_motion()
            || matches!(self.form, Form::Fixed | Form::Point | Form::Rotation | Form::Unit | Form::Quaternion)
    }

    /// Whether it is a plain array or matrix, or a view of one.
    pub(crate) fn is_matrix(&self) -> bool {
        matches!(self.form, Form::Owned | Form::Fixed | Form::View | Form::ViewMut)
    }

    pub(crate) fn listed(&self) -> Ty {
        self.like(Form::Listed, Some(1))
    }

    pub(crate) fn may_hold_floats(&self) -> bool {
        !self.element.is_inert()
    }

    /// Whether its elements are known to hold floats, and not to be floats.
    pub(crate) fn has_other_elements(&self) -> bool {
        self.library != Library::Complex && !matches!(self.element, Ty::Float | Ty::Unknown) && self.may_hold_floats()
    }

    pub(crate) fn holding(&self, element: Ty) -> Self {
        Self { element, ..self.clone() }
    }

    fn like(&self, form: Form, rank: Option<usize>) -> Ty {
        Self { form, rank, ..self.clone() }.ty()
    }
}
