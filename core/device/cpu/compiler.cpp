#include "core/device/cpu/compiler.hpp"

#include "core/base/files.hpp"
#include "core/device/code_cache.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace sim::cpu {

namespace fs = std::filesystem;

namespace {

// Contraction into FMA is off, so that a formula gives bit-identical results wherever it is inlined. Fast-math is off,
// because it would remove the tests for NaN.
constexpr std::string_view flags[] = {
    "-std=c++20",
    "-O2",
    "-march=native",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fPIC",
    "-shared",
    "-D_GLIBCXX_BITS_SPECFUN_H", // leaves out the Bessel functions and their kin, which take a third of the time to
                                 // parse
    "-ftree-vectorize",
#ifdef __x86_64__
    "-mprefer-vector-width=512",
#endif
};

constexpr std::string_view flags_of_gcc[] = {"-fmax-errors=3", "-fvect-cost-model=dynamic"};

std::string from_environment(const char* variable, const char* fallback) {
    const char* value = std::getenv(variable); // NOLINT(concurrency-mt-unsafe): nothing sets it
    return value != nullptr && *value != '\0' ? value : fallback;
}

fs::path find_compiler() {
    const fs::path name = from_environment("SIM_CXX", "g++");
    std::istringstream folders(name.has_parent_path() ? "." : from_environment("PATH", "") + ":/usr/bin");
    for (std::string folder; std::getline(folders, folder, ':');)
        if (const fs::path path = folder / name; !folder.empty() && access(path.c_str(), X_OK) == 0)
            return fs::absolute(path);
    throw std::runtime_error(
        fmt::format("formulas are compiled with {}, which was not found; install it or set SIM_CXX", name.string()));
}

/// Returns a description of the processor, on which the result of -march=native depends.
std::string processor() {
    std::ifstream info("/proc/cpuinfo");
    std::string description;
    for (std::string line; std::getline(info, line) && !line.empty();)
        for (const std::string_view key : {"model", "flags", "Features", "CPU part"})
            if (line.starts_with(key)) description += line;
    return description;
}

/// Starts the compiler directly, so that no shell interprets the arguments.
void run_compiler(std::vector<std::string> words, const fs::path& product, const fs::path& log) {
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
    pid_t child = 0;
    const int error = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + words[0]);
    int status = 0; // stays 0 if a host program ignores SIGCHLD, so the product is checked too
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    if (status != 0 || !fs::exists(product))
        throw std::runtime_error(
            fmt::format("{} could not compile the formulas and the reaction module:\n{}", words[0], read_file(log)));
}

/// Recognises Clang by its predefined macros, since the compiler may be called c++ or be a wrapper.
bool is_clang(const fs::path& compiler, const fs::path& folder) {
    const fs::path macros = folder / "macros.h";
    run_compiler({compiler, "-x", "c++", "-E", "-dM", "/dev/null", "-o", macros}, macros, folder / "compiler.log");
    return read_file(macros).find("__clang__") != std::string::npos;
}

class SharedObject : public Program {
public:
    explicit SharedObject(const fs::path& path) : handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL), dlclose) {
        if (handle_) return;
        const char* cause = dlerror(); // NOLINT(concurrency-mt-unsafe): glibc keeps the text for each thread
        throw std::runtime_error(fmt::format(
            "cannot load the compiled formulas ({})\n    if their folder is on a file system that is mounted noexec, set SIM_CACHE_DIR to one elsewhere",
            cause));
    }

    Kernel kernel(const char* name) const override {
        void* function = dlsym(handle_.get(), name);
        if (function == nullptr) throw std::runtime_error(fmt::format("the compiled formulas lack {}", name));
        return {.cpu = reinterpret_cast<decltype(Kernel::cpu)>(function)};
    }

private:
    std::unique_ptr<void, int (*)(void*)> handle_;
};

} // namespace

std::shared_ptr<Program> compile(const Code& code) {
    const fs::path compiler = find_compiler();
    const std::string toolchain =
        fmt::format("{} {} {} {}", fs::canonical(compiler).string(),
                    fs::last_write_time(compiler).time_since_epoch().count(), fmt::join(flags, " "), processor());
    const CachedCode cached(code, toolchain, "model.cpp", "model.so", [&](const fs::path& folder) {
        std::vector<std::string> words{compiler, "-I", folder, folder / "model.cpp", "-o", folder / "model.so"};
        words.insert(words.end(), std::begin(flags), std::end(flags));
        if (!is_clang(compiler, folder)) {
            words.insert(words.end(), std::begin(flags_of_gcc), std::end(flags_of_gcc));
            if (code.has_many_choices) words.emplace_back("-fno-tree-pre");
        }
        run_compiler(words, folder / "model.so", folder / "compiler.log");
    });
    return std::make_unique<SharedObject>(cached.product());
}

} // namespace sim::cpu
