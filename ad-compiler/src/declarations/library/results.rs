//! The types that the libraries' operators, functions and methods give.

use std::rc::Rc;

use super::{Dense, Form, Library};
use crate::declarations::is_among;
use crate::ty::Ty;

const SLICING: &str = "SliceInfo";

/// The type of a shape, or of what `s![..]` makes, that gives an array this many axes.
pub(crate) fn slicing(rank: usize) -> Ty {
    Ty::of_crate("", SLICING, vec![Ty::Int; rank])
}

fn optional(payload: Ty) -> Ty {
    Ty::Optional(Rc::new(payload))
}

/// The number of axes in the first argument, if that is a shape.
pub(crate) fn rank_of_shape(arguments: &[Ty]) -> Option<usize> {
    match arguments.first()? {
        Ty::Tuple(lengths) => Some(lengths.len()),
        Ty::Int => Some(1),
        Ty::Named(slicing) if slicing.name == SLICING => Some(slicing.arguments.len()),
        _ => None,
    }
}

/// The result of an arithmetic operator, whose trait is `name`.
pub(crate) fn operator(name: &str, operands: &[Ty]) -> Option<Ty> {
    let mut dense = operands.iter().filter_map(Dense::of);
    let (first, second) = (dense.next()?, dense.next());
    let other = second.as_ref().unwrap_or(&first);
    // An operand of the user's own may give anything.
    if operands.iter().any(|operand| matches!(operand.peeled(), Ty::Named(_)) && Dense::of(operand).is_none()) {
        return None;
    }
    let is_known = operands.iter().all(|operand| *operand.peeled() != Ty::Unknown);
    let form = match (first.form, other.form) {
        (Form::Point, Form::Point) if name == "Sub" && second.is_some() => Form::Fixed,
        (Form::Point, _) | (_, Form::Point) => Form::Point,
        (Form::Quaternion, _) | (_, Form::Quaternion) => Form::Quaternion,
        (left, _) if left.is_motion() && second.is_none() => return None,
        (left, right) if left.is_motion() && right.is_motion() && left != right => Form::Isometry,
        (left, right) if left.is_motion() && (right.is_motion() || right == Form::Unit) => right,
        (left, _) if left.is_motion() => Form::Fixed,
        (Form::Rotation, Form::Rotation) if second.is_some() => Form::Rotation,
        _ if first.library == Library::Nalgebra && first.is_inline() && other.is_inline() && is_known => Form::Fixed,
        _ => Form::Owned,
    };

    let rank = first.rank.zip(other.rank).filter(|_| is_known).map(|(a, b)| a.max(b));
    let main = if first.library == Library::Complex { other } else { &first };
    let element = if main.library == first.library && main.library == other.library {
        first.element.merge(&other.element)
    } else {
        main.element.clone()
    };
    Some(Dense { form, rank, element, ..main.clone() }.ty())
}

impl Dense {
    fn fewer_axes(&self) -> Option<usize> {
        self.rank.and_then(|rank| rank.checked_sub(1))
    }

    pub(crate) fn field(&self, name: &str) -> Ty {
        match name {
            "coords" | "vector" => self.like(Form::Fixed, None),
            "rotation" => self.like(Form::Turn, None),
            "translation" => self.like(Form::Translation, None),
            _ => self.element(),
        }
    }

    /// What its associated function or constant `name` gives.
    pub(crate) fn function(&self, name: &str, arguments: &[Ty]) -> Ty {
        let element = match (name, arguments.last()) {
            ("new" | "from_elem" | "from_element" | "repeat", Some(last)) if last.is_number() => last.clone(),
            ("linspace", _) => Ty::Float,
            (_, Some(last)) if name.starts_with("from") => {
                last.element().cloned().filter(Ty::is_number).unwrap_or_default()
            }
            _ => Ty::Unknown,
        };
        let rank = match name {
            _ if self.library != Library::Ndarray => None,
            _ if is_among(name, "from_vec from_iter linspace logspace geomspace range arr1") => Some(1),
            "eye" | "from_diag" | "arr2" => Some(2),
            _ if is_among(name, "zeros ones default from_elem from_shape from_shape_fn from_shape_vec") => {
                rank_of_shape(arguments)
            }
            _ => None,
        };
        let own = Self { rank: self.rank.or(rank), ..self.holding(self.element.merge(&element)) };
        match name {
            "from_shape_vec" | "from_shape" | "try_new" | "from_homogeneous" => optional(own.ty()),
            "new" if self.form == Form::Cholesky => optional(own.ty()),
            "distance" | "distance_squared" => Ty::Float,
            "concatenate" | "stack" => optional(own.ty()),
            "center" => own.like(Form::Point, None),
            "aview1" => own.like(Form::View, Some(1)),
            "arr1" | "arr2" => own.ty(),
            _ if name.ends_with("_axis") && !name.starts_with("from") => own.like(Form::Unit, None),
            _ if is_among(
                name,
                "new zeros ones zero one eye identity default origin linspace range logspace geomspace repeat random cis i x y z w translation rotation",
            ) || name.starts_with("from")
                || name.starts_with("new_") =>
            {
                own.ty()
            }
            _ => Ty::Unknown,
        }
    }

    /// The items of the iterator or the producer that its method `name` gives, and whether they come with an index.
    pub(crate) fn items(&self, name: &str, arguments: usize) -> Option<(Ty, bool)> {
        let (name, mutable) = name.strip_suffix("_mut").map_or((name, false), |name| (name, true));
        let view = |rank| self.like(if mutable { Form::ViewMut } else { Form::View }, rank);
        let item = match (self.library, name, arguments) {
            (Library::Complex, ..) => return None,
            (_, "iter" | "par_iter", 0) => self.element().borrowed(mutable),
            (Library::Ndarray, "indexed_iter", 0) => return Some((self.element().borrowed(mutable), true)),
            (Library::Ndarray, "rows" | "columns", 0) | (Library::Ndarray, "lanes", 1) => view(Some(1)),
            (Library::Ndarray, "outer_iter", 0) | (Library::Ndarray, "axis_iter", 1) => view(self.fewer_axes()),
            (Library::Ndarray, "windows" | "exact_chunks", 1)
            | (Library::Ndarray, "axis_chunks_iter" | "axis_windows" | "windows_with_stride", 2) => view(self.rank),
            (Library::Nalgebra, "row_iter" | "column_iter" | "par_column_iter", 0) => view(None),
            _ => return None,
        };
        Some((item, false))
    }

    /// What its method `name` gives.
    pub(crate) fn method(&self, name: &str, arguments: &[Ty]) -> Ty {
        let (stem, mutable) = name.strip_suffix("_mut").map_or((name, false), |stem| (stem, true));
        let view = |rank| self.like(if mutable { Form::ViewMut } else { Form::View }, rank);
        let among = |names| is_among(stem, names);
        match self.library {
            _ if among("len len_of ndim nrows ncols") => Ty::Int,
            _ if name == "clone" => self.ty(),
            _ if among("get first last") => optional(self.element().borrowed(mutable)),
            _ if among(
                "norm norm_sqr arg norm_squared magnitude magnitude_squared metric_distance lp_norm angle amax amin",
            ) =>
            {
                Ty::Float
            }
            _ if among("map mapv mapv_into zip_map map_with_location cast") => {
                self.holding(Ty::Unknown).like(self.owned_form(), self.rank)
            }
            Library::Complex
                if among(
                    "conj inv finv fdiv scale unscale powi powu powf powc exp ln sqrt sin cos tan sinh cosh tanh atan",
                ) =>
            {
                self.ty()
            }
            Library::Complex => Ty::Unknown,
            Library::Ndarray => match stem {
                "sum" | "product" | "var" | "std" => self.element(),
                "sq_l2_dist" | "l1_dist" | "weighted_sum" => optional(self.element()),
                "l2_dist" | "mean_abs_err" | "mean_sq_err" | "root_mean_sq_err" => optional(Ty::Float),
                "into_scalar" if self.form != Form::Owned => self.element().borrowed(self.form == Form::ViewMut),
                "mean" => optional(self.element()),
                "to_vec" | "into_raw_vec" => Ty::Vec(Rc::new(self.element())),
                "as_slice" | "as_slice_memory_order" => optional(Ty::Slice(Rc::new(self.element())).borrowed(mutable)),
                "view" | "t" | "slice_axis" => view(self.rank),
                "slice" => view(rank_of_shape(arguments)),
                "dim" if self.rank == Some(1) => Ty::Int,
                "dim" if let Some(rank @ 2..=4) = self.rank => Ty::Tuple(vec![Ty::Int; rank].into()),
                "raw_dim" if let Some(rank) = self.rank => slicing(rank),
                "row" | "column" | "diag" => view(Some(1)),
                "index_axis" => view(self.fewer_axes()),
                "broadcast" => optional(view(rank_of_shape(arguments))),
                "multi_slice" if let [Ty::Tuple(parts)] = arguments => {
                    Ty::Tuple(parts.iter().map(|_| view(None)).collect())
                }
                "split_at" => Ty::Tuple(Rc::new([self.ty(), self.ty()])),
                "reborrow" | "reversed_axes" | "permuted_axes" | "slice_axis_move" => self.ty(),
                "insert_axis" => self.like(self.form, self.rank.map(|rank| rank + 1)),
                "slice_move" | "index_axis_move" | "remove_axis" | "into_dyn" | "into_diag" => {
                    self.like(self.form, None)
                }
                // A shape with an order is a pair too.
                "into_shape" | "into_shape_with_order" => {
                    optional(self.like(self.form, rank_of_shape(arguments).filter(|_| arguments[0].is_inert())))
                }
                "into_dimensionality" => optional(self.like(self.form, None)),
                "sum_axis" | "var_axis" | "std_axis" | "product_axis" => self.like(Form::Owned, self.fewer_axes()),
                "mean_axis" => optional(self.like(Form::Owned, self.fewer_axes())),
                "map_axis" | "fold_axis" => self.holding(Ty::Unknown).like(Form::Owned, self.fewer_axes()),
                "to_shape" => optional(self.like(Form::Owned, rank_of_shape(arguments))),
                "into_flat" | "flatten" => self.like(Form::Owned, Some(1)),
                "dot" => match (self.rank, arguments.first().and_then(Self::of).and_then(|other| other.rank)) {
                    (Some(1), Some(1)) => self.element(),
                    (Some(a), Some(b)) => self.like(Form::Owned, Some(a.min(b))),
                    (Some(2), _) | (_, Some(2)) => self.like(Form::Owned, None),
                    _ => Ty::Unknown,
                },
                _ if among(
                    "to_owned into_owned as_standard_layout floor ceil round signum select pow2 powi powf abs exp exp2 exp_m1 ln ln_1p log log2 log10 sqrt cbrt recip hypot clamp fract sin cos tan asin acos atan sinh cosh tanh",
                ) =>
                {
                    self.like(Form::Owned, self.rank)
                }
                _ => Ty::Unknown,
            },
            Library::Nalgebra => {
                let is_fixed = |other: &Ty| other.is_number() || Self::of(other).is_some_and(|other| other.is_inline());
                let owned = self.like(
                    if self.is_inline() && arguments.iter().all(is_fixed) { Form::Fixed } else { Form::Owned },
                    None,
                );
                match stem {
                "as_slice" | "as_mut_slice" => Ty::Slice(Rc::new(self.element())).borrowed(name == "as_mut_slice"),
                "lu" | "qr" => self.like(Form::Decomposition, None),
                "cholesky" => optional(self.like(Form::Cholesky, None)),
"matrix" | "as_vector" => self.like(Form::Fixed, None).borrowed(false),
                    "quaternion" => self.like(Form::Quaternion, None).borrowed(false),
                    "into_inner" if self.form == Form::Turn => Ty::Unknown,
                    "normalize" | "lerp" if matches!(self.form, Form::Quaternion | Form::Turn) => self.like(Form::Quaternion, None),
                    "conjugate" | "slerp" | "inv_mul" => self.like(self.owned_form(), None),
                    "to_rotation_matrix" => self.like(Form::Rotation, None),
                    "imag" | "scaled_axis" | "to_matrix" => self.like(Form::Fixed, None),
                    "euler_angles" => Ty::Tuple(vec![self.element(); 3].into()),
                _ if among("dot dotc sum mean product variance max min trace determinant ln_determinant perp to_scalar into_scalar scalar angle_to") => self.element(),
                _ if among("row column rows columns fixed_rows fixed_columns view fixed_view rows_range columns_range view_range row_part column_part as_view") => view(None),
                _ if mutable => Ty::Unknown,
                _ if among("try_inverse try_normalize solve") || stem.ends_with("_triangular") => optional(owned),
                _ if stem.ends_with("transform_point") => self.like(Form::Point, None),
                _ if among("transpose inverse lerp sup inf xy xz yx yz zx zy xyz yzx yxz zxy zyx") => self.like(self.owned_form(), self.rank),
                _ if among(
                    "clone_owned to_owned into_owned into_inner adjoint diagonal upper_triangle lower_triangle symmetric_part to_homogeneous push add_scalar scale unscale
                    component_mul component_div abs row_sum column_sum row_mean column_mean normalize cross cross_matrix kronecker tr_mul ad_mul
                    transform_vector inverse_transform_vector l unpack",
                ) => owned,
                _ => Ty::Unknown,
            }
            }
        }
    }

    /// The form of a new value that is made from it.
    fn owned_form(&self) -> Form {
        if self.is_inline() && self.form != Form::Unit { self.form } else { Form::Owned }
    }
}
