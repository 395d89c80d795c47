! Updates the example's points with the masked batch, and checks them: plasticity [DEVICE [POINTS]]
program main
  use, intrinsic :: iso_c_binding, only: c_null_char, c_ptr
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use lanesolve
  use plasticity
  implicit none

  character(len=40) :: selector = "auto", argument = "200000"
  real(real64), allocatable :: strain(:, :), p0(:), stress(:, :), p(:)
  integer, allocatable :: iterations(:)
  integer :: points, i
  type(c_ptr) :: device

  if (command_argument_count() > 0) call get_command_argument(1, selector)
  if (command_argument_count() > 1) call get_command_argument(2, argument)
  read (argument, *) points
  allocate (strain(6, points), p0(points), stress(6, points), p(points), iterations(points))
  call draw()

  if (lanesolve_open(trim(selector)//c_null_char, device) /= LANESOLVE_OK) then
    print "(a)", lanesolve_text(lanesolve_last_error())
    error stop
  end if
  call update(device, 256, strain, p0, stress, p, iterations)
  call lanesolve_close(device)

  do i = 1, points
    if (iterations(i) >= 0 .and. agrees(strain(:, i), p0(i), stress(:, i), p(i))) cycle
    print "(a, i0, a)", "point ", i, " disagrees with the radial return"
    error stop
  end do
  print "(i0, a, f4.2, a)", points, " points agree with the radial return, after ", &
    sum(iterations) / real(points), " iterations on average"

contains

  subroutine draw()
    integer(int64), parameter :: modulus = 2147483647
    integer(int64) :: x
    real(real64) :: u(0:7)
    integer :: point, j

    x = 1
    do point = 1, points
      do j = 0, 7
        x = mod(48271 * x, modulus)
        u(j) = real(x, real64) / modulus
      end do
      strain(:, point) = 0.02_real64 * u(0) * u(0) * (2 * u(1:6) - 1)
      p0(point) = 0.005_real64 * u(7)
    end do
  end subroutine

  ! Whether a point's results are those of the radial return, which needs no matrix.
  pure logical function agrees(trial, p0, stress, p)
    real(real64), intent(in) :: trial(6), p0, stress(6), p
    real(real64), parameter :: three_mu = 1.5_real64 * two_mu
    real(real64) :: s(6), q, dp, decay, overstress
    integer :: step

    s = two_mu * matmul(deviator, trial)
    q = sqrt(1.5_real64 * dot_product(s, s))
    dp = 0
    do step = 1, 10
      decay = exp(-rate * (p0 + dp))
      overstress = q - three_mu * dp - (initial_yield + saturation * (1 - decay))
      dp = max(dp + overstress / (three_mu + saturation * rate * decay), 0.0_real64)
    end do
    if (dp > 0) s = (1 - three_mu * dp / q) * s
    agrees = all(abs(s + bulk * sum(trial(:3)) * m - stress) <= 1e-7_real64) &
      .and. abs(p0 + dp - p) <= 1e-12_real64
  end function
end program
