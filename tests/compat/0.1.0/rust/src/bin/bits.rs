//! Prints a digest of the results of each operation, for both types and a spread of orders.
//!
//! The manual exempts two things from having the same bits everywhere. The factors of a failed
//! system are left out, and the logarithms of a batch are summed and printed to four digits.

use lanesolve::{Result, Solver};

const ORDERS: [usize; 22] =
    [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 24, 32, 33, 48, 64, 65, 100, 129, 256];

/// The kinds of matrix that `entry` makes. A batch has one of each, or the first three at large n.
const KINDS: usize = 13;

/// A number from -1 to 1 that depends only on its arguments.
fn noise(system: usize, i: usize, j: usize) -> f64 {
    let mut bits = (system << 40 | i << 20 | j) as u64 + 1;
    for _ in 0..3 {
        bits = bits.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        bits ^= bits >> 31;
    }
    (bits >> 11) as f64 / (1u64 << 52) as f64 - 1.0
}

/// Entry (i, j) of a matrix. `tiny` and `huge` are the least and greatest normal numbers of its type.
fn entry(kind: usize, n: usize, i: usize, j: usize, [tiny, huge]: [f64; 2]) -> f64 {
    let (random, last) = (noise(kind, i, j), n - 1);
    match kind {
        // Small integers tie for the pivot.
        1 => (random * 2.4).round(),
        // Two equal columns: singular, though rounding may hide it.
        2 => noise(kind, i, if j == last { 0 } else { j }),
        3 if j == n / 2 => 0.0,
        4 if i == last => noise(kind, 0, j) * 2.0,
        // Hilbert's matrix.
        5 => 1.0 / (i + j + 1) as f64,
        // Wilkinson's matrix, whose last column doubles at each step.
        6 if i == j || j == last => 1.0,
        6 => -f64::from(i > j),
        7 => random * tiny / 16.0,
        8 => random * huge / 2.0,
        9 if (i, j) == (last, n / 2) => f64::NAN,
        10 if (i, j) == (n / 2, last) => f64::INFINITY,
        // Rows in very different units.
        11 => random * (1u64 << (i * 7 % 60)) as f64,
        12 if i == j => random + n as f64,
        _ => random,
    }
}

/// FNV-1a, taking a word at a time.
fn digest(words: impl Iterator<Item = u64>) -> u32 {
    let mix = |hash: u64, word: u64| (hash ^ word).wrapping_mul(0x100_0000_01b3).rotate_left(29);
    let hash = words.fold(0xcbf2_9ce4_8422_2325, mix);
    (hash ^ hash >> 32) as u32
}

macro_rules! print_digests {
    ($T:ident, $n:expr) => {{
        let (n, range) = ($n, [$T::MIN_POSITIVE, $T::MAX].map(f64::from));
        let (solver, systems) = (Solver::<$T>::new(n)?, if n > 65 { 3 } else { KINDS });
        let matrices = |at| entry(at / (n * n), n, at / n % n, at % n, range) as $T;
        let a: Vec<$T> = (0..systems * n * n).map(matrices).collect();
        let mut status = vec![0; systems];
        print!("{} n={n}", stringify!($T));
        let show = |name: &str, values: &[$T], integers: &[i32]| {
            let values = values.iter().map(|value| u64::from(value.to_bits()));
            print!(" {name}={:08x}", digest(values.chain(integers.iter().map(|&it| it as u64))));
        };

        let (mut lu, mut pivots) = (a.clone(), vec![0; systems * n]);
        solver.factor(&a, &mut lu, &mut pivots, &mut status)?;
        for system in (0..systems).filter(|&system| status[system] != 0) {
            lu[system * n * n..][..n * n].fill(0.0);
            pivots[system * n..][..n].fill(n as i32);
        }
        show("factor", &lu, &[&pivots[..], &status].concat());

        for nrhs in [1, 3] {
            let b: Vec<$T> = (0..systems * n * nrhs).map(|at| noise(99, n, at) as $T).collect();
            let mut x = b.clone();
            solver.solve_in_place(&a, &mut x, &mut status)?;
            show(&format!("solve{nrhs}"), &x, &status);
            solver.solve_transposed(&a, &b, &mut x, &mut status)?;
            show(&format!("solve_transposed{nrhs}"), &x, &status);
            solver.substitute(&lu, &pivots, &b, &mut x, &mut status)?;
            show(&format!("substitute{nrhs}"), &x, &status);
            solver.substitute_transposed(&lu, &pivots, &b, &mut x, &mut status)?;
            show(&format!("substitute_transposed{nrhs}"), &x, &status);
        }

        solver.inverse(&a, &mut lu, &mut status)?;
        show("inverse", &lu, &status);
        let (mut numbers, mut pairs) = (vec![0.0; systems], vec![0.0; 2 * systems]);
        solver.determinant(&a, &mut numbers, &mut status)?;
        show("determinant", &numbers, &status);
        solver.rcond(&a, &mut numbers, &mut status)?;
        show("rcond", &numbers, &status);
        solver.log_determinant(&a, &mut pairs, &mut status)?;
        show("sign", &pairs.iter().copied().step_by(2).collect::<Vec<_>>(), &status);
        let logarithms = pairs.chunks(2).map(|pair| f64::from(pair[1].abs()));
        println!(" logarithms={:.3e}", logarithms.filter(|it| it.is_finite()).sum::<f64>());
    }};
}

fn main() -> Result<()> {
    for n in ORDERS {
        print_digests!(f32, n);
        print_digests!(f64, n);
    }
    Ok(())
}
