subroutine both(marks, last, k)
  integer :: marks(32)
  k = 1
  do while (k <= last .and. &
            marks(k) > 0)
    k = k + 1
  end do
end subroutine

subroutine broken(marks, last, k)
  integer :: marks(32)
  do k = 1, last
    if (marks(k) <= 0) exit
  end do
end subroutine

program main
  integer :: marks(32) = 0
  marks(1:7) = 1
  call both(marks, 20, j)
  call broken(marks, 20, k)
  print *, j, k
end program
