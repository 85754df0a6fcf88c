// A result as pictures or as a video.
#include "core/base/text.hpp"
#include "core/model/registry.hpp"
#include "core/view/frames.hpp"
#include "core/view/result_scene.hpp"
#include "core/view/video.hpp"

#include <fmt/format.h>
#include <sim/replay.hpp>

namespace sim {

namespace fs = std::filesystem;

std::size_t render(const fs::path& result, const Options& options, const RenderOptions& how) {
    const auto refuse = [&](std::string_view cause, std::string_view hint = {}) {
        throw InputError(with_hint(fmt::format("error: the output {} {}", how.output.string(), cause), hint));
    };
    const std::string extension = lower_case(how.output.extension().string());
    const bool is_folder = extension.empty() || fs::is_directory(how.output),
               is_still = !is_folder && extension == ".png";
    if (!is_folder && !is_still && !Video::is_format(extension))
        refuse("has a format that cannot be written", "name a .png, a .mp4, .webm or .gif, or a folder for frames");
    if (!is_still && !how.at.empty()) refuse("takes every record", "--at is for a .png");
    if (!is_folder && !fs::is_directory(fs::absolute(how.output).parent_path()))
        refuse("lies in a folder that does not exist");
    if (!is_folder && !how.overwrite && fs::exists(how.output)) refuse("exists already", "replace it with --overwrite");
    if (std::error_code ignored; fs::equivalent(result, how.output, ignored)) refuse("is also the input");

    ResultScene source(result, options, !is_still || !how.at.empty());
    const graphics::Scene& scene = source.scene();
    const auto canvas = graphics_module(scene.look.module).open_canvas(scene, false);
    const auto picture = [&](std::size_t record) { return source.picture(record, canvas->wish()); };
    if (is_still) {
        write_whole(how.output, canvas->png(picture(source.record_at(how.at, "--at"))));
        return 1;
    }
    if (is_folder) {
        const Frames frames(how.output, how.overwrite);
        for (std::size_t record = 0; record < scene.records.size(); ++record)
            frames.write(record, canvas->png(picture(record)));
    } else {
        Video video(how.output, canvas->size(), how.frames_per_second);
        for (std::size_t record = 0; record < scene.records.size(); ++record)
            video.add(canvas->pixels(picture(record)));
        video.finish();
    }
    return scene.records.size();
}

} // namespace sim
