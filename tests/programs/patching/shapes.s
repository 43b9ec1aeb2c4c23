# Shapes of code that a compiler makes only now and then, each made for certain. See shapes.c.
    .intel_syntax noprefix
    .text

.macro function name, alignment=16
    .balign \alignment
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

function one_byte
    ret
end one_byte

function three_bytes
    mov eax, edi
    ret
end three_bytes

function only_endbr
    endbr64
    ret
end only_endbr

function only_jump
    jmp three_bytes
end only_jump

function loop_at_entry
1:  dec edi
    jg 1b
    mov eax, edi
    ret
end loop_at_entry

function loop_after_endbr
    endbr64
1:  sub edi, 3
    jg 1b
    mov eax, edi
    ret
end loop_after_endbr

function loop_at_third_byte
    xor eax, eax
1:  add eax, edi
    dec edi
    jg 1b
    ret
end loop_at_third_byte

# It is called once more for an odd argument, since it takes its frame down to jump.
function tail_calls_itself
    push rbx
    .cfi_adjust_cfa_offset 8
    lea ebx, [rdi + 1]
    test edi, 1
    jnz 1f
    mov eax, ebx
    pop rbx
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_adjust_cfa_offset 8
1:  mov eax, ebx
    pop rbx
    .cfi_adjust_cfa_offset -8
    mov edi, eax
    jmp tail_calls_itself
end tail_calls_itself

function branch_to_return
    mov eax, edi
    test edi, 1
    jz 1f
    imul eax, eax, 7
1:  ret
end branch_to_return

function two_returns
    mov eax, edi
    test al, 1
    jz 1f
    ret
1:  neg eax
    rep ret
end two_returns

function conditional_tail_call
    cmp edi, 3
    jg three_bytes
    lea eax, [rdi + 40]
    ret
end conditional_tail_call

function counts_with_rcx
    mov ecx, edi
    jrcxz 2f
    xor eax, eax
1:  add eax, 3
    loop 1b
    ret
2:  mov eax, -1
    ret
end counts_with_rcx

function reads_beside_code
    cmp dword ptr [rip + seven], 7
    sete al
    movzx eax, al
    add eax, [rip + seven]
    ret
end reads_beside_code

# The flags of the first instruction are used after a patch's length.
function keeps_flags
    cmp edi, 4
    mov eax, 1
    mov edx, 2
    cmovl eax, edx
    ret
end keeps_flags

function calls_at_once
    push rax
    .cfi_adjust_cfa_offset 8
    call three_bytes
    pop rdx
    .cfi_adjust_cfa_offset -8
    ret
end calls_at_once

# Its jump stays inside for an odd argument, and is a tail call for an even one.
function jumps_either_way
    mov [rsp - 8], rdi
    mov [rsp - 128], rdi
    lea rax, [rip + 1f]
    lea rdx, [rip + three_bytes]
    test edi, 1
    cmovz rax, rdx
    jmp rax
1:  mov rax, [rsp - 8]
    add rax, [rsp - 128]
    ret
end jumps_either_way

# Puts a value of its own in each register that a call may change, and adds them up after one.
function keeps_registers
    mov eax, edi
    .irp register, rcx, rdx, rsi, r8, r9, r10, r11
    lea rax, [rax + 2 * rax + 1]
    mov \register, rax
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    inc rax
    movq xmm\number, rax
    .endr
    call one_byte
    .irp register, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    lea rax, [\register + 2 * rax]
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movq rdx, xmm\number
    add rax, rdx
    .endr
    ret
end keeps_registers

# The rest may be left alone, but must not be harmed or miscounted.
function packed_first
    mov eax, edi
    ret
end packed_first

function packed_second, 1
    lea eax, [rdi + 1]
    ret
end packed_second

function packed_third, 1
    lea eax, [rdi + 2]
    ret
end packed_third

function falls_into_next, 1
    add edi, 5
end falls_into_next

function fallen_into, 1
    lea eax, [rdi + rdi]
    add eax, 1000
    ret
end fallen_into

function entered_midway
    inc edi
.Lmidway:
    lea eax, [rdi + 2 * rdi]
    add eax, 1000
    ret
end entered_midway

function enters_midway
    add edi, 1000
    jmp .Lmidway
end enters_midway

function holds_data
    mov eax, [rip + 1f]
    jmp 2f
1:  .byte 0xc3, 0xc3, 0x90, 0xc3
2:  add eax, edi
    ret
end holds_data

function finds_own_address
    call 1f
1:  pop rax
    lea rdx, [rip + finds_own_address]
    sub rax, rdx
    ret
end finds_own_address

function returns_to_target
    lea rax, [rip + 1f]
    push rax
    .cfi_adjust_cfa_offset 8
    ret
    .cfi_adjust_cfa_offset -8
1:  lea eax, [rdi + 9]
    ret
end returns_to_target

    .section .rodata
seven:
    .long 7

    .section .note.GNU-stack, "", @progbits
