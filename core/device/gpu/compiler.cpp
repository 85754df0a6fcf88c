#include "core/device/gpu/compiler.hpp"

#include "core/base/files.hpp"
#include "core/device/code_cache.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nvJitLink.h>
#include <nvrtc.h>

#include <stdexcept>

SIM_EMBED(sim_samplers_code, SIM_SAMPLERS_IR)

namespace sim::gpu {
namespace {

using Words = std::vector<std::string>;

constexpr int cuda_major = CUDART_VERSION / 1000;

/// Loads a CUDA library, or returns null if it is not installed. NVRTC and the linker are loaded on demand, because
/// they take 200 MB and neither a run on the CPU nor the link of a host program should need them.
void* library(std::string_view name) {
    return dlopen(fmt::format("lib{}.so.{}", name, cuda_major).c_str(), RTLD_NOW | RTLD_NODELETE);
}

void* function_of(std::string_view name, const char* symbol) {
    void* handle = library(name);
    void* found = handle != nullptr ? dlsym(handle, symbol) : nullptr;
    if (found == nullptr) throw std::runtime_error(fmt::format("cannot load {} from lib{}", symbol, name));
    return found;
}

#define SIM_NVRTC(name) reinterpret_cast<decltype(&nvrtc##name)>(function_of("nvrtc", "nvrtc" #name))
#define SIM_JIT_LINK(name) reinterpret_cast<decltype(&nvJitLink##name)>(function_of("nvJitLink", "nvJitLink" #name))

std::vector<const char*> pointers_to(const Words& words) {
    std::vector<const char*> pointers;
    for (const std::string& word : words) pointers.push_back(word.c_str());
    return pointers;
}

/// Both libraries return data through two calls, one for the size and one for the content.
template <class Handle, class GetSize, class Get> std::string fetch(Handle handle, GetSize get_size, Get get) {
    std::size_t size = 0;
    if (get_size(handle, &size) != 0) return {};
    std::string bytes(size, '\0');
    return size == 0 || get(handle, bytes.data()) != 0 ? std::string() : bytes;
}

std::string compile_to_ir(const Code& code, const Words& flags) {
    std::vector<const char*> names, texts;
    for (const Header& header : headers_of(code)) {
        names.push_back(header.name.data()); // NOLINT(bugprone-suspicious-stringview-data-usage): see Header
        texts.push_back(header.text.data()); // NOLINT(bugprone-suspicious-stringview-data-usage)
    }
    nvrtcProgram program = nullptr;
    const std::unique_ptr<nvrtcProgram, nvrtcResult (*)(nvrtcProgram*)> owner(&program, SIM_NVRTC(DestroyProgram));
    nvrtcResult status = SIM_NVRTC(CreateProgram)(&program, code.text.c_str(), "model.cu",
                                                  static_cast<int>(names.size()), texts.data(), names.data());
    if (status == NVRTC_SUCCESS)
        status = SIM_NVRTC(CompileProgram)(program, static_cast<int>(flags.size()), pointers_to(flags).data());
    if (status != NVRTC_SUCCESS)
        throw std::runtime_error(fmt::format("NVRTC could not compile the kernels ({}):\n{}",
                                             SIM_NVRTC(GetErrorString)(status),
                                             fetch(program, SIM_NVRTC(GetProgramLogSize), SIM_NVRTC(GetProgramLog))));
    return fetch(program, SIM_NVRTC(GetLTOIRSize), SIM_NVRTC(GetLTOIR));
}

std::string link(const std::string& ir, std::vector<std::string_view> libraries, const Words& flags) {
    nvJitLinkHandle linker = nullptr;
    const std::unique_ptr<nvJitLinkHandle, nvJitLinkResult (*)(nvJitLinkHandle*)> owner(&linker, SIM_JIT_LINK(Destroy));
    const auto check = [&](nvJitLinkResult status) {
        if (status != NVJITLINK_SUCCESS)
            throw std::runtime_error(
                fmt::format("nvJitLink could not link the kernels (status {}):\n{}", static_cast<int>(status),
                            fetch(linker, SIM_JIT_LINK(GetErrorLogSize), SIM_JIT_LINK(GetErrorLog))));
    };
    check(SIM_JIT_LINK(Create)(&linker, static_cast<unsigned>(flags.size()), pointers_to(flags).data()));
    check(SIM_JIT_LINK(AddData)(linker, NVJITLINK_INPUT_LTOIR, ir.data(), ir.size(), "model"));
    libraries.push_back(sim_samplers_code());
    for (const std::string_view library : libraries)
        check(SIM_JIT_LINK(AddData)(linker, NVJITLINK_INPUT_FATBIN, library.data(), library.size(), "module"));
    check(SIM_JIT_LINK(Complete)(linker));
    return fetch(linker, SIM_JIT_LINK(GetLinkedCubinSize), SIM_JIT_LINK(GetLinkedCubin));
}

} // namespace

std::string missing_compiler() {
    for (const std::string_view name : {"nvrtc", "nvJitLink"})
        if (library(name) == nullptr)
            return fmt::format("lib{}.so.{} of the CUDA toolkit is not installed", name, cuda_major);
    return {};
}

// The result is a CUBIN, because a driver older than the toolkit refuses the toolkit's PTX. Contraction into FMA is off
// for both compiling and linking, so that a formula gives bit-identical results in every kernel.
std::string build(const Code& code, int architecture) {
    const Words compile_flags{fmt::format("-arch=compute_{}", architecture),
                              "-std=c++20",
                              "-dlto",
                              "-rdc=true",
                              "-default-device",
                              "-fmad=false"};
    Words link_flags{fmt::format("-arch=sm_{}", architecture), "-lto", "-fma=0", "-split-compile=8"};
    if (code.registers_of_parts > 0) {
        link_flags.back() = "-split-compile-extended=8";
        link_flags.push_back(fmt::format("-maxrregcount={}", code.registers_of_parts));
    }
    int major = 0, minor = 0;
    SIM_NVRTC(Version)(&major, &minor);
    const std::string toolchain = fmt::format("NVRTC {}.{} {} {} {}", major, minor, fmt::join(compile_flags, " "),
                                              fmt::join(link_flags, " "), sim_samplers_code());
    const CachedCode cached(code, toolchain, "model.cu", "model.cubin", [&](const std::filesystem::path& folder) {
        write_file(folder / "model.cubin", link(compile_to_ir(code, compile_flags), code.linked, link_flags));
    });
    return read_file(cached.product());
}

} // namespace sim::gpu
