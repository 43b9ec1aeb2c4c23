/* Exceptions, cancellation and both kinds of coroutine, each alone and then all mixed. */
#include "traced.h"

#include <coroutine>
#include <csetjmp>
#include <pthread.h>
#include <ucontext.h>

static long total;

TRACED void destroys()
{
    total = total * 3 % 1000003;
}

struct guard {
    __attribute__((always_inline)) ~guard()
    {
        destroys();
    }
};

TRACED void throws(int value)
{
    if (value)
        throw value;
}

TRACED void thrown_through(int value)
{
    guard held;

    throws(value);
}

TRACED void rethrows(int value)
{
    try {
        thrown_through(value);
    } catch (...) {
        total++;
        throw;
    }
}

TRACED void after_catch(int value)
{
    total += value;
}

TRACED int called_back_after_catch(const void *left, const void *right)
{
    EFFECT();
    return *static_cast<const int *>(left) - *static_cast<const int *>(right);
}

TRACED void case_throw()
{
    for (int i = 0; i < 5; i++) {
        try {
            rethrows(i);
        } catch (int value) {
            after_catch(value);
        }
    }
    try {
        throws(1);
    } catch (int) {
        int pair[] = {2, 1};
        qsort(pair, 2, sizeof(*pair), called_back_after_catch);
    }
}

TRACED void is_cancelled()
{
    pthread_cancel(pthread_self());
    pause();
}

TRACED void *cancelled_thread(void *)
{
    guard held;

    try {
        is_cancelled();
    } catch (...) {
        total += 5;
        throw;
    }
    return nullptr;
}

TRACED void on_new_thread(void *(*run)(void *), void *data)
{
    pthread_t thread;

    CHECK(!pthread_create(&thread, nullptr, run, data));
    CHECK(!pthread_join(thread, nullptr));
}

TRACED void case_cancel()
{
    on_new_thread(cancelled_thread, nullptr);
}

struct fiber {
    ucontext_t own, caller;
    char stack[1 << 17];
};

static fiber *running;

TRACED void yields()
{
    CHECK(!swapcontext(&running->own, &running->caller));
}

TRACED void after_resume()
{
    total += 11;
}

TRACED void *resumes(void *which)
{
    running = static_cast<fiber *>(which);
    CHECK(!swapcontext(&running->caller, &running->own));
    after_resume();
    return nullptr;
}

TRACED void prepare(fiber *one, void (*body)())
{
    getcontext(&one->own);
    one->own.uc_stack = {one->stack, 0, sizeof(one->stack)};
    one->own.uc_link = &one->caller;
    makecontext(&one->own, body, 0);
}

TRACED void in_fiber()
{
    total = total * 7 % 1000003;
}

TRACED void fiber_body()
{
    for (int i = 0; i < 3; i++) {
        in_fiber();
        yields();
    }
}

/* One stack is below the thread's frames, and one above those that resume it. */
TRACED void case_fibers()
{
    static fiber below;
    fiber above;

    prepare(&below, fiber_body);
    prepare(&above, fiber_body);
    for (int i = 0; i < 4; i++) {
        resumes(&below);
        resumes(&above);
    }
    running = nullptr;
}

TRACED void case_fiber_changes_thread()
{
    static fiber moving;

    prepare(&moving, fiber_body);
    resumes(&moving);
    on_new_thread(resumes, &moving);
    resumes(&moving);
    on_new_thread(resumes, &moving);
}

struct task {
    struct promise_type {
        task get_return_object()
        {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_always initial_suspend()
        {
            return {};
        }
        std::suspend_never final_suspend() noexcept
        {
            return {};
        }
        void return_void()
        {
        }
        void unhandled_exception()
        {
            total += 13;
        }
    };
    std::coroutine_handle<promise_type> handle;
};

TRACED void in_coroutine(int step)
{
    total += step;
}

static task steps(int count)
{
    guard held;

    for (int i = 0; i < count; i++) {
        in_coroutine(i);
        co_await std::suspend_always{};
    }
    throws(1);
}

TRACED void *continues(void *address)
{
    total++;
    std::coroutine_handle<>::from_address(address).resume();
    return nullptr;
}

TRACED void case_coroutine()
{
    void *address = steps(3).handle.address();

    continues(address);
    on_new_thread(continues, address);
    continues(address);
    on_new_thread(continues, address);
}

static std::jmp_buf landing;

TRACED void jumps()
{
    std::longjmp(landing, 1); // NOLINT(cert-err52-cpp)
}

TRACED void catches_and_jumps()
{
    try {
        rethrows(3);
    } catch (int value) {
        total += value;
    }
    yields();
    jumps();
}

TRACED void mixed_body()
{
    void *address = steps(1).handle.address();

    continues(address);
    if (!setjmp(landing)) // NOLINT(cert-err52-cpp)
        catches_and_jumps();
    try {
        guard held;
        yields();
        throws(2);
    } catch (int value) {
        after_catch(value);
    }
    continues(address);
}

TRACED void case_mixed()
{
    static fiber mixed;

    for (int i = 0; i < 50; i++) {
        prepare(&mixed, mixed_body);
        for (int turn = 0; turn < 3; turn++)
            resumes(&mixed);
    }
}

int main()
{
    void (*const cases[])() = {case_throw,     case_cancel, case_fibers, case_fiber_changes_thread,
                               case_coroutine, case_mixed};

    for (auto *one : cases) {
        one();
        printf("%ld\n", total);
    }
}
