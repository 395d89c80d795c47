! The C API as the Fortran module declares it. No compiler checks those interfaces against the
! library, so each is called once.
program calls
  use, intrinsic :: iso_c_binding
  use lanesolve
  implicit none

  integer(c_size_t), parameter :: one = 1, two = 2
  ! By columns: a regular system that needs a swap, and a singular one.
  real(c_double), target :: matrices(8) = [1, 2, 3, 2, 1, 1, 1, 1], sides(4) = [7, 6, 1, 1]
  real(c_double), target :: results(8)
  real(c_float) :: single(1)
  integer(c_int32_t), target :: codes(2)
  real(c_double), allocatable, target :: factors(:, :, :)
  integer(c_int32_t), allocatable, target :: swaps(:, :)
  integer(c_size_t) :: room
  type(lanesolve_view) :: a, b, x, status, lu, pivots
  type(lanesolve_summary) :: summary
  type(lanesolve_options) :: options
  type(c_ptr) :: device

  call runs(lanesolve_open(device=device))
  call runs(lanesolve_set_threads(device, one))
  call expect(len(lanesolve_text(lanesolve_describe(device))) > 0, "describe")
  call expect(.not. c_associated(lanesolve_warning(device, 99 * one)), "warning")

  call runs(lanesolve_solve_f64(device, two, one, one, matrices, [5d0, 7d0], results, codes))
  call expect(same(results(:2), [1d0, 2d0]), "solve_f64")
  call runs(lanesolve_solve_f32(device, one, one, one, [2.0], [6.0], single, codes))
  call expect(same(real(single, c_double), [3d0]), "solve_f32")

  a = lanesolve_column_major(c_loc(matrices), LANESOLVE_F64, two, two, two)
  b = lanesolve_row_major(c_loc(sides), LANESOLVE_F64, two, two, one)
  status = lanesolve_row_major(c_loc(codes), LANESOLVE_I32, two, one, one)
  x = result_view(two, one)
  call runs(lanesolve_solve(device, LANESOLVE_PLAIN, a, b, x, status, c_null_ptr))
  call expect(same(results(:2), [1d0, 2d0]), "solve")

  call runs(lanesolve_summarize(device, status, summary, c_null_ptr))
  call expect(summary%failed == 1 .and. summary%first_failure == 1, "summarize")
  call runs(lanesolve_verify(device, LANESOLVE_TRANSPOSED, a, b, x, status, summary, c_null_ptr))
  call expect(same([summary%backward_error], [2d0 / 17]), "verify")

  call runs(lanesolve_inverse(device, a, result_view(two, two), status, c_null_ptr))
  call expect(same(results(:4), [-0.5d0, 0.5d0, 0.75d0, -0.25d0]), "inverse")
  call runs(lanesolve_determinant(device, a, result_view(one, one), status, c_null_ptr))
  call expect(same(results(:2), [-4d0, 0d0]), "determinant")
  call runs(lanesolve_log_determinant(device, a, x, status, c_null_ptr))
  call expect(same(results(:2), [-1d0, log(4d0)]), "log_determinant")
  call runs(lanesolve_rcond(device, a, result_view(one, one), status, c_null_ptr))
  call expect(same(results(:2), [0.2d0, 0d0]), "rcond")
  call runs(lanesolve_run(device, LANESOLVE_OP_SOLVE, [a, b, x, status], 4 * one, &
    stream=c_null_ptr))
  call expect(same(results(:2), [1d0, 2d0]), "run")

  call runs(lanesolve_factor_layouts(device, a, lu, pivots, room))
  allocate(factors(2, 2, room), swaps(2, room))
  lu%data = c_loc(factors)
  pivots%data = c_loc(swaps)
  results = 0
  call runs(lanesolve_factor(device, a, lu, pivots, status, c_null_ptr))
  call runs(lanesolve_substitute(device, LANESOLVE_PLAIN, lu, pivots, b, x, status, c_null_ptr))
  call expect(same(results(:2), [1d0, 2d0]) .and. all(codes == [0, 2]), "factor_layouts")

  ! Singular but for rounding, and regular with rows in very different units.
  matrices = [1d0, 3d0, 3d0, 9d0, 2d0, 1d0, 2d20, 1d0]
  sides = [4d0, 7d0, 2d20, 2d0]
  options = lanesolve_options(size=c_sizeof(options), check_pivots=1)
  call runs(lanesolve_run(device, LANESOLVE_OP_SOLVE, [a, b, x, status], 4 * one, options, &
    c_null_ptr))
  call expect(all(codes == [3, 0]) .and. same(results(3:4), [0d0, 1d0]), "check_pivots")
  options = lanesolve_options(size=c_sizeof(options), equilibrate=1)
  call runs(lanesolve_run(device, LANESOLVE_OP_SOLVE, [a, b, x, status], 4 * one, options, &
    c_null_ptr))
  call expect(codes(2) == 0 .and. same(results(3:4), [1d0, 1d0]), "equilibrate")
  call runs(lanesolve_prepare(device, LANESOLVE_OP_SOLVE, LANESOLVE_F64, two, one, two, &
                              stream=c_null_ptr))
  call expect(lanesolve_prepare(device, LANESOLVE_OP_SOLVE, LANESOLVE_F64, 257 * one, one, two, &
                                stream=c_null_ptr) == LANESOLVE_ERROR_ARGUMENT, "prepare")
  call runs(lanesolve_synchronize(device, c_null_ptr))

  call lanesolve_close(device)
  print "(a)", "all calls behaved"

contains

  type(lanesolve_view) function result_view(rows, columns)
    integer(c_size_t), intent(in) :: rows, columns

    result_view = lanesolve_column_major(c_loc(results), LANESOLVE_F64, two, rows, columns)
  end function

  logical function same(found, wanted)
    real(c_double), intent(in) :: found(:), wanted(:)

    same = all(abs(found - wanted) < 1d-14)
  end function

  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(len=*), intent(in) :: what

    if (.not. condition) error stop what
  end subroutine

  subroutine runs(code)
    integer(c_int), intent(in) :: code

    call expect(code == LANESOLVE_OK, lanesolve_text(lanesolve_last_error()))
  end subroutine
end program
