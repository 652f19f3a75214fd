subroutine choose(ops, n, total)
  integer :: n, ops(n), i
  real(8) :: total
  do i = 1, n
    select case (ops(i))
    case (1); total = total + 1
    case (2); total = total * 3
    case (3); total = sin(total)
    case (4); total = total / 7
    case (5); total = -total
    case (6); stop 1
    end select
  end do
end subroutine

program main
end program
