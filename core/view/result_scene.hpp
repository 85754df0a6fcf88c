// Reads a result file as a scene, and takes pictures of its records.
#pragma once

#include "core/grid/grid.hpp"
#include "core/io/netcdf.hpp"
#include "core/view/camera.hpp"

#include <sim/options.hpp>

#include <map>

namespace sim {

/// Throws InputError.
class ResultScene {
public:
    /// The file of a backward run shows its maps by default or, if the picture is `of_a_time`, its records.
    ResultScene(const std::filesystem::path& path, Options options, bool of_a_time = false);

    const graphics::Scene& scene() const { return scene_; }
    const Grid& grid() const { return grid_; }
    bool is_curvilinear() const;
    /// Returns the grid's projection, or nothing if it has none of PROJ's.
    std::string crs() const;
    /// Returns the record nearest to a date, a quantity or a number of seconds, and the last for an empty text.
    std::size_t record_at(const std::string& text, const std::string& option) const;
    std::vector<double> values(const std::string& name, std::size_t record) const;
    graphics::Picture picture(std::size_t record, const graphics::Wish& wish);

private:
    struct Held {
        std::optional<std::size_t> record;
        std::vector<double> values;
    };

    void read_scene();
    void read_quantities();
    void choose_among_maps(bool of_a_time);
    void read_markers();
    void read_true_places();
    /// Reads a variable on the grid, from a record if it has any.
    std::vector<double> read_grid(const std::string& name, std::size_t record) const;
    std::vector<double> read_series(const netcdf::Variable& variable) const;
    LayerHeights heights(std::size_t record);
    std::optional<int> group(int parent, std::string_view name) const;
    TypedStore subject(int quantity, std::size_t record);
    void read_observations();
    /// Adds the modelled values of the observations to the curves of the probes, which may have few samples.
    void add_modelled(const std::string& species, std::vector<graphics::Curve>& curves) const;
    graphics::Picture series_of(int plotted) const;

    std::filesystem::path path_;
    std::unique_ptr<netcdf::File> file_;
    std::size_t member_ = 0;    ///< of a sweep
    bool has_a_member_ = false; ///< the user has chosen it
    Grid grid_;
    graphics::Scene scene_;
    std::vector<unsigned char> fluid_;
    Held centres_, thickness_; ///< of the layers
    std::map<int, Held> held_; ///< by quantity
    std::optional<std::pair<int, graphics::Picture>> series_;
    std::unique_ptr<Device> cpu_ = open_cpu(0);
    Camera camera_{scene_};
};

} // namespace sim
