! Loops of each kind, named as in planted.c. Build it with -cpp -fno-inline.
#ifndef SHRINK
#define SHRINK 1
#endif
module kernels
  implicit none
  real(8) :: total = 0
contains
  subroutine bandwidth_triad(a, b, c)
    real(8), contiguous :: a(:), b(:), c(:)
    a = b + 3*c
  end

  subroutine fixed_bandwidth_triad(a, b, c)
    real(8), contiguous :: a(:), b(:), c(:)
    a = b + 2*c
  end

  subroutine latency_chase(next, n)
    integer :: next(:), n, i, at
    integer, save :: start = 1
    at = start
    do i = 1, n
      at = next(at)
    end do
    start = at
  end

  subroutine fixed_latency_chase(next)
    integer :: next(:)
    total = total + sum(iand(next, 1))
  end

  subroutine stride_rows(n, a, b)
    integer :: n, i, j
    real(8) :: a(n, n), b(n, n)
    do i = 1, n
      do j = 1, n
        a(i, j) = a(i, j) + 2*b(i, j)
      end do
      call nothing
    end do
  end

  subroutine fixed_stride_rows(n, a, b)
    integer :: n
    real(8) :: a(n, n), b(n, n)
    a = a + 2*b
  end

  subroutine scalar_polynomial(n, a, b)
    integer :: n, i
    real(8) :: a(n), b(n)
    !GCC$ novector
    do i = 1, n
      a(i) = ((b(i)*0.3d0 + 0.2d0)*b(i) + 0.7d0)*b(i) + 0.1d0
    end do
  end

  subroutine fixed_scalar_polynomial(n, a, b)
    integer :: n, i
    real(8) :: a(n), b(n)
    !$omp simd
    do i = 1, n
      a(i) = ((b(i)*0.3d0 + 0.2d0)*b(i) + 0.7d0)*b(i) + 0.1d0
    end do
  end

  subroutine divide_scale(a, b, by)
    real(8) :: a(:), b(:), by
    a = b/by
  end

  subroutine fixed_divide_scale(a, b, by)
    real(8) :: a(:), b(:), by
    a = b*(1/by)
  end

  subroutine dependency_sweep(n, a, b)
    integer :: n, i
    real(8) :: a(n), b(n)
    do i = 2, n
      a(i) = b(i) - 0.5d0*a(i - 1)
    end do
  end

  subroutine fixed_dependency_sweep(n, a, b)
    integer :: n, i
    real(8) :: a(n), b(n)
    do i = 2, n
      a(i) = b(i) - 0.5d0*b(i - 1)
    end do
  end

  subroutine branches_packing(n, a, b)
    integer :: n, i, kept
    real(8) :: a(n), b(n)
    kept = 0
    do i = 1, n
      if (b(i) > 0.5d0) then
        kept = kept + 1
        a(kept) = b(i)
      end if
    end do
  end

  subroutine fixed_branches_packing(n, a, b)
    integer :: n, i, kept
    real(8) :: a(n), b(n)
    kept = 0
    do i = 1, n
      a(kept + 1) = b(i)
      kept = kept + int(2*b(i))
    end do
  end

  subroutine calls_power(a, b)
    real(8) :: a(:), b(:)
    a = b**1.5d0
  end

  subroutine fixed_calls_power(a, b)
    real(8) :: a(:), b(:)
    a = b*sqrt(b)
  end

  subroutine nothing
    integer, volatile :: unused
    unused = 0
  end
end

program planted
  use kernels
  implicit none
  integer, volatile :: small = 1024, medium = 2**17, large = 12*2**20/SHRINK**2, side = 3000/SHRINK, nodes = 2**25/SHRINK**2
  real(8), allocatable :: a(:), b(:), c(:), x(:), y(:), z(:)
  integer, allocatable :: next(:)
  real(8) :: start, now, seconds = 0.3d0
  character(20) :: argument
  integer :: kernel, i

  call get_command_argument(1, argument)
  if (argument /= '') read (argument, *) seconds
  allocate (a(large), b(large), c(large), x(small), y(small), z(small), next(nodes))
  call random_number(b); call random_number(y); call random_number(z)
  a = 1; c = 2
  do i = 1, nodes
    next(i) = int(iand(i*1664525_8 + 1013904223_8, nodes - 1_8)) + 1
  end do
  do kernel = 1, 16
    call cpu_time(start)
    now = start
    do while (now < start + seconds)
      select case (kernel)
      case (1); call bandwidth_triad(a, b, c)
      case (2); call latency_chase(next, medium)
      case (3); call fixed_latency_chase(next)
      case (4); call stride_rows(side, a, b)
      case (5); call fixed_stride_rows(side, a, b)
      case (6); call branches_packing(medium, a, b)
      case (7); call fixed_branches_packing(medium, a, b)
      end select
      do i = 1, merge(1000, 0, kernel >= 8)
        select case (kernel)
        case (8); call fixed_bandwidth_triad(x, y, z)
        case (9); call scalar_polynomial(small, x, y)
        case (10); call fixed_scalar_polynomial(small, x, y)
        case (11); call divide_scale(x, y, start)
        case (12); call fixed_divide_scale(x, y, start)
        case (13); call dependency_sweep(small, x, y)
        case (14); call fixed_dependency_sweep(small, x, y)
        case (15); call calls_power(x, y)
        case (16); call fixed_calls_power(x, y)
        end select
      end do
      call cpu_time(now)
    end do
  end do
  if (total + x(1) + a(1) == 0.5d0) stop 1
end
