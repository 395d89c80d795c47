! The module's generic subroutines, on the device that the first argument names.
program generics
  use, intrinsic :: iso_c_binding, only: c_null_char, c_ptr
  use lanesolve
  implicit none

  ! Three times the rows (1, 2) and (3, 4), whose transpose would give other answers.
  double precision, parameter :: matrices(2, 2, 3) = spread(reshape([1, 3, 2, 4], [2, 2]), 3, 3)
  double precision, parameter :: sides(2, 3) = reshape([3, 7, 5, 11, 7, 15], [2, 3])
  double precision, parameter :: solutions(2, 3) = reshape([1, 1, 1, 2, 1, 3], [2, 3])
  double precision :: a(2, 2, 3), b(2, 3)
  integer :: status(3)
  character(len=20) :: selector
  type(c_ptr) :: device

  call get_command_argument(1, selector)
  call expect(lanesolve_open(trim(selector)//c_null_char, device) == LANESOLVE_OK, "open")
  call reset()
  if (command_argument_count() == 2) call lanesolve_gesv(device, a, b, status, trans="X")

  call solves()
  call factors()
  call numbers()
  call complex_numbers()
  call positive_definite()
  call bands()
  call spectra()
  call rectangles()
  call sections()
  call masks()
  call options()
  call errors()
  call lanesolve_close(device)
  print "(a)", "all calls behaved"

contains

  subroutine solves()
    real :: single(2, 3)
    double precision :: inverses(2, 2, 3)
    integer :: letter

    call reset()
    call lanesolve_gesv(device, a, b, status)
    call expect(same([b], [solutions]) .and. all(status == 0), "gesv")
    call expect(same([a], [matrices]), "gesv keeps a")

    single = real(sides)
    call lanesolve_gesv(device, real(a), single, status)
    call expect(all(abs(single - solutions) < 1e-5), "gesv in single precision")

    do letter = 1, 4
      call reset()
      call lanesolve_gesv(device, a, b, status, trans="TCtc"(letter:letter))
      call expect(same(b(:, 1), [4.5d0, -0.5d0]), "gesv with the transpose")
    end do

    inverses = spread(reshape([1, 0, 0, 1], [2, 2]), 3, 3)
    call lanesolve_gesv(device, a, inverses, status, trans="No transpose")
    call expect(same([inverses(:, :, 3)], [-2d0, 1.5d0, 1d0, -0.5d0]), "two right-hand sides")
    call lanesolve_geinv(device, a, status)
    call expect(same([a], [inverses]), "geinv")

    a(:, :, 2) = 1
    call lanesolve_gesv(device, a, b, status)
    call expect(all(status == [0, 2, 0]), "a singular system")
  end subroutine

  subroutine factors()
    integer :: pivots(2, 3)

    call reset()
    call lanesolve_getrf(device, a, pivots, status)
    call expect(same([a(:, :, 3)], [3d0, 1d0 / 3, 4d0, 2d0 / 3]) .and. all(pivots == 2), "getrf")
    call lanesolve_getrs(device, a, pivots, b, status)
    call expect(same([b], [solutions]), "getrs")
    b = sides
    call lanesolve_getrs(device, a, pivots, b, status, trans="T")
    call expect(same(b(:, 1), [4.5d0, -0.5d0]), "getrs with the transpose")
  end subroutine

  subroutine numbers()
    double precision :: number(3)

    call reset()
    call lanesolve_gedet(device, a, number, status)
    call expect(same(number, [-2d0, -2d0, -2d0]), "gedet")
    call lanesolve_gelogdet(device, a, b, status)
    call expect(same(b(:, 3), [-1d0, log(2d0)]), "gelogdet")
    call lanesolve_gecon(device, a, number, status)
    call expect(same(number, [1d0, 1d0, 1d0] / 21), "gecon")
  end subroutine

  ! With i A, the transpose and the conjugate transpose give opposite solutions.
  subroutine complex_numbers()
    complex, parameter :: i = (0, 1)
    complex(kind(1d0)) :: x(2, 3)
    complex :: single(2, 3)
    double precision :: rcond(3)

    single = cmplx(sides, kind=kind(i))
    call lanesolve_gesv(device, i * real(matrices), single, status)
    call expect(all(abs(single + i * solutions) < 1e-5), "complex gesv")
    x = sides
    call lanesolve_gesv(device, i * matrices, x, status, trans="T")
    call expect(all(abs(x(:, 1) + i * [4.5d0, -0.5d0]) < 1d-14), "complex gesv with T")
    x = sides
    call lanesolve_gesv(device, i * matrices, x, status, trans="C")
    call expect(all(abs(x(:, 1) - i * [4.5d0, -0.5d0]) < 1d-14), "complex gesv with C")
    call lanesolve_gecon(device, i * matrices, rcond, status)
    call expect(same(rcond, [1d0, 1d0, 1d0] / 21), "complex gecon")
  end subroutine

  ! A = L L^H, where L has the rows (2, 0) and (i, 1). Each call must read only one triangle.
  subroutine positive_definite()
    complex, parameter :: i = (0, 1)
    complex, parameter :: lower(2, 2, 1) = reshape([complex :: 4, 2 * i, 9, 2], [2, 2, 1])
    complex(kind(1d0)) :: h(2, 2, 1), x(2, 1)
    complex :: single(2, 2, 1)
    double precision :: logarithm(1)

    h = lower
    x(:, 1) = [4 - 2 * i, 2 + 2 * i]
    call lanesolve_posv(device, h, x, status(:1))
    call expect(all(abs(x - 1) < 1d-14), "posv")
    call lanesolve_pologdet(device, h, logarithm, status(:1))
    call expect(same(logarithm, [log(4d0)]), "pologdet")

    h(:, :, 1) = conjg(transpose(lower(:, :, 1)))
    call lanesolve_potrf(device, h, status(:1), upper=.true.)
    call expect(all(abs([h] - [complex :: 2, 0, -i, 1]) < 1d-14), "potrf")
    x(:, 1) = [2 + 2 * i, 4 - 2 * i]
    call lanesolve_potrs(device, h, x(2:1:-1, :), status(:1), upper=.true.)
    call expect(all(abs(x - 1) < 1d-14), "potrs")

    single = lower
    call lanesolve_poinv(device, single, status(:1))
    call expect(all(abs(2 * [single] - [complex :: 1, -i, i, 2]) < 1e-6), "poinv")
  end subroutine

  ! The matrices as bands, with a row for the fill. Every unused entry is 9.
  subroutine bands()
    double precision :: band(4, 2, 3), factors(4, 2, 3), dl(2, 3), d(2, 3), du(2, 3)
    character(len=200) :: cause
    integer :: pivots(2, 3), stat

    call reset()
    band = spread(reshape([9, 9, 1, 3, 9, 2, 4, 9], [4, 2]), 3, 3)
    call lanesolve_gbsv(device, 3, band(2:, :, :), b, status, stat=stat, errmsg=cause)
    call refused(stat, cause, "3 of 3 diagonals below")
    call lanesolve_gbsv(device, 1, band(2:, :, :), b, status)
    call expect(same([b], [solutions]), "gbsv")

    dl = band(4, 2:1:-1, :)
    d = band(3, :, :)
    du = band(2, 2:1:-1, :)
    call lanesolve_gtsv(device, dl(2:, :), d, du(:1, :), b, status, stat=stat, errmsg=cause)
    call expect(index(cause, "dl: it has n - 1 entries") > 0, "LAPACK's shorter diagonals")
    b = sides
    call lanesolve_gtsv(device, dl, d, du, b, status)
    call expect(same([b], [solutions]), "gtsv")

    call lanesolve_gttrf(device, dl, d, du, factors, pivots, status)
    call lanesolve_gbtrf(device, 1, band, pivots, status)
    call expect(same([band], [factors]) .and. all(pivots == 2), "gttrf and gbtrf")
    b = sides
    call lanesolve_gbtrs(device, 1, factors, pivots, b, status)
    call expect(same([b], [solutions]), "gbtrs")
  end subroutine

  subroutine spectra()
    complex, parameter :: i = (0, 1)
    ! The rows (0, 0), (0, -4) and (2, 0).
    double precision, parameter :: tall(3, 2, 1) = reshape([0, 0, 2, 0, -4, 0], [3, 2, 1])
    complex(kind(1d0)) :: h(2, 2, 1), vectors(2, 2, 1)
    double precision :: values(2, 1), u(3, 3, 1), vh(2, 2, 1), inverse(2, 3, 1), p(2, 2, 3), q(2, 2, 3)

    h = reshape([complex :: 9, 99, 12 * i, 16], [2, 2, 1])
    call lanesolve_heev(device, h, values, vectors, status(:1), upper=.true.)
    call expect(all(abs([vectors] - [complex :: 4, 3 * i, 3 * i, 4] / 5d0) < 1d-14), "heev")
    call lanesolve_heev(device, matrices(:, :, :1) - 1, values, status(:1))
    call expect(same([values], [-1d0, 4d0]), "heev without vectors")

    call lanesolve_gesvd(device, tall, u(:, :2, :), values, vh, status(:1))
    call expect(same([u(:, :2, 1), vh], [0, -1, 0, 0, 0, 1, 0, 1, 1, 0] * 1d0), "gesvd")
    call lanesolve_gesvd_full(device, tall, u, values, vh, status(:1))
    call expect(same(abs(u(:, 3, 1)), [1d0, 0d0, 0d0]), "gesvd_full")
    call lanesolve_gesvd(device, 2 * tall, values, status(:1))
    call expect(same([values], [8d0, 4d0]), "gesvd without vectors")
    call lanesolve_gepinv(device, tall, inverse, status(:1))
    call expect(same([inverse], [0, 0, 0, -1, 2, 0] / 4d0), "gepinv")
    call lanesolve_gepinv(device, tall, inverse, status(:1), tolerance=0.6d0)
    call expect(same([inverse], [0, 0, 0, -1, 0, 0] / 4d0), "gepinv with a tolerance")

    call lanesolve_gepolar(device, matrices, q, p, status)
    call expect(same([q(:, :, 3)], [-3, 5, 5, 3] / sqrt(34d0)), "gepolar")
    call lanesolve_gepolar(device, matrices, q, p, status, proper=.true.)
    call expect(same([q(:, :, 3)], [5, 1, -1, 5] / sqrt(26d0)), "a proper rotation")
  end subroutine

  ! A has the rows (0, 4), (2, 0) and (0, 0).
  subroutine rectangles()
    complex, parameter :: i = (0, 1)
    double precision, parameter :: tall(3, 2, 1) = reshape([0, 2, 0, 4, 0, 0], [3, 2, 1])
    double precision, parameter :: side(3, 1) = reshape([8, 2, 3], [3, 1])
    double precision :: q(3, 3, 1), r(3, 2, 1), x(2, 1), residual(1)
    complex :: several(2, 2, 1)
    real :: residuals(1, 2, 1)
    integer :: rank(1)

    call lanesolve_qr(device, tall, q(:, :2, :), r(:2, :, :), status(:1))
    call expect(same([matmul(q(:, :2, 1), r(:2, :, 1))], [tall]), "qr")
    r = 9
    call lanesolve_qr(device, tall, r(:2, :, :), status(:1))
    call expect(same([r], [-2d0, 0d0, 9d0, 0d0, -4d0, 9d0]), "qr without q")
    call lanesolve_qr_complete(device, tall, q, r, status(:1))
    call expect(same([q(:, 3, 1), r(3, :, 1)], [0d0, 0d0, 1d0, 0d0, 0d0]), "qr_complete")
    r = tall
    call lanesolve_geqrf(device, r, x, status(:1))
    call expect(same([r, x], [-2d0, 1d0, 0d0, 0d0, -4d0, 0d0, 1d0, 0d0]), "geqrf")

    call lanesolve_gelsd(device, tall, side, x, residual, rank, status(:1))
    call expect(same([x, residual], [1d0, 2d0, 9d0]) .and. rank(1) == 2, "gelsd")
    call lanesolve_gelsd(device, i * real(tall), spread(i * real(side), 2, 2), several, residuals, &
      rank, status(:1), tolerance=0.6d0)
    call expect(all(abs([several] - [0, 2, 0, 2]) < 1e-5) .and. rank(1) == 1, "complex gelsd")
    call expect(all(abs(residuals - 13) < 1e-4), "the residuals of a truncated solution")
  end subroutine

  subroutine sections()
    type :: cell
      integer :: number
      double precision :: determinant
    end type
    type(cell) :: cells(3)
    double precision :: augmented(0:4, 3, 6), before(0:4, 3, 6)

    ! [A | b] with a leading dimension, for every second system, backwards.
    augmented = 9
    augmented(1:2, 1:2, 6:1:-2) = matrices
    augmented(1:2, 3, 6:1:-2) = sides
    before = augmented
    call lanesolve_gesv(device, augmented(1:2, 1:2, 6:1:-2), augmented(1:2, 3, 6:1:-2), status)
    before(1:2, 3, 6:1:-2) = solutions
    call expect(same([augmented], [before]), "sections")

    call reset()
    call lanesolve_gesv(device, a(2:1:-1, :, 2:2), b(2:1:-1, 2:2), status(2:2))
    call expect(same([b], [sides(:, 1), 2d0, 1d0, sides(:, 3)]), "one system, upside down")
    call lanesolve_gesv(device, a(:, :, 1:0), b(:, 1:0), status(1:0))
    call expect(all(status == [9, 0, 9]), "no system")

    cells = cell(9, 9)
    call lanesolve_gedet(device, a, cells%determinant, status)
    call expect(same(cells%determinant, [-2d0, -2d0, -2d0]) .and. all(cells%number == 9), "members")
  end subroutine

  subroutine masks()
    call reset()
    a(:, :, 2) = 0
    call lanesolve_gesv(device, a, b, status, mask=sides(1, :) < 4 .or. sides(1, :) > 6)
    call expect(same([b], [solutions(:, 1), sides(:, 2), solutions(:, 3)]), "a mask")
    call expect(all(status == [0, 9, 0]), "the status of an inactive system")
  end subroutine

  ! A system that is singular but for rounding, and one with rows in very different units.
  subroutine options()
    a(:, :, :2) = reshape([1d0, 3d0, 3d0, 9d0, 2d0, 1d0, 2d20, 1d0], [2, 2, 2])
    b(:, 2) = [2d20, 2d0]
    call lanesolve_gesv(device, a, b, status, check_pivots=.true., equilibrate=.false.)
    call expect(status(1) == 3 .and. same(b(:, 2), [0d0, 1d0]), "check_pivots")
    b(:, 2) = [2d20, 2d0]
    call lanesolve_gesv(device, a, b, status, equilibrate=.true.)
    call expect(same(b(:, 2), [1d0, 1d0]), "equilibrate")
  end subroutine

  subroutine errors()
    character(len=200) :: cause
    integer :: stat

    call reset()
    call lanesolve_gesv(device, a, b(:, :2), status, stat=stat, errmsg=cause)
    call refused(stat, cause, "b has the shape")
    call lanesolve_gesv(device, a(:, :1, :), b, status, stat=stat, errmsg=cause)
    call refused(stat, cause, "a has the shape")
    call lanesolve_gesv(device, a, b, status, mask=[.true.], stat=stat, errmsg=cause)
    call refused(stat, cause, "the mask")
    call lanesolve_gesv(device, a, b, status(3:1:-1), stat=stat, errmsg=cause)
    call refused(stat, cause, "contiguous")
    call lanesolve_gesv(device, a, b, status, trans="X", stat=stat, errmsg=cause)
    call refused(stat, cause, "trans is X")

    cause = "untouched"
    call lanesolve_gesv(device, a, b, status, stat=stat, errmsg=cause)
    call expect(stat == LANESOLVE_OK .and. cause == "untouched", "stat")
  end subroutine

  subroutine refused(stat, cause, words)
    integer, intent(in) :: stat
    character(len=*), intent(in) :: cause, words

    call expect(stat == LANESOLVE_ERROR_ARGUMENT .and. index(cause, words) > 0, cause)
    call expect(same([b], [sides]) .and. all(status == 9), "a refused call wrote something")
  end subroutine

  subroutine reset()
    a = matrices
    b = sides
    status = 9
  end subroutine

  logical function same(found, wanted)
    double precision, intent(in) :: found(:), wanted(:)

    same = all(abs(found - wanted) < 1d-14)
  end function

  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(len=*), intent(in) :: what

    if (.not. condition) error stop what
  end subroutine
end program
