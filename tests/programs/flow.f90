! Fortran's jump tables. It is compiled and read, and never run.
subroutine choose(key, count, x)
  integer :: key, count, i
  real :: x(count)
  do i = 1, count
    select case (key)
    case (1)
      x(i) = sin(x(i))
    case (2)
      x(i) = x(i) * 3
    case (3, 7)
      print *, x(i)
    case (4)
      x(i) = exp(x(i))
    case (5)
      stop 3
    case (6)
      x(i) = i
    end select
  end do
end subroutine

program flow
  real :: x(4) = 1
  call choose(command_argument_count(), 4, x)
end program
