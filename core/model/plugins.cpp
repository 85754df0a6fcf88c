#include "core/model/plugins.hpp"

#include "core/base/files.hpp"
#include "core/model/registry.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sim/module/kernel.hpp>
#include <xxhash.h>

#include <map>
#include <mutex>

namespace sim {
namespace {

namespace fs = std::filesystem;

static_assert(sizeof(Module) + sizeof(KernelStep) + sizeof(StagePass) == 5232,
              "plug-ins share these types with the core: raise SIM_MODULE_API, and then mend this sum");

/// Checks that a file is a plug-in for this version of the module API, and returns its hash.
std::size_t check_stamp(const fs::path& file) {
    constexpr std::uintmax_t largest = std::uintmax_t{1} << 30U;
    constexpr std::string_view stamp = "sim module API ";
    if (!fs::is_regular_file(file)) throw std::runtime_error("does not exist");
    const std::string bytes = fs::file_size(file) <= largest ? read_file(file) : "";
    const std::size_t at = bytes.find(stamp);
    if (!bytes.starts_with("\177ELF") || at == std::string::npos || bytes[at + stamp.size()] == '\0')
        throw std::runtime_error("is no plug-in of sim; `sim-module FILE.cu` builds one");
    const std::string version =
        bytes.substr(at + stamp.size(), std::min<std::size_t>(16, bytes.find('\0', at) - at - stamp.size()));
    if (version != SIM_MODULE_API)
        throw std::runtime_error(fmt::format("was built for version {} of the module API, and this sim has version {}; "
                                             "build it again with this sim's `sim-module`",
                                             version, SIM_MODULE_API));
    return XXH3_64bits(bytes.data(), bytes.size());
}

} // namespace

Plugin load_plugin(const fs::path& file) {
    static std::mutex mutex;
    static std::map<void*, std::pair<std::size_t, ModuleList>>
        loaded; // a library registers its modules only when it is first opened
    const std::size_t hash = check_stamp(file);
    const std::scoped_lock lock(mutex);
    void* library = nullptr;
    ModuleList found = registered_by([&] { library = dlopen(fs::absolute(file).c_str(), RTLD_NOW | RTLD_LOCAL); });
    if (library == nullptr) // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the text for each thread
        throw std::runtime_error(fmt::format("cannot be loaded: {}", dlerror()));
    const auto& [first_hash, own] = loaded.try_emplace(library, hash, std::move(found)).first->second;
    if (hash != first_hash)
        throw std::runtime_error("has changed since this process loaded it; give the new one another name");
    std::vector<const Module*> modules;
    for (const Module& module : own) modules.push_back(&module);
    if (modules.empty()) throw std::runtime_error("holds no module");
    return {modules, hash};
}

} // namespace sim
