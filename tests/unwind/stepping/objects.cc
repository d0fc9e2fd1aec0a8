// Virtual calls, thunks, containers, streams and exceptions.
#include <functional>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace
{

struct Named {
    virtual ~Named() = default;
    virtual std::string name() const = 0;
};

struct Sized {
    virtual ~Sized() = default;
    virtual int size(int limit) const = 0;
};

struct Square : Named, Sized {
    std::string name() const override
    {
        return "a square with a long name";
    }
    int size(int limit) const override
    {
        if (limit < 2)
            throw std::range_error(name());
        return limit * limit;
    }
};

__attribute__((noinline)) int measure(const Sized &thing, int limit)
{
    std::vector<std::string> cleanup(2, "something that a landing pad frees");
    return thing.size(limit) + static_cast<int>(cleanup.size());
}

} // namespace

int main()
{
    std::map<std::string, std::function<int(int)>> table;
    std::shared_ptr<Sized> square = std::make_shared<Square>();
    table["square"] = [square](int limit) { return measure(*square, limit); };
    std::ostringstream out;
    for (int limit = 1; limit < 4; limit++) {
        try {
            out << table.at("square")(limit) << ' ' << 0.5 * limit;
        } catch (const std::exception &error) {
            out << error.what();
        }
    }
    return out.str().empty() || dynamic_cast<Named *>(square.get()) == nullptr;
}
