// The window, through GLFW.
#include "opengl.hpp"
#include "panel.hpp"

#include <GLFW/glfw3.h>
#include <backends/imgui_impl_glfw.h>
#include <fmt/format.h>

#include <chrono>
#include <deque>
#include <thread>
#include <utility>

namespace sim::graphics {
namespace {

constexpr double frame_seconds = 1.0 / 60;

/// With its OpenGL context, which stays current on the thread that made it.
class Frame {
public:
    explicit Frame(const Scene& scene) {
        const auto refuse = [](std::string_view cause) {
            const char* detail = nullptr;
            glfwGetError(&detail);
            const std::string message =
                fmt::format("error: {} ({})\n    without one, --frames FOLDER draws each record of a run, and "
                            "`sim render FILE.h5 --output F` draws a result",
                            cause, detail != nullptr ? detail : "GLFW gives no cause");
            glfwTerminate();
            throw InputError(message);
        };
        if (glfwInit() == GLFW_FALSE) refuse("there is no display for a window");
        glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
        glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 3);
        glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);

        gl::Size screen{1280, 720};
        if (GLFWmonitor* monitor = glfwGetPrimaryMonitor())
            glfwGetMonitorWorkarea(monitor, nullptr, nullptr, &screen[0], &screen[1]);
        glfwWindowHint(GLFW_SCALE_TO_MONITOR, scene.look.size ? GLFW_TRUE : GLFW_FALSE);
        const auto [width, height] =
            scene.look.size.value_or(gl::Size{std::min(screen[0] * 9 / 10, screen[1] * 8 / 5), screen[1] * 9 / 10});
        handle = glfwCreateWindow(width, height, "sim", nullptr, nullptr);
        if (handle == nullptr) refuse("the display has no window with OpenGL 3.3");
        glfwMakeContextCurrent(handle);
        glfwSwapInterval(0); // the loop keeps its own pace, and can so tell what a frame costs
    }
    ~Frame() { glfwTerminate(); }
    Frame(const Frame&) = delete;
    Frame& operator=(const Frame&) = delete;

    float scale() const {
        float across = 1;
        glfwGetWindowContentScale(handle, &across, nullptr);
        return std::max(1.0F, std::round(4 * across) / 4);
    }

    GLFWwindow* handle = nullptr;
};

class Desktop : public Window {
public:
    Desktop(const Scene& scene, bool has_gpu)
        : scene_(scene), frame_(scene), gui_(scene, frame_.scale()), figure_(scene, gui_, has_gpu),
          shares_cores_(!has_gpu) {
        GLFWwindow* handle = frame_.handle;
        glfwSetWindowUserPointer(handle, this);
        glfwSetCursorPosCallback(handle, [](GLFWwindow* window, double, double) { stirred(window); });
        glfwSetMouseButtonCallback(handle, [](GLFWwindow* window, int, int, int) { stirred(window); });
        glfwSetScrollCallback(handle, [](GLFWwindow* window, double, double) { stirred(window); });
        glfwSetWindowRefreshCallback(handle, [](GLFWwindow* window) { stirred(window); });
        const auto lock = gui_.use();
        ImGui_ImplGlfw_InitForOpenGL(handle, true); // it calls those too
        glfwSetKeyCallback(handle, [](GLFWwindow* window, int key, int code, int action, int modifiers) {
            Desktop& self = stirred(window);
            if (action == GLFW_RELEASE) return self.released_.push_back(key);
            self.keys_.emplace_back(key, (modifiers & GLFW_MOD_CONTROL) != 0);
            std::erase(self.released_, key);
            ImGui_ImplGlfw_KeyCallback(window, key, code, action, modifiers);
        });
    }
    ~Desktop() override {
        const auto lock = gui_.use();
        ImGui_ImplGlfw_Shutdown();
    }
    Desktop(const Desktop&) = delete;
    Desktop& operator=(const Desktop&) = delete;

    std::size_t show(Feed& feed) override;

private:
    static Desktop& stirred(GLFWwindow* window) {
        Desktop& self = *static_cast<Desktop*>(glfwGetWindowUserPointer(window));
        self.frames_owed_ = std::min(self.frames_owed_ + 3, 30); // Dear ImGui takes a few frames to act on an event
        return self;
    }

    float height_of_plots(const Panel& panel, float of_window) const {
        return panel.plotted() >= 0 ? std::min(180 * gui_.scale, of_window / 3) : 0;
    }

    void shrink_to_the_figure(const Panel& panel);
    void take_keys(Feed& feed, Panel& panel, const Status& status);
    void draw(Panel& panel, Pointer& pointer, const Status& status, const Picture& picture, bool is_new);
    void draw_plots(Rect area, int species, const Picture& picture) const;
    void set_title(const Status& status);

    const Scene& scene_;
    Frame frame_;
    Gui gui_;
    Figure figure_;
    bool shares_cores_; ///< with the run
    Wish wish_;
    std::deque<std::pair<int, bool>> keys_; ///< each with whether Ctrl was held
    std::vector<int> released_; ///< Dear ImGui learns of these after the frame, or it would miss a tap within one
    int frames_owed_ = 0;
    std::string title_;
};

void Desktop::take_keys(Feed& feed, Panel& panel, const Status& status) {
    // WantTextInput alone stays true for two frames after an entry has ended.
    const bool is_typing = ImGui::GetIO().WantTextInput && ImGui::IsAnyItemActive();
    while (!keys_.empty()) {
        const auto [key, with_control] = keys_.front();
        keys_.pop_front();
        if (with_control && key == GLFW_KEY_Q) glfwSetWindowShouldClose(frame_.handle, GLFW_TRUE);
        if (with_control && key == GLFW_KEY_S && feed.helm() != nullptr) {
            panel.complaint.clear();
            feed.helm()->save(figure_.look);
        }
        if (!with_control && !is_typing) panel.press(key, status);
        if (is_typing && (key == GLFW_KEY_ENTER || key == GLFW_KEY_KP_ENTER || key == GLFW_KEY_ESCAPE))
            return; // the rest wait for the frame that ends the entry
    }
}

void Desktop::set_title(const Status& status) {
    const std::string title = fmt::format("{} - {}{} - sim", scene_.title, time_text(scene_, status.time),
                                          status.finished ? ", finished" : (status.paused ? ", paused" : ""));
    if (title != std::exchange(title_, title)) glfwSetWindowTitle(frame_.handle, title.c_str());
}

void Desktop::draw_plots(Rect area, int species, const Picture& picture) const {
    const Quantity& quantity = scene_.quantities[species];
    Rect budget = area;
    if (!picture.probes.empty()) {
        budget.least.x = area.most.x = area.middle().x;
        draw_probes(gui_, scene_, area, species, picture);
    }
    std::vector<Curve> terms = picture.budget;
    for (Curve& term : terms) // those that are left out keep their colours
        if (term.name != "mass" && std::ranges::count(term.values, 0.0) == std::ssize(term.values)) term = {};
    draw_series(gui_, scene_, budget, label_of({"budget of " + quantity.name, "", picture.mass_units}), terms,
                picture.time);
}

// It keeps the room that the controls and the plots need.
void Desktop::shrink_to_the_figure(const Panel& panel) {
    const auto lock = gui_.use();
    gl::Size size{};
    glfwGetWindowSize(frame_.handle, size.data(), &size[1]);
    const ImVec2 most(static_cast<float>(size[0]), static_cast<float>(size[1]));
    const ImVec2 rest(Panel::width * gui_.scale, height_of_plots(panel, most.y)),
        least = gui_.scale * ImVec2(1150, 600);
    const auto [width, height] = figure_.size_within(most - rest);
    glfwSetWindowSize(frame_.handle,
                      static_cast<int>(std::min(most.x, std::max(least.x, rest.x + static_cast<float>(width)))),
                      static_cast<int>(std::min(most.y, std::max(least.y, rest.y + static_cast<float>(height)))));
}

void Desktop::draw(Panel& panel, Pointer& pointer, const Status& status, const Picture& picture, bool is_new) {
    ImGui_ImplGlfw_NewFrame();
    gui_.begin_frame();
    const float s = gui_.scale;
    const ImVec2 size = ImGui::GetIO().DisplaySize;
    panel.draw({{0, 0}, {Panel::width * s, size.y}}, status, picture);

    const int plotted = panel.plotted();
    const Rect area{{Panel::width * s, 0}, {size.x, size.y - height_of_plots(panel, size.y)}};
    wish_ = figure_.arrange(area);
    wish_.plotted = plotted;
    pointer.act(picture, wish_);
    figure_.draw(picture, is_new);
    if (plotted >= 0) draw_plots({{area.least.x, area.most.y}, size}, plotted, picture);
    if (const std::string& message = panel.complaint.empty() ? status.message : panel.complaint; !message.empty()) {
        const std::string text = gui_.fitted(message, Type::small, area.width() - 20 * s);
        const ImVec2 corner(area.most.x - gui_.size_of(text, Type::small).x - 20 * s, 0);
        Gui::page().AddRectFilled(corner, {area.most.x, 26 * s}, colour(0xfff1c2));
        gui_.write(text, corner + s * ImVec2(10, 13), {0, 0.5}, Type::small);
    }
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    gui_.end_frame();
    for (const int key : std::exchange(released_, {}))
        ImGui_ImplGlfw_KeyCallback(frame_.handle, key, 0, GLFW_RELEASE, 0);
}

// It draws when there is something new. A software renderer takes the cores of a run on the CPU, so unless the user is
// at work, it then gets a quarter of the time at most.
std::size_t Desktop::show(Feed& feed) {
    Pointer pointer(feed, figure_);
    Panel panel(feed, figure_, pointer.brush);
    if (!scene_.look.size) shrink_to_the_figure(panel);
    const Picture none{.time = scene_.span[0]};
    std::shared_ptr<const Picture> drawn;
    double drawn_at = -1, cost = 0, next_frame = 0;
    std::size_t count = 0;
    for (Status status = feed.status(); !status.over && glfwWindowShouldClose(frame_.handle) == GLFW_FALSE;
         status = feed.status()) {
        const double now = glfwGetTime();
        const std::shared_ptr<const Picture> picture = feed.look_at(wish_);
        auto lock = gui_.use();
        glfwPollEvents();
        take_keys(feed, panel, status);
        const bool is_due = frames_owed_ > 0 || now - drawn_at > std::max(4 * cost, picture != drawn ? 0 : 0.25);
        if (is_due) draw(panel, pointer, status, picture ? *picture : none, picture != drawn);
        lock.unlock();
        if (is_due) {
            glfwSwapBuffers(frame_.handle);
            set_title(status);
            count += picture != drawn ? 1 : 0;
            drawn = picture;
            drawn_at = now;
            frames_owed_ = std::max(frames_owed_ - 1, 0);
            cost = shares_cores_ ? std::min(glfwGetTime() - now, 0.25) : 0;
        }
        next_frame = std::max(next_frame, now - frame_seconds) + frame_seconds; // a late frame does not delay the next
        std::this_thread::sleep_for(std::chrono::duration<double>(next_frame - glfwGetTime()));
    }
    return count;
}

} // namespace

std::unique_ptr<Window> open_window(const Scene& scene, bool has_gpu) {
    return std::make_unique<Desktop>(scene, has_gpu);
}

} // namespace sim::graphics
