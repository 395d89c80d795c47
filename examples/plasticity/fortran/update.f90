! The masked batch: the points take their Newton iterations together, and one call solves the
! systems of those that have not converged. README.md states the equations, in the same letters.
module plasticity
  use, intrinsic :: iso_c_binding, only: c_ptr
  use, intrinsic :: iso_fortran_env, only: real64
  use lanesolve, only: lanesolve_gesv
  implicit none
  private :: evaluate, update_block

  real(real64), parameter :: young = 200000, poisson = 0.3_real64
  real(real64), parameter :: two_mu = young / (1 + poisson), bulk = young / (3 * (1 - 2 * poisson))
  real(real64), parameter :: initial_yield = 250, saturation = 200, rate = 1000
  real(real64), parameter :: m(6) = [1, 1, 1, 0, 0, 0]
  real(real64), parameter :: identity(6, 6) = reshape([1], [6, 6], pad=[0, 0, 0, 0, 0, 0, 1])
  real(real64), parameter :: deviator(6, 6) = identity - spread(m, 1, 6) * spread(m, 2, 6) / 3
  real(real64), parameter :: tolerance = 1e-14_real64
  integer, parameter :: max_iterations = 20

contains

  ! Works on so many points at a time. A few hundred keep their Jacobians in a CPU's cache.
  subroutine update(device, at_a_time, strain, p0, stress, p, iterations)
    type(c_ptr), intent(in) :: device
    integer, intent(in) :: at_a_time
    real(real64), intent(in), contiguous :: strain(:, :), p0(:)
    real(real64), intent(out), contiguous :: stress(:, :), p(:)
    integer, intent(out), contiguous :: iterations(:)
    integer :: i, j

    do i = 1, size(p0), at_a_time
      j = min(i + at_a_time - 1, size(p0))
      call update_block(device, j - i + 1, strain(:, i:j), p0(i:j), stress(:, i:j), p(i:j), &
        iterations(i:j))
    end do
  end subroutine

  subroutine update_block(device, points, strain, p0, stress, p, iterations)
    type(c_ptr), intent(in) :: device
    integer, intent(in) :: points
    real(real64), intent(in) :: strain(6, points), p0(points)
    real(real64), intent(out) :: stress(6, points), p(points)
    integer, intent(out) :: iterations(points)
    ! The solve turns each residual into the step that the next iteration starts with.
    real(real64) :: unknowns(7, points), r(7, points), jacobian(7, 7, points)
    integer :: status(points), iteration, i
    logical :: active(points), is_done

    unknowns(:6, :) = strain
    unknowns(7, :) = 0
    r = 0
    status = 0
    iterations = -1
    active = .true.
    do iteration = 0, max_iterations
      do i = 1, points
        if (.not. active(i)) cycle
        unknowns(:, i) = unknowns(:, i) - r(:, i)
        call evaluate(strain(:, i), p0(i), unknowns(:6, i), unknowns(7, i), iteration == 0, &
          is_done, stress(:, i), r(:, i), jacobian(:, :, i))
        if (is_done) iterations(i) = iteration
      end do
      active = iterations < 0 .and. status == 0
      if (.not. any(active)) exit
      call lanesolve_gesv(device, jacobian, r, status, mask=active)
    end do
    p = p0 + unknowns(7, :)
  end subroutine

  ! Finds the residual at one point, and then either its stress, if it is done, or its Jacobian.
  pure subroutine evaluate(trial, p0, elastic, dp, is_first, is_done, stress, r, jacobian)
    real(real64), intent(in) :: trial(6), p0, elastic(6), dp
    logical, intent(in) :: is_first
    logical, intent(out) :: is_done
    real(real64), intent(out) :: stress(6), r(7), jacobian(7, 7)
    real(real64) :: trace, s(6), q, n(6), unsaturated, curvature
    integer :: j

    trace = sum(elastic(:3))
    s = two_mu * (elastic - trace / 3 * m)
    q = sqrt(1.5_real64 * dot_product(s, s))
    n = 1.5_real64 / q * s
    unsaturated = saturation * exp(-rate * (p0 + dp))
    r(:6) = elastic - trial + dp * n
    r(7) = (q - (initial_yield + saturation - unsaturated)) / two_mu

    is_done = (is_first .and. r(7) <= tolerance) .or. all(abs(r) <= tolerance)
    if (is_done) then
      stress = s + bulk * trace * m
      return
    end if
    curvature = two_mu * dp / q
    do j = 1, 6
      jacobian(:6, j) = identity(:, j) + curvature * (1.5_real64 * deviator(:, j) - n * n(j))
    end do
    jacobian(:6, 7) = n
    jacobian(7, :6) = n
    jacobian(7, 7) = -rate / two_mu * unsaturated
  end subroutine
end module
