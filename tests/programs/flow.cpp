// Landing pads, near and in cold parts. It is compiled and read, and never run.
#include <cstdio>
#include <stdexcept>
#include <string>

volatile int sink;

__attribute__((noinline)) int risky(int x)
{
    if (x == sink)
        throw std::runtime_error("no");
    return x;
}

extern "C" __attribute__((noinline)) int catch_in_loop(int count)
{
    for (int i = 0; i < count; i++) {
        try {
            std::string text(static_cast<size_t>(risky(i)), 'x');

            std::puts(text.c_str());
        } catch (const std::runtime_error &) {
            sink = 1;
        } catch (...) {
            sink = 2;
        }
    }
    return sink;
}

int main(int count, char **)
{
    return catch_in_loop(count);
}
