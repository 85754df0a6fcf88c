// A result in a window.
#include "core/base/stopwatch.hpp"
#include "core/model/registry.hpp"
#include "core/view/result_scene.hpp"

#include <sim/replay.hpp>

namespace sim {
namespace {

class Replay : public graphics::Feed {
public:
    explicit Replay(ResultScene& result)
        : result_(result), forcing_(result.scene().records), speed_(result.scene().look.speed) {}

    const graphics::Scene& scene() const override { return result_.scene(); }

    graphics::Status status() override {
        constexpr double usual_seconds = 0.1;
        if (!paused_ && !is_at_the_end() &&
            since_record_.seconds() >=
                (speed_ > 0 ? (forcing_[record_ + 1] - forcing_[record_]) / speed_ : usual_seconds))
            seek(record_ + 1);
        paused_ = paused_ || is_at_the_end();
        return {.time = forcing_[record_], .paused = paused_, .over = is_at_the_end() && scene().look.close_at_end};
    }

    std::shared_ptr<const graphics::Picture> look_at(const graphics::Wish& wish) override {
        if (!picture_ || picture_->time != forcing_[record_] || wish != wish_)
            picture_ = std::make_shared<graphics::Picture>(result_.picture(record_, wish_ = wish));
        return picture_;
    }

    void pause(bool paused) override {
        paused_ = paused;
        if (!paused && is_at_the_end()) seek(0);
    }

    void step() override {
        paused_ = true;
        seek(record_ + 1);
    }

    void set_speed(double speed) override { speed_ = speed; }

    void seek(std::size_t record) override {
        record_ = std::min(record, forcing_.size() - 1);
        since_record_ = {};
    }

private:
    bool is_at_the_end() const { return record_ + 1 == forcing_.size(); }

    ResultScene& result_;
    const std::vector<double>& forcing_;
    double speed_;
    std::size_t record_ = 0;
    bool paused_ = false;
    Stopwatch since_record_;
    graphics::Wish wish_;
    std::shared_ptr<const graphics::Picture> picture_;
};

} // namespace

void replay(const std::filesystem::path& result, const Options& options) {
    ResultScene source(result, options, true);
    const auto window = graphics_module(source.scene().look.module).open_window(source.scene(), false);
    Replay feed(source);
    window->show(feed);
}

} // namespace sim
