//! Finds the gradient of a field in each cell of an unstructured mesh, as a finite volume code does:
//! by a least-squares fit to the differences between the cell and its neighbours.
//!
//! `cargo run --release --example mesh_gradient`. The gradient of a linear field must be exact, and
//! the error for a smooth one must halve with the size of the cells.

use std::collections::BTreeSet;
use std::error::Error;

use lanesolve::{Options, Solver};

type Point = [f64; 2];

/// A field's value and its gradient at a point.
type Field = fn(Point) -> (f64, Point);

const LINEAR: Field = |[x, y]| (1.0 + 2.0 * x - 3.0 * y, [2.0, -3.0]);
const SMOOTH: Field = |[x, y]| {
    let (sin, cos) = (3.0 * x).sin_cos();
    (sin * y.exp(), [3.0 * cos * y.exp(), sin * y.exp()])
};

struct Mesh {
    centres: Vec<Point>,
    /// The cells that share a vertex with each cell.
    neighbours: Vec<BTreeSet<usize>>,
}

impl Mesh {
    /// Triangles on the unit square: a grid whose vertices are displaced at random, and whose squares
    /// are each cut along either diagonal.
    fn new(side: usize) -> Self {
        let noise = |seed: usize| (1e4 * (seed as f64).sin()).rem_euclid(1.0) - 0.5;
        let coordinate = |vertex: usize, axis: usize| {
            let line = [vertex % (side + 1), vertex / (side + 1)][axis];
            let shift =
                if line.is_multiple_of(side) { 0.0 } else { 0.4 * noise(3 * vertex + axis) };
            (line as f64 + shift) / side as f64
        };
        let halves = |square: usize| {
            let [a, b, c, d] = [0, 1, side + 2, side + 1].map(|it| square + square / side + it);
            if noise(3 * a + 2) < 0.0 { [[a, b, c], [a, c, d]] } else { [[a, b, d], [b, c, d]] }
        };
        let cells = Vec::from_iter((0..side * side).flat_map(halves));

        let mut around = vec![Vec::new(); (side + 1) * (side + 1)];
        for (cell, vertices) in cells.iter().enumerate() {
            vertices.iter().for_each(|&vertex| around[vertex].push(cell));
        }
        let centre = |vertices: &[usize; 3]| {
            [0, 1].map(|axis| vertices.iter().map(|&it| coordinate(it, axis)).sum::<f64>() / 3.0)
        };
        let neighbours = |(cell, vertices): (usize, &[usize; 3])| {
            let touching = vertices.iter().flat_map(|&vertex| &around[vertex]);
            touching.copied().filter(|&other| other != cell).collect()
        };
        Self {
            centres: cells.iter().map(centre).collect(),
            neighbours: cells.iter().enumerate().map(neighbours).collect(),
        }
    }

    /// The gradient in each cell, from the value in each.
    fn gradients(&self, values: &[f64]) -> Result<Vec<Point>, Box<dyn Error>> {
        // A batch has one size. Rows of zeros fill up a smaller stencil, and do not change its fit.
        let (cells, rows) = (values.len(), self.neighbours.iter().map(BTreeSet::len).max());
        let rows = rows.ok_or("the mesh has no cells")?;
        let (mut a, mut b) = (vec![[0.0; 2]; cells * rows], vec![0.0; cells * rows]);
        for (cell, neighbours) in self.neighbours.iter().enumerate() {
            for (row, &other) in (cell * rows..).zip(neighbours) {
                let offset = [0, 1].map(|it| self.centres[other][it] - self.centres[cell][it]);
                // Near neighbours say more about the gradient.
                let weight = offset[0].hypot(offset[1]).recip();
                a[row] = offset.map(|it| weight * it);
                b[row] = weight * (values[other] - values[cell]);
            }
        }

        let (mut gradients, mut residuals) = (vec![[0.0; 2]; cells], vec![0.0; cells]);
        let (mut ranks, mut status) = (vec![0; cells], vec![0; cells]);
        let (a, x) = (a.as_flattened(), gradients.as_flattened_mut());
        let solver = Solver::rectangular(rows, 2, &Options::new())?;
        solver.least_squares(0.0, a, &b, x, &mut residuals, &mut ranks, &mut status)?;

        // The rank is 1 if a cell's neighbours lie on a line, and 0 if its system has failed.
        match ranks.iter().position(|&rank| rank < 2) {
            Some(cell) => Err(format!("cell {cell} has the rank {}", ranks[cell]).into()),
            None => Ok(gradients),
        }
    }

    /// The root mean square of the gradient's error.
    fn error(&self, field: Field) -> Result<f64, Box<dyn Error>> {
        let (values, known): (Vec<_>, Vec<_>) = self.centres.iter().map(|&it| field(it)).unzip();
        let found = self.gradients(&values)?;
        let errors = found.as_flattened().iter().zip(known.as_flattened()).map(|(a, b)| a - b);
        Ok((errors.map(|it| it * it).sum::<f64>() / values.len() as f64).sqrt())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut coarser = f64::INFINITY;
    for side in [16, 32, 64, 128] {
        let mesh = Mesh::new(side);
        let (cells, linear, smooth) =
            (mesh.centres.len(), mesh.error(LINEAR)?, mesh.error(SMOOTH)?);
        println!(
            "{cells:>5} cells: error {linear:.1e} for a linear field, {smooth:.2e} for a smooth one"
        );
        if !(linear < 1e-12 && smooth < 0.55 * coarser) {
            return Err("the gradients miss the known ones".into());
        }
        coarser = smooth;
    }
    Ok(())
}

#[test]
fn the_gradients_converge_to_the_known_ones() {
    main().unwrap();
}

#[test]
fn a_cell_whose_neighbours_lie_on_a_line_is_noticed() {
    assert_eq!(Mesh::new(1).error(LINEAR).unwrap_err().to_string(), "cell 0 has the rank 1");
}
