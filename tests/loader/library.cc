// Uses much of the C++ library, and throws within itself, through C, and out to its caller.
#include <algorithm>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <regex>
#include <sstream>
#include <variant>

extern "C" void host_throw();

struct Noisy {
    const char *name;
    ~Noisy()
    {
        std::cout << "~" << name << '\n';
    }
};

struct Base {
    virtual ~Base() = default;
    virtual int value() const = 0;
};

struct Failure : virtual Base, std::domain_error {
    using domain_error::domain_error;
    int value() const override
    {
        return 7;
    }
};

static const Noisy global{"global"};

template <int Depth> static void descend(const std::function<void()> &action)
{
    Noisy guard{Depth % 2 ? "odd" : "even"};
    if constexpr (Depth > 0)
        descend<Depth - 1>(action);
    else
        action();
}

static void report(const std::function<void()> &action)
{
    static const Noisy local{"local"};
    try {
        descend<3>(action);
    } catch (const Base &base) {
        std::cout << dynamic_cast<const std::exception &>(base).what() << base.value() << '\n';
    } catch (const std::regex_error &error) {
        std::cout << "regex " << error.code() << '\n';
    } catch (const std::exception &error) {
        std::cout << error.what() << '\n';
    }
}

int main() // NOLINT(bugprone-exception-escape): the host catches it
{
    std::map<std::string, std::variant<long, std::shared_ptr<std::string>>> counts;
    std::string text = "alpha=1 beta=22 gamma=333";
    std::regex pair(R"((\w+)=(\d+))");
    for (std::sregex_iterator at(text.begin(), text.end(), pair), end; at != end; ++at)
        counts[(*at)[1]] = std::stol((*at)[2]);
    std::ostringstream out;
    for (const auto &[name, count] : counts)
        out << name << ' ' << double(std::get<long>(count)) * 1.5 << '\n';
    std::cout << out.str();
    report([] { throw Failure("failure "); });
    report([] { std::regex("(unclosed").mark_count(); });
    report([&] { std::cout << counts.at("delta").index(); });
    report([&] { std::cout << *std::get<1>(counts["beta"]); });
    report([&] {
        qsort(text.data(), 9, 1, [](const void *, const void *) -> int { throw Failure("sort "); });
    });
    report(host_throw);
    descend<1>([] { throw 3; });
}
