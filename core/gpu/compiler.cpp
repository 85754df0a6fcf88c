#include "core/gpu/compiler.hpp"

#include "core/runtime/code_cache.hpp"

#include <fmt/format.h>
#include <nvJitLink.h>
#include <nvrtc.h>

#include <stdexcept>

SIM_EMBED(sim_samplers_code, SIM_SAMPLERS_IR)

namespace sim::gpu {
namespace {

using Words = std::vector<std::string>;

std::vector<const char*> pointers_to(const Words& words) {
    std::vector<const char*> pointers;
    for (const std::string& word : words) pointers.push_back(word.c_str());
    return pointers;
}

/// Both libraries hand out bytes by a call for the size and a call for the content.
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
    const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, nvrtcDestroyProgram);
    nvrtcResult status = nvrtcCreateProgram(&program, code.text.c_str(), "model.cu", static_cast<int>(names.size()),
                                            texts.data(), names.data());
    if (status == NVRTC_SUCCESS)
        status = nvrtcCompileProgram(program, static_cast<int>(flags.size()), pointers_to(flags).data());
    if (status != NVRTC_SUCCESS)
        throw std::runtime_error(fmt::format("NVRTC could not compile the kernels ({}):\n{}",
                                             nvrtcGetErrorString(status),
                                             fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog)));
    return fetch(program, nvrtcGetLTOIRSize, nvrtcGetLTOIR);
}

std::string link(const std::string& ir, std::vector<std::string_view> libraries, const Words& flags) {
    nvJitLinkHandle linker = nullptr;
    const std::unique_ptr<nvJitLinkHandle, nvJitLinkResult (*)(nvJitLinkHandle*)> owner(&linker, nvJitLinkDestroy);
    const auto check = [&](nvJitLinkResult status) {
        if (status != NVJITLINK_SUCCESS)
            throw std::runtime_error(fmt::format("nvJitLink could not link the kernels (status {}):\n{}",
                                                 static_cast<int>(status),
                                                 fetch(linker, nvJitLinkGetErrorLogSize, nvJitLinkGetErrorLog)));
    };
    check(nvJitLinkCreate(&linker, static_cast<unsigned>(flags.size()), pointers_to(flags).data()));
    check(nvJitLinkAddData(linker, NVJITLINK_INPUT_LTOIR, ir.data(), ir.size(), "model"));
    libraries.push_back(sim_samplers_code());
    for (const std::string_view library : libraries)
        check(nvJitLinkAddData(linker, NVJITLINK_INPUT_FATBIN, library.data(), library.size(), "module"));
    check(nvJitLinkComplete(linker));
    return fetch(linker, nvJitLinkGetLinkedCubinSize, nvJitLinkGetLinkedCubin);
}

} // namespace

// The product is a CUBIN, because a driver older than the toolkit refuses its PTX. Contraction is off in both steps,
// so that a formula has the same bits in every kernel.
std::string build(const Code& code, int architecture) {
    const Words compile_flags{fmt::format("-arch=compute_{}", architecture),
                              "-std=c++20",
                              "-dlto",
                              "-rdc=true",
                              "-default-device",
                              "-fmad=false"};
    const Words link_flags{fmt::format("-arch=sm_{}", architecture), "-lto", "-fma=0"};
    int major = 0, minor = 0;
    nvrtcVersion(&major, &minor);
    const std::string toolchain = fmt::format("NVRTC {}.{} {} {} {}", major, minor, fmt::join(compile_flags, " "),
                                              fmt::join(link_flags, " "), sim_samplers_code());
    const CachedCode cached(code, toolchain, "model.cu", "model.cubin", [&](const std::filesystem::path& folder) {
        write_file(folder / "model.cubin", link(compile_to_ir(code, compile_flags), code.linked, link_flags));
    });
    return read_file(cached.product());
}

} // namespace sim::gpu
