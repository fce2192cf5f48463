//! The reference's versions of what std's iterators lack, as plain loops.

use super::dual::Dual;

pub fn inclusive_scan<T: Copy>(values: &[T], op: impl Fn(T, T) -> T) -> Vec<T> {
    let mut totals: Vec<T> = Vec::new();
    for &value in values {
        totals.push(totals.last().map_or(value, |&total| op(total, value)));
    }
    totals
}

pub fn exclusive_scan<T: Copy>(values: &[T], start: T, op: impl Fn(T, T) -> T) -> Vec<T> {
    inclusive_scan(&[&[start], values].concat()[..values.len()], op)
}

pub fn pack(values: &[Dual], flags: &[bool]) -> (Vec<Dual>, Vec<Dual>) {
    let side = |side| values.iter().zip(flags).filter(|&(_, &flag)| flag == side).map(|(&value, _)| value).collect();
    (side(true), side(false))
}

pub fn scatter_add(target: &mut [Dual], indices: &[usize], values: &[Dual]) {
    indices.iter().zip(values).for_each(|(&index, &value)| target[index] += value);
}

pub trait LikeRayon: Iterator<Item = Dual> + Sized {
    fn interleave(self, other: impl Iterator<Item = Dual>) -> impl Iterator<Item = Dual> {
        let (own, other): (Vec<_>, Vec<_>) = (self.collect(), other.collect());
        (0..own.len().max(other.len())).flat_map(move |k| [own.get(k).copied(), other.get(k).copied()]).flatten()
    }

    fn chunks(self, size: usize) -> impl Iterator<Item = Vec<Dual>> {
        self.collect::<Vec<_>>().chunks(size).map(<[_]>::to_vec).collect::<Vec<_>>().into_iter()
    }

    fn fold_chunks(
        self,
        size: usize,
        start: impl Fn() -> Dual,
        f: impl Fn(Dual, Dual) -> Dual,
    ) -> impl Iterator<Item = Dual> {
        self.chunks(size).map(move |chunk| chunk.into_iter().fold(start(), &f))
    }

    fn update(self, f: impl Fn(&mut Dual)) -> impl Iterator<Item = Dual> {
        self.map(move |mut item| (f(&mut item), item).1)
    }

    fn map_init<S>(self, start: impl Fn() -> S, f: impl Fn(&mut S, Dual) -> Dual) -> impl Iterator<Item = Dual> {
        self.map(move |item| f(&mut start(), item))
    }

    fn positions(self, test: impl Fn(Dual) -> bool) -> impl Iterator<Item = usize> {
        self.enumerate().filter(move |&(_, item)| test(item)).map(|(at, _)| at)
    }
}

impl<I: Iterator<Item = Dual>> LikeRayon for I {}
