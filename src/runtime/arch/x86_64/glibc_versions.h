/*
 * Forced into every file that runs inside the program. glibc 2.34 gave these functions new versions
 * when it moved them; asking for the first ones lets a build from a new system load on glibc 2.28.
 */
#pragma once

#define FIRST_GLIBC_VERSION(name) __asm__(".symver " #name "," #name "@GLIBC_2.2.5")

FIRST_GLIBC_VERSION(dladdr);
FIRST_GLIBC_VERSION(dlerror);
FIRST_GLIBC_VERSION(dlopen);
FIRST_GLIBC_VERSION(dlsym);
FIRST_GLIBC_VERSION(dlvsym);
FIRST_GLIBC_VERSION(pthread_attr_getstacksize);
FIRST_GLIBC_VERSION(pthread_detach);
FIRST_GLIBC_VERSION(pthread_key_create);
FIRST_GLIBC_VERSION(pthread_setspecific);
