/* Programs that forbid themselves system calls, or the cycle counter, must not die of ours. */
#pragma once

/* Call these with the arguments, before the system call. They stop following the process if need
 * be. */
void sandbox_before_prctl(const long arguments[]);
void sandbox_before_seccomp(const long arguments[]);
