# Functions that are hard to patch, each `long f(long)`. Nothing lies between them unless it says so.
.macro function name
    .globl \name
    .protected \name
    .type \name, @function
\name:
    .cfi_startproc
.endm
.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm
.macro save register
    push %\register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset \register, 0
.endm
# As compilers do, it leaves the rule that names the register's slot.
.macro load register
    pop %\register
    .cfi_adjust_cfa_offset -8
.endm
# Code that has no room for an island.
.macro wall name
function \name
    .rept 30
    add $0x12345678, %eax
    .endr
    ret
end \name
.endm

    .text
    .balign 64
function add_one
    lea 1(%rdi), %rax
    ret
end add_one

function shorter_than_a_jump
    mov %edi, %eax
    ret
end shorter_than_a_jump
    .balign 16

function loop_at_entry
1:  dec %rdi
    jg 1b
    mov %rdi, %rax
    ret
end loop_at_entry

function loop_at_endbr
1:  endbr64
2:  sub $1, %rdi
    test $1, %dil
    jnz 2b
    test %rdi, %rdi
    jg 1b
    mov %rdi, %rax
    ret
end loop_at_endbr

function far_loop_at_entry
1:  dec %rdi
    .rept 40
    lea 1(%rdi), %rax
    .endr
    jg 1b
    ret
end far_loop_at_entry

function lone_return
    mov $7, %eax
    test %rdi, %rdi
    jz 1f
    .rept 20
    add $3, %rax
    .endr
    cmp $2, %rdi
    je 1f
    add %rdi, %rax
1:  ret
end lone_return

function several_exits
    xor %eax, %eax
    test %edi, %edi
    jnz 1f
    ret
1:  inc %eax
    cmp %eax, %edi
    jne 2f
    ret
2:  inc %eax
    ret
end several_exits

function counted_branches
    mov %edi, %ecx
    xor %eax, %eax
    jrcxz 2f
1:  add %ecx, %eax
    loop 1b
2:  ret
end counted_branches

function relative_operands
    cmpq $40, forty(%rip)
    sete %al
    movzbl %al, %eax
    add forty(%rip), %rax
    ret
end relative_operands

function conditional_tail_call
    test $1, %dil
    jnz add_one
    mov $5, %eax
    ret
end conditional_tail_call

function indirect_tail_call
    jmp *pointer(%rip)
end indirect_tail_call

function with_cold_part
    save rbx
    mov %rdi, %rbx
    test $1, %dil
    jnz with_cold_part.cold
    lea 2(%rbx), %rax
    load rbx
    ret
end with_cold_part

# It stays, with the flags and the red zone in use, or leaves.
function either_jump
    mov %rdi, -8(%rsp)
    lea 1f(%rip), %rax
    test $1, %dil
    cmovnz pointer(%rip), %rax
    mov $9, %ecx
    cmp $2, %rdi
    jmp *%rax
1:  sete %al
    movzbl %al, %eax
    add -8(%rsp), %rax
    add %rcx, %rax
    ret
end either_jump

function live_flags_and_red_zone
    mov %rdi, -128(%rsp)
    movabs $0x7ffffffffffffffe, %rax
    mov $3, %ecx
    add %rdi, %rax
1:  seto %dl
    movzbl %dl, %edx
    lea (%rax, %rdx, 8), %rax
    adc $-1, %rax
    dec %ecx
    jnz 1b
    adc -128(%rsp), %rax
    ret
end live_flags_and_red_zone

# The frame is found through rax, and then by an expression on the stack pointer.
function unusual_frames
    mov %rsp, %rax
    .cfi_def_cfa_register rax
    sub $64, %rsp
    and $-32, %rsp
    mov $2, %ecx
    cmp $1, %rdi
1:  adc $0, %rdi
    dec %ecx
    jnz 1b
    mov %rax, 8(%rsp)
    .cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8
    mov $3, %ecx
2:  add %rcx, %rdi
    dec %ecx
    jnz 2b
    mov %rdi, %rax
    mov 8(%rsp), %rsp
    .cfi_def_cfa rsp, 8
    ret
end unusual_frames

function call_at_once
    save rbx
    call add_one
    mov %rax, %rbx
    lea 1(%rbx), %rax
    load rbx
    ret
end call_at_once

function loop_after_call
    save rbx
    mov %rdi, %rbx
    xor %edi, %edi
    call add_one
1:  add %rbx, %rax
    sub $1, %rbx
    jg 1b
    add $0, %rax
    load rbx
    ret
end loop_after_call

    wall wall_before_padding
    .fill 16, 1, 0xcc
function short_tail_after_padding
    save rbx
    lea 1(%rdi), %rdi
    call add_one
    load rbx
    ret
end short_tail_after_padding

    wall first_wall
function short_tail_without_padding
    save rbx
    add $1, %rdi
    add $1, %rdi
    add $1, %rdi
    add $1, %rdi
    add $1, %rdi
    call add_one
    load rbx
    ret
end short_tail_without_padding

# Its branch cannot be given back while the jump at the entry covers the target.
function target_under_a_jump
    xor %eax, %eax
1:  add $3, %rax
    .rept 40
    lea 1(%rax), %rax
    .endr
    dec %rdi
    jg 1b
    add $1, %rax
    ret
end target_under_a_jump

function no_room_at_exit
    lea 1(%rdi), %rdi
    nop
    call add_one
    ret
end no_room_at_exit

function jump_through_red_zone
    mov pointer(%rip), %rax
    mov %rax, -8(%rsp)
    jmp *-8(%rsp)
end jump_through_red_zone
    wall last_wall

    .type with_cold_part.cold, @function
with_cold_part.cold:
    .cfi_startproc
    .cfi_def_cfa_offset 16
    .cfi_offset rbx, -16
    lea 100(%rbx), %rax
    load rbx
    ret
end with_cold_part.cold
    wall end_wall

    .data
forty:
    .quad 40
pointer:
    .quad add_one

    .section .note.GNU-stack, "", @progbits
