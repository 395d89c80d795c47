//! Strided views of one system's numbers, wherever they live.

use lanesolve_llvm::internals::hints::{
    at_scaled_index, dependent_on, in_base_register, no_merging,
};
use lanesolve_llvm::{Int, Number, Operand, Ptr, Value};

/// A row, a column or a count of them.
pub(crate) type Index<'k> = Value<'k, i32>;

/// Elements at a constant distance.
#[derive(Clone, Copy)]
pub struct Vector<'k, T> {
    first: Ptr<'k, T>,
    stride: Index<'k>,
}

impl<'k, T: Number> Vector<'k, T> {
    /// Element i is at `first + i * stride`. The product must fit an `i32`.
    pub fn new(first: Ptr<'k, T>, stride: impl Operand<'k, i32>) -> Self {
        Self { first, stride: stride.value(first.builder()) }
    }

    /// Reads element `i`.
    pub fn get(self, i: impl Operand<'k, i32>) -> Value<'k, T> {
        self.at(i).load()
    }

    /// Writes element `i`.
    pub fn set(self, i: impl Operand<'k, i32>, value: impl Operand<'k, T>) {
        self.at(i).store(value);
    }

    /// The matrix whose only row it is.
    pub(crate) fn as_row(self) -> Matrix<'k, T> {
        Matrix::new(self.first, 0, self.stride)
    }

    pub(crate) fn at<I: Int>(self, i: impl Operand<'k, I>) -> Ptr<'k, T> {
        at_scaled_index(self.first, i.value(self.first.builder()), self.stride)
    }
}

/// Rows and columns, each at a constant distance.
#[derive(Clone, Copy)]
pub struct Matrix<'k, T> {
    first: Ptr<'k, T>,
    row_stride: Index<'k>,
    column_stride: Index<'k>,
}

impl<'k, T: Number> Matrix<'k, T> {
    /// Entry (i, j) is at `first + i * row_stride + j * column_stride`. Each product must fit an
    /// `i32`.
    pub fn new(
        first: Ptr<'k, T>,
        row_stride: impl Operand<'k, i32>,
        column_stride: impl Operand<'k, i32>,
    ) -> Self {
        let k = first.builder();
        Self { first, row_stride: row_stride.value(k), column_stride: column_stride.value(k) }
    }

    /// Reads entry (i, j).
    pub fn get(self, i: impl Operand<'k, i32>, j: impl Operand<'k, i32>) -> Value<'k, T> {
        self.at(i, j).load()
    }

    /// Writes entry (i, j).
    pub fn set(
        self,
        i: impl Operand<'k, i32>,
        j: impl Operand<'k, i32>,
        value: impl Operand<'k, T>,
    ) {
        self.at(i, j).store(value);
    }

    /// Column `j`.
    pub fn column(self, j: impl Operand<'k, i32>) -> Vector<'k, T> {
        Vector::new(Vector::new(self.first, self.column_stride).at(j), self.row_stride)
    }

    /// Row `i`.
    pub fn row(self, i: impl Operand<'k, i32>) -> Vector<'k, T> {
        self.transposed().column(i)
    }

    pub(crate) fn at(self, i: impl Operand<'k, i32>, j: impl Operand<'k, i32>) -> Ptr<'k, T> {
        self.row(i).at(j)
    }

    pub(crate) fn columns(self, range: std::ops::Range<i32>) -> Vec<Vector<'k, T>> {
        range.map(|j| self.column(j)).collect()
    }

    /// The first `width` of these columns. If there are fewer, the last is repeated.
    pub(crate) fn padded_columns(
        self,
        range: std::ops::Range<Index<'k>>,
        width: i32,
    ) -> Vec<Vector<'k, T>> {
        (0..width).map(|j| self.column((range.start + j).min(range.end - 1))).collect()
    }

    /// Row `k`, from the diagonal on. The address is computed so that LLVM can see its alignment.
    pub(crate) fn row_from_diagonal(self, k: Index<'k>) -> Vector<'k, T> {
        Vector::new(self.first.at(k * (self.row_stride + self.column_stride)), self.column_stride)
    }

    /// The distances between its rows and between its columns.
    pub(crate) fn strides(self) -> [Index<'k>; 2] {
        [self.row_stride, self.column_stride]
    }

    /// Passes `body` the transpose if `condition` holds, and otherwise the matrix. `body` is
    /// generated for each, so that both know their strides.
    pub(crate) fn transposed_if(self, condition: Value<'k, bool>, body: impl Fn(Self)) {
        let k = self.first.builder();
        k.either(condition, || no_merging(k, || body(self.transposed())), || body(self));
    }

    /// The transpose if `condition` holds, with strides that are chosen at run time.
    pub(crate) fn transposed_where(self, condition: Value<'k, bool>) -> Self {
        let [row, column] = self.strides();
        Self::new(self.first, condition.select(column, row), condition.select(row, column))
    }

    /// The matrix whose entry (i, j) is entry (i - j, j) of this one, as in a band's storage.
    pub(crate) fn sheared(self) -> Self {
        Self { column_stride: self.column_stride - self.row_stride, ..self }
    }

    pub(crate) fn transposed(self) -> Self {
        Self::new(self.first, self.column_stride, self.row_stride)
    }

    /// See [`in_base_register`].
    pub(crate) fn in_base_register(self) -> Self {
        Self { first: in_base_register(self.first), ..self }
    }

    /// See [`dependent_on`].
    pub(crate) fn dependent_on<I: Int>(self, index: Value<'k, I>) -> Self {
        Self { first: dependent_on(self.first, index), ..self }
    }

    /// The part below and to the right of (i, j), which becomes (0, 0).
    pub(crate) fn corner(self, i: impl Operand<'k, i32>, j: impl Operand<'k, i32>) -> Self {
        Self { first: self.at(i, j), ..self }
    }
}
