subroutine relax(a, n)
  integer :: n, i, j
  real(8) :: a(n, n)
  !$omp parallel do
  do j = 1, n
    do i = 2, n
      a(i, j) = a(i, j) + a(i - 1, j)
    end do
  end do
end subroutine

program main
end program
