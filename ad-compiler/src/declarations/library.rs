//! The names of the libraries' types.

/// The crate, and the beginnings of the names of its types.
const TYPES: [(&str, &[&str]); 3] = [
    ("ndarray", &["Array", "Zip"]),
    (
        "nalgebra",
        &[
            "Matrix",
            "DMatrix",
            "SMatrix",
            "Vector",
            "DVector",
            "SVector",
            "RowVector",
            "RowDVector",
            "Point",
            "Rotation",
        ],
    ),
    ("num_complex", &["Complex"]),
];

/// Whether a glob import from `library` brings in the type `name`.
pub(super) fn exports(library: &str, name: &str) -> bool {
    TYPES.iter().any(|(known, starts)| *known == library && starts.iter().any(|start| name.starts_with(start)))
}

/// Whether a type of this name has a lifetime that users tend to leave out.
pub(crate) fn is_view(name: &str) -> bool {
    name.contains("View") && ["ndarray", "nalgebra"].iter().any(|library| exports(library, name))
}
