/* Waits for the work of the calling thread's current GPU. It starts no runtime that is not up. */
#pragma once

void gpu_wait(void);
