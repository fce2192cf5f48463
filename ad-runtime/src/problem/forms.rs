//! How `f::problem` hands over a function and its forms.
//!
//! They are closures and not function pointers, so that only those which a program uses are ever compiled.

use std::marker::PhantomData;

use crate::check::Parameters;
use crate::directions::{Directions, One};
use crate::shadow::{Differentiable, ShadowIn};

/// The [`Forms::Order`] of a function with `hessian` in its attribute.
#[derive(Debug)]
pub enum WithHessian {}

/// The [`Forms::Order`] of any other function.
#[derive(Debug)]
pub enum WithoutHessian {}

/// Implemented by [`WithHessian`] alone.
#[diagnostic::on_unimplemented(
    message = "this function has no second derivatives",
    label = "this needs them",
    note = "write `#[differentiate(hessian)]` on it. It must return one float, and have no differentiated `&mut` parameter"
)]
pub trait HasHessian {}

#[diagnostic::do_not_recommend]
impl HasHessian for WithHessian {}

/// An annotated function with its arguments. Only `f::problem` makes one.
pub trait Forms {
    /// The differentiated arguments, each in a box: one, or a tuple of several.
    type Arguments: Differentiable;
    /// What the function returns.
    type Result: Differentiable;
    /// [`WithoutHessian`] or [`WithHessian`].
    type Order;
    /// The directions that the vector forms are run with.
    type Wide: Directions;

    #[doc(hidden)]
    type Parameters: Parameters<Values = Self::Arguments>;
    #[doc(hidden)]
    const TANGENT: bool;
    #[doc(hidden)]
    const ADJOINT: bool;

    #[doc(hidden)]
    fn parameters(&self) -> &Self::Parameters;
    #[doc(hidden)]
    fn function(&self, arguments: &mut Self::Arguments) -> Self::Result;
    #[doc(hidden)]
    fn tangent(&self, call: Call<Self::Arguments, One>) -> Dual<Self::Result, One>;
    #[doc(hidden)]
    fn tangent_vector(&self, call: Call<Self::Arguments, Self::Wide>) -> Dual<Self::Result, Self::Wide>;
    #[doc(hidden)]
    fn adjoint(&self, call: Call<Self::Arguments, One>, seed: ShadowIn<Self::Result, One>) -> Self::Result;
    #[doc(hidden)]
    fn adjoint_vector(
        &self,
        call: Call<Self::Arguments, Self::Wide>,
        seed: ShadowIn<Self::Result, Self::Wide>,
    ) -> Self::Result;
    #[doc(hidden)]
    fn hessian_vector(&self, call: Call<Self::Arguments, One>) -> Product<Self::Result, Self::Arguments>;
}

/// Arguments and their shadows.
pub type Call<'c, A, D> = (&'c mut A, &'c mut ShadowIn<A, D>);

/// A result and its tangent.
pub type Dual<R, D> = (R, ShadowIn<R, D>);

/// A result, its gradient, and its Hessian's product with a direction.
pub type Product<R, A> = (R, ShadowIn<A, One>, ShadowIn<A, One>);

/// The differentiated parameters, the other arguments, and a closure for each method of [`Forms`].
pub struct Closures<P, Constants, R, Order, Wide, Each, const TANGENT: bool, const ADJOINT: bool> {
    parameters: P,
    constants: Constants,
    each: Each,
    types: PhantomData<fn(R, Order, Wide)>,
}

/// Stands for a form that the function lacks.
pub fn absent<A, Constants, Shadows, Seed, R>(_: &mut A, _: &Constants, _: &mut Shadows, _: Seed) -> R {
    unreachable!("only the forms that the function has are called")
}

/// An impl for the [`Closures`] that have the right signatures. Only bounds like these let rustc infer them.
macro_rules! with_closures {
    ($($implemented:ident for)? { $($items:tt)* }) => {
        impl<P: Parameters, C, R: Differentiable, Order, Wide: Directions, F, T, TW, A, AW, H, const TANGENT: bool, const ADJOINT: bool>
            $($implemented for)? Closures<P, C, R, Order, Wide, (F, T, TW, A, AW, H), TANGENT, ADJOINT>
        where
            F: Fn(&mut P::Values, &C) -> R,
            T: Fn(&mut P::Values, &C, &mut ShadowIn<P::Values, One>, ()) -> Dual<R, One>,
            TW: Fn(&mut P::Values, &C, &mut ShadowIn<P::Values, Wide>, ()) -> Dual<R, Wide>,
            A: Fn(&mut P::Values, &C, &mut ShadowIn<P::Values, One>, ShadowIn<R, One>) -> R,
            AW: Fn(&mut P::Values, &C, &mut ShadowIn<P::Values, Wide>, ShadowIn<R, Wide>) -> R,
            H: Fn(&mut P::Values, &C, &mut ShadowIn<P::Values, One>, ()) -> Product<R, P::Values>,
        {
            $($items)*
        }
    };
}

with_closures!({
    /// Takes the closures in the order of the methods of [`Forms`]. The type is hidden so that rustc need not
    /// prove all those bounds again wherever it goes.
    pub fn forms(
        parameters: P,
        constants: C,
        each: (F, T, TW, A, AW, H),
    ) -> impl Forms<Arguments = P::Values, Result = R, Order = Order, Wide = Wide> {
        Self { parameters, constants, each, types: PhantomData }
    }
});

with_closures!(Forms for {
    type Arguments = P::Values;
    type Result = R;
    type Order = Order;
    type Wide = Wide;
    type Parameters = P;
    const TANGENT: bool = TANGENT;
    const ADJOINT: bool = ADJOINT;

    fn parameters(&self) -> &P {
        &self.parameters
    }

    fn function(&self, arguments: &mut P::Values) -> R {
        self.each.0(arguments, &self.constants)
    }

    fn tangent(&self, (arguments, shadows): Call<P::Values, One>) -> Dual<R, One> {
        self.each.1(arguments, &self.constants, shadows, ())
    }

    fn tangent_vector(&self, (arguments, shadows): Call<P::Values, Wide>) -> Dual<R, Wide> {
        self.each.2(arguments, &self.constants, shadows, ())
    }

    fn adjoint(&self, (arguments, shadows): Call<P::Values, One>, seed: ShadowIn<R, One>) -> R {
        self.each.3(arguments, &self.constants, shadows, seed)
    }

    fn adjoint_vector(&self, (arguments, shadows): Call<P::Values, Wide>, seed: ShadowIn<R, Wide>) -> R {
        self.each.4(arguments, &self.constants, shadows, seed)
    }

    fn hessian_vector(&self, (arguments, shadows): Call<P::Values, One>) -> Product<R, P::Values> {
        self.each.5(arguments, &self.constants, shadows, ())
    }
});
