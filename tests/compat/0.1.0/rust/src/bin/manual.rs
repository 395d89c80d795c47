//! The examples of the manual.

fn packed() -> lanesolve::Result<()> {
    // Two 2 x 2 systems, one after the other, by rows.
    let (a, b) = ([2.0, 1.0, 1.0, 3.0, 0.0, 2.0, 4.0, 0.0], [4.0, 7.0, 6.0, 8.0]);

    let solver = lanesolve::Solver::new(2)?;
    let (mut x, mut status) = ([0.0; 4], [0; 2]);
    solver.solve(&a, &b, &mut x, &mut status)?;

    assert_eq!((x, status), ([1.0, 2.0, 2.0, 3.0], [0, 0]));
    Ok(())
}

fn layouts() -> lanesolve::Result<()> {
    use lanesolve::{Layout, Solver, View, ViewMut};

    // One column-major matrix for three systems, whose vectors are a struct of arrays.
    let a = View::new(&[1.0, 2.0, 3.0, 2.0], Layout::new(3, 2, 2).column_major().broadcast())?;
    let mut b = [7.0, 14.0, 21.0, 6.0, 12.0, 18.0];
    let vectors = ViewMut::new(&mut b, Layout::new(3, 2, 1).struct_of_arrays())?;

    Solver::new(2)?.solve_in_place(a, vectors, &mut [0; 3])?;
    assert_eq!(b, [1.0, 2.0, 3.0, 2.0, 4.0, 6.0]);
    Ok(())
}

fn on_a_stream() -> lanesolve::Result<()> {
    let device = lanesolve::open("auto")?;
    let (solver, stream) = (lanesolve::Solver::with_device(2, &device)?, device.stream()?);
    let (mut lu, mut x) = (device.buffer(4)?, device.buffer(2)?);
    let (mut pivots, mut status) = (device.buffer(2)?, device.buffer(1)?);

    stream.upload(&[2.0, 1.0, 1.0, 3.0], &mut lu)?;
    stream.upload(&[15.0, 25.0], &mut x)?;
    let queued = solver.on(&stream);
    queued.factor_in_place(&mut lu, &mut pivots, &mut status)?;
    queued.substitute_in_place(&lu, &pivots, &mut x, &mut status)?;

    let mut solution = [0.0; 2];
    stream.download(&x, &mut solution)?;
    assert_eq!(solution, [4.0, 7.0]);
    Ok(())
}

fn options_and_summaries() -> lanesolve::Result<()> {
    use lanesolve::{Error, Options, Solver};

    let options = Options::new().device("host").threads(2).chunk_bytes(1 << 20);
    let solver = Solver::<f32>::with_options(2, &options)?;
    let (a, b) = (vec![2.0, 1.0, 1.0, 3.0, 1.0, 2.0, 2.0, 4.0], vec![4.0, 7.0, 1.0, 1.0]);
    let (mut x, mut status) = (vec![0.0; 4], vec![0; 2]);
    solver.solve(&a, &b, &mut x, &mut status)?;
    println!("{x:?} {status:?} {} {}", solver.n(), solver.warnings().len());
    for it in [solver.summary(&status)?, solver.verify(&a, &b, &x, &status)?] {
        println!("{:?} {:?} {:?}", it.failed, it.first_failure, it.backward_error);
    }

    assert!(matches!(Solver::<f64>::new(257), Err(Error::Order { n: 257, .. })));
    let refused = solver.solve(&a[..7], &b, &mut x, &mut status);
    assert!(matches!(refused, Err(Error::Length { operand: "a", len: 7, .. })), "{refused:?}");
    Ok(())
}

#[cfg(feature = "everything")]
fn ndarray_and_nalgebra() -> lanesolve::Result<()> {
    use lanesolve::{Solver, View, ViewMut};

    let solver = Solver::new(2)?;
    let (a, mut b) = (ndarray::arr3(&[[[2.0, 1.0], [1.0, 3.0]]]), ndarray::arr2(&[[4.0, 7.0]]));
    solver.solve_in_place(&a, &mut b, &mut [0])?;
    assert_eq!(b, ndarray::arr2(&[[1.0, 2.0]]));

    let a = [nalgebra::Matrix2::new(1.0, 3.0, 2.0, 2.0)];
    let mut b = [nalgebra::Vector2::new(7.0, 6.0)];
    solver.solve_in_place(View::of_matrices(&a), ViewMut::of_matrices(&mut b), &mut [0])?;
    assert_eq!(b[0].as_slice(), [1.0, 2.0]);
    Ok(())
}

fn main() -> lanesolve::Result<()> {
    packed()?;
    layouts()?;
    on_a_stream()?;
    #[cfg(feature = "everything")]
    ndarray_and_nalgebra()?;
    options_and_summaries()
}
