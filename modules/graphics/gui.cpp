#include "gui.hpp"

#include "gl.hpp"

#include <backends/imgui_impl_opengl3.h>
#include <sim/module/registry.hpp>

#include <cmath>

SIM_EMBED(sim_font, SIM_FONT)

namespace sim::graphics {
namespace {

constexpr float type_sizes[] = {14, 16, 21};

void set_style(float scale) {
    ImGui::StyleColorsLight();
    ImGuiStyle& style = ImGui::GetStyle();
    style.WindowPadding = {12, 10};
    style.FramePadding = {7, 3};
    style.ItemSpacing = {7, 5};
    style.FrameRounding = style.GrabRounding = style.PopupRounding = 3;
    style.WindowBorderSize = 0;
    style.FrameBorderSize = 1;
    style.ScaleAllSizes(scale);
    for (const auto& [part, rgb] : {std::pair{ImGuiCol_WindowBg, 0xf3f4f6},
                                    {ImGuiCol_Text, 0x20242a},
                                    {ImGuiCol_TextDisabled, 0x5c636e},
                                    {ImGuiCol_Border, 0xc9cdd4},
                                    {ImGuiCol_Button, 0xdde6f3},
                                    {ImGuiCol_Header, 0xe2e5ea},
                                    {ImGuiCol_SliderGrab, 0x9fc0ec},
                                    {ImGuiCol_PlotHistogram, 0x9fc0ec}})
        style.Colors[part] = ImGui::ColorConvertU32ToFloat4(colour(static_cast<unsigned>(rgb)));
}

} // namespace

std::unique_lock<std::mutex> Gui::use() const {
    static std::mutex mutex;
    std::unique_lock lock(mutex);
    ImGui::SetCurrentContext(context_);
    return lock;
}

Gui::Gui(const Scene& scene, float by) : scale(by) {
    const auto lock = use();
    context_ = ImGui::CreateContext();
    ImGuiIO& io = ImGui::GetIO();
    io.IniFilename = nullptr;
    set_style(scale);

    ImFontGlyphRangesBuilder builder;
    builder.AddRanges(io.Fonts->GetGlyphRangesDefault());
    builder.AddText(("⁰⁴⁵⁶⁷⁸⁹⁻−…" + scene.title).c_str());
    for (const Quantity& each : scene.quantities) builder.AddText((each.name + each.long_name + each.units).c_str());
    for (const Parameter& each : scene.parameters) builder.AddText((each.name + each.units).c_str());
    for (const Marker& each : scene.probes) builder.AddText(each.name.c_str());
    builder.BuildRanges(&glyphs_);
    ImFontConfig config;
    config.FontDataOwnedByAtlas = false;
    config.OversampleH = 2;
    for (std::size_t n = 0; n < fonts_.size(); ++n)
        fonts_[n] = io.Fonts->AddFontFromMemoryTTF(
            const_cast<char*>(sim_font().data()), // NOLINT(*-const-cast): it is only read
            static_cast<int>(sim_font().size()), std::round(scale * type_sizes[n]), &config, glyphs_.Data);
    io.FontDefault = fonts_[0];
    if (!ImGui_ImplOpenGL3_Init("#version 330 core")) throw std::runtime_error("Dear ImGui could not load OpenGL");
}

Gui::~Gui() {
    const auto lock = use();
    ImGui_ImplOpenGL3_Shutdown();
    ImGui::DestroyContext();
}

void Gui::begin_frame() const {
    ImGui_ImplOpenGL3_NewFrame();
    ImGui::NewFrame();
}

void Gui::end_frame() const {
    ImGui::Render();
    glClearColor(1, 1, 1, 1);
    glClear(GL_COLOR_BUFFER_BIT);
    ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData());
    gl::check("draw a frame");
}

ImVec2 Gui::size_of(const std::string& text, Type type) const {
    ImFont& font = *fonts_[static_cast<std::size_t>(type)];
    return font.CalcTextSizeA(font.FontSize, FLT_MAX, 0, text.c_str());
}

std::string Gui::fitted(std::string text, Type type, float width) const {
    std::ranges::replace(text, '\n', ' ');
    if (size_of(text, type).x <= width) return text;
    ImFont& font = *fonts_[static_cast<std::size_t>(type)];
    const char* rest = text.c_str();
    font.CalcTextSizeA(font.FontSize, width - size_of("…", type).x, 0, text.c_str(), nullptr, &rest);
    return std::string(text.c_str(), rest) + "…";
}

void Gui::write(const std::string& text, ImVec2 at, ImVec2 anchor, Type type, ImU32 ink) const {
    const ImVec2 size = size_of(text, type);
    ImFont* font = fonts_[static_cast<std::size_t>(type)];
    page().AddText(font, font->FontSize, {std::round(at.x - anchor.x * size.x), std::round(at.y - anchor.y * size.y)},
                   ink, text.c_str());
}

void Gui::write_upright(const std::string& text, ImVec2 middle) const {
    const int first = page().VtxBuffer.Size;
    write(text, {0, 0}, {0, 0}, Type::small);
    const ImVec2 size = size_of(text, Type::small),
                 corner{std::round(middle.x - size.y / 2), std::round(middle.y + size.x / 2)};
    for (int n = first; n < page().VtxBuffer.Size; ++n) {
        ImVec2& point = page().VtxBuffer[n].pos;
        point = corner + ImVec2(point.y, -point.x);
    }
}

} // namespace sim::graphics
