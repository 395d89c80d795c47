! In each cell, finds where the circle u**2 + v**2 = 25 r**2 meets the line 4 u = 3 v, which is at
! (3 r, 4 r). The simplified Newton method factors the Jacobians once, and then substitutes for
! the cells that have not converged.
!
!   gfortran $(pkg-config --variable=fortran lanesolve) newton.f90 $(pkg-config --libs lanesolve)
program newton
  use, intrinsic :: iso_c_binding, only: c_null_char, c_ptr
  use, intrinsic :: iso_fortran_env, only: real64
  use lanesolve
  implicit none

  integer, parameter :: n = 2, cells = 1000
  real(real64) :: jacobian(n, n, cells), step(n, cells), r(cells), u(cells), v(cells)
  integer :: pivots(n, cells), status(cells), cell, iteration
  logical :: active(cells)
  type(c_ptr) :: device

  if (lanesolve_open("auto"//c_null_char, device) /= LANESOLVE_OK) then
    print "(a)", lanesolve_text(lanesolve_last_error())
    error stop
  end if

  r = [(1 + cell / 1000.0_real64, cell = 1, cells)]
  u = 4 * r
  v = 4 * r
  jacobian(1, 1, :) = 2 * u
  jacobian(1, 2, :) = 2 * v
  jacobian(2, 1, :) = 4
  jacobian(2, 2, :) = -3
  call lanesolve_getrf(device, jacobian, pivots, status)
  if (any(status /= 0)) error stop "a Jacobian is singular"

  do iteration = 1, 25
    step(1, :) = u**2 + v**2 - 25 * r**2
    step(2, :) = 4 * u - 3 * v
    active = .not. all(abs(step) < 1e-12_real64, dim=1)
    if (.not. any(active)) exit
    call lanesolve_getrs(device, jacobian, pivots, step, status, mask=active)
    where (active)
      u = u - step(1, :)
      v = v - step(2, :)
    end where
  end do
  call lanesolve_close(device)

  if (any(active)) error stop "no convergence"
  print "(a, 2f6.3)", "lanesolve "//lanesolve_text(lanesolve_version())//": the last cell has", &
    u(cells), v(cells)
end program
