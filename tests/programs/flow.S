/* What only hand-written code does. It is assembled into a library and read, and never run. */
.macro function name
    .p2align 4
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
function plain
    endbr64
plain_load:
    mov variable(%rip), %eax
plain_syscall:
    syscall
    ret
plain_padding:
end plain

function loops_to_start
    dec %edi
loops_to_start_branch:
    jnz loops_to_start
    ret
end loops_to_start

function is_jumped_into
    inc %edi
side_door:
    mov %edi, %eax
    ret
end is_jumped_into

function jumps_into_other
    jmp side_door
end jumps_into_other

function falls_through
    inc %edi
end falls_through

function outer
    inc %edi
    .type inner, @function
inner:
    mov %edi, %eax
    ret
    .size inner, . - inner
end outer

function holds_bad_bytes
    jmp 1f
    .byte 0x06, 0x07
1:  jmp from_bad_bytes
end holds_bad_bytes

function is_reached_from_bad_bytes
    inc %edi
from_bad_bytes:
    ret
end is_reached_from_bad_bytes

function reads_own_bytes
    mov 1f(%rip), %eax
    ret
1:  .byte 0x90, 0x90, 0x90, 0xc3
end reads_own_bytes

function points_to_own_bytes
    lea looks_like_padding(%rip), %rax
    ret
looks_like_padding:
    .byte 0x90
looks_like_return:
    .byte 0xc3
end points_to_own_bytes

function skips_prefix
    test %esi, %esi
    jz 1f
    lock
1:  incl (%rdi)
    ret
end skips_prefix

function finds_own_address
    call 1f
1:  pop %rax
    ret
end finds_own_address

function retpoline
    call 2f
1:  pause
    jmp 1b
2:  mov %rax, (%rsp)
    ret
end retpoline

function calls_by_retpoline
    mov %rdi, %rax
    jmp retpoline
end calls_by_retpoline

function goes_to_label_by_retpoline
    lea 1f(%rip), %rax
    jmp retpoline
1:  ret
end goes_to_label_by_retpoline

function computes_label
    lea 1f(%rip), %rax
    lea (%rax,%rdi,2), %rax
    jmp *%rax
1:  inc %esi
    inc %esi
    ret
end computes_label

function has_table_of_bytes
    lea variable(%rip), %rdx
    movzbl (%rdx,%rdi), %eax
    add %rdx, %rax
    jmp *%rax
end has_table_of_bytes

function table_leads_to_start
    lea start_table(%rip), %rdx
    movslq (%rdx,%rdi,4), %rax
    add %rdx, %rax
    dec %edi
    jmp *%rax
.Lleave:
    ret
end table_leads_to_start

function label_is_start
    lea start_labels(%rip), %rdx
    dec %edi
    jmp *(%rdx,%rdi,8)
.Ldone:
    ret
end label_is_start

function takes_flags
    adc $0, %rdi
    ret
end takes_flags

function hands_flags
    add %rsi, %rdi
    jmp takes_flags
end hands_flags

function takes_red_zone
    mov -8(%rsp), %rax
    ret
end takes_red_zone

function hands_red_zone
    mov %rdi, -8(%rsp)
    jmp takes_red_zone
end hands_red_zone

function returns_flags
    stc
    ret
end returns_flags

function spares_red_zone
    ret
end spares_red_zone

function keeps_red_zone
    mov %rdi, -32(%rsp)
    call spares_red_zone
    ret
end keeps_red_zone

function uses_returned_flags
    call returns_flags
    setc %al
    ret
end uses_returned_flags

function pushes_and_returns
    push %rdi
    ret
end pushes_and_returns

function jumps_with_frame
    push %rbx
    .cfi_adjust_cfa_offset 8
    jmp plain
end jumps_with_frame

function splits_stack
    cmp %fs:0x70, %rsp
    jae 1f
    mov $8, %r10d
    mov $0, %r11d
    call more_stack
    ret
1:  ret
end splits_stack

function more_stack
    ret
end more_stack

function returns_from_signal
    mov $15, %rax
    syscall
end returns_from_signal

function is_relocated
relocated:
    movabs $variable, %rax
    ret
end is_relocated

    .section .rodata
start_table:
    .long .Lleave - start_table, table_leads_to_start - start_table

    .data
    .p2align 3
start_labels:
    .quad label_is_start, .Ldone
variable:
    .long 0

    .section .note.GNU-stack, "", @progbits
