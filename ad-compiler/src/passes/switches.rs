//! The passes that `without(..)` can switch off one at a time.

use proc_macro2::Ident;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pass {
    Fusion,
    Recomputation,
    Windows,
    Lanes,
    Kernels,
    Reductions,
    Gathers,
    Reuse,
}

const NAMES: [(&str, Pass); 8] = [
    ("fusion", Pass::Fusion),
    ("recomputation", Pass::Recomputation),
    ("windows", Pass::Windows),
    ("lanes", Pass::Lanes),
    ("kernels", Pass::Kernels),
    ("reductions", Pass::Reductions),
    ("gathers", Pass::Gathers),
    ("reuse", Pass::Reuse),
];

impl Pass {
    /// The pass of that name, or the message for an unknown one.
    pub(crate) fn named(name: &Ident) -> Result<Self, String> {
        let known = NAMES.iter().find(|(known, _)| name == known).map(|&(_, pass)| pass);
        known.ok_or_else(|| {
            format!("there is no pass `{name}`\nthe passes are `{}`", NAMES.map(|(name, _)| name).join("`, `"))
        })
    }
}
