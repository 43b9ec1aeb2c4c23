/* Where our signal handler returns to. Other unwinders know a signal frame by these exact bytes. */
__asm__(".pushsection .text\n"
        "nop\n"
        ".globl cpu_signal_return\n"
        ".hidden cpu_signal_return\n"
        "cpu_signal_return:\n"
        "movq $15, %rax\n"
        "syscall\n"
        ".popsection");
