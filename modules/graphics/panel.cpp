#include "panel.hpp"

#include <GLFW/glfw3.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>

namespace sim::graphics {
namespace {

constexpr double largest = 1e300;

/// Puts a label on the left, and leaves the rest of the line to the next widget.
void label(const std::string& text) {
    ImGui::AlignTextToFramePadding();
    ImGui::TextUnformatted(text.c_str());
    ImGui::SameLine(6.5F * ImGui::GetFontSize());
    ImGui::SetNextItemWidth(-FLT_MIN);
}

void remark(const std::string& text) {
    ImGui::PushTextWrapPos();
    ImGui::TextDisabled("%s", text.c_str());
    ImGui::PopTextWrapPos();
}

bool section(const char* name) {
    ImGui::Spacing();
    return ImGui::CollapsingHeader(name, ImGuiTreeNodeFlags_DefaultOpen);
}

/// Gives the one that has just been chosen.
std::optional<std::size_t> menu(const std::string& name, const std::string& present,
                                std::span<const std::string> choices) {
    std::optional<std::size_t> chosen;
    label(name);
    if (!ImGui::BeginCombo(("##" + name).c_str(), present.c_str(), ImGuiComboFlags_HeightLarge)) return chosen;
    for (std::size_t n = 0; n < choices.size(); ++n)
        if (ImGui::Selectable(choices[n].c_str(), choices[n] == present) && choices[n] != present) chosen = n;
    ImGui::EndCombo();
    return chosen;
}

/// Two decades around a size, or from −1 to 1 for none. ImGui's own log scale is too coarse for small numbers.
bool slider_around(const char* name, double size, double& value) {
    float way = static_cast<float>(size == 0 ? value : std::log10(std::max(value / size, 1e-3)));
    if (!ImGui::SliderFloat(name, &way, -1, 1, "", ImGuiSliderFlags_NoInput | ImGuiSliderFlags_NoRoundToFormat))
        return false;
    value = std::stod(fmt::format("{:.3g}", size == 0 ? way : size * std::pow(10, way)));
    return true;
}

} // namespace

Panel::Panel(Feed& feed, Figure& figure, Brush& brush)
    : feed_(feed), scene_(feed.scene()), figure_(figure), look_(figure.look), brush_(brush), chosen_(look_.shown[0]),
      speed_(look_.speed > 0 ? look_.speed : round_up(std::max(scene_.span[1] - scene_.span[0], 1e-30) / 60)) {}

// ImGui's own box would read "1/day" as 1.
bool Panel::number_box(const char* name, double& value, Range allowed) {
    std::array<char, 40> room{};
    fmt::format_to_n(room.data(), room.size() - 1, "{:.4g}", value);
    if (!ImGui::InputText(name, room.data(), room.size(),
                          ImGuiInputTextFlags_EnterReturnsTrue | ImGuiInputTextFlags_AutoSelectAll |
                              ImGuiInputTextFlags_CharsNoBlank))
        return false;
    complaint.clear();
    const std::string_view text = room.data();
    double typed = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), typed);
    if (error != std::errc{} || *end != 0 || !std::isfinite(typed))
        complaint = fmt::format("'{}' is not a plain number, such as 0.5 or 2e-3, in the units of its label", text);
    else if (typed <= allowed[0] || typed >= allowed[1])
        complaint = fmt::format("That must be {} {}", typed <= allowed[0] ? "above" : "below",
                                number_text(typed <= allowed[0] ? allowed[0] : allowed[1]));
    else
        value = typed;
    return complaint.empty();
}

int Panel::plotted() const { return shows_series && chosen_ < scene_.species ? chosen_ : -1; }

int Panel::record_at(double time) const {
    return static_cast<int>(std::ranges::lower_bound(scene_.records, time) - scene_.records.begin());
}

void Panel::switch_scale() {
    look_.logarithmic = shows_log_ = !shows_log_;
    look_.chooses_scale = false;
}

void Panel::press(int key, const Status& status) {
    if (key == GLFW_KEY_SPACE) feed_.pause(!status.paused);
    if (key == GLFW_KEY_RIGHT) feed_.step();
    if (key == GLFW_KEY_LEFT && !scene_.records.empty()) {
        feed_.pause(true);
        feed_.seek(static_cast<std::size_t>(std::max(0, record_at(status.time) - 1)));
    }
    if (key == GLFW_KEY_B) brush_.is_on = !brush_.is_on;
    if (key == GLFW_KEY_L) switch_scale();
    if (key == GLFW_KEY_HOME) figure_.show_all();
}

void Panel::draw_clock(const Status& status) {
    const ImVec2 half((ImGui::GetContentRegionAvail().x - ImGui::GetStyle().ItemSpacing.x) / 2,
                      1.9F * ImGui::GetFontSize());
    ImGui::BeginDisabled(status.finished);
    if (ImGui::Button(status.paused ? "Play (space)###play" : "Pause (space)###play", half))
        feed_.pause(!status.paused);
    ImGui::SameLine();
    if (ImGui::Button("Step (right)", half)) feed_.step();
    ImGui::EndDisabled();
    if (!scene_.records.empty()) {
        int record = record_at(status.time);
        ImGui::SetNextItemWidth(-FLT_MIN);
        if (ImGui::SliderInt("##time", &record, 0, static_cast<int>(scene_.records.size()) - 1,
                             time_text(scene_, status.time).c_str(), ImGuiSliderFlags_NoInput)) {
            feed_.pause(true);
            feed_.seek(static_cast<std::size_t>(record));
        }
        return;
    }
    const double share = (status.time - scene_.span[0]) / (scene_.span[1] - scene_.span[0]);
    ImGui::ProgressBar(static_cast<float>(share), {-FLT_MIN, 0}, status.finished ? "finished" : nullptr);
    const bool runs = !status.paused && !status.finished;
    remark(fmt::format("{} steps/s, of {} each", number_text(runs ? status.steps_per_second : 0, 3),
                       duration_text(status.step)));
    remark(fmt::format("{} cell-steps/s", number_text(runs ? status.cell_steps_per_second : 0, 3)));
}

void Panel::draw_speed() {
    bool is_limited = look_.speed > 0;
    bool changed = ImGui::Checkbox("speed", &is_limited);
    ImGui::SameLine(6.5F * ImGui::GetFontSize());
    ImGui::SetNextItemWidth(-FLT_MIN);
    auto decades = static_cast<float>(std::log10(speed_ / std::max(scene_.span[1] - scene_.span[0], 1e-30)));
    const std::string text = is_limited ? duration_text(speed_) + " a second"
                                        : (scene_.records.empty() ? "as fast as it can" : "10 records a second");
    if (ImGui::SliderFloat("##speed", &decades, -5, 0, text.c_str(),
                           ImGuiSliderFlags_NoInput | ImGuiSliderFlags_NoRoundToFormat)) {
        speed_ = std::pow(10, decades) * (scene_.span[1] - scene_.span[0]);
        changed = is_limited = true;
    }
    if (changed) feed_.set_speed(look_.speed = is_limited ? speed_ : 0);
}

void Panel::draw_parameters(const Status& status) {
    if (scene_.parameters.empty() || !section("Parameters")) return;
    if (!ImGui::IsAnyItemActive()) dragged_.reset();
    for (std::size_t n = 0; n < scene_.parameters.size(); ++n) {
        const Parameter& parameter = scene_.parameters[n];
        double value = dragged_ && dragged_->first == n ? dragged_->second : status.parameters[n];
        ImGui::PushID(static_cast<int>(n));
        ImGui::TextUnformatted(label_of({parameter.name, "", parameter.units}).c_str());
        ImGui::SetNextItemWidth(-5.5F * ImGui::GetFontSize() - ImGui::GetStyle().ItemSpacing.x);
        const bool slid = slider_around("##slider", parameter.value, value);
        if (slid) dragged_ = {n, value};
        ImGui::SameLine();
        ImGui::SetNextItemWidth(-FLT_MIN);
        if ((number_box("##number", value, {-largest, largest}) || slid) && value != status.parameters[n])
            feed_.helm()->set_parameter(n, value);
        ImGui::PopID();
    }
}

void Panel::draw_methods(const Status& status) {
    if (!section("Methods")) return;
    if (!scene_.advection_modules.empty())
        if (const auto chosen = menu("advection", status.advection, scene_.advection_modules))
            feed_.helm()->set_advection(scene_.advection_modules[*chosen]);
    if (const auto chosen = menu("strategy", status.strategy, scene_.strategies))
        feed_.helm()->set_strategy(scene_.strategies[*chosen]);
    remark(status.device + (figure_.uses_interop() ? ", CUDA-GL interop" : ""));
}

void Panel::draw_brush(const Picture& picture) {
    if (!section("Brush")) return;
    ImGui::Checkbox("release where I click (B)", &brush_.is_on);
    if (!brush_.is_on) return;
    label("radius");
    ImGui::SliderFloat("##radius", &brush_.radius, 2, 100, "%.0f pixels", ImGuiSliderFlags_AlwaysClamp);
    for (const int shown : look_.shown) {
        if (shown >= scene_.species) continue;
        const Quantity& species = scene_.quantities[shown];
        ImGui::TextUnformatted(("adds to " + label_of({species.name, "", species.units})).c_str());
        ImGui::SetNextItemWidth(-FLT_MIN);
        number_box(("##adds" + species.name).c_str(), brush_.concentration(shown, figure_, picture), {0, 1e30});
    }
}

void Panel::draw_quantities() {
    std::vector<std::string> names;
    for (const int shown : look_.shown) names.push_back(scene_.quantities[shown].name);
    label("show");
    if (ImGui::BeginCombo("##show", fmt::format("{}", fmt::join(names, ", ")).c_str(), ImGuiComboFlags_HeightLarge)) {
        for (int n = 0; n < std::ssize(scene_.quantities); ++n) {
            bool is_shown = std::ranges::count(look_.shown, n) > 0;
            if (!ImGui::Checkbox(scene_.quantities[n].name.c_str(), &is_shown)) continue;
            if (is_shown && look_.shown.size() < Look::most_shown) look_.shown.push_back(chosen_ = n);
            if (!is_shown && std::ranges::count(look_.shown, n) < std::ssize(look_.shown)) std::erase(look_.shown, n);
        }
        ImGui::EndCombo();
        if (std::ranges::count(look_.shown, chosen_) == 0) chosen_ = look_.shown[0];
    } else if (names.size() > 1) {
        if (const auto chosen = menu("range, plots", scene_.quantities[chosen_].name, names))
            chosen_ = look_.shown[*chosen];
    }
}

void Panel::draw_colours(const Picture& picture) {
    std::optional<Range>& fixed = look_.ranges[chosen_];
    Range range = figure_.scale_of(chosen_, picture).range;
    const std::optional<Range> before = fixed;
    if (bool is_fixed = fixed == range; ImGui::Checkbox("fixed", &is_fixed))
        fixed = is_fixed ? std::optional(range) : std::nullopt;
    ImGui::SameLine(6.5F * ImGui::GetFontSize());
    ImGui::PushItemWidth((ImGui::GetContentRegionAvail().x - ImGui::GetStyle().ItemSpacing.x) / 2);
    const bool has_least = number_box("##least", range[0], {shows_log_ ? 0 : -largest, range[1]});
    ImGui::SameLine();
    if (number_box("##most", range[1], {range[0], largest}) || has_least) fixed = range;
    if (fixed != before && look_.chooses_scale && shows_log_) { // a range that is given would make it linear
        look_.logarithmic = true;
        look_.chooses_scale = false;
    }
    ImGui::PopItemWidth();
    if (const auto chosen = menu("colours", look_.colormap, colour_map_names()))
        look_.colormap = colour_map_names()[*chosen];
    if (bool is_on = shows_log_; ImGui::Checkbox("log (L)", &is_on)) switch_scale();
    ImGui::SameLine(6.5F * ImGui::GetFontSize());
    ImGui::Checkbox("smooth", &look_.smooth);
    if (!scene_.lattice[0].empty()) {
        ImGui::SameLine();
        ImGui::Checkbox("arrows", &look_.arrows);
    }
    ImGui::Checkbox("probes and budget", &shows_series);
}

void Panel::draw_level() {
    std::optional<double>& slice = look_.slices[2];
    const auto [least, most] = scene_.axes[2].range();
    const std::array starts{(least + most) / 2, 1.0 * scene_.outer_layer, 0.0, 0.0}; // by level
    const std::vector<std::string> names(level_names.begin(), level_names.end());
    if (const auto chosen = menu("map by", slice ? names[static_cast<int>(look_.level)] : "", names)) {
        look_.level = static_cast<Level>(*chosen);
        slice = starts[*chosen];
    }
    if (!slice) return;
    const std::string text = slice_text(scene_, 2, look_.level, *slice);
    const bool by_layer = look_.level == Level::layer, by_z = look_.level == Level::z;
    auto at = static_cast<float>(*slice);
    label("");
    if (ImGui::SliderFloat("##level", &at, static_cast<float>(by_z ? least : 0),
                           static_cast<float>(by_layer ? scene_.layers - 1 : most - (by_z ? 0 : least)), text.c_str(),
                           ImGuiSliderFlags_NoInput | ImGuiSliderFlags_NoRoundToFormat))
        slice = by_layer ? std::round(at) : std::stod(fmt::format("{:.3g}", at));
}

void Panel::draw_slices() {
    if (std::ranges::count_if(scene_.axes, [](const Axis& axis) { return axis.cells() > 1; }) < 3) return;
    if (scene_.layers > 0) draw_level();
    for (std::size_t n = scene_.layers > 0 ? 2 : 3; n-- > 0;) {
        const Axis& axis = scene_.axes[n];
        std::optional<double>& slice = look_.slices[n];
        if (slice) last_slices_[n] = slice;
        int cell = axis.cell_at(last_slices_[n].value_or(axis.centre(axis.cells() / 2)));
        bool is_on = slice.has_value();
        const bool is_last = is_on && std::ranges::count(look_.slices, std::optional<double>()) == 2;
        if (ImGui::Checkbox(("slice " + axis.name).c_str(), &is_on) && !is_last)
            slice = is_on ? std::optional(axis.centre(cell)) : std::nullopt;
        ImGui::SameLine(6.5F * ImGui::GetFontSize());
        ImGui::SetNextItemWidth(-FLT_MIN);
        if (ImGui::SliderInt(("##" + axis.name).c_str(), &cell, 0, axis.cells() - 1,
                             slice_text(scene_, static_cast<int>(n), Level::z, axis.centre(cell)).c_str(),
                             ImGuiSliderFlags_NoInput))
            slice = axis.centre(cell);
    }
}

void Panel::draw(Rect area, const Status& status, const Picture& picture) {
    if (ImGui::IsMouseClicked(ImGuiMouseButton_Left)) complaint.clear();
    shows_log_ = figure_.scale_of(chosen_, picture).logarithmic;
    ImGui::SetNextWindowPos(area.least);
    ImGui::SetNextWindowSize(area.most - area.least);
    ImGui::Begin("panel", nullptr, ImGuiWindowFlags_NoTitleBar | ImGuiWindowFlags_NoResize | ImGuiWindowFlags_NoMove);
    draw_clock(status);
    draw_speed();
    if (feed_.helm() != nullptr) {
        ImGui::BeginDisabled(status.finished);
        draw_parameters(status);
        draw_brush(picture);
        draw_methods(status);
        ImGui::EndDisabled();
    }
    if (section("Picture")) {
        draw_quantities();
        draw_colours(picture);
        draw_slices();
        remark("The wheel zooms, dragging pans, and a double click shows all.");
    }
    ImGui::Spacing();
    if (feed_.helm() != nullptr && ImGui::Button("Save as a config (Ctrl+S)", {-FLT_MIN, 0})) feed_.helm()->save(look_);
    ImGui::End();
}

} // namespace sim::graphics
