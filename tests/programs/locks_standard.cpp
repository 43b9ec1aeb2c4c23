// Waits behind std::mutex, and then takes two locks in both orders, which ThreadSanitizer reports.
#include <chrono>
#include <mutex>
#include <thread>

static std::mutex first, second;

__attribute__((noinline)) static void add_entry()
{
    const std::lock_guard<std::mutex> guard(first); // the place
    std::this_thread::sleep_for(std::chrono::milliseconds(150));
}

int main()
{
    std::thread other(add_entry);

    add_entry();
    other.join();
    for (int i = 0; i < 2; i++) {
        const std::lock_guard<std::mutex> outer(i ? first : second), inner(i ? second : first);
    }
}
