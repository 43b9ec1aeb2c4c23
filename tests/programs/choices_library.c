/* The library of choices.c. Both have a static function named helper. */
__attribute__((noinline)) static int helper(int value)
{
    return value * value + 1;
}

int in_library(int value)
{
    return helper(helper(helper(value & 1))) + 1;
}
