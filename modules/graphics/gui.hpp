// Dear ImGui's context and fonts, and the text that is drawn with them.
#pragma once

#include <imgui.h>
#include <sim/module/scene.hpp>

#include <mutex>

namespace sim::graphics {

inline ImVec2 operator+(ImVec2 a, ImVec2 b) { return {a.x + b.x, a.y + b.y}; }
inline ImVec2 operator-(ImVec2 a, ImVec2 b) { return {a.x - b.x, a.y - b.y}; }
inline ImVec2 operator*(float factor, ImVec2 a) { return {factor * a.x, factor * a.y}; }

/// In pixels, from the top left.
struct Rect {
    ImVec2 least, most;

    float width() const { return most.x - least.x; }
    float height() const { return most.y - least.y; }
    ImVec2 middle() const { return 0.5F * (least + most); }
    bool holds(ImVec2 point) const {
        return point.x >= least.x && point.x < most.x && point.y >= least.y && point.y < most.y;
    }
    /// By shares from the bottom left.
    ImVec2 at(double across, double up) const {
        return {least.x + static_cast<float>(across) * width(), most.y - static_cast<float>(up) * height()};
    }
};

constexpr ImU32 colour(unsigned rgb, unsigned alpha = 255) {
    return IM_COL32(rgb >> 16U, rgb >> 8U & 255U, rgb & 255U, alpha);
}
constexpr ImU32 white = colour(0xffffff), dark = colour(0x20242a), muted = colour(0x5c636e), faint = colour(0xe4e6ea);

enum class Type : unsigned char { small, normal, large };

class Gui {
public:
    /// OpenGL's context must be current. `scale` multiplies every length.
    Gui(const Scene& scene, float by);
    ~Gui();
    Gui(const Gui&) = delete;
    Gui& operator=(const Gui&) = delete;

    const float scale;

    /// ImGui has one current context for all threads, which is this one while the lock is held.
    [[nodiscard]] std::unique_lock<std::mutex> use() const;
    void begin_frame() const;
    /// Into the framebuffer that is bound.
    void end_frame() const;

    /// What lies under the widgets.
    static ImDrawList& page() { return *ImGui::GetBackgroundDrawList(); }
    ImVec2 size_of(const std::string& text, Type type) const;
    /// With an ellipsis where it is too wide.
    std::string fitted(std::string text, Type type, float width) const;
    /// `anchor` says which share of the text lies left of `at`, and which above it.
    void write(const std::string& text, ImVec2 at, ImVec2 anchor, Type type = Type::normal, ImU32 ink = dark) const;
    /// From the bottom upwards, around a point.
    void write_upright(const std::string& text, ImVec2 middle) const;

private:
    ImGuiContext* context_ = nullptr;
    ImVector<ImWchar> glyphs_;
    std::array<ImFont*, 3> fonts_{};
};

} // namespace sim::graphics
