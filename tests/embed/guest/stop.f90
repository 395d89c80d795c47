! At STOP, gfortran lists the floating-point exceptions that are raised. A singular system, and one
! with subnormal entries, must add none.
program quiet_stop
  use, intrinsic :: iso_c_binding
  use lanesolve
  implicit none

  integer(c_size_t), parameter :: n = 2, one = 1, systems = 2
  real(c_double), target :: a(n, n, systems), b(n, systems)
  integer(c_int32_t), target :: outcome(systems)
  type(lanesolve_view) :: x
  type(c_ptr) :: device

  a(:, :, 1) = 1
  a(:, :, 2) = transfer(1_c_int64_t, 1.0_c_double) ! the smallest subnormal
  b = 1
  x = lanesolve_column_major(c_loc(b), LANESOLVE_F64, systems, n, one)
  if (lanesolve_open("host"//c_null_char, device) /= LANESOLVE_OK) error stop "no device"
  if (lanesolve_solve(device, LANESOLVE_PLAIN, &
      lanesolve_column_major(c_loc(a), LANESOLVE_F64, systems, n, n), x, x, &
      lanesolve_column_major(c_loc(outcome), LANESOLVE_I32, systems, one, one), &
      c_null_ptr) /= LANESOLVE_OK) error stop "the call failed"
  call lanesolve_close(device)
  if (any(outcome == 0)) error stop "a singular system passed"
  print "(a)", "all calls behaved"
  stop
end program
