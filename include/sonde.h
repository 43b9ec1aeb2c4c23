/*
 * Sonde's C API: name the parts of a program, and they appear in its profile and on its timeline.
 * Link with -lsonde. Without the profiler, every call does nothing.
 *
 * All of it may be called from any thread, before main and in signal handlers, and none of it
 * changes errno. A name may be any string, and may be reused or freed once the call returns.
 */
#ifndef SONDE_H
#define SONDE_H

#if defined(__has_attribute)
#if __has_attribute(noplt)
#define SONDE_API __attribute__((noplt, visibility("default")))
#endif
#endif
#ifndef SONDE_API
#define SONDE_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Opens a region on this thread. Regions nest. */
SONDE_API void sonde_push(const char *name);
/* Closes this thread's innermost region. With none open, does nothing. */
SONDE_API void sonde_pop(void);

/* The fast form: the name must be a literal, and is looked up once for each place in the code. */
#define SONDE_BEGIN(literal) \
    do { \
        static struct sonde_site sonde_site_ = {"" literal, 0}; \
        sonde_push_site(&sonde_site_); \
    } while (0)
#define SONDE_END() sonde_pop()

/* Marks an instant on this thread. */
SONDE_API void sonde_mark(const char *name);
/* Sets a counter of this process. */
SONDE_API void sonde_counter(const char *name, double value);
/* Says that one unit of useful work is done. */
SONDE_API void sonde_progress(const char *name);

/* Stop and restart recording in this process. Regions that are already open still end. */
SONDE_API void sonde_pause(void);
SONDE_API void sonde_resume(void);

/* For SONDE_BEGIN only. */
struct sonde_site {
    const char *name;
    unsigned id;
};
SONDE_API void sonde_push_site(struct sonde_site *site);

#ifdef __cplusplus
}
#endif

#endif
