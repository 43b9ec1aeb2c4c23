/* Arguments and results in every kind of register, printed bit for bit. */
#include "traced.h"

#include <complex.h>
#include <fenv.h>
#include <immintrin.h>
#include <stdarg.h>

TRACED double ten_doubles(double a, double b, double c, double d, double e, double f, double g,
                          double h, double i, double j)
{
    EFFECT();
    return a / 3 + b / 5 - c / 7 + d / 11 - e / 13 + f / 17 - g / 19 + h / 23 - i / 29 + j / 31;
}

TRACED long double extended(long double a, long double b)
{
    EFFECT();
    return a / 3 + b;
}

TRACED long double complex two_extended(long double a)
{
    EFFECT();
    return __builtin_complex(a / 7, a / 9);
}

TRACED double complex two_doubles(double a)
{
    EFFECT();
    return __builtin_complex(a / 7, a / 9);
}

TRACED unsigned __int128 two_words(long a, long b, long c, long d, long e, long f, long g)
{
    EFFECT();
    return (unsigned __int128)(a + 3 * b + 5 * c) << 64 | (unsigned long)(7 * d + 11 * e + f * g);
}

TRACED double variadic(int count, ...)
{
    va_list list;
    double sum = 0;

    EFFECT();
    va_start(list, count);
    while (count--)
        sum = sum / 3 + va_arg(list, double) + va_arg(list, int);
    va_end(list);
    return sum;
}

TRACED void case_scalars(void)
{
    double x = 1;
    long double y = 1;
    unsigned long z = 1;

    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    errno = 1234;
    for (int i = 0; i < MANY; i++) {
        x += ten_doubles(i, i + 1, i + 2, i + 3, i + 4, i + 5, i + 6, i + 7, i + 8, i + 9);
        y += extended(i, 0.1L);
        long double complex wide = two_extended(i);
        double complex narrow = two_doubles(i);
        y += creall(wide) - cimagl(wide);
        x += creal(narrow) - cimag(narrow);
        x += variadic(3, 0.1 * i, i, 0.2, 2, 0.3, 3);
        unsigned __int128 words = two_words(i, i + 1, i + 2, i + 3, i + 4, i + 5, i + 6);
        z = z * 31 + (unsigned long)(words >> 64) * 7 + (unsigned long)words;
    }
    printf("%a %La %lx %d %d %d\n", x, y, z, errno, fegetround(), fetestexcept(FE_ALL_EXCEPT));
    fesetround(FE_TONEAREST);
}

#define VECTOR_CASE(bits, feature) \
    TRACED __attribute__((target(feature))) \
    __m##bits##d vectors_##bits(__m##bits##d a, __m##bits##d b, __m##bits##d c, __m##bits##d d, \
                                __m##bits##d e, __m##bits##d f, __m##bits##d g, __m##bits##d h) \
    { \
        EFFECT(); \
        return a / 3 + b / 5 - c / 7 + d / 11 - e / 13 + f / 17 - g / 19 + h / 23; \
    } \
    TRACED __attribute__((target(feature))) void case_vectors_##bits(void) \
    { \
        __m##bits##d v = {0}, sum = {0}; \
        for (int lane = 0; lane < (bits) / 64; lane++) \
            v[lane] = lane + 0.1; \
        for (int i = 0; i < MANY; i++, v += 1) \
            sum += vectors_##bits(v, v + 1, v + 2, v + 3, v + 4, v + 5, v + 6, v + 7); \
        for (int lane = 0; lane < (bits) / 64; lane++) \
            printf("%a\n", sum[lane]); \
    }

VECTOR_CASE(256, "avx")
VECTOR_CASE(512, "avx512f")

TRACED_STATIC long spares_registers(long value)
{
    EFFECT();
    return value * 3 + 1;
}

/* With -fipa-ra, gcc keeps these in registers that the ABI would let the callee change. */
TRACED void case_spared_registers(unsigned long seed)
{
    unsigned long a = seed, b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5, g = a + 6;
    unsigned long h = a + 7, j = a + 8, k = a + 9, l = a + 10;
    double p = (double)seed, q = p / 3, r = p / 5;

    for (int i = 0; i < MANY; i++) {
        a += spares_registers(i) ^ l;
        b += a, c ^= b, d += c, e ^= d, f += e, g ^= f, h += g, j ^= h, k += j, l ^= k;
        p += 0.1, q += p, r += q;
    }
    printf("%lx %a\n", a + b + c + d + e + f + g + h + j + k + l, r);
}

TRACED long in_red_zone(long seed)
{
    volatile long below[12];
    long sum = 0;

    for (int i = 0; i < 12; i++)
        below[i] = seed + i;
    for (int i = 0; i < 12; i++)
        sum = sum * 3 + below[i];
    return sum;
}

TRACED void case_red_zone(void)
{
    long sum = 0;

    for (int i = 0; i < 100; i++)
        sum += in_red_zone(i);
    printf("%ld\n", sum);
}

int main(int argc, char **argv)
{
    (void)argv;
    case_scalars();
    if (__builtin_cpu_supports("avx"))
        case_vectors_256();
    if (__builtin_cpu_supports("avx512f"))
        case_vectors_512();
    case_spared_registers(argc);
    case_red_zone();
    return 0;
}
