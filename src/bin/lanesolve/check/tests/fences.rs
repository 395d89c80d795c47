//! CPU kernels touch nothing beyond their operands: each lies against a page that cannot be read.

use std::marker::PhantomData;

use anyhow::{Result, ensure};
use bytemuck::Pod;
use lanesolve::internals::{Task, solver_with_kernel};
use lanesolve::runtime::Element;
use lanesolve::runtime::abi::Kernel;
use lanesolve::{View, ViewMut};
use memmap2::MmapMut;

use crate::check::arrangement::Arrangement::*;
use crate::check::batch::Draw;
use crate::check::call::{Form, Memory, call_in};
use crate::check::matrices::Kind;
use crate::check::number::Real;
use crate::check::subject::{Subject, tag};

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
    type Held<E: Element + Pod> = Fenced<E>;

    fn hold<E: Element + Pod>(&self, values: &[E]) -> Result<Fenced<E>> {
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
        let mut held = Fenced { map, start, len: values.len(), element: PhantomData };
        held.slice_mut().copy_from_slice(values);
        Ok(held)
    }

    fn read<E: Element + Pod>(&self, held: Fenced<E>) -> Result<Vec<E>> {
        Ok(held.slice().to_vec())
    }

    fn lend<E: Element + Pod>(held: &mut Fenced<E>) -> ViewMut<'_, E> {
        held.slice_mut().into()
    }

    fn show<E: Element + Pod>(held: &Fenced<E>) -> View<'_, E> {
        held.slice().into()
    }
}

fn run_fenced<T: Real>(host: &Subject, kernel: &'static Kernel) -> Result<()> {
    let (n, block) = (tag(kernel, "min_n"), tag(kernel, "systems"));
    // A class's first order may be too small for its vector loads.
    let n = tag(kernel, "max_n").min(n + 4);
    let solver = solver_with_kernel::<T>(n, &host.device, kernel, &Default::default())?;
    let (sizes, arrangements): (&[_], &[_]) = match n {
        ..=16 => (&[1, block, block + 1], &[Packed, ColumnMajor, StructOfArrays, Tiles(4)]),
        _ => (&[block], &[Packed]),
    };
    for task in Task::ALL.into_iter().filter(|task| kernel.tag(task.name()).is_some()) {
        for &systems in sizes {
            let batch = Draw::new(task, Kind::Random, n, systems).batch::<T>();
            for &arrangement in arrangements {
                for side in [Side::Start, Side::End] {
                    let answer = call_in(&side, &solver, &batch, Form::all(arrangement))?;
                    ensure!(answer.status == vec![0; systems], "{batch}: {:?}", answer.status);
                }
            }
        }
    }
    Ok(())
}

#[test]
fn every_cpu_solver_kernel_stays_within_its_operands() {
    for host in super::hosts() {
        for kernel in host.image.kernels.iter().filter(|kernel| kernel.tag("bytes").is_some()) {
            // A stray access ends the process, so its last line names the kernel.
            eprintln!("{} of {}", kernel.name, host.image.target.name);
            let run = if tag(kernel, "bytes") == 4 { run_fenced::<f32> } else { run_fenced::<f64> };
            run(&host, kernel).unwrap();
        }
    }
}
