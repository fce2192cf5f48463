//! Where the elements of an array lie in its memory.

/// The most axes that an array may have.
pub const MOST_AXES: usize = 6;

/// The position of an element. Axis 0 is the one that the library's own `iter` moves along first.
pub type Index = [usize; MOST_AXES];

/// The index of row `i` and column `j`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn at(i: usize, j: usize) -> Index {
    [i, j, 0, 0, 0, 0]
}

/// Any axis of length 1 has stride 0, and so have those beyond the rank. That is all broadcasting needs.
pub trait Layout: Copy + Send + Sync + 'static {
    /// No later axis is longer than 1.
    const RANK: usize;
    /// Whether the type alone gives the lengths.
    const IS_FIXED: bool = true;

    /// The length of an axis.
    fn dim(&self, axis: usize) -> usize;
    /// The distance between neighbours along an axis.
    fn stride(&self, axis: usize) -> isize;

    /// The offset of the element whose index is all zeros.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn first(&self) -> usize {
        0
    }

    /// The same lengths, with the elements in order and no gaps.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn packed(&self) -> Self {
        *self
    }

    /// The number of axes that the library gives it. An argument that is an axis or an integer has its value here.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn number(&self) -> isize {
        Self::RANK as isize
    }

    /// The number of elements.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn count(&self) -> usize {
        (0..Self::RANK).map(|axis| self.dim(axis)).product()
    }

    /// The number of places from the lowest element to the highest.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn extent(&self) -> usize {
        let reach = |axis| self.stride(axis).unsigned_abs() * (self.dim(axis) - 1);
        if self.count() == 0 { 0 } else { 1 + (0..Self::RANK).map(reach).sum::<usize>() }
    }

    /// The distance of an element from the lowest.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn offset(&self, index: Index) -> usize {
        (0..Self::RANK)
            .fold(self.first(), |offset, axis| offset.wrapping_add_signed(index[axis] as isize * self.stride(axis)))
    }

    /// The index of element number `k`, counting only the axes from `start` on.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn nth(&self, mut k: usize, start: usize) -> Index {
        let mut index = [0; MOST_AXES];
        #[expect(clippy::needless_range_loop, reason = "LLVM does not always see through `skip`")]
        for axis in start..Self::RANK {
            (index[axis], k) = if axis + 1 == Self::RANK { (k, 0) } else { (k % self.dim(axis), k / self.dim(axis)) };
        }
        index
    }

    /// Visits each index in order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn each(&self, mut visit: impl FnMut(Index)) {
        for line in 0..(1..Self::RANK).map(|axis| self.dim(axis)).product() {
            let mut index = self.nth(line, 1);
            for k in 0..self.dim(0) {
                index[0] = k;
                visit(index);
            }
        }
    }

    /// The first two axes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn plane(&self) -> Strides<2> {
        Strides {
            dims: [self.dim(0), self.dim(1)],
            strides: [self.stride(0), self.stride(1)],
            first: self.first(),
            rank: 2,
        }
    }
}

/// `R` rows and `C` columns, column after column.
#[derive(Clone, Copy)]
pub struct Packed<const R: usize, const C: usize>;

impl<const R: usize, const C: usize> Layout for Packed<R, C> {
    const RANK: usize = if C != 1 { 2 } else { (R != 1) as usize };

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dim(&self, axis: usize) -> usize {
        [R, C, 1][axis.min(2)]
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn stride(&self, axis: usize) -> isize {
        if self.dim(axis) == 1 { 0 } else { [1, R as isize][axis] }
    }
}

/// Any layout of up to `N` axes.
#[derive(Clone, Copy)]
pub struct Strides<const N: usize> {
    dims: [usize; N],
    strides: [isize; N],
    first: usize,
    rank: usize,
}

impl<const N: usize> Strides<N> {
    /// `axes` are the length and the stride of each.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(axes: impl IntoIterator<Item = (usize, isize)>) -> Self {
        let mut layout = Self { dims: [1; N], strides: [0; N], first: 0, rank: 0 };
        for (dim, stride) in axes {
            assert!(layout.rank < N, "an array of more than {N} axes cannot be differentiated");
            (layout.dims[layout.rank], layout.strides[layout.rank]) = (dim, if dim > 1 { stride } else { 0 });
            layout.first += stride.min(0).unsigned_abs() * dim.saturating_sub(1);
            layout.rank += 1;
        }
        layout
    }
}

impl Strides<2> {
    /// The same elements, with rows for columns.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn transposed(mut self) -> Self {
        self.dims.reverse();
        self.strides.reverse();
        self
    }
}

impl<const N: usize> Layout for Strides<N> {
    const RANK: usize = N;
    const IS_FIXED: bool = false;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn dim(&self, axis: usize) -> usize {
        self.dims.get(axis).copied().unwrap_or(1)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn stride(&self, axis: usize) -> isize {
        self.strides.get(axis).copied().unwrap_or(0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn first(&self) -> usize {
        self.first
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn packed(&self) -> Self {
        let mut stride = 1;
        let axes = self.dims.map(|dim| {
            let own = stride;
            stride *= dim as isize;
            (dim, own)
        });
        Self { rank: self.rank, ..Self::new(axes) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn number(&self) -> isize {
        self.rank as isize
    }
}

/// An argument that has no derivative, and that a rule needs.
#[derive(Clone, Copy)]
pub struct Integer(pub isize);

impl Layout for Integer {
    const RANK: usize = 0;

    fn dim(&self, _: usize) -> usize {
        1
    }

    fn stride(&self, _: usize) -> isize {
        0
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn number(&self) -> isize {
        self.0
    }
}
