// Templates, thunks, destructors and containers, nearly all compiled with the program.
#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <vector>

namespace
{

volatile int sink;

struct Counted {
    Counted() = default;
    Counted(const Counted &) = delete;
    Counted &operator=(const Counted &) = delete;
    virtual ~Counted()
    {
        sink = sink + 1;
    }
};

struct Shape {
    virtual ~Shape() = default;
    virtual double area(double scale) const = 0;
};

template <int Sides> struct Polygon : Counted, Shape {
    double area(double scale) const override
    {
        std::vector<double> parts(Sides, scale);
        double sum = 0;
        for (double part : parts)
            sum += part * part / Sides;
        return sum;
    }
};

std::unique_ptr<Shape> make_shape(int kind)
{
    if (kind % 2 == 0)
        return std::make_unique<Polygon<3>>();
    return std::make_unique<Polygon<8>>();
}

} // namespace

int main()
{
    std::map<int, std::function<double(double)>> areas;
    std::vector<double> results;
    for (int i = 0; i < 12; i++) {
        std::shared_ptr<Shape> shape = make_shape(i + sink);
        areas[i * 7 % 9] = [shape, i](double scale) { return shape->area(scale) + i; };
    }
    for (int round = 0; round < 3; round++) {
        for (const auto &entry : areas)
            results.push_back(entry.second(round + entry.first * 5 % 7));
    }
    std::sort(results.begin(), results.end(), std::greater<>());
    return results.front() > results.back() ? 0 : 1;
}
