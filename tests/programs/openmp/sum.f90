program total
  use omp_lib
  implicit none
  integer(omp_lock_kind) :: held
  integer :: i, round, s
  s = 0
  call omp_init_lock(held)
  do round = 1, 4
    !$omp parallel num_threads(2)
    !$omp do
    do i = 1, 100
      call omp_set_lock(held)
      s = s + i
      call omp_unset_lock(held)
    end do
    !$omp end do
    !$omp atomic
    s = s + 1
    !$omp end parallel
  end do
  print *, s
end program
