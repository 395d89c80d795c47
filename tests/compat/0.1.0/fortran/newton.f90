! In each cell, finds where the circle u**2 + v**2 = 25 r**2 meets the line 4 u = 3 v, which is at
! (3 r, 4 r). The simplified Newton method factors the Jacobians once and substitutes many times.
!
!   gfortran $(pkg-config --variable=fortran lanesolve) newton.f90 $(pkg-config --libs lanesolve)
program newton
  use, intrinsic :: iso_c_binding
  use lanesolve
  implicit none

  integer(c_size_t), parameter :: n = 2, one = 1, cells = 1000
  real(c_double), target :: jacobian(n, n, cells), step(n, cells)
  integer(c_int32_t), target :: swaps(n, cells), outcome(cells)
  real(c_double) :: r(cells), u(cells), v(cells)
  type(lanesolve_view) :: lu, x, pivots, status
  type(c_ptr) :: device
  integer :: cell, iteration

  call check(lanesolve_open("auto"//c_null_char, device))
  lu = lanesolve_column_major(c_loc(jacobian), LANESOLVE_F64, cells, n, n)
  x = lanesolve_column_major(c_loc(step), LANESOLVE_F64, cells, n, one)
  pivots = lanesolve_column_major(c_loc(swaps), LANESOLVE_I32, cells, n, one)
  status = lanesolve_column_major(c_loc(outcome), LANESOLVE_I32, cells, one, one)

  r = [(1 + cell / 1000.0_c_double, cell = 1, cells)]
  u = 4 * r
  v = 4 * r
  jacobian(1, 1, :) = 2 * u
  jacobian(1, 2, :) = 2 * v
  jacobian(2, 1, :) = 4
  jacobian(2, 2, :) = -3
  call check(lanesolve_factor(device, lu, lu, pivots, status, c_null_ptr))

  do iteration = 1, 25
    step(1, :) = u**2 + v**2 - 25 * r**2
    step(2, :) = 4 * u - 3 * v
    call check(lanesolve_substitute(device, LANESOLVE_PLAIN, lu, pivots, x, x, status, c_null_ptr))
    if (any(outcome /= 0)) error stop "a Jacobian is singular"
    u = u - step(1, :)
    v = v - step(2, :)
  end do
  call lanesolve_close(device)
  if (len(lanesolve_text(lanesolve_version())) == 0) error stop "no version"

  if (.not. all(abs(u - 3 * r) + abs(v - 4 * r) < 1e-12_c_double)) error stop "no convergence"
  print "(a, 2f6.3)", "the last cell has", &
    u(cells), v(cells)

contains

  subroutine check(code)
    integer(c_int), intent(in) :: code
    character(len=:), allocatable :: message

    if (code == LANESOLVE_OK) return
    message = lanesolve_text(lanesolve_last_error())
    error stop message
  end subroutine
end program
