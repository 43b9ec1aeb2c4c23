/* A library with a runtime of its own, as in a wheel. Its constructor holds the loader's lock. */
int omp_get_thread_num(void);
int threads_seen(void);

/* One bit for each thread. With the wrong runtime, every thread would be number 0. */
int threads_seen(void)
{
    int seen = 0;

#pragma omp parallel num_threads(3)
    {
#pragma omp critical
        seen |= 1 << omp_get_thread_num();
#pragma omp barrier
    }
    return seen;
}

static __attribute__((constructor)) void start(void)
{
#ifdef AT_START
    threads_seen();
#endif
}
