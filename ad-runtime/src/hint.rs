//! Confirms what the macro read in the crate's declarations, wherever it leaves a twin out on the
//! strength of it. A misreading is thus a compile error, and never a lost derivative.

/// Any type.
pub struct Any;
/// An integer, a `bool` or text.
pub struct Discrete;

/// A function whose text has this hash.
pub struct Text<const HASH: usize>;

/// A constant whose text shows it to be `VALUE`. The compiler may prepare for that value, but must test it.
#[inline(always)]
pub const fn likely<const VALUE: i64, T>(constant: T) -> T {
    constant
}

/// A type that looks like `Pattern`.
#[diagnostic::on_unimplemented(
    message = "rayon-ad took this for another type than `{Self}`, from a declaration of the same name",
    note = "give the two declarations different names"
)]
pub trait Matches<Pattern: ?Sized> {}

/// Compiles only if the value's type looks like `Pattern`.
#[inline(always)]
pub fn matches<Pattern: ?Sized>(_: &(impl Matches<Pattern> + ?Sized)) {}

impl<T: ?Sized> Matches<Any> for T {}

macro_rules! discrete {
    ($($T:ty),*) => {$(impl Matches<Discrete> for $T {})*};
}

discrete!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, bool, char, str, String);

impl<T: Matches<P> + ?Sized, P: ?Sized> Matches<&P> for &T {}
impl<T: Matches<P> + ?Sized, P: ?Sized> Matches<&P> for &mut T {}
impl<T: Matches<P>, P> Matches<[P]> for [T] {}
impl<T: Matches<P>, P> Matches<Vec<P>> for Vec<T> {}
impl<T: Matches<P>, P, const K: usize> Matches<[P; 0]> for [T; K] {}
impl<T: Matches<P>, P> Matches<Option<P>> for Option<T> {}
impl<T: Matches<P>, P, E> Matches<Option<P>> for Result<T, E> {}
impl Matches<()> for () {}

macro_rules! tuple {
    ($($T:ident $P:ident),*) => {
        impl<$($T: Matches<$P>, $P),*> Matches<($($P,)*)> for ($($T,)*) {}
    };
}

tuple!(A P);
tuple!(A P, B Q);
tuple!(A P, B Q, C R);
tuple!(A P, B Q, C R, D S);
