//! faer's low-level eigensolver and SVD in `f64`, on one thread, with the workspace allocated once
//! for a call. The exports are like those of `cpp/rivalry.h`.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::svd::{ComputeSvdVectors::Thin, svd, svd_scratch};
use faer::{MatMut, Par};

#[repr(C)]
struct Work {
    m: usize,
    n: usize,
    systems: usize,
    operands: [*mut f64; 7],
}

const A: usize = 0;
const X: usize = 2;
const Y: usize = 3;
const Z: usize = 4;

type Rival = unsafe extern "C" fn(&Work);

impl Work {
    /// # Safety
    /// The operand must have n rows and these `columns`, and be used through one result at a time.
    unsafe fn matrix<'a>(&self, role: usize, system: usize, columns: usize) -> MatMut<'a, f64> {
        let n = self.n;
        // SAFETY: passed on from the caller.
        unsafe {
            let first = self.operands[role].add(system * n * columns);
            MatMut::from_raw_parts_mut(first, n, columns, 1, n as isize)
        }
    }
}

unsafe extern "C" fn eigenvectors(work: &Work) {
    let (n, wanted) = (work.n, ComputeEigenvectors::Yes);
    let needs = self_adjoint_evd_scratch::<f64>(n, wanted, Par::Seq, Default::default());
    let mut memory = MemBuffer::new(needs);
    for s in 0..work.systems {
        // SAFETY: these are the operands of `Eigh`.
        let [a, x, v] = [(A, n), (X, 1), (Y, n)].map(|(it, k)| unsafe { work.matrix(it, s, k) });
        let (values, stack) = (x.col_mut(0).as_diagonal_mut(), MemStack::new(&mut memory));
        self_adjoint_evd(a.as_ref(), values, Some(v), Par::Seq, stack, Default::default())
            .expect("a random matrix converges");
    }
}

/// It writes V, and is spared the transposition.
unsafe extern "C" fn singular_vectors(work: &Work) {
    let n = work.n;
    let needs = svd_scratch::<f64>(n, n, Thin, Thin, Par::Seq, Default::default());
    let mut memory = MemBuffer::new(needs);
    for s in 0..work.systems {
        let operands = [(A, n), (X, 1), (Y, n), (Z, n)];
        // SAFETY: these are the operands of `Svd`, for square matrices.
        let [a, x, u, v] = operands.map(|(it, k)| unsafe { work.matrix(it, s, k) });
        let (values, stack) = (x.col_mut(0).as_diagonal_mut(), MemStack::new(&mut memory));
        svd(a.as_ref(), values, Some(u), Some(v), Par::Seq, stack, Default::default())
            .expect("a random matrix converges");
    }
}

/// The number of `f64` among the scalars.
const F64: u32 = 1;

#[unsafe(no_mangle)]
extern "C" fn faer_eigh(scalar: u32, _: usize, _: usize) -> Option<Rival> {
    (scalar == F64).then_some(eigenvectors)
}

#[unsafe(no_mangle)]
extern "C" fn faer_svd(scalar: u32, m: usize, n: usize) -> Option<Rival> {
    (scalar == F64 && m == n).then_some(singular_vectors)
}
