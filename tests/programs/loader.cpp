// Programs that keep the dynamic loader and the C++ unwinder busy. Libraries come as arguments.
#include <dlfcn.h>
#include <execinfo.h>

#include <stdexcept>
#include <thread>
#include <vector>

#include "harness.h"

static void call_and_unload(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);

    CHECK(library);
    (**static_cast<void (**)()>(dlsym(library, "entry")))();
    dlclose(library);
}

static void churn(int thread)
{
    for (int round = 0; round < 20; round++) {
        void *frames[32];

        for (int i = 0; i < 100; i++) {
            try {
                throw std::runtime_error("again");
            } catch (const std::exception &) {
                backtrace(frames, 32);
            }
        }
        call_and_unload(arguments[(thread + round) % 2]);
    }
}

static void storm()
{
    std::vector<std::thread> threads;

    threads.reserve(16);
    for (int i = 0; i < 16; i++)
        threads.emplace_back(churn, i);
    for (auto &thread : threads)
        thread.join();
    puts("done");
}

// The second library gets the addresses that the first had, and three times the time.
static void in_turn()
{
    for (int i = 0; i < 400; i++)
        call_and_unload(arguments[i / 10 % 4 != 0]);
}

static void once()
{
    call_and_unload(arguments[0]);
}

static void api_by_dlsym()
{
    void *api = dlopen(arguments[0], RTLD_NOW);

    reinterpret_cast<void (*)(const char *)>(dlsym(api, "sonde_push"))("by dlsym");
    reinterpret_cast<void (*)()>(dlsym(api, "sonde_pop"))();
}

MAIN(MODE(storm), MODE(in_turn), MODE(once), MODE(api_by_dlsym))
