// The mesh of a run of NEMO, from mesh_mask.nc, from the three files that it may be split into, or from domain_cfg.nc.
// Everything here has the indices of the files, whose levels count down from the surface.
#pragma once

#include "core/flow_models/model_files.hpp"
#include "core/grid/curvilinear.hpp"

#include <functional>

namespace sim {

class NemoMesh {
public:
    /// `points` is the shape of the currents, which the mesh must share along x and y.
    NemoMesh(std::shared_ptr<const ModelFiles> files, Cell points);

    Cell shape() const { return points_.end; }
    /// The number of levels down to the deepest water. It exceeds those of a mesh that was cut off above the bed.
    int wet_levels() const { return wet_levels_; }
    bool follows_terrain() const { return follows_terrain_; }
    /// Whether the grid goes round and meets itself along x or y.
    bool is_cyclic(int axis) const { return is_cyclic_[axis]; }
    /// The rows and columns that remain without those that repeat others, at a cyclic seam or at the north fold.
    const Box& distinct_points() const { return distinct_; }
    Curvilinear::Cells cells(const Box& box) const;

    double area(Cell at) const { return widths_[0](at) * widths_[1](at); }
    /// Of the face after a T point along an axis.
    double face_width(int axis, Cell at) const { return face_widths_[axis].or_zero(at); }

    /// Returns 1 for water and 0 for land. The box of these three must start at the top level.
    Block water(const Box& box) const;
    Block thickness_at_rest(const Box& box) const;
    Block face_thickness_at_rest(int axis, const Box& box) const;

    /// Throws unless a variable has the mesh's points along x and y.
    void check_shape(const ModelVariable& variable, const std::string& called) const;

private:
    /// Returns the first of these variables that the mesh holds with this number of dimensions besides time.
    std::optional<ModelVariable> find(std::initializer_list<const char*> names, std::size_t dimensions) const;
    Block plane(const std::string& called, std::string_view meaning) const;
    double setting(const char* name) const;
    void fill_holes();
    void find_levels();
    void find_seams();
    /// Returns the metres in a unit of the positions, or 0 if they are degrees.
    double unit_of_positions() const;
    /// In metres.
    double distance(Cell from, Cell to) const;

    std::shared_ptr<const ModelFiles> files_;
    Box points_, distinct_{};
    std::array<bool, 2> is_cyclic_{};
    std::array<Block, 2> positions_, widths_, face_widths_;
    double unit_ = 0;
    Block first_level_, last_level_; ///< of the water in each column, counted from 1
    std::optional<ModelVariable> mask_, thickness_, bottom_thickness_;
    std::array<std::optional<ModelVariable>, 2> face_thickness_;
    Block level_thickness_; ///< along its x, where the mesh has no thickness for each cell
    int wet_levels_ = 0;
    bool follows_terrain_ = false;
};

/// Gives the transports through the faces after some points along an axis.
using NemoTransport = std::function<Block(int axis, std::size_t record, const Box& points)>;

/// Returns the points that can be cells of the flow, and adds a note on each line of water that it leaves out.
Box usable_nemo_points(const NemoMesh& mesh, int levels, std::size_t records, const NemoTransport& transport,
                       std::vector<std::string>& notes);

/// Whether a file describes the mesh, and so is no output in time.
bool is_a_nemo_mesh(int file);
/// Opens a variable of the mesh, whose time means nothing.
ModelVariable nemo_constant(const std::filesystem::path& file, const std::string& called);

} // namespace sim
