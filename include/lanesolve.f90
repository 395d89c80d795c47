! The Fortran interface of lanesolve. lanesolve.h documents each call.
!
! Compile this file with your program, since a .mod file suits only the compiler that made it.
! Fortran's a(n, n, batch) is lanesolve_column_major(c_loc(a), ...). lanesolve_solve_f64 and
! lanesolve_solve_f32 are row-major, so they read a(j, i, s) as entry (i, j). A selector ends with
! c_null_char, and a summary's first_failure counts from 0. Options are made with
! options = lanesolve_options(size=c_sizeof(options), check_pivots=1).
!
! Generated from src/capi by `cargo xtask headers`. Do not edit.
module lanesolve
  use, intrinsic :: iso_c_binding, only: c_associated, c_char, c_double, c_f_pointer, c_float, &
    c_int, c_int32_t, c_null_ptr, c_ptr, c_ptrdiff_t, c_size_t
  implicit none
  private :: c_associated, c_char, c_double, c_f_pointer, c_float
  private :: c_int, c_int32_t, c_null_ptr, c_ptr, c_ptrdiff_t, c_size_t

  integer(c_int), parameter :: LANESOLVE_OK = 0
  integer(c_int), parameter :: LANESOLVE_ERROR_ARGUMENT = 1
  integer(c_int), parameter :: LANESOLVE_ERROR_UNAVAILABLE = 2
  integer(c_int), parameter :: LANESOLVE_ERROR_MEMORY = 3
  integer(c_int), parameter :: LANESOLVE_ERROR_DEVICE = 4
  integer(c_int), parameter :: LANESOLVE_ERROR_INTERNAL = 5

  integer(c_int32_t), parameter :: LANESOLVE_F32 = 1
  integer(c_int32_t), parameter :: LANESOLVE_F64 = 2
  integer(c_int32_t), parameter :: LANESOLVE_I32 = 3
  integer(c_int32_t), parameter :: LANESOLVE_C32 = 4
  integer(c_int32_t), parameter :: LANESOLVE_C64 = 5

  integer(c_int32_t), parameter :: LANESOLVE_HOST_MEMORY = 0
  integer(c_int32_t), parameter :: LANESOLVE_DEVICE_MEMORY = 1

  type, bind(c) :: lanesolve_view
    type(c_ptr) :: data
    integer(c_int32_t) :: type, memory
    integer(c_size_t) :: systems, rows, columns
    integer(c_ptrdiff_t) :: system_stride, row_stride, column_stride
    integer(c_size_t) :: tile_width
    integer(c_ptrdiff_t) :: tile_stride
  end type

  type, bind(c) :: lanesolve_options
    integer(c_size_t) :: size
    integer(c_int32_t) :: check_pivots = 0, equilibrate = 0
    type(c_ptr) :: mask = c_null_ptr
    integer(c_int32_t) :: upper = 0
  end type

  integer(c_int), parameter :: LANESOLVE_PLAIN = 0
  integer(c_int), parameter :: LANESOLVE_TRANSPOSED = 1

  integer(c_int), parameter :: LANESOLVE_OP_SOLVE = 1
  integer(c_int), parameter :: LANESOLVE_OP_SOLVE_TRANSPOSED = 2
  integer(c_int), parameter :: LANESOLVE_OP_FACTOR = 3
  integer(c_int), parameter :: LANESOLVE_OP_SUBSTITUTE = 4
  integer(c_int), parameter :: LANESOLVE_OP_SUBSTITUTE_TRANSPOSED = 5
  integer(c_int), parameter :: LANESOLVE_OP_INVERSE = 6
  integer(c_int), parameter :: LANESOLVE_OP_DETERMINANT = 7
  integer(c_int), parameter :: LANESOLVE_OP_LOG_DETERMINANT = 8
  integer(c_int), parameter :: LANESOLVE_OP_RCOND = 9
  integer(c_int), parameter :: LANESOLVE_OP_SOLVE_ADJOINT = 10
  integer(c_int), parameter :: LANESOLVE_OP_SUBSTITUTE_ADJOINT = 11
  integer(c_int), parameter :: LANESOLVE_OP_CHOLESKY = 20
  integer(c_int), parameter :: LANESOLVE_OP_CHOLESKY_SOLVE = 21
  integer(c_int), parameter :: LANESOLVE_OP_CHOLESKY_SUBSTITUTE = 22
  integer(c_int), parameter :: LANESOLVE_OP_CHOLESKY_INVERSE = 23
  integer(c_int), parameter :: LANESOLVE_OP_CHOLESKY_LOG_DETERMINANT = 24

  type, bind(c) :: lanesolve_summary
    integer(c_size_t) :: failed
    integer(c_ptrdiff_t) :: first_failure
    real(c_double) :: backward_error
  end type

  interface
    type(c_ptr) function lanesolve_last_error() bind(c)
      import
    end function

    type(c_ptr) function lanesolve_version() bind(c)
      import
    end function

    integer(c_int) function lanesolve_open(selector, device) bind(c)
      import
      character(kind=c_char), intent(in), optional :: selector(*)
      type(c_ptr), intent(out) :: device
    end function

    integer(c_int) function lanesolve_set_threads(device, threads) bind(c)
      import
      type(c_ptr), value :: device
      integer(c_size_t), value :: threads
    end function

    type(c_ptr) function lanesolve_describe(device) bind(c)
      import
      type(c_ptr), value :: device
    end function

    type(c_ptr) function lanesolve_warning(device, index) bind(c)
      import
      type(c_ptr), value :: device
      integer(c_size_t), value :: index
    end function

    integer(c_int) function lanesolve_synchronize(device, stream) bind(c)
      import
      type(c_ptr), value :: device, stream
    end function

    subroutine lanesolve_close(device) bind(c)
      import
      type(c_ptr), value :: device
    end subroutine

    integer(c_int) function lanesolve_solve_f64(device, n, nrhs, batch, a, b, x, status) bind(c)
      import
      type(c_ptr), value :: device
      integer(c_size_t), value :: n, nrhs, batch
      real(c_double), intent(in) :: a(*), b(*)
      real(c_double), intent(out) :: x(*)
      integer(c_int32_t), intent(out) :: status(*)
    end function

    integer(c_int) function lanesolve_solve_f32(device, n, nrhs, batch, a, b, x, status) bind(c)
      import
      type(c_ptr), value :: device
      integer(c_size_t), value :: n, nrhs, batch
      real(c_float), intent(in) :: a(*), b(*)
      real(c_float), intent(out) :: x(*)
      integer(c_int32_t), intent(out) :: status(*)
    end function

    type(lanesolve_view) function lanesolve_row_major(data, type, systems, rows, columns) bind(c)
      import
      type(c_ptr), value :: data
      integer(c_int32_t), value :: type
      integer(c_size_t), value :: systems, rows, columns
    end function

    type(lanesolve_view) function lanesolve_column_major(data, type, systems, rows, &
        columns) bind(c)
      import
      type(c_ptr), value :: data
      integer(c_int32_t), value :: type
      integer(c_size_t), value :: systems, rows, columns
    end function

    integer(c_int) function lanesolve_solve(device, form, a, b, x, status, stream) bind(c)
      import
      type(c_ptr), value :: device
      integer(c_int), value :: form
      type(lanesolve_view), intent(in) :: a, b, x, status
      type(c_ptr), value :: stream
    end function

    integer(c_int) function lanesolve_factor(device, a, lu, pivots, status, stream) bind(c)
      import
      type(c_ptr), value :: device
      type(lanesolve_view), intent(in) :: a, lu, pivots, status
      type(c_ptr), value :: stream
    end function

    integer(c_int) function lanesolve_substitute(device, form, lu, pivots, b, x, status, &
        stream) bind(c)
      import
      type(c_ptr), value :: device
      integer(c_int), value :: form
      type(lanesolve_view), intent(in) :: lu, pivots, b, x, status
      type(c_ptr), value :: stream
    end function

    integer(c_int) function lanesolve_inverse(device, a, inverse, status, stream) bind(c)
      import
      type(c_ptr), value :: device
      type(lanesolve_view), intent(in) :: a, inverse, status
      type(c_ptr), value :: stream
    end function

    integer(c_int) function lanesolve_determinant(device, a, determinant, status, stream) bind(c)
      import
      type(c_ptr), value :: device
      type(lanesolve_view), intent(in) :: a, determinant, status
      type(c_ptr), value :: stream
    end function

    integer(c_int) function lanesolve_log_determinant(device, a, sign_and_log, status, &
        stream) bind(c)
      import
      type(c_ptr), value :: device
      type(lanesolve_view), intent(in) :: a, sign_and_log, status
      type(c_ptr), value :: stream
    end function

    integer(c_int) function lanesolve_rcond(device, a, rcond, status, stream) bind(c)
      import
      type(c_ptr), value :: device
      type(lanesolve_view), intent(in) :: a, rcond, status
      type(c_ptr), value :: stream
    end function

    integer(c_int) function lanesolve_run(device, operation, views, count, options, &
        stream) bind(c)
      import
      type(c_ptr), value :: device
      integer(c_int), value :: operation
      type(lanesolve_view), intent(in) :: views(*)
      integer(c_size_t), value :: count
      type(lanesolve_options), intent(in), optional :: options
      type(c_ptr), value :: stream
    end function

    integer(c_int) function lanesolve_factor_layouts(device, a, lu, pivots, room) bind(c)
      import
      type(c_ptr), value :: device
      type(lanesolve_view), intent(in) :: a
      type(lanesolve_view), intent(out) :: lu, pivots
      integer(c_size_t), intent(out) :: room
    end function

    integer(c_int) function lanesolve_prepare(device, operation, type, n, nrhs, batch, options, &
        stream) bind(c)
      import
      type(c_ptr), value :: device
      integer(c_int), value :: operation
      integer(c_int32_t), value :: type
      integer(c_size_t), value :: n, nrhs, batch
      type(lanesolve_options), intent(in), optional :: options
      type(c_ptr), value :: stream
    end function

    integer(c_int) function lanesolve_summarize(device, status, summary, stream) bind(c)
      import
      type(c_ptr), value :: device
      type(lanesolve_view), intent(in) :: status
      type(lanesolve_summary), intent(out) :: summary
      type(c_ptr), value :: stream
    end function

    integer(c_int) function lanesolve_verify(device, form, a, b, x, status, summary, &
        stream) bind(c)
      import
      type(c_ptr), value :: device
      integer(c_int), value :: form
      type(lanesolve_view), intent(in) :: a, b, x, status
      type(lanesolve_summary), intent(out) :: summary
      type(c_ptr), value :: stream
    end function
  end interface

contains

  ! A copy of the text that a call such as lanesolve_last_error returned; empty for null.
  function lanesolve_text(string) result(text)
    type(c_ptr), intent(in) :: string
    character(len=:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    interface
      integer(c_size_t) function strlen(string) bind(c)
        import
        type(c_ptr), value :: string
      end function
    end interface

    text = ""
    if (.not. c_associated(string)) return
    call c_f_pointer(string, letters, [strlen(string)])
    text = transfer(letters, repeat(" ", size(letters)))
  end function
end module
