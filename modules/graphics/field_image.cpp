#include "field_image.hpp"

#include <cmath>

namespace sim::graphics {

// It blends shades and not values, or a log scale would show each cell's corners. Drivers may fold isnan() away, so it
// looks at the bits.
const char* const FieldImage::shader_text = R"(#version 330 core
uniform sampler2D values;
uniform vec2 origin, extent; // of the view, in texels
uniform vec2 range;
uniform bool logarithmic, blends;
uniform vec3 colours[9];
uniform float levels[16]; // the shades of the contours
uniform int level_count;
in vec2 where;
out vec4 colour;

// The shade, and whether there is a value and whether it is fluid.
vec3 look_up(ivec2 at) {
    float value = texelFetch(values, clamp(at, ivec2(0), textureSize(values, 0) - 1), 0).r;
    uint bits = floatBitsToUint(value) & 0x7fffffffu;
    if (bits >= 0x7f800000u) return vec3(0, 0, bits == 0x7f800000u);
    if (logarithmic) value = value > 1e-37 ? log2(value) : -1e3;
    return vec3(clamp((value - range.x) / (range.y - range.x), -0.1, 1.1), 1, 1);
}

float covered(float share) { return clamp((share - 0.5) / max(fwidth(share), 1e-3) + 0.5, 0, 1); }

void main() {
    vec2 at = origin + where * extent;
    ivec2 corner = ivec2(floor(at - 0.5));
    vec2 way = at - 0.5 - vec2(corner);
    if (!blends) way = step(0.5, way);
    vec3 blend = mix(mix(look_up(corner), look_up(corner + ivec2(1, 0)), way.x),
                     mix(look_up(corner + ivec2(0, 1)), look_up(corner + ivec2(1, 1)), way.x), way.y);
    float shade = blend.x / max(blend.y, 1e-6), place = 8 * clamp(shade, 0, 1);
    int below = min(int(place), 7);
    vec3 fluid = mix(vec3(1), mix(colours[below], colours[below + 1], place - below), step(0.5 * blend.z, blend.y));
    float per_pixel = max(length(vec2(dFdx(shade), dFdy(shade))), 1e-6);
    float is_inside = step(0.5, blend.y - fwidth(blend.y)); // the shade of a neighbour with no value is meaningless
    for (int n = 0; n < level_count; ++n)
        fluid = mix(fluid, vec3(dot(fluid, vec3(0.2, 0.7, 0.1)) < 0.35 ? 1 : 0.08),
                    clamp(1.1 - abs(shade - levels[n]) / per_pixel, 0, 1) * is_inside);
    colour = vec4(mix(vec3(0.83, 0.80, 0.74), fluid, covered(blend.z)), 1);
})";

void FieldImage::load(const Plane& plane) {
    constexpr int most_slots = 16, most_values = 1 << 23;
    const bool is_shared = plane.on_gpu != nullptr;
    if (!slots_.empty() && (slots_[0].values->size != plane.size || (interop() != nullptr) != is_shared))
        slots_.clear();
    const int round = is_shared ? std::clamp(most_values / (plane.size[0] * plane.size[1]), 1, most_slots) : 1;
    shown_ = slots_.empty() ? 0 : (shown_ + 1) % static_cast<std::size_t>(round);
    if (shown_ == slots_.size()) {
        auto values = std::make_unique<gl::Texture>(plane.size, GL_R32F);
        auto sharing = is_shared ? std::make_unique<Interop>(*values) : nullptr;
        slots_.push_back({std::move(values), std::move(sharing)});
    }
    if (is_shared) {
        std::vector<Interop*> coming;
        for (const Slot& slot : std::span(slots_).subspan(shown_)) coming.push_back(slot.interop.get());
        Interop::give_to_cuda(coming);
        return interop()->copy(plane.on_gpu.get());
    }
    glBindTexture(GL_TEXTURE_2D, slots_[shown_].values->id());
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, plane.size[0], plane.size[1], GL_RED, GL_FLOAT, plane.values.data());
}

GLuint FieldImage::paint(const gl::Shader& shader, const Plane& plane, const Pane& pane, const Scale& scale,
                         const ColourMap& map, std::span<const double> thresholds, bool smooth) {
    if (!colours_ || colours_->texture.size != pane.pixels) colours_ = std::make_unique<gl::Target>(pane.pixels);
    std::array<float, 2> origin{}, extent{}, range{};
    // Values that are specks beside the range stay so, and the range stays within single precision.
    const double unit =
        scale.logarithmic ? plane.unit : std::max({plane.unit, -1e-30 * scale.range[0], 1e-30 * scale.range[1]});
    for (std::size_t n = 0; n < 2; ++n) {
        const double texels = plane.size[n] / (plane.extent[n][1] - plane.extent[n][0]);
        origin[n] = static_cast<float>((pane.window[n][0] - plane.extent[n][0]) * texels);
        extent[n] = static_cast<float>((pane.window[n][1] - pane.window[n][0]) * texels);
        range[n] =
            static_cast<float>(scale.logarithmic ? std::log2(scale.range[n]) - std::log2(unit) : scale.range[n] / unit);
    }
    std::vector<float> colours;
    for (const unsigned rgb : map)
        for (const unsigned shift : {16U, 8U, 0U}) colours.push_back(static_cast<float>(rgb >> shift & 255U) / 255);
    std::vector<float> levels;
    for (const double threshold : thresholds)
        if (const double share = scale.share(threshold); share > 0 && share < 1 && levels.size() < 16)
            levels.push_back(static_cast<float>(share));

    colours_->bind();
    shader.use();
    glBindTexture(GL_TEXTURE_2D, slots_[shown_].values->id());
    glUniform2fv(shader["origin"], 1, origin.data());
    glUniform2fv(shader["extent"], 1, extent.data());
    glUniform2fv(shader["range"], 1, range.data());
    glUniform1i(shader["logarithmic"], scale.logarithmic ? 1 : 0);
    glUniform1i(shader["blends"], smooth ? 1 : 0);
    glUniform3fv(shader["colours"], std::tuple_size_v<ColourMap>, colours.data());
    glUniform1i(shader["level_count"], static_cast<int>(levels.size()));
    if (!levels.empty()) glUniform1fv(shader["levels"], static_cast<int>(levels.size()), levels.data());
    shader.draw();
    return colours_->texture.id();
}

} // namespace sim::graphics
