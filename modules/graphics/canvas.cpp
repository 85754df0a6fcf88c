// Pictures with no display, through EGL.
#include "chart.hpp"
#include "figure.hpp"
#include "opengl.hpp"

#include <epoxy/egl.h>
#include <stb_image_write.h>

#include <cmath>

namespace sim::graphics {
namespace {

/// It stays current on the thread that made it.
class Context {
public:
    /// Takes the first device that serves. GPUs come before the software renderer.
    Context() {
        std::array<EGLDeviceEXT, 32> devices{};
        EGLint count = 0;
        if (epoxy_has_egl() && epoxy_has_egl_extension(EGL_NO_DISPLAY, "EGL_EXT_platform_device"))
            eglQueryDevicesEXT(devices.size(), devices.data(), &count);
        if (std::ranges::none_of(std::span(devices).first(static_cast<std::size_t>(count)),
                                 [&](EGLDeviceEXT device) { return open(device); }))
            throw InputError("error: pictures need OpenGL 3.3 through EGL, which this machine lacks\n"
                             "    install a GPU's driver, or Mesa: libegl1, libgl1 and libgl1-mesa-dri");
    }
    ~Context() {
        eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
        eglDestroyContext(display_, context_);
    }
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;

private:
    bool open(EGLDeviceEXT device) {
        constexpr EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 3, EGL_NONE};
        display_ = eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, device, nullptr);
        if (eglInitialize(display_, nullptr, nullptr) == EGL_FALSE || eglBindAPI(EGL_OPENGL_API) == EGL_FALSE)
            return false;
        context_ = eglCreateContext(display_, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
        return context_ != EGL_NO_CONTEXT &&
               eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, context_) == EGL_TRUE;
    }

    EGLDisplay display_ = EGL_NO_DISPLAY;
    EGLContext context_ = EGL_NO_CONTEXT;
};

/// Text grows with the picture, and stays legible in a small one.
float scale_for(const Look& look) {
    const auto [width, height] = look.size.value_or(gl::Size{1280, 720});
    return std::clamp(std::sqrt(static_cast<float>(width * height) / (1280 * 720)), 0.8F, 8.0F);
}

/// Returns the measured species whose series go under the maps of a result, or -1. One that is shown comes first.
int species_to_compare(const Scene& scene) {
    if (scene.records.empty() || scene.measured.empty()) return -1;
    const auto shown = std::ranges::find_first_of(scene.measured, scene.look.shown, {}, &Measured::species);
    return (shown != scene.measured.end() ? *shown : scene.measured[0]).species;
}

class Offscreen : public Canvas {
public:
    Offscreen(const Scene& scene, bool has_gpu)
        : scene_(scene), gui_(scene, scale_for(scene.look)), figure_(scene, gui_, has_gpu),
          plotted_(species_to_compare(scene)), size_(scene.look.size.value_or(natural_size())), target_(size_),
          wish_(figure_.arrange({{0, 0}, {extent().x, top_of_the_chart()}})) {
        wish_.plotted = plotted_;
    }

    gl::Size size() const override { return size_; }
    Wish wish() const override { return wish_; }

    std::string pixels(const Picture& picture) override {
        const auto lock = gui_.use();
        ImGui::GetIO().DisplaySize = extent();
        gui_.begin_frame();
        figure_.draw(picture, true);
        if (plotted_ >= 0) draw_probes(gui_, scene_, {{0, top_of_the_chart()}, extent()}, plotted_, picture);
        target_.bind();
        gui_.end_frame();
        const std::size_t row = 3 * static_cast<std::size_t>(size_[0]);
        std::string upwards(row * static_cast<std::size_t>(size_[1]), 0), downwards;
        glPixelStorei(GL_PACK_ALIGNMENT, 1);
        glReadPixels(0, 0, size_[0], size_[1], GL_RGB, GL_UNSIGNED_BYTE, upwards.data());
        gl::check("read a picture");
        for (std::size_t end = upwards.size(); end > 0; end -= row) downwards.append(upwards, end - row, row);
        return downwards;
    }

    std::string png(const Picture& picture) override {
        std::string bytes;
        const auto append = [](void* to, void* part, int count) {
            static_cast<std::string*>(to)->append(static_cast<const char*>(part), static_cast<std::size_t>(count));
        };
        if (stbi_write_png_to_func(append, &bytes, size_[0], size_[1], 3, pixels(picture).data(), 0) == 0)
            throw std::bad_alloc();
        return bytes;
    }

private:
    ImVec2 extent() const { return {static_cast<float>(size_[0]), static_cast<float>(size_[1])}; }

    float top_of_the_chart() const {
        return extent().y - (plotted_ < 0 ? 0 : std::min(chart_height * gui_.scale, extent().y / 2));
    }

    gl::Size natural_size() {
        const auto [width, height] = figure_.size_within({1280, 900});
        return {width, height + (plotted_ < 0 ? 0 : chart_height)};
    }

    static constexpr int chart_height = 280;

    const Scene& scene_;
    Context context_;
    Gui gui_;
    Figure figure_;
    int plotted_;
    gl::Size size_;
    gl::Target target_;
    Wish wish_;
};

} // namespace

std::unique_ptr<Canvas> open_canvas(const Scene& scene, bool has_gpu) {
    return std::make_unique<Offscreen>(scene, has_gpu);
}

} // namespace sim::graphics
