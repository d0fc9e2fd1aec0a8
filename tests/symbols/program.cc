// Templates, lambdas and inlined calls several deep.
#include <algorithm>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace shapes
{

template <typename Number> struct Box {
    Number width, height;
    Number area() const
    {
        return width * height;
    }
    bool operator<(const Box &other) const
    {
        return area() < other.area();
    }
};

struct Shelf {
    virtual ~Shelf() = default;
    virtual int largest(std::vector<Box<int>> boxes) const;
};

int Shelf::largest(std::vector<Box<int>> boxes) const
{
    if (boxes.empty())
        throw std::length_error("no boxes");
    std::sort(boxes.begin(), boxes.end());
    return boxes.back().area();
}

} // namespace shapes

namespace
{

__attribute__((noinline)) std::map<std::string, int> count(char **first, char **last)
{
    std::map<std::string, int> counts;
    std::for_each(first, last, [&counts](const char *word) { counts[word]++; });
    return counts;
}

} // namespace

int main(int size, char **words) // NOLINT(bugprone-exception-escape)
{
    std::vector<shapes::Box<int>> boxes;
    for (const auto &entry : count(words, words + size))
        boxes.push_back({static_cast<int>(entry.first.size()), entry.second});
    std::printf("%d\n", shapes::Shelf().largest(boxes));
    return 0;
}
