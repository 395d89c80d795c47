//! The table of methods and their operations.

use crate::flags::Flags;
use crate::operand::{Access, Operand, Role};
use crate::sizes::Extent::{self, Filled, Fixed, M, N, Nrhs, Shorter};
use crate::sizes::{Dims, Limits};

/// Declares [`Method`] and [`Op`] from one row for each method. A row names the cargo feature that
/// builds the method, the flags that affect it and the matrices that it takes. It gives each
/// operation's operands and its floating-point operations for one real system. An operation `for`
/// another one is its special case for one right-hand side.
macro_rules! methods {
    ($($(#[$about:meta])* $method:ident($feature:expr, $flags:expr, $limits:expr) {$(
        $(#[$doc:meta])* $op:ident $(for $general:ident)? ($($operand:expr),*) = $flops:expr;
    )*})*) => {
        /// A factorisation, with the operations that are built on it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Method {$($(#[$about])* $method,)*}

        /// One computation on each system of a batch.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Op {$($($(#[$doc])* $op,)*)*}

        impl Method {
            /// Every method. `method as usize` is a method's place.
            pub const ALL: [Self; [$(Self::$method),*].len()] = [$(Self::$method),*];

            /// The cargo feature that builds it, which is also the name of its bundle of kernels.
            /// A method without one is always built.
            pub const fn feature(self) -> Option<&'static str> {
                match self {$(Self::$method => $feature,)*}
            }

            /// The flags that affect its factorisation. A call's other flags are ignored.
            #[inline]
            const fn flags(self) -> Flags {
                match self {$(Self::$method => $flags,)*}
            }

            /// The matrices that it takes.
            #[inline]
            pub const fn limits(self) -> Limits {
                match self {$(Self::$method => $limits,)*}
            }

            /// Its operations.
            pub const fn ops(self) -> &'static [Op] {
                match self {$(Self::$method => &[$(Op::$op),*],)*}
            }
        }

        impl Op {
            /// Every operation. `op as usize` is an operation's place.
            pub const ALL: [Self; [$($(Self::$op),*),*].len()] = [$($(Self::$op),*),*];

            /// Its name, which is also the tag of the kernels that can do it.
            pub const fn name(self) -> &'static str {
                match self {$($(Self::$op => stringify!($op),)*)*}
            }

            /// The method that it belongs to.
            pub const fn method(self) -> Method {
                match self {$($(Self::$op)|* => Method::$method,)*}
            }

            /// Its operands, in the order of the APIs' arguments. The statuses come last.
            #[inline(always)]
            pub const fn operands(self) -> &'static [Operand] {
                match self {$($(Self::$op => const { &[$($operand,)* STATUS] },)*)*}
            }

            /// Roughly the floating-point operations for one system.
            #[inline(always)]
            pub fn flops(self, dims: Dims) -> u64 {
                match self {$($(Self::$op => $flops(dims),)*)*}
            }

            /// The operation that this is a special case of, whose kernels can do it too.
            pub const fn general(self) -> Option<Self> {
                match self {$($($(Self::$op => Some(Self::$general),)?)*)* _ => None}
            }

            /// The special case of this operation for these sizes, or else itself.
            #[inline]
            pub const fn narrowed(self, dims: Dims) -> Self {
                match (self, dims.nrhs) {$($($((Self::$general, 1) => Self::$op,)?)*)* _ => self}
            }
        }
    };
}

methods! {
    /// LU with partial pivoting.
    Lu(None, Flags::SAFEGUARDS, Limits::Square(256)) {
        /// x = A⁻¹ b.
        SolveOne for Solve (a("a"), b(COLUMN), x("x", COLUMN)) = lu_solve;
        /// X = A⁻¹ B.
        Solve (a("a"), b(COLUMNS), x("x", COLUMNS)) = lu_solve;
        /// X = A⁻ᵀ B.
        SolveTransposed (a("a"), b(COLUMNS), x("x", COLUMNS)) = lu_solve;
        /// P A = L U, packed as in LAPACK.
        Factor (a_in_place(), x("lu", SQUARE), pivots(Access::Write)) = lu;
        /// X = A⁻¹ B, from the factors of A.
        Substitute (factors("lu"), pivots(Access::Read), b(COLUMNS), x("x", COLUMNS)) = sweeps;
        /// X = A⁻ᵀ B, from the factors of A.
        SubstituteTransposed (factors("lu"), pivots(Access::Read), b(COLUMNS), x("x", COLUMNS)) = sweeps;
        /// A⁻¹.
        Inverse (a_in_place(), x("inverse", SQUARE)) = lu_solve;
        /// det A.
        Determinant (a("a"), x("determinant", NUMBER)) = lu;
        /// The sign of det A, and the natural logarithm of its magnitude.
        LogDeterminant (a("a"), x("sign_and_log", [Fixed(2), Fixed(1)])) = lu;
        /// The reciprocal of the condition number in the 1-norm.
        Rcond (a("a"), real(x("rcond", NUMBER))) = |dims| 4 * lu(dims);
        /// x = A⁻¹ b, from the factors of A.
        SubstituteOne for Substitute (factors("lu"), pivots(Access::Read), b(COLUMN), x("x", COLUMN)) = sweeps;
        /// X = A⁻ᴴ B, with the conjugate transpose.
        SolveAdjoint (a("a"), b(COLUMNS), x("x", COLUMNS)) = lu_solve;
        /// X = A⁻ᴴ B, from the factors of A.
        SubstituteAdjoint (factors("lu"), pivots(Access::Read), b(COLUMNS), x("x", COLUMNS)) = sweeps;
    }
    /// Cholesky's factorisation of a Hermitian positive definite matrix.
    Cholesky(Some("cholesky"), Flags::CHECK_PIVOTS.union(Flags::UPPER), Limits::Square(256)) {
        /// X = A⁻¹ B.
        CholeskySolve (a("a"), b(COLUMNS), x("x", COLUMNS)) = cholesky_solve;
        /// x = A⁻¹ b.
        CholeskySolveOne for CholeskySolve (a("a"), b(COLUMN), x("x", COLUMN)) = cholesky_solve;
        /// A = L Lᴴ, with zeros in the other triangle.
        CholeskyFactor (a_in_place(), x("factor", SQUARE)) = |dims| lu(dims) / 2;
        /// X = A⁻¹ B, from the factor of A.
        CholeskySubstitute (factors("factor"), b(COLUMNS), x("x", COLUMNS)) = sweeps;
        /// x = A⁻¹ b, from the factor of A.
        CholeskySubstituteOne for CholeskySubstitute
            (factors("factor"), b(COLUMN), x("x", COLUMN)) = sweeps;
        /// A⁻¹.
        CholeskyInverse (a_in_place(), x("inverse", SQUARE)) = |dims| 3 * lu(dims) / 2;
        /// The natural logarithm of det A.
        CholeskyLogDeterminant (a("a"), real(x("log_determinant", NUMBER))) = |dims| lu(dims) / 2;
    }
    /// The QR factorisation, by Householder reflections.
    Qr(Some("qr"), Flags::empty(), RECTANGULAR) {
        /// A = Q R, where Q has a column for each row or column of A, whichever are fewer.
        Qr (rectangle(), output("q", Role::Z, [M, Shorter]), x("r", [Shorter, N])) = |dims| 2 * qr(dims);
        /// A = Q R, with a square Q.
        QrComplete (rectangle(), output("q", Role::Z, [M, M]), x("r", [M, N])) = complete_qr;
        /// R alone.
        QrTriangle (rectangle(), x("r", [Shorter, N])) = qr;
        /// R and the reflections, packed as in LAPACK.
        QrPacked (
            Operand { access: Access::Replaceable, ..rectangle() },
            x("packed", [M, N]),
            output("tau", Role::Y, [Shorter, Fixed(1)])
        ) = qr;
    }
    /// Least squares, by the QR factorisation.
    LeastSquares(Some("lstsq"), Flags::empty(), RECTANGULAR) {
        /// The X of least norm that minimises A X - B, the residuals' sums of squares, and the rank.
        LeastSquares (rectangle(), sides(Nrhs), x("x", COLUMNS), residuals(Nrhs), RANK) = least_squares;
        /// The same for one right-hand side.
        LeastSquaresOne for LeastSquares
            (rectangle(), sides(Fixed(1)), x("x", COLUMN), residuals(Fixed(1)), RANK) = least_squares;
    }
    /// LU with partial pivoting for band matrices, in LAPACK's storage.
    Band(Some("band"), Flags::CHECK_PIVOTS, bands(0, 32)) {
        /// X = A⁻¹ B.
        BandSolve (band(M), b(COLUMNS), x("x", COLUMNS)) = band_solve;
        /// The factors, as LAPACK's `gbtrf` gives them. The rows for the fill are not read.
        BandFactor (
            Operand { access: Access::Replaceable, ..band(Filled) },
            x("factors", FILLED),
            pivots(Access::Write)
        ) = band_factor;
        /// X = A⁻¹ B, from the factors of A.
        BandSubstitute (
            Operand { extents: FILLED, ..factors("factors") },
            pivots(Access::Read),
            b(COLUMNS),
            x("x", COLUMNS)
        ) = band_sweeps;
        /// X = A⁻¹ B, where row i of A is (dl(i), d(i), du(i)).
        TridiagonalSolve (DL, D, DU, b(COLUMNS), x("x", COLUMNS)) = band_solve;
        /// The factors of such a matrix, as a band.
        TridiagonalFactor (DL, D, DU, x("factors", FILLED), pivots(Access::Write)) = band_factor;
    }
    /// The eigenvalues of a Hermitian matrix.
    Eigh(Some("eigh"), Flags::UPPER, Limits::Square(64)) {
        /// A = V Λ Vᴴ, with the values ascending.
        Eigh (a("a"), VALUES, output("vectors", Role::Y, SQUARE)) = |dims| spectral(dims, 9);
        /// Only the values.
        Eigvalsh (a("a"), VALUES) = |dims| spectral(dims, 1);
    }
    /// The singular value decomposition.
    Svd(Some("svd"), Flags::empty(), Limits::Rectangular { longer: 64, shorter: 64 }) {
        /// A = U Σ Vᴴ, with the values descending, and a pair of vectors for each.
        Svd (rectangle(), u([M, Shorter]), VALUES, vh([Shorter, N])) = |dims| spectral(dims, 21);
        /// The same, with square U and V.
        SvdFull (rectangle(), u([M, M]), VALUES, vh(SQUARE)) = |dims| spectral(dims, 21);
        /// Only the values.
        Svdvals (rectangle(), VALUES) = |dims| spectral(dims, 3);
        /// Moore and Penrose's pseudo-inverse.
        Pinv (rectangle(), x("inverse", [N, M])) = |dims| spectral(dims, 23);
        /// A = Q P, where Q has orthonormal columns or rows, and P is Hermitian.
        Polar (rectangle(), x("rotation", [M, N]), output("stretch", Role::Y, SQUARE))
            = |dims| spectral(dims, 25);
    }
}

impl Op {
    /// The matrices that it takes.
    #[inline]
    pub const fn limits(self) -> Limits {
        match self {
            Self::TridiagonalSolve | Self::TridiagonalFactor => bands(1, 1),
            _ => self.method().limits(),
        }
    }

    /// The sizes of a call whose first operand has so many rows and columns. A band also needs to
    /// be told its [`lower`](Dims::lower) diagonals.
    #[inline(always)]
    pub fn size(self, [rows, columns]: [usize; 2], lower: usize) -> Dims {
        match (self.operands()[0].extents[0], self.limits().is_band()) {
            (M, false) => Dims { m: rows, ..Dims::square(columns, 0) },
            (_, false) => Dims::square(rows, 0),
            (M, true) => Dims { m: rows, n: columns, nrhs: 0, lower },
            (Filled, true) => Dims { m: rows.saturating_sub(lower), n: columns, nrhs: 0, lower },
            (_, true) => Dims::band(rows, 1, 1),
        }
    }

    /// The number that selects it in a kernel: its place among its method's operations.
    pub const fn code(self) -> u32 {
        self as u32 - self.method().ops()[0] as u32
    }

    /// The flags that affect it. The safeguards steer a factorisation, so they do not affect the use
    /// of stored factors.
    #[inline]
    pub fn flags(self) -> Flags {
        let mut flags = self.method().flags();
        flags.set(Flags::PROPER, self == Self::Polar);
        if self.reads_factors() { flags - Flags::SAFEGUARDS } else { flags }
    }

    /// Whether it is given the factors of A instead of A.
    #[inline]
    pub fn reads_factors(self) -> bool {
        self.operands()[0].is_factored
    }

    /// Its operand in this role, if it has one.
    #[inline]
    pub fn operand(self, role: Role) -> Option<&'static Operand> {
        self.operands().iter().find(|operand| operand.role == role)
    }

    /// Whether it has an operand in this role, and reads it.
    #[inline]
    pub fn reads(self, role: Role) -> bool {
        self.operand(role).is_some_and(|operand| !operand.is_output())
    }

    /// Whether it has an operand in this role, and writes it.
    #[inline]
    pub fn writes(self, role: Role) -> bool {
        self.operand(role).is_some_and(Operand::is_output)
    }
}

const NUMBER: [Extent; 2] = [Fixed(1), Fixed(1)];
const COLUMN: [Extent; 2] = [N, Fixed(1)];
const COLUMNS: [Extent; 2] = [N, Nrhs];
const SQUARE: [Extent; 2] = [N, N];

const FILLED: [Extent; 2] = [Filled, N];

const D: Operand = Operand { extents: COLUMN, ..a("d") };
const DL: Operand = Operand { name: "dl", role: Role::Y, ..D };
const DU: Operand = Operand { name: "du", role: Role::Z, ..D };
const STATUS: Operand = output("status", Role::Status, NUMBER);
const RANK: Operand = output("rank", Role::Pivots, NUMBER);

const RECTANGULAR: Limits = Limits::Rectangular { longer: 256, shorter: 64 };
const VALUES: Operand = real(x("values", [Shorter, Fixed(1)]));

const fn output(name: &'static str, role: Role, extents: [Extent; 2]) -> Operand {
    Operand { name, role, access: Access::Write, extents, is_real: false, is_factored: false }
}

const fn real(operand: Operand) -> Operand {
    Operand { is_real: true, ..operand }
}

const fn a(name: &'static str) -> Operand {
    Operand { access: Access::Read, ..output(name, Role::A, SQUARE) }
}

const fn rectangle() -> Operand {
    Operand { extents: [M, N], ..a("a") }
}

/// The right-hand sides of a rectangular system, which its solutions cannot replace.
const fn sides(columns: Extent) -> Operand {
    Operand { access: Access::Read, ..b([M, columns]) }
}

const fn residuals(columns: Extent) -> Operand {
    real(output("residuals", Role::Y, [Fixed(1), columns]))
}

const fn bands(narrowest: usize, widest: usize) -> Limits {
    Limits::Band { order: 4096, narrowest, widest }
}

const fn band(rows: Extent) -> Operand {
    Operand { extents: [rows, N], ..a("band") }
}

const fn factors(name: &'static str) -> Operand {
    Operand { is_factored: true, ..a(name) }
}

const fn a_in_place() -> Operand {
    Operand { access: Access::Replaceable, ..a("a") }
}

const fn b(extents: [Extent; 2]) -> Operand {
    Operand { access: Access::Replaceable, ..output("b", Role::B, extents) }
}

const fn x(name: &'static str, extents: [Extent; 2]) -> Operand {
    output(name, Role::X, extents)
}

const fn u(extents: [Extent; 2]) -> Operand {
    output("u", Role::Y, extents)
}

const fn vh(extents: [Extent; 2]) -> Operand {
    output("vh", Role::Z, extents)
}

const fn pivots(access: Access) -> Operand {
    Operand { access, ..output("pivots", Role::Pivots, COLUMN) }
}

#[inline]
fn lu(Dims { n, .. }: Dims) -> u64 {
    2 * (n as u64).pow(3) / 3
}

/// Two triangular solves for each right-hand side.
#[inline]
fn sweeps(Dims { n, nrhs, .. }: Dims) -> u64 {
    (nrhs as u64).saturating_mul(2 * (n as u64).pow(2))
}

#[inline]
fn lu_solve(dims: Dims) -> u64 {
    sweeps(dims).saturating_add(lu(dims))
}

#[inline]
fn cholesky_solve(dims: Dims) -> u64 {
    sweeps(dims).saturating_add(lu(dims) / 2)
}

#[inline]
fn qr(Dims { m, n, .. }: Dims) -> u64 {
    let [longer, shorter] = [m.max(n) as u64, m.min(n) as u64];
    2 * shorter.pow(2) * (3 * longer - shorter) / 3
}

/// The reflections of a QR factorisation, applied to one column.
#[inline]
fn reflections(Dims { m, n, .. }: Dims) -> u64 {
    (2 * m.min(n) * (2 * m.max(n) - m.min(n))) as u64
}

#[inline]
fn complete_qr(dims: Dims) -> u64 {
    2 * qr(dims) + dims.m.saturating_sub(dims.n) as u64 * reflections(dims)
}

#[inline]
fn least_squares(dims: Dims) -> u64 {
    let each = reflections(dims) + (dims.m.min(dims.n) as u64).pow(2);
    (dims.nrhs as u64).saturating_mul(each).saturating_add(qr(dims))
}

#[inline]
fn band_factor(Dims { m, n, lower, .. }: Dims) -> u64 {
    (n * (2 * lower * m + 1)) as u64
}

#[inline]
fn band_sweeps(Dims { m, n, nrhs, lower }: Dims) -> u64 {
    (nrhs as u64).saturating_mul((2 * n * (m + lower)) as u64)
}

#[inline]
fn band_solve(dims: Dims) -> u64 {
    band_sweeps(dims).saturating_add(band_factor(dims))
}

/// So many times the cube, and the rotations of the QR iteration, which outweigh it in a tiny matrix.
#[inline]
fn spectral(Dims { m, n, .. }: Dims, cubes: u64) -> u64 {
    (m.min(n) as u64).pow(2) * (cubes * m.max(n) as u64 + 60)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The library's checks of a call rely on these, and so does its memory safety.
    #[test]
    fn every_row_is_well_formed() {
        for op in Op::ALL {
            let x = op.operand(Role::X).expect("every operation has a result");
            assert!(x.is_output() && op.code() < u32::BITS, "{op:?}");
            let count = |is: &dyn Fn(&&Operand) -> bool| op.operands().iter().filter(is).count();
            assert!(Role::ALL.iter().all(|&role| count(&|it| it.role == role) <= 1), "{op:?}");
            assert!(count(&|it| it.access == Access::Replaceable) <= 1, "{op:?}");
            let place = |role| op.operands().iter().position(|it| it.role == role);
            for input in op.operands().iter().filter(|it| it.access == Access::Replaceable) {
                assert!(place(input.role) < place(Role::X), "{op:?}");
                assert!((input.extents, input.is_real) == (x.extents, x.is_real), "{op:?}");
                assert!(!input.role.is_integer(), "{op:?}");
            }
        }
    }

    #[test]
    fn a_special_case_has_the_operands_of_its_general_one() {
        let dims = Dims::square(5, 1);
        let facts = |op: Op| {
            Vec::from_iter(op.operands().iter().map(|it| (it.role, it.access, it.shape(7, dims))))
        };
        assert_eq!(Op::Solve.narrowed(dims), Op::SolveOne);
        for op in Op::ALL {
            assert_eq!(facts(op), facts(op.narrowed(dims)));
        }
    }
}
