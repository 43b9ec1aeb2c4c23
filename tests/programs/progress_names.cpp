// Functions whose symbols differ from the names that a user would give.
static volatile long sink;

namespace shop
{
struct Till {
    __attribute__((noinline)) void ring(int price)
    {
        sink = sink + price;
    }
    __attribute__((noinline)) void ring(double price)
    {
        sink = sink + long(price);
    }
};

template <typename A, typename B> __attribute__((noinline)) long weigh(A a, B b)
{
    return sink = sink + long(a * b);
}

void sync()
{
    sink = sink * 3 + 5;
}
} // namespace shop

namespace
{
__attribute__((noinline)) void restock(int count)
{
    sink = sink * count + 1;
}
} // namespace

void close_down()
{
    sink = sink * sink + 7;
}

int main()
{
    shop::Till till;

    for (int i = 0; i < 10; i++) {
        till.ring(i);
        till.ring(i * 0.5);
        shop::weigh(i, 2.0);
        shop::weigh(i, i);
        shop::weigh(1.5, i);
        restock(3);
    }
}
