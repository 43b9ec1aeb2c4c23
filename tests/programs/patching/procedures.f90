! What gfortran adds to C's ways: hidden arguments, ENTRY, alternate returns and the static chain.
module procedures
    implicit none
contains
    real(8) function scaled(x, factor)
        real(8), value :: x
        real(8), optional :: factor
        scaled = x / 3
        if (present(factor)) scaled = scaled * factor
    end function

    real(10) function extended(x)
        real(10), intent(in) :: x
        extended = x / 7
    end function

    real(16) function quadruple(x)
        real(16), intent(in) :: x
        quadruple = x / 9
    end function

    complex(8) function rotated(z)
        complex(8), intent(in) :: z
        rotated = z * (0.6d0, 0.8d0)
    end function

    function doubled(text)
        character(*), intent(in) :: text
        character(2 * len(text)) :: doubled
        doubled = text // text
    end function

    subroutine smooth(values)
        real(8), intent(inout) :: values(:)
        real(8) :: copy(size(values))
        copy = cshift(values, 1)
        values = sqrt(values + copy)
    end subroutine

    recursive subroutine hanoi(disks, moves)
        integer, intent(in) :: disks
        integer, intent(inout) :: moves
        if (disks == 0) return
        call hanoi(disks - 1, moves)
        call hanoi(disks - 1, moves)
        moves = moves + 1
    end subroutine

    subroutine selects(which, value)
        integer, intent(in) :: which
        integer, intent(inout) :: value
        select case (which)
        case (1); value = value + 3
        case (2); value = value * 5
        case (3); value = ieor(value, 77)
        case (4); value = value / 2
        case (5); value = -value
        case (6); value = value - 11
        end select
    end subroutine

    subroutine returns_elsewhere(which, *)
        integer, intent(in) :: which
        if (mod(which, 2) == 0) return 1
    end subroutine

    subroutine applies(action)
        interface
            subroutine action()
            end subroutine
        end interface
        call action()
        print '(a)', 'applied'
    end subroutine

    subroutine hosts(value)
        integer, intent(inout) :: value
        call applies(contained)
        value = value + 1
    contains
        subroutine contained()
            value = value * 2
        end subroutine
    end subroutine
end module

subroutine first_entry(value)
    integer :: value
    value = value + 100
    entry second_entry(value)
    value = value + 1
end subroutine

program main
    use procedures
    implicit none
    real(8) :: x = 1, values(100) = 2
    real(10) :: y = 1
    real(16) :: q = 1
    complex(8) :: z = (1, 0)
    integer :: i, value = 1, moves = 0

    do i = 1, 5000
        x = x + scaled(x) / i - scaled(x, 0.5d0) / i
        y = extended(y) + i
        q = quadruple(q) + i
        z = rotated(z)
    end do
    do i = 0, 7
        call smooth(values)
        call selects(i, value)
        call returns_elsewhere(i, *10)
        call first_entry(value)
10      call second_entry(value)
    end do
    call hanoi(8, moves)
    call hosts(value)
    print '(4z17, z33, es30.21)', x, z, values(1), q, y
    print *, value, moves, doubled('ab')
end program
