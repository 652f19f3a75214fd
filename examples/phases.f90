! A program that names its phases, and keeps its start-up out of the profile:
!
!     gfortran -O2 -g phases.f90 -o phases $(pkg-config --cflags --libs pat)
!     pat-run -r ./phases
program phases
  use pat_api
  implicit none
  integer, parameter :: side = 500, steps = 4000
  real(8), allocatable :: cells(:, :), next(:, :)
  real(8) :: change
  integer :: step

  call PAT_record(PAT_STATE_OFF)
  allocate(cells(side, side))
  call random_number(cells)
  next = cells
  call PAT_record(PAT_STATE_ON)

  do step = 1, steps
    call PAT_region_begin(1, 'relax')
    next(2:side-1, 2:side-1) = (cells(:side-2, 2:side-1) + cells(3:, 2:side-1) &
                              + cells(2:side-1, :side-2) + cells(2:side-1, 3:)) / 4
    call PAT_region_end(1)

    call PAT_region_begin(2, 'compare')
    change = maxval(abs(next - cells))
    cells = next
    call PAT_region_end(2)
  end do
  print '(a, i0, a, es9.2)', 'After ', steps, ' steps the largest change is ', change
end program phases
