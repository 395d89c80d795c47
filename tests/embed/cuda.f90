! Arrays in device memory, as OpenMP's use_device_addr gives them, on a simulated NVIDIA GPU. The
! driver is loaded by hand, so that no toolkit is needed.
program device_arrays
  use, intrinsic :: iso_c_binding
  use lanesolve
  implicit none

  interface
    type(c_ptr) function dlopen(name, mode) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: mode
    end function

    type(c_funptr) function dlsym(library, name) bind(c)
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*)
    end function
  end interface

  ! Every argument of the driver's calls below fits in one word.
  abstract interface
    integer(c_int) function driver_call(first, second, third, fourth) bind(c)
      import
      integer(c_intptr_t), value :: first, second, third, fourth
    end function
  end interface

  integer(c_intptr_t), parameter :: none = 0
  real(c_double), target :: matrices(8) = [1, 3, 2, 4, 1, 3, 2, 4], sides(4) = [3, 7, 3, 7]
  integer, target :: codes(2) = 9
  logical, target :: flags(2) = [.false., .true.]
  real(c_double), pointer :: a(:, :, :), b(:, :)
  integer, pointer :: status(:)
  logical, pointer :: active(:)
  integer(c_intptr_t), target :: context
  type(c_ptr) :: device
  integer :: stat

  call cuda("cuInit", none, none, none)
  call cuda("cuDevicePrimaryCtxRetain", word(c_loc(context)), none, none)
  call cuda("cuCtxSetCurrent", context, none, none)
  call c_f_pointer(uploaded(c_loc(matrices), 64), a, [2, 2, 2])
  call c_f_pointer(uploaded(c_loc(sides), 32), b, [2, 2])
  call c_f_pointer(uploaded(c_loc(codes), 8), status, [2])
  call c_f_pointer(uploaded(c_loc(flags), 8), active, [2])

  if (lanesolve_open("cuda:0"//c_null_char, device) /= LANESOLVE_OK) error stop "no device"
  call lanesolve_gesv(device, a, b, status, mask=active, stream=c_null_ptr)
  call cuda("cuMemcpyDtoHAsync_v2", word(c_loc(sides)), word(c_loc(b)), 32_c_intptr_t)
  call cuda("cuMemcpyDtoHAsync_v2", word(c_loc(codes)), word(c_loc(status)), 8_c_intptr_t)
  if (lanesolve_synchronize(device, c_null_ptr) /= LANESOLVE_OK) error stop "the stream failed"
  if (.not. all(abs(sides - [3, 7, 1, 1]) < 1d-14 .and. all(codes == [9, 0]))) error stop "gesv"

  call lanesolve_gesv(device, a, b, codes, stream=c_null_ptr, stat=stat)
  if (stat /= LANESOLVE_ERROR_ARGUMENT) error stop "a host array passed for device memory"
  call lanesolve_close(device)
  print "(a)", "all calls behaved"

contains

  type(c_ptr) function uploaded(host, bytes)
    type(c_ptr), intent(in) :: host
    integer, intent(in) :: bytes
    type(c_ptr), target :: memory

    call cuda("cuMemAlloc_v2", word(c_loc(memory)), int(bytes, c_intptr_t), none)
    call cuda("cuMemcpyHtoDAsync_v2", word(memory), word(host), int(bytes, c_intptr_t))
    call cuda("cuStreamSynchronize", none, none, none)
    uploaded = memory
  end function

  ! Where the call takes a stream, that is the null one.
  subroutine cuda(name, first, second, third)
    character(len=*), intent(in) :: name
    integer(c_intptr_t), intent(in) :: first, second, third
    procedure(driver_call), pointer :: entry

    call c_f_procpointer(dlsym(dlopen("libcuda.so.1"//c_null_char, 2), name//c_null_char), entry)
    if (entry(first, second, third, none) /= 0) error stop name
  end subroutine

  integer(c_intptr_t) function word(address)
    type(c_ptr), intent(in) :: address

    word = transfer(address, word)
  end function
end program
