//! CPU kernels touch nothing beyond their operands: each lies against a page that cannot be read.

use std::marker::PhantomData;

use anyhow::{Result, ensure};
use bytemuck::Pod;
use lanesolve_ops::{Flags, Key, Scalar};
use lanesolve_runtime::abi::Kernel;
use memmap2::MmapMut;

use super::hosts::hosts;
use crate::catalogue::key;
use crate::conformance::arrangement::Arrangement::*;
use crate::conformance::call::{Form, Memory, call};
use crate::conformance::draw::Draw;
use crate::conformance::matrices::Kind;
use crate::conformance::number::{Entry, Real};
use crate::conformance::subject::Subject;
use crate::conformance::task::Task;
use crate::{Complex, Solver, View, ViewMut};

/// A multiple of every page size.
const FENCE: usize = 1 << 16;

/// The side of an operand that touches a fence.
#[derive(Clone, Copy)]
enum Side {
    Start,
    End,
}

struct Fenced<E> {
    map: MmapMut,
    start: usize,
    len: usize,
    element: PhantomData<E>,
}

impl<E: Pod> Fenced<E> {
    fn slice(&self) -> &[E] {
        // SAFETY: the elements lie between the fences, aligned. A slice of the whole map would
        // cover the fences too.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().add(self.start).cast(), self.len) }
    }

    fn slice_mut(&mut self) -> &mut [E] {
        let first = self.map.as_mut_ptr().wrapping_add(self.start).cast();
        // SAFETY: as above, and the map is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(first, self.len) }
    }
}

impl Memory for Side {
    type Array<E: Entry> = Fenced<E>;

    fn store<E: Entry>(&self, values: &[E]) -> Result<Fenced<E>> {
        let end = FENCE + size_of_val(values).next_multiple_of(FENCE);
        let mut map = MmapMut::map_anon(end + FENCE)?;
        for fence in [0, end].map(|at| map.as_mut_ptr().wrapping_add(at)) {
            // SAFETY: these pages belong to the map, and nothing refers to them.
            ensure!(unsafe { libc::mprotect(fence.cast(), FENCE, libc::PROT_NONE) } == 0);
        }
        let start = match self {
            Self::Start => FENCE,
            Self::End => end - size_of_val(values),
        };
        let mut array = Fenced { map, start, len: values.len(), element: PhantomData };
        array.slice_mut().copy_from_slice(values);
        Ok(array)
    }

    fn load<E: Entry>(&self, array: Fenced<E>) -> Result<Vec<E>> {
        Ok(array.slice().to_vec())
    }

    fn view_mut<E: Entry>(array: &mut Fenced<E>) -> ViewMut<'_, E> {
        array.slice_mut().into()
    }

    fn view<E: Entry>(array: &Fenced<E>) -> View<'_, E> {
        array.slice().into()
    }
}

fn run_fenced<T: Real, F: crate::Field>(
    host: &Subject,
    kernel: &'static Kernel,
    key: Key,
) -> Result<()> {
    // A kernel's first order may be too small for its vector loads.
    let (n, block) = (key.max_n.min(key.min_n + 4) as usize, key.systems as usize);
    let (sizes, arrangements): (&[_], &[_]) = match n {
        ..=16 => (&[1, block, block + 1], &[Packed, ColumnMajor, StructOfArrays, Tiles(4)]),
        _ => (&[block], &[Packed]),
    };
    for task in Task::of_kernel(kernel, key) {
        let size = key.size_at(task.op.limits(), n);
        let solver = Solver::<F>::with_kernel(size, &host.device, Some(kernel))?;
        for &systems in sizes {
            let flags = if systems == block { key.flags } else { Flags::empty() };
            let batch = Draw { flags, ..Draw::for_kernel(key, task, Kind::Random, n, systems) }
                .batch::<T>();
            for &arrangement in arrangements {
                for side in [Side::Start, Side::End] {
                    let answer = call(&side, &solver, &batch, Form::all(arrangement))?;
                    ensure!(answer.status() == vec![0; systems], "{batch}: {:?}", answer.status());
                }
            }
        }
    }
    Ok(())
}

#[test]
fn every_cpu_solver_kernel_stays_within_its_operands() {
    for host in hosts() {
        let kernels = host.images.iter().flat_map(|(_, image)| image.kernels);
        let batch_kernels = Vec::from_iter(kernels.filter_map(|it| Some((it, key(it)?))));
        assert!(!batch_kernels.is_empty());
        for (kernel, key) in batch_kernels {
            // A stray access ends the process, so its last line names the kernel.
            eprintln!("{} of {}", kernel.name, host.images[0].1.target.name);
            match key.scalar {
                Scalar::F32 => run_fenced::<f32, f32>(&host, kernel, key).unwrap(),
                Scalar::C32 => run_fenced::<f32, Complex<f32>>(&host, kernel, key).unwrap(),
                Scalar::F64 => run_fenced::<f64, f64>(&host, kernel, key).unwrap(),
                Scalar::C64 => run_fenced::<f64, Complex<f64>>(&host, kernel, key).unwrap(),
            }
        }
    }
}
