/* A user's own Kokkos tool. */
#include <stdio.h>

void kokkosp_push_profile_region(const char *label)
{
    printf("own tool: %s\n", label);
}
