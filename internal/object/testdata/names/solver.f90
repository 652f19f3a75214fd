module solver
contains
  subroutine step(x)
    real :: x(:)
    integer :: k
    !$omp parallel do
    do k = 1, size(x)
      x(k) = twice(x(k))
    end do
  end subroutine

  real function twice(x)
    twice = 2 * x + sqrt(x)
  end function
end module

subroutine Outside(x)
  real :: x
  print *, x
end subroutine

program Weather
  use solver
  real :: x(1000)
  call random_number(x)
  call step(x)
  call outside(x(7))
  !$omp parallel
  print *, x(9)
  !$omp end parallel
end program
