! The masked batch of ../fortran, on the CPU, as the function that race.rs calls.
subroutine plasticity_update(count, strain, p0, stress, p, iterations) bind(c)
  use, intrinsic :: iso_c_binding
  use lanesolve
  use plasticity
  implicit none

  integer(c_int64_t), value :: count
  real(c_double), intent(in) :: strain(6, count), p0(count)
  real(c_double), intent(out) :: stress(6, count), p(count)
  integer(c_int32_t), intent(out) :: iterations(count)
  type(c_ptr) :: device

  if (lanesolve_open("host"//c_null_char, device) /= LANESOLVE_OK) error stop "no device"
  call update(device, 256, strain, p0, stress, p, iterations)
  call lanesolve_close(device)
end subroutine
