module mesh
contains
    subroutine smooth(values)
        real(8), intent(inout) :: values(:)
        integer :: pass, i
        do pass = 1, 3000
            do i = 2, size(values)
                values(i) = sqrt(values(i - 1) + values(i))
            end do
        end do
    end subroutine
end module

program solver
    use mesh
    real(8) :: values(10000) = 1
    call smooth(values)
    print '(f6.3)', values(10000)
end program
