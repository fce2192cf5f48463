//! Checks that a pass has left the IR well formed, so that a fault of ours is reported as one.

use super::{Region, Stmt, Var, Vars};

/// Every variable is in scope where it is used, and every `Break` is inside its block.
pub(crate) fn verify(vars: &Vars, body: &Region, given: &[Var]) -> Result<(), String> {
    if let Some(var) = body.free().into_iter().find(|var| !vars.is_literal(*var) && !given.contains(var)) {
        return Err(format!("`{}` ({:?}) is used where it is not defined", vars[var].name, vars[var].role));
    }
    if body.stmts.iter().any(Stmt::is_open) {
        return Err("a jump has no target".to_owned());
    }
    Ok(())
}
