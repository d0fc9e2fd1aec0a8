/* A program to profile: templates, virtual calls, lambdas, exceptions and static constructors. */
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

struct Node {
    virtual ~Node() = default;
    virtual unsigned value(unsigned input) const = 0;
};

struct Leaf : Node {
    unsigned constant;
    explicit Leaf(unsigned given) : constant(given)
    {
    }
    unsigned value(unsigned input) const override
    {
        if ((input + constant) % 4099 == 0)
            throw std::range_error("rare");
        return input ^ constant;
    }
};

template <class Operation> struct Pair : Node {
    std::unique_ptr<Node> left, right;
    Pair(std::unique_ptr<Node> a, std::unique_ptr<Node> b) : left(std::move(a)), right(std::move(b))
    {
    }
    unsigned value(unsigned input) const override
    {
        return Operation()(left->value(input), right->value(input + 1));
    }
};

static unsigned next(unsigned &seed)
{
    seed = seed * 1664525 + 1013904223;
    return seed >> 8;
}

static std::unique_ptr<Node> grow(unsigned &seed, int depth)
{
    if (depth == 0 || next(seed) % 5 == 0)
        return std::make_unique<Leaf>(next(seed));
    auto left = grow(seed, depth - 1);
    auto right = grow(seed, depth - 1);
    if (next(seed) % 2 == 0)
        return std::make_unique<Pair<std::plus<>>>(std::move(left), std::move(right));
    return std::make_unique<Pair<std::multiplies<>>>(std::move(left), std::move(right));
}

static inline __attribute__((always_inline)) unsigned first_seed() noexcept
{
    unsigned seed = 0;
    for (int i = 0; i < 20000; i++)
        seed += next(seed) % 3 == 0 ? static_cast<unsigned>(std::getenv("") != nullptr) : 7;
    return seed;
}

/* Its constructor has a name that every unit shares, which profiles leave out. */
static const unsigned start = first_seed();

static unsigned round_of_work(unsigned &seed, std::map<std::string, unsigned> &seen)
{
    std::unique_ptr<Node> tree = grow(seed, 4);
    std::vector<unsigned> values;
    std::function<void(unsigned)> keep = [&](unsigned input) {
        values.push_back(tree->value(input));
    };
    for (int i = 0; i < 20; i++)
        keep(next(seed));
    std::sort(values.begin(), values.end(),
              [](unsigned a, unsigned b) { return a % 1000 < b % 1000; });
    return seen[std::to_string(values.front() % 500)]++;
}

int main(int argc, char **argv)
{
    unsigned seed = start;
    unsigned sum = 0;
    std::map<std::string, unsigned> seen;
    for (long round = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 1000; round > 0; round--) {
        try {
            sum += round_of_work(seed, seen);
        } catch (const std::exception &) {
            sum++;
        }
    }
    std::printf("%u\n", sum);
}
